"""The values of a support vector machine's kernel function, in single precision, compiled.

Data are first centred and scaled to z, so that k is 2^(−½|z − z′|²) or (z·z′ + coef0)^degree. A
*point* is z followed by −½|z|². A *tile* holds several points, one a lane, and a point's *place*
counts the lanes of consecutive tiles.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.arrays import Floats
from arena_learners._jit import subroutine
from arena_learners._lanes import (
    TWO_REGISTERS,
    Lanes,
    Singles,
    always_inline,
    as_float32,
    as_float64,
    bits,
    in_lane,
    load,
    load_columns,
    maximum,
    minimum,
    nearest_whole,
    never_unroll,
    power_of_two,
    repeat,
    rounded,
    store,
    unsigned,
)

Indices = NDArray[np.uint32]  # numba checks a signed index for being negative

RBF = 0  # in place of a polynomial's degree
LANES, BLOCK = TWO_REGISTERS, 2 * TWO_REGISTERS
_TILE_VALUES = 2**12  # so many stay in the fastest cache
_FARTHEST = 100  # of ½|z − z′|², which keeps subnormal numbers out of the solver: they are slow
_LARGEST = 1e15  # of a coordinate or a kernel value, so that single precision does not overflow
# (2ˣ − 1) / x on [−½, ½] to 1e-8, from the highest power down.
_SERIES = tuple(
    np.polynomial.Chebyshev.interpolate(lambda x: np.expm1(x * math.log(2)) / x, 5, (-0.5, 0.5))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)


class Form(NamedTuple):
    """The kernel function of one training set."""

    dimension: int
    degree: int
    coef0: float
    # Taken from every value of the rbf kernel. Weights sum to 0, so it changes no score, but
    # values near 1 keep their digits when it is 1.
    offset: float
    # Whether distances come from differences, which is slower than |z|² + |z′|² − 2 z·z′.
    subtracts: bool


@subroutine
def set_tile(X: Floats, centre: Floats, scale: float, tile: Singles) -> None:
    """z and −½|z|² for the first rows of X, one a lane."""
    d, count = len(centre), min(len(X), LANES)
    if count == LANES and d >= 4:
        for start in range(0, d, 4):
            first = unsigned(min(start, d - 4))
            for lane in range(0, LANES, 8):
                for step, column in enumerate(load_columns(X, (lane, first))):
                    j = first + unsigned(step)
                    store(tile, (j, lane), as_float32((column - centre[j]) * scale))
    else:
        for j in range(d):
            for lane in range(count):
                never_unroll()
                tile[j, lane] = (X[lane, j] - centre[j]) * scale
    squares = repeat(np.float32(0), LANES)
    for j in range(d):
        never_unroll()
        z = minimum(maximum(load(tile, (j, 0), LANES), -_LARGEST), _LARGEST)
        store(tile, (j, 0), z)
        squares = squares + z * z
    store(tile, (d, 0), squares * -0.5)


@subroutine
def set_points(X: Floats, centre: Floats, scale: float, tile: Singles, points: Singles) -> None:
    for start in range(0, len(X), LANES):
        set_tile(X[start:], centre, scale, tile)
        for lane in range(min(LANES, len(X) - start)):
            for j in range(len(tile)):
                never_unroll()
                points[unsigned(start + lane), j] = tile[j, lane]


@subroutine
def choose_form(points: Singles, degree: int, coef0: float, C: float, diagonal: Singles) -> Form:
    """The form that keeps most digits for these training points. Sets k(z, z) for each too."""
    n, d, near, farthest = len(points), points.shape[1] - 1, 0, 0.0
    for row in range(n):
        never_unroll()
        squares = -2 * points[row, d]
        near, farthest = near + (squares < 0.5), max(farthest, squares)
    offset = 1.0 if degree == RBF and 2 * near > n else 0.0
    for row in range(n):
        value = 1.0
        for _ in range(degree):
            never_unroll()
            value = min(max(value * (coef0 - 2 * points[row, d]), -_LARGEST), _LARGEST)
        diagonal[row] = value - offset
    # Products leave an error of about 1e-7 |z|² in a distance, and weights multiply that by C.
    subtracts = degree == RBF and farthest * max(C, 1) > 2000
    return Form(d, degree, coef0, offset, subtracts)


@subroutine
def gather_tiles(points: Singles, rows: Indices, tiles: Singles) -> None:
    for place in range(len(rows)):
        point, tile, lane = points[rows[place]], tiles[place // LANES], place % LANES
        for j in range(len(tile)):
            tile[j, lane] = point[j]


@subroutine
def kernel_rows(
    form: Form, points: Singles, rows: Indices, count: int, tiles: Singles, size: int, out: Singles
) -> None:
    """out[q, p] = k(points[rows[q]], the point at place p), for q < count and p < size.

    It works on four rows at a time, so `rows` and `out` need up to three more.
    """
    d = unsigned(form.dimension)
    span = BLOCK * (1 + _TILE_VALUES // (BLOCK * form.dimension))
    for first in range(0, size, span):
        places = range(unsigned(first), unsigned(min(first + span, size)), unsigned(LANES))
        for q in range(0, count, 4):
            four = load(rows, unsigned(q), 4)
            u0, u1 = points[in_lane(four, 0)], points[in_lane(four, 1)]
            u2, u3 = points[in_lane(four, 2)], points[in_lane(four, 3)]
            for place in places:
                tile = tiles[place // unsigned(LANES)]
                s0 = s1 = s2 = s3 = repeat(np.float32(0), LANES)
                if form.subtracts:
                    for j in range(d):
                        never_unroll()
                        z = load(tile, (j, 0), LANES)
                        d0, d1, d2, d3 = z - u0[j], z - u1[j], z - u2[j], z - u3[j]
                        s0, s1, s2, s3 = s0 + d0 * d0, s1 + d1 * d1, s2 + d2 * d2, s3 + d3 * d3
                        if j % 16 == 15:
                            nearest = minimum(minimum(s0, s1), minimum(s2, s3))
                            if not bits(nearest < 2 * _FARTHEST):
                                break
                    s0, s1, s2, s3 = s0 * -0.5, s1 * -0.5, s2 * -0.5, s3 * -0.5
                else:
                    if form.degree == RBF:
                        z = load(tile, (d, 0), LANES)
                        s0, s1, s2, s3 = z + u0[d], z + u1[d], z + u2[d], z + u3[d]
                    for j in range(d):
                        z = load(tile, (j, 0), LANES)
                        s0, s1 = s0 + z * u0[j], s1 + z * u1[j]
                        s2, s3 = s2 + z * u2[j], s3 + z * u3[j]
                if form.degree == RBF:
                    for k, sums in enumerate((s0, s1, s2, s3)):
                        store(out, (unsigned(q + k), place), _bell(sums, form))
                else:
                    for k, sums in enumerate((s0, s1, s2, s3)):
                        store(out, (unsigned(q + k), place), _power(sums, form))


@subroutine
def _bell(exponent: Lanes, form: Form) -> Lanes:
    """2^exponent − offset."""
    always_inline()
    exponent = maximum(exponent, -_FARTHEST)
    whole = nearest_whole(exponent)
    rest, power = rounded(exponent - whole), power_of_two(whole)
    c5, c4, c3, c2, c1, c0 = _SERIES
    series = ((((rest * c5 + c4) * rest + c3) * rest + c2) * rest + c1) * rest + c0
    return power * rest * series + rounded(power - form.offset)


@subroutine
def _power(products: Lanes, form: Form) -> Lanes:
    always_inline()
    base, value = products + form.coef0, repeat(np.float32(1), LANES)
    for _ in range(form.degree):
        never_unroll()
        value = minimum(maximum(value * base, -_LARGEST), _LARGEST)
    return value


@subroutine
def weighted_sum(values: Singles, rows: Indices | range, weights: Floats) -> Lanes:
    always_inline()
    result = repeat(0.0, BLOCK)
    for term, row in enumerate(rows):
        never_unroll()
        result = result + as_float64(load(values, (row, 0), BLOCK)) * weights[term]
    return result
