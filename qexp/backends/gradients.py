"""Gradients from circuit runs alone, for any backend. Each asks for all its circuits at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, TypeAlias

import numpy as np
from qiskit.circuit import ParameterVector

from qexp.arrays import Floats
from qexp.backends.template import Request, Template
from qexp.simulator.angles import Angles
from qexp.simulator.gates import SHIFTABLE, flatten, is_variable

Run: TypeAlias = Callable[[Sequence[Request]], list[Floats]]
Pullback: TypeAlias = Callable[[Floats], Floats]
"""Maps d loss / d probabilities, (rows, outcomes), to d loss / d values, (rows, parameters)."""

_AT_ONCE = 1 << 25
"""Angles and probabilities in one call: far more circuits than a device's job holds."""


class Gradient(Protocol):
    """A way to differentiate outcome probabilities."""

    def linearise(
        self, run: Run, request: Request, columns: range, rng: np.random.Generator
    ) -> tuple[Floats, Pullback]:
        """Return the probabilities, and a pullback that is right in `columns`."""


@dataclass(frozen=True)
class ParameterShift:
    """dp/da = (p(a + pi/2) - p(a - pi/2)) / 2 for each gate's angle a, then the chain rule.

    Shifting gates, not parameters, keeps it right where a parameter feeds several gates. A row
    costs one circuit, and two more for each gate that depends on a differentiated parameter.
    """

    def linearise(
        self, run: Run, request: Request, columns: range, rng: np.random.Generator
    ) -> tuple[Floats, Pullback]:
        template, angles = _one_parameter_a_gate(request.template)
        moved = angles.depending_on(columns)
        rows, count = len(request.values), len(moved)
        result = np.empty((rows, template.outcomes))
        slopes = np.empty((rows, count, template.outcomes))
        step = max(1, _AT_ONCE // ((1 + 2 * count) * (angles.count + template.outcomes)))
        for some in (slice(start, start + step) for start in range(0, rows, step)):
            batch = np.repeat(angles.evaluate(request.values[some])[:, None], 1 + 2 * count, axis=1)
            batch[:, 1 + np.arange(count), moved] += np.pi / 2
            batch[:, 1 + count + np.arange(count), moved] -= np.pi / 2
            values = batch.reshape(len(batch) * (1 + 2 * count), angles.count)
            found = run([Request(template, values)])[0].reshape(len(batch), 1 + 2 * count, -1)
            result[some] = found[:, 0]
            slopes[some] = (found[:, 1 : 1 + count] - found[:, 1 + count :]) / 2

        def pullback(cotangent: Floats) -> Floats:
            by_angle = np.zeros((rows, angles.count))
            by_angle[:, moved] = np.einsum("rao,ro->ra", slopes, cotangent)
            return angles.pullback(request.values, by_angle)

        return result, pullback


@dataclass(frozen=True)
class Spsa:
    """dp/dv ~ d (p(v + c d) - p(v - c d)) / 2c, for a fresh vector d of random signs.

    A row costs two circuits however many parameters there are. The probabilities returned are the
    mean of the two, which is off by O(c^2). Each row draws its own d, so a batch averages over
    many directions.
    """

    perturbation: float = 0.1

    def linearise(
        self, run: Run, request: Request, columns: range, rng: np.random.Generator
    ) -> tuple[Floats, Pullback]:
        template, values = request
        signs = np.zeros_like(values)
        signs[:, columns] = 2.0 * rng.integers(2, size=(len(values), len(columns))) - 1
        step = self.perturbation * signs
        [both] = run([Request(template, np.concatenate([values + step, values - step]))])
        above, below = both[: len(values)], both[len(values) :]

        def pullback(cotangent: Floats) -> Floats:
            change: Floats = ((above - below) * cotangent).sum(axis=1, keepdims=True)
            return signs * change / (2 * self.perturbation)

        return (above + below) / 2, pullback


@lru_cache(maxsize=64)
def _one_parameter_a_gate(template: Template) -> tuple[Template, Angles]:
    """Rewrite a template so that each variable gate obeys the shift rule and has its own input."""
    circuit = template.circuit.copy_empty_like()
    circuit.global_phase = 0
    own, expressions = ParameterVector("angle"), []
    for gate, qubits in flatten(
        template.circuit, lambda g: g.name in SHIFTABLE or not is_variable(g)
    ):
        if gate.name == "global_phase":
            continue
        if is_variable(gate):
            expressions.append(gate.params[0])
            own.resize(len(expressions))
            gate = gate.copy()
            gate.params, gate.definition = [own[-1]], None
        circuit.append(gate, qubits)
    rewritten = Template(circuit, list(own), measured=template.measured)
    return rewritten, Angles(expressions, template.parameters)
