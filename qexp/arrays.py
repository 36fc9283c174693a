"""Names for the array types that the package passes around, and the error of a mean."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Array: TypeAlias = NDArray[Any]

Arrays: TypeAlias = dict[str, Array]
"""Named arrays that an `.npz` file can hold without pickle: numbers, booleans or `str_` text."""

Traced: TypeAlias = Any
"""An array or a number that autograd may be tracing: compute on it with `autograd.numpy`."""


def standard_error(values: Array) -> float:
    """Return the standard error of the mean of two or more independent values."""
    return float(np.std(values, ddof=1) / np.sqrt(len(values)))
