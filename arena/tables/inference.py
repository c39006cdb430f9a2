"""What the splits of one table say about a model fitted to all its rows: how good, and which.

A tournament's intervals must hold for every pair of learners at any training size, so they are
generous. Advice asks fewer questions, always of learners that train on most of the rows, and so
can stay close to the variance of a mean over the held-out rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np

from arena.arrays import Flags, Floats
from arena.contracts.loss import Loss
from arena.contracts.outputs import TWO_CLASSES, Reals
from arena.game import Interval
from arena.game.intervals import t_quantiles

# Each row also trains the models that score the others. That adds little to the variance of one
# loss, but can double that of a difference, or of an AUC near chance. See benchmarks/advice.py.
ONE_LOSS, DIFFERENCE = 1.3, 2.0
_MARGIN_SHARE = 0.02  # of the baseline's loss: the usual margin for Brier on even classes
_TRAINING_WEIGHT = 0.25  # Training sets share four fifths of their rows with the final one.
_DRAWS = 400


@dataclass(frozen=True)
class Bounds:
    """The values that a loss can take."""

    lowest: float
    highest: float
    hard_row: float  # for a bounded loss of classes, what m times one row in m can add; else 0

    @classmethod
    def of(cls, loss: Loss) -> Self:
        lowest, highest = loss.value_range()
        has_classes = not loss.supports_outputs(Reals()) or loss.supports_outputs(TWO_CLASSES)
        width = highest - lowest
        return cls(lowest, highest, width if has_classes and width < np.inf else 0)

    def cut(self, losses: Floats) -> Floats:
        return losses.clip(self.lowest, self.highest)

    def unseen(self, risk: float, units: int) -> float:
        """The least upper bound. A table on which nothing errs may lack the rare hard rows."""
        return self.lowest + self.hard_row * (1 - math.pow(risk, 1 / units))


@dataclass(frozen=True)
class HeldOut:
    """One loss of L learners on the same R splits."""

    losses: Floats  # [L, R]
    pulls: Floats  # [L, R, G]: how far each of G parts of the table pulls each loss
    units: int  # the independent rows that it rests on: for a rare class, those of that class
    weight: float = 1.0  # of those rows in the loss

    @cached_property
    def estimate(self) -> Floats:
        return np.asarray(self.losses.mean(axis=1))

    def minus(self, rival: int, weights: Floats | float = 1.0) -> Self:
        """Each learner's loss less the rival's, or less `weights`[L] times that."""
        times = np.reshape(weights, (-1, 1))
        pulls = self.pulls - times[:, :, None] * self.pulls[rival]
        return replace(self, losses=self.losses - times * self.losses[rival], pulls=pulls)

    def reach(self, risk: float, inflation: float) -> Floats:
        """[L]: how far the truth may lie to one side of the estimate, but for that `risk`."""
        splits, mean_pulls = self.losses.shape[1], self.pulls.mean(axis=1)
        parts = max(int(np.count_nonzero(self.pulls.any(axis=(0, 1)))), 2)
        of_rows = np.square(mean_pulls).sum(axis=1) * parts / (parts - 1)
        # What the choice of test rows does not explain is one training set's luck.
        of_tests = np.square(self.pulls - mean_pulls[:, None]).sum(axis=2).mean(axis=1)
        of_training = np.maximum(self.losses.var(axis=1) - of_tests, 0)
        variance = inflation * of_rows + of_training * (_TRAINING_WEIGHT + 1 / splits)
        freedom = max(min(parts, self.units) - 1, 1)
        return np.asarray(t_quantiles(freedom, risk) * np.sqrt(variance))


def optimism(first: HeldOut, others: Sequence[HeldOut]) -> list[float]:
    """By how much the learner that looks best under `first` is flattered, in each of `others`.

    The table's parts are reweighted at random, as in a bootstrap, and the pick is made again.
    """
    weights = np.random.default_rng(0).standard_normal((first.pulls.shape[2], _DRAWS // 2))
    weights = np.hstack([weights, -weights])
    picks = (first.estimate[:, None] + first.pulls.mean(axis=1) @ weights).argmin(axis=0)
    shifts = (np.vecdot(other.pulls.mean(axis=1)[picks], weights.T) for other in others)
    return [max(-float(shift.mean()), 0) for shift in shifts]


def loss_intervals(
    held: HeldOut, confidence: float, bounds: Bounds, flattery: float
) -> Interval[Floats]:
    """[L] The worse end also allows for the `flattery` of having been picked.

    A bounded loss varies less near its ends, so its interval is formed on the logit scale.
    """
    risk, estimate, width = (1 - confidence) / 2, held.estimate, bounds.highest - bounds.lowest
    # A model that never says a rare class shows no spread at all, so allow for half a row.
    reach = np.hypot(held.reach(risk, ONE_LOSS), 0.5 * bounds.hard_row * held.weight / held.units)
    low, high = estimate - reach, estimate + reach
    if width < np.inf:
        share = np.clip((estimate - bounds.lowest) / width, 1e-9, 1 - 1e-9)
        odds = np.exp(np.minimum(reach / width / (share * (1 - share)), 50))
        low, high = (
            bounds.lowest + width * share / (share + (1 - share) * ratio)
            for ratio in (odds, 1 / odds)
        )
    # A loss that rests on one or two rows would have no upper bound on that scale.
    high = bounds.cut(np.clip(high, estimate, estimate + 2 * reach) + flattery)
    return Interval(
        estimate, np.minimum(bounds.cut(low), estimate), high.clip(bounds.unseen(risk, held.units))
    )


def r2_intervals(
    held: HeldOut, baseline: int, confidence: float, flattery: float
) -> Interval[Floats]:
    """[L] R²: the share of the baseline's squared error that each learner removes.

    On the same test rows, the luck of their spread cancels.
    """
    risk, unit = (1 - confidence) / 2, max(held.estimate[baseline], 1e-12)
    left = held.estimate / unit
    # Splits share their rows, and so hide that the table's own mean errs by a χ² over their number.
    of_mean = (NormalDist().inv_cdf(risk / 2) ** 2 - 1) / held.units
    reach = np.hypot(held.minus(baseline, left).reach(risk, ONE_LOSS) / unit, of_mean)
    factor = np.exp(np.minimum(reach / np.maximum(left, 1e-12), 1))
    return Interval(1 - left, 1 - left * factor - flattery, 1 - left / factor)


def beating_baseline(
    held: HeldOut, auc: HeldOut | None, baseline: int, best_constant: float, confidence: float
) -> Flags:
    """[L] Those that are ahead of the table's `best_constant`, and not by luck.

    Either the lead in the loss is beyond noise, or the ranking of the rows is: with few events the
    loss is too noisy to show what an AUC does. Without signal every learner falls behind the
    baseline, by fitting noise, so the test of the loss needs no correction for their number.
    """
    risk, gap = 1 - confidence, held.minus(baseline)
    is_shown = gap.estimate + gap.reach(risk, 1) < 0
    if auc is not None:
        is_shown |= auc.estimate + auc.reach(risk / (len(is_shown) - 1), ONE_LOSS) < 0.5
    return np.asarray(is_shown & (gap.estimate < 0) & (held.estimate < best_constant))


def margin_for(usual: float, baseline_loss: float) -> float:
    """With a rare class all losses are small, and the usual margin would hide any difference."""
    return min(usual, _MARGIN_SHARE * abs(baseline_loss)) or usual


def simplest(estimate: Floats, tiers: Sequence[int], beats: Flags, margin: float) -> int:
    """Of the learners within `margin` of the best, the best of the lowest tier.

    If any beat the baseline, only those count.
    """
    losses = np.where(beats | ~beats.any(), estimate, np.inf)
    close = np.flatnonzero(losses <= losses.min() + margin).tolist()
    return int(min(close, key=lambda at: (tiers[at], losses[at])))


def against(held: HeldOut, chosen: int, confidence: float) -> tuple[Flags, Flags]:
    """[L] Those that are surely better than the `chosen`, and those that are surely worse."""
    gap = held.minus(chosen)
    reach = gap.reach((1 - confidence) / max(len(gap.estimate) - 1, 2), DIFFERENCE)
    return gap.estimate + reach < 0, gap.estimate - reach > 0


def split_noise(held: HeldOut, margin: float) -> float:
    """The splits' part in the half-widths of those gaps to the best that may be in `margin`."""
    gap = held.minus(int(held.estimate.argmin()))
    noise = 2 * gap.losses.std(axis=1) / np.sqrt(gap.losses.shape[1])
    return float(noise[gap.estimate - noise <= margin].max())
