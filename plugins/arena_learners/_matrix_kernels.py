"""Small symmetric matrices inside kernels, where a call to LAPACK would cost more than the work.

Rows are padded to a multiple of `LANES` numbers.
"""

import math

from arena.arrays import Floats
from arena_learners._jit import subroutine
from arena_learners._lanes import (
    TWO_REGISTERS,
    aligned_zeros,
    always_inline,
    borrowed,
    load,
    load_columns,
    load_first,
    repeat,
    replaced,
    round_up,
    store,
    unsigned,
)

LANES = 16
BLOCK = TWO_REGISTERS // 2  # columns of `add_block`, whose sums must all stay in registers
TILE = 64  # rows of data that are worked on together, in the fastest cache
_SMALLEST_PIVOT = 1e-12  # of the diagonal entry, so that duplicated columns can be factorised


def padded_zeros(rows: int, columns: int) -> Floats:
    """A matrix with room for whole lanes, and for blocks of four rows."""
    return aligned_zeros(round_up(rows, 4), round_up(columns, LANES))


@subroutine
def add_block(
    left: Floats, right: Floats, start: int, stop: int, j: int, at: int, total: Floats, to: int
) -> None:
    """total[j : j + 4, to : to + BLOCK] += left[start:stop, j : j + 4]ᵀ · right[start:stop, at:]"""
    always_inline()
    first, second = load(total, (j, to), BLOCK), load(total, (j + 1, to), BLOCK)
    third, fourth = load(total, (j + 2, to), BLOCK), load(total, (j + 3, to), BLOCK)
    for k in range(unsigned(start), unsigned(stop)):
        row = load(right, (k, at), BLOCK)
        first = first + row * left[k, unsigned(j)]
        second = second + row * left[k, unsigned(j + 1)]
        third = third + row * left[k, unsigned(j + 2)]
        fourth = fourth + row * left[k, unsigned(j + 3)]
    store(total, (j, to), first)
    store(total, (j + 1, to), second)
    store(total, (j + 2, to), third)
    store(total, (j + 3, to), fourth)


@subroutine
def add_products(rows: Floats, count: int, size: int, total: Floats) -> None:
    """Add the outer products of rows[:count, :size] to the upper triangle of `total`."""
    rows, total = borrowed((rows, total))
    for start in range(0, count, TILE):
        for at in range(0, size, BLOCK):
            for j in range(0, min(at + BLOCK, size), 4):
                add_block(rows, rows, start, min(start + TILE, count), j, at, total, at)


@subroutine
def transpose(X: Floats, centre: Floats, start: int, count: int, tile: Floats) -> None:
    """Centre `count` rows of X[n, d] into the tile's columns, in 8 × 4 blocks that may overlap."""
    d = X.shape[1]
    blocked = count - count % 8 if d >= 4 else 0
    for k in range(0, blocked, 8):
        for at in range(0, d, 4):
            j = min(at, d - 4)
            first, second, third, fourth = load_columns(X, (start + k, j))
            store(tile, (j, k), first - centre[unsigned(j)])
            store(tile, (j + 1, k), second - centre[unsigned(j + 1)])
            store(tile, (j + 2, k), third - centre[unsigned(j + 2)])
            store(tile, (j + 3, k), fourth - centre[unsigned(j + 3)])
    for k in range(blocked, count):
        for j in range(d):
            tile[j, unsigned(k)] = X[unsigned(start + k), j] - centre[j]


@subroutine
def clear(matrix: Floats) -> None:
    for j in range(len(matrix)):
        for at in range(0, matrix.shape[1], LANES):
            store(matrix, (j, at), repeat(0.0, LANES))


@subroutine
def mirror(matrix: Floats, size: int) -> None:
    """Complete what `add_products` has left out of the lower triangle."""
    for j in range(BLOCK, size):
        for k in range(j - j % BLOCK):
            matrix[j, k] = matrix[k, j]


@subroutine
def centre_rows(X: Floats, centre: Floats, rows: Floats) -> None:
    """rows = X[n, d] − centre, which is set to the means. A constant column becomes exactly 0."""
    n, d = X.shape
    for at in range(0, d, LANES):
        store(centre, at, repeat(0.0, LANES))
    for start in range(0, n, TILE):
        for at in range(0, d, LANES):
            first, total = load_first(X, (0, at), LANES, d - at), load(centre, at, LANES)
            for k in range(start, min(start + TILE, n)):
                total = total + (load_first(X, (k, at), LANES, d - at) - first)
            store(centre, at, total)
    for at in range(0, d, LANES):
        store(centre, at, load_first(X, (0, at), LANES, d - at) + load(centre, at, LANES) / n)
    for k in range(n):
        for at in range(0, d, LANES):
            store(rows, (k, at), load_first(X, (k, at), LANES, d - at) - load(centre, at, LANES))


@subroutine
def centre_set(
    X: Floats, y: Floats, intercept: bool, centre: Floats, rows: Floats, targets: Floats
) -> float:
    """Copy X and y to `rows` and `targets`, centred if there is an intercept. Returns y's shift."""
    n, d = X.shape
    mean = 0.0
    if intercept:
        centre_rows(X, centre, rows)
        for k in range(n):
            mean += y[k] - y[0]
        mean = y[0] + mean / n
    else:
        for k in range(n):
            for at in range(0, d, LANES):
                store(rows, (k, at), load_first(X, (k, at), LANES, d - at))
    for k in range(n):
        targets[k] = y[k] - mean
    return mean


@subroutine
def combine_rows(rows: Floats, count: int, size: int, factors: Floats, total: Floats) -> None:
    """total = Σ factor · row, over rows[:count, :size]."""
    for at in range(0, size, LANES):
        store(total, at, repeat(0.0, LANES))
    for start in range(0, count, LANES):
        for at in range(0, size, LANES):
            sums = repeat(0.0, LANES)
            for k in range(start, min(start + LANES, count)):
                sums = sums + load(rows, (k, at), LANES) * factors[unsigned(k)]
            store(total, at, load(total, at, LANES) + sums)


@subroutine
def factorise(matrix: Floats, size: int) -> float:
    """Cholesky's factor U of the upper triangle, in place, with reciprocals on its diagonal.

    Returns the least share of a diagonal entry that the rows before it leave unexplained.
    """
    least = 1.0
    for j in range(size):
        whole, scale, own = matrix[j, j], 0.0, unsigned(j)
        for at in range(j - j % LANES, size, LANES):
            row = load(matrix, (j, at), LANES)
            for m in range(j):
                row = row - load(matrix, (m, at), LANES) * matrix[unsigned(m), own]
            if at <= j:
                store(matrix, (j, at), row)
                pivot, floor = matrix[j, j], _SMALLEST_PIVOT * whole + 1e-300
                least = pivot / whole if pivot < least * whole else least
                scale = 1 / math.sqrt(pivot if pivot > floor else floor)
            store(matrix, (j, at), replaced(row * scale, j - at, scale))
    return least


@subroutine
def solve(factor: Floats, size: int, vector: Floats) -> None:
    """vector = (UᵀU)⁻¹·vector, for the U of `factorise`."""
    for j in range(size):
        value = vector[j] * factor[j, j]
        vector[j] = value
        for m in range(unsigned(j + 1), unsigned(size)):
            vector[m] -= factor[j, m] * value
    for j in range(size - 1, -1, -1):
        own = unsigned(j)
        value = vector[own]
        for m in range(unsigned(j + 1), unsigned(size)):
            value -= factor[own, m] * vector[m]
        vector[own] = value * factor[own, own]


@subroutine
def invert(matrix: Floats, size: int) -> float:
    """Invert the first rows in place by Gauss and Jordan's method, and return ln det.

    A positive definite matrix needs no pivoting. The next row is scratch. An infinite diagonal
    entry drops its row and column.
    """
    log_det = 0.0
    for j in range(size):
        reciprocal = 1 / matrix[j, j]
        if reciprocal > 0:
            log_det -= math.log(reciprocal)
        for k in range(size):
            matrix[unsigned(size), k] = matrix[k, j]
        for at in range(0, size, LANES):
            # Column j starts afresh. Storing one number would stall the next load.
            pivot = replaced(load(matrix, (j, at), LANES), j - at, 1.0) * reciprocal
            for k in range(size):
                row = replaced(load(matrix, (k, at), LANES), j - at, 0.0)
                store(matrix, (k, at), row - pivot * matrix[unsigned(size), k])
            store(matrix, (j, at), pivot)
    return log_det
