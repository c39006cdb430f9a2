"""A simple signal in features that are far from normal."""

import math
from functools import cached_property
from typing import Literal

import numpy as np

from arena import Strategy, param, sigmoid
from arena.arrays import Floats, Integers
from arena.gaussian.normal import shifted_bayes_error
from arena_strategies._common import (
    KnowsLinearErrors,
    binomial,
    class_errors,
    coins,
    dim_param,
    distance_param,
    prior_param,
    squared_lengths,
    unit_quadrature,
)

# The mean and the variance of one feature.
_MOMENTS = {"exponential": (1, 1), "uniform": (1 / 2, 1 / 12), "binary": (1 / 2, 1 / 4)}


class HeavyTails(KnowsLinearErrors):
    """Two spherical Student distributions, a distance apart along the main diagonal.

    Attacks sample means and covariances, which a few wild rows carry off. With 2 degrees of
    freedom or fewer there is no variance, and with 1 there is no mean.
    """

    dim: int = dim_param(5)
    distance: float = distance_param(3.0, doc="distance between the centres")
    freedom: float = param(2.0, low=1, high=100, log=True, search=(1, 10), doc="degrees of freedom")

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        y, X = coins(rng, 0.5, n), rng.standard_normal((n, self.dim))
        X *= np.sqrt(self.freedom / rng.chisquare(self.freedom, n))[:, None]
        X += self._centre * (2 * y[:, None] - 1)
        return X, y

    def posterior(self, X: Floats) -> Floats:
        common = self.freedom + self.distance**2 / 4 + squared_lengths(X)
        pull = X @ np.full(self.dim, 2 * self._centre)
        return sigmoid((self.freedom + self.dim) * np.arctanh(pull / common))

    def bayes_error(self) -> float:
        return float(self._cdf(np.array(-self.distance / 2)))

    def class_prior(self) -> float:
        return 0.5

    def linear_class_errors(self, w: Floats, b: Floats) -> Floats:
        shift, spread = w.sum(axis=1) * self._centre, np.linalg.norm(w, axis=1)
        return self._cdf(np.array([b - shift, -b - shift]) / spread).T / 2

    @property
    def _centre(self) -> float:
        return self.distance / (2 * math.sqrt(self.dim))

    def _cdf(self, t: Floats) -> Floats:
        from scipy.special import stdtr

        return np.asarray(stdtr(self.freedom, t))


class Skewed(Strategy):
    """Log-normal features: two unit normals, seen through an exponential.

    Attacks symmetric classes and distances. Rules that use only the order of each feature, such
    as trees, notice no skew.
    """

    dim: int = dim_param(5)
    distance: float = distance_param(2.5, high=10, doc="distance between the two normals")
    skew: float = param(1.0, low=0.05, high=2, doc="deviation of a feature's logarithm")
    prior: float = prior_param()

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        y, X = coins(rng, self.prior, n), rng.normal(0, self.skew, (n, self.dim))
        X += self.skew * self.distance / math.sqrt(self.dim) * (y[:, None] - 0.5)
        return np.exp(X, out=X), y

    def posterior(self, X: Floats) -> Floats:
        slope = np.full(self.dim, self.distance / (self.skew * math.sqrt(self.dim)))
        logs = np.maximum(X, 1e-300)
        return sigmoid(np.log(logs, out=logs) @ slope + math.log(self.prior / (1 - self.prior)))

    def bayes_error(self) -> float:
        return shifted_bayes_error(self.distance, self.prior)

    def class_prior(self) -> float:
        return self.prior


class LogisticTruth(Strategy):
    """Independent features that are not normal, and log-odds that are linear in their sum.

    Attacks the normal classes of LDA and QDA, while logistic regression is exactly right.
    """

    dim: int = dim_param(5)
    features: Literal["exponential", "uniform", "binary"] = param(
        "exponential", doc="distribution of each feature"
    )
    strength: float = param(3.0, low=0, high=20, search=(0, 10), doc="deviation of the log-odds")

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        draw = rng.standard_exponential if self.features == "exponential" else rng.random
        X = draw((n, self.dim))
        if self.features == "binary":
            np.rint(X, out=X)
        return X, coins(rng, self.posterior(X), n)

    def posterior(self, X: Floats) -> Floats:
        return self._chance(X @ np.ones(self.dim))

    def bayes_error(self) -> float:
        sums, weights = self._sums
        return float(weights @ (0.5 - np.abs(self._chance(sums) - 0.5)))

    def class_prior(self) -> float:
        sums, weights = self._sums
        return float(weights @ self._chance(sums)) if self.features == "exponential" else 0.5

    def _chance(self, sums: Floats) -> Floats:
        mean, variance = _MOMENTS[self.features]
        return sigmoid((sums - self.dim * mean) * (self.strength / math.sqrt(self.dim * variance)))

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        """The distribution of a row's sum, as a quadrature rule with breaks at all its kinks."""
        if self.features == "binary":
            return np.arange(self.dim + 1.0), binomial(self.dim, 0.5)
        nodes, weights = unit_quadrature(12)
        last = self.dim if self.features == "uniform" else self.dim + 8 * math.isqrt(self.dim) + 30
        sums = np.arange(last)[:, None] + np.append(nodes, nodes + 1) / 2
        if self.features == "exponential":
            density = np.exp((self.dim - 1) * np.log(sums) - sums - math.lgamma(self.dim))
        else:
            density = (sums < 1).astype(float)
            for k in range(1, self.dim):  # the B-spline recurrence adds one uniform number
                density = (sums * density + (k + 1 - sums) * np.roll(density, 1, axis=0)) / k
        return sums.ravel(), (density * np.tile(weights, 2) / 2).ravel()


class Triangular(KnowsLinearErrors):
    """One feature on [0, 1], with density 2x in class 1 and 2 - 2x in class 0.

    Attacks rules that trust single rows: the classes overlap everywhere, so 1-NN tends to an error
    of 1/3 where 1/4 is possible. Source: Cover and Hart (1967).
    """

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        x = rng.random(n)
        return x[:, None], coins(rng, x, n)

    def posterior(self, X: Floats) -> Floats:
        return np.clip(X[:, 0], 0, 1)

    def bayes_error(self) -> float:
        return 0.25

    def class_prior(self) -> float:
        return 0.5

    def linear_class_errors(self, w: Floats, b: Floats) -> Floats:
        cut = np.clip(-b / w[:, 0], 0, 1)
        left = np.column_stack([cut - cut**2 / 2, cut**2 / 2])  # P(x < cut and y = k)
        above = np.where(w > 0, 0.5 - left, left)
        return class_errors(above[:, 0], above[:, 1], 0.5)

    def linear_auc(self, w: Floats) -> Floats:
        return np.where(w[:, 0] > 0, 5 / 6, 1 / 6)
