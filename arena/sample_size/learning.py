"""Measured learning curves: whether they are still falling, and where they reach a loss."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arena.arrays import Floats
from arena.contracts.loss import Error
from arena.game import CaseSummary, Interval
from arena.game.intervals import t_quantiles
from arena.tables.inference import Bounds

Trend = Literal["falling", "unclear", "level"]
LINEAR = ("logistic", "lda", "ridge")


_ERROR_RATE = Bounds.of(Error())


@dataclass(frozen=True)
class Fall:
    """What the last doubling of the training rows took off a learner's loss."""

    gain: Interval[float]
    trend: Trend

    @classmethod
    def judged(cls, gain: Interval[float], delta: float) -> "Fall":
        """An excess loss that falls as 1/n has as much left to lose as the last doubling took."""
        if gain.estimate <= delta:
            return cls(gain, "level" if gain.high <= 2 * delta else "unclear")
        return cls(gain, "falling" if gain.low > 0 else "unclear")


@dataclass(frozen=True)
class Reach:
    """The size from which an error is met. None stands for "not at the sizes played"."""

    n: int | None
    low: int | None
    high: int | None


@dataclass(frozen=True)
class Target:
    error: float
    learner: str | None  # the first to reach it
    reach: Reach  # of whichever learner is first
    by_learner: dict[str, Reach]


@dataclass(frozen=True, kw_only=True)
class LearningCurves:
    """The losses [L, K] of L learners at K increasing sizes, as `error`."""

    learners: list[str]
    sizes: list[int]
    error: Interval[Floats]
    confidence: float
    delta: float  # a smaller fall counts as level
    fall_from: int | None  # the size with half the rows of the last, if it was played
    falls: dict[str, Fall]
    target: Target | None = None
    measure: str = "error rate"  # what the loss is called
    score_origin: float | None = None  # readers see this minus the loss, if it is given

    @property
    def best(self) -> str:
        """The learner with the smallest loss at the largest size."""
        return self.learners[self.error.estimate[:, -1].argmin()]

    @property
    def shown(self) -> Floats:
        """[L, K]: the estimates as a reader sees them."""
        origin, losses = self.score_origin, self.error.estimate
        return losses if origin is None else origin - losses

    def line_errs_below(self, error: float) -> bool:
        """Whether a linear learner provably does so, at the largest size."""
        last = dict(zip(self.learners, self.error.high[:, -1], strict=True))
        return any(last[name] < error for name in LINEAR if name in last)

    def with_trend(self, trend: Trend) -> list[str]:
        return [name for name, fall in self.falls.items() if fall.trend == trend]


def error_band(
    summaries: Sequence[CaseSummary],
    confidence: float,
    units: int | None = None,
    bounds: Bounds = _ERROR_RATE,
) -> Interval[Floats]:
    """Losses [L, K] with bounds that hold together, so also for whichever looks the smallest.

    `units` is the number of independent rows, if the cases are splits of a table. All losses on a
    table move with the same rows, and its standard errors are generous, so their number is not
    corrected for: benchmarks/tables.py measures the coverage for the smallest.
    """
    estimate = np.array([each.estimate for each in summaries]).T
    risk = (1 - confidence) / 2 / (1 if units else estimate.size)
    reach = np.array(
        [
            t_quantiles(np.clip(each.replications - 1, 1, each.table_freedom), risk)
            * each.standard_error
            for each in summaries
        ]
    ).T
    low, high = (bounds.cut(estimate + side * reach) for side in (-1, 1))
    return Interval(estimate, low, high.clip(bounds.unseen(risk, units)) if units else high)


def reach_target(
    learners: Sequence[str], sizes: Sequence[int], band: Interval[Floats], error: float
) -> Target:
    """Where each learner's curve, and its bounds, come down to `error`."""
    by_learner = {
        name: Reach(
            _meeting(sizes, band.estimate[at], error),
            _meeting(sizes, band.low[at], error),
            _meeting(sizes, band.high[at], error),
        )
        for at, name in enumerate(learners)
    }
    first, n = _smallest({name: each.n for name, each in by_learner.items()})
    _, low = _smallest({name: each.low for name, each in by_learner.items()})
    _, high = _smallest({name: each.high for name, each in by_learner.items()})
    return Target(error, first, Reach(n, low, high), by_learner)


def _meeting(sizes: Sequence[int], curve: Floats, error: float) -> int | None:
    """The size from which the curve stays at or under `error`, interpolated in log n."""
    above = np.flatnonzero(curve > error)
    if not len(above):
        return sizes[0]
    last = int(above[-1])
    if last == len(sizes) - 1:
        return None
    share = (curve[last] - error) / (curve[last] - curve[last + 1])
    return math.ceil(round(sizes[last] * math.pow(sizes[last + 1] / sizes[last], share), 6))


def _smallest(sizes: Mapping[str, int | None]) -> tuple[str | None, int | None]:
    known = {name: n for name, n in sizes.items() if n is not None}
    first = min(known, key=known.__getitem__, default=None)
    return first, None if first is None else known[first]
