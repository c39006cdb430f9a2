"""Gets answers and scores: from the store if they are there, and otherwise from the workers.

Callers say what they want now, and wait for just that. They also say what they are likely to want
later, which idle workers take. Nobody reads more than was wanted, so no number depends on timing.
"""

import logging
import math
import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from itertools import islice
from operator import or_
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary, WeakValueDictionary

from arena.contracts.params import Configurable
from arena.contracts.streams import digest
from arena.errors import RunError
from arena.evaluation.failures import Failure
from arena.evaluation.play import Played, StandIn
from arena.evaluation.scores import Scores
from arena.execution.inputs import Ledger
from arena.execution.interpreter import ENVIRONMENT
from arena.execution.jobs import Question
from arena.execution.parcels import Parcel, Resources, pack
from arena.execution.pool import Done, Placement, Pool, Task, resources_of
from arena.execution.sources import Tracer, module_hash
from arena.execution.store import Store
from arena.execution.system import one_blas_thread
from arena.tournament import questions
from arena.tournament.archive import Archive
from arena.tournament.batching import Backlog, Stretch, Timings, is_slow, task_seconds
from arena.tournament.cases import Case, Inquiry
from arena.tournament.cell import Cell, cell_key
from arena.tournament.design import Design
from arena.tournament.progress import Progress

_MOST_QUESTIONS_IN_A_TASK = 16
_TASKS_AT_A_TIME = 8
_CELLS_IN_A_FORECAST = 4000
_WORTH_STOPPING = 0.5  # seconds of a task. Its sandbox goes with it, and a new one must warm up.

_log = logging.getLogger(__name__)


class OutOfTimeError(RunError):
    """The time limit has passed, and wanted replications are missing."""


class Engine:
    """Holds the store and the workers for one run. Use it as a context manager."""

    def __init__(
        self,
        design: Design,
        out: Path | None = None,
        placement: Placement | None = None,
        progress: Progress | None = None,
        fresh: bool = False,
        time_limit: float = math.inf,
    ) -> None:
        self._deadline = time.monotonic() + time_limit
        self.design, self.settings, self.progress = design, design.settings, progress or Progress()
        self.timings = Timings()
        self.computed = self.reused = 0  # wanted fits
        self.broken: WeakKeyDictionary[Case, Failure] = WeakKeyDictionary()
        self._tracer = Tracer()
        self._cells: WeakValueDictionary[str, Cell] = WeakValueDictionary()
        # Packed objects are kept beside their parcels, so that no other object gets their id.
        self._parcels: dict[int, tuple[Configurable, Parcel]] = {}
        for plugin in design.plugins:
            self._parcels[id(plugin)] = plugin, self.pack(plugin)
        self.learners = {name: self.pack(learner) for name, learner in design.learners.items()}
        self.stand_in = self.pack(StandIn())
        self.code = reduce(or_, (self.pack(plugin).code for plugin in design.plugins))
        self._timed_out: set[str] = set()  # the learners of which the user has been told that
        self._questions: deque[Task] = deque()
        self._answers: dict[str, Any] = {}
        # Fits that need a resource have a backlog of their own, or they would hold up the others.
        self._backlogs: defaultdict[Resources, Backlog] = defaultdict(
            lambda: Backlog(self.timings, self.broken, broadly=time_limit < math.inf)
        )
        self._guessed: set[Cell] = set()  # those with likely replications
        self._awaited: set[Cell] = set()  # those that miss wanted ones
        # Seconds of work not yet handed out, wanted (True) and likely (False), and when reckoned.
        self._left, self._reckoned = {True: 0.0, False: 0.0}, -math.inf
        self._status_shown = time.monotonic()
        with ExitStack() as resources:
            resources.enter_context(one_blas_thread())
            self._store = Store(out)
            resources.callback(self._store.close)
            ledger = Ledger(self.code.local, os.environ | ENVIRONMENT)
            self._archive = Archive(self._store, ledger, self.code, self.settings, fresh)
            code = replace(self.code, preload=self.code.preload | {questions.__name__})
            limits = self.settings.limits
            self._pool = Pool(placement or Placement(), code, limits, ledger, self._deadline)
            resources.callback(self._pool.close)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def workers(self) -> int:
        return self._pool.slots

    def keep_nothing(self) -> None:
        """Leave the store on disk as it is from now on."""
        self._store.detach()

    def pack(self, plugin: Configurable) -> Parcel:
        """The parcel of one of the design's plugins, or of a variation on one."""
        known = self._parcels.get(id(plugin))
        return known[1] if known else pack(plugin, self._tracer)

    def ask(self, inquiries: Sequence[Inquiry], keep: bool = True) -> list[Any]:
        """Each function's result, or a `Failure`. Results to `keep` must be JSON, and not None."""
        keys = [_answer_key(*inquiry) for inquiry in inquiries]
        answers = {key: self._archive.answer(key) if keep else None for key in keys}
        open_ones = {k: each for k, each in zip(keys, inquiries, strict=True) if answers[k] is None}
        self.progress.expect(len(open_ones))
        self._questions += self._question_tasks(open_ones, keep)
        self._answers = {}
        while len(self._answers) < len(open_ones):
            self._work()
        answers |= self._answers
        return [answers[key] for key in keys]

    def ask_in_parts(
        self, parts: Sequence[Inquiry], combine: Callable[..., Any], arguments: tuple[Any, ...]
    ) -> Any:
        """`combine(answers, *arguments)`, or the first `Failure`. Only that result is kept.

        The parts go to all the workers, and must have the same plugins.
        """
        plugins = parts[0][1]
        key = digest(_answer_key(combine, plugins, arguments), [_answer_key(*at) for at in parts])
        if (whole := self._archive.answer(key)) is None:
            answers = self.ask(parts, keep=False)
            if failures := [answer for answer in answers if isinstance(answer, Failure)]:
                return failures[0]
            whole = combine(answers, *arguments)
            self._archive.add_answers([(key, whole, plugins)])
        return whole

    def cell(self, learner: Parcel, case: Case) -> Cell:
        """The cell with all that is stored of it. Equal learners on equal cases share one."""
        key = cell_key(learner, case)
        if (cell := self._cells.get(key)) is None:
            cell = self._cells[key] = Cell(key, learner, case, self._archive.scores(key, case))
        return cell

    def name_of(self, learner: Parcel) -> str:
        names = (name for name, own in self.learners.items() if own.identity == learner.identity)
        return next(names, "a learner")

    def fill(self, wanted: Iterable[tuple[Cell, int]], in_time: bool = True) -> None:
        """Bring each cell up to a number of replications, unless its case turns out `broken`.

        If it is to be `in_time` and the limit comes first, raise `OutOfTimeError`. Each cell then
        wants its unbroken run of replications, and no more.
        """
        before: dict[Cell, tuple[int, int]] = {}
        for cell, count in wanted:
            before.setdefault(cell, _counts(cell))
            cell.wanted = max(cell.wanted, count)
        self._awaited = {cell for cell in before if self._is_awaited(cell)}
        self.progress.expect(sum(cell.missing for cell in self._awaited))
        self._enqueue(cell for cell in before if cell in self._awaited)
        self._reckoned = -math.inf
        while self._awaited and not (in_time and time.monotonic() > self._deadline):
            self._work()
        if is_late := bool(self._awaited):
            self._cut_short(before)
        list(self._submissions())  # for the workers to go on with, while the caller plans
        for cell, (computed, reused) in before.items():
            if cell.learner is not self.stand_in:
                self.computed += _counts(cell)[0] - computed
                self.reused += cell.reused - reused
        if is_late:
            raise OutOfTimeError(
                "The time limit came before there was enough for a verdict. Finished work is "
                "stored: run again to go on."
            )

    def foresee(self, likely: Iterable[tuple[Cell, int]]) -> None:
        """Say how many replications these cells will probably want. Earlier guesses lapse."""
        for cell in self._guessed:
            cell.likely = 0
        guesses = {cell: count for cell, count in likely if count > cell.known}
        for cell, count in guesses.items():
            cell.likely = count
        self._guessed = set(guesses)
        self._enqueue(guesses)
        for task in self._pool.tasks:
            is_worth_stopping = isinstance(task.tag, list) and task.seconds > _WORTH_STOPPING
            if is_worth_stopping and all(stretch.is_needless for stretch in task.tag):
                self._cancel(task)

    def _cancel(self, task: Task) -> None:
        self._pool.cancel(task)
        for stretch in task.tag:
            self._release(stretch)

    def _cut_short(self, cells: Iterable[Cell]) -> None:
        self._awaited = set()
        for cell in cells:
            if not cell.has_given_up:
                cell.wanted = min(cell.known, cell.wanted)
        self.foresee([])
        for task in self._pool.tasks:
            if isinstance(task.tag, list):
                self._cancel(task)

    def _work(self) -> None:
        """Keep the workers supplied, and take in what they finish within a moment."""
        # A few at a time, so that the next are cut by the timings that have come in meanwhile.
        has_more = len(list(islice(self._submissions(), _TASKS_AT_A_TIME))) == _TASKS_AT_A_TIME
        for done in self._pool.completed(0 if has_more else 0.25):
            for parcel in done.task.parcels:
                parcel.require_same_files()
            if isinstance(done.task.tag, list):
                self._take_scores(done)
            else:
                self._take_answers(done)
        # Every second, or less often if going through the cells takes a while.
        if time.monotonic() > self._status_shown + max(1, 1e-4 * len(self._awaited)):
            self.progress.status(*self._status())
            self._status_shown = time.monotonic()

    def _status(self) -> tuple[float | None, bool, str]:
        """The seconds left if they are known, whether that is all, and what the run waits for."""
        if self._pool.lack:
            return None, False, self._pool.lack
        left: defaultdict[Parcel, float] = defaultdict(float)
        for cell, seconds in self._open_cells():
            if fits := cell.missing + max(cell.likely - max(cell.wanted, cell.known), 0):
                left[cell.learner] += fits * seconds
        untimed = sorted(self.name_of(learner) for learner in left if left[learner] == math.inf)
        if untimed:
            shown = ", ".join(untimed[:3]) + (" and others" if untimed[3:] else "")
            return None, False, f"the first fits of {shown} (a first run compiles)"
        if not left:
            return None, False, ""
        slowest, total = max(left, key=left.__getitem__), sum(left.values())
        seconds = min(total / self.workers, max(self._deadline - time.monotonic(), 0))
        is_all = not self._guessed or seconds < total / self.workers
        return seconds, is_all, self.name_of(slowest) if left[slowest] > total / 2 else ""

    def _submissions(self) -> Iterator[Task]:
        """Submit tasks while the pool has room, each as it is asked for."""
        pool = self._pool
        while self._questions and pool.has_room(self._questions[0].resources, is_required=True):
            pool.submit(task := self._questions.popleft())
            yield task
        for needs, backlog in self._backlogs.items():
            while (required := backlog.is_required()) is not None:
                if not pool.has_room(needs, required):
                    break
                self._reckon()
                wanted, likely = self._left[True] if required else 0, self._left[False]
                task = backlog.take(task_seconds(wanted, likely, pool.slots, pool.task_overhead))
                self._left[required] -= task.seconds if task.seconds < math.inf else 0
                pool.submit(task)
                yield task

    def _reckon(self) -> None:
        """Work out the seconds left anew from the latest timings, as often as is cheap."""
        if time.monotonic() > self._reckoned + 1e-4 * (len(self._awaited) + len(self._guessed)):
            self._left, self._reckoned = {True: 0.0, False: 0.0}, time.monotonic()
            for cell, cost in self._open_cells():
                if cost < math.inf:
                    start = cell.next_gap().start
                    self._left[True] += cost * max(cell.end - start, 0)
                    self._left[False] += cost * max(cell.likely - max(start, cell.wanted), 0)

    def _open_cells(self) -> Iterator[tuple[Cell, float]]:
        """Each with its seconds a fit. Of very many, a sample stands for the others too."""
        cells = self._awaited | self._guessed
        step = len(cells) // _CELLS_IN_A_FORECAST + 1
        for cell in islice(cells, 0, None, step):
            yield cell, step * self.timings.per_fit(cell)

    def _enqueue(self, cells: Iterable[Cell]) -> None:
        groups = defaultdict(list)
        for cell in cells:
            groups[cell.learner.resources, cell.case.parcel.resources].append(cell)
        for group in groups.values():
            self._backlogs[resources_of([group[0].learner, group[0].case.parcel])].add(group)

    def _release(self, stretch: Stretch) -> None:
        for cell in stretch.cells:
            cell.release(stretch.replications)
        self._enqueue(stretch.cells)

    def _is_awaited(self, cell: Cell) -> bool:
        # Tasks that are out on a broken case may find an earlier failure, which is the one to tell.
        return cell.known < cell.end and (cell.claims > 0 or cell.case not in self.broken)

    def _take_answers(self, done: Done) -> None:
        asked, keep = done.task.tag
        answers = dict(zip(asked, done.results, strict=True))
        self._answers |= answers
        self._archive.add_answers(
            (key, answer, asked[key])
            for key, answer in answers.items()
            if keep and not isinstance(answer, Failure)
        )
        self.progress.advance(len(answers))

    def _take_scores(self, done: Done) -> None:
        pieces, fits = [], 0
        for stretch, played in zip(done.task.tag, done.results, strict=True):
            for cell, scores in self._kept_scores(stretch, played):
                cell.add(scores)
                pieces.append((cell, scores))
                fits += len(range(scores.start, min(scores.stop, cell.wanted)))
                if scores.failures:
                    self._tell_failure(cell, scores.failures[0])
            self._awaited -= {cell for cell in stretch.cells if not self._is_awaited(cell)}
            if played.failure:
                self._awaited = set(filter(self._is_awaited, self._awaited))
        self._archive.add_scores(pieces, done.is_sure)
        self.progress.advance(fits)

    def _kept_scores(self, stretch: Stretch, played: Played) -> list[tuple[Cell, Scores]]:
        """Note the timings or the strategy's failure, and release what is to be played again."""
        case, cells = stretch.cells[0].case, stretch.cells
        if played.failure:
            if stretch.is_required:
                failures = [played.failure, self.broken.get(case, played.failure)]
                self.broken[case] = min(failures, key=lambda each: each.replication or 0)
            for cell in cells:
                cell.likely = 0  # The verdict may never need the replication that failed.
            self._release(stretch)
            return []
        for cell, scores, seconds in zip(cells, played.scores, played.seconds, strict=True):
            if all(failure.kind == "error" for failure in scores.failures):
                self.timings.record(cell, seconds, len(scores))
        # A single fit was to time the learner. A quick one plays it again in a whole block, so
        # that its batches, and so the order of its sums, are the same in every run.
        start, first = stretch.replications.start, cells[0]
        is_quick = not is_slow(self.timings.per_fit(first), case.layout.block_of(start))
        # Against a time limit it would come too late, and the verdict needs each cell's first fit.
        is_probe = stretch.seconds == math.inf and self._deadline == math.inf
        if is_probe and is_quick and max(first.wanted, first.likely) > 1:
            self._release(stretch)
            return []
        return list(zip(cells, played.scores, strict=True))

    def _tell_failure(self, cell: Cell, failure: Failure) -> None:
        """Each time-out takes minutes, so the first is told long before the run ends."""
        name, is_played = self.name_of(cell.learner), cell.case.layout.purpose == "play"
        if failure.kind == "timeout" and is_played and name not in self._timed_out:
            self._timed_out.add(name)
            _log.warning(f"A fit of {name} on {cell.case.name} {failure}.")

    def _question_tasks(self, inquiries: dict[str, Inquiry], keep: bool) -> Iterable[Task]:
        keys = list(inquiries)
        size = min(math.ceil(len(keys) / (4 * self.workers)), _MOST_QUESTIONS_IN_A_TASK) or 1
        for start in range(0, len(keys), size):
            chunk = {key: inquiries[key] for key in keys[start : start + size]}
            jobs = [
                Question(function, tuple(each.address for each in plugins), arguments)
                for function, plugins, arguments in chunk.values()
            ]
            asked = {key: plugins for key, (_, plugins, _) in chunk.items()}
            yield Task(jobs, [each for own in asked.values() for each in own], (asked, keep))


def _answer_key(function: Any, plugins: Sequence[Parcel], arguments: tuple[Any, ...]) -> str:
    code = function.__name__, module_hash(function.__module__)
    return digest("answer", code, [each.fingerprint for each in plugins], repr(arguments))


def _counts(cell: Cell) -> tuple[int, int]:
    """Its wanted fits that this run has computed, and those that it found in the store."""
    reused = cell.reused
    return cell.end - cell.missing - reused, reused
