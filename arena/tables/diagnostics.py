"""ROC curves, calibration, thresholds and residuals, from predictions for held-out rows.

They hold shares and quantiles of many rows and no single row, since a report gets passed around.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Flags, Floats, Integers, Outputs
from arena.contracts.answers import Answers
from arena.contracts.identity import identity_of
from arena.contracts.learner import Learner
from arena.evaluation.block import Problem, draw_block
from arena.evaluation.layout import Layout
from arena.evaluation.play import fit_rule
from arena.game import Interval
from arena.serialise import to_plain

RESIDUAL_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_ROWS_IN_A_BIN, _BINS = 25, (2, 10)
_ROC_POINTS = 100
_USUAL_AIM = 0.9  # of sensitivity, or of specificity
_FEWEST_CALLS = 5
_Z = 1.96


@dataclass(frozen=True)
class Roc:
    label: int  # the class, against all others
    false_positives: list[float]
    true_positives: list[float]


@dataclass(frozen=True)
class Decision:
    """Saying the class `label`: from a `threshold` of probability on, or as the model does."""

    label: int
    threshold: float | None
    sensitivity: Interval[float]
    specificity: Interval[float]
    precision: float  # the share of such calls that are right, or NaN if there are too few


@dataclass(frozen=True)
class Diagnostics:
    """The lists from `predicted` on have an item for each bin of rows, by rising prediction."""

    roc: list[Roc] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    # The mean prediction: for classes, the probability of class 1, or of the likeliest of more.
    predicted: list[float] = field(default_factory=list)
    observed: list[Interval[float]] = field(default_factory=list)  # how often that class came
    residuals: list[list[float]] = field(default_factory=list)  # at the `RESIDUAL_QUANTILES`


class HeldOutRows(NamedTuple):
    """The test rows of some splits, end to end."""

    y: Outputs
    predictions: Outputs
    chances: Floats  # [m, K], or [m, 0] for a numeric target


def predict_held_out(
    problem: Problem, learner: Learner, layout: Layout, splits: range
) -> HeldOutRows:
    """For splits of one block. It runs in a sandbox."""
    block = draw_block(problem, layout, layout.block_of(splits.start))
    (X, truth), own = block.test, np.array(splits) - block.span.start
    rule = fit_rule(block, identity_of(learner), learner, splits)
    answers, truth = Answers(rule, X[own], layout.facts.space), truth.of(own)
    counted = np.ones(truth.y.shape, bool) if truth.counted is None else truth.counted
    chances = answers.probabilities if layout.facts.classes else np.empty((*counted.shape, 0))
    return HeldOutRows(truth.y[counted], answers.predictions[counted], chances[counted])


def diagnose(parts: Sequence[HeldOutRows], layout: Layout, units: int) -> Any:
    """`Diagnostics` as JSON."""
    y, predictions, chances = map(np.concatenate, zip(*parts, strict=True))
    rows = layout.facts.rows or units
    # A row is held out a binomial number of times, and unequal weights are worth fewer rows (Kish).
    times, untested = len(y) / rows, 1 - layout.test_size / rows
    distinct = units * times / (times + untested)
    if not layout.facts.classes:
        return to_plain(of_numbers(y, predictions.astype(float), distinct))
    return to_plain(of_classes(y, predictions, chances, distinct))


def of_numbers(y: Outputs, predictions: Floats, distinct: float) -> Diagnostics:
    bins = _bins(predictions, distinct)
    return Diagnostics(
        predicted=[float(predictions[rows].mean()) for rows in bins],
        residuals=[
            np.quantile(y[rows] - predictions[rows], RESIDUAL_QUANTILES).tolist() for rows in bins
        ],
    )


def of_classes(y: Outputs, said: Outputs, chances: Floats, distinct: float) -> Diagnostics:
    """From y[m], the labels `said`[m] and chances[m, K], which stand for `distinct` rows."""
    weight, is_binary = distinct / len(y), chances.shape[1] == 2
    labels = [k for k in ([1] if is_binary else range(chances.shape[1])) if 0 < (y == k).mean() < 1]
    if is_binary:
        claimed, came = chances[:, 1], y == 1
        thresholds = _thresholds(claimed, came) if labels else []
        decisions = [_decision(1, at, claimed >= at, came, weight) for at in thresholds]
    else:
        claimed, came = chances.max(axis=1), y == chances.argmax(axis=1)
        decisions = [_decision(k, None, said == k, y == k, weight) for k in labels]
    bins = _bins(claimed, distinct)
    return Diagnostics(
        roc=[_roc(k, chances[:, k], y == k) for k in labels],
        decisions=decisions,
        predicted=[float(claimed[rows].mean()) for rows in bins],
        observed=[_share(came[rows], weight) for rows in bins],
    )


def _bins(values: Floats, distinct: float) -> list[Integers]:
    """The rows of bins of about equal size. Equal values share a bin."""
    count = int(np.clip(distinct // _ROWS_IN_A_BIN, *_BINS))
    places = np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)
    return [np.flatnonzero(places == place) for place in np.unique(places)]


def _roc(label: int, scores: Floats, is_own: Flags) -> Roc:
    sides, steps = (np.sort(scores[~is_own]), np.sort(scores[is_own])), _ROC_POINTS // 2
    cuts = np.unique(
        [np.quantile(side, np.arange(steps) / steps, method="lower") for side in sides]
    )
    # Both ends of each tie, so that it is drawn as the straight line that the AUC counts.
    cuts = np.sort(np.append(cuts, np.nextafter(cuts, np.inf)))[::-1]
    rates = (
        [0.0, *(1 - np.searchsorted(side, cuts) / len(side)).round(4).tolist()] for side in sides
    )
    return Roc(label, *rates)


def _thresholds(chances: Floats, is_event: Flags) -> list[float]:
    """One half, the prevalence, and those that find nine events in ten, or clear nine others."""
    sensitive = np.quantile(chances[is_event], 1 - _USUAL_AIM)
    specific = np.quantile(chances[~is_event], _USUAL_AIM)
    rounded = {float(f"{at:.2g}") for at in (sensitive, is_event.mean(), specific, 0.5)}
    return sorted(rounded - {0, 1})


def _decision(
    label: int, threshold: float | None, is_called: Flags, is_own: Flags, weight: float
) -> Decision:
    is_known = weight * is_called.sum() >= _FEWEST_CALLS
    precision = float(is_own[is_called].mean()) if is_known else np.nan
    found, cleared = _share(is_called[is_own], weight), _share(~is_called[~is_own], weight)
    return Decision(label, threshold, found, cleared, precision)


def _share(hits: Flags, weight: float) -> Interval[float]:
    """With Wilson's 95% interval, where each of the `hits` is worth `weight` of a row."""
    share, pad = float(hits.mean()), _Z**2 / (weight * len(hits))
    centre, reach = share + pad / 2, float(np.sqrt(pad * share * (1 - share) + pad**2 / 4))
    return Interval(
        share, max((centre - reach) / (1 + pad), 0), min((centre + reach) / (1 + pad), 1)
    )
