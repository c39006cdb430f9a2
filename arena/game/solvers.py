"""The two parts of the game that need a solver: the best mixture, and the smallest complete sets.

The first is a linear program. The second is set cover, so some tables are beyond any exact method.
Its search counts nodes, never time, so that it gives up at the same point on a busy machine as on
an idle one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Flags, Floats, Integers

Bits = NDArray[np.uint64]  # sets, each a row of words

_MOST_COMPARED = 4000  # cases, each with every other
_MOST_ENUMERATED = 6e7  # bytes of partial covers, which take as long as a few calls to HiGHS
_WORK = 4e7  # nodes, times the size of the program: a few seconds
_NODE_OVERHEAD = 4000  # what a node costs in the smallest program, in entries of its matrix
_ROOT_NODES = 30  # what starting a search costs
# On set cover, HiGHS's heuristics, cuts and strong branching cost more time than they save.
_SEARCH_OPTIONS = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_detect_symmetry": False,
    "mip_pool_soft_limit": 1,
    "mip_pscost_minreliable": 0,
}

Cover = tuple[int, ...]  # learners, in increasing order


@dataclass(frozen=True)
class Mixture:
    weights: Floats  # [L]: the chance of playing each learner
    nature: Floats  # [K]: the least favourable prior over cases
    value: float  # the worst expected regret


def optimal_mixture(regret: Floats) -> Mixture:
    """Solve the zero-sum game on regret[L, K]. Equal learners, and equal cases, share evenly."""
    # Sorting also makes the answer independent of the order of the table's rows or columns.
    rows, row_of, row_copies = np.unique(regret, axis=0, return_inverse=True, return_counts=True)
    table, case_of, case_copies = np.unique(rows, axis=1, return_inverse=True, return_counts=True)
    pure = table.max(axis=1)
    if pure.min() == 0:
        weights, nature = (pure == 0).astype(float), case_copies.astype(float)
    else:
        # Nature's side: the least mass on cases that gives every learner a regret of 1 or more.
        # The best pure regret as the unit keeps that mass between 1 and L, whatever the scale.
        program = _covering_program(np.minimum(table / pure.min(), 1e12))
        program.run()
        solution = program.getSolution()
        weights, nature = np.maximum(solution.row_dual, 0), np.maximum(solution.col_value, 0)
    weights = (weights / weights.sum() / row_copies)[row_of]
    nature = (nature / nature.sum() / case_copies)[case_of]
    return Mixture(weights, nature, float((weights @ regret).max()))


@dataclass(frozen=True)
class CompleteSets:
    sets: list[list[int]]
    truncated: bool  # there may be other sets of this size
    proven: bool  # there is no smaller set


def smallest_complete_sets(wins: Flags, most: int) -> CompleteSets:
    """At most `most` of the smallest sets of rows of wins[L, K] that cover every column."""
    # Without ties, these sole winners are the whole answer.
    forced = wins[:, wins.sum(axis=0) == 1].any(axis=1)
    cases = np.unique(wins.T[~wins[forced].any(axis=0)], axis=0)
    groups = list(_independent_groups(cases[_minimal(cases)]))
    solved = [_solve(group, most, _WORK / len(groups)) for group in groups]
    choices = product([np.flatnonzero(forced).tolist()], *(part.sets for part in solved))
    sets = [sorted(chain(*choice)) for choice in islice(choices, most + 1)]
    truncated = len(sets) > most or any(part.truncated for part in solved)
    return CompleteSets(sorted(sets[:most]), truncated, all(part.proven for part in solved))


def _minimal(sets: Flags) -> Flags:
    """Which of these distinct rows contain no other. All of them, if too many to compare."""
    if len(sets) > _MOST_COMPARED:
        return np.ones(len(sets), dtype=bool)
    outside = (~sets).astype(np.float32) @ sets.T.astype(np.float32)
    return np.asarray((outside == 0).sum(axis=1) == 1)


def _independent_groups(cases: Flags) -> Iterator[Flags]:
    """cases[K, L] in groups that share no winner."""
    while len(cases):
        group = np.arange(len(cases)) == 0
        while (grown := cases[:, cases[group].any(axis=0)].any(axis=1)).sum() > group.sum():
            group = grown
        yield cases[group]
        cases = cases[~group]


def _solve(cases: Flags, most: int, work: float) -> CompleteSets:
    """Up to `most` + 1 of the smallest covers of cases[K, L]."""
    # Learners that win the same cases are searched as one.
    playing = np.flatnonzero(cases.any(axis=0))
    kinds, kind_of = np.unique(cases.T[playing], axis=0, return_inverse=True)
    members = [playing[kind_of == kind].tolist() for kind in range(len(kinds))]
    found = _enumerate(kinds.T, most) or _search(kinds.T, most, work)
    sets = chain.from_iterable(product(*(members[i] for i in cover)) for cover in found.sets)
    return CompleteSets(list(map(list, islice(sets, most + 1))), found.truncated, found.proven)


def _enumerate(cases: Flags, most: int) -> CompleteSets | None:
    """Grow all partial covers together, a member at a time, unless they become too many.

    HiGHS starts afresh for each cover, which is many times slower where they have few members.
    """
    if len(cases) > _MOST_COMPARED:
        return None
    count, cases = cases.shape[1], cases[cases.sum(axis=1).argsort(kind="stable")]
    # Sets of learners and sets of cases are packed into bits.
    winners_of, lost_by = _packed(cases), _packed(~cases.T)
    up_to = _packed(np.tri(count, dtype=bool))
    wins = cases.astype(np.float32)
    apart_from = _packed(wins @ wins.T == 0)
    chosen, allowed = np.empty((1, 0), np.int32), up_to[-1:]
    uncovered, room = _packed(np.ones((1, len(cases)), bool)), len(_greedy_cover(cases))
    while (unfinished := uncovered.any(axis=1)).all():
        winners = winners_of[_first_bits(uncovered)] & allowed
        if np.bitwise_count(winners).sum() * (len(cases) / 8 + count) > _MOST_ENUMERATED:
            return None
        parent, learner = np.nonzero(np.unpackbits(winners.view(np.uint8), 1, count, "little"))
        uncovered, room = uncovered[parent] & lost_by[learner], room - 1
        hopeful = _may_fit(uncovered, apart_from, room)
        parent, learner, uncovered = parent[hopeful], learner[hopeful], uncovered[hopeful]
        chosen = np.column_stack([chosen[parent], learner.astype(np.int32)])
        # A branch goes without the winners before its own, so no cover is found twice.
        allowed = allowed[parent] & ~(winners[parent] & up_to[learner])
    covers = np.sort(chosen[~unfinished][: most + 1]).tolist()
    return CompleteSets(covers, truncated=False, proven=True)


def _may_fit(uncovered: Bits, apart_from: Bits, room: int) -> Flags:
    """Whether `room` more members might do. Cases that share no winner need one each."""
    left, places = uncovered, np.arange(len(uncovered))
    for _ in range(room):
        has_more = left.any(axis=1)
        left, places = left[has_more], places[has_more]
        left &= apart_from[_first_bits(left)]
    hopeful = np.ones(len(uncovered), bool)
    hopeful[places[left.any(axis=1)]] = False
    return hopeful


def _packed(flags: Flags) -> Bits:
    padded = np.pad(flags, ((0, 0), (0, -flags.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(padded, 1, "little")).view("<u8")


def _first_bits(rows: Bits) -> Integers:
    """Where the lowest set bit of each row is. None may be empty."""
    place = (rows > 0).argmax(axis=1)
    word = rows[np.arange(len(rows)), place]
    return np.asarray(64 * place + np.bitwise_count(~word & (word - 1)))


def _search(cases: Flags, most: int, work: float) -> CompleteSets:
    """Ask HiGHS for a cover that is new and no larger than the best, until there is none."""
    from highspy import HighsModelStatus

    count, size_row = cases.shape[1], len(cases)
    program, everyone = _covering_program(cases.astype(float)), np.arange(count)
    program.changeColsBounds(count, everyone, np.zeros(count), np.ones(count))
    program.changeColsIntegrality(count, everyone, np.ones(count, np.uint8))
    program.addRow(0, count, count, everyone, np.ones(count))
    for name, value in _SEARCH_OPTIONS.items():
        program.setOptionValue(name, value)

    nodes = int(work / (cases.size + _NODE_OVERHEAD))
    cover, covers = tuple(sorted(_greedy_cover(cases))), set[Cover]()
    proven = exhausted = False
    while True:
        covers = {known for known in covers if len(known) == len(cover)}
        for new in islice(_by_swaps(cases, cover, covers), most + 1 - len(covers)):
            covers.add(new)
            program.addRow(-np.inf, len(new) - 1, len(new), np.array(new), np.ones(len(new)))
        is_full = len(covers) > most
        if nodes <= 0 or (proven and is_full):
            break
        largest = len(cover) - 1 if is_full else len(cover)
        program.changeRowBounds(size_row, largest if proven else 0, largest)
        program.setOptionValue("mip_max_nodes", nodes)
        program.run()
        status, solution = program.getModelStatus(), program.getSolution()
        nodes -= program.getInfo().mip_node_count + _ROOT_NODES
        proven |= status in (HighsModelStatus.kOptimal, HighsModelStatus.kInfeasible)
        if not solution.value_valid:
            exhausted = status == HighsModelStatus.kInfeasible and not is_full
            break
        cover = tuple(np.flatnonzero(np.round(solution.col_value)).tolist())
    return CompleteSets(sorted(map(list, covers)), not exhausted, proven)


def _by_swaps(cases: Flags, start: Cover, known: set[Cover]) -> Iterator[Cover]:
    """`start`, and the new covers that it leads to by exchanging one member at a time.

    Most of a table's smallest covers are found so, each for far less than a call to HiGHS.
    """
    queue, seen = [start], known | {start}
    yield start
    for cover in queue:
        alone = cases[cases[:, cover].sum(axis=1) == 1]
        for member in cover:
            for substitute in np.flatnonzero(alone[alone[:, member]].all(axis=0)).tolist():
                swapped = tuple(sorted({*cover} - {member} | {substitute}))
                if len(swapped) == len(cover) and swapped not in seen:
                    seen.add(swapped)
                    queue.append(swapped)
                    yield swapped


def _greedy_cover(cases: Flags) -> list[int]:
    """A good cover of cases[K, L] with no spare member."""
    chosen, rest = [], cases
    while len(rest):
        chosen.append(int((rest / rest.sum(axis=1, keepdims=True)).sum(axis=0).argmax()))
        rest = rest[~rest[:, chosen[-1]]]
    for learner in chosen.copy():
        others = [member for member in chosen if member != learner]
        if cases[:, others].any(axis=1).all():
            chosen = others
    return chosen


def _covering_program(matrix: Floats) -> Any:
    """HiGHS, loaded with: minimise sum(x) subject to `matrix @ x >= 1` and `x >= 0`."""
    import highspy

    height, width = matrix.shape
    rows, columns = np.nonzero(matrix)
    program: Any = highspy.Highs()
    program.setOptionValue("output_flag", False)
    program.setOptionValue("presolve", "off")
    program.addVars(width, np.zeros(width), np.full(width, np.inf))
    program.changeColsCost(width, np.arange(width), np.ones(width))
    starts, bounds = np.searchsorted(rows, np.arange(height)), (np.ones(height), [np.inf] * height)
    program.addRows(height, *bounds, len(rows), starts, columns, matrix[rows, columns])
    return program
