"""Where to look next in one family: random members first, then CMA-ES for each goal in turn."""

import math
from collections.abc import Sequence
from itertools import filterfalse, islice
from typing import Any

import numpy as np

from arena.adversary.family import Candidate, Family
from arena.adversary.goals import Goal
from arena.adversary.surrogates import Guide
from arena.arrays import Floats

# The share of the budget for random members; more under bounds, which many of them will break.
_SAMPLED, _SAMPLED_UNDER_BOUNDS = 0.15, 0.3
_MOST_UNPLAYED = 2  # budgets of candidates that are too easy or too hard to play
_STEP = 0.2  # of the cube's side, when a climb starts
_DRAWS = 64  # in each turn, of which the surrogate picks those to play
# Under bounds, draws are polished after this share of the budget. Sooner, they settle on low peaks.
_UNPOLISHED = 0.5
_SHORTEST_TURN = 2  # candidates, so that a small budget still reaches every goal
_GENERATIONS = 40  # A larger budget makes generations larger, which keeps more workers busy.
# Populations without a gain before a climb starts again, plus one for each coordinate.
_PATIENCE = 8
_ATTEMPTS = 20  # at finding anything new, before a family counts as used up


class Climb:
    """CMA-ES for one goal. It moves to any better place that another goal comes upon."""

    def __init__(self, goal: Goal, family: Family, rng: np.random.Generator, size: int) -> None:
        self.goal, self.turns = goal, 0
        self._family, self._rng, self._size = family, rng, size
        self._optimiser: Any = None
        self._record = self._own_best = -math.inf
        self._idle = 0
        self._asked: list[tuple[Floats, Candidate | None]] = []

    def ask(
        self, usable: Sequence[Candidate], losses: Floats, guide: Guide, count: int, limit: int
    ) -> None:
        """Add up to `count` candidates to the family, which may hold `limit`.

        Its `usable` ones have losses[N, L].
        """
        space, leads = self._family.space, self.goal.lead(losses)
        if leads.max() > self._record:
            self._record = leads.max()
            self._start(usable[int(leads.argmax())].point)
        elif self._idle > _PATIENCE + space.dimension:
            self._start(self._rng.random(space.dimension))
        draws = np.array([self._optimiser.ask() for _ in range(max(_DRAWS, 4 * count))])
        draws = guide.ranked(self.goal, draws)
        if self._family.difficulty and len(self._family.candidates) > _UNPOLISHED * limit:
            starts = np.vstack([draws, [candidate.point for candidate in usable[-_DRAWS:]]])
            polished = guide.polished(self.goal, guide.ranked(self.goal, starts), count, self._rng)
            # CMA-ES is not told of these: they lie so far from its own that its step would explode.
            members = map(space.values, np.vstack([polished, draws]))
            for values in islice(filterfalse(self._family.has_tried, members), count):
                self._family.candidate(values, limit)
        else:
            for x in draws[:count]:
                self._asked.append((x, self._family.candidate(space.values(x), limit)))
        self.turns += 1

    def tell(self) -> None:
        """Learn from the candidates that are measured by now. An unusable one ranks last."""
        leads = []
        for _, each in self._asked:
            if each and each.is_usable and each.losses is not None:
                leads.append(float(self.goal.lead(each.losses)))
            elif each is None or each.is_ruled_out:
                leads.append(-math.inf)
            else:
                break
        self._record = max([self._record, *leads])
        if len(leads) >= self._size:
            told, self._asked = self._asked[: self._size], self._asked[self._size :]
            self._optimiser.tell([(x, -lead) for (x, _), lead in zip(told, leads, strict=False)])
            best = max(leads[: self._size])
            self._idle = 0 if best > self._own_best else self._idle + 1
            self._own_best = max(self._own_best, best)

    def _start(self, centre: Floats) -> None:
        from cmaes import CMA

        seed = int(self._rng.integers(2**32))
        self._optimiser = CMA(centre, _STEP, seed=seed, population_size=self._size)
        self._own_best, self._idle, self._asked = -math.inf, 0, []


class Explorer:
    """Shares one family's budget among goals. Every goal sees every candidate."""

    def __init__(self, family: Family, seed: int, budget: int) -> None:
        self.family, self._budget, self._rng = family, budget, family.stream(seed)
        self.guide, self._climbs = Guide(family), dict[Goal, Climb]()
        self._limit, self._is_used_up = budget, False

    def propose(self, goals: Sequence[Goal], share: float) -> list[Candidate]:
        """The next generation, or nothing once `share` of the budget is spent.

        The last one need not be measured yet.
        """
        candidates, known = self.family.candidates, len(self.family.candidates)
        for climb in self._climbs.values():
            climb.tell()
        free = min(self._unplayed(), math.floor(_MOST_UNPLAYED * share * self._budget))
        if self._is_used_up or known - free >= share * self._budget:
            return []
        self._limit = max(self._budget, math.ceil(share * self._budget)) + free
        if not candidates:
            self._open()
        elif lacking := self._lacking_members():
            self._sample(lacking)
        else:
            self._climb(goals)
        # Climbs that have converged propose only what is known. Then look elsewhere.
        for _ in range(_ATTEMPTS):
            if len(candidates) == known:
                self._scatter(self._generation_size())
        self._is_used_up |= len(candidates) == known
        return list(candidates.values())[known:]

    def _unplayed(self) -> int:
        """The candidates that a formula put out of bounds. They cost no fits, and so no budget."""
        if self.family.difficulty is None or self.family.start.losses[0].least is None:
            return 0
        tried = self.family.candidates.values()
        return sum(candidate.is_out_of_bounds and candidate.losses is None for candidate in tried)

    def _open(self) -> None:
        space = self.family.space
        self._is_used_up = space.size <= self._budget
        for values in space.members() if self._is_used_up else self.family.starts():
            if values in space:
                self.family.candidate(values, self._budget)
        share = _SAMPLED_UNDER_BOUNDS if self.family.difficulty else _SAMPLED
        self._sample(max(round(share * self._budget), self._generation_size()))

    def _sample(self, count: int) -> None:
        family = self.family
        drawn = map(family.space.values, family.space.scatter(self._rng, count, edge=0))
        family.sample += [c for values in drawn if (c := family.candidate(values, self._limit))]

    def _lacking_members(self) -> int:
        """How many more to draw, where a formula left too few in bounds for a typical regret."""
        sample, wanted = self.family.sample, round(_SAMPLED * self._budget)
        within = sum(not member.is_out_of_bounds for member in sample)
        if within >= wanted or not self._unplayed():
            return 0
        needed = math.ceil((wanted - within) * len(sample) / max(within, 1))
        return max(min(needed, self._budget - len(sample)), 0)

    def _scatter(self, count: int) -> None:
        for point in self.family.space.scatter(self._rng, count):
            self.family.candidate(self.family.space.values(point), self._limit)

    def _climb(self, goals: Sequence[Goal]) -> None:
        usable, losses = self.family.usable()
        if not usable:
            return

        def place_in_queue(goal: Goal) -> float:
            return ((self._climbs[goal].turns if goal in self._climbs else 0) + 0.5) / goal.weight

        self.guide.fit(usable, losses)
        count = max(self._generation_size() // len(goals), _SHORTEST_TURN)
        for goal in sorted(goals, key=place_in_queue)[: self._generation_size() // count]:
            if goal not in self._climbs:
                size = max(self._population(), count)
                self._climbs[goal] = Climb(goal, self.family, self._rng, size)
            self._climbs[goal].ask(usable, losses, self.guide, count, self._limit)

    def _population(self) -> int:
        """CMA-ES's usual one, but never so small that a single parent is left."""
        return max(4 + int(3 * math.log(max(self.family.space.dimension, 1))), 6)

    def _generation_size(self) -> int:
        return max(self._population(), self._budget // _GENERATIONS)
