"""Numeric targets with a linear signal, where the features or the noise are the difficulty."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Literal

import numpy as np

from arena import param, stream
from arena.arrays import Floats
from arena_strategies._common import (
    NormalRegression,
    Regression,
    autoregressive,
    correlation_param,
    diagonal,
    dim_param,
    noise_param,
    seed_param,
)


class _NormalDesign(NormalRegression):
    """Normal features with mean 0, and a target that is linear in them plus normal noise."""

    @property
    @abstractmethod
    def _line(self) -> tuple[Floats, float]:
        """The best coefficients, and the deviation of y around them."""

    @abstractmethod
    def _variances(self, w: Floats) -> Floats:
        """Of each `w·x`, for w[r, d]."""

    def normal_target(self, X: Floats) -> tuple[Floats, float]:
        coefficients, deviation = self._line
        return X @ coefficients, deviation

    def linear_residuals(self, w: Floats, b: Floats) -> tuple[Floats, Floats]:
        coefficients, deviation = self._line
        return b, np.sqrt(self._variances(w - coefficients) + deviation**2)


class Linear(_NormalDesign):
    """Standard normal features with equal coefficients, plus normal noise.

    Attacks flexible rules, since a line is the right model, and least squares itself when n is
    near `dim`, where its error peaks (double descent). Source: the textbook linear model.
    """

    dim: int = dim_param(10)
    noise: float = noise_param(1.0)
    signal: float = param(1.0, low=0, high=100, search=False, doc="deviation of the signal")

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.standard_normal((n, self.dim))

    def _variances(self, w: Floats) -> Floats:
        return np.asarray(np.vecdot(w, w))

    @property
    def _line(self) -> tuple[Floats, float]:
        return self.signal * diagonal(self.dim), self.noise


class SparseLinear(_NormalDesign):
    """A few coefficients that matter among correlated normal features, plus unit normal noise.

    Attacks rules that keep every feature, and at a low `snr` those that select without shrinking.
    The coefficients are equal and evenly `spaced`, equal and `first`, `falling` in equal steps from
    10 to 0.5, or equal and first with `halving` ones after them. Source: Hastie, Tibshirani and
    Tibshirani, "Best subset, forward stepwise or lasso?" (2020), where these are beta-types 1, 2, 3
    and 5.
    """

    dim: int = dim_param(30)
    informative: int = dim_param(5, doc="number of coefficients that matter, if dim allows")
    pattern: Literal["spaced", "first", "falling", "halving"] = param(
        "first", doc="pattern of the coefficients"
    )
    correlation: float = correlation_param(0.35)
    snr: float = param(
        1.0,
        low=0.001,
        high=1e4,
        log=True,
        search=(0.05, 6),
        doc="variance of the signal over that of the noise",
    )

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        columns = rng.standard_normal((self.dim, n))
        columns[1:] *= math.sqrt(1 - self.correlation**2)
        for j in range(1, self.dim):
            columns[j] += self.correlation * columns[j - 1]
        return np.ascontiguousarray(columns.T)

    def _variances(self, w: Floats) -> Floats:
        return np.asarray(np.vecdot(w @ self._covariance, w))

    @cached_property
    def _covariance(self) -> Floats:
        return autoregressive(np.ones(self.dim), self.correlation)

    @cached_property
    def _line(self) -> tuple[Floats, float]:
        beta, count = np.zeros(self.dim), min(self.informative, self.dim)
        if self.pattern == "spaced":
            beta[np.linspace(1, self.dim, count).round().astype(int) - 1] = 1
        else:
            beta[:count] = np.linspace(10, 0.5, count) if self.pattern == "falling" else 1
        if self.pattern == "halving":
            beta[count:] = 0.5 ** np.arange(1, self.dim - count + 1)
        return beta * math.sqrt(self.snr / self._variances(beta)), 1.0


class LatentFactors(_NormalDesign):
    """Many noisy measurements of a few hidden factors, whose sum drives the target.

    Attacks least squares and the selection of features: the columns are nearly collinear, and the
    best rule averages all of them. Source: ours.
    """

    dim: int = dim_param(20)
    factors: int = param(3, low=1, high=50, log=True, search=(1, 10), doc="number of factors")
    blur: float = param(
        0.5, low=0.01, high=10, log=True, search=(0.05, 3), doc="deviation of a feature's own noise"
    )
    noise: float = noise_param(0.7)
    seed: int = seed_param("the loadings")

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        X = rng.normal(0, self.blur, (n, self.dim))
        X += rng.standard_normal((n, self.factors)) @ self._loadings.T
        return X

    def _variances(self, w: Floats) -> Floats:
        shared = w @ self._loadings
        return np.asarray(self.blur**2 * np.vecdot(w, w) + np.vecdot(shared, shared))

    @cached_property
    def _loadings(self) -> Floats:
        return stream(self.seed, "loadings").normal(0, self.factors**-0.5, (self.dim, self.factors))

    @cached_property
    def _line(self) -> tuple[Floats, float]:
        """The best coefficients, and the noise together with what they leave of the factors."""
        effects, loadings = diagonal(self.factors), self._loadings
        precision = np.eye(self.factors) + loadings.T @ loadings / self.blur**2
        unknown = np.linalg.solve(precision, effects)
        return loadings @ unknown / self.blur**2, math.sqrt(self.noise**2 + effects @ unknown)


class Heteroscedastic(NormalRegression):
    """A linear target whose noise grows exponentially with the first feature.

    Attacks rules that weigh all rows alike: a few rows hold most of the noise. `noise` is its
    deviation over all rows. Source: ours.
    """

    dim: int = dim_param(5)
    noise: float = noise_param(1.0)
    growth: float = param(0.7, low=0, high=1.2, doc="slope of the logarithm of the deviation")

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.standard_normal((n, self.dim))

    def normal_target(self, X: Floats) -> tuple[Floats, Floats]:
        return X @ diagonal(self.dim), self.noise * np.exp(self.growth * (X[:, 0] - self.growth))


class Leverage(NormalRegression):
    """A target that is linear in the bulk of the rows, and levels off in a few far ones.

    Attacks least squares, whose slope the far rows decide, and every rule that extrapolates. The
    signal is `limit` times the tanh of a linear one over `limit`. Source: ours.
    """

    dim: int = dim_param(5)
    rate: float = param(0.05, low=0, high=0.5, search=(0, 0.3), doc="probability of a far row")
    scale: float = param(
        10.0, low=1, high=100, log=True, search=(1, 30), doc="deviation of a far row's features"
    )
    limit: float = param(3.0, low=1, high=1000, log=True, search=(1, 30), doc="largest signal")
    noise: float = noise_param(0.5)

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        X = rng.standard_normal((n, self.dim))
        X[rng.random(n) < self.rate] *= self.scale
        return X

    def normal_target(self, X: Floats) -> tuple[Floats, float]:
        return self.limit * np.tanh(X @ (diagonal(self.dim) / self.limit)), self.noise


class HeavyNoise(Regression):
    """A linear target with Student's noise, which now and then is wild.

    Attacks fits by squared error, and rules that copy single rows. The noise is not normal, so
    there is no exact normal_target. Source: ours.
    """

    dim: int = dim_param(5)
    noise: float = noise_param(1.0)
    # The unit of the losses is the target's variance, which a sample must be able to measure.
    freedom: float = param(
        3.0, low=3, high=100, log=True, search=(3, 10), doc="degrees of freedom of the noise"
    )

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
        X, scale = rng.standard_normal((n, self.dim)), self.noise * math.sqrt(1 - 2 / self.freedom)
        return X, X @ diagonal(self.dim) + scale * _student(rng, self.freedom, n)


def _student(rng: np.random.Generator, freedom: float, n: int) -> Floats:
    """As `rng.standard_t`, in a third of the time: a normal pair, stretched to Student's tails.

    The pair's squared length s exceeds x with probability e^(-x/2), and that of a pair of Student's
    with (1 + x/ν)^(-ν/2). So s becomes ν (e^(s/ν) - 1), and the direction stays.
    """
    first, second = rng.standard_normal((2, n))
    exponent = (first * first + second * second) / freedom + 1e-300
    return np.asarray(first * np.sqrt(np.expm1(exponent) / exponent))


class SkewedTarget(Regression):
    """A log-normal target, like a price: its logarithm is linear in normal features, plus noise.

    Attacks additive rules and constant noise, and parts squared from absolute error: the mean lies
    above the median. There is no exact normal_target. Source: ours.
    """

    dim: int = dim_param(5)
    skew: float = param(0.8, low=0.05, high=1.2, doc="deviation of the target's logarithm")
    explained: float = param(
        0.7, low=0, high=1, doc="share of the logarithm's variance that the features explain"
    )

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
        X = rng.standard_normal((n, self.dim))
        signal = X @ (math.sqrt(self.explained) * diagonal(self.dim))
        return X, np.exp(self.skew * rng.normal(signal, math.sqrt(1 - self.explained)))


class CountTarget(Regression):
    """A Poisson count, the logarithm of whose mean is linear in normal features.

    Attacks additive rules and constant noise: many targets are 0, and large ones vary most. There
    is no exact normal_target. Source: the textbook Poisson regression.
    """

    dim: int = dim_param(5)
    mean: float = param(2.0, low=0.05, high=1000, log=True, search=(0.2, 50), doc="mean count")
    strength: float = param(0.7, low=0, high=1.2, doc="deviation of the logarithm of a row's mean")

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
        X = rng.standard_normal((n, self.dim))
        means = self.mean * np.exp(self.strength * (X @ diagonal(self.dim) - self.strength / 2))
        return X, rng.poisson(means).astype(float)
