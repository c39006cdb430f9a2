"""What a fit returns: r models that answer side by side."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Floats, Integers, Labels, Outputs, read_only
from arena.errors import ContractError

Owner = TypeVar("Owner")


class Rule(Protocol):
    """r fitted models. Model i answers for X[i].

    Classifiers may have two more methods, which mean what they do in scikit-learn:
    `predict_proba(X)` gives [r, m, K], and for two classes `decision_function(X)` gives [r, m].
    """

    def predict(self, X: Floats) -> Outputs:
        """Labels or numbers [r, m] for X[r, m, d]."""


def remembered(method: Callable[[Owner, Floats], Floats]) -> Callable[[Owner, Floats], Floats]:
    """Keeps a method's last result, so that labels, scores and probabilities can share their work.

    It is reused only for the very same read-only X, which is how losses ask. Do not change it.
    """
    key = f"_last_{method.__name__}"

    @wraps(method)
    def remembering(self: Owner, X: Floats) -> Floats:
        asked, result = vars(self).get(key, (None, None))
        if asked is not X:
            result = method(self, X)
            if isinstance(X, np.ndarray) and not X.flags.writeable:
                vars(self)[key] = X, result
        return np.asarray(result)

    return remembering


@dataclass(frozen=True)
class _Affine:
    w: Floats
    b: Floats

    def check(self, replications: int, dimension: int) -> None:
        """Refuse a wrong shape, and NaN, which would pass for "always 0"."""
        name, shapes = type(self).__name__, (self.w.shape, self.b.shape)
        if shapes != (expected := ((replications, dimension), (replications,))):
            raise ContractError(f"{name} has w and b of shapes {shapes}, not {expected}")
        if not np.isfinite(self.w).all() or np.isnan(self.b).any():
            raise ContractError(f"{name} has NaN or infinity in w, or NaN in b")

    @remembered
    def _products(self, X: Floats) -> Floats:
        return (X @ self.w[:, :, None])[:, :, 0]


class LinearRule(_Affine):
    """Says 1 where `w·x + b > 0`, for w[r, d] and b[r]. Scored exactly where that is possible.

    Examples
    --------
    >>> rule = arena.LinearRule(np.array([[1.0, -1.0]]), np.array([0.0]))
    >>> rule.predict(np.array([[[2.0, 1.0], [1.0, 2.0]]])).tolist()
    [[True, False]]
    """

    def predict(self, X: Floats) -> Labels:
        return self._products(X) > -self.b[:, None]

    def decision_function(self, X: Floats) -> Floats:
        return self._products(X) + self.b[:, None]


class LogOddsRule(LinearRule):
    """A `LinearRule` whose `w·x + b` is the log-odds of class 1, so that it has probabilities."""

    def predict_proba(self, X: Floats) -> Floats:
        return two_class_probabilities(sigmoid(self.decision_function(X)))


class LinearRegressionRule(_Affine):
    """Predicts the number `w·x + b`, for w[r, d] and b[r]."""

    def predict(self, X: Floats) -> Floats:
        return self._products(X) + self.b[:, None]


class LogitRule(ABC):
    """K classes, from their log-probabilities up to a constant. A tie goes to the lowest label."""

    @abstractmethod
    def logits(self, X: Floats) -> Floats:
        """[r, K, m], and -inf for a class that cannot occur. Mark it `@remembered`."""

    def predict(self, X: Floats) -> Labels:
        return likeliest(self.logits(X))

    def predict_proba(self, X: Floats) -> Floats:
        return softmax(self.logits(X).copy()).mT


@dataclass(frozen=True)
class SoftmaxRule(LogitRule):
    """K classes whose log-probabilities are `w·x + b` plus a constant, for w[r, K, d] and b[r, K].

    A class that cannot occur has b = -inf. A tie goes to the lowest label.
    """

    w: Floats
    b: Floats

    @remembered
    def logits(self, X: Floats) -> Floats:
        is_constant = not self.w.any()  # Then X is not read, and may have missing values.
        logits = np.zeros((*self.b.shape, X.shape[1])) if is_constant else self.w @ X.mT
        logits += self.b[:, :, None]
        return logits


@dataclass(frozen=True)
class CompositeRule:
    """A batch whose replications have rules of different kinds. Each is scored in its best way."""

    # Each rule with the replications that it answers for. Together they cover the batch once.
    pieces: Sequence[tuple[Integers, Rule]]
    # Whole numbers [r] about each fit, stored beside its loss.
    notes: Mapping[str, Integers] = field(default_factory=dict)

    def predict(self, X: Floats) -> Outputs:
        return self.gather(X, lambda rule, own: rule.predict(own))

    def predict_proba(self, X: Floats) -> Floats:
        return self.gather(X, lambda rule, own: rule.predict_proba(own))

    def gather(self, X: Floats, ask: Callable[[Any, Floats], Any]) -> NDArray[Any]:
        """`ask(rule, its part of X)` for each piece, in the order of the replications."""
        answers = [ask(rule, read_only(X[rows])) for rows, rule in self.pieces]
        order = np.concatenate([rows for rows, _ in self.pieces]).argsort()
        return np.concatenate(answers)[order]


def is_linear(rule: Rule) -> bool:
    """Whether its `w` and `b` say all about it. A subclass may predict something else."""
    kind = type(rule)
    return (
        isinstance(rule, LinearRule)
        and kind.predict is LinearRule.predict
        and getattr(kind, "decision_function", None) is LinearRule.decision_function
    )


def sigmoid(log_odds: Floats) -> Floats:
    """The probabilities that have these log-odds.

    Examples
    --------
    >>> arena.sigmoid(np.zeros(1)).tolist()
    [0.5]
    """
    odds_against = np.negative(log_odds)
    with np.errstate(over="ignore"):
        np.exp(odds_against, out=odds_against)
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


def softmax(logits: Floats) -> Floats:
    """Turns logits[..., K, m] into probabilities, in place.

    Classes come before rows, because NumPy reduces a short last axis many times more slowly.

    Examples
    --------
    >>> arena.softmax(np.zeros((2, 1))).tolist()
    [[0.5], [0.5]]
    """
    logits -= logits.max(axis=-2, keepdims=True)
    # Subnormal numbers are a hundred times slower, and exp(-inf) stays an exact 0.
    if logits.min(initial=0) < -600:
        logits[logits < -600] = -np.inf
    np.exp(logits, out=logits)
    logits /= logits.sum(axis=-2, keepdims=True)
    return logits


def likeliest(logits: Floats) -> Integers:
    """`logits[..., K, m].argmax(axis=-2)`, which NumPy would find one row at a time."""
    count = logits.shape[-2]
    # NaN is below nothing, so it gives class 0.
    marks = (~(logits < logits.max(axis=-2, keepdims=True))).view(np.uint8)
    marks *= np.arange(count, 0, -1, dtype=np.uint8)[:, None]
    return np.asarray(count - marks.max(axis=-2), np.int64)


def two_class_probabilities(ones: Floats) -> Floats:
    """[..., m, 2], from the probabilities of class 1."""
    both = np.empty((*ones.shape[:-1], 2, ones.shape[-1]))
    np.subtract(1, ones, out=both[..., 0, :])
    both[..., 1, :] = ones
    return both.mT
