"""The best split of a node of a CART, by Gini impurity or by squared error.

Both fall as the left side's sums depart from its share of the node's. What is summed, in whole
numbers, is called a channel: a class's weight, or the weighted deviations of a numeric target.

Columns are sorted once, into ranks. A cut sends left the rows whose rank is at most the cut.
Most nodes have a few rows, so unrolling a loop over them would cost more than it saves.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Floats, Integers
from arena_learners._jit import subroutine
from arena_learners._lanes import (
    TWO_REGISTERS,
    Lanes,
    aligned_zeros,
    always_inline,
    as_float32,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    never_unroll,
    repeat,
    round_up,
    signed,
    smallest,
    store,
    where,
)
from arena_learners._random import below

Ranks = NDArray[np.int32]
Indices = NDArray[np.uint32]  # Unsigned, so that numba does not test for negative indices.

ONE_ROW = 1 << 24  # One addition then counts a small node's rows and sums their weights.
_LOW_HALF = 2**32 - 1
_LANES = 16
# Up to here, comparing all pairs of a node's rows in lanes is quicker than putting them in order.
_SMALL_NODE, _SMALL_NUMERIC_NODE = 3 * TWO_REGISTERS, 3 * _LANES
# With more rows than this for each feature, a lane does better to hold a cut than a feature.
_ROWS_FOR_A_FEATURE = 3
_CUT, _ROWS, _WEIGHT, _SUMS = range(4)
_NO_CUT = 2**31 - 1


class Node(NamedTuple):
    start: int  # in `Search.rows`
    size: int
    weight: int
    channels: int  # One class has none: its sums follow from the others'. So a pure node has 0.
    numeric: bool


class Search(NamedTuple):
    """The training set, what `best_split` must know of a node, and working memory."""

    ranks: Ranks  # [d, n]
    ranks_by_row: Ranks  # [n, d and padding] for a numeric target, and otherwise empty
    values: Floats  # [d, n]: the value of each rank
    rows: Indices  # Each node's lie together, class by class.
    masses: Ranks  # For each row of the node `ONE_ROW` plus its weight,
    amounts: Ranks  # and what it adds to channel 0.
    totals: Integers  # [K]: each channel's sum over the node
    ends: Integers  # [K]: where in the node each channel's class ends
    spare: Indices
    features: Integers  # [2, d]: a permutation, and the places that it was shuffled with
    candidates: Ranks  # cuts, and the rows, the weight and each channel's sum left of each
    gains: NDArray[np.float32]
    feature_gains: NDArray[np.float32]  # the best of each feature,
    feature_cuts: Ranks  # and its lowest cut
    present: Integers  # a bit for each rank
    tallies: Integers  # [3, n]: at each rank its amount and weight, its rows, and its candidate


def search_space(n: int, d: int, m: int, classes: int) -> Search:
    width = round_up(d, _LANES)
    return Search(
        ranks=np.empty((d, n), np.int32),
        ranks_by_row=aligned_zeros(n if classes == 1 else 0, width, np.int32),
        values=np.empty((d, n)),
        rows=np.empty(n, np.uint32),
        masses=np.empty(n, np.int32),
        amounts=np.empty(n, np.int32),
        totals=np.empty(classes, np.int64),
        ends=np.empty(classes, np.int64),
        spare=np.empty(max(n, m), np.uint32),
        features=np.tile(np.arange(d), (2, 1)),
        candidates=np.zeros((_SUMS + classes, n + _LANES), np.int32),
        gains=np.empty(n + _LANES, np.float32),
        feature_gains=np.empty(width, np.float32),
        feature_cuts=np.empty(width, np.int32),
        present=np.zeros(n // 64 + 1, np.int64),
        tallies=np.zeros((3, n), np.int64),
    )


@subroutine
def rank_columns(columns: Floats, orders: Integers, space: Search) -> None:
    """Number each column's distinct values from 0 up, given the rows in the order of each."""
    for feature in range(len(columns)):
        rank, previous = 0, columns[feature, orders[feature, 0]]
        for place in range(columns.shape[1]):
            row = np.uint64(orders[feature, place])
            rank += columns[feature, row] > previous
            previous = space.values[feature, np.uint64(rank)] = columns[feature, row]
            space.ranks[feature, row] = rank
            if len(space.ranks_by_row):
                space.ranks_by_row[row, feature] = rank


@subroutine
def best_split(
    node: Node, key: np.uint64, max_features: int, least: int, space: Search
) -> tuple[int, int]:
    """The best feature and cut that leave `least` rows on each side, or -1 if there is none.

    Features are tried in random order, past `max_features` only while all have been constant.
    """
    always_inline()
    features = space.features
    small = node.size <= (_SMALL_NUMERIC_NODE if node.numeric else _SMALL_NODE)
    d, tried, varied = features.shape[1], signed(0), False
    at_once = node.numeric and max_features == d
    at_once &= node.size <= _ROWS_FOR_A_FEATURE * min(d, _LANES)
    unbeatable = np.inf  # The search ends when it reaches this gain.
    if node.size == 2:
        unbeatable = 0.0
    elif at_once:
        unbeatable = _score_features(node, least, space)
    elif node.channels == 1 and not node.numeric:  # the gain of parting two classes
        unbeatable = 2.0 * space.totals[0] * (node.weight - space.totals[0])
    best_gain, best_feature, best_cut = np.float32(-1), -1, -1
    while tried < d and (tried < max_features or not varied) and best_gain < unbeatable:
        pick = np.uint64(tried) + below(key, tried, d - tried)
        feature = np.uint64(features[0, pick])
        features[0, pick], features[1, tried] = features[0, tried], pick
        tried += 1
        if node.size == 2:  # A third of all splits, and any feature that parts the rows will do.
            one = space.ranks[feature, space.rows[np.uint64(node.start)]]
            other = space.ranks[feature, space.rows[np.uint64(node.start + 1)]]
            if one != other:
                best_gain, best_feature, best_cut = np.float32(0), signed(feature), min(one, other)
            continue
        if at_once:
            best_gain, best_feature = space.feature_gains[feature], signed(feature)
            best_cut = space.feature_cuts[feature]
            continue
        if small:
            count = _cuts_by_pairs(space.ranks[feature], node, space)
        else:
            count = _cuts_in_order(space.ranks[feature], node, least > 1, space)
        if count < 2:
            continue
        varied = True
        gain = _score_cuts(count, node, least, space)
        if gain > best_gain:
            best_gain, best_feature, best_cut = (
                gain,
                signed(feature),
                _lowest_cut(count, gain, space),
            )
    for place in range(tried):  # Undo the shuffle, so that no node depends on another.
        never_unroll()
        features[0, np.uint64(features[1, place])] = features[1, place]
    return best_feature, best_cut


@subroutine
def _score_features(node: Node, least: int, space: Search) -> float:
    """Fill in each feature's best gain and cut, for a numeric target. Returns the largest gain.

    Most nodes have too few rows to fill the lanes with cuts, so here each lane has a feature.
    """
    always_inline()
    rows, top = space.rows[node.start : node.start + node.size], repeat(np.float32(-1), _LANES)
    total = np.float32(space.totals[0])
    for block in range(0, len(space.feature_gains), _LANES):
        best, lowest = repeat(np.float32(-1), _LANES), repeat(np.int32(_NO_CUT), _LANES)
        for candidate in range(len(rows)):
            cuts = load(space.ranks_by_row, (rows[candidate], block), _LANES)
            left = sums = repeat(np.int32(0), _LANES)
            for place in range(len(rows)):
                never_unroll()
                right = cuts < load(space.ranks_by_row, (rows[place], block), _LANES)
                left = where(right, left, left + space.masses[place])
                sums = where(right, sums, sums + space.amounts[place])
            weight = as_float32(left & ONE_ROW - 1)
            excess = as_float32(sums) * node.weight - weight * total
            gain = _gain(excess * excess * 2, left >> 24, weight, node, least)
            lowest = where(gain < best, lowest, where(best < gain, cuts, minimum(cuts, lowest)))
            best = maximum(best, gain)
        store(space.feature_gains, block, best)
        store(space.feature_cuts, block, lowest)
        top = maximum(top, best)
    return float(largest(top))


@subroutine
def _cuts_by_pairs(ranks: Ranks, node: Node, space: Search) -> int:
    """Make each row's rank a candidate. Returns their number, or 0 if all are the same.

    Lanes past the end hold old cuts. Each divides the rows as some lower candidate does, or not at
    all, so none is ever chosen.
    """
    always_inline()
    candidates, differences = space.candidates, 0
    first = ranks[space.rows[np.uint64(node.start)]]
    for place in range(node.size):
        rank = ranks[space.rows[np.uint64(node.start + place)]]
        candidates[_CUT, place] = rank
        differences |= rank ^ first
    if differences == 0:
        return 0
    for block in range(0, node.size, _LANES):
        cuts, left = load(candidates, (_CUT, block), _LANES), repeat(np.int32(0), _LANES)
        if node.numeric:
            sums = left
            for place in range(node.size):
                right = cuts < candidates[_CUT, place]
                left = where(right, left, left + space.masses[place])
                sums = where(right, sums, sums + space.amounts[place])
            store(candidates, (_SUMS, block), sums)
        else:
            start = 0
            for channel in range(node.channels + 1):
                before = left
                for place in range(np.uint64(start), np.uint64(space.ends[channel])):
                    right = cuts < candidates[_CUT, place]
                    left = where(right, left, left + space.masses[place])
                store(candidates, (_SUMS + channel, block), left - before & ONE_ROW - 1)
                start = space.ends[channel]
        store(candidates, (_ROWS, block), left >> 24)
        store(candidates, (_WEIGHT, block), left & ONE_ROW - 1)
    return node.size


@subroutine
def _cuts_in_order(ranks: Ranks, node: Node, count_rows: bool, space: Search) -> int:
    """Make each distinct rank a candidate, by a counting sort. Returns their number."""
    always_inline()
    candidates, present, tallies = space.candidates, space.present, space.tallies
    lowest, highest = _NO_CUT, 0
    for place in range(node.size):
        rank = signed(np.uint32(ranks[space.rows[np.uint64(node.start + place)]]))
        tallies[0, rank] += space.amounts[place] << 32 | space.masses[place] - ONE_ROW
        if count_rows:
            tallies[1, rank] += 1
        present[rank >> 6] |= 1 << (rank & 63)
        lowest, highest = min(lowest, rank), max(highest, rank)
    count = mass = rows = 0
    for word in range(lowest >> 6, (highest >> 6) + 1):
        bits, present[word] = present[word], 0
        while bits:
            at, to = np.uint64(64 * word + lowest_bit(bits)), np.uint64(count)
            mass, tallies[0, at] = mass + tallies[0, at], 0
            if count_rows:
                rows, tallies[1, at] = rows + tallies[1, at], 0
            candidates[_CUT, to], candidates[_ROWS, to] = at, rows if count_rows else 1
            candidates[_WEIGHT, to], candidates[_SUMS, to] = mass & _LOW_HALF, mass >> 32
            bits, count = bits & (bits - 1), count + 1
    # The last cut, and the lanes past it, leave nothing on the right.
    store(candidates, (_ROWS, count - 1), repeat(np.int32(node.size), _LANES))
    if node.channels > 1:
        _sum_other_channels(ranks, node, count, space)
    return count


@subroutine
def _sum_other_channels(ranks: Ranks, node: Node, count: int, space: Search) -> None:
    candidates, candidate_of = space.candidates, space.tallies[2]
    for candidate in range(count):
        candidate_of[np.uint32(candidates[_CUT, candidate])] = candidate
    for channel in range(1, node.channels):
        sums, running = candidates[_SUMS + channel], 0
        for candidate in range(count):
            sums[candidate] = 0
        for place in range(space.ends[channel - 1], space.ends[channel]):
            rank = np.uint32(ranks[space.rows[np.uint64(node.start + place)]])
            sums[np.uint64(candidate_of[rank])] += space.masses[np.uint64(place)] - ONE_ROW
        for candidate in range(count):
            running += sums[candidate]
            sums[candidate] = running


@subroutine
def _score_cuts(count: int, node: Node, least: int, space: Search) -> np.float32:
    """Fill in each candidate's gain, -1 if it leaves a side too few rows. Returns the largest.

    The gain is the fall in impurity, but for a factor that is common to the node.
    """
    always_inline()
    top = repeat(np.float32(-1), _LANES)
    for block in range(0, count, _LANES):
        rows = load(space.candidates, (_ROWS, block), _LANES)
        left = as_float32(load(space.candidates, (_WEIGHT, block), _LANES))
        together = _excess(signed(0), block, left, node, space)
        squares = together * together
        for channel in range(1, node.channels):
            excess = _excess(channel, block, left, node, space)
            together, squares = together + excess, squares + excess * excess
        # The class without a channel lacks what the others have in excess.
        gain = _gain(squares + together * together, rows, left, node, least)
        store(space.gains, block, gain)
        top = maximum(top, gain)
    return np.float32(largest(top))


@subroutine
def _gain(squares: Lanes, rows: Lanes, left: Lanes, node: Node, least: int) -> Lanes:
    """From the summed squares of the excesses, and the rows and the weight on the left."""
    always_inline()
    gain = squares / (left * (repeat(np.float32(node.weight), _LANES) - left))
    return where(minimum(rows, repeat(np.int32(node.size), _LANES) - rows) >= least, gain, -1)


@subroutine
def _excess(channel: int, block: int, left: Lanes, node: Node, space: Search) -> Lanes:
    """By how much a channel's sums exceed their share, times the node's weight."""
    always_inline()
    sums = as_float32(load(space.candidates, (_SUMS + channel, block), _LANES))
    return sums * node.weight - left * space.totals[np.uint64(channel)]


@subroutine
def _lowest_cut(count: int, gain: np.float32, space: Search) -> int:
    always_inline()
    lowest = repeat(np.int32(_NO_CUT), _LANES)
    for block in range(0, count, _LANES):
        cuts = load(space.candidates, (_CUT, block), _LANES)
        lowest = where(load(space.gains, block, _LANES) < gain, lowest, minimum(lowest, cuts))
    return signed(smallest(lowest))


@subroutine
def split_rows(node: Node, feature: int, cut: int, space: Search) -> tuple[int, float]:
    """Move the left rows to the front, in order. Returns where they end, and the threshold."""
    always_inline()
    rows, ranks = space.rows[node.start : node.start + node.size], space.ranks[np.uint64(feature)]
    kept, gap = 0, np.uint64(_NO_CUT)
    for place in range(len(rows)):
        never_unroll()
        row = rows[place]
        beyond = ranks[row] - cut - 1
        rows[np.uint64(kept)] = space.spare[np.uint64(place - kept)] = row
        kept, gap = kept + (beyond < 0), min(gap, np.uint64(beyond))  # The negative become huge.
    for place in range(len(rows) - kept):
        never_unroll()
        rows[np.uint64(kept + place)] = space.spare[place]
    low, high = space.values[feature, cut], space.values[feature, cut + 1 + signed(gap)]
    halfway = low + (high - low) / 2
    return node.start + kept, halfway if halfway < high else low


@subroutine
def split_points(
    values: Floats, threshold: float, missing_left: bool, indices: Indices, spare: Indices
) -> int:
    """Move to the front the `indices` whose values go left. Returns their number."""
    always_inline()
    kept = 0
    for place in range(len(indices)):
        never_unroll()
        index = indices[place]
        indices[np.uint64(kept)] = spare[np.uint64(place - kept)] = index
        kept += (values[index] <= threshold) | (missing_left & np.isnan(values[index]))
    for place in range(len(indices) - kept):
        indices[np.uint64(kept + place)] = spare[place]
    return kept
