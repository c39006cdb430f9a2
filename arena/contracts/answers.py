"""What a loss is computed from: a rule's answers, and the truth about the test rows."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Flags, Floats, Integers, Outputs, frozen, read_only, take
from arena.contracts.outputs import TWO_CLASSES, Classes, OutputSpace
from arena.contracts.rules import CompositeRule, LinearRegressionRule, LinearRule, Rule
from arena.contracts.strategy import Facts
from arena.errors import ContractError

Value = TypeVar("Value")

# Probabilities in single precision sum to 1 only this well.
_SUM_TOLERANCE = 1e-4


class MissingAnswerError(ContractError):
    """A loss asked a rule for a kind of answer that it does not give."""


class Answers:
    """What r fitted models say about their test rows X[r, m, d].

    Each kind of answer is computed when a loss first reads it, and checked. It is read-only.
    """

    def __init__(self, rule: Rule, X: Floats, space: OutputSpace = TWO_CLASSES) -> None:
        if not hasattr(rule, "predict"):
            raise ContractError(
                f"fit returned {type(rule).__name__}, not a rule with a predict method"
            )
        if isinstance(rule, LinearRule | LinearRegressionRule):
            rule.check(len(X), X.shape[2])
        self.rule, self.X, self.space = rule, read_only(X), space

    @cached_property
    def predictions(self) -> Outputs:
        """[r, m]: labels, which are booleans for two classes, or numbers."""
        if isinstance(self.rule, CompositeRule):
            return self._of_pieces(self.rule, "predictions")
        said = self.space.checked(self._ask("predict"), "predict")
        return frozen(said.astype(bool, copy=False) if self.space == TWO_CLASSES else said)

    @cached_property
    def probabilities(self) -> Floats:
        """[r, m, K]"""
        if isinstance(self.rule, CompositeRule):
            return self._of_pieces(self.rule, "probabilities")
        if not (isinstance(self.space, Classes) and hasattr(self.rule, "predict_proba")):
            raise MissingAnswerError("it gives no probabilities")
        values = self._ask("predict_proba", self.space.count).astype(float, copy=False)
        totals = np.einsum("rmk->rm", values)
        if not (values.min() >= -_SUM_TOLERANCE and np.abs(totals - 1).max() <= _SUM_TOLERANCE):
            raise ContractError(
                "predict_proba returned NaN, a negative number, or rows that do not sum to 1"
            )
        return frozen(values)

    @cached_property
    def scores(self) -> Floats:
        """What ranks the rows: [r, m] for class 1 of two, and otherwise the probabilities."""
        if self.space != TWO_CLASSES:
            return self.probabilities
        if isinstance(self.rule, CompositeRule):
            return self._of_pieces(self.rule, "scores")
        if not hasattr(self.rule, "decision_function"):
            if not hasattr(self.rule, "predict_proba"):
                raise MissingAnswerError("it gives neither scores nor probabilities")
            return self.probabilities[:, :, 1]
        values = self._ask("decision_function").astype(float, copy=False)
        if np.isnan(values).any():
            raise ContractError("decision_function returned NaN")
        return frozen(values)

    def _ask(self, method: str, *classes: int) -> NDArray[Any]:
        X, rule = self.X, self.rule
        # A constant rule is one whose weights are 0, and 0 times a missing value would be NaN.
        is_affine = isinstance(rule, LinearRule | LinearRegressionRule)
        if is_affine and not rule.w.any() and np.isnan(X).any():  # type: ignore[attr-defined]
            X = np.nan_to_num(X)
        values = np.asarray(getattr(rule, method)(X))
        if values.shape != (expected := (*self.X.shape[:2], *classes)):
            raise ContractError(f"{method} returned shape {values.shape}, not {expected}")
        return values

    def _of_pieces(self, rule: CompositeRule, kind: str) -> NDArray[Any]:
        joined = rule.gather(self.X, lambda piece, X: getattr(Answers(piece, X, self.space), kind))
        return frozen(joined)


@dataclass(frozen=True, eq=False)
class Truth:
    """What is known about the m test rows of each of r replications."""

    y: Outputs  # [r, m]
    facts: Facts
    # Given each x, if the strategy knows: the chance of each class [K, r, m], or the mean and the
    # deviation of a normal target [2, r, m].
    conditional: Floats | None = None
    # [r, m] False for padding, where test sets differ in size.
    counted: Flags | None = None
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        # All learners and losses share these, so a loss that works in place must fail.
        for name in ("y", "conditional", "counted"):
            if (values := getattr(self, name)) is not None:
                vars(self)[name] = frozen(np.asarray(values))

    @cached_property
    def indicators(self) -> Floats:
        """[K, r, m]: 1 for each row's class, and 0 for padding."""
        found = self.y == np.arange(self.facts.classes or 0)[:, None, None]
        return frozen((found if self.counted is None else found & self.counted).astype(float))

    @property
    def chances(self) -> Floats:
        """[K, r, m]: the posterior where it is known, which takes the labels' noise out of a loss.
        Otherwise the `indicators`."""
        return self.indicators if self.conditional is None else self.conditional

    @cached_property
    def class_counts(self) -> Floats:
        """[K, r]"""
        return frozen(self.indicators.sum(axis=2))

    @cached_property
    def sizes(self) -> Integers:
        """[r]: the rows that count."""
        if self.counted is None:
            return frozen(np.full(len(self.y), self.y.shape[1]))
        return frozen(self.counted.sum(axis=1))

    def mean(self, values: Floats) -> Floats:
        """[r]: the mean of values[r, m] over the rows that count."""
        kept = values if self.counted is None else np.where(self.counted, values, 0)
        return np.asarray(kept.sum(axis=1) / self.sizes)

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """`compute()`, kept for the next learner that is scored on these rows."""
        if key not in self._memo:
            self._memo[key] = compute()
        value: Value = self._memo[key]
        return value

    def of(self, replications: Integers) -> "Truth":
        """The truth of some replications, in increasing order."""
        if len(replications) == len(self.y):
            return self
        return Truth(
            take(self.y, replications),
            self.facts,
            None if self.conditional is None else self.conditional[:, replications],
            None if self.counted is None else take(self.counted, replications),
        )
