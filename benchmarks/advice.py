"""`arena advise` on simulated tables whose truth is known, against what people do otherwise.

Run: python benchmarks/advice.py KIND FIRST COUNT [FOLDER]

KIND is `mixed`; `noise`; `rare`, which is `mixed` with a prevalence of 2%; `moderate`, with 400
rows, a prevalence of a third and an AUC of 0.77; or `ample`, with few columns and a strong signal,
so that the rows are often said to be enough. The tables have the seeds from FIRST on. Seeds below
1,000, 7,000 to 7,299 and 9,000 to 9,799 chose the constants, so report on others.
Each table's results are kept in FOLDER, if it is given, and not computed again.
"""

import pickle
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, special, stats
from sklearn.metrics import roc_auc_score

from arena.commands import advise, follow_up, size
from arena.contracts.answers import Answers
from arena.tables import TableStrategy
from arena.tables.encoding import Features

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from inline_pool import inline

ROWS = {100: 0.2, 200: 0.25, 400: 0.27, 800: 0.16, 2000: 0.09, 5000: 0.03}
TEST_ROWS, MORE_ROWS, DELTA = 4000, 8, 0.01


@dataclass
class Population:
    """Correlated numbers, some skewed and some with gaps, and categories."""

    rows: int
    classes: int | None
    shape: str
    strength: float
    prevalence: float
    numbers: int
    levels: tuple[int, ...]
    seed: int

    @classmethod
    def of(cls, kind: str, seed: int) -> "Population":
        rng = np.random.default_rng([seed, 0])
        if kind == "moderate":
            return cls(400, 2, "linear", 1.18, 1 / 3, 8, (2, 3), seed)
        rows = int(rng.choice(list(ROWS), p=list(ROWS.values())))
        rows = min(rows, 800) if kind == "noise" else rows
        classes = [2, int(rng.integers(3, 6)), None][rng.choice(3, p=[0.62, 0.13, 0.25])]
        shape = str(rng.choice(["linear", "linear", "curved", "interacting", "steps"]))
        prevalence = rng.choice([p for p in (0.5, 0.33, 0.15, 0.05, 0.02) if p * rows >= 14])
        strength = 0.0 if kind == "noise" else float(np.exp(rng.uniform(np.log(0.5), np.log(3))))
        if kind == "rare":
            rows, classes, prevalence = int(rng.choice([800, 800, 2000, 2000, 5000])), 2, 0.02
        if kind == "ample":
            rows, numbers = int(rng.choice([400, 800, 2000])), int(rng.integers(2, 6))
            return cls(
                rows, classes, shape, rng.uniform(1.5, 3), max(prevalence, 0.15), numbers, (), seed
            )
        levels = tuple(rng.integers(2, 6, rng.integers(4)).tolist())
        return cls(
            rows, classes, shape, strength, prevalence, int(rng.integers(3, 13)), levels, seed
        )

    def draw(self, rng, rows: int):
        """Numbers, codes, y, and given the row its classes' chances, or its mean."""
        numbers, codes, scores = self._rows(rng, rows)
        reference = self._rows(np.random.default_rng([self.seed, 2]), 20_000)[2]
        centre, factor = reference.mean(axis=0), self.strength / reference.std(axis=0)
        scores, reference = (scores - centre) * factor, (reference - centre) * factor
        if self.classes is None:
            noise = rng.standard_t(8, rows) * 0.75**0.5  # of variance 1
            return numbers, codes, scores[:, 0] / 1.5 + noise, scores[:, 0] / 1.5
        if self.classes == 2:
            shift = optimize.brentq(
                lambda b: special.expit(reference + b).mean() - self.prevalence, -30, 30
            )
            scores = np.c_[np.zeros(rows), scores + shift]
        chances = special.softmax(scores, axis=1)
        return numbers, codes, (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1), chances

    def _rows(self, rng, rows: int):
        fixed, width = np.random.default_rng([self.seed, 1]), self.numbers
        outputs = self.classes if (self.classes or 2) > 2 else 1
        Z = rng.normal(size=(rows, width)) + fixed.uniform(0, 0.8) * rng.normal(size=(rows, 1))
        codes = rng.integers(self.levels or 1, size=(rows, len(self.levels)))
        weights = fixed.normal(size=(width, outputs)) * 0.75 ** np.arange(width)[:, None]
        terms = {
            "linear": Z,
            "curved": np.where(np.arange(width) % 2, Z, np.abs(Z) * 1.6),
            "interacting": Z / 2 + Z * np.tanh(np.roll(Z, 1, axis=1)),
            "steps": 2.0 * (Z > 0.4) * (1 + (np.roll(Z, -1, axis=1) > 0)),
        }
        scores = terms[self.shape] @ weights
        for column, count in zip(codes.T, self.levels, strict=True):
            scores += 0.4 * fixed.normal(size=(count, outputs))[column]
        numbers = np.where(fixed.random(width) < 0.2, np.exp(Z / 2), Z)
        numbers[rng.random(Z.shape) < 0.1 * (fixed.random(width) < 0.2)] = np.nan
        return numbers, codes, scores

    def table(self):
        """A draw with at least ten rows of each class, and the test rows that judge its models."""
        rng = np.random.default_rng([self.seed, 3])
        drawn = self.draw(rng, self.rows)
        while self.classes and np.bincount(drawn[2], minlength=self.classes).min() < 10:
            drawn = self.draw(rng, self.rows)
        return drawn, self.draw(rng, TEST_ROWS)


def as_frame(drawn) -> pd.DataFrame:
    numbers, codes = pd.DataFrame(drawn[0]).add_prefix("x"), pd.DataFrame(drawn[1]).add_prefix("c")
    return numbers.join(codes.astype("category"))


def predictions(learner, space, X, y, X_test):
    rule = learner.for_space(space).fit_groups(X, y, np.arange(len(y)), None)
    answers = Answers(rule, X_test, space)
    return answers.probabilities if hasattr(space, "count") else answers.predictions


def encoded(population, drawn, train, test):
    gappy = np.flatnonzero(np.isnan(drawn[0][train[0]]).sum(axis=0) >= 5)
    return Features(drawn[0], drawn[1], population.levels, tuple(gappy)).encode(train, test)


def true_losses(said, test, unit: float) -> dict[str, float]:
    """Of one model's predictions for the test rows, with the noise of their y taken out."""
    truth = test[3]
    if truth.ndim == 1:
        squared = np.square(said - truth).mean() + 1
        return {"squared_error": squared / unit, "r2": 1 - squared / (truth.var() + 1)}
    right, both = truth * (said.argmax(axis=1)[:, None] == range(truth.shape[1])), [1, 0]
    aucs = [
        roc_auc_score(np.repeat(both, len(p)), np.tile(q, 2), sample_weight=np.append(p, 1 - p))
        for p, q in list(zip(truth.T, said.T, strict=True))[truth.shape[1] == 2 :]
    ]
    return {
        "brier": (np.square(said).sum(axis=1) + 1 - 2 * (said * truth).sum(axis=1)).mean() / 2,
        "auc": 1 - np.mean(aucs),
        "error": 1 - right.sum(axis=1).mean(),
        "balanced_error": 1 - (right.sum(axis=0) / truth.sum(axis=0)).mean(),
    }


def judge(population, learners, space, drawn, test, unit):
    """Each learner's true losses, after a fit to all the rows."""
    both = [np.concatenate(pair) for pair in zip(drawn[:2], test[:2], strict=True)]
    rows = np.arange(len(both[0]))[None]
    X, X_test = encoded(population, both, rows[:, :-TEST_ROWS], rows[:, -TEST_ROWS:])
    return {
        name: true_losses(predictions(learner, space, X, drawn[2][None], X_test)[0], test, unit)
        for name, learner in learners.items()
    }


def cross_validate(population, learners, space, drawn, repeat: int) -> dict[str, np.ndarray]:
    """The Brier score or the squared error on each of ten stratified folds."""
    y = drawn[2]
    order = np.random.default_rng([population.seed, 4, repeat]).permutation(len(y))
    test = order[np.argsort(space.strata(y)[order], kind="stable")].reshape(-1, 10).T
    train = np.array([order[~np.isin(order, fold)] for fold in test])
    X, X_test = encoded(population, drawn, train, test)
    truth = np.eye(population.classes)[y[test]] if population.classes else y[test]
    return {
        name: np.square(predictions(learner, space, X, y[train], X_test) - truth)
        .reshape(10, -1)
        .mean(1)
        for name, learner in learners.items()
    }


def usual_practice(population, learners, space, drawn) -> tuple[str, float]:
    """The best by 10-fold cross-validation, and Nadeau and Bengio's t for it on 10 × 10 folds."""
    folds = cross_validate(population, learners, space, drawn, 0)
    ranked = sorted(folds, key=lambda name: folds[name].mean())
    rival = next(name for name in ranked if name != "majority")
    gains = folds["majority"] - folds[rival]
    pair = {name: learners[name] for name in ("majority", rival)}
    # More repeats cannot undo a lead of this many standard errors.
    for repeat in range(1, 10 if gains.mean() < 2 * gains.std(ddof=1) else 1):
        more = cross_validate(population, pair, space, drawn, repeat)
        gains = np.append(gains, more["majority"] - more[rival])
    return ranked[0], gains.mean() / np.sqrt((1 / len(gains) + 1 / 9) * gains.var(ddof=1) or 1)


def trial(kind: str, seed: int) -> dict:
    """The steps of `arena.advise` that decide something, and the truth about its answer."""
    population = Population.of(kind, seed)
    drawn, test = population.table()
    frame, task = as_frame(drawn), "classification" if population.classes else "regression"
    table = TableStrategy(data=(frame, drawn[2]), task=task, keep=list(frame))
    started, summary, space = time.process_time(), table.prepared.summary, table.output_space()
    dimension = table.prepared.features.dimension
    tournament, models = advise.contest(table, dimension, None, (), {"n": table.largest_n()})
    learners, unit = tournament.design.learners, drawn[2].var()
    with tournament.engine() as engine:
        board = advise.compare(engine, tournament.design.entries[0], "")
        advice = advise.recommend(board, models, table)
        found = {"population": population, "advice": advice, "names": list(models)}
        found["held"] = {
            name: advise.held_out(board, at) for at, name in enumerate(tournament.design.losses)
        }
        if kind in ("mixed", "ample", "rare"):
            kl = size.size_of_table(table, 0, None, DELTA, advise.first_loss(board))
            smaller = follow_up.foreseen_curves(board, advice.learner)
            curves = follow_up.learning_curves(board, smaller, DELTA, summary.units)
            alone = size.Size(**vars(kl), result=None, subject="", learning=curves)
            found["size"] = size.judged(alone, table)
    found["seconds"] = time.process_time() - started
    if kind == "noise":
        return found
    found["truth"] = judge(population, learners, space, drawn, test, unit)
    found["cv"], found["t"] = usual_practice(population, learners, space, drawn)
    if "size" in found and found["size"].verdict != "not enough":
        more = population.draw(np.random.default_rng([seed, 5]), MORE_ROWS * population.rows)
        # A tuned machine would take minutes on that many rows.
        larger = {name: learners[name] for name in {advice.learner, "boosting"} - {"svm"}}
        found["with_more"] = judge(population, larger, space, more, test, unit)
    return found


def share(hits) -> str:
    hits = np.asarray(hits, bool)
    if not len(hits):
        return "none"
    return f"{hits.sum()} of {len(hits)} ({hits.mean():.1%} ± {stats.sem(hits):.1%})"


def show_intervals(trials: list[dict]) -> None:
    for loss in ("brier", "auc", "error", "balanced_error", "squared_error", "r2"):
        stretches = []  # by how much each interval's arm must be stretched to reach the truth
        for found in trials:
            advice = found["advice"]
            if band := (advice.losses | {"r2": advice.r2}).get(loss):
                at = found["names"].index(advice.learner)
                miss = found["truth"][advice.learner][loss] - band.estimate[at]
                arm = (band.high if miss > 0 else band.low)[at] - band.estimate[at]
                stretches.append(0 if abs(miss) < 1e-9 else abs(miss) / max(abs(arm), 1e-12))
        if stretches:
            ratio = 1 / np.quantile(stretches, 0.95)
            print(f"{loss}: covered {share(np.less_equal(stretches, 1))}, {ratio:.2f} × the need")


def show(kind: str, trials: list[dict]) -> None:
    claims = np.array([bool(found["advice"].beat_baseline) for found in trials])
    print(f"Said to beat the baseline: {share(claims)}")
    if kind == "noise":
        return
    first = [
        {name: next(iter(losses.values())) for name, losses in found["truth"].items()}
        for found in trials
    ]
    ours, theirs, least, baseline = np.array(
        [
            (loss[found["advice"].learner], loss[found["cv"]], min(loss.values()), loss["majority"])
            for found, loss in zip(trials, first, strict=True)
        ]
    ).T
    is_useful, t = least < 0.98 * baseline, np.array([found["t"] for found in trials])
    print(f"Where a model takes 2% off the baseline's loss: {share(claims[is_useful])}")
    for sides in (1, 2):
        theirs_claim = t[is_useful] > stats.t.ppf(1 - 0.05 / sides, 99)
        print(f"  Nadeau and Bengio's {sides}-sided test: {share(theirs_claim)}")
    print(f"Claims for a model that is no better: {share((ours >= baseline)[claims])}")
    show_intervals(trials)
    for unit, scale in (("the loss", 1), ("the baseline's loss", baseline)):
        regrets = (ours - least) / scale, (theirs - least) / scale
        print(
            f"Regret in units of {unit}: {regrets[0].mean():.4f}, and by cross-validation "
            f"{regrets[1].mean():.4f} (difference ± {stats.sem(regrets[0] - regrets[1]):.4f})"
        )
    named = [
        min(loss, key=loss.get) in (advice.learner, *advice.alike, *advice.ahead)
        for advice, loss in zip((found["advice"] for found in trials), first, strict=True)
    ]
    print(f"The truly best was not called worse: {share(named)}")
    gains = [
        loss - min(next(iter(losses.values())) for losses in found["with_more"].values())
        for found, loss in zip(trials, ours, strict=True)
        if "size" in found and found["size"].verdict == "enough"
    ]
    print(f"'Enough', yet more rows gain over {DELTA}: {share(np.greater(gains, DELTA))}")


def kept_trial(kind: str, seed: int, folder: Path | None) -> dict:
    file = folder and folder / f"{kind}-{seed}.pickle"
    if file and file.exists():
        return pickle.loads(file.read_bytes())
    found = trial(kind, seed)
    if file:
        file.write_bytes(pickle.dumps(found))
    return found


if __name__ == "__main__":
    kind, first, count, *rest = sys.argv[1:]
    with inline():
        seeds = range(int(first), int(first) + int(count))
        show(kind, [kept_trial(kind, seed, Path(*rest) if rest else None) for seed in seeds])
