"""The four generators. Each maps rows of input pixels to rows of output pixels.

All of them start from the square roots of the pixels. Encoded as amplitudes, those make a basis
state's probability its pixel's share of the light, which is also how an image is read back.
"""

from abc import ABC, abstractmethod
from itertools import count, pairwise

import autograd.numpy as anp
import numpy as np
from qiskit.circuit import QuantumCircuit

from qexp.arrays import Arrays, Floats, Traced
from qexp.backends.base import Backend
from qexp.backends.gradients import Gradient
from qexp.experiments.reconstruction import circuits
from qexp.experiments.reconstruction.config import Config
from qexp.learning.networks import Dense, sigmoid, silu
from qexp.learning.optimisers import Weights

SOFTENING = 0.064
"""Added under a root of probabilities, whose slope would be infinite at zero."""


def statistics(low: Floats) -> Arrays:
    """Return what a model keeps about its training inputs, beside its weights."""
    roots, brightness = np.sqrt(low), low.mean(axis=1)
    return {
        "input.centre": roots.mean(axis=0),
        "input.spread": np.array(max(np.sqrt(roots.var(axis=0).mean()), 1e-3)),
        "input.brightness": np.array(brightness.mean()),
        "input.range": np.array([brightness.min(), brightness.max()]),
    }


class Generator(ABC):
    """`render` after `measure`. A `model` holds the weights and the `statistics`."""

    def __init__(self, config: Config) -> None:
        assert config.data.output_size
        self.inputs, self.outputs = config.data.input_size**2, config.data.output_size**2
        self.qubits = circuits.qubits_for(self.outputs)

    @abstractmethod
    def initial(self, mean: Floats, rng: np.random.Generator) -> Arrays:
        """Return starting weights, given the mean of the training targets."""

    @abstractmethod
    def measure(
        self, model: Weights, low: Floats, backend: Backend, gradient: Gradient | None = None
    ) -> Traced:
        """Return what the last stage works on: the circuit's probabilities, if there is one."""

    @abstractmethod
    def render(self, model: Weights, low: Floats, measured: Traced) -> Traced:
        """Return the output pixels. No circuit runs."""

    def measure_all(self, model: Arrays, low: Floats, backend: Backend) -> Floats:
        """`measure` any number of images, in as few calls as memory allows."""
        rows = 2**24 // (2**self.qubits + len(model.get("circuit", ())))
        parts = np.split(low, range(rows, len(low), rows))
        return np.concatenate([self.measure(model, part, backend) for part in parts])

    def reconstruct(self, model: Arrays, low: Floats, backend: Backend) -> Floats:
        """Return a trained model's images, in [0, 1]. A blank input gives a blank image."""
        images = self.render(model, low, self.measure_all(model, low, backend))
        return np.where(low.any(axis=1, keepdims=True), images.clip(0, 1), 0.0)


class Classical(Generator):
    """Dense layers alone, just wide enough to have as many weights as the paper's `amplitude`."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        wanted = (2**self.qubits + 1) * self.outputs + 20 * self.qubits
        hidden = config.model.dense_layers - 1
        for width in count(1):
            sizes = [self.inputs, *[width] * hidden, self.outputs]
            if not hidden or sum((a + 1) * b for a, b in pairwise(sizes)) >= wanted:
                break
        self.network = Dense("network", sizes, silu)
        self.qubits = 0

    def initial(self, mean: Floats, rng: np.random.Generator) -> Arrays:
        return self.network.initial(rng, last_bias=_logit(mean))

    def measure(
        self, model: Weights, low: Floats, backend: Backend, gradient: Gradient | None = None
    ) -> Traced:
        return _standardised(model, low)

    def render(self, model: Weights, low: Floats, measured: Traced) -> Traced:
        return sigmoid(self.network(model, measured))


class Quantum(Generator):
    """Amplitude encoding and ancillas, then the layers. Pixel j is p_j times the input's light."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        assert config.model.layers
        layers = circuits.ansatz(config.model.circuit, self.qubits, config.model.layers)
        self.template = circuits.join(self.encoding(), layers)

    def encoding(self) -> QuantumCircuit:
        """Return the gates that load an image."""
        return circuits.amplitude_encoding(self.inputs, self.qubits)

    def angles(self, model: Weights, low: Floats) -> Traced:
        """Return the encoding's angles, a row an image."""
        return circuits.amplitude_angles(np.sqrt(low))

    def initial(self, mean: Floats, rng: np.random.Generator) -> Arrays:
        return {"circuit": rng.uniform(-np.pi, np.pi, len(self.template.weights))}

    def measure(
        self, model: Weights, low: Floats, backend: Backend, gradient: Gradient | None = None
    ) -> Traced:
        angles = self.angles(model, low)
        return backend.probabilities(self.template, angles, model["circuit"], gradient)

    def render(self, model: Weights, low: Floats, measured: Traced) -> Traced:
        # Area averaging keeps the mean pixel, so the input says how bright the output is.
        return measured[:, : self.outputs] * (self.outputs * low.mean(axis=1, keepdims=True))


class Amplitude(Quantum):
    """`Quantum`'s circuit, then a dense layer on the roots of the probabilities."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.head = Dense("head", [self.template.outcomes, self.outputs])

    def initial(self, mean: Floats, rng: np.random.Generator) -> Arrays:
        return super().initial(mean, rng) | self.head.initial(rng, last_bias=_logit(mean))

    def render(self, model: Weights, low: Floats, measured: Traced) -> Traced:
        brightness = low.mean(axis=1, keepdims=True) / model["input.brightness"]
        light = measured * (self.template.outcomes * brightness)  # about 1, whatever the size
        return sigmoid(self.head(model, anp.sqrt(light + SOFTENING) - 1))


class Angle(Amplitude):
    """A dense layer gives one RY angle for each input pixel; the rest is as in `Amplitude`."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.front = Dense("front", [self.inputs, self.inputs])

    def encoding(self) -> QuantumCircuit:
        return circuits.angle_encoding(self.inputs, self.qubits)

    def angles(self, model: Weights, low: Floats) -> Traced:
        # Small turns about the equator: near |0> a CZ does nothing, and large turns overfit.
        return np.pi / 2 + self.front(model, _standardised(model, low)) * (0.5 / self.inputs)

    def initial(self, mean: Floats, rng: np.random.Generator) -> Arrays:
        return super().initial(mean, rng) | self.front.initial(rng)


GENERATORS: dict[str, type[Generator]] = {
    "quantum": Quantum,
    "amplitude": Amplitude,
    "angle": Angle,
    "classical": Classical,
}


def _standardised(model: Weights, low: Floats) -> Traced:
    return (np.sqrt(low) - model["input.centre"]) / model["input.spread"]


def _logit(pixels: Floats) -> Floats:
    inside = pixels.clip(0.003, 0.997)
    logits: Floats = np.log(inside / (1 - inside))
    return logits
