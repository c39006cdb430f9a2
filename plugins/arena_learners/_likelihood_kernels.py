"""One convex solver for logistic regression and for the hybrid model.

For centred rows z that end in a 1, θ = (w, c) and scores s = θ·z, it minimises

    (1 − λ) Σ ln(1 + eˢ) + λ n A(c, |w|²) − Σ y s + ½ ridge |w|²

λ = 0 is logistic regression. For whitened rows, Σ y s − n A is the joint log-likelihood of two
Gaussian classes, at its best over everything that the log-odds (w, c) leave free.

Narrow problems take Newton steps. Wide ones take steps of conjugate gradients, which cost n·d,
and a Newton step only now and then, whose Hessian preconditions the steps that follow. Only
derivatives of the loss are needed.
"""

import math

import numpy as np

import arena
from arena.arrays import Floats, Integers, read_only
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import borrowed
from arena_learners._matrix_kernels import add_products, clear, factorise, padded_zeros, solve

_TOLERANCE = 1e-3  # on the squared length of the last Newton step, in standard errors
_RELATIVE_ERROR = 1e-5  # squared, as a share of wᵀHw, at which conjugate gradients may stop
_WIDEST_FOR_NEWTON = 16
_SHORT_STEP = 0.25
_SAMPLED_ROWS = 6  # for each column, in a Hessian that only preconditions
_NEWTON_STEPS, _SEARCH_STEPS = 100, 60
# The rows of the scratch array that holds one number for each training row.
_SIGNS, _SCORES, _CHANGES, _RESIDUALS, _CURVATURES = range(5)


def minimise(X: Floats, y: Integers, ridge: float, weight: float = 0.0) -> arena.LogOddsRule:
    """The best rules at λ = `weight` for sets X[r, n, d], y[r, n] that each hold both classes."""
    r, n, d = X.shape
    w, b = np.empty((r, d)), np.empty(r)
    matrices = padded_zeros(n, d + 1), padded_zeros(d + 1, d + 1)
    scratch = *matrices, np.empty((5, n)), np.empty((7, d + 1))
    _minimise(read_only(X), read_only(y), ridge, weight, w, b, *scratch)
    return arena.LogOddsRule(w, b)


@kernel
def _minimise(
    X: Floats,
    y: Integers,
    ridge: float,
    weight: float,
    w: Floats,
    b: Floats,
    weighted: Floats,
    hessian: Floats,
    rows: Floats,
    columns: Floats,
) -> None:
    r, n, d = X.shape
    X, weighted, hessian, rows, columns = borrowed((X, weighted, hessian, rows, columns))
    theta, gradient, previous, direction = columns[0], columns[1], columns[2], columns[3]
    centre, squares, steepest = columns[4], columns[5], columns[6]
    # A step costs n·d, a Hessian n·d² and its factor d³: the two cost about this many steps.
    period = 1 if d <= _WIDEST_FOR_NEWTON else 6 + d // 20 + d * d // (4 * n)
    for i in range(r):
        _centre(X[i], centre, squares)
        ones = 0
        for k in range(n):
            ones += y[i, k]
        share = ones / n
        for j in range(d + 1):
            theta[j] = direction[j] = previous[j] = 0.0
        theta[d], typical = math.log(share / (1 - share)), share * (1 - share)
        for k in range(n):
            rows[_SIGNS, k], rows[_SCORES, k] = 1 - 2 * y[i, k], theta[d]
            rows[_RESIDUALS, k] = (1 - weight) * share - y[i, k]
            rows[_CURVATURES, k] = (1 - weight) * typical
        misfit, last_length = 1.0, math.inf
        next_newton, factorised = 0 if period == 1 else 2 * period, False

        for step in range(period * _NEWTON_STEPS):
            newton, exact = step >= next_newton, False
            _sum_rows(X[i], centre, rows[_RESIDUALS], gradient)
            norm = 0.0
            for j in range(d):
                norm += theta[j] * theta[j]
            prior, spread, coupling, isotropic, radial = _joint(theta[d], norm, weight * n)
            isotropic += ridge
            gradient[d] += prior
            for j in range(d):
                gradient[j] += isotropic * theta[j]

            if newton:
                # The first Hessian of a wide problem is only a guide: a sample of rows will do.
                stride = 1 if factorised or period == 1 else max(n // (_SAMPLED_ROWS * d), 1)
                _sum_squares(X[i], centre, rows[_CURVATURES], stride, weighted, hessian)
                exact = stride == 1
                hessian[d, d] += spread
                for j in range(d):
                    hessian[j, j] += isotropic
                    hessian[j, d] += spread * coupling * theta[j]
                    outer = (spread * coupling * coupling + radial) * theta[j]
                    for k in range(j + 1):
                        hessian[k, j] += outer * theta[k]
                factorise(hessian, d + 1)
                next_newton, factorised, last_length = step + period, True, math.inf

            if factorised:
                for j in range(d + 1):
                    steepest[j] = -gradient[j]
                solve(hessian, d + 1, steepest)
            else:
                for j in range(d + 1):
                    steepest[j] = -gradient[j] / (typical * squares[j] + (j < d) * ridge)
            length = overlap = bound = 0.0
            for j in range(d + 1):
                length -= steepest[j] * gradient[j]
                overlap -= steepest[j] * previous[j]
                bound += gradient[j] * gradient[j] / (isotropic if j < d else typical * n)
            if not newton:
                strength = ridge * norm + 1e-20
                for k in range(n):
                    score = rows[_SCORES, k] - theta[d]
                    strength += rows[_CURVATURES, k] * score * score
                # `length` estimates what is left. The penalty bounds it, for collinear columns too.
                allowed = _RELATIVE_ERROR * strength
                if length <= allowed / 10 and bound <= allowed + _TOLERANCE * misfit:
                    break
            # Polak and Ribière's direction.
            momentum = (length - overlap) / last_length if length > overlap else 0.0
            last_length, descent = length, 0.0
            for j in range(d + 1):
                direction[j] = steepest[j] + momentum * direction[j]
                previous[j] = gradient[j]
                descent -= gradient[j] * direction[j]
            if not descent > 0:
                if exact:
                    break
                last_length = math.inf  # forgets the momentum
                continue
            # The whole loss of separable classes is tiny, and so are the steps that matter.
            scale = misfit + weight * n
            finished, size = exact and descent <= _TOLERANCE * (scale if scale < 1 else 1.0), 1.0
            if not finished:
                _project_rows(X[i], centre, direction, rows[_CHANGES])
                size, misfit = _line_search(rows, theta, direction, descent, ridge, weight)
            for j in range(d + 1):
                theta[j] += size * direction[j]
            if finished:
                break
            # Only correlated columns make a step overshoot so far, and they would need many more.
            if not factorised and size * (1 + d / n) < _SHORT_STEP:
                next_newton = min(next_newton, step + 3)

        b[i] = theta[d]
        for j in range(d):
            w[i, j] = theta[j]
            b[i] -= theta[j] * centre[j]


@subroutine
def _centre(X: Floats, centre: Floats, squares: Floats) -> None:
    """The means of X[n, d], exact for a constant column, and the sums of squares of z's columns."""
    n, d = X.shape
    for j in range(d):
        centre[j] = squares[j] = 0.0
    for k in range(n):
        for j in range(d):
            value = X[k, j] - X[0, j]
            centre[j] += value
            squares[j] += value * value
    for j in range(d):
        squares[j] -= centre[j] * centre[j] / n
        centre[j] = X[0, j] + centre[j] / n
    squares[d] = n


@subroutine
def _sum_rows(X: Floats, centre: Floats, factors: Floats, total: Floats) -> None:
    """total = Σ factor · z. Rows are centred as they are read, which is quicker than a copy."""
    n, d = X.shape
    for j in range(d + 1):
        total[j] = 0.0
    for k in range(n):
        factor = factors[k]
        total[d] += factor
        for j in range(d):
            total[j] += factor * (X[k, j] - centre[j])


@subroutine
def _sum_squares(
    X: Floats, centre: Floats, factors: Floats, stride: int, weighted: Floats, total: Floats
) -> None:
    """total = Σ factor · z zᵀ, with every `stride`th row standing for the rest."""
    n, d = X.shape
    sample = weighted[: n // stride]
    for k in range(len(sample)):
        sample[k, d] = root = math.sqrt(stride * factors[k * stride])
        for j in range(d):
            sample[k, j] = root * (X[k * stride, j] - centre[j])
    clear(total)
    add_products(sample, len(sample), d + 1, total)


@subroutine
def _project_rows(X: Floats, centre: Floats, direction: Floats, projections: Floats) -> None:
    """projections = direction · z for each row."""
    n, d = X.shape
    for k in range(n):
        projection = direction[d]
        for j in range(d):
            projection += direction[j] * (X[k, j] - centre[j])
        projections[k] = projection


@subroutine
def _line_search(
    rows: Floats, theta: Floats, direction: Floats, descent: float, ridge: float, weight: float
) -> tuple[float, float]:
    """Move `rows` to near the least loss along `direction`, by Newton's method in a bracket.

    Returns the size of the step, and the sum of the probabilities of the wrong labels there.
    """
    n, d = rows.shape[1], len(theta) - 1
    norm = inner = length = 0.0
    for j in range(d):
        norm += theta[j] * theta[j]
        inner += theta[j] * direction[j]
        length += direction[j] * direction[j]
    size, low, high, slope, misfit = 0.0, 0.0, math.inf, -descent, 0.0
    for attempt in range(_SEARCH_STEPS):
        along = inner + size * length
        prior, spread, coupling, isotropic, radial = _joint(
            theta[d] + size * direction[d], norm + size * (inner + along), weight * n
        )
        bend = direction[d] + coupling * along
        curvature = (ridge + isotropic) * length + spread * bend * bend + radial * along * along
        for k in range(n):
            curvature += rows[_CURVATURES, k] * rows[_CHANGES, k] * rows[_CHANGES, k]
        if attempt:
            slope = (ridge + isotropic) * along + prior * direction[d]
            for k in range(n):
                slope += rows[_RESIDUALS, k] * rows[_CHANGES, k]
            if -descent <= 10 * slope <= descent and -size <= 4 * slope / curvature <= size:
                break
        target, low, high = bracketed_step(size, slope, curvature, low, high)
        move, size, misfit = target - size, target, 0.0
        for k in range(n):
            rows[_SCORES, k] += move * rows[_CHANGES, k]
            against = rows[_SIGNS, k] * rows[_SCORES, k]
            odds = math.exp(-against if against > 0 else against)
            likelier = 1 / (1 + odds)
            wrong = likelier if against > 0 else odds * likelier
            misfit += wrong
            rows[_RESIDUALS, k] = (1 - weight) * rows[_SIGNS, k] * wrong
            rows[_RESIDUALS, k] -= weight * (rows[_SIGNS, k] < 0)
            rows[_CURVATURES, k] = (1 - weight) * odds * likelier * likelier
    return size, misfit


@subroutine
def bracketed_step(
    size: float, slope: float, curvature: float, low: float, high: float
) -> tuple[float, float, float]:
    """The next size of a line search, and the bracket that the slope at `size` has narrowed.

    Newton's step is wild where the loss is nearly flat. The bracket is then halved instead, or, as
    long as it has no upper end, the size grows eightfold.
    """
    low, high = (size, high) if slope < 0 else (low, size)
    target = size - slope / curvature
    if not low < target < high or (size > 0 and target > 8 * size):
        target = (low + high) / 2 if high < math.inf else 8 * size + (size == 0)
    return target, low, high


@subroutine
def _joint(c: float, q: float, times: float) -> tuple[float, float, float, float, float]:
    """The derivatives of `times` · A at q = |w|², as (π, v, k, u, ρ).

    The gradient is (u·w, π), and the Hessian is v·(k·w, 1)(k·w, 1)ᵀ plus u·I + ρ·wwᵀ in w. Here π
    is the model's prior, whose log-odds a solve c = a + (π − ½)·t·q, and t is the variance within
    a class along w when the whole variance is 1.
    """
    if times == 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    low, high = (0.0, c) if c > 0 else (c, 0.0)
    a = lean = variance = root = t = rate = 0.0
    for _ in range(_SEARCH_STEPS):
        odds = math.exp(-a if a > 0 else a)
        lean = (0.5 if a > 0 else -0.5) * (1 - odds) / (1 + odds)  # π − ½
        variance = odds / ((1 + odds) * (1 + odds))
        root = math.sqrt(1 + 4 * variance * q)
        t = 2 / (1 + root)
        rate = 1 + variance * t * q * (1 + 2 * lean * lean * t * q / root)  # dc/da
        correction = (a + lean * t * q - c) / rate
        if -1e-13 < correction < 1e-13:
            break
        low, high = (a, high) if correction < 0 else (low, a)
        a = a - correction if low <= a - correction <= high else (low + high) / 2
    u = variance * t
    spread, radial = variance / rate, -2 * u * u / root
    return times * (0.5 + lean), times * spread, -2 * lean / root, times * u, times * radial
