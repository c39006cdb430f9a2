"""Test rows in the order of a classifier's scores, for the measures that depend on that alone."""

from dataclasses import dataclass

import numpy as np

import arena
from arena.arrays import Floats, Integers


@dataclass(frozen=True)
class Ranking:
    """The test rows [r, m] in increasing order of their score for one class."""

    label: int
    order: Integers  # into the flattened rows
    own: Floats  # each row's weight as a member of the class,
    rest: Floats  # and as one of the others
    ties: Integers | None  # where each run of equal scores starts, if any is longer than one row

    def below(self, weights: Floats) -> Floats:
        """For each row, the weight ranked lower, plus half that of its equals and itself."""
        through = weights.cumsum(axis=1)
        if self.ties is None:
            return np.asarray(through - weights / 2)
        lengths = np.diff(self.ties, append=weights.size)
        before = (through - weights).ravel()[self.ties]
        middles = (before + through.ravel()[self.ties + lengths - 1]) / 2
        return np.repeat(middles, lengths).reshape(weights.shape)

    def at_least(self, weights: Floats) -> Floats:
        """For each row, the weight ranked higher, with that of its equals and itself."""
        onwards = np.asarray(weights[:, ::-1].cumsum(axis=1)[:, ::-1])
        if self.ties is None:
            return onwards
        lengths = np.diff(self.ties, append=weights.size)
        return np.repeat(onwards.ravel()[self.ties], lengths).reshape(weights.shape)

    def unsorted(self, values: Floats) -> Floats:
        restored = np.empty(values.shape)
        restored.ravel()[self.order] = values
        return restored


def rankings(scores: Floats, truth: arena.Truth, weights: Floats) -> list[Ranking]:
    """One for each column of the scores. weights[K, r, m] say how far a row is in each class."""
    columns = {1: scores} if scores.ndim == 2 else dict(enumerate(np.moveaxis(scores, -1, 0)))
    found = []
    for label, column in columns.items():
        order = column.argsort(axis=1)
        order += np.arange(0, order.size, order.shape[1])[:, None]
        ranked, own = column.take(order), weights[label].take(order)
        is_new = np.ones(order.shape, bool)
        np.not_equal(ranked[:, 1:], ranked[:, :-1], out=is_new[:, 1:])
        present = 1.0 if truth.counted is None else truth.counted.take(order)
        ties = None if is_new.all() else np.flatnonzero(is_new)
        found.append(Ranking(label, order, own, present - own, ties))
    return found
