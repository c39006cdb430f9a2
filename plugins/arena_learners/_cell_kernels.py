"""The histogram rule, compiled. A cell is known by a 64-bit hash, so any number of them fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Floats, Integers, Labels
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import borrowed, signed
from arena_learners._random import scramble

Keys = NDArray[np.uint64]
Counts = NDArray[np.int32]

# From here on every float is a whole number, discrete or not.
_ALL_WHOLE = 2.0**52


class Grid(NamedTuple):
    seeds: Integers
    bins: int
    discrete: bool
    classes: int


def majority(X: Floats, y: Integers, queries: Floats, grid: Grid) -> Labels:
    """Labels [r, m] for queries[r, m, d], by the rows of X[r, n, d] in the same cell."""
    labels = _answer(X, y, queries, grid, np.empty((0, 0, 0)))
    return labels.view(bool) if grid.classes == 2 else labels.astype(np.int64)


def class_shares(X: Floats, y: Integers, queries: Floats, grid: Grid) -> Floats:
    """[r, K, m]: each class's share of those rows. The label's is strictly the largest."""
    shares = np.empty((len(X), grid.classes, queries.shape[1]))
    _answer(X, y, queries, grid, shares)
    return shares


def _answer(
    X: Floats, y: Integers, queries: Floats, grid: Grid, shares: Floats
) -> NDArray[np.uint8]:
    rows, asked = np.zeros(y.shape, np.uint64), np.zeros(queries.shape[:2], np.uint64)
    _find_cells(X, queries, grid, rows, asked)
    labels, slots = np.empty(asked.shape, np.uint8), 4 << X.shape[1].bit_length()
    table, counts = np.empty(slots, np.uint64), np.empty((slots, grid.classes), np.int32)
    _count_cells(rows, y, asked, labels, shares, table, counts)
    return labels


@kernel
def _find_cells(X: Floats, queries: Floats, grid: Grid, rows: Keys, asked: Keys) -> None:
    """Add up the hashes of each training row's and each query's parts."""
    X, queries, rows, asked = borrowed((X, queries, rows, asked))
    for i in range(len(X)):
        for j in range(X.shape[2]):
            low, high, whole = np.inf, -np.inf, grid.discrete
            for row in range(X.shape[1]):
                x = X[i, row, j]
                low, high, whole = min(low, x), max(high, x), whole & (np.rint(x) == x)
            whole &= low > -_ALL_WHOLE and high < _ALL_WHOLE
            width = high / grid.bins - low / grid.bins if grid.bins > 1 else 0.0
            key = scramble(np.uint64(grid.seeds[i]), j)
            for points, cells in ((X[i], rows[i]), (queries[i], asked[i])):
                for row in range(len(points)):
                    part = 0.0
                    if whole:
                        part = np.rint(min(max(points[row, j], -_ALL_WHOLE), _ALL_WHOLE))
                    elif width > 0:
                        part = min(max((points[row, j] - low) / width, 0.0), grid.bins - 1.0)
                    cells[row] += scramble(key, signed(part))


@kernel
def _count_cells(
    rows: Keys,
    y: Integers,
    asked: Keys,
    labels: NDArray[np.uint8],
    shares: Floats,
    table: Keys,
    counts: Counts,
) -> None:
    """Count each cell's classes in a hash table. Fill `labels`, and `shares` unless it is empty."""
    table, counts = borrowed((table, counts))
    classes, filled = counts.shape[1], np.uint64(1)  # Keys are made odd, so that 0 is no cell.
    for i in range(len(rows)):
        table[:], counts.reshape(-1)[:] = 0, 0
        for row in range(rows.shape[1]):
            slot = _slot(table, rows[i, row] | filled)
            table[slot] = rows[i, row] | filled
            counts[slot, np.uint64(y[i, row])] += 1
        for query in range(asked.shape[1]):
            cell = counts[_slot(table, asked[i, query] | filled)]
            labels[i, query] = winner = _commonest(cell, asked[i, query])
            if len(shares):
                size = 0
                for label in range(classes):
                    size += cell[label]
                for label in range(classes):
                    shares[i, label, query] = cell[label] / size if size else 1 / classes
                share = shares[i, winner, query]
                shares[i, winner, query] = share if share > 0.5 else share * (1 + 2.0**-52)


@subroutine
def _commonest(counts: Counts, key: np.uint64) -> int:
    """The class with the largest count. The high bits of `key` draw one of several."""
    if len(counts) == 2:
        return signed(2 * (counts[1] - counts[0]) + (signed(key) < 0) > 0)
    most = tied = winner = 0
    for count in counts:
        most = max(most, count)
    for count in counts:
        tied += count == most
    passed = signed(key >> np.uint64(32)) * tied >> 32
    for count in counts:
        passed -= count == most
        winner += passed >= 0
    return winner


@subroutine
def _slot(table: Keys, key: np.uint64) -> np.uint64:
    """Where `key` is in a table whose size is a power of two, or else where it belongs."""
    slot = signed(key) >> 1 & len(table) - 1
    while table[slot] and table[slot] != key:
        slot = slot + 1 & len(table) - 1
    return np.uint64(slot)
