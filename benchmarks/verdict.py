"""Whole commands against the usual scikit-learn script, and against benchopt, on the same cores."""

import bisect
import json
import os
import pkgutil
import shutil
import sys
import time
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
from harness import ARENA, main, run_arena, timed
from threadpoolctl import threadpool_limits

from arena.config.registry import Registry
from arena.contracts.loss import Error
from arena.contracts.streams import stream
from arena.evaluation.block import Problem
from arena.evaluation.drawing import learn_facts
from arena.evaluation.layout import Layout, automatic_test_size
from arena.evaluation.play import play
from arena.game import Inference, summarise
from arena.wrappers.estimator import Estimator

PEERS = Path(__file__).resolve().parent / "peers"
TWINS = {
    "lda": "sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
    "qda": "sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis",
    "naive_bayes": "sklearn.naive_bayes.GaussianNB",
    "nearest_mean": "sklearn.neighbors.NearestCentroid",
    "logistic": "sklearn.linear_model.LogisticRegression",
    "knn": "sklearn.neighbors.KNeighborsClassifier",
}
# scikit-learn's QDA refuses a class with fewer rows than features, so d stays small for n.
DISTRIBUTIONS = [
    ("gaussian", {"dim": 2, "distance": 1.0}),
    ("gaussian", {"dim": 10, "distance": 2.56}),
    ("gaussian", {"dim": 5, "correlation": 0.7}),
    ("fukunaga", {"data": "I-4I"}),
    ("threenorm", {"dim": 10}),
    ("heavy_tails", {"dim": 5}),
    ("triangular", {}),
    ("xor", {}),
]
REGRESSORS = {
    "least_squares": "sklearn.linear_model.LinearRegression",
    "ridge": "sklearn.linear_model.Ridge",
    "knn": "sklearn.neighbors.KNeighborsRegressor",
    "tree": "sklearn.tree.DecisionTreeRegressor",
}
TWO_CLASS_STRATEGIES = [
    *("binary", "categorical", "checkerboard", "clusters", "correlated", "decision_list"),
    *("discrete", "fukunaga", "gaussian", "heavy_tails", "hughes", "ill_conditioned"),
    *("logistic_truth", "mixed_types", "monks", "moons", "nested_spheres", "no_signal", "orange"),
    *("parity", "rare_class", "redundant", "ringnorm", "skewed", "sparse", "spirals", "stripes"),
    *("threenorm", "triangular", "trunk", "twonorm", "unequal_covariances", "waveform", "xor"),
]
PRECISION = 0.0025


def cases_at(*sizes):
    return [(name, params, n) for name, params in DISTRIBUTIONS for n in sizes]


def tournament(learners, cases, **settings):
    strategies = {
        f"{name} {k}": {"use": name, "params": params, "n": n}
        for k, (name, params, n) in enumerate(cases)
    }
    return {"learners": list(learners), "strategies": strategies, **settings}


def peer_design(estimators, cases, loss="error"):
    kinds = [Registry().find("strategy", name) for name, _, _ in cases]
    paths = [f"{kind.__module__}.{kind.__name__}" for kind in kinds]
    described = [(path, params, n) for path, (_, params, n) in zip(paths, cases, strict=True)]
    return json.dumps({"estimators": list(estimators), "cases": described, "loss": loss})


def usual_script(folder, estimators, cases, replications, loss="error"):
    """Its errors [L, K, r], its seconds of start-up, and its seconds of work."""
    (folder / "design.json").write_text(peer_design(estimators, cases, loss))
    command = sys.executable, PEERS / "usual_script.py", "design.json", replications, "out.npz"
    seconds = timed(*command, cwd=folder).seconds
    with np.load(folder / "out.npz") as saved:
        return saved["errors"], seconds - saved["working"], float(saved["working"])


def warm_run(folder, design, repeats=3):
    """The median of some runs, after a small one that compiles the kernels."""
    run_arena(design | {"replications": 2, "precision": None}, folder=folder)
    runs = [run_arena(design, folder=folder) for _ in range(repeats)]
    return sorted(runs, key=lambda run: run.seconds)[repeats // 2]


def compare(title, peer, ours):
    print(f"{title}: peer {peer:.0f} s, arena {ours.seconds:.1f} s: {peer / ours.seconds:.1f}×")


def equal_replications(folder):
    """six learners on 16 cases at n ≤ 100, with equal replications."""
    cases, count = cases_at(60, 100), 5000
    errors, start, work = usual_script(folder, TWINS.values(), cases, count)
    theirs = errors.std(axis=2, ddof=1) / count**0.5
    for test_size in (None, 1000):
        ours = warm_run(folder, tournament(TWINS, cases, replications=count, test_size=test_size))
        compare(f"{count:,} replications, test_size {test_size}", start + work, ours)
        loss = ours.json["loss"]
        ratios = np.array(loss["standard_error"]) / theirs
        z = (loss["estimate"] - errors.mean(axis=2)) / np.hypot(loss["standard_error"], theirs)
        print(f"  standard error ratios: median {np.median(ratios):.2f}, most {ratios.max():.2f}")
        print(f"  largest |z| between the two estimates of a cell: {np.abs(z).max():.1f}")


def fewest_uniform_replications(errors):
    """By the arena's intervals on the script's variances, less the allowance for rare fits."""
    pilots = [summarise(list(case)) for case in errors.transpose(1, 0, 2)]

    def is_precise(count):
        counts = np.full(len(errors), count)
        C = Inference([replace(pilot, replications=counts) for pilot in pilots]).C
        return (C.high - C.low).max() / 2 <= PRECISION

    return bisect.bisect_left(range(10**7), True, lo=2, key=is_precise)


def same_precision(folder):
    """six learners on 24 cases at n ≤ 200, with every entry of C to ±0.0025."""
    cases, pilot = cases_at(60, 100, 200), 1000
    errors, start, work = usual_script(folder, TWINS.values(), cases, pilot)
    needed = fewest_uniform_replications(errors)
    peer = start + work * needed / pilot
    print(f"script: needs {needed:,} replications; {pilot:,} timed and scaled give {peer:.0f} s")
    for title, learners, repeats in (("built-ins", TWINS, 3), ("import paths", TWINS.values(), 1)):
        ours = warm_run(folder, tournament(learners, cases, precision=PRECISION), repeats)
        C = ours.json["C"]
        reached = np.subtract(C["high"], C["low"]).max() / 2
        fits = ours.json["fits"]["computed"]
        compare(f"{title}, ±{reached:.4f} in {fits:,} fits", peer, ours)


def modern(folder):
    """boosting, forest, SVM, MLP and logistic on 34 two-class strategies, at default precision."""
    names = ["boosting", "forest", "svm", "mlp", "logistic"]
    design = {"learners": names, "strategies": TWO_CLASS_STRATEGIES, "n": 100}
    ours = warm_run(folder, design, repeats=1)
    counts = np.array(ours.json["loss"]["replications"])
    shares = (counts * ours.json["seconds"]).sum(axis=1)
    by_learner = (f"{name} {at:.0%}" for name, at in zip(names, shares / shares.sum(), strict=True))
    print(f"{counts.sum():,} fits, whose time went to {', '.join(by_learner)}")
    # The same fits by import path would take over an hour, so a few of each are timed.
    paths = [Registry().find("learner", name).twins[0] for name in names]
    pilot = run_arena(design | {"learners": paths, "replications": 3}, folder=folder)
    compare("by import path, scaled", (counts * pilot.json["seconds"]).sum() / os.cpu_count(), ours)


def losses(folder):
    """each loss, five classes and regression, at equal replications."""
    classifiers = {name: TWINS[name] for name in ("lda", "qda", "naive_bayes", "logistic", "knn")}
    families = [("gaussian_classes", {"classes": 5, "extra": 3}), ("pinwheel", {"classes": 5})]
    five = [(name, params, n) for name, params in families for n in (120, 160)]
    numbers = [(name, {}, 100) for name in ("linear", "friedman1", "heavy_noise", "steps")]
    of_two_classes = ("error", "balanced_error", "cost", "brier", "log_loss", "auc")
    settings = [
        *(("two classes", loss, classifiers, cases_at(100)) for loss in of_two_classes),
        *(("five classes", loss, classifiers, five) for loss in ("error", "log_loss")),
        *(("numbers", loss, REGRESSORS, numbers) for loss in ("squared_error", "absolute_error")),
    ]
    for outputs, loss, learners, cases in settings:
        count, pilot = 40_000 // len(cases), 4000 // len(cases)
        _, start, work = usual_script(folder, learners.values(), cases, pilot, loss)
        declared = {"cost": {"matrix": [[0, 1], [5, 0]]}} if loss == "cost" else loss
        design = tournament(learners, cases, loss=declared, replications=count)
        compare(f"{outputs}, {loss}", start + work * count / pilot, warm_run(folder, design))
    design = tournament(classifiers, cases_at(100), replications=5000)
    for listed in ("brier", ["brier", "auc", "error"]):
        print(f"{listed}: {run_arena(design | {'loss': listed}, folder=folder).seconds:.1f} s")


def benchopt(folder):
    """the tournament of `equal_replications` in benchopt, without its cache or plots."""
    if not find_spec("benchopt"):
        print("benchopt is not installed: see requirements.txt")
        return
    cases, count, few, more = cases_at(60, 100), 5000, 5, 55
    shutil.copytree(PEERS / "benchopt_tournament", folder / "peer")
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    env = os.environ | threads | {"DESIGN": peer_design(TWINS.values(), cases)}
    command = [Path(sys.executable).with_name("benchopt"), "run", "peer", "--no-plot", "--no-cache"]
    estimates = []  # benchopt gets the faster of one job and all cores
    for jobs in (1, os.cpu_count()):
        short, long = (
            timed(*command, "-j", jobs, "-r", r, cwd=folder, env=env) for r in (few, more)
        )
        estimates.append(
            short.seconds + (long.seconds - short.seconds) * (count - few) / (more - few)
        )
    ours = warm_run(folder, tournament(TWINS, cases, replications=count))
    compare(f"{count:,} replications (benchopt's scaled from {more})", min(estimates), ours)


def start_up(folder):
    """short commands, as multiples of importing sklearn.linear_model."""
    tiny = tournament(["lda", "qda", "knn"], cases_at(40)[:2], replications=100)
    commands = {
        "import": lambda: timed(sys.executable, "-c", "import sklearn.linear_model", cwd=folder),
        "arena --help": lambda: timed(ARENA, "--help", cwd=folder),
        "a tiny tournament": lambda: run_arena(tiny, folder=folder),
        "the same, from the store": lambda: run_arena(tiny, folder=folder, out="kept"),
    }
    rounds = [[command().seconds for command in commands.values()] for _ in range(9)]
    seconds = np.median(rounds, axis=0)
    for title, each in zip(commands, seconds, strict=True):
        print(f"{title}: {each:.2f} s, {each / seconds[0]:.2f}×")
    larger = tiny | {"learners": ["lda", "qda", "naive_bayes", "logistic", "knn", "tree"]}
    for title, design in {"the same": tiny, "six learners": larger}.items():
        cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / f"cache of {title}")}
        first = run_arena(design, folder=folder, env=cold).seconds
        print(f"{title}, with nothing compiled: {first:.1f} s, {first / seconds[0]:.1f}×")


def adapter(_):
    """the adapter's CPU time for a fit and a prediction, over that of a bare loop."""
    rng = np.random.default_rng(0)
    X, tests = rng.normal(size=(32, 100, 10)), rng.normal(size=(32, 1000, 10))
    y = (X[:, :, 0] > rng.normal(size=(32, 100))).astype(int)

    def bare(kind, seeded):
        # Seeded as the adapter is: making a RandomState takes a fifth of a small tree's time.
        for rows, labels, test in zip(X, y, tests, strict=True):
            kind(**seeded).fit(rows, labels).predict(test)

    def cpu_seconds(function, *arguments):
        started = time.process_time()
        function(*arguments)
        return time.process_time() - started

    for path in (*TWINS.values(), "sklearn.tree.DecisionTreeClassifier", "sklearn.svm.SVC"):
        kind = pkgutil.resolve_name(path)
        learner = Estimator(estimator=kind())
        seeded = {"random_state": 0} if hasattr(kind(), "random_state") else {}
        with threadpool_limits(1):
            ratios = [
                cpu_seconds(lambda each: each.fit(X, y, np.arange(32)).predict(tests), learner)
                / cpu_seconds(bare, kind, seeded)
                for _ in range(21)
            ]
        print(f"{kind.__name__}: {median(ratios):.2f}×")


class TimedGenerator:
    """Adds the CPU time of each call on a generator to `seconds`."""

    def __init__(self, rng, seconds):
        self.rng, self.seconds = rng, seconds

    def __getattr__(self, name):
        def call(*arguments, **options):
            started = time.process_time()
            drawn = getattr(self.rng, name)(*arguments, **options)
            self.seconds.append(time.process_time() - started)
            return drawn

        return call


def floor(_):
    """the CPU time of the fits and scores of `equal_replications`, and of its random numbers."""
    learners = [(name, Registry().find("learner", name)) for name in TWINS]
    strategies = [(Registry().find("strategy", s)(**p), s, n) for s, p, n in cases_at(60, 100)]
    drawing = []

    def work(count):
        started = time.process_time()
        for strategy, name, n in strategies:
            facts = learn_facts(strategy, np.random.default_rng(0))
            layout = Layout(0, name, n, "iid", automatic_test_size(n, facts), facts)
            problem = Problem(strategy=strategy, losses=(Error(),))
            assert not play(problem, layout, learners, range(count)).failure
        return time.process_time() - started

    def timed_stream(*names):
        return TimedGenerator(stream(*names), drawing)

    with threadpool_limits(1), patch("arena.evaluation.layout.stream", timed_stream):
        work(2)
        drawing.clear()
        total = work(5000)
    print(
        f"{total:.2f} s, of which {sum(drawing):.2f} s, or {sum(drawing) / total:.0%}, is drawing"
    )


if __name__ == "__main__":
    whole_commands = modern, losses, equal_replications, same_precision, benchopt
    main(__doc__, *whole_commands, start_up, adapter, floor)
