"""What a thread or a Dask worker does with a task: run its jobs, and find who is to blame.

A sandbox may be killed from outside, or be spoilt by one plugin for the next. So a failure counts
only if it repeats with that plugin alone in a new sandbox.
"""

import os
import pickle
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from arena.contracts import deadline
from arena.errors import RunError
from arena.evaluation.failures import Failure
from arena.evaluation.layout import Layout
from arena.evaluation.play import Played
from arena.evaluation.scores import Scores, give_up_point
from arena.execution import child
from arena.execution.inputs import state_of
from arena.execution.interpreter import ENVIRONMENT, IDLE_SECONDS
from arena.execution.parcels import Data
from arena.execution.sandbox import CancelledError, CrashError, Limits, Sandbox
from arena.execution.sources import Dependencies

_MOST_KILLS = 3  # from outside, of one call, before it counts as a crash


@dataclass(frozen=True)
class Run:
    """What every task of one run has in common."""

    name: str
    code: Dependencies
    limits: Limits
    data: Data = field(default_factory=dict)


class Sandboxes:
    """One run's sandboxes in this process. They last from task to task, and never outlive it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        # Errors that have repeated alone. A new sandbox for each recurrence would cost too much.
        self.confirmed: set[Hashable] = set()
        self._lock, self._installing = threading.Lock(), threading.Lock()
        self._template: Sandbox | None = None
        self._idle: list[Sandbox] = []
        self._busy: set[Sandbox] = set()
        self._closed = False

    @property
    def is_deserted(self) -> bool:
        """Whether all its processes have left for lack of work, as they do when a driver dies."""
        return not self._busy and self._template is not None and not self._template.is_alive

    def take_idle(self) -> Sandbox | None:
        # An idle child leaves by itself, which must not be taken for a plugin's crash.
        oldest = time.monotonic() - IDLE_SECONDS / 2
        with self._lock:
            while self._idle and self._idle[0].last_used < oldest:
                self._idle.pop(0).close()
            if not self._idle:
                return None
            self._busy.add(self._idle[-1])
            return self._idle.pop()

    def start(self) -> Sandbox:
        with self._installing:
            if self._template is None or not self._template.is_alive:
                self._install()
            return self._admit(Sandbox(self._run.limits, self._template))

    def release(self, sandbox: Sandbox, usable: bool) -> None:
        with self._lock:
            self._busy.discard(sandbox)
            if usable and not self._closed:
                self._idle.append(sandbox)
                return
        sandbox.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
            for sandbox in (*idle, *self._busy):
                sandbox.kill()
        with self._installing:
            for sandbox in filter(None, (*idle, self._template)):
                sandbox.close()

    def _admit(self, sandbox: Sandbox) -> Sandbox:
        with self._lock:
            if not self._closed:
                self._busy.add(sandbox)
                return sandbox
        sandbox.close()
        raise CancelledError

    def _install(self) -> None:
        """Start a template. It has the scratch folder of the last, whose copies may still run."""
        template = self._admit(Sandbox(self._run.limits))
        if self._template:
            template.scratch = self._template.scratch
        try:
            _install(template, self._run)
        except BaseException:
            self.release(template, usable=False)
            raise
        with self._lock:
            self._busy.discard(template)
        self._template = template


def _install(template: Sandbox, run: Run) -> None:
    try:
        problems = template.call(child.install, run.code, run.data, template.scratch)
    except CrashError as crash:
        if crash.failure.kind == "killed":
            raise
        raise RunError(f"Before any plugin ran, Python itself {crash}.") from None
    _require_same(problems)


def _require_same(problems: list[str]) -> None:
    if problems:
        raise RunError(
            f"The worker differs from the driver: {'; '.join(problems)}. If that was edited or "
            "upgraded since Python started, start again."
        )


class Runner:
    """Runs one task's calls in a sandbox, and takes another when that one is spoilt."""

    def __init__(
        self, sandboxes: Sandboxes, parcels: dict[str, bytes], is_cancelled: Callable[[], bool]
    ) -> None:
        self._sandboxes, self._parcels, self._is_cancelled = sandboxes, parcels, is_cancelled
        self._sandbox = sandboxes.take_idle()
        self.confirmed = sandboxes.confirmed
        self.journals: list[bytes] = []

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        for _ in range(_MOST_KILLS):
            try:
                return self._call(function, arguments)
            except CrashError as crash:
                if crash.failure.kind != "killed":
                    raise
        return self._call(function, arguments)

    def renew(self) -> None:
        """Give the next call a new sandbox."""
        self.leave(usable=False)

    def leave(self, usable: bool = True) -> None:
        if self._sandbox:
            self.journals.append(self._sandbox.journal())
            self._sandboxes.release(self._sandbox, usable)
            self._sandbox = None

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if self._is_cancelled():
            raise CancelledError
        try:
            self._sandbox = self._sandbox or self._sandboxes.start()
            return self._sandbox.call(
                function, *arguments, parcels=self._parcels, is_cancelled=self._is_cancelled
            )
        except BaseException:
            self.renew()
            raise


@dataclass(frozen=True)
class Question:
    """`function(*plugins, *arguments)` for packed plugins. A failure comes back as `Failure`."""

    function: Callable[..., Any]
    plugins: tuple[str, ...]
    arguments: tuple[Any, ...] = ()

    def run(self, runner: Runner) -> Any:
        reply = self._ask(runner)
        if not isinstance(reply, Failure) or _is_confirmed(runner, self.function, reply):
            return reply
        runner.renew()
        if isinstance(reply := self._ask(runner), Failure):
            _confirm(runner, self.function, reply)
        return reply

    def _ask(self, runner: Runner) -> Any:
        try:
            return runner.call(child.answer, self.function, self.plugins, self.arguments)
        except CrashError as crash:
            return crash.failure


@dataclass(frozen=True)
class Match:
    """Some learners, each as (identity, parcel), on consecutive replications of one case."""

    strategy: str
    layout: Layout
    learners: tuple[tuple[str, str], ...]
    replications: range

    def run(self, runner: Runner) -> Played:
        try:
            played = self._play(runner)
        except CrashError as crash:
            if crash.actor == deadline.STRATEGY:
                return self._each_alone(runner)
            return self._without(crash.actor, runner)
        if played.failure:
            is_known = _is_confirmed(runner, None, played.failure)
            return played if is_known else self._each_alone(runner)
        for position, scores in enumerate(played.scores):
            if not all(_is_confirmed(runner, self.learners[position], f) for f in scores.failures):
                alone = self._only(position)._alone(runner)
                played = _spliced(played, position, position + 1, alone)
        return played

    def _play(self, runner: Runner) -> Played:
        played: Played = runner.call(
            child.play_parcels, self.strategy, self.layout, self.learners, self.replications
        )
        return played

    def _only(self, position: int) -> "Match":
        return replace(self, learners=(self.learners[position],))

    def _without(self, accused: int, runner: Runner) -> Played:
        """Try the learner that crashed by itself, and then play the others."""
        alone = self._only(accused)._one_at_a_time(runner)
        others = self.learners[:accused] + self.learners[accused + 1 :]
        rest = replace(self, learners=others).run(runner) if others else Played()
        return _spliced(rest, accused, accused, alone)

    def _each_alone(self, runner: Runner) -> Played:
        """The strategy failed: by itself, or because of any of the learners."""
        played = Played()
        for position in range(len(self.learners)):
            played = _spliced(played, position, position, self._only(position)._alone(runner))
            if played.failure:
                _confirm(runner, None, played.failure)
                break
        return played

    def _alone(self, runner: Runner) -> Played:
        runner.renew()
        try:
            played = self._play(runner)
        except CrashError:
            return self._one_at_a_time(runner)
        for failure in (failure for scores in played.scores for failure in scores.failures):
            _confirm(runner, self.learners[0], failure)
        return played

    def _one_at_a_time(self, runner: Runner) -> Played:
        """Find the replications that crash. The scores stop short if there are too many."""
        pieces: list[Scores] = []
        failures: list[Failure] = []
        seconds = 0.0
        for replication in self.replications:
            single = range(replication, replication + 1)
            try:
                played = replace(self, replications=single)._play(runner)
            except CrashError as crash:
                failure = replace(crash.failure, replication=replication)
                if crash.actor == deadline.STRATEGY:
                    return Played(failure=failure)
                played = Played([Scores.failed(single, failure)], [0.0])
            if played.failure:
                return played
            pieces += played.scores
            seconds += played.seconds[0]
            failures += (each for each in played.scores[0].failures if each.kind != "error")
            if give_up_point(failures):
                break
        return Played([Scores.join(pieces)], [seconds])


Job = Question | Match


def _spliced(played: Played, start: int, stop: int, other: Played) -> Played:
    """`played` with `other` in the place of its learners from `start` to `stop`."""
    if played.failure or other.failure:
        return Played(failure=played.failure or other.failure)
    return Played(
        [*played.scores[:start], *other.scores, *played.scores[stop:]],
        [*played.seconds[:start], *other.seconds, *played.seconds[stop:]],
    )


def _confirm(runner: Runner, who: Hashable, failure: Failure) -> None:
    runner.confirmed.add(_signature(who, failure))


def _is_confirmed(runner: Runner, who: Hashable, failure: Failure) -> bool:
    return failure.kind == "error" and _signature(who, failure) in runner.confirmed


def _signature(who: Hashable, failure: Failure) -> Hashable:
    return who, failure.line, failure.cause.partition(" ")[0]


class TaskOutput(NamedTuple):
    results: list[Any]  # one for each job
    journals: list[bytes]  # of the task's sandboxes

    @property
    def failures(self) -> int:
        """How many fits and answers failed. A strategy's failure outweighs any learner's."""
        count = 0
        for result in self.results:
            if isinstance(result, Played) and not result.failure:
                failed = [scores.columns["loss"] for scores in result.scores if scores.failures]
                count += sum(int(np.isnan(losses).sum()) for losses in failed)
            elif isinstance(result, Failure | Played):
                count += 2**32
        return count


def run_task(
    sandboxes: Sandboxes,
    jobs: Sequence[Job],
    parcels: dict[str, bytes],
    is_cancelled: Callable[[], bool],
) -> TaskOutput:
    runner = Runner(sandboxes, parcels, is_cancelled)
    try:
        results = [job.run(runner) for job in jobs]
    finally:
        runner.leave()
    return TaskOutput(results, runner.journals)


# The rest is called on a Dask worker, which passes itself in. Several runs may share it.
_runs: dict[str, Sandboxes] = {}
_runs_lock = threading.Lock()


def run_on_worker(
    worker: Any, key: str, name: str, run: bytes, jobs: bytes, parcels: dict[str, bytes]
) -> bytes | None:
    """`run_task` in bytes, so that neither Dask nor its scheduler has anything to unpickle."""

    def is_cancelled() -> bool:
        # Dask stops no running task, but marks one that is released, or whose client has gone.
        return getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled"

    if is_cancelled():
        return None
    with _runs_lock:
        if name not in _runs:
            for deserted in [other for other in _runs if _runs[other].is_deserted]:
                _runs.pop(deserted).close()
            own: Run = pickle.loads(run)
            limits = own.limits.within(worker.memory_manager.memory_limit, worker.state.nthreads)
            _runs[name] = Sandboxes(replace(own, limits=limits))
        sandboxes = _runs[name]
    try:
        return pickle.dumps(run_task(sandboxes, pickle.loads(jobs), parcels, is_cancelled))
    except CancelledError:
        return None


def input_states(_: Any, keys: list[str], code: bytes) -> dict[str, str]:
    _require_same(pickle.loads(code).mismatches())
    environment = os.environ | ENVIRONMENT
    return {key: state_of(key, environment) for key in keys}


def stop(_: Any, name: str) -> None:
    with _runs_lock:
        sandboxes = _runs.pop(name, None)
    if sandboxes:
        sandboxes.close()
