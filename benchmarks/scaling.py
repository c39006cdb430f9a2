"""How time and memory grow with the work, and how busy a cluster is kept."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from harness import ARENA, main, run_arena

import arena
from arena.execution.child import is_alive
from arena.execution.pool import Pool
from arena.tournament.engine import Engine
from arena.tournament.rounds import play

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from commandline import numbers
from dask_processes import DaskProcesses
from simulated_cluster import SimulatedCluster, World, busy_share, simulate
from sleepers import run_with_havoc, sleepers, stamps_in

LEARNERS = ["lda", "qda", "naive_bayes", "logistic", "knn"]


def design(cases, replications, learners=LEARNERS):
    grid = {"distance": [1 + k / cases for k in range(cases)]}
    strategies = {"g": {"use": "gaussian", "grid": grid}}
    return {"learners": learners, "strategies": strategies, "n": 100, "replications": replications}


def workers(folder):
    """one worker against two, on a long run."""
    run_arena(design(1, 2), folder=folder)
    seconds = {1: 0.0, 2: 0.0}
    # In this order, a steady drift in the machine's speed falls on both alike.
    for count in (1, 2, 2, 1):
        seconds[count] += run_arena(design(20, 40_000), "--workers", count, folder=folder).seconds
    one, two = seconds[1] / 2, seconds[2] / 2
    print(f"{one:.1f} s and {two:.1f} s: {one / two:.2f}×")


def growth(folder):
    """ten times the replications, and ten times the cases."""
    run_arena(design(1, 2), folder=folder)
    for title, sizes in (
        ("replications", [(20, 5000), (20, 50_000)]),
        ("cases", [(200, 256), (2000, 256)]),
    ):
        small, large = (run_arena(design(*size), folder=folder).seconds for size in sizes)
        print(f"{title}: {small:.1f} s and {large:.1f} s: {large / small:.1f}×")


def memory(folder):
    """peak memory, and the time to reopen the stored run."""
    for cases, replications in ((20, 10_000), (2000, 100), (2, 1_000_000)):
        tournament, out = design(cases, replications), f"out{cases}"
        run = run_arena(tournament, folder=folder, out=out, memory=True)
        again = run_arena(tournament, folder=folder, out=out)
        print(
            f"{run.json['fits']['computed']:,} fits on {cases:,} cases: driver "
            f"{run.driver_megabytes:.0f} MB, worker {run.worker_megabytes:.0f} MB; "
            f"reopened in {again.seconds:.1f} s, computing {again.json['fits']['computed']}"
        )


def feeding(folder):
    """CPU time of the driver and of a real scheduler, and so the workers that one driver feeds."""

    def cost(tournament, task_seconds=5.0):
        """Tasks, fits, wall seconds, and the CPU seconds of the driver, scheduler and workers."""
        before = spent()
        with (
            patch("arena.tournament.engine.task_seconds", lambda *_: task_seconds),
            patch.object(Pool, "_submit", autospec=True, side_effect=Pool._submit) as tasks,
        ):
            out = tempfile.mkdtemp(dir=folder)
            with tournament.engine(scheduler=processes.address, out=out) as engine:
                play(engine, tournament.design.entries)
                worked = worker_seconds()
        return np.array([tasks.call_count, engine.computed, *(spent() - before), worked])

    def cheap(replications):
        return arena.Tournament(**design(4, replications))

    def asleep(seconds):
        return arena.load(sleepers(folder, [seconds], replications=2))

    def spent():
        scheduler = psutil.Process(processes.scheduler.pid)
        return np.array([time.monotonic(), time.process_time(), sum(scheduler.cpu_times()[:2])])

    def worker_seconds():
        children = psutil.Process(processes.workers[0].pid).children(recursive=True)
        return sum(sum(child.cpu_times()[:2]) for child in children)

    with closing(DaskProcesses(folder / "cluster")) as processes:
        processes.add_worker()
        cost(cheap(64)), cost(asleep(0.01))
        base = cost(cheap(2000))
        short, long = cost(cheap(2000), 1e-4) - base, cost(cheap(40_000)) - base
        # Watching the cluster costs the driver by the second, however many fits come in.
        idle = cost(asleep(15)) - cost(asleep(0.01))
    runs = np.array([short, long, idle])
    (task, scheduling), (fit, _), (watching, _) = np.linalg.solve(runs[:, :3], runs[:, 3:5])
    work = long[5] / long[1]
    print(f"waiting: {watching:.2%} of the driver's core")
    print(f"a task: driver {1e3 * task:.2f} ms, scheduler {1e3 * scheduling:.2f} ms")
    print(f"a fit: driver {1e6 * fit:.3f} µs, worker {1e6 * work:.1f} µs")
    interval = 3 * Pool.task_overhead  # between tasks, but for the end of a round
    print(f"one driver feeds {(1 - watching - task / interval) * work / fit:,.0f} such workers")


def _busy(folder, threads, workers, action):
    """The share of the threads' time, in fits that were used, by the fits' own stamps."""
    stamps, cells, cell = folder / f"stamps{time.time()}", {}, Engine.cell

    seconds_of = {}

    def noted(engine, learner, case):
        found = cell(engine, learner, case)
        cells[found.key] = found
        seconds_of[learner.identity] = engine.design.learners[engine.name_of(learner)].seconds
        return found

    with closing(DaskProcesses(folder / "cluster")) as processes:
        for _ in range(workers):
            processes.add_worker(threads=threads // workers, STAMPS=str(stamps))
        processes.wait_for(workers)
        with patch.object(Engine, "cell", noted):
            action(scheduler=processes.address)
    began, ended, fits, seconds, sandboxes = stamps_in(stamps).T
    used = sum(own.end * seconds_of[own.learner.identity] for own in cells.values())
    # Start-up ends when each thread's sandbox has begun its first fit.
    warm = sorted(began[sandboxes == pid].min() for pid in set(sandboxes))[:threads][-1]
    before = (np.minimum(began + fits * seconds, warm) - began).clip(0).sum()
    span, whole = ended.max() - warm, ended.max() - began.min()
    print(
        f"{(used - before) / threads / span:.0%} busy on used fits, and "
        f"{(fits @ seconds - before) / threads / span:.0%} on any, in {span:.0f} s after start-up; "
        f"{whole:.0f} s in all, for an ideal {used / threads:.0f} s; load {os.getloadavg()[0]:.1f}",
        flush=True,
    )


def even(folder):
    """64 threads, default stopping: six learners of 0.2 s."""
    _busy(folder, 64, 2, arena.load(sleepers(folder, [0.2] * 6)).run)


def uneven(folder):
    """64 threads, default stopping: five learners of 20 ms and one of 2 s."""
    _busy(folder, 64, 2, arena.load(sleepers(folder, [0.02] * 5 + [2])).run)


def attack(folder):
    """64 threads: an attack of 400 candidates, on two learners of 0.2 s."""
    family = {"g": {"use": "gaussian", "search": {"distance": [0.5, 4], "n": [10, 40]}}}
    _busy(folder, 64, 2, partial(arena.load(sleepers(folder, [0.2] * 2, family)).attack, "s1"))


def slow(folder):
    """32 fits of 30 s on 8 threads."""
    _busy(folder, 8, 2, arena.load(sleepers(folder, [30], replications=32)).run)


def faults(folder):
    """a kill, a freeze and a bad worker in each of 20 runs."""
    file = sleepers(folder, [0.05, 0.01], replications=256, on_failure="majority")
    unbroken = numbers(arena.load(file).run(workers=8))
    with closing(DaskProcesses(folder / "cluster")) as processes:
        for environment in ({}, {}, {"BAD_NODE": "1"}):
            processes.add_worker(**environment)
        for seed in range(20):
            processes.wait_for(3)
            is_same = numbers(run_with_havoc(file, processes, seed)) == unbroken
            print(f"seed {seed}: {'the same' if is_same else 'OTHER'} numbers", flush=True)


def league(folder):
    """simulated workers: 20 learners of 0.1 ms to 1 s on 100 cases. Driver CPU time counts."""
    for count in (1000, 10_000):
        cluster = SimulatedCluster(World(np.geomspace(1e-4, 1, 20), 100), count)
        board = simulate(cluster)
        print(
            f"{count:,} workers: {busy_share(cluster, board):.0%} busy on used fits over "
            f"{cluster.elapsed:.0f} s; {board.engine.computed:,} fits in {cluster.tasks:,} tasks; "
            f"the driver is {cluster.driver_seconds / cluster.elapsed:.0%} busy",
            flush=True,
        )


def interruption(folder):
    """seconds from Ctrl-C to the end of the command, early and late in a run."""
    run_arena(design(1, 2), folder=folder)
    (folder / "long.yaml").write_text(str(design(20, 1_000_000)))
    for delay in (2, 8):
        run = subprocess.Popen([ARENA, "run", "long.yaml"], cwd=folder, stderr=subprocess.DEVNULL)
        time.sleep(delay)
        children, started = psutil.Process(run.pid).children(recursive=True), time.perf_counter()
        os.kill(run.pid, signal.SIGINT)
        run.wait()
        seconds, left = time.perf_counter() - started, sum(is_alive(own.pid) for own in children)
        print(f"after {delay} s: {seconds:.2f} s, {left} processes left")


if __name__ == "__main__":
    clusters = feeding, even, uneven, attack, slow, faults, league
    main(__doc__, workers, growth, memory, interruption, *clusters)
