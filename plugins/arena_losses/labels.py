"""Losses that judge a classifier's labels."""

from typing import Any

import numpy as np

import arena
from arena.arrays import Floats, Integers
from arena.contracts.loss import sum_by_part
from arena.errors import ParameterError


class ByClass(arena.Loss):
    """A rate in which each class counts the same, so that none may be absent."""

    def span(self, facts: arena.Facts) -> float:
        if facts.shares is not None and min(facts.shares) == 0:
            raise ParameterError("one of its classes never occurs")
        return 1.0

    def needs_every_class(self, facts: arena.Facts) -> bool:
        return not facts.knows_classes

    def fewest_classes(self, facts: arena.Facts) -> int:
        return 2

    def value_range(self) -> tuple[float, float]:
        return 0, 1


class BalancedError(ByClass, arena.CostLoss):
    """The mean of the classes' error rates, so that a rare class counts as much as a common one.

    It equals one minus scikit-learn's `balanced_accuracy_score`. A learner's labels are scored as
    they are: give it `decide: cheapest` to move its threshold for this loss.
    """

    def costs(self, shares: Floats) -> Floats:
        return (1 - np.eye(len(shares))) / (len(shares) * shares[:, None])

    def score(self, answers: arena.Answers, truth: arena.Truth) -> Floats:
        if truth.facts.knows_classes:
            return super().score(answers, truth)
        present = np.count_nonzero(truth.class_counts, axis=0)
        return np.asarray(self._error_rates(answers, truth).sum(axis=0) / present)

    def least_loss(self, truth: arena.Truth) -> float | None:
        return super().least_loss(truth) if truth.facts.knows_classes else None

    def part_pulls(self, answers: arena.Answers, truth: arena.Truth, parts: Integers) -> Floats:
        rates, counts = self._error_rates(answers, truth), truth.class_counts
        departures = (answers.predictions != truth.y) - rates[:, :, None]
        # A class's rows depart from their own mean, which hides one row's worth of their spread.
        weights = 1 / (len(counts) * np.maximum(counts - 1, 1))
        return sum_by_part(
            np.einsum("krm,krm,kr->rm", truth.indicators, departures, weights), parts
        )

    def _error_rates(self, answers: arena.Answers, truth: arena.Truth) -> Floats:
        """[K, r]"""
        mistakes = np.asarray(answers.predictions != truth.y, float)
        return np.asarray(np.vecdot(truth.indicators, mistakes) / np.maximum(truth.class_counts, 1))


class Cost(arena.CostLoss):
    """The mean cost of the decisions, in your own units.

    `[[0, 1], [5, 0]]` charges 1 for a false alarm and 5 for a miss. A learner's labels are scored
    as they are: give it `decide: cheapest` to move its threshold for these costs.
    """

    matrix: Any = arena.param(doc="A row for each true class, and a column for each class said.")

    def __post_init__(self) -> None:
        try:
            matrix = np.array(self.matrix, dtype=float)
        except (TypeError, ValueError):
            matrix = np.zeros(0)
        is_square = matrix.ndim == 2 and len(matrix) == matrix.shape[1] > 1
        if not (is_square and np.isfinite(matrix).all()):
            raise ParameterError(
                "'matrix' of cost must be a square table of numbers, such as [[0, 1], [5, 0]], "
                f"not {self.matrix!r}.",
                "matrix",
            )
        if not np.ptp(matrix, axis=1).any():
            raise ParameterError("In 'matrix' of cost, every decision costs the same.", "matrix")
        vars(self)["matrix"] = matrix.tolist()

    def costs(self, shares: Floats) -> Floats:
        return np.array(self.matrix)

    def supports_outputs(self, space: arena.OutputSpace) -> bool:
        return space == arena.Classes(len(self.matrix))

    def value_range(self) -> tuple[float, float]:
        return np.min(self.matrix), np.max(self.matrix)

    def usual_margin(self) -> float:
        """That of plain error, times the harmonic mean of what a wrong decision adds."""
        extra = self.matrix - np.min(self.matrix, axis=1, keepdims=True)
        return float(f"{0.005 / np.mean(1 / extra[extra > 0]):.2g}")

    def in_words(self) -> str:
        return "mean cost"
