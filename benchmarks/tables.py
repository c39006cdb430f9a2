"""Tables through the whole engine: a tournament's coverage, and the time of `advise`.

Run: python benchmarks/tables.py [coverage] [scaling]
"""

import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import arena
from arena.arrays import Floats
from arena.commands.models import models_for
from arena.config.registry import Registry
from arena.sample_size.learning import error_band
from arena.tables import TableStrategy
from arena.tournament.cases import prepare_cases
from arena.tournament.rounds import Scoreboard, infer, summarise_case

# A table's columns are standardised and a strategy's are not, so these all ignore units.
LEARNERS = ("lda", "qda", "naive_bayes", "tree", "majority")
SPLITS = 128
TABLES = {150: 1000, 600: 400}  # by their rows


@dataclass(frozen=True)
class Calibration:
    covered: Floats  # for each pair of learners, how often its interval held the true difference
    ratios: Floats  # for each pair, its mean standard error over the true one
    winner_covered: float  # how often the best-looking learner's interval held its true error


def calibrate(
    strategy: arena.Strategy, rows: int, n: int, tables: int, learners: tuple[str, ...] = LEARNERS
) -> Calibration:
    """Draw tables from `strategy`, and compare what each says with the strategy's own losses."""
    population = arena.Tournament(learners, [strategy], n=n, replications=4000)
    truth = population.run(workers=1).loss.estimate[:, 0]
    rng = np.random.default_rng([rows, n])
    drawn = {f"table {at}": TableStrategy(data=strategy.sample(rng, rows)) for at in range(tables)}
    tournament = arena.Tournament(learners, drawn, n=n, replications=SPLITS)
    trials, winners = [], []
    with tournament.engine(workers=1) as engine:
        board = Scoreboard(engine, prepare_cases(engine, tournament.design.entries)[0])
        board.settle()
        for case, summary in zip(board.cases, board.summaries, strict=True):
            band, best = error_band([summary], 0.95, rows), summary.estimate.argmin()
            winners.append(band.low[best, 0] <= truth[best] <= band.high[best, 0])
            scores = board.mended_scores(case)
            # One pair at a time, so that a correction for many comparisons hides nothing.
            for i, j in combinations(range(len(learners)), 2):
                pair = summarise_case(case, [scores[i], scores[j]])
                gap = infer([pair], [case], engine.settings).difference(0, 1)
                error = np.sqrt(pair.pair_variance[0, 1] / SPLITS + pair.table_variance[0, 1])
                holds = gap.low[0] <= truth[j] - truth[i] <= gap.high[0]
                trials.append((holds, error, gap.estimate[0]))
    covered, errors, estimates = np.reshape(trials, (tables, -1, 3)).T
    ratios = errors.mean(axis=1) / estimates.std(axis=1, ddof=1)
    return Calibration(covered.mean(axis=1), ratios, np.mean(winners))


def builtin(name: str, **params: float) -> arena.Strategy:
    return Registry().find("strategy", name)(**params)


def show_coverage() -> None:
    print("| Strategy | N | n | Lowest coverage | Standard errors | Winner's error |")
    for name, params in (("gaussian", {"dim": 5, "prior": 0.3}), ("no_signal", {})):
        for rows, n in ((150, 30), (150, 120), (600, 40), (600, 480)):
            found = calibrate(builtin(name, **params), rows, n, TABLES[rows])
            print(
                f"| `{name}` | {rows} | {n} | {found.covered.min():.1%} | "
                f"{np.median(found.ratios):.1f} ({found.ratios.min():.1f} to "
                f"{found.ratios.max():.1f}) | {found.winner_covered:.1%} |",
                flush=True,
            )


def show_scaling(sizes: tuple[int, ...] = (500, 5000, 1_000_000)) -> None:
    """The whole command, and the same fits by scikit-learn and joblib."""
    print("| Rows | CPU seconds | MB | The script's seconds | Ratio |")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            X, y = builtin("gaussian", dim=20).sample(np.random.default_rng(0), rows)
            file = Path(folder, "rows.csv")
            table = pa.table([*X.T.round(4), y], [*(f"x{at}" for at in range(20)), "y"])
            pyarrow.csv.write_csv(table, file)
            options = "--target", "y", "--workers", "1", "--no-report", "--out", folder
            seconds, peak = cost([sys.executable, "-m", "arena", "advise", str(file), *options])
            theirs = script_seconds(arena.Result.load(folder), X, y)
            ratio = theirs / seconds
            print(
                f"| {rows:,} | {seconds:.1f} | {peak:,.0f} | {theirs:.0f} | {ratio:.1f} |",
                flush=True,
            )


def script_seconds(advice: arena.Advice, X: Floats, y: Floats) -> float:
    """One split of each candidate is timed, and counted as often as advice split the table.

    The script's start, its reading, the sizes and the learning curves count as nothing.
    """
    case, splits, seconds = advice.cases[0], advice.loss.replications[0, 0], 0.0
    train, test = np.split(np.arange(case.n + case.test_size), [case.n])
    for model in models_for(advice.table, case.n, X.shape[1]).values():
        twin = pkgutil.resolve_name(model.twin)(**model.twin_params)
        if model.declaration.get("calibrate"):
            grid = {"estimator__C": model.declaration["tune"]["C"]}
            twin = CalibratedClassifierCV(twin, ensemble=False)
            twin = GridSearchCV(twin, grid, scoring="neg_brier_score", cv=3)
        pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), twin)
        scoring = ["neg_brier_score", "roc_auc", "accuracy", "balanced_accuracy"]
        cross_validate(pipeline, X[:200], y[:200], cv=2, scoring=scoring)  # imports and caches
        started = time.process_time()
        cross_validate(pipeline, X, y, cv=[(train, test)], scoring=scoring, n_jobs=1)
        seconds += splits * (time.process_time() - started)
    return seconds


def cost(arguments: list[str]) -> tuple[float, float]:
    """CPU seconds of a command and its workers, and the peak megabytes of the largest of them."""
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(arguments)}")
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit


if __name__ == "__main__":
    for part in sys.argv[1:] or ("coverage", "scaling"):
        started = time.monotonic()
        {"coverage": show_coverage, "scaling": show_scaling}[part]()
        print(f"({time.monotonic() - started:.0f} s)")
