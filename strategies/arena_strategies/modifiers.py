"""Modifiers: each wraps any strategy, and keeps what exact knowledge the mathematics allows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from arena import Classes, GaussianMixture, ParameterError, Splits, Strategy, param
from arena.arrays import Floats, Integers, Outputs, read_only
from arena_strategies._common import random_axes, seed_param
from arena_strategies._modifying import FeatureModifier, MixtureModifier, Parts, as_mixture, mapped


class LabelNoise(MixtureModifier):
    """Flips each label with a fixed probability, in all rows or in the training rows alone.

    Attacks rules that fit every row. A flip goes to any other class with equal chance, and all
    exact knowledge is kept. A numeric target is instead replaced by that of an unrelated row, after
    which it is no longer normal given x. With `rows: training`, learners are scored on the truth.
    """

    rate: float = param(0.1, low=0, high=0.5, search=(0, 0.4), doc="probability of a flip")
    rows: Literal["all", "training"] = param("all", search=False, doc="rows whose labels it flips")

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Outputs]:
        X, clean = self.base.sample(rng, n)
        y = np.array(clean, dtype=None if self._classes else float)
        flipped = np.flatnonzero(rng.random(n) < self.rate)
        if self._classes:
            y[flipped] = self._other_labels(rng, y[flipped])
        elif len(flipped):
            y[flipped] = self.base.sample(rng, len(flipped))[1]
        return X, y

    def test_distribution(self) -> Strategy:
        return super().test_distribution() if self.rows == "all" else self.base.test_distribution()

    def alter_splits(self, rng: np.random.Generator, splits: Splits) -> Splits:
        def noisy(y: Outputs, rows: Integers) -> Outputs:
            """A wrong number comes from one of the first `rows` of the same set."""
            if self._classes:
                wrong = self._other_labels(rng, y)
            else:
                wrong = np.take_along_axis(y, rng.integers(rows, size=y.shape), axis=1)
            return np.where(rng.random(y.shape) < self.rate, wrong, y)

        splits = replace(splits, y=noisy(splits.y, np.array(splits.y.shape[1])))
        if self.rows == "training":
            return splits
        return replace(
            splits, y_test=noisy(splits.y_test, (splits.units >= 0).sum(axis=1)[:, None])
        )

    def _other_labels(self, rng: np.random.Generator, y: Outputs) -> Outputs:
        steps = 1 if self._classes == 2 else rng.integers(1, self._classes, y.shape)
        return np.asarray((y + steps) % self._classes)

    def categorical_columns(self) -> Sequence[int]:
        return self.base.categorical_columns()

    def posterior(self, X: Floats) -> Floats | None:
        clean = self.base.posterior(X)
        return None if clean is None else self._flipped(clean)

    def normal_target(self, X: Floats) -> tuple[Floats, Floats | float] | None:
        return None if self.rate else self.base.normal_target(X)

    def bayes_error(self) -> float | None:
        # Up to a rate of ½, the likeliest class stays so.
        clean = self.base.bayes_error()
        return None if clean is None else float(1 - self._flipped(1 - clean))

    def class_prior(self) -> float | Floats | None:
        # A table is split before its labels are flipped, so `sampling: fixed` could not hold.
        clean = None if self._is_on_table else self.base.class_prior()
        return None if clean is None else self._flipped(clean)

    def linear_error(self, w: Floats, b: Floats) -> Floats | None:
        clean = self.base.linear_error(w, b)
        return None if clean is None else self._flipped(clean)

    def linear_class_errors(self, w: Floats, b: Floats) -> Floats | None:
        clean, prior = self.base.linear_class_errors(w, b), self.base.class_prior()
        if clean is None or prior is None:
            return None
        right = np.array([1 - prior, prior]) - clean
        return np.asarray((1 - self.rate) * np.asarray(clean) + self.rate * right[:, ::-1])

    def linear_auc(self, w: Floats) -> Floats | None:
        clean, prior = self.base.linear_auc(w), self.base.class_prior()
        if clean is None or prior is None:
            return None
        # The lead over ½ shrinks to the difference between the two labels' shares of true ones.
        ones = self._flipped(prior)
        kept = prior * ((1 - self.rate) / ones - self.rate / (1 - ones))
        return np.asarray(0.5 + kept * (np.asarray(clean) - 0.5))

    def _flipped(self, chance: float | Floats) -> Floats:
        """The probability of a label, from that before the flips."""
        stray = self.rate / (self._classes - 1)
        return np.asarray(stray + (1 - self.rate - stray) * np.asarray(chance))

    @cached_property
    def _classes(self) -> int:
        """0 for a numeric target."""
        space = self.output_space()
        return space.count if isinstance(space, Classes) else 0

    def altered(self, parts: Parts) -> Parts:
        chances = self._flipped(np.eye(self._classes)[0])
        return [
            replace(part, label=(part.label + step) % self._classes, weight=part.weight * chance)
            for step, chance in enumerate(chances)
            for part in parts
        ]


class NoiseFeatures(FeatureModifier):
    """Appends normal features that say nothing.

    Attacks rules that use every feature. The exact scores of linear rules are kept for Gaussian
    mixtures, and all other knowledge always.
    """

    count: int = param(10, low=0, high=1000, search=(0, 40), doc="number of added features")
    scale: float = param(
        1.0, low=1e-3, high=1e3, log=True, search=(0.1, 10), doc="deviation of an added feature"
    )

    def _changed(self, rng: np.random.Generator, X: Floats) -> Floats:
        return np.concatenate([X, rng.normal(0, self.scale, (*X.shape[:-1], self.count))], axis=-1)

    def categorical_columns(self) -> Sequence[int]:
        return self.base.categorical_columns()

    def _original_rows(self, X: Floats) -> Floats:
        return X[:, : X.shape[1] - self.count]

    def _knows_rules(self) -> Strategy | None:
        return self._with_one_added if self.count else self.base

    def _original_rules(self, w: Floats, b: Floats) -> tuple[Floats, Floats]:
        if not self.count:
            return w, b
        # To a linear rule, all the added features are as good as one.
        added = np.linalg.norm(w[:, -self.count :], axis=1)
        return np.column_stack([w[:, : -self.count], added]), b

    @cached_property
    def _with_one_added(self) -> GaussianMixture | None:
        return as_mixture(self.replace(count=1))

    def altered(self, parts: Parts) -> Parts:
        def widen(covariance: Floats) -> Floats:
            if covariance.ndim == 1:
                return np.append(covariance, np.full(self.count, self.scale**2))
            added = np.repeat([0, self.scale**2], [len(covariance), self.count])
            return np.pad(covariance, (0, self.count)) + np.diag(added)

        return mapped(parts, lambda mean: np.pad(mean, (0, self.count)), widen)


class Rotation(FeatureModifier):
    """Turns the features through an angle, in random planes that are perpendicular to each other.

    Attacks rules that rely on the axes, such as trees and naive Bayes. All exact knowledge is kept.
    """

    angle: float = param(45.0, low=0, high=90, doc="angle of the turn in degrees")
    seed: int = seed_param("the planes")

    def _changed(self, rng: np.random.Generator, X: Floats) -> Floats:
        if self._has_gaps:
            raise ParameterError(
                f"{self.name} would spread each missing value over its whole row. Rotate first, "
                "and add missing values after it."
            )
        return X @ self._matrix(X)

    @cached_property
    def _has_gaps(self) -> bool:
        return len(self.base.missing_columns()) > 0

    def _original_rows(self, X: Floats) -> Floats:
        return X @ self._matrix(X).T

    def _original_rules(self, w: Floats, b: Floats) -> tuple[Floats, Floats]:
        return w @ self._matrix(w).T, b

    def _matrix(self, rows: Floats) -> Floats:
        return _turn(self.seed, np.shape(rows)[-1], self.angle)

    def altered(self, parts: Parts) -> Parts:
        def turn(covariance: Floats) -> Floats:
            if covariance.ndim == 1 and np.ptp(covariance) == 0:
                return covariance
            full = np.diag(covariance) if covariance.ndim == 1 else covariance
            return self._matrix(full).T @ full @ self._matrix(full)

        return mapped(parts, lambda mean: mean @ self._matrix(mean), turn)


class Rescaling(FeatureModifier):
    """Changes the origin and the unit of each feature.

    Attacks distances, penalties and fixed tolerances. All exact knowledge is kept.
    """

    ratio: float = param(
        100.0,
        low=1e-6,
        high=1e6,
        log=True,
        search=(1e-3, 1e3),
        doc="last feature's factor over the first's, in geometric steps",
    )
    factor: float = param(
        1.0, low=1e-6, high=1e6, log=True, search=(1e-3, 1e3), doc="factor of the first feature"
    )
    shift: float = param(
        0.0, low=-1e3, high=1e3, search=(-10, 10), doc="amount added before scaling"
    )

    def _changed(self, rng: np.random.Generator, X: Floats) -> Floats:
        return self._moved(X)

    def _original_rows(self, X: Floats) -> Floats:
        original = X / self._factors(X)
        original -= self.shift
        return original

    def _original_rules(self, w: Floats, b: Floats) -> tuple[Floats, Floats]:
        slopes = w * self._factors(w)
        return slopes, b + self.shift * slopes.sum(axis=1)

    def _factors(self, rows: Floats) -> Floats:
        return self.factor * self.ratio ** np.linspace(0, 1, np.shape(rows)[-1])

    def _moved(self, rows: Floats) -> Floats:
        moved = np.add(rows, self.shift, dtype=float)
        moved *= self._factors(rows)
        return moved

    def altered(self, parts: Parts) -> Parts:
        def scale(covariance: Floats) -> Floats:
            factors = self._factors(covariance)
            return covariance * factors * (factors if covariance.ndim == 1 else factors[:, None])

        return mapped(parts, self._moved, scale)


class Outliers(FeatureModifier):
    """Adds loud normal noise to every feature of a few rows, which keep their y.

    Attacks sample means, covariances and standardising. The prior is always kept, and the
    posterior and the exact scores of linear rules for Gaussian mixtures. The Bayes error is lost,
    and a numeric target is no longer normal given x.
    """

    rate: float = param(0.05, low=0, high=0.5, search=(0, 0.3), doc="probability of an outlier")
    scale: float = param(
        20.0, low=0.1, high=1e4, log=True, search=(1, 1e3), doc="deviation of the added noise"
    )

    def _changed(self, rng: np.random.Generator, X: Floats) -> Floats:
        spoilt, wild = np.array(X, dtype=float), rng.random(X.shape[:-1]) < self.rate
        spoilt[wild] += rng.normal(0, self.scale, (np.count_nonzero(wild), X.shape[-1]))
        return spoilt

    def bayes_error(self) -> float | None:
        return None if self.rate else self.base.bayes_error()

    def _knows_rows(self) -> Strategy | None:
        return self._as_mixture if self.rate else self.base

    @cached_property
    def _as_mixture(self) -> GaussianMixture | None:
        return as_mixture(self)

    def altered(self, parts: Parts) -> Parts:
        def blur(covariance: Floats) -> Floats:
            return covariance + self.scale**2 * (covariance.ndim == 1 or np.eye(len(covariance)))

        groups = (parts, 1 - self.rate), (mapped(parts, np.asarray, blur), self.rate)
        return [
            replace(part, weight=part.weight * rate) for group, rate in groups for part in group
        ]


@lru_cache(maxsize=4)
def _turn(seed: int, dimension: int, degrees: float) -> Floats:
    axes, paired = random_axes(seed, dimension), dimension // 2
    first, second = axes[:, :paired], axes[:, paired : 2 * paired]
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turned = np.hstack([cos * first + sin * second, cos * second - sin * first])
    return read_only(np.hstack([turned, axes[:, 2 * paired :]]) @ axes.T)
