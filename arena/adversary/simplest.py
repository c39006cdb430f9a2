"""Shrinks a witness towards its starting case, until few enough changes are left to explain it."""

from collections import defaultdict
from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from arena.adversary.family import Candidate, Family
from arena.adversary.goals import Goal
from arena.adversary.search import FIRST_LOOK, Leader, Search
from arena.adversary.space import Values, between, ends, is_within, rounder
from arena.game import Inference, Interval
from arena.record import Simplest
from arena.serialise import to_plain
from arena.tournament.cases import Case
from arena.tournament.rounds import Scoreboard

_KEPT = 0.8  # of the regret
_NOISE = 0.05  # the standard error to aim at in each trial, as a share of the regret
_MOST_REPLICATIONS = 256
_MOST_PUSHED, _HALVINGS = 3, 4

Found = TypeVar("Found")
# A procedure that yields candidates to try and is sent their results, so that the trials of
# several witnesses can share the workers.
Trials = Generator[list[Candidate], Mapping[Candidate, Leader], Found]


@dataclass(frozen=True)
class Shrunk:
    candidate: Candidate
    ranking: list[str]  # the witness's changes, from the one that matters most


def shrink(search: Search, witnesses: Mapping[Goal, tuple[Candidate, float]]) -> dict[Goal, Shrunk]:
    """The simplest form of each goal's witness, which is given with its lead."""
    running = {
        goal: _Shrinker(witness, goal, lead).trials() for goal, (witness, lead) in witnesses.items()
    }
    asked, shrunk = {goal: next(trials) for goal, trials in running.items()}, {}
    while asked:
        batches: dict[int, dict[Goal, list[Candidate]]] = defaultdict(dict)
        for goal, candidates in asked.items():
            batches[_replications(goal, *witnesses[goal])][goal] = candidates
        for replications, batch in sorted(batches.items()):
            entrants = dict.fromkeys(c for own in batch.values() for c in own if not c.is_ruled_out)
            results = search.remeasure(list(entrants), replications)
            for goal in batch:
                try:
                    asked[goal] = running[goal].send(results)
                except StopIteration as end:
                    shrunk[goal] = end.value
                    del asked[goal]
    forms = sorted(
        (shrunk[goal] for goal in witnesses), key=lambda form: len(form.candidate.changes)
    )
    return {
        goal: _shared(search, goal, *witnesses[goal], shrunk[goal], forms) for goal in witnesses
    }


def _shared(
    search: Search, goal: Goal, witness: Candidate, lead: float, own: Shrunk, forms: list[Shrunk]
) -> Shrunk:
    """One learner's failure is often another's too, and may have come out simpler for that one."""
    simpler = [form for form in forms if len(form.candidate.changes) < len(own.candidate.changes)]
    candidates = [form.candidate for form in simpler]
    results = search.remeasure(candidates, _replications(goal, witness, lead))
    leads = _sure_leads(results, candidates, goal)
    return next(
        (form for form, kept in zip(simpler, leads, strict=True) if kept >= _KEPT * lead), own
    )


def _sure_leads(
    results: Mapping[Candidate, Leader], candidates: Sequence[Candidate], goal: Goal
) -> list[float]:
    """Each lead less its standard error, since the best of several is partly luck."""
    return [
        results[candidate].lead(goal) - results[candidate].error(goal)
        if candidate in results
        else -np.inf
        for candidate in candidates
    ]


def _replications(goal: Goal, witness: Candidate, lead: float) -> int:
    assert witness.noise is not None
    needed = FIRST_LOOK * (witness.noise[goal.behind[0]] / (_NOISE * lead)) ** 2
    return int(2 ** np.ceil(np.log2(np.clip(needed, FIRST_LOOK, _MOST_REPLICATIONS))))


class _Shrinker:
    def __init__(self, witness: Candidate, goal: Goal, lead: float) -> None:
        self._best, self._family = witness, witness.family
        self._goal, self._enough = goal, _KEPT * lead
        # Some changes cause the regret, and others only keep the case within the bounds on
        # difficulty. To tell them apart, trials are played beyond the bounds too.
        self._unbounded = (
            replace(witness.family, difficulty=None)
            if witness.family.difficulty
            else witness.family
        )

    def trials(self) -> Trials[Shrunk]:
        """Rank the changes by undoing each alone, keep the first few, and repeat. Then round."""
        ranking: list[str] = []
        while True:
            changes = self._best.changes
            keys = [key for key in changes if self._can_undo(key)]
            undone = [self._undo(changes, [key]) for key in keys]
            left = yield from self._leads(undone, self._unbounded)
            keys = [keys[at] for at in np.argsort(left, kind="stable")]
            ranking = list(dict.fromkeys([*keys, *ranking]))
            options = [self._undo(changes, keys[count:]) for count in range(len(keys))]
            # A few changes taken to the ends of their ranges may do the work of many.
            alone = [self._undo(changes, set(keys) - {key}) for key in keys if len(keys) > 1]
            options += map(self._pushed, [*options[2 : _MOST_PUSHED + 1], *alone])
            simplest = yield from self._simplest(options, self._family)
            most = len(changes if simplest is None else simplest)
            eased = yield from self._eased([option for option in options if 0 < len(option) < most])
            simplest = eased or simplest
            if simplest is None:
                break
            self._best = self._family.variation(simplest)
        for key in list(self._best.changes):
            yield from self._round(key)
        kept = [key for key in ranking if key in self._best.changes]
        return Shrunk(self._best, list(dict.fromkeys([*kept, *self._best.changes, *ranking])))

    def _simplest(self, options: Sequence[Values], family: Family) -> Trials[Values | None]:
        """Of those that keep enough of the regret, the one with the fewest changes."""
        leads = yield from self._leads(options, family)
        passed = [at for at, lead in enumerate(leads) if lead >= self._enough]
        passed.sort(key=lambda at: (len(options[at]), -leads[at]))
        return options[passed[0]] if passed else None

    def _eased(self, options: Sequence[Values]) -> Trials[Values | None]:
        """The simplest option that only breaks the bounds, with one change taken partly back.

        For each change, a bisection finds how far is just enough.
        """
        family = self._family
        outside = [option for option in options if family.variation(option).is_out_of_bounds]
        if not outside or not (changes := (yield from self._simplest(outside, self._unbounded))):
            return None
        excess, within = family.variation(changes).excess, {}
        shares = {key: 0.5 for key in changes if self._can_slide(key)}
        for halving in range(_HALVINGS):
            tried = {key: self._taken_back(changes, key, share) for key, share in shares.items()}
            yield list(tried.values())
            for key, candidate in tried.items():
                if not candidate.is_ruled_out:
                    within[key] = candidate.changes
                is_short = candidate.excess * excess > 0
                shares[key] += (0.25 if is_short else -0.25) / 2**halving
        return (yield from self._simplest(list(within.values()), family))

    def _taken_back(self, changes: Values, key: str, share: float) -> Candidate:
        family = self._family
        value = between(family.ranges[key], changes[key], family.origin[key], share)
        return family.variation(changes | {key: value})

    def _round(self, key: str) -> Trials[None]:
        values = rounder(self._family.ranges[key], self._best.values[key])
        options = [self._best.changes | {key: value} for value in values]
        leads = yield from self._leads(options, self._family)
        for changes, lead in zip(options, leads, strict=True):
            if lead >= self._enough:
                self._best = self._family.variation(changes)
                return

    def _leads(self, options: Sequence[Values], family: Family) -> Trials[list[float]]:
        candidates = [family.variation(changes) for changes in options]
        return _sure_leads((yield candidates), candidates, self._goal)

    def _can_undo(self, key: str) -> bool:
        """A starting value outside the range would leave the family. None is no value at all."""
        start = self._family.origin[key]
        return start is None or is_within(self._family.ranges[key], start)

    def _can_slide(self, key: str) -> bool:
        span = self._family.ranges[key]
        return not span.choices and is_within(span, self._family.origin[key])

    def _undo(self, changes: Values, keys: Collection[str]) -> Values:
        kept = {key: value for key, value in changes.items() if key not in keys}
        return self._family.variation(kept).changes

    def _pushed(self, changes: Values) -> Values:
        pushed = dict(changes)
        for key, value in changes.items():
            if self._can_slide(key):
                is_raised = value > self._family.origin[key]
                pushed[key] = ends(self._family.ranges[key])[1 if is_raised else 0]
        return pushed


def regret_on(inference: Inference, case: int, used: int) -> tuple[int, Interval[float]]:
    """A learner's best rival on a case, and how far it is behind: negative if it is ahead."""
    rivals = [at for at in range(len(inference.game.losses)) if at != used]
    gaps = [inference.difference(rival, used) for rival in rivals]
    bounds = np.array([[gap.estimate[case], gap.low[case], gap.high[case]] for gap in gaps])
    return rivals[bounds[:, 0].argmax()], Interval(*bounds.max(axis=0).tolist())


def simplest_record(shrunk: Shrunk, case: Case, board: Scoreboard, learner: str) -> Simplest:
    """What `learner` loses on the shrunk candidate's case, which the board has played."""
    names, candidate, family = list(board.learners), shrunk.candidate, shrunk.candidate.family
    keys = [key for key in shrunk.ranking if key in candidate.changes]
    rival, regret = regret_on(board.inference(), board.cases.index(case), names.index(learner))
    return Simplest(
        learner=learner,
        rival=names[rival],
        changes={key: to_plain(candidate.values[key]) for key in keys},
        regret=regret,
        meanings={key: family.settings[key][0].doc for key in keys},
        case=case.name,
        family=family.name,
        entry=candidate.declared(),
    )
