"""The lasso, by following its solution as the penalty falls (Osborne's homotopy, or LARS).

For centred rows Z, the correlations Zᵀ(y − Zw) of the active columns are ± the level n·α, and the
others' are smaller. So the slopes are linear in the level until a column enters or leaves, and one
pass gives every α exactly. Unlike coordinate descent, it is no slower on correlated or wide sets.
"""

from typing import Any, NamedTuple

import numpy as np

import arena
from arena.arrays import Floats, Integers, read_only
from arena_learners._fitting import SMALLEST_SPREAD
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import (
    bits,
    borrowed,
    load,
    lowest_bit,
    maximum,
    minimum,
    repeat,
    signed,
    smallest,
    store,
    unsigned,
    where,
)
from arena_learners._matrix_kernels import (
    LANES,
    add_products,
    centre_set,
    clear,
    combine_rows,
    mirror,
    padded_zeros,
)

_FOLDS = 5
_GRID = np.geomspace(1, 1e-3, 100)  # as shares of the α at which the first column enters
_DEPENDENT = 1e-10  # the share of a column that the active ones may leave unexplained
_PARALLEL = 1e-9  # a correlation that falls this nearly as fast as the level never meets it
_STEPS = 20  # for each column that can be active. Paths take about 1.5, unless ties make them cycle


class _Path(NamedTuple):
    """Scratch for one training set, of which `active` columns have slopes."""

    rows: Floats  # [n, d], centred
    targets: Floats  # [n]
    centre: Floats  # [d]
    gram: Floats  # [d, d] ZᵀZ, or empty for a wide set
    gram_due: int  # the columns that enter before it is formed
    correlations: Floats  # [d]
    rates: Floats  # [d] at which the correlations fall with the level
    barred: Floats  # [d] infinite for a column that is active or depends on those that are
    times: Floats  # [d] how far the level can fall before each column enters
    columns: Integers  # [active]
    products: Floats  # [active, d] their rows of ZᵀZ
    inverse: Floats  # [active, active] of their own part of ZᵀZ
    signs: Floats  # [active]
    slopes: Floats  # [active]
    direction: Floats  # [active] in which the slopes move
    border: Floats  # [active]
    pulled: Floats  # [active]
    spare: Floats  # [n]
    held: Floats  # [d, m] the held-out rows, centred like the others
    held_active: Floats  # [active, m]
    residuals: Floats  # [m] on the held-out rows


def fit_lasso(
    X: Floats, y: Floats, alpha: float | None, intercept: bool
) -> arena.LinearRegressionRule:
    """The rules at `alpha`, or at the one that cross-validation chooses."""
    r, n, d = X.shape
    most, m = min(n, d), n // _FOLDS + 1 if alpha is None else 0
    square = d if d <= 2 * n else 0

    def vector(length: int) -> Any:
        return padded_zeros(1, length)[0]

    path = _Path(
        rows=padded_zeros(n, d),
        gram=padded_zeros(square, square),
        # A short path needs few of its rows, and all cost as much as one in 16 on their own.
        gram_due=0 if alpha is None else d // 16,
        columns=np.zeros(most, np.int64),
        products=padded_zeros(most, d),
        inverse=padded_zeros(most, most),
        held=padded_zeros(d, m),
        held_active=padded_zeros(most, m),
        residuals=vector(m),
        **{name: vector(n) for name in ("targets", "spare")},
        **{name: vector(d) for name in ("centre", "correlations", "rates", "barred", "times")},
        **{name: vector(most) for name in ("signs", "slopes", "direction", "border", "pulled")},
    )
    w, b, alphas = np.zeros((r, d)), np.empty(r), np.full(r, alpha or 0.0)
    X, y = read_only(X), read_only(y)
    if alpha is None:
        _choose(X, y, intercept, path, np.empty((n, d)), np.empty(n), _GRID, alphas)
    _fit(X, y, intercept, path, alphas, w, b)
    return arena.LinearRegressionRule(w, b)


@kernel
def _fit(
    X: Floats, y: Floats, intercept: bool, path: _Path, alphas: Floats, w: Floats, b: Floats
) -> None:
    r, n, d = X.shape
    errors = np.zeros(1)
    X, y, path = borrowed((X, y, path))
    for i in range(r):
        b[i] = centre_set(X[i], y[i], intercept, path.centre, path.rows, path.targets)
        for k in range(_follow(path, n, d, signed(0), alphas[i : i + 1], errors)):
            w[i, path.columns[k]] = path.slopes[k]
            b[i] -= path.slopes[k] * path.centre[path.columns[k]]


@kernel
def _choose(
    X: Floats,
    y: Floats,
    intercept: bool,
    path: _Path,
    kept_rows: Floats,
    kept_targets: Floats,
    grid: Floats,
    chosen: Floats,
) -> None:
    r, n, d = X.shape
    alphas, errors = np.empty(len(grid)), np.empty(len(grid))
    X, y, path = borrowed((X, y, path))
    for i in range(r):
        centre_set(X[i], y[i], intercept, path.centre, path.rows, path.targets)
        top, stop = _correlate(path, n, d) / n, 0
        for g in range(len(grid)):
            alphas[g], errors[g] = top * grid[g], 0.0
        for fold in range(min(_FOLDS, n) if n > 1 else 0):
            m = n // _FOLDS + (fold < n % _FOLDS)
            start, stop = stop, stop + m
            for k in range(n - m):
                source = unsigned(k if k < start else k + m)
                kept_targets[k] = y[i, source]
                for j in range(d):
                    kept_rows[k, j] = X[i, source, j]
            kept = kept_rows[: n - m]
            mean = centre_set(kept, kept_targets, intercept, path.centre, path.rows, path.targets)
            for k in range(m):
                path.residuals[k] = y[i, start + k] - mean
                for j in range(d):
                    path.held[j, k] = X[i, unsigned(start + k), j] - path.centre[j]
            _follow(path, n - m, d, m, alphas, errors)
        best = 0
        for g in range(len(grid)):
            best = g if errors[g] < errors[best] else best
        chosen[i] = alphas[best]


@subroutine
def _correlate(path: _Path, n: int, d: int) -> float:
    """Find the correlations at w = 0. Returns the level at which the first column enters."""
    combine_rows(path.rows, n, d, path.targets, path.correlations)
    level = 0.0
    for j in range(d):
        level = max(level, abs(path.correlations[j]))
    return level


@subroutine
def _follow(path: _Path, n: int, d: int, m: int, alphas: Floats, errors: Floats) -> int:
    """Go down to the last of `alphas`, adding to `errors` the mean squares on m held-out rows.

    Returns the number of active columns.
    """
    level, last = _correlate(path, n, d), n * alphas[-1]
    active = reached = entered = signed(0)
    _bar_active(path, d, active)
    steps = _STEPS * (min(n, d) + 2)
    for step in range(steps):
        combine_rows(path.inverse, active, active, path.signs, path.direction)
        combine_rows(path.products, active, d, path.direction, path.rates)
        fall, entering = _next_to_enter(path, d, level)
        leaving = -1
        for k in range(active):
            towards_zero = -path.signs[k] * path.direction[k]
            if towards_zero > 0 and abs(path.slopes[k]) < fall * towards_zero:
                fall, leaving = abs(path.slopes[k]) / towards_zero, k
        finished = not level - fall > last or step == steps - 1
        if finished:
            fall = min(fall, max(level - last, 0.0))
        if m:
            lowest = -np.inf if finished else level - fall
            reached = _score_segment(path, n, m, active, level, lowest, alphas, reached, errors)
            for k in range(m):
                path.residuals[k] -= fall * path.spare[k]
        level -= fall
        for k in range(active):
            path.slopes[k] += fall * path.direction[k]
        for j in range(d):
            path.correlations[j] -= fall * path.rates[j]
        if finished:
            break
        if leaving >= 0:
            active = _leave(path, d, m, active, leaving)
        else:
            active = _enter(path, n, d, m, active, entering, entered)
            entered += 1
    if not m:
        _refine(path, n, d, active, level)
    return active


@subroutine
def _refine(path: _Path, n: int, d: int, active: int, level: float) -> None:
    """Take out the rounding errors that the slopes have gathered on their way."""
    _correlate(path, n, d)
    combine_rows(path.products, active, d, path.slopes, path.rates)
    for k in range(active):
        column = path.columns[k]
        path.border[k] = path.correlations[column] - path.rates[column] - level * path.signs[k]
    combine_rows(path.inverse, active, active, path.border, path.pulled)
    for k in range(active):
        path.slopes[k] += path.pulled[k]


@subroutine
def _next_to_enter(path: _Path, d: int, level: float) -> tuple[float, int]:
    """How far the level falls until it meets another column's correlation, and the first such."""
    least, levels, ones = repeat(np.inf, LANES), repeat(level, LANES), repeat(1.0, LANES)
    for at in range(0, d, LANES):
        correlations, rates = load(path.correlations, at, LANES), load(path.rates, at, LANES)
        above = where(ones - rates >= _PARALLEL, (levels - correlations) / (ones - rates), np.inf)
        below = where(ones + rates >= _PARALLEL, (levels + correlations) / (ones + rates), np.inf)
        times = maximum(minimum(above, below), 0.0) + load(path.barred, at, LANES)
        store(path.times, at, times)
        least = minimum(times, least)
    fall = smallest(least)
    for at in range(0, d, LANES):
        found = bits(repeat(fall, LANES) >= load(path.times, at, LANES))
        if found:
            return fall, at + lowest_bit(found)
    return np.inf, 0


@subroutine
def _score_segment(
    path: _Path,
    n: int,
    m: int,
    active: int,
    level: float,
    lowest: float,
    alphas: Floats,
    reached: int,
    errors: Floats,
) -> int:
    """Score the alphas down to the level `lowest`. Leaves the predictions' rates in `spare`."""
    combine_rows(path.held_active, active, m, path.direction, path.spare)
    constant = linear = square = 0.0
    for k in range(m):
        constant += path.residuals[k] * path.residuals[k]
        linear += path.residuals[k] * path.spare[k]
        square += path.spare[k] * path.spare[k]
    while reached < len(alphas) and n * alphas[reached] >= lowest:
        fall = level - n * alphas[reached]
        errors[reached] += (constant + fall * (fall * square - 2 * linear)) / m
        reached += 1
    return reached


@subroutine
def _enter(path: _Path, n: int, d: int, m: int, active: int, column: int, entered: int) -> int:
    """Make a column active, unless it depends on those that are. Returns how many are."""
    path.barred[column] = np.inf
    if active == len(path.columns):
        return active
    products, inverse, border, pulled = (
        path.products[active],
        path.inverse,
        path.border,
        path.pulled,
    )
    if len(path.gram) and entered == path.gram_due:
        clear(path.gram)
        add_products(path.rows, n, d, path.gram)
        mirror(path.gram, d)
    if len(path.gram) and entered >= path.gram_due:
        _copy_row(path.gram, column, path.products, active)
    else:
        for k in range(n):
            path.spare[k] = path.rows[k, unsigned(column)]
        combine_rows(path.rows, n, d, path.spare, products)
    for k in range(active):
        border[k] = products[path.columns[k]]
    combine_rows(inverse, active, active, border, pulled)
    unexplained = products[column]
    for k in range(active):
        unexplained -= border[k] * pulled[k]
    if not unexplained > _DEPENDENT * products[column] + SMALLEST_SPREAD**2:
        return active
    pulled[active] = -1.0
    for k in range(active + 1):
        inverse[k, unsigned(active)] = inverse[unsigned(active), k] = 0.0
    _add_square(inverse, active + 1, pulled, 1 / unexplained)
    path.columns[active], path.slopes[active] = column, 0.0
    path.signs[active] = 1.0 if path.correlations[column] > 0 else -1.0
    if m:
        _copy_row(path.held, column, path.held_active, active)
    return active + 1


@subroutine
def _leave(path: _Path, d: int, m: int, active: int, place: int) -> int:
    """Put the last active column in the place of one whose slope is 0. Returns how many stay."""
    inverse, last = path.inverse, active - 1
    for k in range(active):
        path.pulled[k] = inverse[place, k]
    _add_square(inverse, active, path.pulled, -1 / path.pulled[place])
    _copy_row(inverse, last, inverse, place)
    for k in range(active):
        inverse[k, place] = inverse[k, last]
    _copy_row(path.products, last, path.products, place)
    if m:
        _copy_row(path.held_active, last, path.held_active, place)
    path.columns[place], path.signs[place] = path.columns[last], path.signs[last]
    path.slopes[place] = path.slopes[last]
    _bar_active(path, d, last)
    return last


@subroutine
def _bar_active(path: _Path, d: int, active: int) -> None:
    for j in range(len(path.barred)):
        path.barred[j] = 0.0 if j < d else np.inf
    for k in range(active):
        path.barred[path.columns[k]] = np.inf


@subroutine
def _add_square(matrix: Floats, size: int, vector: Floats, factor: float) -> None:
    """matrix += factor · vector vectorᵀ. The lanes beyond `size` get numbers that nothing reads."""
    for k in range(size):
        times = factor * vector[k]
        for at in range(0, size, LANES):
            store(matrix, (k, at), load(matrix, (k, at), LANES) + load(vector, at, LANES) * times)


@subroutine
def _copy_row(source: Floats, row: int, target: Floats, place: int) -> None:
    for at in range(0, target.shape[1], LANES):
        store(target, (place, at), load(source, (row, at), LANES))
