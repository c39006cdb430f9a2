"""The search of several families at once, and the race that picks each goal's witness.

Three sets of streams keep luck apart. Candidates are ranked on the first, the leaders race on the
second, and whatever is reported is measured on the third, which is that of any tournament.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arena.adversary.climbing import Explorer
from arena.adversary.family import Candidate, Family, Fault
from arena.adversary.goals import Goal, regret_goal
from arena.adversary.surrogates import Belief, Standings
from arena.arrays import Floats
from arena.contracts.loss import CostLoss
from arena.errors import InputError
from arena.evaluation.failures import failure_from
from arena.evaluation.layout import Layout, Purpose
from arena.execution.parcels import Parcel
from arena.game import CaseSummary
from arena.tournament.cases import Case, prepare_cases
from arena.tournament.design import Entry
from arena.tournament.engine import Engine
from arena.tournament.rounds import FIRST_ROUND, Scoreboard

FIRST_LOOK = 32  # replications of every candidate
_SECOND_LOOK = 128
_HEATS = ((128, 3), (512, 2), (2048, 1))  # replications, and the fewest runners for each goal
_HEAT_COST = 1 / 6  # of the search's own
_MOST_AT_ONCE = 2048


@dataclass(frozen=True)
class Leader:
    candidate: Candidate
    summary: CaseSummary  # from the race

    def lead(self, goal: Goal) -> float:
        return float(goal.lead(self.summary.estimate))

    def error(self, goal: Goal) -> float:
        """The standard error of the lead."""
        variance = self.summary.pair_variance[goal.pair(self.summary.estimate)]
        return float(np.sqrt(variance / self.summary.replications.min()))


class Search:
    """Learners and families are taken in an order of their own, so a file's order is no input."""

    def __init__(
        self,
        engine: Engine,
        families: Sequence[Family],
        learners: Mapping[str, Parcel],
        budget: int,
    ) -> None:
        self.engine, self.families, self.budget = engine, families, budget
        self.names = sorted(learners, key=lambda name: (learners[name].identity, name))
        self._learners = {name: learners[name] for name in self.names}
        ordered = sorted(families, key=lambda family: (family.key, family.name))
        self._explorers = [Explorer(each, engine.settings.seed, budget) for each in ordered]
        self._racing: dict[Candidate, Case] = {}
        self._heats: list[Scoreboard] = []  # kept, so that a later heat carries on from their cells

    def explore(
        self, goals: Sequence[Goal], share: float = 1, only: Collection[Family] | None = None
    ) -> None:
        """Try candidates until each family, or `only` some, has spent `share` of its budget."""
        explorers = [each for each in self._explorers if only is None or each.family in only]

        def generations() -> Iterator[list[Candidate]]:
            while generation := [c for each in explorers for c in each.propose(goals, share)]:
                yield generation

        self._look_in_turn(generations())

    def look_at(self, candidates: Sequence[Candidate]) -> None:
        """Give each candidate its first few replications."""
        self._look_in_turn([candidates])

    def _look_in_turn(self, generations: Iterable[Sequence[Candidate]]) -> None:
        """Two batches are in flight, so that no worker waits at the end of one.

        So each generation is drawn from the results of all but the last, whatever the workers.
        """
        earlier: dict[Candidate, Case] = {}
        for generation in generations:
            for start in range(0, len(generation), _MOST_AT_ONCE):
                batch = dict.fromkeys(generation[start : start + _MOST_AT_ONCE])
                cases = cases_for(self.engine, batch, "search")
                board = Scoreboard(
                    self.engine, [*earlier.values(), *cases.values()], self._learners
                )
                board.foresee(self._capped(FIRST_LOOK))
                self._look(earlier)
                earlier = cases
        self._look(earlier)

    def _look(self, cases: Mapping[Candidate, Case]) -> None:
        regrets = [regret_goal(self.names, used) for used in range(len(self.names))]
        summaries, board = measure(self.engine, self._learners, cases, self._capped(FIRST_LOOK))
        halves = dict(zip(board.cases, _halves(board), strict=True)) if summaries else {}
        for candidate, summary in summaries.items():
            candidate.losses, candidate.halves = summary.estimate, halves[cases[candidate]]
            candidate.noise = np.array([Leader(candidate, summary).error(g) for g in regrets])

    def race(self, goals: Sequence[Goal], heats: int = len(_HEATS)) -> dict[Goal, Leader]:
        """Each goal's best candidate, by measuring fewer and fewer of them more and more."""
        while True:
            standings = Standings([explorer.guide for explorer in self._explorers])
            if not standings.candidates:
                return {}
            leaders = self._race(goals, standings, heats)
            # Otherwise all the runners of some goal failed, and the next best take their place.
            if len(leaders) == len(goals):
                return leaders

    def remeasure(
        self, candidates: Sequence[Candidate], replications: int
    ) -> dict[Candidate, Leader]:
        """Those that are not ruled out by it, on the streams of the race."""
        new = dict.fromkeys(each for each in candidates if each not in self._racing)
        self._racing |= cases_for(self.engine, new, "confirm")
        cases = {each: self._racing[each] for each in candidates if each in self._racing}
        summaries, board = measure(self.engine, self._learners, cases, self._capped(replications))
        self._heats.append(board)
        return {each: Leader(each, summary) for each, summary in summaries.items()}

    def decide(
        self, candidates: Sequence[Candidate], is_clear: Callable[[Leader], bool]
    ) -> dict[Candidate, Leader]:
        """Like `remeasure`, with more than a first look only where that leaves a doubt."""
        results = self.remeasure(candidates, FIRST_LOOK)
        doubtful = [candidate for candidate, result in results.items() if not is_clear(result)]
        results |= self.remeasure(doubtful, _SECOND_LOOK)
        return {c: result for c, result in results.items() if not c.is_ruled_out}

    def locate_faults(self, candidates: Sequence[Candidate]) -> None:
        """Find each fault again where a tournament, and so `arena replay`, would meet it."""
        again = dict.fromkeys(each for each in candidates if each.fault and not each.fault.in_play)
        cases = cases_for(self.engine, again, "play")
        measure(self.engine, self._learners, cases, self._capped(FIRST_ROUND))

    def _race(self, goals: Sequence[Goal], standings: Standings, heats: int) -> dict[Goal, Leader]:
        leaders: dict[Goal, Leader] = {}
        allowance = _HEAT_COST * FIRST_LOOK * len(standings.candidates) / len(goals)
        places = [max(int(allowance / replications), fewest) for replications, fewest in _HEATS]
        beliefs = {goal: standings.best(goal, places[0]) for goal in goals}
        runners = {goal: belief.candidates for goal, belief in beliefs.items()}
        for (replications, _), next_places in zip(_HEATS[:heats], [*places[1:], 1], strict=False):
            entrants = dict.fromkeys(each for own in runners.values() for each in own)
            results = self.remeasure(list(entrants), replications)
            for goal, own in list(runners.items()):
                del runners[goal]
                leaders.pop(goal, None)
                if finished := [results[runner] for runner in own if runner in results]:
                    close = self._contenders(finished, goal, beliefs[goal])[:next_places]
                    leaders[goal] = results[close[0]]
                    if len(close) > 1:
                        runners[goal] = close
        return {goal: leaders[goal] for goal in goals if goal in leaders}

    def _contenders(self, runners: Sequence[Leader], goal: Goal, belief: Belief) -> list[Candidate]:
        measured, errors = np.array([(each.lead(goal), each.error(goal)) for each in runners]).T
        belief = belief.given([runner.candidate for runner in runners], measured, errors)
        return belief.contenders(max(self.engine.settings.target / 2, 0.01 * belief.leads.max()))

    def _capped(self, replications: int) -> int:
        settings = self.engine.settings
        return min(replications, settings.replications or settings.max_replications)


def _halves(board: Scoreboard) -> Floats:
    """[K, 2, L]: the mean loss of the even and of the odd replications that define it."""
    halves = np.empty((len(board.cases), 2, len(board.learners)))
    fits = board.fit_losses()
    ends = fits.counts.sum(axis=1).cumsum()[:-1]
    for means, losses in zip(halves, np.split(fits.losses[0], ends), strict=True):
        losses = losses.reshape(len(board.learners), -1)
        losses = losses[:, ~np.isnan(losses[0])]
        odd = losses[:, 1::2] if losses.shape[1] > 1 else losses
        means[:] = losses[:, ::2].mean(axis=1), odd.mean(axis=1)
    return halves


def cases_for(
    engine: Engine, candidates: Mapping[Candidate, str | None], purpose: Purpose
) -> dict[Candidate, Case]:
    """The case of each candidate that may be played. A candidate maps to what it was found for."""
    entries: dict[Candidate, Entry] = {}
    for candidate, found_for in candidates.items():
        try:
            entries[candidate] = candidate.entry(found_for)
        except InputError as error:
            candidate.refusal = str(error)
        except (Exception, SystemExit) as error:
            candidate.fault = Fault(None, failure_from(error), in_play=True)
    cases = _prepare(engine, entries, purpose)
    for candidate, case in cases.items():
        if case.losses[0].least is not None:
            candidate.difficulty = case.losses[0].least
    return {candidate: case for candidate, case in cases.items() if not candidate.is_out_of_bounds}


def _prepare(
    engine: Engine, entries: dict[Candidate, Entry], purpose: Purpose
) -> dict[Candidate, Case]:
    try:
        # Only a case that enters a result is worth the spot checks.
        cases, broken = prepare_cases(
            engine, list(entries.values()), "play" if purpose == "play" else "search"
        )
    except InputError as error:
        # One refusal stops the whole batch, so halve it until the culprits stand alone.
        items = list(entries.items())
        if len(items) == 1:
            items[0][0].refusal = str(error)
            return {}
        first, second = dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])
        return _prepare(engine, first, purpose) | _prepare(engine, second, purpose)
    owners = {id(entry): candidate for candidate, entry in entries.items()}
    for each in broken:
        owners[id(each.entry)].fault = Fault(None, each.failure, in_play=True)
    return {
        owners[id(case.entry)]: replace(case, layout=_layout(engine, case, purpose))
        for case in cases
    }


def _layout(engine: Engine, case: Case, purpose: Purpose) -> Layout:
    """Test rows take most of a small case's time and add little noise, so a search has half.

    That is only for costs that are a plain mean over rows, whose expectation it cannot change.
    """
    layout, settings = replace(case.layout, purpose=purpose), engine.settings
    loss = next(iter(engine.design.losses.values()))
    is_plain = isinstance(loss, CostLoss) and len(engine.design.losses) == 1
    sets_difficulty = settings.difficulty and case.losses[0].least is None
    if purpose == "play" or settings.test_size or layout.facts.rows or sets_difficulty:
        return layout
    if not is_plain or loss.needs_every_class(layout.facts) or layout.test_size < 2 * layout.n:
        return layout
    return replace(layout, test_size=layout.test_size // 2)


def measure(
    engine: Engine,
    learners: Mapping[str, Parcel],
    cases: Mapping[Candidate, Case],
    replications: int,
) -> tuple[dict[Candidate, CaseSummary], Scoreboard]:
    """The summary of each case that is not ruled out, and the board that holds their cells."""
    board = Scoreboard(engine, list(cases.values()), learners)
    board.play(replications)
    failed, summaries = rule_out(board, cases), dict(zip(board.cases, board.summaries, strict=True))
    return {each: summaries[case] for each, case in cases.items() if each not in failed}, board


def rule_out(board: Scoreboard, cases: Mapping[Candidate, Case]) -> set[Candidate]:
    """Mark and return the candidates on which a plugin failed, or that are too easy or hard."""
    summaries, ruled_out = dict(zip(board.cases, board.summaries, strict=True)), set()
    for candidate, case in cases.items():
        if fault := fault_on(board, case):
            candidate.fault = fault
        else:
            candidate.difficulty = difficulty_of(case, summaries[case])
        if fault or candidate.is_out_of_bounds:
            ruled_out.add(candidate)
    return ruled_out


def difficulty_of(case: Case, summary: CaseSummary) -> float:
    """The least possible loss where the strategy's formulas give it, or else the best learner's."""
    least = case.losses[0].least
    return float(summary.estimate.min()) if least is None else least


def fault_on(board: Scoreboard, case: Case) -> Fault | None:
    in_play = case.layout.purpose == "play"
    if case not in board.cells:
        failure = next(each.failure for each in board.broken if each.entry is case.entry)
        return Fault(None, failure, in_play)
    for learner, cell in zip(board.learners, board.cells[case], strict=True):
        if failures := cell.scores().failures:
            return Fault(learner, failures[0], in_play)
    return None
