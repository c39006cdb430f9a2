"""Compiled parts of Gaussian classes whose covariances differ, and their rules."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Flags, Floats, Integers, read_only
from arena.contracts.rules import LogitRule, remembered, sigmoid, two_class_probabilities
from arena_learners._deferred import checked_queries
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import (
    TWO_REGISTERS,
    aligned_zeros,
    borrowed,
    load,
    load_first,
    maximum,
    minimum,
    repeat,
    round_up,
    store,
    unsigned,
)
from arena_learners._matrix_kernels import (
    LANES,
    TILE,
    add_products,
    invert,
    mirror,
    padded_zeros,
    transpose,
)

Indices = NDArray[np.uint64]

# Log-odds that overflow are cut to this, and to its negative where they are undefined.
_SUREST = 1e300
# Points that are scored together. Three sums of this many must fit the registers.
_POINTS = 64 if TWO_REGISTERS == 32 else 16


@dataclass(frozen=True)
class QuadraticRule(LogitRule):
    """Class k's density has the log-ratio b + w·z + zᵀAz to class 0's, for z = x − centre[r, d].

    A is a lower triangle [r, K − 1, d, d] or a diagonal [r, K − 1, d]. With factors[r, K, n, d],
    (FₖᵀFₖ − F₀ᵀF₀)/2 is added to it.
    """

    centre: Floats
    priors: Floats
    A: Floats
    w: Floats
    b: Floats
    factors: Floats | None

    @remembered
    def logits(self, X: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self._log_ratios(X, np.log(self.priors))

    def _log_ratios(self, X: Floats, shifts: Floats) -> Floats:
        """[r, k, m] for the last k classes, with shifts[r, k] added."""
        X = checked_queries(X, *self.centre.shape)
        ratios, terms = np.empty((*shifts.shape, X.shape[1])), (self.w, self.b, shifts)
        if self.A.ndim == 3 and shifts.shape[1] == 1:
            _diagonal_log_odds(X, self.centre, self.A, *terms, ratios)
        else:
            forms = self.A if self.A.ndim == 4 else self.A[:, :, None]
            _log_ratios(
                X, self.centre, forms, *terms, aligned_zeros(X.shape[2] + 1, _POINTS), ratios
            )
        if self.factors is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                base, *others = (self._energy(X, factor) for factor in self.factors.swapaxes(0, 1))
                gains = (np.stack(others, axis=1) - base[:, None]) / 2
            ratios[:, -len(others) :] += np.fmin(np.fmax(gains, -_SUREST), _SUREST)
        return ratios

    def _energy(self, X: Floats, factor: Floats) -> Floats:
        projections = X @ factor.mT
        projections -= self.centre[:, None] @ factor.mT
        return np.asarray(np.vecdot(projections, projections))


class TwoClassQuadraticRule(QuadraticRule):
    """One log-odds is half the work of two logits, and is also a score."""

    @remembered
    def decision_function(self, X: Floats) -> Floats:
        return self._log_ratios(X, np.log(self.priors[:, 1:] / self.priors[:, :1]))[:, 0]

    def predict(self, X: Floats) -> Flags:
        return self.decision_function(X) > 0

    def predict_proba(self, X: Floats) -> Floats:
        return two_class_probabilities(sigmoid(self.decision_function(X)))


def class_moments(X: Floats, y: Integers, count: int) -> tuple[Floats, Floats, Floats]:
    """Each class's count [r, K], means and variances [r, K, d], in one pass."""
    r, n, d = X.shape
    counts, moments = np.empty((r, count)), np.zeros((2, r, count, d))
    scratch = np.empty(n + 1, np.uint64), np.empty((2, LANES))
    _moments(read_only(X), read_only(y), *scratch, counts, moments)
    return counts, moments[0], moments[1]


def class_covariances(X: Floats, y: Integers, means: Floats) -> Floats:
    """Each class's covariance [r, K, ≥ d, ≥ d], padded with zeros."""
    (r, count, d), members = means.shape, np.empty(X.shape[1] + 1, np.uint64)
    tile, height = padded_zeros(TILE, d), round_up(d, 4)
    covariances = aligned_zeros(r * count * height, tile.shape[1]).reshape(r, count, height, -1)
    _covariances(read_only(X), read_only(y), means, members, tile, covariances)
    return covariances


def compare_precisions(
    covariances: Floats, weights: Floats, diagonal: Floats, vectors: Floats
) -> tuple[Floats, Floats, Floats]:
    """The triangles of the forms (Σ₀⁻¹ − Σₖ⁻¹)/2, Σₖ⁻¹ times vectors[r, k, v, d], and ln det Σₖ.

    Σₖ is `class_covariances` weighted by weights[r, k, K], plus diag(diagonal[r, k, d]). An
    infinite diagonal entry drops its column.
    """
    r, k, d = diagonal.shape
    results = np.zeros((r, k - 1, d, d)), np.empty(vectors.shape), np.empty((r, k))
    height = round_up(d + 1, 4)
    room = padded_zeros(2 * height, d)
    matrices = room[:height], room[height:]
    _precisions(covariances, read_only(weights), diagonal, read_only(vectors), *matrices, *results)
    return results


@kernel
def variance_floors(variances: Floats, total: Floats, share: float, floors: Floats) -> None:
    """Fill floors[r, k, d] with `share` of a column's largest variance, or ∞ if it is constant."""
    r, classes, d = variances.shape
    for i in range(r):
        # One for all classes, so that a direction in which none varies favours none.
        for j in range(d):
            floors[i, 0, j] = share * total[i, j] if total[i, j] > 0 else np.inf
        for label in range(classes):
            for j in range(d):
                own = share * variances[i, label, j]
                floors[i, 0, j] = own if own > floors[i, 0, j] else floors[i, 0, j]
        for label in range(1, classes):
            for j in range(d):
                floors[i, label, j] = floors[i, 0, j]


@subroutine
def _list_members(y: Integers, i: int, label: int, members: Indices) -> int:
    """Put the rows of one class of y[i] in `members`, and count them."""
    count = 0
    for row in range(y.shape[1]):
        members[unsigned(count)] = row
        count += y[i, row] == label
    return count


@kernel
def _moments(
    X: Floats, y: Integers, members: Indices, spare: Floats, counts: Floats, moments: Floats
) -> None:
    r, _, d = X.shape
    for i in range(r):
        for label in range(counts.shape[1]):
            counts[i, label] = count = _list_members(y, i, label, members)
            for at in range(0, d if count else 0, LANES):
                # Sums are taken about the class's first row, so that an offset costs no precision.
                first = load_first(X, (i, members[0], at), LANES, d - at)
                total = squares = repeat(0.0, LANES)
                for k in range(count):
                    value = load_first(X, (i, members[k], at), LANES, d - at) - first
                    total, squares = total + value, squares + value * value
                shift = total * (1 / count)
                store(spare, (0, 0), first + shift)
                store(spare, (1, 0), squares * (1 / count) - shift * shift)
                for j in range(min(LANES, d - at)):
                    moments[0, i, label, at + j] = spare[0, j]
                    moments[1, i, label, at + j] = spare[1, j]


@kernel
def _covariances(
    X: Floats, y: Integers, means: Floats, members: Indices, tile: Floats, out: Floats
) -> None:
    r, classes, d = means.shape
    tile, out = borrowed((tile, out))
    for i in range(r):
        for label in range(classes):
            count = _list_members(y, i, label, members)
            for start in range(0, count, TILE):
                filled, root = min(TILE, count - start), np.sqrt(1 / count)
                for at in range(0, d, LANES):
                    mean = load_first(means, (i, label, at), LANES, d - at)
                    for m in range(filled):
                        row = load_first(X, (i, members[start + m], at), LANES, d - at)
                        store(tile, (m, at), (row - mean) * root)
                add_products(tile, filled, d, out[i, label])
            mirror(out[i, label], d)


@kernel
def _precisions(
    covariances: Floats,
    weights: Floats,
    diagonal: Floats,
    vectors: Floats,
    base: Floats,
    other: Floats,
    forms: Floats,
    pulls: Floats,
    log_dets: Floats,
) -> None:
    r, count, d = diagonal.shape
    base, other = borrowed((base, other))
    for i in range(r):
        for label in range(count):
            matrix = other if label else base
            for j in range(d):
                for at in range(0, d, LANES):
                    mixed = repeat(0.0, LANES)
                    for c in range(weights.shape[2]):
                        weight = weights[i, label, c]
                        if weight:
                            mixed = mixed + load(covariances, (i, c, j, at), LANES) * weight
                    store(matrix, (j, at), mixed)
            for j in range(d):
                matrix[j, j] += diagonal[i, label, j]
            log_dets[i, label] = invert(matrix, d)
            for v in range(vectors.shape[2]):
                for j in range(d):
                    pull = 0.0
                    for k in range(d):
                        pull += matrix[j, k] * vectors[i, label, v, k]
                    pulls[i, label, v, j] = pull
            for j in range(d if label else 0):
                form = unsigned(label - 1)
                forms[i, form, j, j] = (base[j, j] - other[j, j]) / 2
                # Both triangles count: with dependent columns their rounding errors cancel.
                for k in range(j):
                    gap = (base[j, k] - other[j, k]) + (base[k, j] - other[k, j])
                    forms[i, form, j, k] = gap / 2


@kernel
def _log_ratios(
    X: Floats,
    centre: Floats,
    A: Floats,
    w: Floats,
    b: Floats,
    shifts: Floats,
    tile: Floats,
    out: Floats,
) -> None:
    """A diagonal A comes as one row. If `out` has a place for class 0, it gets only its shift."""
    r, m, d = X.shape
    X, centre, tile = borrowed((X, centre, tile))
    first_class = out.shape[1] - w.shape[1]
    for i in range(r):
        for k in range(m if first_class else 0):
            out[i, 0, k] = shifts[i, 0]
        for start in range(0, m, _POINTS):
            count = min(_POINTS, m - start)
            transpose(X[i], centre[i], start, count, tile)
            for c in range(w.shape[1]):
                scores = repeat(b[i, c], _POINTS)
                # Rows of a triangle go in pairs, which halves the loads. An odd first is diagonal.
                alone = d if A.shape[2] == 1 else d % 2
                for j in range(alone):
                    z = load(tile, (j, 0), _POINTS)
                    scores = scores + (z * A[i, c, 0, j] + w[i, c, j]) * z
                for j in range(alone, d, 2):
                    upper, lower = unsigned(j), unsigned(j + 1)
                    first, second = repeat(w[i, c, upper], _POINTS), repeat(w[i, c, lower], _POINTS)
                    for k in range(j + 1):
                        z = load(tile, (k, 0), _POINTS)
                        first = first + z * A[i, c, upper, k]
                        second = second + z * A[i, c, lower, k]
                    scores = scores + first * load(tile, (j, 0), _POINTS)
                    z = load(tile, (j + 1, 0), _POINTS)
                    scores = scores + (second + z * A[i, c, lower, lower]) * z
                own = unsigned(first_class + c)
                scores = minimum(maximum(scores, -_SUREST), _SUREST) + shifts[i, own]
                if count == _POINTS:
                    store(out, (i, own, start), scores)
                else:
                    store(tile, (d, 0), scores)
                    for k in range(count):
                        out[i, own, unsigned(start + k)] = tile[unsigned(d), k]


@kernel
def _diagonal_log_odds(
    X: Floats, centre: Floats, A: Floats, w: Floats, b: Floats, shifts: Floats, out: Floats
) -> None:
    """`_log_ratios` where each number of X is used once, so that transposing would not pay."""
    r, m, d = X.shape
    for i in range(r):
        for k in range(m):
            score = b[i, 0]
            for j in range(d):
                z = X[i, k, j] - centre[i, j]
                score += z * (w[i, 0, j] + A[i, 0, j] * z)
            out[i, 0, k] = score
        for k in range(m):
            score = out[i, 0, k] if out[i, 0, k] > -_SUREST else -_SUREST
            out[i, 0, k] = (score if score < _SUREST else _SUREST) + shifts[i, 0]
