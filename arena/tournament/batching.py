"""Decides which missing replications are played next, and cuts them into tasks of a useful length.

Timings decide only the order of the fits and which travel together. They never change a number.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import count
from typing import NamedTuple

from arena.evaluation.layout import Layout
from arena.execution.jobs import Match
from arena.execution.parcels import Parcel
from arena.execution.pool import Task
from arena.tournament.cases import Case
from arena.tournament.cell import Cell

_USUAL_TASK_SECONDS = 0.5
# A learner that takes longer over one block is slow: it plays alone, a few fits or one at a time.
_SLOW_BLOCK_SECONDS = 2.0
_MOST_FITS_IN_A_TASK = 500_000
_FEWEST_TIMED = 8  # fits of a learner, before a run that plays broadly relies on their time


class Timings:
    """Seconds for one fit, as seen for each learner on a problem of each shape."""

    def __init__(self) -> None:
        self.totals: defaultdict[str, float] = defaultdict(
            float
        )  # seconds, by the learner's fingerprint
        self.fits: Counter[str] = Counter()
        self._by_shape: dict[tuple[str, int, int], tuple[float, float]] = {}  # seconds, and fits
        self._latest: dict[str, tuple[float, int]] = {}

    def record(self, cell: Cell, seconds: float, fits: int) -> None:
        layout, learner = cell.case.layout, cell.learner.fingerprint
        shape = learner, layout.n, layout.facts.dimension
        self.totals[learner] += seconds
        self.fits[learner] += fits
        earlier_seconds, earlier_fits = self._by_shape.get(shape, (0, 0))
        self._by_shape[shape] = seconds + earlier_seconds / 2, fits + earlier_fits / 2
        self._latest[learner] = self.per_fit(cell), _numbers(layout)

    def per_fit(self, cell: Cell) -> float:
        """A guess that errs on the long side, and is infinite for a learner not yet seen."""
        layout, learner = cell.case.layout, cell.learner.fingerprint
        if seen := self._by_shape.get((learner, layout.n, layout.facts.dimension)):
            return seen[0] / seen[1]
        seconds, numbers = self._latest.get(learner, (math.inf, 1))
        return seconds * max(1, _numbers(layout) / numbers)


def _numbers(layout: Layout) -> int:
    return (layout.n + layout.test_size) * layout.facts.dimension


def is_slow(seconds: float, block: range, longest_task: float = 0) -> bool:
    """Whether fits of that many seconds are worth splitting a block for."""
    return seconds * len(block) > max(_SLOW_BLOCK_SECONDS, longest_task)


class Stretch(NamedTuple):
    cells: Sequence[Cell]  # of one case
    replications: range
    seconds: float

    @property
    def is_required(self) -> bool:
        return all(self.replications.stop <= cell.wanted for cell in self.cells)

    @property
    def is_needless(self) -> bool:
        return all(self.replications.start >= max(at.wanted, at.likely) for at in self.cells)


class Backlog:
    """The cells that have replications to hand out, the least advanced first.

    A cell's advance is the share of its wanted replications that is handed out. So all that is
    wanted comes before anything that is only likely. To play `broadly`, no task more than doubles
    a cell, so that all have a few replications early.
    """

    def __init__(self, timings: Timings, broken: Container[Case], broadly: bool) -> None:
        self._timings, self._broken, self._broadly = timings, broken, broadly
        self._cells: dict[Case, dict[Cell, None]] = {}
        self._heap: list[tuple[float, int, int, Case]] = []
        self._turns: dict[Case, int] = {}  # of each case's one valid entry in the heap
        self._counter = count()
        self._probes: Counter[Parcel] = Counter()  # single fits, to time a learner

    def add(self, cells: Iterable[Cell]) -> None:
        """Cells that are new, or whose gaps have changed."""
        cases = {}
        for cell in cells:
            cases[cell.case] = self._cells.setdefault(cell.case, {})
            cases[cell.case][cell] = None
        for case in cases:
            self._enqueue(case)

    def is_required(self) -> bool | None:
        """Whether the next task is wanted already. None if there is no next task."""
        while self._heap:
            advance, _, turn, case = self._heap[0]
            if self._turns.get(case) != turn:
                heapq.heappop(self._heap)
            elif self._advance(case) != advance:
                self._enqueue(case)
            else:
                return advance < 1
        return None

    def take(self, seconds: float) -> Task:
        """A task of about `seconds`, tagged with its stretches. There must be a next one."""
        longest = max(seconds, _USUAL_TASK_SECONDS)
        stretches: list[Stretch] = []
        is_required, total, fits = bool(self.is_required()), 0.0, 0
        while total < seconds and fits < _MOST_FITS_IN_A_TASK and self.is_required() == is_required:
            case = self._heap[0][-1]
            stretch = self._next_stretch(case, seconds - total, longest)
            if stretches and stretch.seconds > longest:
                break
            for cell in stretch.cells:
                cell.claim(stretch.replications.stop)
            if stretch.seconds == math.inf:
                self._probes[stretch.cells[0].learner] += 1
            self._enqueue(case)
            stretches.append(stretch)
            total += stretch.seconds
            fits += len(stretch.cells) * len(stretch.replications)
        jobs, parcels = [], set()
        for cells, replications, _ in stretches:
            case, learners = cells[0].case, [cell.learner for cell in cells]
            players = tuple((learner.identity, learner.address) for learner in learners)
            jobs.append(Match(case.parcel.address, case.layout, players, replications))
            parcels |= {case.parcel, *learners}
        return Task(jobs, list(parcels), stretches, total, is_required)

    def _next_stretch(self, case: Case, seconds: float, longest: float) -> Stretch:
        gaps = {cell: gap for cell in self._cells[case] if (gap := cell.next_gap())}
        costs = {cell: self._cost(cell) for cell in gaps}

        # Untimed learners take turns, so on a first run each worker compiles other kernels.
        def urgency(cell: Cell) -> tuple[float, float]:
            turn = self._probes[cell.learner] if costs[cell] == math.inf else 0.5
            return _advance(cell, gaps[cell]), turn

        first = min(gaps, key=urgency)
        start, stop = gaps[first].start, gaps[first].stop
        if self._broadly:
            stop = min(stop, max(2 * start, 2))
        block = case.layout.block_of(start)
        if is_slow(costs[first], block, longest):
            fits = min(max(int(max(seconds, _USUAL_TASK_SECONDS) / costs[first]), 1), stop - start)
            return Stretch([first], range(start, start + fits), fits * costs[first])
        # Quick learners share each block's data, and one that is behind catches up with the next.
        cells, cost = [first], costs[first]
        for cell, gap in gaps.items():
            is_alike = (gap.start < cell.wanted) == (start < first.wanted)
            if cell is first or not is_alike or is_slow(costs[cell], block, longest):
                continue
            if gap.start == start and (cost + costs[cell]) * len(block) <= longest:
                cells.append(cell)
                cost, stop = cost + costs[cell], min(stop, gap.stop)
            elif gap.start >= block.stop:
                stop = min(stop, gap.start)
        fits = min(int(seconds / max(cost, 1e-9)), _MOST_FITS_IN_A_TASK // len(cells))
        stop = min(stop, max(case.layout.block_of(start + fits).start, block.stop))
        return Stretch(cells, range(start, stop), cost * (stop - start))

    def _cost(self, cell: Cell) -> float:
        # After one lucky fit, a task could grow so long that some cell had nothing in time.
        is_doubtful = self._broadly and self._timings.fits[cell.learner.fingerprint] < _FEWEST_TIMED
        return math.inf if is_doubtful else self._timings.per_fit(cell)

    def _advance(self, case: Case) -> float:
        gaps = ((cell, cell.next_gap()) for cell in self._cells[case])
        advances = [_advance(cell, gap) for cell, gap in gaps if gap]
        return min(advances) if advances and case not in self._broken else math.inf

    def _enqueue(self, case: Case) -> None:
        if (advance := self._advance(case)) == math.inf:
            del self._cells[case]
            self._turns.pop(case, None)
        else:
            self._turns[case] = turn = next(self._counter)
            # The largest cases come first, so that a round ends with short tasks.
            size = case.layout.n * case.layout.facts.dimension
            heapq.heappush(self._heap, (advance, -size, turn, case))


def _advance(cell: Cell, gap: range) -> float:
    return gap.start / cell.wanted if cell.wanted else 1 + gap.start / cell.likely


def task_seconds(wanted: float, likely: float, slots: int, overhead: float) -> float:
    """The length of the next task, if that many seconds of work are yet to be handed out.

    Tasks shrink towards the end of a round, but the driver can issue only one in each `overhead`.
    """
    keeps_all_busy = overhead * slots
    # With too little work for all, it is done soonest if issuing it takes as long as one task.
    shortest = min(keeps_all_busy, math.sqrt(overhead * max(wanted + likely, overhead)))
    return min(max(wanted / (3 * slots), shortest), max(_USUAL_TASK_SECONDS, 3 * keeps_all_busy))
