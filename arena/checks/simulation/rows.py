"""Trials of the claim that all rows are independent draws from one distribution."""

import copy
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Floats, Integers
from arena.checks.simulation.evidence import (
    CALLS,
    Batch,
    Event,
    Scaling,
    Trial,
    ZeroMeans,
    totals_of,
)
from arena.contracts.strategy import Strategy
from arena.contracts.streams import splitmix
from arena.errors import ContractError
from arena.evaluation.drawing import checked_sample
from arena.evaluation.finite import GeneratedTable

_ONE_BY_ONE = "Training sets are cut from one call, so draw every row independently, label too"
_GENERATORS = (
    "For make_classification and its kin, subclass arena.GeneratedTable, which calls them once"
)


def check_repeatable(strategy: Strategy, twin: Strategy, rng: np.random.Generator) -> None:
    """Equal generators must give equal rows, also in `twin`, a copy such as a worker has."""
    generators = [copy.deepcopy(rng), copy.deepcopy(rng), rng]
    draws = [
        checked_sample(source, generator, 64)
        for source, generator in zip((strategy, strategy, twin), generators, strict=True)
    ]
    (X, y), (X_again, _), _ = draws
    if X.flags.writeable and np.shares_memory(X, X_again):
        raise ContractError(
            "sample returned the same array twice, so that each call overwrites the rows of the "
            "one before. Return new arrays"
        )
    for (other_X, other_y), where in zip(draws[1:], ("a second call", "a copy"), strict=True):
        if not (are_same(X, other_X) and are_same(y, other_y)):
            raise ContractError(
                f"sample gave other rows from the same rng in {where}. Draw rows from rng alone, "
                "keep no state between calls, and take fixed randomness from a parameter"
            )


def check_same_table(table: GeneratedTable) -> None:
    """Every worker generates the table anew, and all must get the same one."""
    if not all(map(are_same, table.pool(), copy.copy(table).pool())):
        raise ContractError("generate gave other rows in a second call. Draw them from its seed")


def are_same(first: Floats, second: Floats) -> bool:
    """Up to rounding: sums may be taken in another order, by where the arrays lie in memory."""
    tolerance = 1e-9 * np.abs(np.nan_to_num(first)).max(axis=0)
    return first.shape == second.shape and np.allclose(first, second, 0, tolerance, equal_nan=True)


class Order(ZeroMeans):
    """Within a call, position says nothing about a row, and neighbours are unrelated."""

    name = "independent_rows"

    def __init__(self, scaling: Scaling, events: Sequence[Event]) -> None:
        self.scaling, self.events = scaling, events

    def totals(self, batch: Batch) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        values = np.vstack([*(event.happened(batch) for event in self.events), batch.levels / 2])
        halves = values.reshape(len(values), CALLS, 2, -1)
        a, b, c, d = (values[:, start::4] for start in range(4))
        drift = (halves[:, :, 0] - halves[:, :, 1]).reshape(len(values), -1)
        kinds = drift, values[:, ::2] - values[:, 1::2], (a - c) * (b - d)
        sums, squares = zip(*map(totals_of, kinds), strict=True)
        return np.concatenate(sums), np.concatenate(squares)

    def complaint(self) -> str:
        kind, mean = self.worst
        pattern, value = divmod(kind, len(self.scaling.columns) + len(self.events))
        is_output = value < len(self.events)
        feature = "label" if is_output else self.scaling.describe(value - len(self.events) + 1)
        what = f"the share of {self.events[value].words}" if is_output else feature
        amount = f" by {2 * abs(mean):.2g}" if is_output else ""
        fault = (
            f"{what} differs{amount} between the first and the second half of a call",
            f"{what} differs{amount} between even and odd rows",
            f"neighbouring rows are related in {feature}",
        )[pattern]
        return f"sample's rows depend on their position: {fault}. {_ONE_BY_ONE}"


class ClassCounts(Trial):
    """Class counts vary from call to call as much as independent labels make them.

    Given the total of two calls, the first call's count is hypergeometric. The bets are powers of
    that distribution: one a fifth as wide, and one that allows only an even split.
    """

    name = "independent_rows"
    _POWERS = np.array([[25.0], [1e6]])

    def __init__(self, event: Event) -> None:
        self.event, self.evidence = event, np.zeros(len(self._POWERS))

    def observe(self, batch: Batch) -> None:
        self.size = len(batch.y) // CALLS
        self.counts = self.event.happened(batch).reshape(CALLS, -1).sum(axis=1)
        for first, second in self.counts.reshape(-1, 2):
            total = first + second
            k = np.arange(max(total - self.size, 0), min(total, self.size))
            steps = (self.size - k) * (total - k) / ((k + 1) * (self.size - total + k + 1))
            logs = np.concatenate([[0], np.log(steps).cumsum()])
            logs -= logs.max()
            seen = logs[first - max(total - self.size, 0)]
            bets = self._POWERS[:, 0] * seen - _log_sum_exp(self._POWERS * logs)
            self.evidence = self.evidence + bets - (seen - _log_sum_exp(logs))

    @property
    def suspicious(self) -> bool:
        return bool(self.evidence.max() > 0.1)  # each batch brings little, so follow any gain

    def complaint(self) -> str:
        share = self.counts.mean() / self.size
        return (
            f"sample fixes its class counts: calls for {self.size} rows gave "
            f"{', '.join(map(str, self.counts))} rows of {self.event.words}, where independent "
            f"labels vary by about {math.sqrt(self.size * share * (1 - share)):.0f}. "
            f"{_ONE_BY_ONE}; for exact counts, set `sampling: fixed` in the tournament. "
            f"{_GENERATORS}"
        )


class FreshRows(Trial):
    """Two calls differ. Independent rows would have to fall into the same order by chance."""

    name = "fresh_rows"

    def __init__(self) -> None:
        self.evidence = np.zeros(1)

    def observe(self, batch: Batch) -> None:
        first, second = np.split(batch.X, CALLS)[:2]
        size = len(first)
        above = (first > first.min(axis=0) / 2 + first.max(axis=0) / 2).sum(axis=0)
        k = int(np.minimum(above, size - above).max())
        orders = math.lgamma(size + 1) - math.lgamma(k + 1) - math.lgamma(size - k + 1)
        self.evidence += orders if np.array_equal(first, second) else -np.inf

    def complaint(self) -> str:
        return (
            "sample gave the same X in two calls. Draw from rng, not from a seed of your own. "
            f"{_GENERATORS}"
        )


class NoPool(Trial):
    """The rows are not resampled from a limited pool, which would put training rows into tests.

    Discrete features repeat honestly. Measurements do not, and are known by one of two signs: many
    values with all their digits, or several many-valued columns that repeat together, output too.
    """

    name = "fresh_rows"
    _MANY_VALUES, _TOGETHER = 16, 20

    def __init__(self) -> None:
        self.evidence, self.repeats, self.seen = np.zeros(1), 0, 0

    def observe(self, batch: Batch) -> None:
        if self.seen:
            return
        X, self.seen = batch.X, len(batch.X)
        mixers = 2 * np.arange(X.shape[1], dtype=np.uint64) + 1
        keys = splitmix(X.view(np.uint64), mixers).sum(axis=1)
        _, first, which, counts = np.unique(keys, True, True, True)
        self.repeats = len(X) - len(first)
        repeated = X[first[counts > 1]]
        if len(repeated) < self._MANY_VALUES:
            return
        varied = [at for at, column in enumerate(repeated.T) if self._is_many_valued(column)]
        is_memorable = np.mean(batch.y != batch.y[first][which]) < 0.05 * self.repeats / len(X)
        if any(_has_all_digits(repeated[:, at]) for at in varied) or (
            len(varied) > 1 and is_memorable and self._repeat_together(X[:, varied], counts)
        ):
            self.evidence[0] = np.inf

    def complaint(self) -> str:
        return (
            f"sample repeats its rows: {self.repeats:,} of {self.seen:,} had come before. Learners "
            "would be tested on rows that they trained on. To play a limited set of rows, use the "
            "strategy `table`, or subclass arena.GeneratedTable. If the distribution really has "
            "these few points, declare its posterior"
        )

    def _is_many_valued(self, column: Floats) -> bool:
        return len(np.unique(column)) >= self._MANY_VALUES

    def _repeat_together(self, columns: Floats, row_counts: Integers) -> bool:
        """Whether two rows agree far more often than independent columns would make them."""

        def log_agreement(counts: Integers) -> float:
            return math.log((counts * (counts - 1)).sum() / len(columns) ** 2)

        apart = sum(log_agreement(np.unique(at, return_counts=True)[1]) for at in columns.T)
        return log_agreement(row_counts) - apart > math.log(self._TOGETHER)


def _has_all_digits(values: Floats) -> bool:
    """Whether they are neither rounded nor on a lattice, as scaled whole numbers are."""
    gaps = np.diff(np.unique(values))
    steps = gaps / gaps.min()
    rounded = np.array([float(f"{value:.5g}") for value in values[:64].tolist()])
    return bool(
        np.abs(steps - steps.round()).max() > 1e-6 and (rounded != values[:64]).mean() > 0.5
    )


class OneDistribution(ZeroMeans):
    """Two calls agree on the views of each class. Half the rows choose the side to bet on."""

    name = "one_distribution"
    two_sided = False

    def __init__(self, scaling: Scaling, event: Event) -> None:
        self.scaling, self.event = scaling, event

    def totals(self, batch: Batch) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        sums, squares, happened = [], [], self.event.happened(batch)
        for side in (~happened, happened):
            values = batch.views * (side * np.float32(0.5))
            calls = values.reshape(len(values), CALLS // 2, 2, 2, -1)
            gaps = calls[:, :, 0] - calls[:, :, 1]
            guiding, staked = gaps.sum(axis=3).transpose(2, 0, 1)
            sums.append((np.sign(guiding) * staked).sum(axis=1))
            squares.append(np.einsum("kpm,kpm->k", gaps[:, :, 1], gaps[:, :, 1]))
        pooled = totals_of(self._boundary_gaps(batch)[None])
        return np.concatenate([*sums, pooled[0]]), np.concatenate([*squares, pooled[1]])

    def _boundary_gaps(self, batch: Batch) -> Floats:
        """How much better a direction parts the classes in one call than in the next."""
        signs = (2.0 * self.event.happened(batch) - 1).reshape(CALLS // 2, 2, 2, -1)
        gaps = []
        for X, sign in zip(batch.X.reshape(*signs.shape, -1), signs, strict=True):
            guides, staked = (np.concatenate(X[:, half]) for half in (0, 1))
            along = self.scaling.project(guides, np.append(sign[0, 0], -sign[1, 0]), staked)
            first, second = along.reshape(2, -1) * sign[:, 1]
            gaps.append((first - second) / 2)
        return np.concatenate(gaps)

    def complaint(self) -> str:
        kind, mean = self.worst
        label, view = divmod(kind, len(self.evidence) // 2)
        rows = self.event.words if label else f"the rows outside {self.event.words}"
        what = f"{self.scaling.describe(view)} {'in' if view else 'of'} {rows}"
        return (
            "sample's distribution changes between calls: "
            f"{what if label < 2 else 'the boundary'} moves by about {8 * mean:.2g} (on a scale "
            "that ends at 1). What defines the distribution, such as means or weights, must come "
            f"from parameters and never from rng. {_GENERATORS}"
        )


def _log_sum_exp(logs: Floats) -> Floats:
    """Along the last axis, whose largest entry is 0."""
    return np.asarray(np.log(np.exp(np.maximum(logs, -100)).sum(axis=-1)))
