"""NumPy's own normal numbers, in a third of the time.

NumPy branches on each number's sign, which no processor can predict. numba compiles the same
algorithm without that branch, and gives the same numbers from the same bits.
"""

import math
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from arena.arrays import Floats

_MANY = 2**13  # Handing a generator to numba takes as long as drawing a quarter of these.


class Generator(np.random.Generator):
    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        # Importing numba takes as long as 30 million numbers, so that is left to the learners.
        if dtype is np.float64 and "arena.compiling" in sys.modules:
            room = np.empty(size) if out is None and size is not None else out
            if (size is None or out is None) and _is_worth_filling(room):
                with self.bit_generator.lock:  # which numba does not take
                    _compiled()(np.random.Generator(self.bit_generator), room.reshape(-1))
                return room
        return super().standard_normal(size, dtype, out)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        count = math.prod(size) if isinstance(size, tuple) else size
        if isinstance(count, int) and count >= _MANY:
            means, deviations = np.asarray(loc), np.asarray(scale)
            are_plain = all(np.can_cast(given.dtype, float) for given in (means, deviations))
            if are_plain and (deviations > 0).all():
                numbers = self.standard_normal(size)
                numbers *= deviations
                numbers += means
                return numbers
        return super().normal(loc, scale, size)


def _is_worth_filling(room: Any) -> bool:
    is_plain = type(room) is np.ndarray and room.dtype == np.float64 and room.flags.carray
    return is_plain and room.size >= _MANY


def _fill(rng: np.random.Generator, out: Floats) -> None:
    for place in range(len(out)):
        out[place] = rng.standard_normal()


@cache
def _compiled() -> Callable[[np.random.Generator, Floats], None]:
    from arena.compiling import compiled

    return compiled(_fill)
