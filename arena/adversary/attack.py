"""The steps of an attack: search for one learner's worst case, confirm it, shrink it, probe it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arena.adversary.family import Candidate, Family, families_of
from arena.adversary.goals import Goal, regret_goal
from arena.adversary.records import family_records
from arena.adversary.search import Search, cases_for, rule_out
from arena.adversary.simplest import Shrunk, regret_on, shrink, simplest_record
from arena.adversary.space import ends
from arena.contracts.strategy import Modifier
from arena.errors import InputError, RunError, suggest
from arena.execution.parcels import Parcel
from arena.game import Interval
from arena.record import Simplest
from arena.report.search import HOW_TO_REPLAY, as_entries, failures_of, unusable
from arena.serialise import to_plain
from arena.tournament.cases import prepare_cases
from arena.tournament.design import Design, Settings
from arena.tournament.engine import Engine
from arena.tournament.rounds import PluginError, Scoreboard, first_round

# Every family gets half of its budget. One in three then gets a whole budget more.
_FIRST_SHARE, _ONE_IN = 0.5, 3
_SIMPLEST_PRECISION = 0.03  # of the regret, unless the tournament's is coarser
_MOST_PROBES = 6  # for each parameter
_MATTERS = 0.1  # of the regret


@dataclass(frozen=True)
class Influence:
    """What is left of the regret when one parameter alone takes the value that costs it most."""

    parameter: str
    value: Any  # at the witness
    changed_to: Any
    regret: float
    matters: bool


def players(design: Design, learner: str, rival: str | None) -> list[str]:
    """The learners that an attack needs, in the design's order."""
    for name in (learner, rival):
        if name is not None and name not in design.learners:
            raise InputError(f"There is no learner '{name}'. {suggest(name, design.learners)}")
    if learner == rival:
        raise InputError(f"'{learner}' cannot be its own rival.")
    if len(design.learners) < 2:
        raise InputError(f"'{learner}' is the only learner. Add a rival for it to lose to.")
    return [name for name in design.learners if rival is None or name in (learner, rival)]


@dataclass(frozen=True)
class WorstCase:
    """Where a learner loses most, played to the precision."""

    goal: Goal
    witness: Candidate
    board: Scoreboard  # of the witness's case alone
    rival: str
    regret: Interval[float]
    is_real: bool  # above zero beyond the interval, and above the margin
    shrunk: Shrunk | None = None  # if it is real
    simplest: Simplest | None = None


def prepare_search(
    engine: Engine,
    learners: Mapping[str, Parcel],
    budget: int,
    modifiers: Sequence[type[Modifier]] = (),
) -> Search:
    """A search of the design's families, or of all its parameters if it has no family."""
    entries = [entry for entry in engine.design.entries if entry.search] or engine.design.entries
    engine.progress.stage("Sizing the cases")
    cases, broken = prepare_cases(engine, entries)
    if broken:
        raise PluginError(broken, [])
    return Search(engine, families_of(engine, cases, modifiers), learners, budget)


def worst_case(search: Search, learner: str, learners: Mapping[str, Parcel]) -> WorstCase:
    engine, goal = search.engine, regret_goal(search.names, search.names.index(learner))
    engine.progress.stage("Searching")
    _explore(search, goal)
    engine.progress.stage("Confirming")
    witness, board = confirm(search, goal, learners)
    names = list(learners)
    rival, regret = regret_on(board.inference(), 0, names.index(learner))
    if not (regret.low > 0 and regret.estimate > engine.settings.margin):
        return WorstCase(goal, witness, board, names[rival], regret, False)
    settings = engine.settings
    if settings.replications is None:
        precision = max(settings.target, _SIMPLEST_PRECISION * regret.estimate)
        settings = settings.replace(precision=precision)
    while True:
        shrunk = shrink(search, {goal: (witness, regret.estimate)})[goal]
        found, purpose = shrunk.candidate, f"the simplest failure of {learner}"
        own = board if found is witness else _play(engine, found, purpose, learners, settings)
        if own:
            simplest = simplest_record(shrunk, own.cases[0], own, learner)
            return WorstCase(goal, witness, board, names[rival], regret, True, shrunk, simplest)


def _explore(search: Search, goal: Goal) -> None:
    def best_lead(family: Family) -> float:
        usable, losses = family.usable()
        return float(goal.lead(losses).max()) if usable else -math.inf

    unfinished = [family for family in search.families if family.space.size > search.budget]
    search.explore([goal], _FIRST_SHARE if len(unfinished) > 1 else 1)
    if len(unfinished) > 1:
        unfinished.sort(key=lambda family: (-best_lead(family), family.key, family.name))
        kept = math.ceil(len(unfinished) / _ONE_IN)
        for family in unfinished[kept:]:
            family.was_left = True
        search.explore([goal], _FIRST_SHARE + 1, unfinished[:kept])


def confirm(
    search: Search, goal: Goal, learners: Mapping[str, Parcel]
) -> tuple[Candidate, Scoreboard]:
    """The goal's best candidate that is not ruled out, played to the precision."""
    engine = search.engine
    while leaders := search.race([goal]):
        witness = leaders[goal].candidate
        if board := _play(engine, witness, goal.words, learners, engine.settings):
            return witness, board
    families = family_records(search, [])
    reasons = ["No candidate could be played.", *unusable(families)]
    if any(family.out_of_bounds for family in families):
        reasons.append("Widen `difficulty` or the ranges: the candidates were too easy or hard.")
    if failures := failures_of(families):
        reasons += [HOW_TO_REPLAY, as_entries({case.name: case.entry for case in failures}).text]
    raise RunError("\n".join(reasons))


def _play(
    engine: Engine,
    candidate: Candidate,
    purpose: str,
    learners: Mapping[str, Parcel],
    settings: Settings,
) -> Scoreboard | None:
    """On a tournament's streams. None if that rules the candidate out."""
    cases = cases_for(engine, {candidate: purpose}, "play")
    board = Scoreboard(engine, list(cases.values()), learners, settings)
    board.play(first_round(settings))
    if not cases or rule_out(board, cases):
        return None
    board.settle()
    return None if rule_out(board, cases) else board


def probes_of(witness: Candidate) -> dict[str, list[Candidate]]:
    """Each parameter alone at the ends of its range, and back where it started."""
    family, start = witness.family, witness.family.origin
    probes: dict[str, list[Candidate]] = {}
    for key, span in family.ranges.items():
        moved = [witness.values | {key: value} for value in [start[key], *ends(span)]]
        others = dict.fromkeys(family.variation(v) for v in moved if v in family.space)
        # The settings of a modifier that is not added change nothing.
        if changed := [other for other in others if other.changes != witness.changes]:
            probes[key] = changed[:_MOST_PROBES]
    return probes


def influences_of(
    search: Search,
    goal: Goal,
    witness: Candidate,
    probes: Mapping[str, Sequence[Candidate]],
    regret: float,
) -> list[Influence]:
    least = max(search.engine.settings.margin, _MATTERS * regret)
    results = search.decide(
        [candidate for own in probes.values() for candidate in own],
        lambda probe: abs(regret - probe.lead(goal) - least) > 3 * probe.error(goal),
    )
    influences = []
    for key, own in probes.items():
        if played := [results[each] for each in own if each in results]:
            worst = played[int(np.argmin([each.lead(goal) for each in played]))]
            value, changed_to = to_plain([witness.values[key], worst.candidate.values[key]])
            matters = regret - worst.lead(goal) > max(least, 3 * worst.error(goal))
            influences.append(Influence(key, value, changed_to, worst.lead(goal), matters))
    return sorted(influences, key=lambda each: each.regret)
