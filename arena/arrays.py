"""Names for the array types in signatures, and ways to hand arrays on without a copy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Labels = Integers | Flags
Outputs = NDArray[Any]  # labels, or numbers to predict


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A view that no plugin can change under the others."""
    view = array.view()
    view.flags.writeable = False
    return view


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """`frozen` and contiguous, as learners and kernels get their data."""
    return frozen(np.ascontiguousarray(array))


def take(array: NDArray[Any], rows: Integers) -> NDArray[Any]:
    """`array[rows]`, without a copy when the rows are consecutive."""
    if len(rows) and (rows[1:] - rows[:-1] == 1).all():
        return array[rows[0] : rows[-1] + 1]
    taken: NDArray[Any] = array[rows]
    return taken
