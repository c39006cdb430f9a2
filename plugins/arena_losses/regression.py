"""Losses for a numeric target. `squared_error`, the default, is in `arena.contracts.loss`."""

import math
from functools import cache

import numpy as np

import arena
from arena.arrays import Floats
from arena.contracts.loss import ResidualLoss

_REACH, _STEPS = 8, 1024  # deviations, beyond which the excess is below rounding, and steps in each


class AbsoluteError(ResidualLoss):
    """The mean absolute error, over that of always saying the target's median.

    It equals scikit-learn's `mean_absolute_error` over the case's `scale`, up to the cap. Outliers
    weigh less than in `squared_error`.
    """

    def of_residuals(self, residuals: Floats) -> Floats:
        return np.abs(residuals)

    def of_normal(self, bias: Floats, deviation: Floats) -> Floats:
        distance = np.abs(bias)
        with np.errstate(over="ignore"):
            z = distance / (deviation + 1e-300)
        np.fmin(z, _REACH, out=z)
        places = (z * _STEPS).astype(np.intp)
        value, slope, excess = (terms.take(places) for terms in _excess_parabolas())
        for factor, term in ((z, slope), (z, value), (deviation, distance)):
            excess *= factor
            excess += term
        return excess

    def target_unit(self, facts: arena.Facts) -> float:
        return facts.absolute_deviation

    def in_words(self) -> str:
        return "relative absolute error"


@cache
def _excess_parabolas() -> tuple[Floats, Floats, Floats]:
    """E|z + N(0, 1)| − z in each step, by powers of z. Good to 1e-11, and quicker than erf."""
    z = (np.arange(_REACH * _STEPS + 1) + 0.5) / _STEPS
    density, tail = np.exp(-z * z / 2) / math.sqrt(2 * math.pi), arena.normal_cdf(-z)
    return density * (2 + z * z), -2 * (tail + z * density), density
