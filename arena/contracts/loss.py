"""What the author of a loss implements, and the two default losses."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from arena.arrays import Floats, Integers
from arena.contracts.answers import Answers, Truth
from arena.contracts.outputs import Classes, OutputSpace, Reals
from arena.contracts.params import Configurable, param
from arena.contracts.rules import LinearRegressionRule, LinearRule
from arena.contracts.strategy import Facts, Strategy, checked_linear, checked_normal

# A table's rows are dealt into this many parts, to see how much a loss depends on their draw.
PARTS = 64


class Loss(Configurable, ABC):
    """How bad a fitted model is on its test rows. Lower is better.

    `span` and `score` are required. For a mean over rows, `RowLoss` is shorter.

    For a numeric target, divide by `facts.variance` or `facts.absolute_deviation`, so that cases
    are comparable, and bound each fit with `largest_loss`, so that there are intervals.
    """

    @abstractmethod
    def span(self, facts: Facts) -> float | None:
        """The worst loss that a model can have on such a case, minus the best.

        The intervals allow for rare bad fits of that size. None says that there is no bound, and
        then there are estimates but no intervals. Raise `ParameterError` to refuse the case.
        """

    @abstractmethod
    def score(self, answers: Answers, truth: Truth) -> Floats:
        """The loss [r] of each model. Rows where `truth.counted` is False must not count."""

    def supports_outputs(self, space: OutputSpace) -> bool:
        """Whether it can score such a y. By default, any number of classes."""
        return isinstance(space, Classes)

    def needs_every_class(self, facts: Facts) -> bool:
        """Whether it is undefined on test rows that lack a class. It is never shown those."""
        return False

    def fewest_classes(self, facts: Facts) -> int:
        """The classes that an inner fold must hold for a selector to compare learners on it."""
        return (facts.classes or 0) if self.needs_every_class(facts) else 0

    def value_range(self) -> tuple[float, float]:
        """The lowest and the highest loss on any case. No printed bound leaves them."""
        return -math.inf, math.inf

    def usual_margin(self) -> float:
        """The difference that is too small to matter, unless a tournament sets `margin`."""
        return 0.005

    def largest_loss(self) -> float:
        """A fit that does worse counts as this bad."""
        return math.inf

    def in_words(self) -> str:
        """What a report calls the measure."""
        return self.name.replace("_", " ")

    def score_origin(self) -> float | None:
        """For a score where higher is better, the number c for which the score is c - loss."""
        return None

    def target_unit(self, facts: Facts) -> float:
        """What a loss of 1 is in the target's own units."""
        return 1.0

    def exact_loss(self, rule: Any, strategy: Strategy, facts: Facts) -> Floats | None:
        """The loss [r] without test rows, and NaN where it is not known.

        It is asked about a `LinearRule` for two classes, and a `LinearRegressionRule` for numbers.
        """
        return None

    def least_loss(self, truth: Truth) -> float | None:
        """The loss of the best possible model, on many rows whose `conditional` is known."""
        return None

    def bounded_share(self, answers: Answers, truth: Truth) -> Floats | None:
        """[r]: the share of test rows whose loss a bound has cut short."""
        return None

    def part_pulls(self, answers: Answers, truth: Truth, parts: Integers) -> Floats:
        """[r, PARTS]: how far each part of a table pulls the loss. parts[r, m] has each row's.

        By default the loss is computed again without each part, which is slow.
        """
        counted = np.ones(parts.shape, bool) if truth.counted is None else truth.counted
        whole, pulls = self.score(answers, truth), np.zeros((len(parts), PARTS))
        for part in np.unique(parts[counted]).tolist():
            kept = counted & (parts != part)
            usable = kept.any(axis=1)
            if self.needs_every_class(truth.facts):
                usable &= (truth.indicators * kept).any(axis=2).all(axis=0)
            rest = Truth(truth.y, truth.facts, counted=np.where(usable[:, None], kept, counted))
            pulls[:, part] = (whole - self.score(answers, rest)) * rest.sizes / truth.sizes
        shares = sum_by_part(counted / truth.sizes[:, None], parts)
        return np.asarray(pulls - shares * pulls.sum(axis=1, keepdims=True))


class RowLoss(Loss):
    """A loss that is a mean over the test rows. `span` and `per_row` are required.

    Examples
    --------
    >>> class Mistakes(arena.RowLoss):
    ...     def span(self, facts):
    ...         return 1.0
    ...
    ...     def per_row(self, answers, y, facts):
    ...         return answers.predictions != y
    """

    @abstractmethod
    def per_row(self, answers: Answers, y: Any, facts: Facts) -> Floats:
        """[r, m]: each row's loss, if y[r, m] is the truth."""

    def score(self, answers: Answers, truth: Truth) -> Floats:
        if truth.conditional is None or truth.facts.classes is None:
            return truth.mean(self.per_row(answers, truth.y, truth.facts))
        total = np.zeros(len(truth.y))
        for label, chance in enumerate(truth.conditional):
            supposed = np.full(truth.y.shape, label)
            total += truth.mean(chance * self.per_row(answers, supposed, truth.facts))
        return total

    def part_pulls(self, answers: Answers, truth: Truth, parts: Integers) -> Floats:
        losses = np.asarray(self.per_row(answers, truth.y, truth.facts), float)
        pulls = (losses - truth.mean(losses)[:, None]) / truth.sizes[:, None]
        return sum_by_part(pulls if truth.counted is None else pulls * truth.counted, parts)


class CostLoss(RowLoss):
    """A loss that charges for each decision by a matrix. Only `costs` is required.

    Examples
    --------
    >>> class DearMiss(arena.CostLoss):
    ...     def costs(self, shares):
    ...         return np.array([[0.0, 1.0], [5.0, 0.0]])
    """

    @abstractmethod
    def costs(self, shares: Floats) -> Floats:
        """[K, K]: the cost of a row of class i that is said to be j, if classes have shares[K].

        Shares that a strategy does not declare are given as equal.
        """

    def span(self, facts: Facts) -> float:
        ranges = np.ptp(self._costs(facts), axis=1)
        return float(ranges.max() if facts.shares is None else ranges @ facts.shares)

    def per_row(self, answers: Answers, y: Any, facts: Facts) -> Floats:
        return np.asarray(self._costs(facts)[y, answers.predictions.astype(np.int64, copy=False)])

    def score(self, answers: Answers, truth: Truth) -> Floats:
        base, regrets = truth.once(self, lambda: self._regrets(truth))
        said = answers.predictions
        if said.dtype == bool:
            # Products are quicker than a choice that the processor cannot foresee.
            chosen = np.vecdot(said, regrets[1]) + np.vecdot(~said, regrets[0])
            return np.asarray(base + chosen / truth.sizes)
        chosen = np.take_along_axis(regrets, said[None], axis=0)[0]
        return np.asarray(base + chosen.sum(axis=1) / truth.sizes)

    def exact_loss(self, rule: LinearRule, strategy: Strategy, facts: Facts) -> Floats | None:
        if (sloped := rule.w.any(axis=1)).all():
            return self._of_sloped(rule.w, rule.b, strategy, facts)
        loss = np.full(len(rule.b), np.nan)
        if facts.shares is not None:
            loss[~sloped] = (facts.shares @ self._costs(facts))[(rule.b[~sloped] > 0).astype(int)]
        if sloped.any():
            loss[sloped] = self._of_sloped(rule.w[sloped], rule.b[sloped], strategy, facts)
        return loss

    def least_loss(self, truth: Truth) -> float | None:
        return float(self._regrets(truth)[0].mean())

    def _costs(self, facts: Facts) -> Floats:
        count = facts.classes or 0
        return self.costs(np.asarray(facts.shares or [1 / count] * count))

    def _is_plain(self, facts: Facts) -> bool:
        if type(self).costs is Error.costs:
            return True
        # Where the shares are not known, equal ones would make balanced costs look plain.
        uneven = np.arange(1, (facts.classes or 0) + 1)
        costs = self.costs(np.asarray(facts.shares or uneven / uneven.sum()))
        return np.array_equal(costs, 1 - np.eye(len(uneven)))

    def _regrets(self, truth: Truth) -> tuple[Floats, Floats]:
        """The loss [r] of the best decisions, and what each decision [K, r, m] adds to a row's."""
        facts = truth.facts
        chances = truth.chances
        regrets = (self._costs(facts).T @ chances.reshape(len(chances), -1)).reshape(chances.shape)
        least = regrets.min(axis=0)
        regrets -= least
        if truth.conditional is None or facts.bayes_error is None or not self._is_plain(facts):
            return least.sum(axis=1) / truth.sizes, regrets
        # The Bayes rule is a control variate: its known error replaces its score on these rows.
        return np.full(len(least), facts.bayes_error), regrets

    def _of_sloped(self, w: Floats, b: Floats, strategy: Strategy, facts: Facts) -> Floats:
        if "linear_error" in facts.linear_formulas and self._is_plain(facts):
            return checked_linear(strategy, "linear_error", w, b)
        if "linear_class_errors" not in facts.linear_formulas or facts.shares is None:
            return np.full(len(b), np.nan)
        errors = checked_linear(strategy, "linear_class_errors", w, b)
        costs = self._costs(facts)
        right = costs.diagonal()
        return np.asarray(right @ facts.shares + errors @ (costs[[0, 1], [1, 0]] - right))


class Error(CostLoss):
    """The share of rows that are misclassified. The default loss for classes.

    It equals one minus scikit-learn's `accuracy_score`.
    """

    def costs(self, shares: Floats) -> Floats:
        return 1 - np.eye(len(shares))

    def span(self, facts: Facts) -> float:
        return 1.0

    def value_range(self) -> tuple[float, float]:
        return 0, 1

    def in_words(self) -> str:
        return "error rate"


class ResidualLoss(RowLoss):
    """A regression loss in units of the best constant's, with a cap on each fit's.

    Without the unit, the largest regret would belong to the case with the largest numbers. Without
    the cap, least squares near n = d has an infinite expected loss.
    """

    cap: float = param(4.0, low=1, high=1e6, doc="The most that one fit can lose.")

    @abstractmethod
    def of_residuals(self, residuals: Floats) -> Floats:
        """Each row's loss in the target's own units."""

    @abstractmethod
    def of_normal(self, bias: Floats, deviation: Floats) -> Floats:
        """The mean of `of_residuals` for normal residuals."""

    def per_row(self, answers: Answers, y: Any, facts: Facts) -> Floats:
        with np.errstate(over="ignore"):
            return self.of_residuals(answers.predictions - y) / self.target_unit(facts)

    def score(self, answers: Answers, truth: Truth) -> Floats:
        if truth.conditional is None:
            return super().score(answers, truth)
        mean, deviation = truth.conditional
        with np.errstate(over="ignore"):
            losses = self.of_normal(answers.predictions - mean, deviation)
        return truth.mean(losses) / self.target_unit(truth.facts)

    def exact_loss(
        self, rule: LinearRegressionRule, strategy: Strategy, facts: Facts
    ) -> Floats | None:
        # Squares of larger weights overflow. Test rows will find such a fit capped.
        if not facts.linear_formulas or max(np.abs(rule.w).max(), np.abs(rule.b).max()) > 1e100:
            return None
        returned = strategy.linear_residuals(rule.w, rule.b)
        mean, deviation = checked_normal(returned, len(rule.b), "linear_residuals")
        return self.of_normal(mean, deviation) / self.target_unit(facts)

    def least_loss(self, truth: Truth) -> float | None:
        assert truth.conditional is not None
        deviation = truth.conditional[1]
        return float(self.of_normal(0 * deviation, deviation).mean()) / self.target_unit(
            truth.facts
        )

    def span(self, facts: Facts) -> float:
        return self.cap

    def largest_loss(self) -> float:
        return self.cap

    def value_range(self) -> tuple[float, float]:
        return 0, self.cap

    def supports_outputs(self, space: OutputSpace) -> bool:
        return isinstance(space, Reals)

    def usual_margin(self) -> float:
        return 0.01


class SquaredError(ResidualLoss):
    """The mean squared error over the target's variance: 1 − R². The default loss for numbers.

    It equals scikit-learn's `mean_squared_error` over the case's `scale`, up to the cap.
    """

    def of_residuals(self, residuals: Floats) -> Floats:
        return np.square(residuals)

    def of_normal(self, bias: Floats, deviation: Floats) -> Floats:
        return np.square(bias) + np.square(deviation)

    def target_unit(self, facts: Facts) -> float:
        return facts.variance

    def in_words(self) -> str:
        return "relative squared error"


def default_loss(space: OutputSpace) -> Loss:
    return Error() if isinstance(space, Classes) else SquaredError()


def sum_by_part(values: Floats, parts: Integers) -> Floats:
    """[r, PARTS]: the sums of values[r, m] within the parts[r, m] of a table."""
    bins = np.arange(len(parts))[:, None] * PARTS + parts
    return np.asarray(np.bincount(bins.ravel(), values.ravel(), len(parts) * PARTS), float).reshape(
        -1, PARTS
    )
