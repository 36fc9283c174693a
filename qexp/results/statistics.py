"""Whether a difference exceeds the noise: 95% intervals from Student's t."""

from typing import NamedTuple

import numpy as np

from qexp.arrays import Floats

_ROUNDING = 1e-12


class Difference(NamedTuple):
    """An estimate of b - a, and half the width of its interval where the noise is known."""

    value: float
    margin: float | None = None
    method: str = ""

    @property
    def real(self) -> bool:
        """True if the interval leaves out zero."""
        return self.margin is not None and abs(self.value) > max(self.margin, _ROUNDING)


def standard_error(values: Floats) -> float:
    """Return the standard error of the mean of two or more values."""
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def paired(a: Floats, b: Floats, method: str) -> Difference:
    """Compare values that come in pairs, through their differences."""
    change = b - a
    return Difference(float(change.mean()), _margin(standard_error(change), len(a) - 1), method)


def welch(a: Floats, b: Floats, method: str) -> Difference:
    """Compare independent samples whose spreads may differ."""
    first, second = standard_error(a) ** 2, standard_error(b) ** 2
    spread = first**2 / (len(a) - 1) + second**2 / (len(b) - 1)
    freedom = (first + second) ** 2 / spread if spread else 1
    return Difference(float(b.mean() - a.mean()), _margin((first + second) ** 0.5, freedom), method)


def _margin(error: float, freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975) * error)
