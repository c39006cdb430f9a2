"""The real engine and queue against simulated workers, on a clock that skips all waiting.

The clock also runs while the driver computes, and for what Dask costs it for each task.
"""

import heapq
import queue
import time
from collections import deque
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import count
from unittest.mock import patch

import numpy as np

import arena
from arena.evaluation.failures import Failure
from arena.evaluation.play import Played
from arena.evaluation.scores import Scores
from arena.execution.jobs import TaskOutput
from arena.execution.pool import Reply, Worker
from arena.tournament.cases import prepare_cases
from arena.tournament.rounds import Scoreboard
from inline_pool import inline

DASK_SECONDS = 0.0035  # of the driver's, for one task: see `benchmarks/scaling.py feeding`


class Numbered(arena.Learner):
    number: int = 0

    def fit(self, X, y, seeds):
        raise AssertionError("A simulated worker makes its losses up.")


class World:
    """Made-up losses with known means [L, K], and the time that each fit takes."""

    def __init__(self, seconds, cases, seed=0, spread=0.008, time_of=lambda noise: 1):
        rng = np.random.default_rng(seed)
        self.seconds, self.spread, self.time_of = seconds, spread, time_of
        self.means = 0.2 + spread * rng.normal(size=(len(seconds), cases))
        self._noise = rng.exponential(size=2**17) - 1  # skewed, as losses are
        self._offsets = rng.integers(2**17, size=self.means.shape)

    def play(self, learner, case, replications):
        at = np.arange(replications.start, replications.stop) + self._offsets[learner, case]
        noise = self._noise.take(at, mode="wrap")
        seconds = np.full(len(at), self.seconds[learner], np.float32) * self.time_of(noise)
        losses = self.means[learner, case] + self.spread * noise
        columns = {"loss": losses, "seconds": seconds, "one_class": np.zeros(len(at), bool)}
        return Scores(replications.start, columns), float(seconds.sum())


class SimulatedCluster:
    """Workers of one thread, fed from one queue in which required tasks go first."""

    silent_after = 10  # seconds of a freeze

    def __init__(self, world, workers, bad=(), charge_cpu=True):
        self.world, self.bad, self.frozen = world, set(bad), {}
        self.now, self._cpu, self._charge_cpu = 0.0, time.process_time(), charge_cpu
        self.workers = dict.fromkeys(f"w{number}" for number in range(workers))  # to their keys
        self._idle, self._waiting = dict(self.workers), (deque(), deque())
        self._live, self._events, self._replies, self._order = {}, [], deque(), count()
        self.learners, self.tasks, self.driver_seconds = {}, 0, 0.0

    def monotonic(self):
        spent, self._cpu = time.process_time() - self._cpu, time.process_time()
        self._spend(spent if self._charge_cpu else 0)
        return self.now

    def at(self, when, action, *arguments):
        heapq.heappush(self._events, (when, next(self._order), action, arguments))

    def kill(self, _, worker):
        """A nanny restarts it under another name, and as bad as it was. Its task is lost."""
        if worker in self.workers:
            self._replies.append(Reply(self.workers.pop(worker) or "", "", None))
            self._idle.pop(worker, None)
            self.frozen.pop(worker, None)
            self.at(self.now + 3, self._free, f"{worker}+")

    def freeze(self, when, worker):
        self.frozen[worker] = when

    def roster(self):
        wait = self.silent_after
        silent = {name for name, since in self.frozen.items() if self.now > since + wait}
        return {name: Worker(1, name, is_silent=name in silent) for name in self.workers}

    def start(self, key, task, allowed):
        with self._off_the_clock():
            self._spend(DASK_SECONDS)
            self.tasks += 1
            self._live[key] = task, allowed
            self.at(self.now, self._enqueue, key)

    def cancel(self, key):
        del self._live[key]
        for worker in [name for name, held in self.workers.items() if held == key]:
            self.at(self.now, self._finish, worker, key, None)

    def reply(self, seconds):
        with self._off_the_clock():
            until = self.now + seconds
            while self._events and self._events[0][0] <= (self.now if self._replies else until):
                when, _, action, arguments = heapq.heappop(self._events)
                self.now = max(self.now, when)
                action(when, *arguments)
            if not self._replies:
                self.now = until
                raise queue.Empty
            self._live.pop(self._replies[0].key, None)
            return self._replies.popleft()

    def holders(self):
        return {key: worker for worker, key in self.workers.items()}

    def input_states(self, keys, workers):
        return {}

    def close(self):
        pass

    def _spend(self, seconds):
        self.now += seconds
        self.driver_seconds += seconds

    @contextmanager
    def _off_the_clock(self):
        self.monotonic()
        try:
            yield
        finally:
            self._cpu = time.process_time()

    def _enqueue(self, when, key):
        if key in self._live:
            task, allowed = self._live[key]
            if worker := next((w for w in self._idle if not allowed or w in allowed), None):
                del self._idle[worker]
                self._run(when, worker, key)
            else:
                self._waiting[not task.is_required].append(key)

    def _free(self, when, worker):
        for waiting in self._waiting:
            while waiting and waiting[0] not in self._live:
                waiting.popleft()
            for key in waiting:
                if key in self._live and worker in (self._live[key][1] or [worker]):
                    waiting.remove(key)
                    return self._run(when, worker, key)
        self.workers[worker] = self._idle[worker] = None
        return None

    def _run(self, when, worker, key):
        self.workers[worker] = key
        results = [self._play(match, worker) for match in self._live[key][0].jobs]
        seconds = 0.005 + sum(sum(played.seconds) for played in results)
        self.at(when + seconds, self._finish, worker, key, TaskOutput(results, []))

    def _finish(self, when, worker, key, outcome):
        if self.workers.get(worker) == key and worker not in self.frozen:
            self._replies.append(Reply(key, worker, outcome))
            self._free(when, worker)

    def _play(self, match, worker):
        numbers, span = (
            [self.learners.get(name, 0) for name, _ in match.learners],
            match.replications,
        )
        played = [self.world.play(number, match.layout.seed, span) for number in numbers]
        scores, seconds = map(list, zip(*played, strict=True))
        if worker.rstrip("+") in self.bad and 1 in numbers:
            failure = Failure("error", "OSError: a bad disk", replication=span.start)
            scores[numbers.index(1)] = Scores.failed(span, failure)
        return Played(scores, seconds)


@cache
def _one_case():
    tournament = arena.Tournament(["majority"], ["gaussian"], n=100)
    with inline(), tournament.engine() as engine:
        return prepare_cases(engine, tournament.design.entries)[0][0]


@cache
def _tournament(learners, **settings):
    players = {f"learner {number}": Numbered(number=number) for number in range(learners)}
    return arena.Tournament(players, ["gaussian"], n=100, **settings)


def simulate(cluster, options=None, **settings):
    """The scoreboard of the cluster's world, played to the end."""
    (learners, cases), case = cluster.world.means.shape, _one_case()
    with (
        patch("arena.execution.cluster.Cluster", lambda *_: cluster),
        patch("arena.execution.pool.time", cluster),
        patch("arena.tournament.engine.time", cluster),
        _tournament(learners, **settings).engine(client=cluster, **options or {}) as engine,
    ):
        cluster.learners = {own.identity: at for at, own in enumerate(engine.learners.values())}
        layouts = [replace(case.layout, seed=number) for number in range(cases)]
        board = Scoreboard(engine, [replace(case, name=f"{at.seed}", layout=at) for at in layouts])
        began = cluster.monotonic()
        board.settle()
        cluster.elapsed = cluster.monotonic() - began
    return board


def busy_share(cluster, board):
    """The workers' time on fits that the verdict uses, as a share of all their time."""
    used = board.replications.sum(axis=1) @ cluster.world.seconds
    return used / (len(cluster.workers) * cluster.elapsed)
