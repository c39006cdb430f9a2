"""Tables through the whole engine: a tournament's coverage, and the time of `advise`.

Run: python benchmarks/tables.py [coverage] [scaling]
"""

import pickle
import pkgutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness import ARENA, timed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV

import arena
from arena.arrays import Floats
from arena.commands.advise import curve_splits
from arena.commands.models import models_for
from arena.config.registry import Registry
from arena.contracts.strategy import Facts
from arena.evaluation.layout import automatic_test_size
from arena.sample_size.learning import error_band
from arena.tables import TableStrategy
from arena.tournament.cases import prepare_cases
from arena.tournament.rounds import Scoreboard, infer, summarise_case

# A table's columns are standardised and a strategy's are not, so these all ignore units.
LEARNERS = ("lda", "qda", "naive_bayes", "tree", "majority")
SPLITS = 128
SCRIPT = Path(__file__).resolve().parent / "peers" / "advice_script.py"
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


def show_scaling(sizes: tuple[int, ...] = (200, 500, 5000, 1_000_000)) -> None:
    """The whole command, and a whole script of the same fits, on all cores."""
    print("| Rows | Seconds | MB | The script's seconds | Ratio |")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            X, y = builtin("gaussian", dim=20).sample(np.random.default_rng(0), rows)
            table = pa.table([*X.T.round(4), y], [*(f"x{at}" for at in range(20)), "y"])
            pyarrow.csv.write_csv(table, folder / "rows.csv")
            command = ARENA, "advise", "rows.csv", "--target", "y", "--no-report", "--out"
            first = timed(*command, "first", cwd=folder, memory=True)  # which may compile
            ours = timed(*command, "second", cwd=folder).seconds
            plan = list(fits_of(arena.Result.load(folder / "second")))
            (folder / "plan.pickle").write_bytes(pickle.dumps(plan))
            theirs = timed(sys.executable, SCRIPT, "rows.csv", "plan.pickle", cwd=folder).seconds
            peak = max(first.driver_megabytes, first.worker_megabytes)
            print(
                f"| {rows:,} | {ours:.1f} | {peak:,.0f} | {theirs:.0f} | {theirs / ours:.1f} |",
                flush=True,
            )


def fits_of(advice: arena.Advice) -> Iterator[tuple[object, int, int, int]]:
    """Each twin with its training rows, test rows and splits, the learning curves included."""
    case, splits, curves = advice.cases[0], advice.loss.replications[0, 0], advice.size.learning
    for name, model in models_for(advice.table, case.n, case.dimension).items():
        twin = pkgutil.resolve_name(model.twin)(**model.twin_params)
        if model.declaration.get("calibrate"):
            grid = {"estimator__C": model.declaration["tune"]["C"]}
            twin = CalibratedClassifierCV(twin, ensemble=False)
            twin = GridSearchCV(twin, grid, scoring="neg_brier_score", cv=3)
        yield twin, case.n, case.test_size, splits
        for n in curves.sizes[:-1] if name in curves.learners else ():
            tested = automatic_test_size(n, Facts(case.dimension, rows=case.rows))
            yield twin, n, tested, curve_splits(splits)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("coverage", "scaling"):
        started = time.monotonic()
        {"coverage": show_coverage, "scaling": show_scaling}[part]()
        print(f"({time.monotonic() - started:.0f} s)")
