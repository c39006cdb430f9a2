"""Tests as bets against a claim, so that a look after every batch adds no false alarms.

If the claim is true, no bet gains on average, and by Ville's inequality its wealth ever reaches
1/α with probability at most α. Evidence is the logarithm of wealth. Nothing here is asymptotic.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Flags, Floats, Integers, Outputs
from arena.contracts.strategy import Facts, Strategy
from arena.evaluation.drawing import checked_conditional
from arena.gaussian.normal import normal_cdf

# With up to 12 kinds of trial on 2,000 distributions, under one run in a million stops wrongly.
FALSE_ALARM = 4e-11
CALLS = 4  # of `sample` in a batch

# Formulas are exact only to rounding and quadrature, so a mean this near to 0 counts as 0.
_TOLERANCE = 1e-6
_STAKES = 1 / (1 + 2.0 ** np.arange(-4, 12, 0.5))[:, None]
_PENALTIES = -np.log1p(-_STAKES) - _STAKES
_SUSPICION = 3.0  # evidence that a true claim shows about once in 70 looks

Views = NDArray[np.float32]


@dataclass(frozen=True)
class Scaling:
    """Maps some features into [-1, 1]. It is fixed before any row that is bet on is drawn."""

    columns: Integers  # [c]
    centre: Floats  # [d]
    scale: Floats  # [d]
    gappy: tuple[int, ...]  # the columns whose indicators of being missing end a row

    @classmethod
    def fit(
        cls, X: Floats, most_columns: int, rng: np.random.Generator, gappy: tuple[int, ...] = ()
    ) -> "Scaling":
        low, lower, centre, upper, high = np.sort(X, axis=0)[np.arange(5) * (len(X) - 1) // 4]
        scale = np.where(upper > lower, upper - lower, np.where(high > low, high - low, 1.0))
        # Authors put their signal in the first features, so those are always among the chosen.
        first = min(most_columns // 2, X.shape[1])
        others = rng.permutation(np.arange(first, X.shape[1]))[: most_columns - first]
        return cls(np.concatenate([np.arange(first), np.sort(others)]), centre, scale, gappy)

    def project(self, guides: Floats, weights: Floats, X: Floats) -> Floats:
        """X[m, d] along the weighted sum of other rows, guides[k, d], squashed into [-1, 1].

        All features take part, so this sees a pattern that is too faint in any one of them.
        """
        direction = (weights @ guides - weights.sum() * self.centre) / self.scale
        slope = direction / (np.linalg.norm(direction) or 1) / self.scale
        return np.asarray(np.tanh(X @ slope - self.centre @ slope))

    def describe(self, view: int) -> str:
        """The name of a row of `Batch.views`. The one after the last stands for `project`."""
        if view == 0:
            return "the share"
        if view > 3 * len(self.columns):
            return "a weighted sum of the features"
        kind, position = divmod(view - 1, len(self.columns))
        feature, previous = (self._name(self.columns[k]) for k in (position, position - 1))
        return (
            f"the level of {feature}",
            f"the spread of {feature}",
            f"the product of {previous} and {feature}",
        )[kind]

    def _name(self, column: int) -> str:
        from_end = column - len(self.centre)
        if -from_end <= len(self.gappy):
            return f"isnan(X[:, {self.gappy[from_end]}])"
        return f"X[:, {column}]"


@dataclass(frozen=True)
class Batch:
    """`CALLS` equal calls of `sample`, end to end: X[m, d] and y[m].

    Trials look at X, in which gaps are filled and have indicators. Formulas get the rows as drawn.
    """

    strategy: Strategy
    facts: Facts
    scaling: Scaling
    X: Floats
    y: Outputs
    drawn: Floats

    @cached_property
    def conditional(self) -> Floats:
        return checked_conditional(self.strategy, self.drawn, self.facts)

    @cached_property
    def levels(self) -> Views:
        """The chosen features, centred and clipped to [-1, 1]: [c, m]."""
        columns = self.scaling.columns
        levels = self.X.T[columns]
        levels -= self.scaling.centre[columns, None]
        levels /= 1.5 * self.scaling.scale[columns, None]
        return np.clip(levels, -1, 1, out=levels).astype(np.float32, order="C")

    @cached_property
    def views(self) -> Views:
        """Functions of x into [-1, 1]: 1, levels, squares and neighbours' products: [1 + 3c, m]."""
        levels = self.levels
        one = np.ones((1, len(self.y)), np.float32)
        return np.vstack([one, levels, levels**2 - 0.25, levels * np.roll(levels, 1, axis=0)])


class Event(ABC):
    """A question about a row's output, to be answered yes or no. Trials bet on these, so they need
    not know whether y is a class or a number."""

    words: str  # for the rows in which it happens

    @abstractmethod
    def happened(self, batch: Batch) -> Flags: ...

    def chance(self, batch: Batch) -> Floats:
        """Its probability given each x, by the strategy's formula."""
        raise NotImplementedError


class IsClass(Event):
    def __init__(self, label: int) -> None:
        self.label, self.words = label, f"class {label}"

    def happened(self, batch: Batch) -> Flags:
        return np.asarray(batch.y == self.label)

    def chance(self, batch: Batch) -> Floats:
        return np.asarray(batch.conditional[self.label].clip(0, 1))


class IsLikeliest(Event):
    words = "the likeliest class"

    def happened(self, batch: Batch) -> Flags:
        return np.asarray(batch.y == batch.conditional.argmax(axis=0))

    def chance(self, batch: Batch) -> Floats:
        return np.asarray(batch.conditional.max(axis=0).clip(0, 1))


class IsAbove(Event):
    def __init__(self, value: float) -> None:
        self.value, self.words = value, f"y > {value:.3g}"

    def happened(self, batch: Batch) -> Flags:
        return np.asarray(batch.y > self.value)


class IsDeviationsAbove(Event):
    """y is above its declared mean plus z declared deviations."""

    def __init__(self, z: float) -> None:
        self.z, self.words = z, f"y > mean {'-' if z < 0 else '+'} {abs(z):g} deviations"

    def happened(self, batch: Batch) -> Flags:
        mean, deviation = batch.conditional
        return np.asarray(batch.y > mean + self.z * np.maximum(deviation, rounding(batch)))

    def chance(self, batch: Batch) -> Floats:
        deviation = batch.conditional[1]
        # Noise below rounding is looked for at the size of rounding, where none should be.
        with np.errstate(divide="ignore"):
            reach = self.z * np.maximum(rounding(batch) / deviation, 1)
        distinct, which = np.unique(reach, return_inverse=True)
        return normal_cdf(-distinct)[which]


def rounding(batch: Batch) -> Floats:
    """[m]: how far two ways of computing the mean of a numeric target may differ."""
    return np.asarray(1e-9 * (np.abs(batch.conditional[0]) + math.sqrt(batch.facts.variance)))


class Trial(ABC):
    """Bets against one claim. `name` is the check that it belongs to."""

    name: str
    rows = 0
    evidence: Floats  # of each bet so far
    variants = 1  # bets that stand behind each entry of `evidence`
    siblings = 1  # trials of this kind, on other events too, that share one `FALSE_ALARM`

    @abstractmethod
    def observe(self, batch: Batch) -> None:
        """Add a batch to `evidence`."""

    @abstractmethod
    def complaint(self) -> str:
        """What is wrong and by how much, once the claim is refuted."""

    @property
    def threshold(self) -> float:
        return math.log(len(self.evidence) * self.variants * self.siblings / FALSE_ALARM)

    @property
    def refuted(self) -> bool:
        return bool(self.evidence.max() > self.threshold)

    @property
    def suspicious(self) -> bool:
        return bool(self.evidence.max() > math.log(len(self.evidence) * self.siblings) + _SUSPICION)

    def needs_rows(self, most_rows: int) -> bool:
        """Whether a promise to catch some fault is still open, and could be kept in `most_rows`."""
        return False


class ZeroMeans(Trial):
    """The claim that some kinds of terms in [-1, 1] have mean 0, given all earlier terms.

    For such a term z and a stake s in [0, 1), exp(sz + (s + log(1 - s))z²) ≤ 1 + sz. So the sums
    of the terms and of their squares bound the wealth of every stake from below.
    """

    variants = 2 * len(_STAKES)
    two_sided = True  # otherwise the claim is that the means are at most 0
    _sums: Any = 0.0
    _squares: Any = 0.0

    @abstractmethod
    def totals(self, batch: Batch) -> tuple[NDArray[Any], NDArray[Any]]:
        """For each kind [k], the sum of the batch's terms and of their squares."""

    def observe(self, batch: Batch) -> None:
        sums, squares = self.totals(batch)
        self._sums = self._sums + sums.astype(float)
        self._squares = self._squares + squares.astype(float)
        excess = (np.abs(self._sums) if self.two_sided else self._sums) - _TOLERANCE * self.rows
        self.evidence = (_STAKES * excess - _PENALTIES * self._squares).max(axis=0)

    @property
    def worst(self) -> tuple[int, float]:
        """The kind with the most evidence, and its sum divided by the rows seen."""
        kind = int(self.evidence.argmax())
        return kind, float(self._sums[kind] / self.rows)


def totals_of(terms: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """`ZeroMeans.totals` of terms[k, m]."""
    return terms.sum(axis=1), np.einsum("km,km->k", terms, terms)
