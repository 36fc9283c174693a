"""Dense networks, as functions of named weights that autograd can differentiate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from autograd.extend import defvjp, primitive

from qexp.arrays import Arrays, Floats, Traced
from qexp.learning.optimisers import Weights

leaky_relu = primitive(lambda x: np.maximum(x, 0.2 * x))
defvjp(leaky_relu, lambda y, x: lambda g: g * np.maximum(np.sign(x), 0.2))


sigmoid = primitive(lambda x: 0.5 + 0.5 * np.tanh(0.5 * x))
"""1 / (1 + exp(-x)), in a form that cannot overflow."""
defvjp(sigmoid, lambda y, x: lambda g: g * y * (1 - y))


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
        """Map (..., rows, sizes[0]) to (..., rows, sizes[-1]). Weights may be stacked, as `...`."""
        for layer in range(len(self.sizes) - 1):
            matrix, bias = (weights[f"{self.name}.{part}{layer}"] for part in ("matrix", "bias"))
            x = _affine(self.activation(x) if layer else x, matrix, bias)
        return x


# At these sizes autograd's general rules for a product and a sum cost more than the arithmetic.
_affine = primitive(lambda x, matrix, bias: x @ matrix + bias[..., None, :])
defvjp(
    _affine,
    lambda result, x, matrix, bias: lambda g: g @ matrix.mT,
    lambda result, x, matrix, bias: lambda g: x.mT @ g,
    lambda result, x, matrix, bias: lambda g: np.ones(g.shape[-2]) @ g,
)
