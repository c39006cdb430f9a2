"""How often the 95% intervals hold the truth, for every built-in loss, with stopping on.

python benchmarks/calibration.py [exact] [strategies] [tables] [--tuning] [--runs N]

The constants of the intervals were fixed on the problems of `--tuning`. The default problems had no
say in them. Learners are judged in pairs, so that a correction for many comparisons hides nothing.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import arena
from arena.contracts.strategy import FiniteStrategy, Splits
from arena.evaluation.scores import Scores, column_name
from arena.game import summarise
from arena.game.intervals import Band
from arena.tournament.cases import Case, prepare_cases
from arena.tournament.rounds import Scoreboard, infer, next_round, summarise_case
from exact_errors import LDA_FIXED, NEAREST_MEAN_FIXED, gaussian_cases, nearest_neighbour_iid
from inline_pool import inline

POOL, SPLITS = 20_000, 160
OF_CLASSES = ["error", "balanced_error", "brier", "log_loss", "auc"]
OF_TWO_CLASSES = [*OF_CLASSES, {"cost": {"matrix": [[0, 1], [5, 0]]}}]
OF_NUMBERS = ["squared_error", "absolute_error"]


@dataclass(frozen=True)
class Setting:
    strategy: str
    learners: Sequence[str]
    n: int
    rows: int | None = None  # of a table
    params: dict = field(default_factory=dict)

    def __str__(self) -> str:
        params = "".join(f", {key} {value}" for key, value in self.params.items())
        return f"`{self.strategy}`{params}, n = {self.n}" + (
            f" of {self.rows}" if self.rows else ""
        )

    def tournament(self, strategies: dict | None = None, **settings) -> arena.Tournament:
        declared = {self.strategy: {"use": self.strategy, "params": self.params}}
        (entry,) = arena.Tournament(["majority"], declared, n=self.n).design.entries
        count = getattr(entry.strategy.output_space(), "count", 0)
        losses = {0: OF_NUMBERS, 2: OF_TWO_CLASSES}.get(count, OF_CLASSES)
        return arena.Tournament(
            list(self.learners), strategies or declared, loss=losses, n=self.n, **settings
        )


LINES, CURVES = ("logistic", "lda", "majority"), ("logistic", "knn", "tree")
REGRESSORS = ("least_squares", "ridge", "knn")
STRATEGIES = {
    "tuning": [
        Setting("gaussian", ("logistic", "lda", "tree"), 30, params={"dim": 5}),
        Setting("rare_class", CURVES, 100),
        Setting("triangular", ("lda", "qda", "knn"), 10),
        Setting("gaussian_classes", ("lda", "naive_bayes", "tree"), 40),
        Setting("linear", REGRESSORS, 12, params={"dim": 10, "noise": 0.1}),
        Setting("heavy_noise", REGRESSORS, 30),
    ],
    "held out": [
        Setting("moons", ("logistic", "qda", "tree"), 25),
        Setting("skewed", ("logistic", "naive_bayes", "tree"), 60, params={"prior": 0.04}),
        Setting("heavy_tails", ("lda", "logistic", "knn"), 40),
        Setting("long_tail", CURVES, 60),
        Setting("linear", REGRESSORS, 7, params={"dim": 5, "noise": 0.05}),
        Setting("sparse_linear", ("least_squares", "ridge", "tree"), 24, params={"dim": 20}),
        Setting("leverage", REGRESSORS, 30),
        Setting("skewed_target", ("least_squares", "knn", "tree"), 40),
    ],
}
TABLES = {
    "tuning": [
        Setting("gaussian", LINES, 32, 40, {"dim": 3, "distance": 2.5}),
        Setting("gaussian", CURVES, 120, 150, {"dim": 5, "distance": 3.5}),
        Setting("gaussian", LINES, 120, 150, {"dim": 5, "prior": 0.1}),
        Setting("gaussian", ("logistic", "naive_bayes", "qda"), 75, 300, {"dim": 5, "prior": 0.3}),
        Setting("twonorm", ("logistic", "naive_bayes", "majority"), 100, 125),
        Setting("no_signal", ("logistic", "tree", "majority"), 120, 150),
        Setting("heavy_tails", ("logistic", "lda", "qda"), 80, 100),
        Setting("gaussian_classes", ("lda", "knn", "majority"), 80, 100),
        Setting("linear", REGRESSORS, 48, 60, {"dim": 5}),
        Setting("heavy_noise", ("least_squares", "knn", "majority"), 80, 100),
        Setting("skewed_target", ("least_squares", "knn", "majority"), 120, 150),
    ],
    "held out": [
        Setting("moons", CURVES, 48, 60),
        Setting("trunk", ("lda", "nearest_mean", "majority"), 70, 90, {"dim": 8}),
        Setting("rare_class", ("logistic", "knn", "majority"), 240, 300),
        Setting("skewed", ("lda", "naive_bayes", "tree"), 60, 200),
        Setting("mixed_types", LINES, 320, 400),
        Setting("gaussian", LINES, 160, 200, {"dim": 4, "prior": 0.46}),
        Setting("waveform3", ("lda", "naive_bayes", "knn"), 96, 120),
        Setting("friedman1", ("ridge", "tree", "majority"), 80, 100),
        Setting("heteroscedastic", REGRESSORS, 64, 80),
        Setting("count_target", ("least_squares", "tree", "majority"), 120, 150),
        Setting("linear", REGRESSORS, 12, 100, {"dim": 10, "noise": 0.3}),
    ],
}


class DrawnTable(FiniteStrategy):
    """Rows that were drawn once, and are split at random."""

    X: np.ndarray
    y: np.ndarray
    space: arena.OutputSpace

    def output_space(self):
        return self.space

    def class_prior(self):
        shares = self.space.counts(self.y[None])[0] / len(self.y)
        return shares[1] if len(shares) == 2 else shares

    def pool(self):
        return self.X, self.y

    def largest_n(self):
        return len(self.y) - 1

    def split(self, rng, replications, n, test_size, counts):
        order = rng.permuted(np.tile(np.arange(len(self.y)), (replications, 1)), axis=1)
        train, test = order[:, :n], order[:, n : n + test_size]
        return Splits(self.X[train], self.y[train], self.X[test], self.y[test], test)


def played(tournament: arena.Tournament) -> Iterator[tuple[Case, list[Scores]]]:
    with tournament.engine() as engine:
        for case in prepare_cases(engine, tournament.design.entries)[0]:
            board = Scoreboard(engine, [case])
            board.settle()
            yield case, board.mended_scores(case)


def under(loss: int, scores: Scores, rows: np.ndarray) -> Scores:
    """Those replications, with only the columns that the loss needs."""
    names = {"loss", *(column_name(kind, loss) for kind in ("loss", "parts", "jump", "undefined"))}
    return Scores(0, {name: scores.columns[name][rows] for name in names if name in scores.columns})


def settle(case: Case, pool: list[Scores], loss: int, settings, rng) -> list[Scores]:
    """Play to the default precision, drawing replications from those in `pool`."""
    # Play cannot stop before the allowance for unseen fits is met, so earlier rounds are skipped.
    unseen = Band([summarise(np.zeros((len(pool), 1)))], 0.95, case.losses[loss].span).unseen
    counts = np.full((len(pool), 1), case.layout.block_of(int(unseen / settings.target)).start)
    rows = rng.integers(len(pool[0]), size=settings.max_replications, dtype=np.int32)
    while True:
        scores = [
            under(loss, own, rows[:count]) for own, (count,) in zip(pool, counts, strict=True)
        ]
        inference = infer([summarise_case(case, scores, loss)], [case], settings, loss)
        wanted = next_round(inference, [case], counts, settings)
        if (wanted <= counts).all():
            return scores
        counts = np.maximum(wanted, counts)


def holds(case: Case, pair: list[Scores], loss: int, settings, truth: float) -> bool:
    gap = infer([summarise_case(case, pair, loss)], [case], settings, loss).difference(0, 1)
    return bool(gap.low[0] <= truth <= gap.high[0])


def settings_for(tournament: arena.Tournament) -> list:
    defaults = tournament.design.settings.replace(replications=None, max_replications=POOL)
    return [defaults.replace(margin=at.usual_margin()) for at in tournament.design.losses.values()]


def on_strategy(setting: Setting, runs: int) -> dict[str, float]:
    """The lowest coverage of any pair, by loss. Play resamples real losses of a known mean."""
    tournament, rng = setting.tournament(replications=POOL), np.random.default_rng(0)
    ((case, pool),), found = played(tournament), defaultdict(list)
    for loss, (name, settings) in enumerate(
        zip(tournament.design.losses, settings_for(tournament), strict=True)
    ):
        for pair in map(list, combinations(pool, 2)):
            truth = np.diff(summarise_case(case, pair, loss).estimate).item()
            stopped = (settle(case, pair, loss, settings, rng) for _ in range(runs))
            found[name].append(np.mean([holds(case, at, loss, settings, truth) for at in stopped]))
    return {name: min(shares) for name, shares in found.items()}


def drawn_tables(setting: Setting, runs: int) -> tuple[np.ndarray, arena.Tournament]:
    """The population's losses [loss, learner] in the target's units, and a tournament on tables
    drawn from it. A table with under five rows of a class is drawn again."""
    population = setting.tournament(replications=4000)
    result, strategy = population.run(), population.design.entries[0].strategy
    verdicts = [result, *result.other_losses.values()]
    truth = np.array([at.loss.estimate[:, 0] * at.measure.scale[0] for at in verdicts])
    space, rng, tables = strategy.output_space(), np.random.default_rng(0), {}
    while len(tables) < runs:
        X, y = strategy.sample(rng, setting.rows)
        if space == arena.Reals() or space.counts(y[None]).min() >= 5:
            tables[f"table {len(tables)}"] = DrawnTable(X=X, y=y, space=space)
    return truth, setting.tournament(tables, replications=SPLITS)


def on_tables(setting: Setting, runs: int) -> dict[str, float]:
    """The lowest coverage of any pair's difference in the population, by loss.

    Play resamples a table's splits. The noise of having only so many counts against the intervals.
    """
    truth, tournament = drawn_tables(setting, runs)
    rng, found = np.random.default_rng(0), defaultdict(list)
    pairs = list(combinations(range(len(setting.learners)), 2))
    for case, pool in played(tournament):
        for loss, (name, settings) in enumerate(
            zip(tournament.design.losses, settings_for(tournament), strict=True)
        ):
            scores = settle(case, pool, loss, settings, rng)
            losses = truth[loss] / case.losses[loss].unit
            found[name].append(
                [
                    holds(case, [scores[i], scores[j]], loss, settings, losses[j] - losses[i])
                    for i, j in pairs
                ]
            )
    return {name: np.mean(held, axis=0).min() for name, held in found.items()}


def show(settings: list[Setting], measure, runs: int) -> None:
    for setting in settings:
        shares = (f"{name} {share:.1%}" for name, share in measure(setting, runs).items())
        print(f"| {setting} | {', '.join(setting.learners)} | {' | '.join(shares)} |", flush=True)


def show_exact(runs: int) -> None:
    """All of C through the whole engine, against errors that are known exactly."""

    def coverage(title, losses, *tournament, **settings):
        truth, covered = arena.Game(losses).C, 0
        for seed in range(runs):
            C = arena.Tournament(*tournament, seed=seed, **settings).run().C
            covered += ((C.low <= truth) & (truth <= C.high)).all()
        print(f"{title}: all of C covered in {covered} of {runs} runs", flush=True)

    def gaussian(keys):
        losses = [[table[key][0] for key in keys] for table in (LDA_FIXED, NEAREST_MEAN_FIXED)]
        return [*losses, [0.5] * len(keys)], ["lda", "nearest_mean", "coin"], gaussian_cases(keys)

    sizes = [3, 10, 40]
    one_neighbour = [[*map(nearest_neighbour_iid, sizes)], np.full(len(sizes), 0.5)]
    learners = [{"use": "knn", "params": {"k": 1}}, "majority"]
    coverage("LDA, nearest mean and coin on 7 cases", *gaussian(LDA_FIXED), sampling="fixed")
    coverage("The same on 1 skewed case", *gaussian([(2, 20, 1.0)]), sampling="fixed")
    coverage("1-NN and majority on 3 cases", one_neighbour, learners, ["triangular"], n=sizes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=["exact", "strategies", "tables"])
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    problems = "tuning" if options.tuning else "held out"
    with inline():
        if "exact" in options.sections:
            show_exact(options.runs)
        if "strategies" in options.sections:
            show(STRATEGIES[problems], on_strategy, options.runs)
        if "tables" in options.sections:
            show(TABLES[problems], on_tables, options.runs)
