"""The order and size of tasks, and what is done about faults, against simulated workers."""

import numpy as np
import pytest
from scipy.stats import binom

import arena
from simulated_cluster import SimulatedCluster, World, busy_share, simulate


def outcome(board):
    return board.replications.tolist(), board.inference().C.estimate.tolist(), board.engine.computed


def cluster_of(workers, seconds, cases=4, bad=(), **world):
    return SimulatedCluster(World(seconds, cases, **world), workers, bad, charge_cpu=False)


@pytest.mark.parametrize("seconds", [[0.2] * 6, [0.02] * 5 + [2]])
def test_workers_stay_busy_through_the_rounds_and_change_no_number(seconds):
    board = simulate(cluster := cluster_of(64, seconds, cases=2), precision=0.006)
    assert board.replications.max() > 200
    assert busy_share(cluster, board) > 0.85
    assert outcome(board) == outcome(simulate(cluster_of(9, [1e-3] * 6, cases=2), precision=0.006))


def test_each_worker_first_times_another_learner():
    cluster, met = cluster_of(4, [1] * 4), []
    start = cluster.start
    cluster.start = lambda key, task, allowed: met.append(task.jobs) or start(key, task, allowed)
    simulate(cluster, replications=2)
    assert len({match.learners for (match,) in met[:4]}) == 4


def test_slow_fits_are_spread_one_by_one():
    simulate(cluster := cluster_of(8, [30], cases=1), replications=32)
    assert (cluster.tasks, cluster.elapsed) == (32, pytest.approx(120, rel=0.01))


@pytest.mark.slow
def test_one_driver_keeps_a_thousand_workers_busy_on_a_league():
    cluster = cluster_of(1000, np.geomspace(1e-4, 1, 20), cases=100)
    assert busy_share(cluster, simulate(cluster)) > 0.8


def test_kills_freezes_and_a_bad_worker_change_no_number(caplog):
    seconds, settings = [0.01, 0.1, 0.05], {"on_failure": "majority", "precision": 0.015}
    unbroken = outcome(simulate(cluster_of(5, seconds), **settings))
    for seed in range(20):
        cluster, rng = cluster_of(5, seconds, bad=["w0"]), np.random.default_rng(seed)
        for harm in (cluster.kill, cluster.kill, cluster.freeze, cluster.freeze):
            cluster.at(rng.uniform(0, 15), harm, f"w{rng.integers(5)}")
        assert outcome(simulate(cluster, **settings)) == unbroken
    assert {line.split()[1] for line in caplog.messages if "set aside" in line} == {"w0", "w0+"}
    assert "has stopped answering" in caplog.text


def test_a_bad_worker_that_is_restarted_cannot_confirm_its_own_failures():
    cluster = cluster_of(2, [0.1, 0.1], bad=["w0"])
    cluster.at(0, cluster.freeze, "w1")
    cluster.at(2, cluster.kill, "w0")
    cluster.at(20, cluster._free, "late")
    assert not simulate(cluster, replications=64, on_failure="majority").failures()


def test_an_overdue_task_is_issued_again_though_its_worker_still_answers():
    cluster = cluster_of(2, [1], cases=1)
    cluster.silent_after = np.inf
    cluster.at(5, cluster.freeze, "w0")
    simulate(cluster, replications=20)
    assert cluster.elapsed < 40


def test_a_failure_counts_if_it_repeats_on_a_second_worker(caplog):
    board = simulate(cluster_of(2, [0.01] * 2, bad=["w0", "w1"]), replications=8)
    assert [(cell.learner, cell.count) for cell in board.failures()] == [("learner 1", 8)] * 4
    assert not caplog.text


def test_a_lone_workers_failures_are_tried_again_by_the_next_run(tmp_path):
    def failures(bad):
        cluster = cluster_of(1, [0.01] * 2, bad=bad)
        return simulate(
            cluster, {"out": tmp_path}, replications=8, on_failure="majority"
        ).failures()

    assert failures(bad=["w0"])
    assert not failures(bad=[])


def test_no_verdict_rests_on_a_lone_worker_that_later_proves_faulty():
    cluster = cluster_of(1, [1, 1], bad=["w0"])
    cluster.at(100, cluster._free, "late")
    with pytest.raises(arena.RunError, match="w0 has proved faulty"):
        simulate(cluster, replications=64, on_failure="majority")


def test_a_time_limit_plays_broadly_and_the_next_run_goes_on(tmp_path):
    def run(**options):
        cluster = cluster_of(4, [0.001, 0.01, 0.1], cases=30)
        return simulate(cluster, {"out": tmp_path, **options}, replications=200), cluster.elapsed

    with pytest.raises(arena.RunError, match="before there was enough for a verdict"):
        run(time_limit=0.3)
    short, seconds = run(time_limit=20)
    assert short.is_cut_short
    assert seconds < 20.5
    assert short.replications.min() >= 8
    whole, _ = run()
    assert not whole.is_cut_short
    assert whole.engine.reused >= short.replications.sum()
    unbroken = simulate(cluster_of(4, [0.001] * 3, cases=30), replications=200)
    assert outcome(whole)[:2] == outcome(unbroken)[:2]


def coverage(runs, time_of, limit):
    """In how many runs, each stopped by the clock, all intervals of C hold the truth."""
    covered = 0
    for seed in range(runs):
        cluster = cluster_of(8, [0.2, 0.3, 0.5], cases=3, seed=seed, spread=0.1, time_of=time_of)
        board = simulate(cluster, {"time_limit": limit}, precision=0.001)
        assert board.is_cut_short
        means, C = cluster.world.means, board.inference().C
        truth = (means[None] - means[:, None]).max(axis=2)
        covered += bool(((C.low <= truth) & (truth <= C.high)).all())
    print(f"{covered} of {runs} covered")
    return covered


@pytest.mark.slow
@pytest.mark.parametrize(
    "time_of", [lambda noise: 0.05 + (noise + 1).clip(0, 4), lambda noise: np.exp(-2 * noise) / 2]
)
def test_a_verdict_at_the_time_limit_covers_though_fit_times_depend_on_the_loss(time_of):
    assert coverage(100, time_of, limit=10) >= binom.ppf(0.01, 100, 0.95)
