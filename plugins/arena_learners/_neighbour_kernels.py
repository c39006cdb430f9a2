"""The k nearest neighbours, compiled. One query a lane.

Distances in single precision settle every query that they can prove. For the others, the rows
that are about as far as the kth are measured again in double precision.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Flags, Floats, Integers, read_only
from arena_learners._distance_kernels import FARTHEST, squared_distances
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import (
    TWO_REGISTERS,
    Lanes,
    Singles,
    aligned_zeros,
    always_inline,
    as_float32,
    as_float64,
    bits,
    borrowed,
    load,
    load_columns,
    lowest_bit,
    maximum,
    minimum,
    repeat,
    rounded,
    signed,
    store,
    where,
)

_LANES = TWO_REGISTERS
_ROWS_AT_ONCE = 4
_LONGEST_LIST = 32  # Beyond this, bisection finds a distance sooner than a sorted list does.
_WIDEST_IN_LANES = 24  # Beyond this, a row is measured only from the queries that doubt it.
# Among this many rows for each neighbour, few are near any lane, and it pays to skip the others.
_SPARSE = 16 * _LANES
_ROUNDING = 2.0**-24
_UNDERFLOW, _WILD = 1e-30, 1e30
_FAR, _LOWEST = np.float32(np.inf), np.finfo(np.float32).min


class _Space(NamedTuple):
    """Working memory. Rough distances are |x|² − 2x·z, in centred and scaled coordinates."""

    centre: Floats
    rows: Singles  # (−2x, |x|²), class by class
    starts: Integers  # [K + 1]: where each class starts in `rows`
    places: Integers  # [n]: where each training row is in `rows`
    tile: Singles  # [d, lanes]: queries
    rough: Singles  # [rows, lanes]
    nearest: Singles  # [_LONGEST_LIST, lanes]
    exact_tile: Floats
    exact: Floats  # [n, lanes]: distances to the rows in doubt, and NaN where there is none
    doubted: Integers  # [n]: the places of those rows
    means: Floats  # [K, lanes]


def _space_for(X: Floats, classes: int) -> _Space:
    n, d = X.shape[1:]
    return _Space(
        centre=np.empty(d),
        rows=np.zeros((n + _ROWS_AT_ONCE, d + 1), np.float32),
        starts=np.empty(classes + 1, np.int64),
        places=np.empty(n, np.int64),
        tile=aligned_zeros(d, _LANES, np.float32),
        rough=aligned_zeros(n + _ROWS_AT_ONCE, _LANES, np.float32),
        nearest=aligned_zeros(_LONGEST_LIST, _LANES, np.float32),
        exact_tile=aligned_zeros(d, _LANES),
        exact=aligned_zeros(n, _LANES),
        doubted=np.empty(n, np.int64),
        means=np.empty((classes, _LANES)),
    )


def class_shares(X: Floats, y: Integers, queries: Floats, k: int, classes: int) -> Floats:
    """[r, K, m]: each class's share of the k ≤ n rows of X[r, n, d] nearest to queries[r, m, d]."""
    shares = np.empty((len(X), classes, queries.shape[1]))
    _average(X, y, np.empty((len(X), 0)), queries, k, shares, _space_for(X, classes))
    return shares


def target_means(X: Floats, y: Floats, queries: Floats, k: int) -> Floats:
    """[r, m]: the mean of y over those rows."""
    means, one_class = np.empty((len(X), 1, queries.shape[1])), np.zeros(y.shape, np.int64)
    _average(X, read_only(one_class), y / k, queries, k, means, _space_for(X, 1))
    return means[:, 0]


def majority_of_two(X: Floats, y: Integers, queries: Floats, k: int) -> Flags:
    """[r, m]: whether most of those rows are of class 1, which is known sooner than how many."""
    labels = np.empty(queries.shape[:2], bool)
    _vote(X, y, queries, k, labels, _space_for(X, 2))
    return labels


@kernel
def _average(
    X: Floats, y: Integers, terms: Floats, queries: Floats, k: int, means: Floats, space: _Space
) -> None:
    """Fill `means` with the neighbours' class shares, or the sum of their `terms` if given."""
    X, y, terms, queries, space = borrowed((X, y, terms, queries, space))
    n, (classes, m) = X.shape[1], means.shape[1:]
    for i in range(len(X)):
        scale, reach = _pack_rows(X[i], y[i], space)
        for start in range(0, m, _LANES):
            asked = queries[i, start : start + _LANES]
            norm = _pack_queries(asked, scale, space)
            kth = _rough_distance(signed(0), n, k, space)
            doubt = _doubt(kth, norm, reach, X.shape[2])
            low, high = kth - doubt, kth + doubt
            found = _tally(high, terms[i], k, space)
            for label in range(classes):
                for lane in range(len(asked)):
                    means[i, label, np.uint64(start + lane)] = space.means[label, lane]
            settled = (found >= k) & (found < k + 1) & (high < _FAR)
            unsettled = ~bits(settled) & (1 << len(asked)) - 1
            if unsettled:
                _tally(
                    _mark_nearest(X, i, asked, k, unsettled, low, high, space), terms[i], k, space
                )
            while unsettled:
                lane, unsettled = lowest_bit(unsettled), unsettled & unsettled - 1
                for label in range(classes):
                    means[i, label, start + lane] = space.means[label, lane]


@kernel
def _vote(X: Floats, y: Integers, queries: Floats, k: int, labels: Flags, space: _Space) -> None:
    """Class 1 wins if its (k // 2 + 1)th row is nearer than class 0's ((k + 1) // 2)th."""
    X, y, queries, space = borrowed((X, y, queries, space))
    n, m = X.shape[1], queries.shape[1]
    for i in range(len(X)):
        scale, reach = _pack_rows(X[i], y[i], space)
        zeros = space.starts[1]
        for start in range(0, m, _LANES):
            asked = queries[i, start : start + _LANES]
            norm = _pack_queries(asked, scale, space)
            zero = _rough_distance(signed(0), zeros, (k + 1) // 2, space)
            one = _rough_distance(zeros, n, k // 2 + 1, space)
            low, high = minimum(zero, one), maximum(zero, one)
            doubt = _doubt(low, norm, reach, X.shape[2])
            wins, unsettled = bits(one < zero), ~bits(doubt < high - low) & (1 << len(asked)) - 1
            if unsettled:
                limit = _mark_nearest(X, i, asked, k, unsettled, low - doubt, high + doubt, space)
                ones = _count_under(limit, zeros, n, space.rough)
                wins = wins & ~unsettled | bits(ones >= k // 2 + 1) & unsettled
            for lane in range(len(asked)):
                labels[i, np.uint64(start + lane)] = wins >> lane & 1


@subroutine
def _pack_rows(X: Floats, y: Integers, space: _Space) -> tuple[float, float]:
    """Fill `centre`, `rows`, `starts` and `places`. Returns the scale and the largest |x|²."""
    (n, d), centre, rows, starts = X.shape, space.centre, space.rows, space.starts
    for j in range(d):
        centre[j] = 0.0
    for label in range(len(starts)):
        starts[label] = 0
    for row in range(n):
        starts[np.uint64(y[row])] += 1
        for j in range(d):
            centre[j] += X[row, j]
    for j in range(d):
        centre[j] /= n
    for label in range(1, len(starts)):
        starts[label] += starts[label - 1]
    spread = 0.0
    for row in range(n):
        for j in range(d):
            spread += abs(X[row, j] - centre[j])
    scale, reach = n / spread if spread > 0 else 1.0, 0.0
    for row in range(n - 1, -1, -1):  # Each class fills from its end, and so finds its start.
        place = starts[np.uint64(y[row])] - 1
        space.places[row] = starts[np.uint64(y[row])] = place
    for row in range(n):
        packed, norm = rows[np.uint64(space.places[row])], 0.0
        for j in range(d):
            x = (X[row, j] - centre[j]) * scale
            packed[j] = -2 * x
            norm += x * x
        packed[d], reach = norm, max(reach, norm)
    return scale, reach


@subroutine
def _pack_queries(queries: Floats, scale: float, space: _Space) -> Lanes:
    """Fill `tile`. Returns |z|²."""
    always_inline()
    tile, norm = space.tile, repeat(np.float32(0), _LANES)
    in_blocks = len(tile) - len(tile) % 4 if len(queries) == _LANES else 0
    for start in range(0, in_blocks, 4):
        for lane in range(0, _LANES, 8):
            columns = load_columns(queries, (lane, start))
            for step in range(4):
                z = (columns[step] - space.centre[np.uint64(start + step)]) * scale
                store(tile, (start + step, lane), as_float32(z))
    for j in range(in_blocks, len(tile)):
        centre = space.centre[j]
        for lane in range(len(queries)):
            tile[np.uint64(j), lane] = (queries[lane, np.uint64(j)] - centre) * scale
    for j in range(len(tile)):
        z = load(tile, (j, 0), _LANES)
        norm = norm + z * z
    # Rough distances that could overflow are made NaN, which leaves every row in doubt.
    store(tile, (0, 0), where(norm < _WILD, load(tile, (0, 0), _LANES), np.nan))
    return norm


@subroutine
def _doubt(rough: Lanes, norm: Lanes, reach: float, d: int) -> Lanes:
    """How far from `rough` another rough distance must be, to be sure of their order."""
    # Rounding moves a squared distance D by at most (d + 4) u (|x| + |z|)², and the square is
    # below both 8 |z|² + 2 D and 2 |z|² + 2 |x|². Two distances, with room, make it 2.5.
    square = minimum((norm + reach) * 2, norm * 10 + rough * 2)
    return square * (2.5 * (d + 4) * _ROUNDING) + _UNDERFLOW


@subroutine
def _rough_distance(start: int, stop: int, rank: int, space: _Space) -> Lanes:
    """Fill rough[start:stop], and return its `rank`th least, or ∞ if it has too few.

    Up to three more rows are overwritten.
    """
    always_inline()
    # Indexed from their first rows on, so that the strides are constants.
    tile, rough, nearest = space.tile[0], space.rough[0], space.nearest[0]
    rows, d, listed = space.rows, np.uint64(len(space.tile)), rank if rank <= _LONGEST_LIST else 0
    far = repeat(_FAR, _LANES)
    for slot in range(listed):
        store(nearest, slot * _LANES, far)
    for row in range(start, stop, _ROWS_AT_ONCE):
        row_1, row_2 = rows[np.uint64(row)], rows[np.uint64(row + 1)]
        row_3, row_4 = rows[np.uint64(row + 2)], rows[np.uint64(row + 3)]
        first, second = repeat(row_1[d], _LANES), repeat(row_2[d], _LANES)
        third, fourth = repeat(row_3[d], _LANES), repeat(row_4[d], _LANES)
        for j in range(len(space.tile)):
            z = load(tile, j * _LANES, _LANES)
            first, second = first + z * row_1[j], second + z * row_2[j]
            third, fourth = third + z * row_3[j], fourth + z * row_4[j]
        store(rough, row * _LANES, first)
        store(rough, (row + 1) * _LANES, second)
        store(rough, (row + 2) * _LANES, third)
        store(rough, (row + 3) * _LANES, fourth)
        if row + 3 >= stop:
            second = second if row + 1 < stop else far
            third, fourth = third if row + 2 < stop else far, far
        if listed and row - start > _SPARSE * rank:
            least = minimum(minimum(first, second), minimum(third, fourth))
            if not bits(least < load(nearest, (rank - 1) * _LANES, _LANES)):
                continue
        for slot in range(listed):
            kept = load(nearest, slot * _LANES, _LANES)
            kept, first = minimum(kept, first), maximum(kept, first)
            kept, second = minimum(kept, second), maximum(kept, second)
            kept, third = minimum(kept, third), maximum(kept, third)
            kept, fourth = minimum(kept, fourth), maximum(kept, fourth)
            store(nearest, slot * _LANES, kept)
    if listed:
        return load(nearest, (rank - 1) * _LANES, _LANES)
    if stop - start < rank:
        return far
    return _ranked(space.rough[start:stop], repeat(np.int32(rank), _LANES), rank)


@subroutine
def _ranked(values: NDArray[Any], rank: Lanes, highest_rank: int) -> Lanes:
    """The `rank`th least of values[:, lane], NaN aside, by bisection between values that occur."""
    infinity = repeat(values.dtype.type(np.inf), _LANES)
    low, least, high, ceiling = infinity, infinity, infinity * -1, infinity * -1
    # The least values of that many groups of rows put a ceiling on it, which saves many halvings.
    group = left = max(len(values) // highest_rank, 1)
    for row in range(len(values)):
        value, left = load(values, (row, 0), _LANES), left - 1
        low, least, high = minimum(value, low), minimum(value, least), maximum(value, high)
        if left == 0:
            ceiling, least, left = maximum(least, ceiling), infinity, group
    high = minimum(high, ceiling)
    while bits(low < high):
        middle = maximum(low + (high - low) * 0.5, low)
        middle = where(middle < high, middle, low)
        count, under, over = repeat(np.int32(0), _LANES), low, high
        for row in range(len(values)):
            value = load(values, (row, 0), _LANES)
            within = middle >= value
            count = where(within, count + 1, count)
            under = where(within, maximum(value, under), under)
            over = where(within, over, minimum(value, over))
        high = where(count < rank, high, under)
        low = where(count < rank, over, where(rank < count, low, under))
    return low


@subroutine
def _count_under(limit: Lanes, start: int, stop: int, rough: Singles) -> Lanes:
    count = repeat(np.int32(0), _LANES)
    for place in range(start, stop):
        count = where(load(rough, (place, 0), _LANES) < limit, count + 1, count)
    return count


@subroutine
def _tally(limit: Lanes, terms: Floats, k: int, space: _Space) -> Lanes:
    """Fill `means` from the rows whose rough distance is under `limit`. Returns their number."""
    always_inline()
    found, rough = repeat(np.int32(0), _LANES), space.rough
    if len(terms):
        mean, sparse = repeat(0.0, _LANES), len(terms) > _SPARSE * k
        for row in range(len(terms)):  # One class leaves the rows in their order.
            near = load(rough, (row, 0), _LANES) < limit
            if sparse and not bits(near):
                continue
            found = where(near, found + 1, found)
            mean = rounded(mean + where(near, repeat(terms[row], _LANES), 0))
        store(space.means, (0, 0), mean)
        return found
    for label in range(len(space.means)):
        count = _count_under(limit, space.starts[label], space.starts[label + 1], rough)
        store(space.means, (label, 0), as_float64(count) / k)
        found = found + count
    return found


@subroutine
def _mark_nearest(
    X: Floats,
    i: int,
    queries: Floats,
    k: int,
    unsettled: int,
    low: Lanes,
    high: Lanes,
    space: _Space,
) -> Lanes:
    """Change `rough`, and return a limit under which just k rows lie in each `unsettled` lane.

    Rows whose rough distance is under `low` are among the k nearest, and those over `high` are not.
    Of the others, earlier rows win ties.
    """
    X, queries, space = borrowed((X, queries, space))
    (n, d), exact, doubted, doubtful = X.shape[1:], space.exact, space.doubted, 0
    wanted, chosen = repeat(np.int32(k), _LANES), repeat(-_FAR, _LANES)
    for lane in range(len(queries) if d <= _WIDEST_IN_LANES else 0):
        for j in range(d):
            space.exact_tile[j, lane] = queries[lane, j]
    seen, ceiling, review = repeat(np.int32(0), _LANES), repeat(np.nan, _LANES), 4 * k
    for row in range(n):
        place = space.places[row]
        rough = load(space.rough, (place, 0), _LANES)
        near = rough < low
        wanted = where(near, wanted - 1, wanted)
        asking = unsettled & ~(bits(near) | bits(high < rough))
        if not asking:
            continue
        distances = repeat(np.nan, _LANES)
        if d <= _WIDEST_IN_LANES:
            measured = squared_distances(X, i, row, space.exact_tile)
            distances = where(near, distances, where(high < rough, distances, measured))
            asking = 0
        store(exact, (doubtful, 0), distances)
        while asking:
            lane, distance = lowest_bit(asking), 0.0
            for j in range(d):
                step = queries[np.uint64(lane), j] - X[i, row, j]
                distance += step * step
            exact[doubtful, lane] = distance if distance < FARTHEST else FARTHEST
            asking &= asking - 1
        # A row that is behind k earlier ones wherever it was measured need not be kept.
        distances = load(exact, (doubtful, 0), _LANES)
        if unsettled & bits(distances >= 0) & ~bits(distances >= ceiling):
            doubted[doubtful], doubtful = place, doubtful + 1
            seen = where(distances >= 0, seen + 1, seen)
            if doubtful == review:
                kth = _ranked(exact[:doubtful], repeat(np.int32(k), _LANES), k)
                ceiling, review = where(seen >= k, kth, np.nan), 2 * review
    edge = _ranked(exact[:doubtful], wanted, k)
    for row in range(doubtful):
        near, place = load(exact, (row, 0), _LANES) < edge, (doubted[row], 0)
        wanted = where(near, wanted - 1, wanted)
        store(space.rough, place, where(near, chosen, load(space.rough, place, _LANES)))
    for row in range(doubtful):
        if not unsettled & bits(wanted >= 1):
            break
        distance, place = load(exact, (row, 0), _LANES), (doubted[row], 0)
        near = (distance >= edge) & (edge >= distance) & (wanted >= 1)
        wanted = where(near, wanted - 1, wanted)
        store(space.rough, place, where(near, chosen, load(space.rough, place, _LANES)))
    return maximum(low, _LOWEST)  # A wild query's `low` is NaN or -∞.
