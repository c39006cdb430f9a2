"""Every smallest set of learners that holds a winner of each case.

This is set cover, so some tables are beyond any exact method. The search counts its work, never
its time, so that it gives up at the same point on a busy machine as on an idle one.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, product
from typing import Any

import numpy as np

from arena.arrays import Flags, Floats, Integers
from arena.game.programs import covering_program

_WORK = 6e6  # a unit takes about a microsecond
_TOLERANCE = 1e-6
_MOST_COMPARED = 4000


@dataclass(frozen=True)
class HittingSets:
    sets: list[list[int]]
    truncated: bool  # there may be other sets of this size
    proven: bool  # there is no smaller set


def smallest_hitting_sets(wins: Flags, most: int) -> HittingSets:
    """At most `most` of the smallest sets of rows of wins[L, K] that cover every column."""
    forced = wins[:, wins.sum(axis=0) == 1].any(axis=1)
    cases = np.unique(wins.T[~wins[forced].any(axis=0)], axis=0)
    cases = cases[_minimal(cases)]
    groups = list(_independent_groups(cases))
    solved = [_solve(group, most, _WORK / len(groups)) for group in groups]
    choices = product([np.flatnonzero(forced).tolist()], *(each.sets for each in solved))
    sets = [sorted(chain(*choice)) for choice in islice(choices, most + 1)]
    truncated = len(sets) > most or any(each.truncated for each in solved)
    return HittingSets(sorted(sets[:most]), truncated, all(each.proven for each in solved))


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


def _solve(cases: Flags, most: int, work: float) -> HittingSets:
    """First find the smallest size, and then list up to `most` + 1 sets of that size."""
    # Learners that win the same cases are searched as one.
    kinds, kind_of = np.unique(cases.T, axis=0, return_inverse=True)
    members = [np.flatnonzero(kind_of == kind).tolist() for kind in range(len(kinds))]
    search, strongest = _Search(kinds.T, work), np.flatnonzero(_minimal(~kinds))
    best, proven, exhausted = _greedy_cover(kinds.T), False, False
    covers = {frozenset(best)}
    with suppress(_OutOfWork):
        while smaller := next(search.covers(strongest, len(best) - 1), None):
            best, covers = smaller, {frozenset(smaller)}
        proven = True
        for cover in islice(search.covers(np.arange(len(kinds)), len(best)), most + 1):
            covers.add(frozenset(cover))
        exhausted = True
    ordered = sorted(map(sorted, covers))
    sets = (list(each) for cover in ordered for each in product(*(members[i] for i in cover)))
    return HittingSets(list(islice(sets, most + 1)), not exhausted, proven)


def _greedy_cover(cases: Flags) -> list[int]:
    """A good cover of cases[K, L] with no spare member."""
    chosen, rest = [], cases
    while len(rest):
        chosen.append(int((rest / rest.sum(axis=1, keepdims=True)).sum(axis=0).argmax()))
        rest = rest[~rest[:, chosen[-1]]]
    for learner in chosen.copy():
        others = [each for each in chosen if each != learner]
        if cases[:, others].any(axis=1).all():
            chosen = others
    return chosen


class _OutOfWork(Exception):
    pass


class _Search:
    """Branch and bound on cases[K, L]."""

    def __init__(self, cases: Flags, work: float) -> None:
        self.cases, self.work = cases, work

    def covers(self, allowed: Integers, size: int) -> Iterator[list[int]]:
        """Covers by at most `size` of the learners `allowed`; all of them if none is smaller."""
        return self._extend([], self.cases[:, allowed].astype(np.float32), allowed, size)

    def _extend(
        self, chosen: list[int], table: Any, allowed: Integers, size: int
    ) -> Iterator[list[int]]:
        """`table` holds the cases that `chosen` leaves uncovered, and the learners `allowed`."""
        self._spend(40 + table.size / 250)
        if not len(table):
            yield chosen
            return
        winners, merit = table.sum(axis=1), table.sum(axis=0)
        if winners.min() == 0 or np.sort(merit)[::-1][:size].sum() < len(table):
            return
        if size <= 2:
            for last in _last_two(table, size):
                yield chosen + allowed[last].tolist()
            return
        usable = merit > 0
        # Otherwise equal shares of all learners already make a fractional cover within the size.
        if winners.min() > 1 and usable.sum() > size * winners.min():
            merit, least_size = self._relax(chosen, allowed)
            usable &= least_size <= size + _TOLERANCE
            winners = table @ usable
        branches = np.flatnonzero(usable & (table[winners.argmin()] > 0))
        for branch in branches[np.argsort(-merit[branches], kind="stable")]:
            # Later branches go without this learner, so no cover is found twice.
            usable[branch] = False
            rest = table[table[:, branch] == 0][:, usable]
            yield from self._extend(
                [*chosen, int(allowed[branch])], rest, allowed[usable], size - 1
            )

    def _relax(self, chosen: list[int], allowed: Integers) -> tuple[Floats, Floats]:
        """Each allowed learner's share in the best fractional cover of what is left, and a lower
        bound on the size of any cover of it that has this learner."""
        count = self.cases.shape[1]
        lower, upper = np.zeros(count), np.zeros(count)
        lower[chosen], upper[chosen], upper[allowed] = 1, 1, np.inf
        self._program.changeColsBounds(count, np.arange(count), lower, upper)
        self._program.run()
        info, solution = self._program.getInfo(), self._program.getSolution()
        self._spend(
            200 + len(self.cases) + info.simplex_iteration_count * (10 + len(self.cases) / 10)
        )
        bound = info.objective_function_value - len(chosen)
        return np.array(solution.col_value)[allowed], bound + np.array(solution.col_dual)[allowed]

    @cached_property
    def _program(self) -> Any:
        return covering_program(self.cases.astype(float))

    def _spend(self, work: float) -> None:
        self.work -= work
        if self.work < 0:
            raise _OutOfWork


def _last_two(table: Any, size: int) -> Integers:
    """The single columns that cover `table`, or failing that and if `size` allows, the pairs."""
    singles = np.argwhere(table.all(axis=0))
    if len(singles) or size == 1:
        return singles
    misses = 1 - table
    return np.argwhere(np.triu(misses.T @ misses == 0))
