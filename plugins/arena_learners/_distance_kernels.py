"""Exact distances, and the weights of Parzen windows, compiled. One query a lane."""

import numpy as np

from arena.arrays import Floats, Integers
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import (
    TWO_REGISTERS,
    Lanes,
    aligned_zeros,
    always_inline,
    exp,
    load,
    minimum,
    repeat,
    store,
    where,
)

_LANES = TWO_REGISTERS
_NEGLIGIBLE_EXPONENT = 40.0
# Squared distances that overflow count as this, so that a wild query still has neighbours.
FARTHEST = 1e300


def window_shares(
    X: Floats, y: Integers, queries: Floats, bandwidth: float, classes: int
) -> Floats:
    """[r, K, m]: each class's share of the Gaussian windows' weight at queries[r, m, d]."""
    shares = np.empty((len(X), classes, queries.shape[1]))
    distances, tile, sums = (aligned_zeros(size, _LANES) for size in (*X.shape[1:], classes))
    _window_shares(X, y, 0.5 / bandwidth**2, queries, shares, tile, distances, sums)
    return shares


@subroutine
def squared_distances(X: Floats, i: int, row: int, tile: Floats) -> Lanes:
    """From X[i, row] to each column of `tile`, by differences, which offsets do not harm."""
    always_inline()
    total = repeat(0.0, _LANES)
    for j in range(len(tile)):
        step = load(tile, (j, 0), _LANES) - X[i, row, j]
        total = total + step * step
    return minimum(total, FARTHEST)


@kernel
def _window_shares(
    X: Floats,
    y: Integers,
    decay: float,
    queries: Floats,
    shares: Floats,
    tile: Floats,
    distances: Floats,
    sums: Floats,
) -> None:
    """Fill `shares` from the classes' sums of exp(-decay × squared distance)."""
    m, n = queries.shape[1], X.shape[1]
    for i in range(len(X)):
        for start in range(0, m, _LANES):
            count = min(_LANES, m - start)
            for lane in range(count):
                for j in range(len(tile)):
                    tile[j, lane] = queries[i, start + lane, j]
            least = repeat(np.inf, _LANES)
            for row in range(n):
                distance = squared_distances(X, i, row, tile)
                store(distances, (row, 0), distance)
                least = minimum(least, distance)
            for label in range(len(sums)):
                store(sums, (label, 0), repeat(0.0, _LANES))
            for row in range(n):
                # Relative to the nearest row, so that the sums never underflow.
                exponent = (load(distances, (row, 0), _LANES) - least) * decay
                weight = where(exponent < _NEGLIGIBLE_EXPONENT, exp(exponent * -1), 0)
                store(sums, (y[i, row], 0), load(sums, (y[i, row], 0), _LANES) + weight)
            whole = repeat(0.0, _LANES)
            for label in range(len(sums)):
                whole = whole + load(sums, (label, 0), _LANES)
            for label in range(len(sums)):
                store(sums, (label, 0), load(sums, (label, 0), _LANES) / whole)
                for lane in range(count):
                    shares[i, label, np.uint64(start + lane)] = sums[label, lane]
