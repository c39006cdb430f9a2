"""Gradient boosting, compiled. No tree is kept: each is applied to the queries once it is grown."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import arena
from arena.arrays import Flags, Floats, Integers
from arena_learners._bins import (
    COLUMNS,
    NODE,
    TINY,
    Binned,
    Counts,
    Histogram,
    Node,
    add_rows,
    clear,
    find_bins,
    improve_split,
    room_for_bins,
    subtract,
)
from arena_learners._cuts import Indices, split_points
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import (
    TWO_REGISTERS,
    Lanes,
    aligned_zeros,
    always_inline,
    as_float32,
    as_float64,
    borrowed,
    exp,
    load,
    maximum,
    repeat,
    round_up,
    rounded,
    shuffler,
    store,
    where,
)

_LANES = TWO_REGISTERS
# Nodes that wait to be split keep their histograms, as far as this many bytes allow.
_HISTOGRAM_BYTES = 2**26
_SHARED = 0  # the histogram for nodes that cannot keep one
_SQUARED_ERROR, _BINOMIAL, _MULTINOMIAL = range(3)

_zipped = shuffler(*(lane + side for lane in range(_LANES) for side in (0, _LANES)))


class Settings(NamedTuple):
    learning_rate: float
    iterations: int
    leaves: int
    depth: int
    least_rows: int
    l2: float


class _Sets(NamedTuple):
    """The training sets. A model has K outputs: a logit for each class, or one number."""

    columns: Floats  # [r, d, n]
    orders: Integers  # [r, d, n]: the rows, sorted by each column with NaN last
    y: Floats  # [r, n]
    losses: Integers  # [r]
    starts: Floats  # [r, K]: the outputs before any tree
    boosted: Flags  # [r, K]: which of them get trees


class _Space(NamedTuple):
    """Working memory. Rows and queries are padded to whole lanes."""

    binned: Binned
    sums: Floats  # [histograms × blocks, bins × 2 COLUMNS]
    counts: Counts  # [histograms × blocks, bins × COLUMNS]
    unused: Integers  # a stack of histograms, under which lies `_SHARED`
    nodes: NDArray[Any]  # A parent comes before its children.
    rows: Indices  # Each node's lie together.
    spare: Indices
    y: Floats  # [n]
    outputs: Integers  # those that get trees
    fitted: Floats  # [K, n]: the model's values on the training rows
    pairs: Floats  # [K, 2n]: their gradients and hessians, in turn
    chances: Floats  # [K, lanes]
    asked: Floats  # [d, m]: the queries
    answers: Floats  # [K, m]: the model's values on them
    reached: Floats  # [nodes, lanes]: what each query would get from a node


def class_logits(
    X: Floats, y: Integers, queries: Floats, settings: Settings, space: arena.Classes
) -> Floats:
    """[r, K, m]: log-probabilities up to a constant, and -∞ for a class that y[r, n] lacks."""
    counts = space.counts(y)
    present = counts > 0
    with np.errstate(divide="ignore"):
        logs = np.log(counts)
    # Of two classes only the second gets trees, and its logit is the log-odds.
    boosted = present & ((present.sum(axis=1, keepdims=True) > 2) | (present.cumsum(axis=1) == 2))
    logs -= np.take_along_axis(logs, present.argmax(axis=1, keepdims=True), axis=1)
    losses = np.where(boosted.sum(axis=1) > 1, _MULTINOMIAL, _BINOMIAL)
    return _boost(X, y.astype(float), queries, settings, losses, logs, boosted)


def target_means(X: Floats, y: Floats, queries: Floats, settings: Settings) -> Floats:
    """[r, m]: the predictions at queries[r, m, d] from X[r, n, d] and y[r, n]."""
    _, unit = np.frexp(np.abs(y).max(axis=1, keepdims=True))  # so that single precision holds it
    y, losses = np.ldexp(y, -unit), np.full(len(y), _SQUARED_ERROR)
    means = y.mean(axis=1, keepdims=True)
    values = _boost(X, y, queries, settings, losses, means, np.ones(means.shape, bool))
    return np.asarray(np.ldexp(values[:, 0], unit))


def _boost(
    X: Floats,
    y: Floats,
    queries: Floats,
    settings: Settings,
    losses: Integers,
    starts: Floats,
    boosted: Flags,
) -> Floats:
    """[r, K, m]: the outputs at the queries. See `_Sets`."""
    (n, d), m, outputs = X.shape[1:], queries.shape[1], starts.shape[1]
    binned, nodes = room_for_bins(n, d), 2 * settings.leaves
    blocks, codes = len(binned.codes), binned.edges.shape[1] * COLUMNS
    size = blocks * codes * (8 + 8 + 4)  # bytes: two sums and a count
    histograms = 1 + min(settings.leaves, _HISTOGRAM_BYTES // size)
    padded_n, padded_m = round_up(n, _LANES), round_up(m, _LANES)
    space = _Space(
        binned=binned,
        sums=aligned_zeros(histograms * blocks, 2 * codes),
        counts=aligned_zeros(histograms * blocks, codes, np.int32),
        unused=np.empty(histograms, np.int64),
        nodes=np.zeros(nodes, NODE),
        rows=np.empty(n, np.uint32),
        spare=np.empty(n, np.uint32),
        y=np.zeros(padded_n),
        outputs=np.empty(outputs, np.int64),
        fitted=aligned_zeros(outputs, padded_n),
        pairs=aligned_zeros(outputs, 2 * padded_n),
        chances=aligned_zeros(outputs, _LANES),
        asked=aligned_zeros(d, padded_m),
        answers=aligned_zeros(outputs, padded_m),
        reached=aligned_zeros(nodes, _LANES),
    )
    values, columns = starts[:, :, None].repeat(m, axis=2), X.mT.copy()
    sets = _Sets(columns, columns.argsort(), y, losses, starts, boosted)
    _boost_each(sets, queries, settings, values, space)
    return values


@kernel
def _boost_each(
    sets: _Sets, queries: Floats, settings: Settings, values: Floats, space: _Space
) -> None:
    sets, queries, space = borrowed((sets, queries, space))
    (r, m, d), n = queries.shape, sets.y.shape[1]
    for i in range(r):
        find_bins(sets.columns[i], sets.orders[i], space.binned)
        for row in range(n):
            space.y[row] = sets.y[i, row]
        for query in range(m):
            for feature in range(d):
                space.asked[feature, query] = queries[i, query, feature]
        count = 0
        for output, start in enumerate(sets.starts[i]):
            space.fitted[output] = space.answers[output] = start
            space.outputs[count] = output
            count += sets.boosted[i, output]
        _add_trees(sets.columns[i], sets.losses[i], space.outputs[:count], settings, space)
        for output in space.outputs[:count]:
            for query in range(m):
                values[i, output, query] = space.answers[output, query]


@subroutine
def _add_trees(
    columns: Floats, loss: int, outputs: Integers, settings: Settings, space: _Space
) -> None:
    """Add every iteration's trees to these rows of `fitted` and `answers`."""
    columns, outputs, space = borrowed((columns, outputs, space))
    for _ in range(settings.iterations):
        _differentiate(loss, outputs, space)
        changed = False
        for output in outputs:
            count = _grow_tree(columns, space.pairs[output], settings, space)
            if count > 1:
                _apply_tree(space.nodes[:count], output, settings, space)
                changed = True
        if not changed:
            break


@subroutine
def _differentiate(loss: int, outputs: Integers, space: _Space) -> None:
    """Fill `pairs` with the loss's first two derivatives at `fitted`."""
    always_inline()
    one = repeat(1.0, _LANES)
    for row in range(0, len(space.y), _LANES):
        y, whole = load(space.y, row, _LANES), repeat(0.0, _LANES)
        if loss == _MULTINOMIAL:
            top = repeat(-np.inf, _LANES)
            for output in outputs:
                top = maximum(top, load(space.fitted, (output, row), _LANES))
            for output in outputs:
                chance = exp(load(space.fitted, (output, row), _LANES) - top)
                store(space.chances, (output, 0), chance)
                whole = whole + chance
        for output in outputs:
            fitted, offset = load(space.fitted, (output, row), _LANES), y - output
            if loss == _SQUARED_ERROR:
                gradient, hessian = fitted - y, one
            elif loss == _BINOMIAL:  # `output` is the higher of the two classes.
                odds_against = exp(fitted * -1)
                chance = rounded(one / (odds_against + 1))
                gradient = where(offset < 0, chance, odds_against * chance * -1)
                hessian = rounded(odds_against * chance) * chance
            else:
                chance = rounded(load(space.chances, (output, 0), _LANES) / whole)
                gradient = where(offset * offset < 0.5, chance - 1, chance)
                hessian = chance * rounded(one - chance)
            pairs = _zipped(as_float32(gradient), as_float32(hessian))
            # In single precision, as the twin's are. Their sums are then exact, in any order.
            store(space.pairs, (output, 2 * row), as_float64(rounded(pairs)))


@subroutine
def _grow_tree(columns: Floats, pairs: Floats, settings: Settings, space: _Space) -> int:
    """Fill `nodes`, always splitting the leaf that gains most. Returns their number."""
    always_inline()
    nodes, unused, gradient, hessian = space.nodes, space.unused, 0.0, 0.0
    for row in range(len(space.rows)):
        space.rows[row] = row
        gradient, hessian = gradient + pairs[2 * row], hessian + pairs[2 * row + 1]
    for histogram in range(len(unused)):
        unused[histogram] = len(unused) - histogram if histogram else _SHARED
    _start_node(nodes[0], 0, len(space.rows), 0, gradient, hessian)
    _start_node(nodes[1], 0, 0, 0, 0.0, 0.0)  # The root's sibling is empty.
    larger, smaller, count, top = nodes[0], nodes[1], 1, len(unused) - 1
    while count < 2 * settings.leaves - 1:
        inherited = larger.histogram != _SHARED
        for node in (larger, smaller):
            if node.histogram == _SHARED and _may_split(node, settings):
                node.histogram, top = unused[top], max(top - 1, 0)
        if _may_split(larger, settings):
            _find_splits(larger, smaller, inherited, pairs, settings, space)
        for node in (larger, smaller):
            if node.histogram != _SHARED and node.gain == 0:
                top += 1
                unused[top] = node.histogram
        best, most = 0, 0.0
        for place in range(count):
            gain = nodes[place].gain
            best, most = place if gain > most else best, max(gain, most)
        if most == 0:
            break
        parent, left, right = nodes[best], nodes[count], nodes[count + 1]
        _split(columns, parent, left, right, space)
        larger, smaller = (left, right) if left.size > right.size else (right, left)
        larger.histogram, parent.left, parent.gain, count = parent.histogram, count, 0.0, count + 2
    return count


@subroutine
def _start_node(
    node: Node, start: int, size: int, depth: int, gradient: float, hessian: float
) -> None:
    node.start, node.size, node.depth = start, size, depth
    node.gradient, node.hessian, node.histogram = gradient, hessian, _SHARED
    node.left, node.gain, node.feature = 0, 0.0, -1


@subroutine
def _may_split(node: Node, settings: Settings) -> bool:
    return bool(node.size >= 2 * settings.least_rows and node.depth < settings.depth)


@subroutine
def _find_splits(
    larger: Node, smaller: Node, inherited: bool, pairs: Floats, settings: Settings, space: _Space
) -> None:
    """Make two siblings' histograms and find their best splits, block by block to stay in cache.

    If the larger has `inherited` its parent's histogram, the smaller's rows are taken out of that.
    """
    always_inline()
    binned, both = space.binned, _may_split(smaller, settings)
    for block, length in enumerate(binned.lengths):
        width = len(binned.edges) - COLUMNS * block
        for turn in range(0 if both else 1, 2):
            node = larger if turn else smaller
            histogram, source, sign = _histogram(node, block, space), node, 1
            if turn and inherited:
                source, sign = smaller, -1
            else:
                clear(histogram, length)
            if sign < 0 and both and 3 * smaller.size > length:  # A row costs about three bins.
                subtract(histogram, _histogram(smaller, block, space), length)
            else:
                rows = space.rows[source.start : source.start + source.size]
                add_rows(histogram, rows, sign, pairs, binned.codes[block], width)
            improve_split(node, histogram, block, binned, settings.least_rows, settings.l2)


@subroutine
def _histogram(node: Node, block: int, space: _Space) -> Histogram:
    always_inline()
    place = np.uint64(node.histogram * len(space.binned.lengths) + block)
    return Histogram(space.sums[place], space.counts[place])


@subroutine
def _split(columns: Floats, parent: Node, left: Node, right: Node, space: _Space) -> None:
    always_inline()
    start, depth, values = parent.start, parent.depth + 1, columns[parent.feature]
    rows = space.rows[start : start + parent.size]
    size = split_points(values, parent.threshold, parent.missing_left, rows, space.spare)
    gradient, hessian = parent.left_gradient, parent.left_hessian
    _start_node(left, start, size, depth, gradient, hessian)
    gradient, hessian = parent.gradient - gradient, parent.hessian - hessian
    _start_node(right, start + size, parent.size - size, depth, gradient, hessian)
    if not space.binned.incomplete[parent.feature]:
        parent.missing_left = left.size > right.size


@subroutine
def _apply_tree(nodes: NDArray[Any], output: int, settings: Settings, space: _Space) -> None:
    """Add the leaves' values to one row of `fitted` and of `answers`."""
    always_inline()
    fitted, answers, reached = space.fitted[output], space.answers[output], space.reached[0]
    for place, node in enumerate(nodes):
        if node.left == 0:
            value = -node.gradient / (node.hessian + settings.l2 + TINY) * settings.learning_rate
            store(reached, place * _LANES, repeat(value, _LANES))
            for row in space.rows[node.start : node.start + node.size]:
                fitted[row] += value
    # Every split on every query, from the leaves up, is quicker than a branch for each query.
    for start in range(0, len(answers), _LANES):
        for place in range(len(nodes) - 3, -1, -1):
            node = nodes[np.uint64(place)]
            if node.left:
                left = load(reached, node.left * _LANES, _LANES)
                right = load(reached, (node.left + 1) * _LANES, _LANES)
                x = load(space.asked, (node.feature, start), _LANES)
                store(reached, place * _LANES, _chosen(node, x, left, right))
        store(answers, start, load(answers, start, _LANES) + load(reached, 0, _LANES))


@subroutine
def _chosen(node: Node, x: Lanes, left: Lanes, right: Lanes) -> Lanes:
    always_inline()
    threshold = repeat(node.threshold, _LANES)
    if node.missing_left:  # Any comparison with NaN is false.
        return where(threshold < x, right, left)
    return where(threshold >= x, left, right)
