"""The coverage of a tournament's intervals on tables, through the whole engine."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

import arena
from arena.arrays import Floats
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


if __name__ == "__main__":
    show_coverage()
