"""Numeric targets with normal noise, where the shape of the signal is the difficulty."""

import math
from functools import cached_property
from typing import Literal

import numpy as np

from arena import param, stream
from arena.arrays import Floats
from arena_strategies._common import (
    NormalRegression,
    diagonal,
    dim_param,
    extra_param,
    noise_param,
    seed_param,
)


class Friedman1(NormalRegression):
    """10 sin(π x₁ x₂) + 20 (x₃ - ½)² + 10 x₄ + 5 x₅ on uniform features, plus normal noise.

    Its bend and its interaction attack lines, and its irrelevant features attack distances.
    Source: Friedman, "Multivariate adaptive regression splines" (1991), as mlbench has it.
    """

    extra: int = extra_param(5)
    noise: float = noise_param(1.0, signal=5)

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.random((n, 5 + self.extra))

    def normal_target(self, X: Floats) -> tuple[Floats, float]:
        x1, x2, x3, x4, x5 = X.T[:5]
        return 10 * np.sin(math.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5, self.noise


class _Circuit(NormalRegression):
    """A series circuit's resistance, angular frequency, inductance and capacitance."""

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        X = rng.random((n, 4))
        X *= [100, 520 * math.pi, 1, 10]
        X += [0, 40 * math.pi, 0, 1]
        return X

    def _reactance(self, X: Floats) -> Floats:
        return X[:, 1] * X[:, 2] - 1 / (X[:, 1] * X[:, 3])


class Friedman2(_Circuit):
    """The impedance of a circuit, √(x₁² + (x₂ x₃ - 1/(x₂ x₄))²), plus normal noise.

    Attacks additive rules, with a product, and distances: the four uniform features have ranges
    from 1 to 1,634 wide. Source: Friedman, "Multivariate adaptive regression splines" (1991), with
    mlbench's noise.
    """

    noise: float = noise_param(125.0, signal=400)

    def normal_target(self, X: Floats) -> tuple[Floats, float]:
        return np.sqrt(X[:, 0] ** 2 + self._reactance(X) ** 2), self.noise


class Friedman3(_Circuit):
    """The phase shift of a circuit, arctan((x₂ x₃ - 1/(x₂ x₄)) / x₁), plus normal noise.

    Attacks lines and wide smoothers: the target is nearly flat, but for a steep fall at one edge.
    Source: Friedman, "Multivariate adaptive regression splines" (1991), with mlbench's noise.
    """

    noise: float = noise_param(0.1, signal=0.3)

    def normal_target(self, X: Floats) -> tuple[Floats, float]:
        return np.arctan2(self._reactance(X), X[:, 0]), self.noise


class _Additive(NormalRegression):
    """Uniform features, the first few of which each add a term to a signal of variance 1."""

    informative: int = dim_param(2, high=100, doc="number of features that matter")
    extra: int = extra_param(3)
    noise: float = noise_param(0.5)

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.random((n, self.informative + self.extra))


class Steps(_Additive):
    """A sum of step functions of single uniform features, with random heights, plus normal noise.

    Attacks smooth rules, which blur each jump, while trees can be exactly right. `sines` is its
    smooth counterpart. Source: ours.
    """

    levels: int = param(
        4, low=2, high=64, log=True, search=(2, 12), doc="number of levels along each feature"
    )
    seed: int = seed_param("the heights")

    def normal_target(self, X: Floats) -> tuple[Floats, float]:
        total = np.zeros(len(X))
        for x, heights in zip(X.T, self._heights, strict=False):
            total += heights.take((x * self.levels).astype(np.int64), mode="clip")
        return total / math.sqrt(self.informative), self.noise

    @cached_property
    def _heights(self) -> Floats:
        heights = stream(self.seed, "heights").standard_normal((self.informative, self.levels))
        heights -= heights.mean(axis=1, keepdims=True)
        return np.asarray(heights / heights.std(axis=1, keepdims=True))


class Sines(_Additive):
    """A sum of smooth waves along single uniform features, plus normal noise.

    Attacks lines, which find nothing, and trees, which need many steps to follow a curve.
    Source: ours.
    """

    periods: int = param(1, low=1, high=20, search=(1, 4), doc="number of waves along each feature")

    def normal_target(self, X: Floats) -> tuple[Floats, float]:
        waves = np.cos(2 * math.pi * self.periods * X[:, : self.informative])
        return waves @ (math.sqrt(2) * diagonal(self.informative)), self.noise


class Interactions(NormalRegression):
    """Products of pairs of standard normal features, beside their sum, plus normal noise.

    Attacks additive rules and greedy splits: no single feature says anything about a product.
    Source: ours.
    """

    pairs: int = param(2, low=1, high=100, log=True, search=(1, 10), doc="number of products")
    share: float = param(0.6, low=0, high=1, doc="share of the signal's variance in the products")
    extra: int = extra_param(2)
    noise: float = noise_param(0.5)

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.standard_normal((n, 2 * self.pairs + self.extra))

    def normal_target(self, X: Floats) -> tuple[Floats, float]:
        paired = X[:, : 2 * self.pairs]
        products = (paired[:, ::2] * paired[:, 1::2]) @ diagonal(self.pairs)
        sums = paired @ diagonal(2 * self.pairs)
        return math.sqrt(self.share) * products + math.sqrt(1 - self.share) * sums, self.noise


class SingleIndex(NormalRegression):
    """A curve along the main diagonal of standard normal features, plus normal noise.

    Attacks trees and additive rules, since the one direction that matters is oblique, and
    distances, which count all the others too. Source: ours.
    """

    dim: int = dim_param(6)
    link: Literal["sine", "tanh", "hinge", "square"] = param(
        "sine", doc="curve of the index t: √2 sin 1.5t, tanh 3t, 2 max(t, 0) or t²/√2"
    )
    noise: float = noise_param(0.5)

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.standard_normal((n, self.dim))

    def normal_target(self, X: Floats) -> tuple[Floats, float]:
        t = X @ diagonal(self.dim)
        match self.link:
            case "sine":
                return math.sqrt(2) * np.sin(1.5 * t), self.noise
            case "tanh":
                return np.tanh(3 * t), self.noise
            case "hinge":
                return 2 * np.maximum(t, 0), self.noise
            case "square":
                return t**2 / math.sqrt(2), self.noise


class Doppler(NormalRegression):
    """√(x (1 - x)) sin(2.1π / (x + 0.05)) on one uniform feature, plus normal noise.

    Attacks one bandwidth for the whole range: the wave is slow on the right, and ever faster
    towards the left. Source: Donoho and Johnstone, "Ideal spatial adaptation by wavelet shrinkage"
    (1994), here at random points.
    """

    noise: float = noise_param(0.1, signal=0.3)

    def _features(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.random((n, 1))

    def normal_target(self, X: Floats) -> tuple[Floats, float]:
        x = X[:, 0].clip(0, 1)
        return np.sqrt(x * (1 - x)) * np.sin(2.1 * math.pi / (x + 0.05)), self.noise
