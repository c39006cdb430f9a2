"""The base of the built-in modifiers, under which a Gaussian mixture stays one."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from arena import Component, GaussianMixture, InputError, Modifier, Splits, Strategy, param
from arena.arrays import Floats, Outputs
from arena.contracts.strategy import FiniteStrategy, unwrap

Parts = Sequence[Component]


class KeepsPrior(Modifier):
    """A modifier that leaves the classes' shares alone, unless it says otherwise."""

    def __post_init__(self) -> None:
        if not isinstance(self.base, Strategy):
            raise InputError(f"The base of {self.name} must be a strategy, not {self.base!r}.")

    def class_prior(self) -> float | Floats | None:
        return self.base.class_prior()

    @property
    def _is_on_table(self) -> bool:
        return isinstance(unwrap(self)[0], FiniteStrategy)


class MixtureModifier(KeepsPrior):
    """Keeps the Bayes error too, and turns a Gaussian mixture into another."""

    @abstractmethod
    def altered(self, parts: Parts) -> Parts:
        """The components of this strategy, given those of its base."""

    def bayes_error(self) -> float | None:
        return self.base.bayes_error()


class FeatureModifier(MixtureModifier):
    """Changes only x. Its formulas are another strategy's, at other rows and other rules."""

    @abstractmethod
    def _changed(self, rng: np.random.Generator, X: Floats) -> Floats:
        """New rows from X[..., d], each on its own."""

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Floats, Outputs]:
        X, y = self.base.sample(rng, n)
        return self._changed(rng, np.asarray(X)), y

    def alter_splits(self, rng: np.random.Generator, splits: Splits) -> Splits:
        X, X_test = (self._changed(rng, rows) for rows in (splits.X, splits.X_test))
        return replace(splits, X=X, X_test=X_test)

    def _knows_rows(self) -> Strategy | None:
        """The strategy that has the same y given x, at `_original_rows`."""
        return self.base

    def _original_rows(self, X: Floats) -> Floats:
        return X

    def _knows_rules(self) -> Strategy | None:
        """The strategy on which `_original_rules` score as the given rules do here."""
        return self._knows_rows()

    def _original_rules(self, w: Floats, b: Floats) -> tuple[Floats, Floats]:
        return w, b

    def posterior(self, X: Floats) -> Floats | None:
        known = self._knows_rows()
        return None if known is None else known.posterior(self._original_rows(X))

    def normal_target(self, X: Floats) -> tuple[Floats, Floats | float] | None:
        known = self._knows_rows()
        return None if known is None else known.normal_target(self._original_rows(X))

    def linear_error(self, w: Floats, b: Floats) -> Floats | None:
        known = self._knows_rules()
        return None if known is None else known.linear_error(*self._original_rules(w, b))

    def linear_class_errors(self, w: Floats, b: Floats) -> Floats | None:
        known = self._knows_rules()
        return None if known is None else known.linear_class_errors(*self._original_rules(w, b))

    def linear_auc(self, w: Floats) -> Floats | None:
        known, (slopes, _) = self._knows_rules(), self._original_rules(w, np.zeros(len(w)))
        return None if known is None else known.linear_auc(slopes)


class _Declared(GaussianMixture):
    parts: Parts = param()

    def components(self) -> Parts:
        return self.parts


def as_mixture(strategy: Strategy) -> GaussianMixture | None:
    """The same distribution as a Gaussian mixture, if it is one and doubles can hold it."""
    parts = _components(strategy)
    if parts is None:
        return None
    matrices = {id(part.covariance): np.asarray(part.covariance) for part in parts}.values()
    if any(matrix.ndim == 2 and _nearly_singular(matrix) for matrix in matrices):
        return None
    return _Declared(parts=parts)


def _nearly_singular(covariance: Floats) -> bool:
    """Such as very unequal scales after a rotation, whose small variances rounding has lost."""
    try:
        np.linalg.cholesky(covariance - 1e-10 * np.diag(np.diagonal(covariance)))
    except np.linalg.LinAlgError:
        return True
    return False


def _components(strategy: Strategy) -> Parts | None:
    if isinstance(strategy, GaussianMixture):
        return strategy.components() if type(strategy).sample is GaussianMixture.sample else None
    if isinstance(strategy, MixtureModifier) and (parts := _components(strategy.base)) is not None:
        return strategy.altered(parts)
    return None


def mapped(
    parts: Parts, move: Callable[[Floats], Floats], reshape: Callable[[Floats], Floats]
) -> Parts:
    """Components with new means, and new covariances made from variances [d] or a matrix."""
    ones = np.ones(np.size(parts[0].mean))
    distinct = {id(part.covariance): part.covariance for part in parts}
    reshaped = {key: reshape(ones * np.asarray(matrix)) for key, matrix in distinct.items()}
    return [
        replace(
            part, mean=move(ones * np.asarray(part.mean)), covariance=reshaped[id(part.covariance)]
        )
        for part in parts
    ]
