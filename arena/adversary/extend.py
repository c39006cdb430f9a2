"""The paper's iteration: look for cases that raise C or refute a claim, and play them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from arena.adversary.family import Candidate, families_of, free_name
from arena.adversary.goals import Goal, claim_goals, entry_goals, regret_goal
from arena.adversary.maps import witness_map
from arena.adversary.records import found_case, search_record
from arena.adversary.search import Leader, Search, cases_for, rule_out
from arena.adversary.simplest import Shrunk, shrink, simplest_record
from arena.adversary.survey import by_difficulty, chance_losses
from arena.arrays import Floats
from arena.record import SearchRecord
from arena.tournament.cases import Case
from arena.tournament.engine import OutOfTimeError
from arena.tournament.rounds import Scoreboard, first_round

# The shares of the budget at which the claims are looked at again.
_REVIEWS = (0.7, 0.85)
# A case is added only if it beats those already there by this share, and by more than noise.
_LEAST_GAIN = 0.02
# A simplest witness holds no entry of C, so no precision would ask for more than a first round.
_SIMPLEST_REPLICATIONS = 256


def with_found_cases(fixed: Scoreboard) -> tuple[Scoreboard, SearchRecord | None]:
    """A played board, with the cases that a search adds if its entries have families."""
    starts = [case for case in fixed.cases if case.entry.search]
    if not starts or len(fixed.learners) < 2 or fixed.is_cut_short:
        return fixed, None
    try:
        board, search = extend(fixed, starts, fixed.settings.search_budget)
    except OutOfTimeError:
        fixed.is_cut_short = True
        return fixed, None
    board.require_success()
    return board, search


def extend(
    fixed: Scoreboard, starts: Sequence[Case], budget: int, frozen: int = 0
) -> tuple[Scoreboard, SearchRecord]:
    """A board with the cases of `fixed`, and those found in the families of `starts`.

    The first `frozen` cases gain no replications.
    """
    engine, before = fixed.engine, fixed.inference()
    search = Search(engine, families_of(engine, starts), engine.learners, budget)
    order = [list(engine.learners).index(name) for name in search.names]
    held = before.game.losses[order].T
    goals = entries = entry_goals(search.names)
    claims = claim_goals(search.names, held)

    engine.progress.stage("Searching")
    for share in _REVIEWS:
        search.explore(goals, share)
        leaders = search.race(_joined(entries, claims), heats=1)  # enough to steer by
        chosen = _choose(leaders, held, engine.settings.target)
        losses = np.vstack([held, *(each.summary.estimate for each, _ in chosen.values())])
        standing = claim_goals(search.names, losses)
        claims, goals = _joined(claims, standing), _joined(standing, entries)
    search.explore(goals)

    engine.progress.stage("Confirming")
    board, played, shrunk = _confirm(search, _joined(entries, claims), fixed, held, frozen)
    learners, new = list(engine.learners), board.cases[len(fixed.cases) :]
    simplest = [
        simplest_record(shrunk[name], played[shrunk[name].candidate], board, name)
        for name in learners
        if name in shrunk
    ]
    owners = {case: candidate for candidate, case in played.items()}
    record = replace(
        search_record(search, learners, learners),
        found=[found_case(owners[case], case) for case in new],
        fixed_max_regret=before.max_regret,
        simplest=simplest,
    )
    # What is confirmed stands, even if no time is left for the rest.
    with suppress(OutOfTimeError):
        record = replace(record, chance=chance_losses(board))
        if record.chance and not record.difficulty:
            record = replace(record, by_difficulty=by_difficulty(search, board, max(record.chance)))
        regrets = dict(zip(learners, board.inference().max_regret.estimate, strict=True))
        safest = min(shrunk, key=regrets.__getitem__, default="")
        record = replace(record, map=witness_map(search, shrunk.get(safest)))
    return board, record


def _joined(first: Sequence[Goal], second: Sequence[Goal]) -> list[Goal]:
    return list(dict.fromkeys([*first, *second]))


def _choose(
    leaders: Mapping[Goal, Leader], held: Floats, precision: float
) -> dict[Candidate, tuple[Leader, Goal]]:
    """The leaders that add something to the cases with losses held[K, L], and to each other."""
    chosen: dict[Candidate, tuple[Leader, Goal]] = {}
    for goal in sorted(leaders, key=lambda goal: (-goal.weight, -leaders[goal].lead(goal))):
        leader = leaders[goal]
        lead = leader.lead(goal)
        gain = lead - max(goal.lead(held).max(), goal.floor)
        if gain > max(precision, _LEAST_GAIN * lead, 2 * leader.error(goal)):
            chosen.setdefault(leader.candidate, (leader, goal))
            held = np.vstack([held, leader.summary.estimate])
    return chosen


def _confirm(
    search: Search, goals: Sequence[Goal], fixed: Scoreboard, held: Floats, frozen: int
) -> tuple[Scoreboard, dict[Candidate, Case], dict[str, Shrunk]]:
    """Play the witnesses, and the simplest form of each learner's worst.

    One that is ruled out in play gives way to the next best.
    """
    engine, settings = search.engine, search.engine.settings
    while True:
        leaders = search.race(goals)
        chosen = _choose(leaders, held, settings.target)
        order = sorted(chosen, key=lambda each: (search.families.index(each.family), each.name))
        purposes = {candidate: chosen[candidate][1].words for candidate in order}
        if len(cases_for(engine, purposes, "play")) < len(purposes):
            continue  # before the trouble of shrinking
        shrunk = _shrink_worst(search, leaders, held)
        for name, simplest in shrunk.items():
            purposes.setdefault(simplest.candidate, f"the simplest failure of {name}")
        cases = cases_for(engine, purposes, "play")
        if len(cases) < len(purposes):
            continue
        played = _distinct(cases, fixed.cases)
        board = Scoreboard(engine, list(dict.fromkeys([*fixed.cases, *played.values()])))
        counts = np.full((len(board.learners), len(board.cases)), first_round(settings))
        for at in (board.cases.index(played[each.candidate]) for each in shrunk.values()):
            if at >= frozen and settings.replications is None:
                counts[:, at] = min(_SIMPLEST_REPLICATIONS, settings.max_replications)
        board.play(counts)
        if not rule_out(board, played):
            board.settle(frozen)
            if not rule_out(board, played):
                return board, played, shrunk


def _shrink_worst(
    search: Search, leaders: Mapping[Goal, Leader], held: Floats
) -> dict[str, Shrunk]:
    """For each learner whose largest regret is real, and on a case that the search found."""
    goals = {name: regret_goal(search.names, at) for at, name in enumerate(search.names)}
    worst = {}
    for goal in (goal for goal in goals.values() if goal in leaders):
        leader, least = leaders[goal], max(goal.lead(held).max(), search.engine.settings.margin)
        if leader.lead(goal) - 2 * leader.error(goal) > least:
            worst[goal] = leader.candidate, leader.lead(goal)
    shrunk = shrink(search, worst)
    return {name: shrunk[goal] for name, goal in goals.items() if goal in shrunk}


def _distinct(cases: Mapping[Candidate, Case], known: Sequence[Case]) -> dict[Candidate, Case]:
    """Each candidate's case under a free name, or the equal one that is there already."""
    by_layout, names = {case.layout: case for case in known}, {case.name for case in known}
    for case in cases.values():
        if case.layout not in by_layout:
            name = free_name(case.name, names)
            by_layout[case.layout] = replace(case, name=name, entry=replace(case.entry, name=name))
            names.add(name)
    return {candidate: by_layout[case.layout] for candidate, case in cases.items()}
