"""The probability integral transform u = F(x) of each asset's returns, and its inverse."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from qexp.arrays import Floats

EDGE = 1e-12
"""How far from 0 and 1 a probability is kept, so that its quantile is finite."""


@dataclass(frozen=True)
class Marginals:
    """Each asset's own distribution."""

    kind: Literal["ranks", "gaussian", "student"]
    parameters: Floats
    """A column an asset: its sorted returns; mean and deviation; or degrees, centre and scale."""

    @classmethod
    def fit(cls, kind: Literal["ranks", "gaussian", "student"], returns: Floats) -> Self:
        """Fit returns of shape (days, assets); the two families by maximum likelihood."""
        if kind == "ranks":
            return cls(kind, np.sort(returns, axis=0))
        mean, deviation = returns.mean(axis=0), returns.std(axis=0)
        if kind == "gaussian":
            return cls(kind, np.array([mean, deviation]))
        from scipy.stats import t

        standard = ((returns - mean) / deviation).T
        degrees, centre, scale = np.transpose([t.fit(x, 4, loc=0, scale=0.7) for x in standard])
        return cls(kind, np.array([degrees, mean + deviation * centre, deviation * scale]))

    def to_unit(self, returns: Floats, rng: np.random.Generator) -> Floats:
        """Map returns into the unit cube. Ranks are those within `returns` itself."""
        if self.kind == "ranks":
            return ranks(returns, rng)
        *degrees, centre, scale = self.parameters
        standard = (returns - centre) / scale
        unit: Floats = stdtr(*degrees, standard) if degrees else ndtr(standard)
        return unit.clip(EDGE, 1 - EDGE)

    def to_returns(self, unit: Floats) -> Floats:
        """Map points of the unit cube to returns. Ranks interpolate between observed returns."""
        if self.kind == "ranks":
            days, assets = self.parameters.shape
            position = (unit * days - 0.5).clip(0, days - 1)
            index = np.minimum(position.astype(np.int64), days - 2)
            low, high = (self.parameters[index + k, np.arange(assets)] for k in (0, 1))
            return np.asarray(low + (position - index) * (high - low))
        *degrees, centre, scale = self.parameters
        inside = unit.clip(EDGE, 1 - EDGE)
        standard = stdtrit(*degrees, inside) if degrees else ndtri(inside)
        return np.asarray(centre + scale * standard).clip(-1)  # no price falls below zero


def ranks(returns: Floats, rng: np.random.Generator) -> Floats:
    """u = (rank - 1/2) / days. Ties are broken at random, which keeps each column uniform."""
    order = np.lexsort((rng.random(returns.shape), returns), axis=0)
    return (np.argsort(order, axis=0) + 0.5) / len(returns)
