"""A learner whose labels are the cheapest decisions under its own probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from arena.arrays import Floats, Integers, Labels, Outputs
from arena.contracts.answers import Answers
from arena.contracts.learner import Learner
from arena.contracts.loss import CostLoss, Error, Loss
from arena.contracts.outputs import TWO_CLASSES, Classes, OutputSpace
from arena.contracts.params import param
from arena.contracts.rules import LogOddsRule, Rule
from arena.wrappers.wrapper import LinearBoundary, Wrapper, by_piece


class Cheapest(Wrapper):
    """Says the class of least expected cost, by the probabilities of `learner`.

    In a tournament the costs are those of its first loss that has any. Balanced error takes the
    classes' shares from the training set.

    Parameters
    ----------
    learner
        An `arena.Learner` or a scikit-learn classifier, with probabilities.
    loss
        The `arena.CostLoss` whose costs decide, where no tournament has one.

    Examples
    --------
    >>> from arena_learners import LDA
    >>> careful = arena.Cheapest(learner=LDA())
    """

    loss: CostLoss = param(Error(), doc="The loss whose costs decide.")

    def declare(self, inner: dict[str, Any]) -> dict[str, Any]:
        return inner | {"decide": "cheapest"}

    def supports_outputs(self, space: OutputSpace) -> bool:
        return isinstance(space, Classes) and super().supports_outputs(space)

    def for_losses(self, losses: Sequence[Loss]) -> Learner:
        costed = next((loss for loss in losses if isinstance(loss, CostLoss)), self.loss)
        return super().for_losses(losses).replace(loss=costed)

    def identity(self) -> dict[str, Any]:
        return {"learner": self.learner}

    def fit_groups(self, X: Floats, y: Outputs, seeds: Integers, groups: Integers | None) -> Rule:
        space = self.output_space
        assert isinstance(space, Classes)
        # An absent class has probability 0, so any finite cost will do for it.
        distinct, which = np.unique(np.maximum(space.counts(y), 1), axis=0, return_inverse=True)
        costs = np.array([self.loss.costs(counts / counts.sum()) for counts in distinct])
        rule = self.inner.fit_groups(X, y, seeds, groups)
        return by_piece(partial(_deciding, space), rule, costs[which.ravel()])


def _deciding(space: Classes, rule: Rule, costs: Floats) -> Rule:
    if type(rule) is LogOddsRule and space == TWO_CLASSES:
        false_alarm, miss = costs[:, 0, 1] - costs[:, 0, 0], costs[:, 1, 0] - costs[:, 1, 1]
        if (false_alarm > 0).all() and (miss > 0).all():
            return _CheapestBoundary(rule.w, rule.b + np.log(miss / false_alarm), rule)
    return _CheapestRule(rule, costs, space)


class _CheapestBoundary(LinearBoundary):
    weighs_costs = True


@dataclass(frozen=True)
class _CheapestRule:
    weighs_costs = True  # so it changes class only where both cost the same

    rule: Rule
    costs: Floats  # [r, K, K]
    space: Classes
    _asked: list[tuple[Floats, Answers]] = field(default_factory=list)

    def predict(self, X: Floats) -> Labels:
        return np.asarray((self.costs.mT @ self.predict_proba(X).mT).argmin(axis=1))

    def predict_proba(self, X: Floats) -> Floats:
        return self._answers(X).probabilities

    def decision_function(self, X: Floats) -> Floats:
        return self._answers(X).scores

    def _answers(self, X: Floats) -> Answers:
        """Several losses ask about the same rows, and the inner rule answers once."""
        if not self._asked or self._asked[0][0] is not X:
            self._asked[:] = [(X, Answers(self.rule, X, self.space))]
        return self._asked[0][1]
