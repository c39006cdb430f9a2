"""Which of a tournament's claims do some new strategies overturn?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arena.adversary.family import declare
from arena.adversary.goals import dominators
from arena.adversary.iteration import extend, play_tournament
from arena.adversary.records import failure_record
from arena.adversary.trials import fault_on
from arena.arrays import Flags
from arena.game import Inference, Interval
from arena.tournament.assembly import assemble, case_record
from arena.tournament.cases import Case, prepare_cases
from arena.tournament.design import Entry
from arena.tournament.engine import Engine
from arena.tournament.failures import PluginError
from arena.tournament.grid import Grid
from arena.tournament.record import FailedCandidate, FamilyRecord, Fits, Record


@dataclass(frozen=True)
class Raised:
    """An entry of C whose new interval lies wholly above the old one."""

    forgone: str
    used: str
    before: Interval[float]
    after: Interval[float]
    case: str
    taken_from: str  # the case that held the record


@dataclass(frozen=True)
class Rescue:
    """A dominated learner that now beats, somewhere, each of those that dominated it."""

    learner: str
    beats: dict[str, str]  # each of them, and the case


@dataclass(frozen=True)
class Refutation:
    """A set that was complete, and a learner outside it that beats all its members."""

    members: list[str]
    learner: str
    case: str
    lead: Interval[float]  # over the best member


@dataclass(frozen=True)
class Choice:
    before: list[str]
    after: list[str]
    changed: bool  # beyond noise: no earlier choice is still a contender


@dataclass(frozen=True, kw_only=True)
class Challenge:
    """The fields are the keys of `arena challenge --json`."""

    strategies: list[str]
    authors: list[str]
    changed: bool  # anything, beyond noise
    raised: list[Raised]  # the largest rise first
    rescued: list[Rescue]
    refuted: list[Refutation]
    choice: Choice
    cases: dict[str, dict[str, Any]]  # the new ones, as they would stand under `strategies`
    families: list[FamilyRecord]
    failures: list[FailedCandidate]  # on the strategies' own cases, which then do not count
    confidence: float
    fits: Fits


def challenge(
    engine: Engine, entries: Sequence[Entry], challengers: Sequence[Entry], budget: int
) -> tuple[Challenge, Record, Grid]:
    """The challenge to the tournament of `entries`; and the enlarged one's record and grid."""
    starts, broken = prepare_cases(engine, challengers)
    if broken:
        raise PluginError(broken, [])
    before, old = play_tournament(engine, entries)
    engine.progress.stage("Fitting the challenger")
    fixed, failures = _with_own_cases(old, starts)
    grid, search = fixed, None
    if searched := [case for case in starts if case.entry.search]:
        grid, search = extend(fixed, searched, budget, frozen=len(fixed.cases))
    after, new = replace(assemble(grid), search=search), grid.cases[len(old.cases) :]

    has_risen = after.C.low > before.C.high
    raised, rescued = _raised(before, after, has_risen), _rescued(before, after, has_risen)
    refuted = _refuted(before, after, grid.inference())
    choice = Choice(before.choice, after.choice, set(before.choice).isdisjoint(after.contenders))
    found = {each.name: each.entry for each in search.found} if search else {}
    outcome = Challenge(
        strategies=[entry.name for entry in challengers],
        authors=list(dict.fromkeys(name for c in starts for name in case_record(c).authors)),
        changed=bool(raised or rescued or refuted or choice.changed),
        raised=raised,
        rescued=rescued,
        refuted=refuted,
        choice=choice,
        cases={case.name: found.get(case.name) or declare(case, {}) for case in new},
        families=search.families if search else [],
        failures=failures,
        confidence=after.confidence,
        fits=after.fits,
    )
    return outcome, after, grid


def _with_own_cases(old: Grid, cases: Sequence[Case]) -> tuple[Grid, list[FailedCandidate]]:
    """The grid with those of `cases` on which no learner fails, and the failures on the rest."""
    failures: list[FailedCandidate] = []
    while True:
        grid = Grid(old.engine, [*old.cases, *cases])
        grid.settle(frozen=len(old.cases))
        if grid.broken:
            raise PluginError(grid.broken, [])
        faults = {case: fault for case in cases if (fault := fault_on(grid, case))}
        if not faults:
            return grid, failures
        failures += [failure_record(c.name, fault, declare(c, {})) for c, fault in faults.items()]
        cases = [case for case in cases if case not in faults]


def _raised(before: Record, after: Record, has_risen: Flags) -> list[Raised]:
    def entry(record: Record, i: int, j: int) -> Interval[float]:
        return Interval(*(float(end[i, j]) for end in vars(record.C).values()))

    names = after.learners
    raised = [
        Raised(
            names[i],
            names[j],
            entry(before, i, j),
            entry(after, i, j),
            after.R[i][j],
            before.R[i][j],
        )
        for i, j in np.argwhere(has_risen).tolist()
    ]
    return sorted(raised, key=lambda each: each.before.estimate - each.after.estimate)


def _rescued(before: Record, after: Record, has_risen: Flags) -> list[Rescue]:
    names, beaten_by = before.learners, dominators(before.C.estimate)
    for learner, rival in before.against.items():
        if before.standing[learner] == "dominated":
            beaten_by[names.index(learner), names.index(rival)] = True
    wins = has_risen & (after.C.low > 0)
    return [
        Rescue(names[i], {names[j]: after.R[i][j] for j in np.flatnonzero(rivals)})
        for i, rivals in enumerate(beaten_by)
        if rivals.any() and wins[i, rivals].all()
    ]


def _refuted(before: Record, after: Record, inference: Inference) -> list[Refutation]:
    names, refuted = before.learners, []
    winners = after.loss.estimate.argmin(axis=0)
    for members in before.complete_sets:
        found = []
        for case in range(len(before.cases), len(after.cases)):
            if (winner := names[winners[case]]) in members:
                continue
            gaps = [inference.difference(winners[case], names.index(each)) for each in members]
            ends = np.array([[gap.estimate[case], gap.low[case], gap.high[case]] for gap in gaps])
            lead = Interval(*ends.min(axis=0).tolist())
            if lead.low > 0:
                found.append(Refutation(members, winner, after.cases[case].name, lead))
        refuted += [max(found, key=lambda each: each.lead.low)] if found else []
    return refuted
