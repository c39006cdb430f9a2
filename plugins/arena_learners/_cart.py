"""One compiled CART, for the tree and the forest.

No tree is stored. Queries go down each tree as it grows, so a branch that none takes is never
grown. A node's random numbers depend only on its path, so the tree is the same for any queries.
`_cuts` finds each node's split.
"""

from typing import NamedTuple

import numpy as np

from arena.arrays import Floats, Integers, Labels, Outputs
from arena.contracts.rules import likeliest
from arena_learners._cuts import (
    ONE_ROW,
    Indices,
    Node,
    Search,
    best_split,
    rank_columns,
    search_space,
    split_points,
    split_rows,
)
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import always_inline, borrowed, never_unroll, signed
from arena_learners._random import below, scramble

# A node's deviations from its mean are rounded to whole numbers whose sizes add up to this.
_WHOLE_SPREAD = 2.0**30
_LEAST_SPREAD = 1e-290


class Growth(NamedTuple):
    trees: int
    bootstrap: bool
    max_features: int
    max_depth: int
    min_samples_leaf: int
    classes: int  # 1 for a numeric target


class _Sets(NamedTuple):
    """The training sets."""

    columns: Floats  # [r, d, n]
    orders: Integers  # [r, d, n]: the rows, sorted by each column
    labels: Outputs  # [r, n]: all 0 for a numeric target
    by_class: Integers  # [r, n]: the rows, from the highest class down
    targets: Floats  # [r, n], if they are numeric


class _Space(NamedTuple):
    """Working memory. A node owns one stretch of `search.rows` and one of `asked`."""

    search: Search
    weights: Integers  # [n]: how often each row was drawn
    steps: Floats  # [n]: from a node's first target, or from its mean, to the others
    asked: Indices
    pending: Integers  # [n, 4]: for each waiting node, the ends of its stretches, depth and key
    present: Integers  # [K]: the node's classes, in the order of its channels


def class_shares(
    X: Floats, y: Integers, queries: Floats, seeds: Integers, growth: Growth
) -> Floats:
    """[r, K, m]: the mean leaf probabilities at queries[r, m, d] of trees on X[r, n, d]."""
    votes = _votes(X, y, queries, seeds, growth, labels_only=False)
    if growth.classes > 2:
        return votes / growth.trees
    # However slight a lead is, it must show in the probabilities.
    edge = np.maximum(votes / (2 * growth.trees), np.where(votes > 0, 2.0**-53, -1))
    return np.concatenate([0.5 - edge, 0.5 + edge], axis=1)


def majority(X: Floats, y: Integers, queries: Floats, seeds: Integers, growth: Growth) -> Labels:
    """[r, m]: the likeliest classes by `class_shares`."""
    votes = _votes(X, y, queries, seeds, growth, labels_only=True)
    return likeliest(votes / growth.trees) if growth.classes > 2 else votes[:, 0] > 0


def target_means(X: Floats, y: Floats, queries: Floats, seeds: Integers, growth: Growth) -> Floats:
    """[r, m]: the mean of the leaves' means."""
    _, unit = np.frexp(np.abs(y).max(axis=1, keepdims=True))  # so that no sum overflows
    votes = _votes(X, np.ldexp(y, -unit), queries, seeds, growth, labels_only=False)
    return np.asarray(np.ldexp(votes[:, 0] / growth.trees, unit))


def _votes(
    X: Floats, y: Outputs, queries: Floats, seeds: Integers, growth: Growth, labels_only: bool
) -> Floats:
    """Sums over trees: [r, K, m] of probabilities, or [r, 1, m] of means or of P(1) - P(0)."""
    (r, n, d), m = X.shape, queries.shape[1]
    space = _Space(
        search=search_space(n, d, m, growth.classes),
        weights=np.empty(n, np.int64),
        steps=np.empty(n),
        asked=np.empty(m, np.uint32),
        pending=np.empty((n, 4), np.int64),
        present=np.empty(growth.classes, np.int64),
    )
    labels = y.astype(np.uint8) if growth.classes > 1 else np.zeros((r, n), np.uint8)
    columns, targets = X.mT.copy(), y.astype(float)
    votes = np.zeros((r, growth.classes if growth.classes > 2 else 1, m))
    sets = _Sets(columns, columns.argsort(), labels, (~labels).argsort(kind="stable"), targets)
    _grow_trees(sets, seeds, growth, queries, labels_only, votes, space)
    return votes


@kernel
def _grow_trees(
    sets: _Sets,
    seeds: Integers,
    growth: Growth,
    queries: Floats,
    labels_only: bool,
    votes: Floats,
    space: _Space,
) -> None:
    """Add up the votes. For labels alone, drop a query once the trees left cannot turn it."""
    sets, queries, votes, space = borrowed((sets, queries, votes, space))
    for i in range(len(votes)):
        rank_columns(sets.columns[i], sets.orders[i], space.search)
        asking = votes.shape[2]
        for query in range(asking):
            space.asked[query] = query
        for tree in range(growth.trees):
            if labels_only and 2 * tree > growth.trees:
                asking = _keep_undecided(votes[i], growth.trees - tree, space.asked[:asking])
            if asking == 0:
                break
            key = scramble(np.uint64(seeds[i]), tree)
            size = _weigh_rows(sets.by_class[i], growth.bootstrap, key, space)
            _grow_tree(sets, i, size, key, growth, queries[i], asking, votes[i], space)


@subroutine
def _keep_undecided(votes: Floats, trees_left: int, asked: Indices) -> int:
    """Move to the front the queries whose label could still change. Returns their number."""
    kept = 0
    for query in asked:
        first, second = abs(votes[0, query]), 0.0
        for label in range(1, len(votes)):
            vote = votes[label, query]
            first, second = max(first, vote), max(second, min(first, vote))
        asked[np.uint64(kept)] = query
        kept += first - second < trees_left + 1e-6  # with room for rounding
    return kept


@subroutine
def _weigh_rows(by_class: Integers, bootstrap: bool, key: np.uint64, space: _Space) -> int:
    """Set one tree's weights, and list the rows that have any. Returns their number."""
    always_inline()
    n, weights, count = len(by_class), space.weights, 0
    for row in range(n):
        weights[row] = 0 if bootstrap else 1
    for draw in range(n if bootstrap else 0):
        weights[below(key, draw, n)] += 1
    for row in by_class:
        space.search.rows[np.uint64(count)] = row
        count += weights[np.uint64(row)] > 0
    return count


@subroutine
def _grow_tree(
    sets: _Sets,
    i: int,
    stop: int,
    key: np.uint64,
    growth: Growth,
    queries: Floats,
    last: int,
    votes: Floats,
    space: _Space,
) -> None:
    """Grow a tree on `rows[:stop]`, left branches first, and add its votes for `asked[:last]`."""
    sets, queries, votes, space = borrowed((sets, queries, votes, space))
    d, n, search, pending = queries.shape[1], len(space.weights), space.search, space.pending
    # For a literal 0, numba would compile each kernel that receives it twice.
    start = first = depth = waiting = signed(0)
    key, least = scramble(key, n), growth.min_samples_leaf
    while waiting >= 0:
        if first < last:
            if growth.classes == 1:
                node, value = _describe_numbers(sets.targets[i], start, stop, space)
            else:
                node, value = _describe_classes(sets.labels[i], start, stop, space)
            feature = cut = -1
            if node.channels and depth < growth.max_depth and node.size >= 2 * least:
                feature, cut = best_split(node, key, growth.max_features, least, search)
            if feature >= 0:
                pending[waiting, 0], pending[waiting, 1] = stop, last
                pending[waiting, 2], pending[waiting, 3] = depth + 1, scramble(key, d + 1)
                stop, threshold = split_rows(node, feature, cut, search)
                values, asked = queries[:, feature], space.asked[first:last]
                last = first + split_points(values, threshold, False, asked, search.spare)
                depth, key, waiting = depth + 1, scramble(key, d), waiting + 1
                continue
            label = 0
            for channel in range(node.channels + 1 if growth.classes > 2 else 1):
                if growth.classes > 2:
                    label, value = space.present[channel], search.totals[channel] / node.weight
                for place in range(first, last):
                    never_unroll()
                    votes[np.uint64(label), space.asked[np.uint64(place)]] += value
        # A right child starts where the leaves to its left have ended.
        start, first, waiting = stop, last, waiting - 1
        stop, last, depth = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        key = np.uint64(pending[waiting, 3])


@subroutine
def _describe_classes(labels: Outputs, start: int, stop: int, space: _Space) -> tuple[Node, float]:
    """Give each class of the node but the lowest a channel. Returns it, and P(1) - P(0)."""
    always_inline()
    search, rows = space.search, space.search.rows[start:stop]
    previous = space.present[0] = labels[rows[0]]
    if labels[rows[len(rows) - 1]] == previous:  # Pure, so its weight does not matter.
        search.totals[0] = 1
        return Node(start, len(rows), 1, 0, False), 2.0 * previous - 1
    channel = weight = 0
    for place in range(len(rows)):
        label, own = labels[rows[place]], space.weights[rows[place]]
        channel, previous, weight = channel + (label != previous), label, weight + own
        search.masses[place], search.amounts[place] = ONE_ROW + own, 0 if channel else own
        at = np.uint64(channel)
        space.present[at], search.ends[at], search.totals[at] = label, place + 1, weight
    for later in range(channel, 0, -1):
        search.totals[np.uint64(later)] -= search.totals[np.uint64(later - 1)]
    return Node(start, len(rows), weight, channel, False), (2 * search.totals[0] - weight) / weight


@subroutine
def _describe_numbers(targets: Floats, start: int, stop: int, space: _Space) -> tuple[Node, float]:
    """Give the node one channel, unless its targets are all equal. Returns it, and their mean."""
    always_inline()
    search, rows, steps = space.search, space.search.rows[start:stop], space.steps
    origin, weight, offset, spread = targets[rows[0]], 0, 0.0, 0.0
    if len(rows) == 1:
        return Node(start, 1, 1, 0, True), origin
    for place in range(len(rows)):
        never_unroll()
        row = rows[place]
        steps[place] = targets[row] - origin
        weight += space.weights[row]
        offset += space.weights[row] * steps[place]
    offset /= weight
    for place in range(len(rows)):
        never_unroll()
        row = rows[place]
        steps[place] = space.weights[row] * (steps[place] - offset)
        spread += abs(steps[place])
    varied = spread > _LEAST_SPREAD
    if varied:
        # Running sums are rounded, so that the amounts add up to 0. Then a split gains exactly the
        # same by any column that makes it, from either side.
        scale, running, dealt = _WHOLE_SPREAD / spread, 0.0, 0
        for place in range(len(rows)):
            never_unroll()
            row = rows[place]
            running += steps[place]
            amount = signed(np.rint(running * scale)) - dealt
            search.masses[place], search.amounts[place] = ONE_ROW + space.weights[row], amount
            dealt += amount
        search.totals[0] = dealt
    return Node(start, len(rows), weight, signed(varied), True), origin + offset
