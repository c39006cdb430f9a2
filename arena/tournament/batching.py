"""Cuts missing replications into tasks of a useful length.

Timings decide only which blocks travel together. They never change a number.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from arena.evaluation.layout import Layout
from arena.execution.jobs import Match
from arena.execution.pool import Pool, Task
from arena.tournament.cases import Case
from arena.tournament.cell import Cell

Gaps = Mapping[Cell, list[range]]  # the replications that each cell misses

_USUAL_TASK_SECONDS = 0.5
_MOST_FITS_IN_A_TASK = 200_000


class Timings:
    """Seconds for one fit, as last seen for each learner on a problem of each shape."""

    def __init__(self) -> None:
        self._by_shape: dict[tuple[str, int, int], float] = {}
        self._latest: dict[str, tuple[float, int]] = {}

    def record(self, cell: Cell, seconds: float) -> None:
        layout, learner = cell.case.layout, cell.learner.fingerprint
        self._by_shape[learner, layout.n, layout.facts.dimension] = seconds
        self._latest[learner] = seconds, _numbers(layout)

    def per_fit(self, cell: Cell) -> float:
        """A guess that errs on the long side, and is infinite for a learner not yet seen."""
        layout, learner = cell.case.layout, cell.learner.fingerprint
        if (seen := self._by_shape.get((learner, layout.n, layout.facts.dimension))) is not None:
            return seen
        seconds, numbers = self._latest.get(learner, (math.inf, 1))
        return seconds * max(1, _numbers(layout) / numbers)


def _numbers(layout: Layout) -> int:
    return (layout.n + layout.test_size) * layout.facts.dimension


@dataclass
class _Stretch:
    cells: Sequence[Cell]  # of one case
    replications: range


def tasks_for(
    gaps: Gaps, timings: Timings, pool: Pool, broken: Container[Case]
) -> Iterator[Task[list[Sequence[Cell]]]]:
    """Tasks that fill the gaps, each tagged with the cells of its jobs.

    Each is made when it is asked for, from the latest timings and failures.
    """
    fits_left = sum(len(span) for spans in gaps.values() for span in spans)
    stretches: list[_Stretch] = []
    seconds, fits = 0.0, 0
    for turn, block in enumerate(_blocks(gaps)):
        fits_left -= len(block.cells) * len(block.replications)
        live = [cell for cell in block.cells if cell.end > block.replications.start]
        if not live or live[0].case in broken:
            continue
        longest = max(_USUAL_TASK_SECONDS, pool.shortest_task)
        costs = {cell: timings.per_fit(cell) * len(block.replications) for cell in live}
        # A slow learner fills a task by itself, and hardly notices drawing the data again.
        for cell in live:
            if longest < costs[cell] < math.inf and len(costs) > 1:
                del costs[cell]
                yield _task([_Stretch([cell], block.replications)])
        order = list(costs)
        if math.inf in costs.values():
            order = _staggered(order, turn, pool.slots)
        _extend(stretches, _Stretch(order, block.replications))
        seconds += sum(costs.values())
        fits += len(costs) * len(block.replications)
        # Tasks shrink towards the end of a round, so that all workers finish together.
        share = seconds / fits * (fits + fits_left) / (3 * pool.slots)
        if seconds >= min(max(share, pool.shortest_task), longest) or fits > _MOST_FITS_IN_A_TASK:
            yield _task(stretches)
            stretches, seconds, fits = [], 0.0, 0
    if stretches:
        yield _task(stretches)


def _blocks(gaps: Gaps) -> Iterator[_Stretch]:
    """Each block, or part of one, with the cells that miss it. The largest cases come first."""
    by_case: defaultdict[Case, dict[Cell, list[range]]] = defaultdict(dict)
    for cell, spans in gaps.items():
        by_case[cell.case][cell] = spans
    for case in sorted(by_case, key=lambda case: -_numbers(case.layout)):
        own = by_case[case]
        edges = {edge for spans in own.values() for s in spans for edge in (s.start, s.stop)}
        for start, stop in pairwise(sorted(edges)):
            if needy := [cell for cell in own if any(start in span for span in own[cell])]:
                for piece in case.layout.pieces(range(start, stop)):
                    yield _Stretch(needy, piece)


def _staggered(cells: list[Cell], turn: int, workers: int) -> list[Cell]:
    """In an order of this turn's own: pairs of workers start from one place, in opposite ways.

    On a first run each then compiles other learners' kernels, and finds the rest in the cache.
    """
    pair, backwards = divmod(turn % workers, 2)
    start = 2 * pair * len(cells) // workers
    order = cells[start:] + cells[:start]
    return order[::-1] if backwards else order


def _extend(stretches: list[_Stretch], new: _Stretch) -> None:
    last = stretches[-1] if stretches else None
    if last and last.cells == new.cells and last.replications.stop == new.replications.start:
        last.replications = range(last.replications.start, new.replications.stop)
    else:
        stretches.append(new)


def _task(stretches: Sequence[_Stretch]) -> Task[list[Sequence[Cell]]]:
    jobs, parcels = [], set()
    for stretch in stretches:
        case, learners = stretch.cells[0].case, [cell.learner for cell in stretch.cells]
        players = tuple((learner.identity, learner.address) for learner in learners)
        jobs.append(Match(case.parcel.address, case.layout, players, stretch.replications))
        parcels |= {case.parcel, *learners}
    return Task(jobs, list(parcels), [stretch.cells for stretch in stretches])
