"""Gaussian mixtures: the author declares components, and all exact knowledge follows."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from arena.arrays import Floats, Integers
from arena.contracts.outputs import MAX_CLASSES, Classes
from arena.contracts.rules import sigmoid, softmax
from arena.contracts.strategy import Strategy
from arena.errors import ContractError
from arena.gaussian.normal import (
    equidistant_bayes_error,
    normal_cdf,
    planar_bayes_error,
    quadratic_bayes_error,
    shifted_bayes_error,
)

# Squares are expanded only for means within this many deviations of 0: beyond, digits cancel.
_FARTHEST_EXPANDED_MEAN = 1e3
_CHUNK_NUMBERS = 2**15  # temporaries of this size stay in the cache
_MOST_AUC_PAIRS = 4096  # of components; beyond, sampled test rows are cheaper


@dataclass(frozen=True)
class Component:
    """One normal distribution of class `label`, with `mean[d]`.

    `covariance` is one variance for all features, variances [d], or a matrix [d, d]. A row comes
    from this component with probability `weight` over the sum of all weights, of all classes.
    """

    label: int
    mean: ArrayLike
    covariance: ArrayLike = 1.0
    weight: float = 1.0


class GaussianMixture(Strategy):
    """A strategy whose classes are mixtures of normals. Only `components` is required.

    The labels of the components, counted from 0, say how many classes there are. The Bayes error
    is known for two components. With more they must share a covariance, and have their means in a
    plane, or be one for each class and all equally far apart. Otherwise a subclass may add it.

    The means in a plane must lie within a patch about 75 deviations square.

    Examples
    --------
    >>> class Sandwich(arena.GaussianMixture):
    ...     def components(self):
    ...         return [
    ...             arena.Component(0, mean=[-2, 0]),
    ...             arena.Component(0, mean=[2, 0]),
    ...             arena.Component(1, mean=[0, 0], covariance=[0.25, 1], weight=2),
    ...         ]
    """

    @abstractmethod
    def components(self) -> Sequence[Component]:
        """The components of all classes."""

    def output_space(self) -> Classes:
        return self._mixture.space

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        return self._mixture.sample(rng, n)

    def posterior(self, X: Floats) -> Floats:
        return self._mixture.posterior(X)

    def class_prior(self) -> float | Floats:
        shares = self._mixture.shares
        return float(shares[1]) if len(shares) == 2 else shares.copy()

    def linear_error(self, w: Floats, b: Floats) -> Floats | None:
        if self._mixture.space.count > 2:
            return None
        errors = self._mixture.linear_class_errors(w, b)
        return errors[:, 0] + errors[:, 1]

    def linear_class_errors(self, w: Floats, b: Floats) -> Floats | None:
        return self._mixture.linear_class_errors(w, b) if self._scores_linear_rules else None

    def linear_auc(self, w: Floats) -> Floats | None:
        return self._mixture.linear_auc(w) if self._scores_linear_rules else None

    def bayes_error(self) -> float | None:
        return self._mixture.bayes_error

    @property
    def _scores_linear_rules(self) -> bool:
        """A subclass that replaces or withdraws `linear_error` withdraws its relatives too."""
        inherited = type(self).linear_error is GaussianMixture.linear_error
        return inherited and self._mixture.space.count == 2

    @cached_property
    def _mixture(self) -> "_Mixture":
        return _Mixture(self.components())


class _Covariance:
    """A covariance as its square root: deviations [d], or a lower triangular matrix [d, d]."""

    def __init__(self, values: Floats, dimension: int) -> None:
        if values.shape not in ((), (dimension,), (dimension, dimension)):
            raise ContractError(
                f"a component has a mean of length {dimension} and a covariance of shape "
                f"{values.shape}; give one variance, {dimension} variances or a square matrix"
            )
        variances = np.diagonal(values) if values.ndim == 2 else np.full(dimension, values)
        if not (np.isfinite(values).all() and (variances > 0).all()):
            raise ContractError("a component's variances must be positive and finite")
        self.values, self.root = values, np.sqrt(variances)
        self.diagonal = values.ndim < 2 or np.count_nonzero(values) == dimension
        if not self.diagonal:
            if (np.abs(values - values.T) > 1e-8 * np.outer(self.root, self.root)).any():
                raise ContractError("a component's covariance is not symmetric")
            try:
                self.root = np.linalg.cholesky(values).astype(float, copy=False)
            except np.linalg.LinAlgError:
                raise ContractError("a component's covariance is not positive definite") from None

    @cached_property
    def inverse(self) -> Floats:
        return 1 / self.root if self.diagonal else np.asarray(np.linalg.inv(self.root), float)

    @property
    def log_volume(self) -> float:
        return float(np.log(self.root if self.diagonal else np.diagonal(self.root)).sum())

    @property
    def matrix_root(self) -> Floats:
        return np.diag(self.root) if self.diagonal else self.root

    @property
    def matrix_inverse(self) -> Floats:
        return np.diag(self.inverse) if self.diagonal else self.inverse

    def times(self, rows: Floats, factor: Floats) -> Floats:
        """rows[m, d] times `root` or `inverse`, or a transpose of them."""
        return rows * factor if self.diagonal else rows @ factor

    def whiten(self, rows: Floats) -> Floats:
        return self.times(rows, self.inverse.T)


class _Mixture:
    """C components as arrays, in order of class. Equal covariances are factored once."""

    def __init__(self, components: Sequence[Component]) -> None:
        parts = _checked(components)
        self.labels = np.array([part.label for part in parts], dtype=np.int64)
        self.means = np.array([np.atleast_1d(part.mean) for part in parts], dtype=float)
        self.weights = np.array([part.weight for part in parts], dtype=float)
        self.weights /= self.weights.sum()
        self.space = Classes(int(self.labels[-1]) + 1)
        self.members = np.eye(self.space.count)[:, self.labels]  # [K, C]
        self.shares = np.bincount(self.labels, self.weights).astype(float)
        self.dimension = self.means.shape[1]
        if not np.isfinite(self.means).all():
            raise ContractError("a component's mean has NaN or infinity")
        self.distinct: list[_Covariance] = []
        self.kinds = np.array([self._kind_of(part.covariance) for part in parts])
        self.covariances = [self.distinct[kind] for kind in self.kinds]
        self.shared = len(self.distinct) == 1
        self.diagonal = all(covariance.diagonal for covariance in self.distinct)
        self.log_heights = np.log(self.weights) - [kind.log_volume for kind in self.covariances]

    def _kind_of(self, covariance: ArrayLike) -> int:
        values = np.asarray(covariance, dtype=float)
        for kind, known in enumerate(self.distinct):
            if known.values is values or np.array_equal(known.values, values):
                return kind
        self.distinct.append(_Covariance(values, self.dimension))
        return len(self.distinct) - 1

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Integers]:
        picks = pick(rng, self.weights, n)
        X = np.empty((n, self.dimension))
        for rows in self._chunks(n):
            chunk, picked = rng.standard_normal(out=X[rows]), picks[rows]
            if not self.diagonal:
                for kind, covariance in enumerate(self.distinct):
                    own = slice(None) if self.shared else np.flatnonzero(self.kinds[picked] == kind)
                    chunk[own] = covariance.times(chunk[own], covariance.root.T)
            elif self._deviations is not None:
                chunk *= self._deviations.take(picked, axis=0)
            chunk += self.means.take(picked, axis=0)
        return X, self.labels.take(picks)

    @cached_property
    def _deviations(self) -> Floats | None:
        """[C, d] for diagonal covariances, or None if all are 1."""
        deviations = np.array([covariance.root for covariance in self.covariances])
        return None if (deviations == 1).all() else deviations

    def _chunks(self, n: int) -> list[slice]:
        size = max(_CHUNK_NUMBERS // max(self.dimension, len(self.labels)), 256)
        return [slice(start, start + size) for start in range(0, n, size)]

    def posterior(self, X: Floats) -> Floats:
        if self.space.count == 2:
            return self._chance_of_one(X)
        chances = np.empty((self.space.count, len(X)))
        for rows in self._chunks(len(X)):
            of_components = softmax(self._log_joint(X[rows]))
            one_each = len(of_components) == len(chances)
            chances[:, rows] = of_components if one_each else self.members @ of_components
        return chances.T

    def _chance_of_one(self, X: Floats) -> Floats:
        if self.shared and len(self.labels) == 2:
            _, slopes, offsets = self._polynomial
            return sigmoid(X @ slopes[1] + (offsets[1] - offsets[0]))
        posterior, zeros = np.empty(len(X)), int((self.labels == 0).sum())
        for rows in self._chunks(len(X)):
            joint = self._log_joint(X[rows])
            if len(joint) == 2:
                posterior[rows] = sigmoid(joint[1] - joint[0])
                continue
            joint -= joint.max(axis=0)
            # The floor keeps exp clear of subnormal numbers, which are a hundred times slower.
            np.exp(np.maximum(joint, -600, out=joint), out=joint)
            ones = joint[zeros:].sum(axis=0)
            posterior[rows] = ones / (ones + joint[:zeros].sum(axis=0))
        return posterior

    def _log_joint(self, X: Floats) -> Floats:
        """log P(component, x) [C, m], up to a term that all components share."""
        if self._expandable:
            curvatures, slopes, offsets = self._polynomial
            joint = slopes @ X.T
            if curvatures is not None:
                joint += curvatures @ np.square(X).T
            joint += offsets[:, None]
            return joint
        joint = np.zeros((len(self.labels), len(X)))
        if self._log_odds is not None:
            curvature, slope, offset = self._log_odds
            joint[1] = np.vecdot(X @ curvature, X) + X @ slope + offset
            return joint
        for k, covariance in enumerate(self.covariances):
            white = covariance.whiten(X - self.means[k])
            joint[k] = self.log_heights[k] - np.einsum("md,md->m", white, white) / 2
        return joint

    @cached_property
    def _expandable(self) -> bool:
        if self.shared or not self.diagonal:
            return self.shared
        reach = np.abs(self.means) / [covariance.root for covariance in self.covariances]
        return bool(reach.max() < _FARTHEST_EXPANDED_MEAN)

    @cached_property
    def _polynomial(self) -> tuple[Floats | None, Floats, Floats]:
        """`_log_joint` as coefficients of x² [C, d] (None if shared), of x [C, d] and of 1 [C]."""
        if self.shared:
            covariance, first = self.distinct[0], self.means[0]
            slopes = covariance.times(covariance.whiten(self.means - first), covariance.inverse)
            return None, slopes, self.log_heights - (slopes * (self.means + first)).sum(axis=1) / 2
        precisions = np.array([covariance.inverse**2 for covariance in self.covariances])
        slopes = precisions * self.means
        offsets = self.log_heights - (slopes * self.means).sum(axis=1) / 2
        # Only the least precision is shared out: a larger one would swamp the wide components.
        return (precisions.min(axis=0) - precisions) / 2, slopes, offsets

    @cached_property
    def _log_odds(self) -> tuple[Floats, Floats, float] | None:
        """Of two components, as a quadratic form: one product of matrices, where whitening takes
        two. None if digits would cancel."""
        if len(self.labels) > 2 or self.diagonal:
            return None
        roots = np.array([covariance.matrix_root for covariance in self.covariances])
        inverses = np.array([covariance.matrix_inverse for covariance in self.covariances])
        extents = np.abs(self.means) + np.linalg.norm(roots, axis=2)
        if (np.abs(inverses) @ extents.T).max() >= _FARTHEST_EXPANDED_MEAN:
            return None
        precisions = inverses.mT @ inverses
        slopes = np.vecdot(precisions, self.means[:, None])
        offsets = self.log_heights - np.vecdot(slopes, self.means) / 2
        return (precisions[0] - precisions[1]) / 2, slopes[1] - slopes[0], offsets[1] - offsets[0]

    def linear_class_errors(self, w: Floats, b: Floats) -> Floats:
        centres, spreads = self._scores(w, b)
        wrong = normal_cdf(centres / spreads * (1 - 2 * self.labels)[:, None])
        return np.asarray(wrong.T @ (self.members * self.weights).T)

    def linear_auc(self, w: Floats) -> Floats | None:
        zeros, ones = (np.flatnonzero(self.labels == label) for label in (0, 1))
        if len(zeros) * len(ones) > _MOST_AUC_PAIRS:
            return None
        centres, spreads = self._scores(w, np.zeros(len(w)))
        within, auc = self.weights / self.shares[self.labels], np.zeros(len(w))
        for one in ones:
            leads = (centres[one] - centres[zeros]) / np.hypot(spreads[one], spreads[zeros])
            auc += within[one] * (within[zeros] @ normal_cdf(leads))
        return auc

    def _scores(self, w: Floats, b: Floats) -> tuple[Floats, Floats]:
        """The mean and deviation [C, r] of w·x + b in each component, in a unit for each rule."""
        size = np.abs(w).max(axis=1)  # divided out, so that squares neither overflow nor vanish
        w, b = w / size[:, None], b / size
        turned = (kind.times(w, kind.root) for kind in self.distinct)
        spreads = np.sqrt([np.vecdot(rows, rows) for rows in turned])
        return self.means @ w.T + b, spreads[self.kinds]

    @cached_property
    def bayes_error(self) -> float | None:
        if len(self.labels) == 2:
            return self._bayes_error_of_two()
        if not self.shared:
            return None
        white = self.distinct[0].whiten(self.means - self.means[0])
        if len(white) == self.space.count:
            gaps = np.concatenate(
                [np.linalg.norm(white[:k] - white[k], axis=1) for k in range(len(white))]
            )
            if np.ptp(gaps) <= 1e-9 * gaps.max():
                return equidistant_bayes_error(float(gaps.mean()), self.weights)
        return planar_bayes_error(white, self.labels, self.weights)

    def _bayes_error_of_two(self) -> float | None:
        (first, second), prior = self.covariances, float(self.weights[1])
        gap = first.whiten(self.means[1] - self.means[0])
        if self.shared:
            return shifted_bayes_error(float(np.linalg.norm(gap)), prior)
        if self.diagonal:
            return quadratic_bayes_error(gap, (second.root / first.root) ** 2, prior)
        _, deviations, axes = np.linalg.svd(first.whiten(second.matrix_root.T))
        return quadratic_bayes_error(axes @ gap, np.square(deviations, dtype=float), prior)


def pick(rng: np.random.Generator, probabilities: Floats, n: int) -> Integers:
    """n independent indices into `probabilities`, which sum to 1."""
    if len(probabilities) == 2:
        return np.asarray(rng.random(n) < probabilities[1], dtype=np.int64)
    if (probabilities == probabilities[0]).all():
        return rng.integers(len(probabilities), size=n)
    return np.asarray(np.cumsum(probabilities[:-1]).searchsorted(rng.random(n), side="right"))


def _checked(components: Sequence[Component]) -> list[Component]:
    """The components of positive weight, in order of class."""
    parts = list(components)
    for part in parts:
        if part.label not in range(MAX_CLASSES):
            raise ContractError(
                f"a component has the label {part.label!r}; labels are 0 to {MAX_CLASSES - 1}"
            )
        if not 0 <= part.weight < np.inf:
            raise ContractError(f"a component has the weight {part.weight}; weights are 0 or more")
    shapes = sorted({np.atleast_1d(part.mean).shape for part in parts})
    if len(shapes) > 1 or any(len(shape) != 1 or shape == (0,) for shape in shapes):
        raise ContractError(f"the components' means have shapes {shapes}, not one shape (d,)")
    last = int(max([1, *(part.label for part in parts)]))
    parts = sorted((part for part in parts if part.weight > 0), key=lambda part: part.label)
    if absent := set(range(last + 1)) - {part.label for part in parts}:
        raise ContractError(
            f"components must give each class from 0 to {last} a component of positive weight, "
            f"but class {min(absent)} has none"
        )
    return parts
