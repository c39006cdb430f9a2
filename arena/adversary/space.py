"""Parameter ranges as a unit cube, which hides their kinds from the optimiser."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, product
from typing import Any

import numpy as np

from arena.arrays import Floats
from arena.contracts.params import Parameter

Values = dict[str, Any]

# Worst cases often lie on a bound, so a strip outside each face of the cube stands for the face.
EDGE = 0.1
_STEPS = 500  # A real value is rounded, but keeps at least this many steps across its range.


class Space:
    """A number takes one coordinate, and so do two choices. More choices take one each."""

    def __init__(self, ranges: Mapping[str, Parameter]) -> None:
        self.ranges = dict(ranges)
        keys = sorted(ranges)  # The order in which they were written must not steer the search.
        widths = [_width(ranges[key]) for key in keys]
        self._coordinates = {
            key: slice(stop - width, stop)
            for key, width, stop in zip(keys, widths, accumulate(widths), strict=True)
        }
        self.dimension = sum(widths)

    @property
    def size(self) -> float:
        """How many members there are: infinitely many if any range is real."""
        options = [_options(each) for each in self.ranges.values()]
        return math.prod(math.inf if each is None else float(len(each)) for each in options)

    def members(self) -> Iterator[Values]:
        """Every member of a finite space."""
        for values in product(*(_options(self.ranges[key]) or () for key in self._coordinates)):
            yield dict(zip(self._coordinates, values, strict=True))

    def scatter(self, rng: np.random.Generator, count: int, edge: float = EDGE) -> Floats:
        """A Latin hypercube [count, dimension] over the cube and its edges."""
        strata = rng.permuted(np.tile(np.arange(count), (self.dimension, 1)), axis=1).T
        return np.asarray((strata + rng.random(strata.shape)) / count * (1 + 2 * edge) - edge)

    def values(self, point: Floats) -> Values:
        """The member at any point."""
        folded = fold(point)
        return {key: _value(self.ranges[key], folded[at]) for key, at in self._coordinates.items()}

    def point(self, values: Values) -> Floats:
        """Where a member lies in the cube."""
        parts = [_position(self.ranges[key], values[key]) for key in self._coordinates]
        return np.array([coordinate for part in parts for coordinate in part])

    def gap(self, key: str, one: Any, other: Any) -> float:
        """How far apart two values are, as a share of their range: 1 if either lies outside."""
        span = self.ranges[key]
        if not (is_within(span, one) and is_within(span, other)):
            return 1
        return math.dist(_position(span, one), _position(span, other))

    def __contains__(self, values: Values) -> bool:
        return all(is_within(each, values[key]) for key, each in self.ranges.items())


def fold(points: Floats) -> Floats:
    """Into the cube and its edges, beyond which it repeats as in mirrors."""
    side = 1 + 2 * EDGE
    return np.asarray(side - np.abs((points + EDGE) % (2 * side) - side) - EDGE)


def ends(span: Parameter) -> list[Any]:
    """A range's bounds, or all its choices."""
    return list(span.choices) or [span.kinds[0](end) for end in (span.low, span.high)]


def evenly(span: Parameter, count: int) -> list[Any]:
    """Up to `count` round values from one end of a range to the other, or all its choices."""
    values = (_value(span, share, 2 * count) for share in np.linspace([0], [1], count))
    return list(span.choices or dict.fromkeys(values))


def between(span: Parameter, one: Any, other: Any, share: float) -> Any:
    """The value that lies `share` of the way from one number in a range to another."""
    start, stop = (np.array(_position(span, value)) for value in (one, other))
    return _value(span, start + share * (stop - start))


def rounder(span: Parameter, value: Any) -> list[Any]:
    """The neighbours of `value` in its range that have fewer digits: the roundest first."""
    found: list[Any] = []
    for digits in (1, 2) if value and not span.choices else ():
        places = digits - 1 - math.floor(math.log10(abs(value)))
        if (nearest := round(value, places)) == value:
            break
        other = round(nearest + math.copysign(10**-places, value - nearest), places)
        found += [span.kinds[0](near) for near in (nearest, other) if is_within(span, near)]
    return list(dict.fromkeys(found))


def _width(span: Parameter) -> int:
    return len(span.choices) if len(span.choices) > 2 else 1


def _options(span: Parameter) -> Sequence[Any] | None:
    if span.choices:
        return span.choices
    low, high = ends(span)
    return range(low, high + 1) if int in span.kinds and high - low < 2**31 else None


def is_within(span: Parameter, value: Any) -> bool:
    if span.choices:
        return value in span.choices
    low, high = ends(span)
    return isinstance(value, int | float) and low <= value <= high


def _scale(span: Parameter) -> tuple[float, float]:
    """What the faces of the cube stand for. Each whole number owns the interval around it."""
    low, high = ends(span)
    low, high = (low - 0.5, high + 0.5) if int in span.kinds else (low, high)
    return (math.log(low), math.log(high)) if span.log else (low, high)


def _value(span: Parameter, coordinates: Floats, steps: int = _STEPS) -> Any:
    if len(span.choices) > 2:
        return span.choices[int(coordinates.argmax())]
    share = float(coordinates[0])
    if span.choices:
        return span.choices[-1 if share > 0.5 else 0]
    (low, high), (start, stop) = ends(span), _scale(span)
    if not 0 < share < 1:
        return low if share <= 0 else high
    value, step = start + share * (stop - start), (stop - start) / steps
    if span.log:
        value, step = math.exp(value), math.exp(value) * step
    rounded = round(value) if int in span.kinds else round(value, -math.floor(math.log10(step)))
    return min(max(rounded + 0, low), high)  # Adding 0 turns -0.0 into 0.0.


def _position(span: Parameter, value: Any) -> list[float]:
    if span.choices:
        return [0.75 if value == choice else 0.25 for choice in span.choices[-_width(span) :]]
    start, stop = _scale(span)
    return [((math.log(value) if span.log else value) - start) / (stop - start)]
