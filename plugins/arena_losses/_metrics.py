"""scikit-learn's usual metrics for classes, on a whole batch. Its own take a millisecond a model.

As there, a ratio without rows counts as 0, and a class that is neither true nor said is left out.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import arena
from arena.arrays import Floats
from arena_losses._ranking import rankings

Metric = Callable[[arena.Answers, arena.Truth], Floats]


class _Counts(NamedTuple):
    """The rows [K, r] that are in each class, that are said to be, and both."""

    true: Floats
    said: Floats
    hits: Floats

    @classmethod
    def of(cls, answers: arena.Answers, truth: arena.Truth) -> "_Counts":
        classes, models = truth.class_counts.shape
        cells = (answers.predictions * models + np.arange(models)[:, None]).ravel()
        counted = np.ones(truth.y.shape, bool) if truth.counted is None else truth.counted
        said, hits = (
            np.bincount(cells, rows.ravel(), classes * models).reshape(classes, models)
            for rows in (counted, counted & (answers.predictions == truth.y))
        )
        return cls(truth.class_counts, said.astype(float), hits.astype(float))


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole, whole, np.inf))


OF_A_CLASS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "precision": lambda true, said, hits: _ratio(hits, said),
    "recall": lambda true, said, hits: _ratio(hits, true),
    "f1": lambda true, said, hits: _ratio(2 * hits, true + said),
    "jaccard": lambda true, said, hits: _ratio(hits, true + said - hits),
}


def _averaged(name: str, average: str, answers: arena.Answers, truth: arena.Truth) -> Floats:
    counts = _Counts.of(answers, truth)
    if average == "micro":
        return OF_A_CLASS[name](*(rows.sum(axis=0) for rows in counts))
    scores = OF_A_CLASS[name](*counts)
    if average == "":
        return np.asarray(scores[1])
    weights = {"macro": np.sign(counts.true + counts.said), "weighted": counts.true}
    return np.asarray(np.average(scores, 0, weights.get(average, np.sign(counts.true))))


def _matthews(answers: arena.Answers, truth: arena.Truth) -> Floats:
    (true, said, hits), m = _Counts.of(answers, truth), truth.sizes
    covariance = m * hits.sum(axis=0) - (true * said).sum(axis=0)
    of_true, of_said = (m**2 - np.square(rows).sum(axis=0) for rows in (true, said))
    return _ratio(covariance, np.sqrt(of_true * of_said))


def _average_precision(answers: arena.Answers, truth: arena.Truth) -> Floats:
    (ranking,) = rankings(answers.scores, truth, truth.indicators)
    hits, said = (ranking.at_least(rows) for rows in (ranking.own, ranking.own + ranking.rest))
    return _ratio(np.vecdot(ranking.own, _ratio(hits, said)), ranking.own.sum(axis=1))


def _roc_auc(answers: arena.Answers, truth: arena.Truth) -> Floats:
    areas = [
        _ratio(np.vecdot(at.own, at.below(at.rest)), at.own.sum(axis=1) * at.rest.sum(axis=1))
        for at in rankings(answers.scores, truth, truth.indicators)
    ]
    return np.asarray(np.mean(areas, axis=0))


_OF_ANY_CLASSES: dict[str, Metric] = {
    "accuracy": partial(_averaged, "recall", "micro"),
    "balanced_accuracy": partial(_averaged, "recall", "of true classes"),
    "matthews_corrcoef": _matthews,
    **{
        f"{name}_{average}": partial(_averaged, name, average)
        for name in OF_A_CLASS
        for average in ("macro", "micro", "weighted")
    },
}
_OF_TWO_CLASSES: dict[str, Metric] = {
    "average_precision": _average_precision,
    "roc_auc": _roc_auc,
    **{name: partial(_averaged, name, "") for name in OF_A_CLASS},
}


def batched_metrics(classes: int | None) -> dict[str, Metric]:
    """By the names of their scorers."""
    if classes is None:
        return {}
    return _OF_ANY_CLASSES | (_OF_TWO_CLASSES if classes == 2 else {"roc_auc_ovr": _roc_auc})
