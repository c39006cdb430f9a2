"""Least squares with a ridge penalty, which may be 0, by the normal equations.

With Z the centred rows, a tall set solves (ZᵀZ + αI)w = Zᵀy. A wide one solves (ZZᵀ + αI)a = y and
takes w = Zᵀa, which is the shortest solution at α = 0. Both start from one table: Z, or Zᵀ.
"""

import numpy as np

import arena
from arena.arrays import Floats, read_only
from arena_learners._fitting import SMALLEST_SPREAD
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import Lanes, borrowed, load, repeat, signed, store, unsigned
from arena_learners._matrix_kernels import (
    BLOCK,
    LANES,
    add_block,
    add_products,
    centre_set,
    clear,
    combine_rows,
    factorise,
    padded_zeros,
    solve,
    transpose,
)

# The normal equations square the condition number. Where `factorise` reports a share below the
# first of these the solution is refined, and below the second the matrix counts as singular.
_DELICATE, _SINGULAR = 1e-4, 1e-10
# A singular matrix gets this share of its trace as a penalty. Each refinement takes away more of
# its effect, except along singular values under about 1e-6 of the largest.
_NUDGE, _REFINEMENTS = 1e-12, 4
# The rows of the scratch array of vectors.
_CENTRE, _TARGETS, _RESIDUALS, _SOLUTION, _STEP, _SLOPES = range(6)


def fit_ridge(
    X: Floats, y: Floats, alphas: tuple[float, ...], intercept: bool
) -> arena.LinearRegressionRule:
    """The rules at whichever of `alphas` has the least leave-one-out error."""
    r, n, d = X.shape
    wide = n - intercept < d
    size = n if wide else d
    w, b, rows = np.empty((r, d)), np.empty(r), padded_zeros(n, d)
    table = padded_zeros(d, n) if wide else rows
    matrices = padded_zeros(size, size), padded_zeros(size, size), padded_zeros(size, BLOCK)
    vectors = padded_zeros(6, max(n, d))
    settings = np.array(alphas, float), intercept, wide
    _fit(read_only(X), read_only(y), *settings, rows, table, *matrices, vectors, w, b)
    return arena.LinearRegressionRule(w, b)


@kernel
def _fit(
    X: Floats,
    y: Floats,
    alphas: Floats,
    intercept: bool,
    wide: bool,
    rows: Floats,
    table: Floats,
    products: Floats,
    factor: Floats,
    panel: Floats,
    vectors: Floats,
    w: Floats,
    b: Floats,
) -> None:
    r, n, d = X.shape
    X, y, rows, products, factor, vectors = borrowed((X, y, rows, products, factor, vectors))
    size, length = (n, d) if wide else (d, n)
    centre, targets, slopes = vectors[_CENTRE], vectors[_TARGETS], vectors[_SLOPES]
    for i in range(r):
        mean = centre_set(X[i], y[i], intercept, centre, rows, targets)
        if wide:
            for j in range(d):
                for k in range(n):
                    table[j, k] = rows[k, j]
        clear(products)
        add_products(table, length, size, products)
        trace = 0.0
        for j in range(size):
            trace += products[j, j]
        # Centred rows sum to zero. Filling in that direction changes nothing else.
        filling = trace / n if wide and intercept else 0.0
        least_error = np.inf
        for index, alpha in enumerate(alphas):
            share = _factorise_with(products, size, filling / n, alpha, factor)
            nudge = _NUDGE * trace if share < _SINGULAR else 0.0
            if nudge:
                _factorise_with(products, size, filling / n, alpha + nudge, factor)
                if wide:
                    _remove_null_part(factor, size, nudge, targets, vectors[_STEP])
            rounds = 1 + (_REFINEMENTS if share < _DELICATE else 0)
            _solve_refined(rows, n, d, wide, alpha, factor, rounds, vectors)
            if nudge and not wide:
                _remove_null_part(factor, size, nudge, slopes, vectors[_STEP])
            error = 0.0
            if len(alphas) > 1:
                of_mean = intercept / n / (alpha + filling if wide else 1.0)
                error = _held_out_error(X[i], rows, size, wide, of_mean, factor, panel, vectors)
            if index == 0 or error < least_error:
                least_error, b[i] = error, mean
                for j in range(d):
                    w[i, j] = slopes[j]
                    b[i] -= slopes[j] * centre[j]


@subroutine
def _factorise_with(
    products: Floats, size: int, everywhere: float, alpha: float, factor: Floats
) -> float:
    """`factorise` the products plus a number in every place, and plus alpha on the diagonal."""
    for j in range(size):
        for at in range(j - j % LANES, size, LANES):
            store(factor, (j, at), load(products, (j, at), LANES) + everywhere)
        diagonal = products[j, j] + everywhere + alpha
        factor[j, j] = diagonal if diagonal > SMALLEST_SPREAD**2 else np.inf
    return factorise(factor, size)


@subroutine
def _solve_refined(
    rows: Floats,
    n: int,
    d: int,
    wide: bool,
    alpha: float,
    factor: Floats,
    rounds: int,
    vectors: Floats,
) -> None:
    """Find the slopes. Each round after the first solves for what the rows themselves leave."""
    size, residuals = n if wide else d, vectors[_RESIDUALS]
    solution, step, slopes = vectors[_SOLUTION], vectors[_STEP], vectors[_SLOPES]
    for j in range(size):
        solution[j] = 0.0
    for done in range(rounds):
        for k in range(n):
            residuals[k] = vectors[_TARGETS, k]
        if done:
            _subtract_predictions(rows, n, d, slopes, residuals)
        if not wide:
            combine_rows(rows, n, d, residuals, step)
        for j in range(size):
            step[j] = (residuals[j] if wide else step[j]) - alpha * solution[j]
        solve(factor, size, step)
        for j in range(size):
            solution[j] += step[j]
            slopes[j] = solution[j]
        if wide:
            combine_rows(rows, n, d, solution, slopes)


@subroutine
def _remove_null_part(
    factor: Floats, size: int, nudge: float, vector: Floats, part: Floats
) -> None:
    """Project onto the range of a singular matrix: outside it, the inverse blows up rounding.

    The nudge times the inverse is nearly 1 on the null space, and nearly 0 on the range.
    """
    for _ in range(2):
        for j in range(size):
            part[j] = vector[j]
        for _ in range(3):
            for j in range(size):
                part[j] *= nudge
            solve(factor, size, part)
        for j in range(size):
            vector[j] -= part[j]


@subroutine
def _subtract_predictions(rows: Floats, n: int, d: int, slopes: Floats, targets: Floats) -> None:
    for k in range(n):
        prediction = 0.0
        for j in range(d):
            prediction += rows[k, j] * slopes[j]
        targets[k] -= prediction


@subroutine
def _held_out_error(
    X: Floats,
    rows: Floats,
    size: int,
    wide: bool,
    of_mean: float,
    factor: Floats,
    panel: Floats,
    vectors: Floats,
) -> float:
    """The sum of squared leave-one-out errors, with M the matrix that was factorised.

    A row's error is its residual over 1 − zᵀM⁻¹z if the set is tall, and aₖ over (M⁻¹)ₖₖ if it is
    wide. `of_mean` is what the intercept takes from either divisor.
    """
    n, forms, residuals, error = len(X), vectors[_STEP], vectors[_RESIDUALS], 0.0
    for k in range(n):
        residuals[k] = vectors[_SOLUTION if wide else _TARGETS, k]
    if not wide:
        _subtract_predictions(rows, n, size, vectors[_SLOPES], residuals)
    for start in range(0, n, BLOCK):
        first = start if wide else signed(0)
        if wide:
            clear(panel)
            for k in range(min(BLOCK, n - start)):
                panel[start + k, k] = 1.0
        else:
            transpose(X, vectors[_CENTRE], start, min(BLOCK, n - start), panel)
        store(forms, start, _squared_lengths(factor, first, size, panel))
    for k in range(n):
        held_out = residuals[k] / ((forms[k] if wide else 1 - forms[k]) - of_mean)
        error += held_out * held_out
    return error


@subroutine
def _squared_lengths(factor: Floats, first: int, size: int, panel: Floats) -> Lanes:
    """|U⁻ᵀz|² for each column z of the panel, which is 0 above row `first`. It becomes −U⁻ᵀz."""
    squares = repeat(0.0, BLOCK)
    for top in range(first, size, 4):
        add_block(factor, panel, first, top, top, signed(0), panel, signed(0))
        for j in range(top, min(top + 4, size)):
            column = load(panel, (j, 0), BLOCK)
            for m in range(top, j):
                column = column + load(panel, (m, 0), BLOCK) * factor[unsigned(m), unsigned(j)]
            column = column * -factor[j, j]
            store(panel, (j, 0), column)
            squares = squares + column * column
    return squares
