"""Working through rows and kernel matrices a piece at a time, so that memory stays bounded."""

from collections.abc import Callable, Iterator

import numpy as np

from qexp.arrays import Floats

BLOCK = 1 << 24
"""The most amplitudes, probabilities or kernel values that one step of the work holds."""
_STRIP = 128


def blocks(count: int, width: int) -> Iterator[slice]:
    """Cut `count` rows of `width` numbers into slices of at most BLOCK numbers."""
    step = max(1, BLOCK // width)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def by_strips(strip: Callable[[slice, slice], Floats], out: Floats, symmetric: bool) -> None:
    """Fill `out` from `strip(rows, columns)`. Half of a symmetric matrix is mirrored."""
    for start in range(0, len(out), _STRIP):
        rows, columns = slice(start, start + _STRIP), slice(start if symmetric else 0, None)
        out[rows, columns] = values = strip(rows, columns)
        if symmetric:
            out[start + _STRIP :, rows] = values[:, _STRIP:].T


def gaussian(left: Floats, right: Floats, gamma: float) -> Floats:
    """Return exp(-gamma |left_i - right_j|^2)."""
    out = np.empty((len(left), len(right)))
    a, b = np.square(left).sum(axis=1), np.square(right).sum(axis=1)

    def strip(rows: slice, columns: slice) -> Floats:
        squares = a[rows, None] + b[columns] - 2 * left[rows] @ right[columns].T
        values: Floats = np.exp(-gamma * np.maximum(squares, 0))
        return values

    by_strips(strip, out, left is right)
    return out
