"""Many binary or categorical features, alone or beside numbers."""

import math
from functools import cached_property
from typing import Literal

import numpy as np

from arena import Strategy, param, sigmoid, stream
from arena.arrays import Floats, Integers
from arena.gaussian.normal import shifted_bayes_error
from arena_strategies._common import (
    KnowsLinearErrors,
    Noiseless,
    all_bits,
    binomial,
    coins,
    dim_param,
    distance_param,
    enumerated_errors,
    extra_param,
    prior_param,
    seed_param,
)

_MOST_LISTED_BITS = 10  # beyond, sampled test rows are cheaper than all 2^d
_EFFECT = "log odds ratio between the classes"


class Binary(KnowsLinearErrors):
    """Features of 0 and 1, independent within each class and equally informative.

    Attacks continuous features: rows tie, and a rare feature is often constant within a class,
    which gives it no variance.
    """

    dim: int = dim_param(10)
    rate: float = param(0.2, low=0.005, high=0.5, log=True, doc="typical share of ones")
    effect: float = param(1.5, low=0, high=6, search=(0, 4), doc=_EFFECT)
    prior: float = prior_param()

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        y, X = coins(rng, self.prior, n), rng.random((n, self.dim))
        return np.less(X, self._rates[y, None], out=X), y

    def posterior(self, X: Floats) -> Floats:
        absent = self.dim * math.log((1 - self._rates[1]) / (1 - self._rates[0]))
        offset = absent + math.log(self.prior / (1 - self.prior))
        return sigmoid(X @ np.full(self.dim, self.effect) + offset)

    def bayes_error(self) -> float:
        zeros, ones = (binomial(self.dim, rate) for rate in self._rates)
        return float(np.minimum((1 - self.prior) * zeros, self.prior * ones).sum())

    def class_prior(self) -> float:
        return self.prior

    def linear_class_errors(self, w: Floats, b: Floats) -> Floats | None:
        if self.dim > _MOST_LISTED_BITS:
            return None
        points, rates = all_bits(self.dim), self._rates[:, None]
        ones = points.sum(axis=1)
        joint = rates**ones * (1 - rates) ** (self.dim - ones) * [[1 - self.prior], [self.prior]]
        return enumerated_errors(points, joint, w, b)

    @property
    def _rates(self) -> Floats:
        return _class_rates(self.rate, self.effect)


class Categorical(Strategy):
    """Categories in no order: a random half of each feature's levels speaks for class 1.

    As numbers they attack the belief that near values are alike. One-hot, they attack invertible
    covariances and small samples. As `category` they are numbers that are declared as categories.
    """

    dim: int = param(4, low=1, high=50, log=True, search=(1, 8), doc="number of categories")
    levels: int = param(6, low=2, high=20, search=(2, 8), doc="number of levels of each category")
    effect: float = param(2.0, low=0, high=6, search=(0, 4), doc=_EFFECT)
    encoding: Literal["number", "one_hot", "category"] = param(
        "number", doc="way in which a level is written"
    )
    seed: int = seed_param("which levels speak for class 1")

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        speaks, y = self._binary.sample(rng, n)
        half = self.levels // 2
        u = rng.random(speaks.shape)
        spread = np.where(speaks, u * half, half + u * (self.levels - half))
        ranks = np.minimum(spread.astype(np.int64), self.levels - 1)
        levels = self._orders.take(ranks + self._starts)
        if self.encoding != "one_hot":
            return levels.astype(float), y
        return np.eye(self.levels).take(levels, axis=0).reshape(n, self._orders.size), y

    def categorical_columns(self) -> range:
        return range(self.dim if self.encoding == "category" else 0)

    def posterior(self, X: Floats) -> Floats:
        speaks = (self._orders.argsort(axis=1) < self.levels // 2).astype(float)
        if self.encoding != "one_hot":
            places = np.rint(X).astype(np.int64) + self._starts
            return self._binary.posterior(speaks.take(places, mode="clip"))
        return self._binary.posterior(np.einsum("mdl,dl->md", X.reshape(-1, *speaks.shape), speaks))

    def bayes_error(self) -> float:
        return self._binary.bayes_error()

    def class_prior(self) -> float:
        return 0.5

    @cached_property
    def _binary(self) -> Binary:
        """Whether each feature's level speaks for class 1, which is all that it says."""
        return Binary(dim=self.dim, rate=self.levels // 2 / self.levels, effect=self.effect)

    @cached_property
    def _orders(self) -> Integers:
        """Each feature's levels [d, L], those that speak for class 1 first."""
        return stream(self.seed, "levels").random((self.dim, self.levels)).argsort(axis=1)

    @property
    def _starts(self) -> Integers:
        return np.arange(self.dim) * self.levels


class Parity(Noiseless, KnowsLinearErrors):
    """Fair bits; the label says whether an odd number of the first few are set.

    Attacks additive rules, greedy splits and neighbours: any smaller set of bits says nothing,
    and changing one bit that counts changes the label.
    """

    bits: int = param(3, low=1, high=20, search=(1, 6), doc="number of bits that count")
    extra: int = extra_param(2)

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        X = rng.integers(2, size=(n, self.bits + self.extra), dtype=bool).astype(float)
        return X, self._labels(X)

    def class_prior(self) -> float:
        return 0.5

    def linear_class_errors(self, w: Floats, b: Floats) -> Floats | None:
        if self.bits + self.extra > _MOST_LISTED_BITS:
            return None
        points = all_bits(self.bits + self.extra)
        odd = self.posterior(points)
        return enumerated_errors(points, np.array([1 - odd, odd]) / len(points), w, b)

    def _labels(self, X: Floats) -> Integers:
        return np.rint(X[:, : self.bits] @ np.ones(self.bits)).astype(np.int64) & 1


class MixedTypes(Strategy):
    """A flag, a count, a group of three levels and some measurements, as in a real table.

    Attacks one model for all columns, one scale, and additive rules: the group says nothing
    alone, but weakens or reverses what the measurements say.
    """

    measurements: int = dim_param(3, doc="number of normal features, after the other three")
    distance: float = distance_param(2.0, doc="distance between the measurements' means in group 0")
    effect: float = param(1.0, low=0, high=4, doc=f"flag's {_EFFECT}")
    interaction: float = param(0.5, low=0, high=1, doc="share of the gap lost with each group")
    scale: float = param(10.0, low=1e-3, high=1e3, log=True, doc="deviation of a measurement")

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        y, group = coins(rng, 0.5, n), rng.integers(3, size=n)
        measured = rng.normal(0, self.scale, (n, self.measurements))
        step = self.scale * self._gaps[group] / math.sqrt(self.measurements)
        measured += (step * (y - 0.5))[:, None]
        flag, count = coins(rng, self._flag_rates[y], n), rng.poisson(self._count_means[y])
        return np.column_stack([flag, count, group, measured]), y

    def posterior(self, X: Floats) -> Floats:
        gaps = self.distance * (1 - self.interaction * X[:, 2])
        along = X[:, 3:] @ np.full(self.measurements, self.measurements**-0.5 / self.scale)
        return sigmoid(self._log_odds(X[:, 0], X[:, 1]) + gaps * along)

    def bayes_error(self) -> float:
        flag, count = np.indices((2, 40), dtype=float).reshape(2, -1)
        rate, mean = self._flag_rates[0], self._count_means[0]
        poisson = np.exp(count * math.log(mean) - mean - [math.lgamma(k + 1) for k in count])
        zeros = np.where(flag, rate, 1 - rate) * poisson / 2
        ones = zeros * np.exp(self._log_odds(flag, count))
        errors = [
            (zero + one) * shifted_bayes_error(abs(gap), min(zero, one) / (zero + one))
            for gap in self._gaps
            for zero, one in zip(zeros, ones, strict=True)
        ]
        return float(sum(errors) / len(self._gaps))

    def class_prior(self) -> float:
        return 0.5

    def _log_odds(self, flag: Floats, count: Floats) -> Floats:
        return np.asarray(self.effect * (flag - 0.5 + count / 4) - np.ptp(self._count_means))

    @property
    def _gaps(self) -> Floats:
        return np.asarray(self.distance * (1 - self.interaction * np.arange(3.0)))

    @property
    def _flag_rates(self) -> Floats:
        return _class_rates(0.5, self.effect)

    @property
    def _count_means(self) -> Floats:
        return np.asarray(3 * np.exp([-self.effect / 8, self.effect / 8]))


def _class_rates(rate: float, effect: float) -> Floats:
    return sigmoid(math.log(rate / (1 - rate)) + np.array([-effect / 2, effect / 2]))
