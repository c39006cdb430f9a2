"""Support vector machines, compiled: libsvm's problem, pairs of rows and stopping rule.

A machine scores x by b + Σ wᵢ k(xᵢ, x). Its weights minimise ½ wᵀKw − tᵀw + ε Σ|wᵢ| and sum to 0.
For a numeric target t they lie in [−C, C]. For two classes t is ±1, ε is 0, and they lie between
0 and tC. Each step of the solver moves weight from one row to another. Kernel
values and residuals t − Kw have single precision, weights and scores double.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from arena.arrays import Floats, Integers
from arena_learners._gram import (
    BLOCK,
    LANES,
    Form,
    Indices,
    choose_form,
    gather_tiles,
    kernel_rows,
    set_points,
    set_tile,
    weighted_sum,
)
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import (
    Lanes,
    Singles,
    absolute,
    aligned_zeros,
    always_inline,
    bits,
    borrowed,
    in_lane,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    never_unroll,
    repeat,
    round_up,
    rounded,
    signed,
    smallest,
    store,
    unsigned,
    where,
)

_CACHED_VALUES = 2**26  # 256 MB
_FETCHED_ROWS = 16
_SMALL = 100  # a machine with so few rows computes its whole kernel matrix at once
_TOLERANCE, _LEAST_CURVATURE = 1e-3, 1e-12  # libsvm's
# The rows of `_Work.state`. Raising a weight lowers the objective at the rate residual + rise, and
# lowering it raises the objective at the rate residual + fall. At a bound the term is infinite.
_RESIDUAL, _RISE, _FALL, _DIAGONAL = range(4)
_WEIGHT, _LOWER, _UPPER = range(3)


class Problems(NamedTuple):
    """r problems. The kernel function takes z = (x − centre) × scale."""

    X: Floats  # [r, n, d]
    y: Floats  # [r, n]
    classes: int  # 0 for a numeric target
    centre: Floats  # [r, d]
    scale: Floats  # [r]
    C: Floats  # [r]
    epsilon: Floats  # [r]
    degree: int
    coef0: float


class _Work(NamedTuple):
    """Scratch. A row has its index in the training set, and a place in the machine being fitted."""

    points: Singles  # [n, d + 1] by row
    diagonal: Singles  # k(z, z), by row
    weights: Floats  # [3, n] each row's weight, and its lower and upper bound
    rows: Indices  # by place
    changes: Floats  # of the weights in one round, by place
    state: Singles  # [4, places]
    tiles: Singles  # [places / lanes, d + 1, lanes] the points, by place
    cache: Singles  # rows of the kernel matrix
    slots: Integers  # where in the cache each place's row is, or −1
    listed: Indices  # the rows whose kernel values are wanted
    values: Singles  # [listed, block] those values for one block of points


class _Machines(NamedTuple):
    """The machines of one training set. Machine p has the terms `ends[p]` to `ends[p + 1]`."""

    pairs: Integers  # [machines, 2] the classes of the negative and the positive side
    intercepts: Floats
    ends: Integers
    rows: Indices
    weights: Floats


def scores(problems: Problems, queries: Floats) -> Floats:
    """For queries[r, m, d]: the score [r, 1, m], or for K > 2 classes the votes [r, K, m].

    A class's votes are moved by less than ⅓ towards the sum of its scores.
    """
    (r, n, d), m, classes = problems.X.shape, queries.shape[1], max(problems.classes, 2)
    places, pairs = round_up(n, BLOCK), np.array(list(combinations(range(classes), 2)))
    cached_rows = min(n, _CACHED_VALUES // places) + 2 * _FETCHED_ROWS
    work = _Work(
        points=np.zeros((n, d + 1), np.float32),
        diagonal=np.zeros(n, np.float32),
        weights=np.zeros((3, n)),
        rows=np.zeros(n + 4, np.uint32),
        changes=np.zeros(n),
        state=aligned_zeros(4, places, np.float32),
        tiles=aligned_zeros(places, d + 1, np.float32).reshape(-1, d + 1, LANES),
        cache=aligned_zeros(cached_rows, places, np.float32).ravel(),
        slots=np.zeros(n, np.int64),
        listed=np.zeros(n + 4, np.uint32),
        values=aligned_zeros(n + 4, BLOCK, np.float32),
    )
    terms = (classes - 1) * n + 1
    machines = _Machines(
        pairs=pairs,
        intercepts=np.zeros(len(pairs)),
        ends=np.zeros(len(pairs) + 1, np.int64),
        rows=np.zeros(terms, np.uint32),
        weights=np.zeros(terms),
    )
    result = np.zeros((r, classes if classes > 2 else 1, round_up(m, BLOCK)))
    _fit_and_score(problems, queries, work, machines, np.zeros((classes, BLOCK)), result)
    return result[:, :, :m]


@kernel
def _fit_and_score(
    problems: Problems,
    queries: Floats,
    work: _Work,
    machines: _Machines,
    sums: Floats,
    result: Floats,
) -> None:
    problems, queries, work, machines, sums, result = borrowed(
        (problems, queries, work, machines, sums, result)
    )
    m = queries.shape[1]
    for i in range(len(queries)):
        centre, scale = problems.centre[i], problems.scale[i]
        set_points(problems.X[i], centre, scale, work.tiles[0], work.points)
        form = choose_form(
            work.points, problems.degree, problems.coef0, problems.C[i], work.diagonal
        )
        _fit_machines(problems, i, form, work, machines)
        support = _list_support(machines, work)
        for start in range(0, m, BLOCK):
            size = min(BLOCK, m - start)
            for place in range(0, size, LANES):
                set_tile(queries[i, start + place :], centre, scale, work.tiles[place // LANES])
            kernel_rows(form, work.points, work.listed, support, work.tiles, size, work.values)
            _vote(machines, work.values, sums, result[i], start)


@subroutine
def _fit_machines(problems: Problems, i: int, form: Form, work: _Work, machines: _Machines) -> None:
    """Fit a machine to each pair of classes of set i, or one to its target."""
    y, C, numeric, terms = problems.y[i], problems.C[i], problems.classes == 0, 0
    for machine in range(len(machines.pairs)):
        negative, positive = machines.pairs[machine, 0], machines.pairs[machine, 1]
        size = signed(0)
        for row in range(len(y)):
            work.rows[size] = row
            size += numeric | (y[row] == negative) | (y[row] == positive)
        for place in range(size):
            row = work.rows[place]
            target = y[row] if numeric else 2.0 * (y[row] == positive) - 1
            work.state[_RESIDUAL, place] = target
            work.weights[_WEIGHT, row] = 0
            work.weights[_LOWER, row] = -C if numeric | (target < 0) else 0.0
            work.weights[_UPPER, row] = C if numeric | (target > 0) else 0.0
        machines.intercepts[machine] = _solve(form, work, size, problems.epsilon[i])
        for row in work.rows[:size]:
            machines.rows[terms], machines.weights[terms] = row, work.weights[_WEIGHT, row]
            terms += work.weights[_WEIGHT, row] != 0
        machines.ends[machine + 1] = terms


@subroutine
def _list_support(machines: _Machines, work: _Work) -> int:
    """List each row with a weight once, renumber the terms by that list, and return its length."""
    count = 0
    work.slots[:] = -1
    for term in range(machines.ends[-1]):
        row = machines.rows[term]
        if work.slots[row] < 0:
            work.slots[row], work.listed[count] = count, row
            count += 1
        machines.rows[term] = work.slots[row]
    return count


@subroutine
def _vote(machines: _Machines, values: Singles, sums: Floats, result: Floats, start: int) -> None:
    """Fill a block of result[K or 1, m], which is 0, from the kernel values of the support."""
    zero, one = repeat(0.0, BLOCK), repeat(1.0, BLOCK)
    for machine in range(len(machines.pairs)):
        terms = slice(machines.ends[machine], machines.ends[machine + 1])
        score = weighted_sum(values, machines.rows[terms], machines.weights[terms])
        score = rounded(score) + machines.intercepts[machine]
        if len(result) == 1:
            store(result, (0, start), score)
            return
        if machines.ends[machine] == machines.ends[machine + 1]:  # a class is missing
            continue
        won = where(zero < score, one, 0)
        for side in (1, 0):
            label = machines.pairs[machine, side]
            store(result, (label, start), load(result, (label, start), BLOCK) + won)
            store(sums, (label, 0), load(sums, (label, 0), BLOCK) + score)
            won, score = one - won, zero - score
    for label in range(len(result)):
        summed = load(sums, (label, 0), BLOCK)
        nudge = summed / ((absolute(summed) + 1) * 3)
        store(result, (label, start), load(result, (label, start), BLOCK) + nudge)
        store(sums, (label, 0), zero)


@subroutine
def _solve(form: Form, work: _Work, size: int, epsilon: float) -> float:
    """Find the weights of the first `size` places, and return the intercept.

    Most problems end in the first round. Later rounds leave out the rows that rest at a bound.
    """
    state, rows, weights = work.state, work.rows, work.weights
    for place in range(size):
        state[_DIAGONAL, place] = work.diagonal[rows[place]]
        _set_rates(work, place, epsilon)
    for place in range(size, round_up(size, LANES)):
        state[_RESIDUAL, place], state[_RISE, place], state[_FALL, place] = 0, -np.inf, np.inf
    # A round takes enough steps to pay for computing the kernel matrix anew.
    round_steps, active = 200 + size * (form.dimension + 12) // 8, size
    for _ in range(1 + max(min(20_000 * size, 10**7), 100 * size) // round_steps):
        for place in range(active):
            work.changes[place] = weights[_WEIGHT, rows[place]]
        _descend(form, work, active, epsilon, round_steps)
        if active < size:
            _catch_up(form, work, active, size)
        top = repeat(np.float32(-np.inf), LANES)
        bottom = repeat(np.float32(np.inf), LANES)
        for place in range(0, size, LANES):
            never_unroll()
            residual = load(state, (_RESIDUAL, place), LANES)
            top = maximum(residual + load(state, (_RISE, place), LANES), top)
            bottom = minimum(residual + load(state, (_FALL, place), LANES), bottom)
        high, low = largest(top), smallest(bottom)
        if _settled(high, low):
            break
        active = _shrink(work, size, high, low)
    summed, free = 0.0, 0
    for place in range(size):
        is_free = state[_RISE, place] == state[_FALL, place]
        summed += state[_RESIDUAL, place] + state[_RISE, place] if is_free else 0.0
        free += is_free
    if free:
        return summed / free
    if math.isinf(high) or math.isinf(low):  # one class
        return -1.0 if math.isinf(high) else 1.0
    return (float(high) + float(low)) / 2


@subroutine
def _settled(high: float, low: float) -> bool:
    """Whether no step gains more than the tolerance, or than single precision can show."""
    always_inline()
    return not high - low >= max(_TOLERANCE, 1e-6 * abs(high))


@subroutine
def _set_rates(work: _Work, place: int, epsilon: float) -> None:
    always_inline()
    row = work.rows[place]
    weight, lower, upper = (
        work.weights[_WEIGHT, row],
        work.weights[_LOWER, row],
        work.weights[_UPPER, row],
    )
    work.state[_RISE, place] = -np.inf if weight >= upper else epsilon if weight < 0 else -epsilon
    work.state[_FALL, place] = np.inf if weight <= lower else -epsilon if weight > 0 else epsilon


@subroutine
def _descend(form: Form, work: _Work, size: int, epsilon: float, steps: int) -> None:
    """Move weight among the first `size` places until they settle, or for so many steps."""
    state, rows, weights, slots = work.state, work.rows, work.weights, work.slots
    width = round_up(size, LANES)
    capacity = len(work.cache) // max(width, 1)
    cache = work.cache[: capacity * width].reshape(capacity, width)
    gather_tiles(work.points, rows[:size], work.tiles)
    slots[:size] = -1
    used, giver, taker, step = signed(0), cache[0], cache[0], np.float32(0)
    if size <= _SMALL:
        for place in range(size):
            never_unroll()
            slots[place] = place
        kernel_rows(form, work.points, rows, size, work.tiles, size, cache)
    for taken in range(steps + 1):
        # Finish the last step, and find the row i that gains most from more weight.
        top, at = repeat(np.float32(-np.inf), LANES), repeat(np.int32(0), LANES)
        for place in range(0, size, LANES):
            never_unroll()
            difference = rounded(load(giver, place, LANES) - load(taker, place, LANES))
            residual = load(state, (_RESIDUAL, place), LANES) + difference * step
            store(state, (_RESIDUAL, place), residual)
            rate = rounded(residual) + load(state, (_RISE, place), LANES)
            at, top = where(top < rate, repeat(np.int32(place), LANES), at), maximum(rate, top)
        high, i = _best(top, at)
        if taken == steps or high == -np.inf:
            return
        if used + 2 * _FETCHED_ROWS > capacity:
            slots[:size], used = -1, signed(0)
        if slots[i] < 0:
            used = _fetch(form, work, size, signed(i), cache, used)
        taker = cache[slots[i]]

        # Find the row j whose weight, moved to i, would lower the objective most.
        top, bottom = repeat(np.float32(0), LANES), repeat(np.float32(np.inf), LANES)
        for place in range(0, size, LANES):
            never_unroll()
            rate = load(state, (_RESIDUAL, place), LANES) + load(state, (_FALL, place), LANES)
            gap = maximum(repeat(high, LANES) - rounded(rate), 0)
            ends = load(state, (_DIAGONAL, place), LANES) + state[_DIAGONAL, i]
            gain = gap * gap / maximum(load(taker, place, LANES) * -2 + ends, _LEAST_CURVATURE)
            at, top = where(top < gain, repeat(np.int32(place), LANES), at), maximum(gain, top)
            bottom = minimum(rate, bottom)
        if _settled(high, smallest(bottom)):
            return
        j = _best(top, at)[1]
        if slots[j] < 0:
            used = _fetch(form, work, size, signed(j), cache, used)
        giver = cache[slots[j]]

        # A weight stops at its bound, and at 0, where the slope of ε|w| changes.
        rising, falling = weights[_WEIGHT, rows[i]], weights[_WEIGHT, rows[j]]
        ceiling = 0.0 if rising < 0 else weights[_UPPER, rows[i]]
        floor = 0.0 if falling > 0 else weights[_LOWER, rows[j]]
        curvature = max(state[_DIAGONAL, i] + state[_DIAGONAL, j] - 2 * taker[j], _LEAST_CURVATURE)
        best = (high - (state[_RESIDUAL, j] + state[_FALL, j])) / curvature
        moved = min(best, ceiling - rising, falling - floor)
        weights[_WEIGHT, rows[i]] = ceiling if moved == ceiling - rising else rising + moved
        weights[_WEIGHT, rows[j]] = floor if moved == falling - floor else falling - moved
        _set_rates(work, i, epsilon)
        _set_rates(work, j, epsilon)
        step = np.float32(moved)


@subroutine
def _best(top: Lanes, at: Lanes) -> tuple[float, int]:
    """The largest number and its place, from each lane's largest and the start of its lanes."""
    always_inline()
    value = largest(top)
    lane = lowest_bit(bits(top >= value))
    return value, unsigned(in_lane(at, lane) + lane)


@subroutine
def _fetch(form: Form, work: _Work, size: int, place: int, cache: Singles, used: int) -> int:
    """Cache the kernel row of `place`, and some more, which cost less together than apart.

    They are the next rows that lie inside the margin. Returns how many slots are now used.
    """
    always_inline()
    state, count = work.state, 0
    # Wide data must be read from slow memory at each fetch, so more rows share that cost.
    wanted = 4 if form.dimension < 32 else _FETCHED_ROWS
    for _ in range(min(size, 32 + 8 * form.dimension)):
        residual = state[_RESIDUAL, place]
        moves = (residual + state[_RISE, place] > 0) | (residual + state[_FALL, place] < 0)
        if work.slots[place] < 0 and (moves or count == 0):
            work.slots[place], work.listed[count] = used + count, work.rows[place]
            count += 1
            if count == wanted:
                break
        place = place + 1 if place + 1 < size else 0
    kernel_rows(form, work.points, work.listed, count, work.tiles, size, cache[used:])
    return used + count


@subroutine
def _shrink(work: _Work, size: int, high: float, low: float) -> int:
    """Put first the rows that some step could move, and return how many places to work on."""
    state, rows, active = work.state, work.rows, 0
    for place in range(size):
        residual = state[_RESIDUAL, place]
        if residual + state[_RISE, place] >= low or residual + state[_FALL, place] <= high:
            rows[active], rows[place] = rows[place], rows[active]
            for kind in range(len(state)):
                state[kind, active], state[kind, place] = state[kind, place], state[kind, active]
            active += 1
    return min(round_up(active, LANES), size)


@subroutine
def _catch_up(form: Form, work: _Work, active: int, size: int) -> None:
    """Update the residuals of the places that were left out. `changes` holds the old weights."""
    count = 0
    for place in range(active):
        row = work.rows[place]
        work.changes[count] = work.weights[_WEIGHT, row] - work.changes[place]
        work.listed[count] = row
        count += work.changes[count] != 0
    for start in range(active, size, BLOCK):
        block = work.rows[start : min(start + BLOCK, size)]
        gather_tiles(work.points, block, work.tiles)
        kernel_rows(form, work.points, work.listed, count, work.tiles, len(block), work.values)
        change = weighted_sum(work.values, range(count), work.changes)
        for lane in range(len(block)):
            work.state[_RESIDUAL, start + lane] -= in_lane(change, lane)
