"""Exact facts about normal distributions, in NumPy alone so that they cost no start-up time."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arena.arrays import Floats, Integers
from arena.contracts.rules import sigmoid

_TILT = math.pi / 8  # of the contour; under π/4, so that Gaussian factors still decay along it
_LOG_STEP = 0.04
_NEGLIGIBLE = math.log(1e-15)
# Of the grid in the plane, in deviations.
_REACH, _LINE_STEP, _ROOT_STEP, _LARGEST_AREA = 6.5, 0.02, 0.04, 8000
_MOST_WORK = 512  # components times the classes after the second


def normal_cdf(z: ArrayLike) -> Floats:
    """Φ(z), elementwise.

    Examples
    --------
    >>> arena.normal_cdf(np.zeros(1)).tolist()
    [0.5]
    """
    scaled = np.asarray(z, dtype=float) * -math.sqrt(0.5)
    tails = np.fromiter(map(math.erfc, scaled.ravel().tolist()), float, scaled.size)
    return tails.reshape(scaled.shape) / 2


def shifted_bayes_error(distance: float, prior: float) -> float:
    """The Bayes error between two normals that share a covariance, `distance` apart."""
    if distance == 0:
        return min(prior, 1 - prior)
    shift = math.log(prior / (1 - prior)) / distance
    missed, false = normal_cdf([-distance / 2 - shift, -distance / 2 + shift])
    return float(prior * missed + (1 - prior) * false)


def equidistant_bayes_error(distance: float, shares: Floats) -> float:
    """The Bayes error of K normals that share a covariance, every two of them `distance` apart.

    Such means lie on K perpendicular axes, so the classes' scores are independent unit normals.
    The true class wins with a score t if all the others are below t.
    """
    if distance < 1e-12:
        return float(1 - shares.max())
    lead = distance / math.sqrt(2)
    scores, step = np.linspace(-9, 27, 361, retstep=True)  # a lead beyond 18 makes no mistakes
    centred = scores[:, None] - np.log(shares / shares.max()) / lead
    below = normal_cdf(centred)
    others_below = below.prod(axis=1, keepdims=True) / below
    right = (_density(centred - min(lead, 18)) * others_below).sum(axis=0) @ shares * step
    return max(float(1 - right), 0.0)


def quadratic_bayes_error(mean: Floats, variance: Floats, prior: float) -> float | None:
    """The Bayes error between N(0, I) and N(mean[d], diag(variance[d])), which has `prior`.

    min(a, b) is the integral of a^(1-s) b^s / (2πi s(1-s)) up any line with 0 < Re s < 1, and for
    normal densities a and b the integral over x is closed. All singularities are real, so the line
    may bend to the side on which the oscillations die out. None if neither side converges.
    """
    variance, group, count = np.unique(variance, return_inverse=True, return_counts=True)
    squares = np.bincount(group, mean**2)
    log_ratio = math.log((1 - prior) / prior) + count @ np.log(variance) / 2

    def log_integrand(s: NDArray[np.complex128]) -> NDArray[np.complex128]:
        blend = variance + s[:, None] * (1 - variance)
        real, imaginary = blend.real.copy(), blend.imag.copy()  # Complex logarithms are slow.
        size = real**2 + imaginary**2
        inverse = (real / size) @ squares - 1j * ((imaginary / size) @ squares)
        logs = np.log(size) @ count / 2 + 1j * (np.arctan2(imaginary, real) @ count)
        spread = s * (1 - s) * inverse + logs
        return np.asarray(math.log(prior) + (1 - s) * log_ratio - spread / 2 - np.log(s * (1 - s)))

    starts = sigmoid(np.linspace(-7, 7, 57)).astype(complex)
    saddle = starts[log_integrand(starts).real.argmin()]
    lengths = np.exp(np.arange(-30, 30, _LOG_STEP))
    for angle in (math.pi / 2 - _TILT, math.pi / 2 + _TILT):
        steps = lengths * np.exp(1j * angle)
        logs = log_integrand(saddle + steps) + np.log(steps)
        ended = (logs.real < _NEGLIGIBLE) & (lengths > 1)
        logs = logs[: ended.argmax()] if ended.any() else logs
        if logs.real.max() > 5:
            continue
        terms = np.exp(logs).imag * _LOG_STEP / math.pi
        if abs(terms[-1]) < 1e-10 and abs(terms[::2].sum() - terms[1::2].sum()) < 1e-9:
            return float(np.clip(terms.sum(), 0, min(prior, 1 - prior)))
    return None


def planar_bayes_error(means: Floats, labels: Integers, weights: Floats) -> float | None:
    """The Bayes error of unit normals at means[C, d] in a plane. None if too many or far apart.

    On each line of a fine grid, the density of the likeliest class is integrated in closed form
    between the points at which that class changes. The trapezoid rule then sums the lines.
    """
    if len(labels) * (labels.max() - 1) > _MOST_WORK:
        return None
    coordinates, lengths, _ = np.linalg.svd(means - means[0], full_matrices=False)
    if (lengths[2:] > 1e-9).any():
        return None
    points = np.pad(coordinates * lengths, ((0, 0), (0, 1)))[:, :2]
    # Lines at an odd angle: a straight boundary parallel to them would put a kink in the sum.
    turned = (points[:, 0] + 1j * points[:, 1]) * np.exp(1j)
    if (np.ptp(turned.real) + 2 * _REACH) * (np.ptp(turned.imag) + 2 * _REACH) > _LARGEST_AREA:
        return None
    across, along = _offsets(turned.real, _LINE_STEP), _offsets(turned.imag, _ROOT_STEP)
    members = np.eye(labels.max() + 1)[:, labels] * weights
    heights, densities, below = _density(across), _density(along), normal_cdf(along)
    likeliest = _likeliest_class(heights, members, densities)
    changes = likeliest[:, 1:] != likeliest[:, :-1]
    line, cell = np.divmod(np.flatnonzero(changes), changes.shape[1])  # ten times `nonzero`'s speed
    # At each change, the excess of the class before it over the class after it has a root.
    excess = heights[line] * (members[likeliest[line, cell]] - members[likeliest[line, cell + 1]])
    left, right = (np.vecdot(excess, densities[cell + end]) for end in (0, 1))
    start, stop = (np.vecdot(excess, below[cell + end]) for end in (0, 1))
    # The integral at each root, by cubic interpolation. It is stationary, so a rough root will do.
    t = np.divide(left, left - right, out=np.zeros_like(left), where=left > right).clip(0, 1)
    at_root = start + t**2 * (3 - 2 * t) * (stop - start)
    at_root += _ROOT_STEP * t * (1 - t) * ((1 - t) * left - t * right)
    correct = at_root.sum() + np.vdot(heights, members[likeliest[:, -1]])
    return max(float(weights.sum() - correct * _LINE_STEP), 0.0)


def _likeliest_class(heights: Floats, members: Floats, densities: Floats) -> NDArray[np.int8]:
    """[L, G], from the components' heights[L, C] on lines and densities[G, C] along them."""
    likeliest = np.zeros((len(heights), len(densities)), np.int8)
    best: Floats | float = 0.0
    for label in range(1, len(members)):
        lead = (heights * (members[label] - members[0])) @ densities.T
        likeliest[lead > best] = label
        best = np.maximum(lead, best, out=lead)
    return likeliest


def _offsets(centres: Floats, step: float) -> Floats:
    """A grid that covers all centres[C], minus each of them: [G, C]."""
    grid = np.arange(centres.min() - _REACH, centres.max() + _REACH, step)
    return np.asarray(grid[:, None] - centres)


def _density(z: Floats) -> Floats:
    # Cut off, so that no product is a subnormal number: those are a hundred times slower.
    return np.asarray(np.exp(-np.minimum(z**2, 600) / 2) / math.sqrt(2 * math.pi))
