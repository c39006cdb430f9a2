"""Keeps from a fitting routine the training sets that it could not fit.

A set whose outputs are all equal gets the constant rule. In the others, values beyond ±1e100 are
clipped to it, so they all count as equal. The points that a rule is asked about are not clipped.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np

import arena
from arena.arrays import Floats, Integers, Outputs
from arena.contracts.outputs import TWO_CLASSES, OutputSpace
from arena.contracts.rules import CompositeRule, LogOddsRule, Rule, SoftmaxRule

# Squares of values between these, and of their reciprocals, can be summed without overflow.
LARGEST_VALUE, SMALLEST_SPREAD = 1e100, 1e-100

LinearClassifier = LogOddsRule | SoftmaxRule
Linear = TypeVar("Linear", bound=LinearClassifier)


class Classifier(arena.Learner):
    """A learner for any number of classes."""

    def supports_outputs(self, space: OutputSpace) -> bool:
        return isinstance(space, arena.Classes)

    @property
    def class_count(self) -> int:
        assert isinstance(self.output_space, arena.Classes)
        return self.output_space.count


def fit_linear(
    fit: Callable[[Floats, Integers], Linear],
    X: Floats,
    y: Integers,
    space: OutputSpace = TWO_CLASSES,
) -> Linear:
    """`fit` on the sets that hold several classes, and the constant rule for the others."""
    mixed = _mixed(y)
    if len(mixed) == len(y):
        return fit(bounded(X), y)
    rule = cast(Linear, space.constant_rule(y, X.shape[2]))
    if len(mixed):
        fitted = fit(bounded(X[mixed]), y[mixed])
        rule.w[mixed], rule.b[mixed] = fitted.w, fitted.b
    return rule


def fit_curved(
    fit: Callable[[Floats, Outputs], Rule], X: Floats, y: Outputs, space: OutputSpace = TWO_CLASSES
) -> Rule:
    """As `fit_linear`, for rules of any kind."""
    mixed = _mixed(y)
    if len(mixed) == len(y):
        return fit(bounded(X), y)
    pure = np.delete(np.arange(len(y)), mixed)
    constant = space.constant_rule(y[pure], X.shape[2])
    if not len(mixed):
        return constant
    return CompositeRule([(pure, constant), (mixed, fit(bounded(X[mixed]), y[mixed]))])


def _mixed(y: Outputs) -> Integers:
    mixed: Integers = (y != y[:, :1]).any(axis=1).nonzero()[0]
    return mixed


def bounded(X: Floats) -> Floats:
    """X, clipped to ±`LARGEST_VALUE`."""
    small = np.vdot(X, X) < LARGEST_VALUE**2
    return X if small else X.clip(-LARGEST_VALUE, LARGEST_VALUE)
