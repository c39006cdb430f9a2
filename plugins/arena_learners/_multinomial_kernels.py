"""Logistic regression for K classes.

For centred rows z that end in a 1 and scores sₖ = θₖ·z, it minimises

    Σ (ln Σₖ exp sₖ − s_y) + ½ ridge Σₖ |wₖ|²

by conjugate gradients, whose steps cost n·d·K. They are preconditioned by the columns' variances,
then by their covariances, and then by the whole Hessian. Each is formed only when the steps so far
have cost as much as it will, so easy problems never pay for what hard ones need.
"""

import math
from typing import NamedTuple

import numpy as np

import arena
from arena.arrays import Floats, Integers, read_only
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import (
    as_float32,
    as_float64,
    borrowed,
    exp,
    load,
    maximum,
    repeat,
    round_up,
    signed,
    store,
    total,
    unsigned,
)
from arena_learners._likelihood_kernels import bracketed_step
from arena_learners._matrix_kernels import (
    BLOCK,
    LANES,
    TILE,
    add_block,
    add_products,
    centre_rows,
    clear,
    factorise,
    invert,
    mirror,
    padded_zeros,
    solve,
    transpose,
)

_TOLERANCE = 2e-4  # on the squared length of the last step, in standard errors
_RELATIVE_TOLERANCE = 4e-6  # the same as a share of the misfit, which rules on large sets
_BOUND = 1e-3  # on twice the loss that may be left, as a share of the misfit
_STEPS, _SEARCH_STEPS = 3000, 60
_LARGEST_HESSIAN = 2000  # rows, which take 32 MB
_FLOOR = 1e-9  # of a column's variance, so that the covariances of duplicated columns invert
# The layers of the scratch arrays.
_TARGETS, _SCORES, _CHANGES, _PROBABILITIES, _RESIDUALS = range(5)
_THETA, _GRADIENT, _PREVIOUS, _STEEPEST, _DIRECTION, _RELATIVE = range(6)


class _Work(NamedTuple):
    """Scratch for one training set. Classes are numbered among those that it holds."""

    rows: Floats  # [n, d + 1]
    tiles: Floats  # [n / TILE, d + 1, TILE] the same, transposed
    by_row: Floats  # [5, K, n]
    by_column: Floats  # [6, K, d + 1]
    inverse: Floats  # [d + 1, d + 1] of the covariances
    hessian: Floats  # [K(d + 1), K(d + 1)], or empty where that is too large
    weighted: Floats  # [n, d + 1]
    flat: Floats  # [K(d + 1)]
    labels: Integers  # [K]


def fit_softmax(X: Floats, y: Integers, count: int, ridge: float) -> arena.SoftmaxRule:
    """The best rules for sets X[r, n, d], y[r, n] that each hold two or more of `count` classes."""
    r, n, d = X.shape
    unknowns = count * (d + 1) if count * (d + 1) <= _LARGEST_HESSIAN else 0

    def stack(layers: int, rows: int, columns: int) -> Floats:
        height = round_up(rows, 4)
        return padded_zeros(layers * height, columns).reshape(layers, height, -1)

    work = _Work(
        rows=padded_zeros(n, d + 1),
        tiles=stack(-(-n // TILE), d + 1, TILE),
        by_row=stack(5, count, n),
        by_column=stack(6, count, d + 1),
        inverse=padded_zeros(d + 1, d + 1),
        hessian=np.empty((unknowns, round_up(unknowns, LANES))),
        weighted=np.empty((n, round_up(d + 1, LANES))),
        flat=np.zeros(count * (d + LANES)),
        labels=np.zeros(count, np.int64),
    )
    w, b = np.zeros((r, count, d)), np.full((r, count), -np.inf)
    _fit(read_only(X), read_only(y), ridge, work, np.zeros(d + LANES), w, b)
    return arena.SoftmaxRule(w, b)


@kernel
def _fit(
    X: Floats, y: Integers, ridge: float, work: _Work, centre: Floats, w: Floats, b: Floats
) -> None:
    r, n, d = X.shape
    X, work = borrowed((X, work))
    by_row, by_column = work.by_row, work.by_column
    for i in range(r):
        centre_rows(X[i], centre, work.rows)
        for start in range(0, n, TILE):
            transpose(X[i], centre, start, min(TILE, n - start), work.tiles[start // TILE])
        for k in range(n):
            work.rows[k, d] = work.tiles[k // TILE, d, k % TILE] = 1.0
        for layer in range(len(by_column)):
            clear(by_column[layer])
        clear(by_row[_CHANGES])
        classes = 0
        for label in range(len(work.labels)):
            members = 0
            for k in range(n):
                members += y[i, k] == label
                by_row[_TARGETS, classes, k] = y[i, k] == label
            if members:
                work.labels[classes], by_column[_THETA, classes, d] = label, math.log(members)
                for k in range(by_row.shape[2]):
                    by_row[_SCORES, classes, k] = by_column[_THETA, classes, d]
                classes += 1
        # Two classes have one vector of weights w in the twin, and ±w/2 here.
        _descend(work, n, d, classes, 2 * ridge if classes == 2 else ridge)
        for c in range(classes):
            intercept = by_column[_THETA, c, d]
            for j in range(d):
                w[i, work.labels[c], j] = by_column[_THETA, c, j]
                intercept -= by_column[_THETA, c, j] * centre[j]
            b[i, work.labels[c]] = intercept


@subroutine
def _descend(work: _Work, n: int, d: int, classes: int, ridge: float) -> None:
    by_row, by_column, unknowns = work.by_row, work.by_column, classes * (d + 1)
    theta, gradient, previous = by_column[_THETA], by_column[_GRADIENT], by_column[_PREVIOUS]
    steepest, direction = by_column[_STEEPEST], by_column[_DIRECTION]
    # A step takes 2·n·unknowns multiplications, covariances n·d²/2 + d³, and a Hessian
    # n·unknowns²/4 + unknowns³/6 at half the speed.
    covariances_due = (n * d * d // 2 + d * d * d) // (2 * n * unknowns)
    covariances_due = covariances_due + 6 if covariances_due > 3 else 0
    period = 4 + unknowns // 4 + unknowns * unknowns // (6 * n)
    hessian_due, factorised = period if len(work.hessian) else _STEPS, False
    misfit = _move(by_row, classes, 0.0)
    typical, last_length, gain = 0.5 / classes, math.inf, math.inf

    for step in range(_STEPS):
        # Residuals sum to zero over the classes, and so do these.
        _multiply(by_row[_RESIDUALS], classes - 1, work.rows, n, d + 1, gradient)
        _complete_to_zero(gradient, classes)
        bound = 0.0
        for c in range(classes):
            for j in range(d):
                gradient[c, j] += ridge * theta[c, j]
                bound += gradient[c, j] * gradient[c, j]
            bound += gradient[c, d] * gradient[c, d] * ridge * classes / misfit
        # The whole loss of separable classes is tiny, and so are the steps that matter.
        allowed = max(_TOLERANCE * min(misfit, 1.0), _RELATIVE_TOLERANCE * misfit)
        # The penalty bounds what is left. Where it is too weak to, a Newton step tells.
        if (gain <= allowed and bound <= _BOUND * misfit * ridge) or misfit < 1e-25:
            break
        stalled = gain <= allowed / 1000
        if stalled and not len(work.hessian):
            break
        newton = step >= hessian_due or stalled
        if newton:
            _hessian(work, n, d, classes, ridge)
            factorise(work.hessian, unknowns)
            hessian_due, factorised, last_length = step + period // 2, True, math.inf
        elif not factorised and (step == 0 or step == covariances_due):
            whole = step == covariances_due
            _invert_covariances(work.rows, n, d, ridge / typical, whole, work.inverse)
            last_length = math.inf
        if factorised:
            _solve_hessian(work.hessian, classes, d, gradient, work.flat, steepest)
        else:
            _multiply(gradient, classes - 1, work.inverse, d + 1, d + 1, steepest)
            _complete_to_zero(steepest, classes)

        length = overlap = descent = inner = square = 0.0
        for c in range(classes):
            for j in range(theta.shape[1]):
                length += steepest[c, j] * gradient[c, j]
                overlap += steepest[c, j] * previous[c, j]
        # Polak and Ribière's direction.
        momentum = (length - overlap) / last_length if length > overlap else 0.0
        for c in range(classes):
            for j in range(theta.shape[1]):
                direction[c, j] = momentum * direction[c, j] - steepest[c, j]
                previous[c, j] = gradient[c, j]
                descent -= gradient[c, j] * direction[c, j]
                penalised = direction[c, j] if j < d else 0.0
                inner += penalised * theta[c, j]
                square += penalised * penalised
        last_length = length
        if not 0 < descent < math.inf:
            if not momentum:
                break
            last_length = math.inf  # forgets the momentum
            continue
        _project_rows(work, d, classes)
        size, misfit = _line_search(by_row, classes, descent, ridge * inner, ridge * square)
        gain = size * descent
        for c in range(classes):
            for j in range(theta.shape[1]):
                theta[c, j] += size * direction[c, j]
        if newton and descent <= allowed:
            break


@subroutine
def _multiply(
    left: Floats, height: int, right: Floats, inner: int, width: int, out: Floats
) -> None:
    """out = left[:height, :inner] @ right[:inner, :width]"""
    clear(out)
    for start in range(0, inner, LANES):
        for c in range(0, height, 4):
            for at in range(0, width, BLOCK):
                add_block(left.T, right, start, min(start + LANES, inner), c, at, out, at)


@subroutine
def _complete_to_zero(vectors: Floats, classes: int) -> None:
    """Make the last class's vector minus the sum of the others."""
    for at in range(0, vectors.shape[1], LANES):
        rest = repeat(0.0, LANES)
        for c in range(classes - 1):
            rest = rest - load(vectors, (c, at), LANES)
        store(vectors, (classes - 1, at), rest)


@subroutine
def _project_rows(work: _Work, d: int, classes: int) -> None:
    """The scores' changes along the direction, less those of the last class."""
    direction, relative = work.by_column[_DIRECTION], work.by_column[_RELATIVE]
    changes = work.by_row[_CHANGES]
    for at in range(0, relative.shape[1], LANES):
        last = load(direction, (classes - 1, at), LANES)
        for c in range(classes - 1):
            store(relative, (c, at), load(direction, (c, at), LANES) - last)
    for to in range(0, changes.shape[1], BLOCK):
        for c in range(classes):
            store(changes, (c, to), repeat(0.0, BLOCK))
        for c in range(0, classes - 1, 4):
            add_block(
                relative.T, work.tiles[to // TILE], signed(0), d + 1, c, to % TILE, changes, to
            )


@subroutine
def _invert_covariances(
    rows: Floats, n: int, d: int, ridge: float, whole: bool, inverse: Floats
) -> None:
    """(Σ zzᵀ + ridge)⁻¹, or the same for its diagonal alone."""
    clear(inverse)
    if whole:
        add_products(rows, n, d, inverse)
        mirror(inverse, d)
    else:
        for k in range(n):
            for j in range(d):
                inverse[d, j] += rows[k, j] * rows[k, j]
    for j in range(d):
        diagonal = inverse[j if whole else d, j] * (1 + _FLOOR) + ridge
        inverse[j, j] = diagonal if whole else 1 / diagonal
    if whole:
        invert(inverse, d)
    # Centred columns are orthogonal to the column of ones.
    for j in range(len(inverse)):
        for k in range(d if j < d else 0, inverse.shape[1]):
            inverse[j, k] = 0.0
    inverse[d, d] = 1 / n


@subroutine
def _hessian(work: _Work, n: int, d: int, classes: int, ridge: float) -> None:
    """A sum over pairs of classes, so that nothing cancels where a probability is near 1."""
    rows, by_row, weighted = work.rows, work.by_row, work.weighted
    block, hessian = work.inverse, work.hessian
    clear(hessian)
    size = d + 1
    for c in range(classes):
        for j in range(d):
            hessian[c * size + j, c * size + j] += ridge
        for other in range(c):
            kept = 0
            for k in range(n):
                root = math.sqrt(by_row[_PROBABILITIES, c, k] * by_row[_PROBABILITIES, other, k])
                for at in range(0, size, LANES):
                    store(weighted, (kept, at), load(rows, (k, at), LANES) * root)
                kept += root > 1e-20
            clear(block)
            add_products(weighted, kept, size, block)
            mirror(block, size)
            for j in range(size):
                own, others = unsigned(c * size + j), unsigned(other * size + j)
                for m in range(size):
                    hessian[own, unsigned(c * size + m)] += block[j, m]
                    hessian[others, unsigned(other * size + m)] += block[j, m]
                    hessian[others, unsigned(c * size + m)] = -block[j, m]
    # Adding one vector to every θₖ changes no probability, so the matrix may be singular.
    for j in range(classes * size):
        hessian[j, j] += 1e-11 * hessian[j, j] + 1e-40


@subroutine
def _solve_hessian(
    factor: Floats, classes: int, d: int, gradient: Floats, flat: Floats, out: Floats
) -> None:
    """out = H⁻¹·gradient, less its mean over the classes, which could only add to the penalty."""
    size = d + 1
    for c in range(classes):
        for j in range(size):
            flat[c * size + j] = gradient[c, j]
    solve(factor, classes * size, flat)
    for j in range(size):
        mean = 0.0
        for c in range(classes):
            mean += flat[c * size + j] / classes
        for c in range(classes):
            out[c, j] = flat[c * size + j] - mean


@subroutine
def _line_search(
    by_row: Floats, classes: int, descent: float, inner: float, square: float
) -> tuple[float, float]:
    """Move to near the least loss along the changes, by Newton's method in a bracket.

    The penalty's slope is inner + size · square. Returns the size of the step, and the misfit.
    """
    size, low, high, slope, misfit = 0.0, 0.0, math.inf, -descent, 0.0
    for attempt in range(_SEARCH_STEPS):
        pull, curvature = _derivatives(by_row, classes)
        curvature += square
        if attempt:
            slope = pull + inner + size * square
            if -descent <= 5 * slope <= descent and -size <= 3 * slope / curvature <= size:
                break
        target, low, high = bracketed_step(size, slope, curvature, low, high)
        misfit, size = _move(by_row, classes, target - size), target
    return size, misfit


@subroutine
def _move(by_row: Floats, classes: int, size: float) -> float:
    """Add size · changes to the scores. Returns the misfit: the wrong labels' total probability."""
    misfit = repeat(0.0, BLOCK)
    for at in range(0, by_row.shape[2], BLOCK):
        top, whole = repeat(-math.inf, BLOCK), repeat(0.0, BLOCK)
        for c in range(classes):
            scores = load(by_row, (_SCORES, c, at), BLOCK)
            scores = scores + load(by_row, (_CHANGES, c, at), BLOCK) * size
            store(by_row, (_SCORES, c, at), scores)
            top = maximum(top, scores)
        wrong = real = whole
        for c in range(classes):
            # Seven digits are plenty, and take a third of the time.
            odds = as_float64(exp(as_float32(load(by_row, (_SCORES, c, at), BLOCK) - top)))
            store(by_row, (_PROBABILITIES, c, at), odds)
            targets = load(by_row, (_TARGETS, c, at), BLOCK)
            whole, wrong, real = whole + odds, wrong + (odds - odds * targets), real + targets
        scale = real / whole  # 0 for padding, which is in no class
        wrong = wrong * scale
        misfit = misfit + wrong
        for c in range(classes):
            own = load(by_row, (_PROBABILITIES, c, at), BLOCK) * scale
            store(by_row, (_PROBABILITIES, c, at), own)
            targets = load(by_row, (_TARGETS, c, at), BLOCK)
            store(by_row, (_RESIDUALS, c, at), (own - own * targets) - wrong * targets)
    return float(total(misfit))


@subroutine
def _derivatives(by_row: Floats, classes: int) -> tuple[float, float]:
    """The slope and the curvature of the log-loss along the changes."""
    slope = curvature = repeat(0.0, BLOCK)
    for at in range(0, by_row.shape[2], BLOCK):
        mean = repeat(0.0, BLOCK)
        for c in range(classes):
            changes = load(by_row, (_CHANGES, c, at), BLOCK)
            mean = mean + load(by_row, (_PROBABILITIES, c, at), BLOCK) * changes
            slope = slope + load(by_row, (_RESIDUALS, c, at), BLOCK) * changes
        for c in range(classes):
            changes = load(by_row, (_CHANGES, c, at), BLOCK) - mean
            curvature = curvature + load(by_row, (_PROBABILITIES, c, at), BLOCK) * changes * changes
    return total(slope), total(curvature)
