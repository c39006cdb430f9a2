"""Histograms of gradients, and the best split that they offer a node of a boosted tree.

Columns are taken four at a time, one in each lane. Bin 0 holds a column's missing values.

Equal gains are common in the first iterations, and one other choice changes every later tree. So
gains are rounded step by step as scikit-learn rounds them, and ties are broken in its order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Flags, Floats, Integers
from arena_learners._cuts import Indices
from arena_learners._jit import subroutine
from arena_learners._lanes import (
    Lanes,
    always_inline,
    bits,
    in_lane,
    largest,
    load,
    lowest_bit,
    minimum,
    repeat,
    rounded,
    shuffler,
    signed,
    store,
    where,
)

Codes = NDArray[np.uint16]
Counts = NDArray[np.int32]
Node = Any  # a record of the type `NODE`

COLUMNS = 4
_MOST_BINS = 255
_QUANTILES = np.linspace(0, 100, _MOST_BINS + 1)[1:-1] / 100
# The twin's: the least hessian of a side, and what it adds to a hessian before it divides.
_LEAST_HESSIAN, TINY = 1e-3, 1e-15
_NEARLY = 1 - 1e-9

# A bin holds a gradient and a hessian for each column, in the order that is quickest to unzip.
_SUMS = 2 * COLUMNS
_PAIRS = (0, 4, 2, 6)
_gradients, _hessians = shuffler(*_PAIRS), shuffler(*(place + 1 for place in _PAIRS))

NODE = np.dtype(
    [
        ("start", np.int64),  # of its stretch of rows
        ("size", np.int64),
        ("depth", np.int64),
        ("gradient", float),  # sums over its rows
        ("hessian", float),
        ("histogram", np.int64),
        ("left", np.int64),  # The right child follows it. A leaf has 0.
        # The best split so far.
        ("gain", float),
        ("feature", np.int64),
        ("threshold", float),
        ("missing_left", bool),
        ("left_gradient", float),
        ("left_hessian", float),
    ],
    align=True,
)


class Binned(NamedTuple):
    """One training set's columns."""

    codes: Codes  # [blocks, n, COLUMNS]: each value's bin, times COLUMNS
    edges: Floats  # [d, bins]: each bin's greatest value
    lengths: Integers  # [blocks]: the most bins of any of its columns, with bin 0
    incomplete: Flags  # [d]: whether any value is missing
    ascending: Floats  # [n]: room for one column


class Histogram(NamedTuple):
    """Of one node, for one block of columns."""

    sums: Floats  # bins × 2 COLUMNS
    counts: Counts  # bins × COLUMNS


def room_for_bins(n: int, d: int) -> Binned:
    blocks = -(-d // COLUMNS)
    return Binned(
        codes=np.zeros((blocks, n, COLUMNS), np.uint16),
        edges=np.empty((d, min(n, _MOST_BINS) + 1)),
        lengths=np.empty(blocks, np.int64),
        incomplete=np.empty(d, bool),
        ascending=np.empty(n),
    )


@subroutine
def find_bins(columns: Floats, orders: Integers, binned: Binned) -> None:
    """Fill `binned`, from columns[d, n] and the rows in the order of each, with NaN last."""
    values = binned.ascending
    for feature in range(len(columns)):
        for place, row in enumerate(orders[feature]):
            values[place] = columns[feature, row]
        known, edges, (block, lane) = len(values), binned.edges[feature], divmod(feature, COLUMNS)
        while known and np.isnan(values[known - 1]):
            known -= 1
        binned.incomplete[feature] = known < len(values)
        length = _find_edges(values[:known], edges)
        binned.lengths[block] = max(length, binned.lengths[block] if lane else 0)
        current = 1
        for place, row in enumerate(orders[feature]):
            while values[place] > edges[current]:
                current += 1
            binned.codes[block, row, lane] = COLUMNS * current if place < known else 0


@subroutine
def _find_edges(values: Floats, edges: Floats) -> int:
    """Halfway between distinct values, or quantiles if they are too many. Returns how many bins."""
    distinct, length = 1, 1
    for place in range(1, len(values)):
        distinct += values[place] > values[place - 1]
    edges[0] = -np.inf
    if distinct <= _MOST_BINS:
        for place in range(1, len(values)):
            edges[length] = (values[place - 1] + values[place]) / 2
            length += values[place] > values[place - 1]
    else:
        for quantile in _QUANTILES:  # by NumPy's method `averaged_inverted_cdf`
            position = len(values) * quantile
            low, high = values[int(np.ceil(position)) - 1], values[int(position)]
            edges[length] = (low + high) / 2
            length += edges[length] > edges[length - 1]
    edges[length] = np.inf
    return length + 1


@subroutine
def clear(histogram: Histogram, length: int) -> None:
    always_inline()
    for code in range(0, length * COLUMNS, COLUMNS):
        store(histogram.sums, 2 * code, repeat(0.0, _SUMS))
        store(histogram.counts, code, repeat(np.int32(0), COLUMNS))


@subroutine
def subtract(histogram: Histogram, part: Histogram, length: int) -> None:
    always_inline()
    sums, counts = histogram
    for code in range(0, length * COLUMNS, COLUMNS):
        rest = load(sums, 2 * code, _SUMS) - load(part.sums, 2 * code, _SUMS)
        store(sums, 2 * code, rest)
        store(counts, code, load(counts, code, COLUMNS) - load(part.counts, code, COLUMNS))


@subroutine
def add_rows(
    histogram: Histogram, rows: Indices, sign: int, pairs: Floats, codes: Codes, width: int
) -> None:
    """Add these rows' gradients and hessians, pairs[2n], or take them away if `sign` is -1."""
    always_inline()
    sums, counts = histogram
    for row in rows:
        pair = load(pairs, 2 * row, 2) * sign
        for lane in range(COLUMNS):
            if lane < width:
                code = signed(codes[0, np.uint64(COLUMNS * row + lane)])
                place = 2 * code + _PAIRS[lane]
                store(sums, place, load(sums, place, 2) + pair)
                counts[np.uint64(code + lane)] += sign


@subroutine
def improve_split(
    node: Node, histogram: Histogram, block: int, binned: Binned, least: int, l2: float
) -> None:
    """Give the node the best split of this block's columns, if that beats the one it has.

    Missing values stay on the far side of a scan, so columns that have any are scanned both ways.
    """
    always_inline()
    gradient, hessian = repeat(node.gradient, COLUMNS), repeat(node.hessian, COLUMNS)
    # As for the twin, a root's own value counts as 0.
    own = _improvement(gradient, hessian, l2) if node.depth else repeat(0.0, COLUMNS)
    size, length = repeat(np.int32(node.size), COLUMNS), binned.lengths[block]
    # A bit for each column in the scan.
    scanned = (1 << min(len(binned.edges) - COLUMNS * block, COLUMNS)) - 1
    bar, padded = (own + node.gain) * _NEARLY, hessian + 2 * (l2 + TINY)
    for start, stop, step in ((1, length, 1), (length - 1, 1, -1)):
        sums, rows = repeat(0.0, _SUMS), repeat(np.int32(0), COLUMNS)
        for current in range(start, stop, step):
            sums = sums + load(histogram.sums, _SUMS * current, _SUMS)
            added = load(histogram.counts, COLUMNS * current, COLUMNS)
            rows = rows + added
            allowed = minimum(rows, size - rows) >= least
            if not bits(allowed):
                if bits(rows < least) & scanned:
                    continue
                break
            # Few cuts come close to the best so far. Multiplied out, near_g² / near + far_g² / far
            # ≥ bar shows that without a division.
            near_g, near_h = _gradients(sums, sums), _hessians(sums, sums)
            far_g, near = gradient - near_g, near_h + (l2 + TINY)
            far = padded - near
            close = near * (far_g * far_g) >= far * (bar * near - near_g * near_g)
            if not bits(close & allowed):
                continue
            allowed = allowed & (added >= 1)  # An empty bin repeats the cut before it.
            if not bits(close & allowed):
                continue
            far_h = hessian - near_h
            left_g, right_g = (near_g, far_g) if step > 0 else (far_g, near_g)
            left_h, right_h = (near_h, far_h) if step > 0 else (far_h, near_h)
            gain = rounded(_improvement(left_g, left_h, l2) - own)
            gain = rounded(gain + _improvement(right_g, right_h, l2))
            gain = where(allowed & (minimum(near_h, far_h) >= _LEAST_HESSIAN), gain, 0)
            if step < 0:
                gain = where(load(histogram.counts, 0, COLUMNS) >= 1, gain, 0)
            best = largest(gain)
            lane = lowest_bit(bits(gain >= best))
            feature = COLUMNS * block + lane
            if best > node.gain or (best == node.gain and feature < node.feature):
                node.gain, node.feature, bar = best, feature, (own + best) * _NEARLY
                node.threshold = binned.edges[feature, current if step > 0 else current - 1]
                node.missing_left = step < 0
                node.left_gradient, node.left_hessian = in_lane(left_g, lane), in_lane(left_h, lane)
        scanned = bits(load(histogram.counts, 0, COLUMNS) >= 1)
        if not scanned:
            break


@subroutine
def _improvement(gradient: Lanes, hessian: Lanes, l2: float) -> Lanes:
    """Twice the fall in the loss, to second order, if rows with these sums get their best value."""
    always_inline()
    return rounded(gradient * rounded(gradient / rounded(rounded(rounded(hessian) + l2) + TINY)))
