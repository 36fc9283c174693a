"""Dense networks, as functions of named weights that autograd can differentiate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import autograd.numpy as anp
import numpy as np
from autograd.tracer import getval

from qexp.arrays import Arrays, Floats, Traced
from qexp.learning.optimisers import Weights


def leaky_relu(x: Traced) -> Traced:
    """x where it is positive, else 0.2 x."""
    return x * (0.2 + 0.8 * (getval(x) > 0))


def sigmoid(x: Traced) -> Traced:
    """1 / (1 + exp(-x)), in a form that cannot overflow."""
    return 0.5 + 0.5 * anp.tanh(0.5 * x)


def silu(x: Traced) -> Traced:
    """x sigmoid(x): a smooth rectifier."""
    return x * sigmoid(x)


@dataclass(frozen=True)
class Dense:
    """Affine layers of the given `sizes`, with `activation` between them and none at the end."""

    name: str
    sizes: Sequence[int]
    activation: Callable[[Traced], Traced] = leaky_relu

    def initial(self, rng: np.random.Generator, last_bias: Floats | float = 0.0) -> Arrays:
        """Return Glorot-uniform matrices and biases of 0 but the last, named after the network."""
        weights: Arrays = {}
        for layer, shape in enumerate(pairwise(self.sizes)):
            bound = np.sqrt(6 / sum(shape))
            weights[f"{self.name}.matrix{layer}"] = rng.uniform(-bound, bound, shape)
            weights[f"{self.name}.bias{layer}"] = np.zeros(shape[1])
        weights[f"{self.name}.bias{layer}"] += last_bias
        return weights

    def __call__(self, weights: Weights, x: Traced) -> Traced:
        """Map rows of shape (rows, sizes[0]) to (rows, sizes[-1])."""
        for layer in range(len(self.sizes) - 1):
            x = anp.dot(self.activation(x) if layer else x, weights[f"{self.name}.matrix{layer}"])
            x = x + weights[f"{self.name}.bias{layer}"]
        return x
