"""The run's one queue of tasks, served by local processes or by Dask.

A worker's fault is never a plugin's. A task that is lost or overdue is issued again, and one with
failures is repeated on another worker, which shows whether the first was at fault.
"""

import logging
import math
import os
import queue
import random
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

from arena.errors import InputError, RunError
from arena.execution.inputs import Ledger
from arena.execution.jobs import Job, Run, Sandboxes, TaskOutput, run_task
from arena.execution.parcels import Parcel, Resources, read_data
from arena.execution.sandbox import Limits
from arena.execution.sources import Dependencies
from arena.execution.system import usable_cores

MAX_WORKERS = 1024
_USUAL_PATIENCE = 30.0  # seconds, for a scheduler or a second worker
_MOST_TIMES_LOST = 5
_MOST_REPLIES_AT_A_TIME = 16
# A task is overdue after these seconds, plus this many times those that it should take.
_OVERDUE_SECONDS, _OVERDUE_FACTOR = 10.0, 3
# An adaptive cluster grows until its queue would last 5 s, so show it twice that for each thread.
_DEMAND_SECONDS = 10.0
_MOST_TASKS_FOR_A_THREAD = 20
_MOST_NAMED_WORKERS = 32  # in one task's restriction

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Placement:
    """Where to run: on every local core by default, on `workers` of them, or on a cluster."""

    workers: int | None = None
    scheduler: str | None = None
    client: Any = None
    cluster: Mapping[str, Any] | None = None  # what a cluster file says
    wait_for_workers: float | None = None  # seconds; by default as long as it takes

    def __post_init__(self) -> None:
        places = self.workers, self.scheduler, self.client, self.cluster
        if sum(place is not None for place in places) > 1:
            raise InputError("Give only one of workers, scheduler, cluster and client.")
        if self.workers is not None and self.workers not in range(MAX_WORKERS + 1):
            raise InputError(f"workers must be from 0 to {MAX_WORKERS}, not {self.workers!r}.")
        if self.wait_for_workers is not None and not self.wait_for_workers >= 0:
            raise InputError(f"The wait must be 0 s or more, not {self.wait_for_workers!r}.")

    @property
    def is_remote(self) -> bool:
        return any(place is not None for place in (self.scheduler, self.client, self.cluster))

    @property
    def patience(self) -> float:
        return _USUAL_PATIENCE if self.wait_for_workers is None else self.wait_for_workers


@dataclass(eq=False)
class Task:
    jobs: Sequence[Job]
    parcels: Sequence[Parcel]
    tag: Any  # stays with the caller, to say what the results are for
    seconds: float = math.inf  # expected
    is_required: bool = True  # or only likely to be needed

    @cached_property
    def resources(self) -> Resources:
        return resources_of(self.parcels)


def resources_of(parcels: Sequence[Parcel]) -> Resources:
    """The most that any of them asks of each resource."""
    return frozenset(dict(sorted(wish for each in parcels for wish in each.resources)).items())


class Worker(NamedTuple):
    threads: int
    host: str = ""
    resources: Mapping[str, float] = {}
    is_silent: bool = False  # Its heartbeats have stopped.

    def slots(self, needs: Resources) -> int:
        """How many tasks with these needs it can run at once."""
        fitting = [self.resources.get(name, 0) // amount for name, amount in needs if amount]
        return int(min([self.threads, *fitting]))


class Reply(NamedTuple):
    key: str
    worker: str
    outcome: TaskOutput | str | None  # Text says why the worker is unfit. None: the task was lost.


class Workers(Protocol):
    """Whatever does the work: `LocalWorkers`, or a Dask `Cluster`."""

    def roster(self) -> Mapping[str, Worker]: ...

    def start(self, key: str, task: Task, allowed: Sequence[str] | None) -> None: ...

    def cancel(self, key: str) -> None: ...

    def reply(self, seconds: float) -> Reply:
        """The next to arrive, or else raise `queue.Empty`."""

    def holders(self) -> Mapping[str, str]:
        """The worker that has each key."""

    def close(self) -> None: ...


class LocalWorkers:
    """A thread for each sandbox. Nothing starts until there is work."""

    def __init__(self, run: Run, count: int) -> None:
        self._count, self._threads = count, ThreadPoolExecutor(count, "arena")
        self._sandboxes = Sandboxes(replace(run, limits=run.limits.within(0, count)))
        self._cancelled: dict[str, threading.Event] = {}
        self._done: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()

    def roster(self) -> Mapping[str, Worker]:
        return {"here": Worker(self._count)}

    def start(self, key: str, task: Task, allowed: Sequence[str] | None) -> None:
        parcels = {parcel.address: parcel.data for parcel in task.parcels}
        cancelled = self._cancelled[key] = threading.Event()
        work = self._threads.submit(run_task, self._sandboxes, task.jobs, parcels, cancelled.is_set)
        work.add_done_callback(lambda _: self._done.put((key, work)))

    def cancel(self, key: str) -> None:
        self._cancelled.pop(key).set()

    def reply(self, seconds: float) -> Reply:
        key, work = self._done.get(timeout=seconds)
        return Reply(key, "here", work.result() if self._cancelled.pop(key, None) else None)

    def holders(self) -> Mapping[str, str]:
        return {}

    def close(self) -> None:
        for cancelled in self._cancelled.values():
            cancelled.set()
        self._sandboxes.close()
        self._threads.shutdown(cancel_futures=True)


class Done(NamedTuple):
    task: Task
    results: list[Any]
    is_sure: bool  # False if it has failures that no second worker of the cluster could confirm


@dataclass(eq=False)
class _Flight:
    """A task from when it is submitted until its results are accepted."""

    task: Task
    keys: list[str] = field(default_factory=list)  # of the attempts that are out
    began: float = math.inf  # the latest of them, as far as the driver can tell
    allowed: Sequence[str] = ()  # the workers that the latest is restricted to
    times_lost: int = 0
    doubted: tuple[str, TaskOutput] | None = None  # a worker, and the failures that it reported


class Pool:
    task_overhead = 0.007  # seconds: at one task in each, the driver is about half busy

    def __init__(
        self,
        placement: Placement,
        code: Dependencies,
        limits: Limits,
        ledger: Ledger | None = None,
        deadline: float = math.inf,
    ) -> None:
        self._placement, self._deadline = placement, deadline
        self._ledger = ledger or Ledger(code.local, os.environ)
        self._timeout, self._is_remote = limits.timeout, placement.is_remote
        self._flights: dict[Task, _Flight] = {}  # oldest first
        self._by_key: dict[str, _Flight] = {}
        self._counts: Counter[Resources] = Counter()
        self._queued_seconds = 0.0
        self._roster: Mapping[str, Worker] = {}
        self._usable: dict[str, Worker] = {}
        self._slots: dict[Resources, int] = {}
        self._set_aside: dict[str, str] = {}  # and why
        self._believed: set[str] = set()  # workers whose failures were accepted unconfirmed
        self._served: set[Resources] = set()  # the needs that some worker has had the means for
        # When the run began, and when it last had one usable worker, and two.
        self._began = self._last_staffed = self._reviewed = time.monotonic()
        self._last_paired = math.inf
        self._workers = self._hire(Run(uuid.uuid4().hex, code, limits))
        try:
            self._count_workers()
        except BaseException:
            self.close()
            raise

    @property
    def slots(self) -> int:
        return max(self._slots_for(frozenset()), 1)

    @property
    def tasks(self) -> list[Task]:
        """Those that are out, oldest first."""
        return list(self._flights)

    @property
    def lack(self) -> str:
        """What the cluster lacks for some task that is out, or ""."""
        for needs in +self._counts:
            if not self._slots_for(needs):
                wishes = " and ".join(f"{name}={amount:g}" for name, amount in sorted(needs))
                return f"a worker with the resources {wishes}" if needs else "a worker"
        is_held = any(not flight.keys for flight in self._flights.values())
        return "a second worker, to confirm a failure" if is_held else ""

    def has_room(self, needs: Resources, is_required: bool) -> bool:
        """Whether to submit another task. Each thread has one running, and one to go on with."""
        slots, count = max(self._slots_for(needs), 1), self._counts[needs]
        if not self._is_remote:
            return len(self._flights) < (2 * slots if is_required else slots)
        shows_demand = is_required and self._queued_seconds < _DEMAND_SECONDS * slots
        return count < (_MOST_TASKS_FOR_A_THREAD if shows_demand else 2) * slots

    def submit(self, task: Task) -> None:
        self._flights[task] = flight = _Flight(task)
        self._counts[task.resources] += 1
        self._queued_seconds += min(task.seconds, _DEMAND_SECONDS)
        self._submit(flight)

    def cancel(self, task: Task) -> None:
        self._withdraw(self._flights.pop(task))
        self._counts[task.resources] -= 1
        self._queued_seconds -= min(task.seconds, _DEMAND_SECONDS)

    def completed(self, seconds: float) -> Iterator[Done]:
        """The tasks that have ended, after waiting up to `seconds` for the first."""
        pause = 0.5 + len(self._roster) / 200  # A large roster takes the scheduler a while.
        if self._is_remote and time.monotonic() > self._reviewed + pause:
            yield from self._review()
        for turn in range(_MOST_REPLIES_AT_A_TIME):
            try:
                key, worker, outcome = self._workers.reply(0 if turn else seconds)
            except queue.Empty:
                return
            if flight := self._by_key.pop(key, None):
                flight.keys.remove(key)
                yield from self._judge(flight, worker, outcome)

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Any, list[Any]]]:
        """Each of a few tasks' tag and results, as they arrive."""
        for task in tasks:
            self.submit(task)
        while self._flights:
            yield from ((done.task.tag, done.results) for done in self.completed(0.25))

    def close(self) -> None:
        self._workers.close()

    def _hire(self, run: Run) -> Workers:
        if not self._is_remote:
            count = self._placement.workers
            return LocalWorkers(run, usable_cores() if count is None else max(count, 1))
        from arena.execution.cluster import Cluster

        cluster = Cluster(self._placement, replace(run, data=read_data(run.code.data)))
        self._ledger.ask_workers = partial(self._input_states, cluster.input_states)
        return cluster

    def _input_states(
        self, ask: Callable[..., Mapping[str, dict[str, str] | str]], keys: list[str]
    ) -> list[dict[str, str]]:
        """As each usable worker finds them. If there is none, an empty task asks for one."""
        demand = Task([], [], None)
        while True:
            replies = ask(keys, list(self._usable))
            for worker, reply in replies.items():
                if isinstance(reply, str):
                    self._put_aside(worker, reply)
            if states := [reply for reply in replies.values() if not isinstance(reply, str)]:
                if demand in self._flights:
                    self.cancel(demand)
                return states
            if demand not in self._flights:
                self.submit(demand)
            time.sleep(0.25)
            self._count_workers()
            self._require_workers()

    def _judge(
        self, flight: _Flight, worker: str, outcome: TaskOutput | str | None
    ) -> Iterator[Done]:
        if isinstance(outcome, str):
            self._put_aside(worker, outcome)
        elif outcome is None:
            flight.times_lost += 1
            if flight.times_lost > _MOST_TIMES_LOST:
                raise RunError("The cluster keeps losing its workers. Run again to resume.")
        elif worker in self._set_aside and outcome.failures:
            pass
        elif flight.doubted and flight.doubted[0] != worker:
            opinions = sorted([flight.doubted, (worker, outcome)], key=lambda at: at[1].failures)
            (_, better), (odd, worse) = opinions
            # A learner that fails at random must not empty the cluster: the odd ones are few.
            if worse.failures > better.failures and len(self._set_aside) < len(self._usable) - 1:
                self._put_aside(odd, "Fits failed there that succeed on another worker.")
            yield self._accept(flight, better, is_sure=True)
            return
        elif not self._is_remote or not outcome.failures:
            yield self._accept(flight, outcome, is_sure=True)
            return
        else:
            flight.doubted = worker, outcome
            self._withdraw(flight)
        if not flight.keys:
            yield from self._retry(flight)

    def _retry(self, flight: _Flight) -> Iterator[Done]:
        """Issue a task again. Doubted failures wait a while for a second worker, and then count."""
        if flight.doubted is None or self._others(flight):
            self._submit(flight)
        elif time.monotonic() >= self._last_paired + min(self._placement.patience, _USUAL_PATIENCE):
            self._believed.add(flight.doubted[0])
            yield self._accept(flight, flight.doubted[1], is_sure=False)

    def _accept(self, flight: _Flight, outcome: TaskOutput, is_sure: bool) -> Done:
        self.cancel(flight.task)
        for journal in outcome.journals:
            self._ledger.absorb(journal)
        return Done(flight.task, outcome.results, is_sure)

    def _submit(self, flight: _Flight, avoided: Sequence[str] = ()) -> None:
        """One more attempt, on any worker unless some are to be avoided."""
        allowed = None
        if avoided or flight.doubted or len(self._usable) < len(self._roster):
            allowed = self._others(flight, avoided)
            if not allowed:
                return  # until a review finds a worker
            allowed = random.sample(allowed, min(len(allowed), _MOST_NAMED_WORKERS))
        key = f"arena-{uuid.uuid4().hex}"
        flight.keys.append(key)
        flight.began, flight.allowed, self._by_key[key] = math.inf, allowed or (), flight
        self._workers.start(key, flight.task, allowed)

    def _withdraw(self, flight: _Flight) -> None:
        while flight.keys:
            del self._by_key[key := flight.keys.pop()]
            self._workers.cancel(key)

    def _others(self, flight: _Flight, avoided: Sequence[str] = ()) -> list[str]:
        """The usable workers for another attempt: on other machines, if there are any."""
        avoided = [*avoided, *([flight.doubted[0]] if flight.doubted else [])]
        hosts = {self._roster[name].host for name in avoided if name in self._roster}
        able = [
            name
            for name, worker in self._usable.items()
            if name not in avoided and worker.slots(flight.task.resources)
        ]
        return [name for name in able if self._usable[name].host not in hosts] or able

    def _review(self) -> Iterator[Done]:
        """Count the workers, and issue again the tasks that are overdue or held back."""
        self._count_workers()
        self._require_workers()
        now = self._reviewed = time.monotonic()
        # Dask does not say when a task starts. The oldest of each kind are taken to be running.
        places: Counter[Resources] = Counter()
        for task, flight in self._flights.items():
            places[task.resources] += 1
            if places[task.resources] <= self._slots_for(task.resources):
                flight.began = min(flight.began, now)
        flights = [flight for flight in self._flights.values() if flight.keys]
        overdue = {flight for flight in flights if now > flight.began + self._allowance(flight)}
        if overdue or len(self._usable) < len(self._roster):
            holders = self._workers.holders()
            # A task that nobody holds is queued, unless its result is on a silent worker.
            any_silent = any(worker.is_silent for worker in self._roster.values())
            for flight in flights:
                held_by = [holders.get(key, "") for key in flight.keys]
                is_stranded = all(at in self._roster and at not in self._usable for at in held_by)
                is_late = flight in overdue and (all(held_by) or any_silent)
                if (is_stranded or is_late) and self._others(flight, held_by):
                    self._submit(flight, held_by)
        for flight in list(self._flights.values()):
            if flight.allowed and self._usable.keys().isdisjoint(flight.allowed):
                self._withdraw(flight)
            if not flight.keys:
                yield from self._retry(flight)

    def _allowance(self, flight: _Flight) -> float:
        expected = flight.task.seconds if flight.task.seconds < math.inf else self._timeout
        return (_OVERDUE_SECONDS + _OVERDUE_FACTOR * expected) * 2.0 ** (len(flight.keys) - 1)

    def _count_workers(self) -> None:
        before, self._roster, now = self._roster, self._workers.roster(), time.monotonic()
        for name, worker in self._roster.items():
            if worker.is_silent and name in before and not before[name].is_silent:
                _log.warning(f"Worker {name} has stopped answering. Others take its work.")
        self._usable = {
            name: worker
            for name, worker in self._roster.items()
            if not worker.is_silent and name not in self._set_aside
        }
        self._slots.clear()
        # A bad worker that is restarted has a new name, and would confirm its own failures.
        trusted = self._roster.keys() - self._set_aside.keys()
        for flight in self._flights.values():
            if flight.doubted and flight.doubted[0] not in trusted:
                flight.doubted = None
        if len(self._usable) > 1 or (self._usable and self._last_paired == math.inf):
            self._last_paired = now
        if not self._roster or trusted:
            self._last_staffed = now

    def _require_workers(self) -> None:
        """Stop if only unfit workers are left, or if no first worker came in the time allowed."""
        now, wait = time.monotonic(), self._placement.wait_for_workers
        if now > self._last_staffed + self._placement.patience and self._roster:
            unfit = [f"{name}: {self._set_aside[name]}" for name in self._set_aside]
            if self._roster.keys() <= self._set_aside.keys():
                raise RunError("\n".join(["No worker of the cluster can be used.", *unfit[:10]]))
        self._served.update(needs for needs in self._counts if self._slots_for(needs))
        limit = min(self._deadline, math.inf if wait is None else self._began + wait)
        if (+self._counts).keys() - self._served and now > limit and not self._set_aside:
            raise RunError(
                f"The run needs {self.lack}, and none joined the cluster in "
                f"{limit - self._began:.3g} s. Start one, or allow more time."
            )

    def _put_aside(self, worker: str, reason: str) -> None:
        if worker in self._believed:
            raise RunError(
                f"Worker {worker} has proved faulty, and its failures were counted while it was "
                "the only one. Run again, and they will be tried anew."
            )
        if worker not in self._set_aside:
            _log.warning(f"Worker {worker} is set aside. {reason}")
            self._set_aside[worker] = reason
            self._count_workers()

    def _slots_for(self, needs: Resources) -> int:
        """A local run has no resources to share out, and ignores them."""
        if needs not in self._slots:
            asked = needs if self._is_remote else frozenset()
            self._slots[needs] = sum(worker.slots(asked) for worker in self._usable.values())
        return self._slots[needs]
