"""The protocol that experiments use. A backend supplies `_execute`; the rest follows from it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from autograd.extend import defvjp_argnums, primitive
from autograd.tracer import getval, isbox
from qiskit.circuit import Instruction

from qexp.arrays import Array, Floats, Ints, Traced
from qexp.backends.gradients import Gradient, ParameterShift, Pullback
from qexp.backends.template import Request, Resources, Template
from qexp.errors import InputError
from qexp.schema import BackendConfig
from qexp.seeds import stream
from qexp.simulator.gates import flatten

_SAMPLED_AT_ONCE = 1 << 25
"""Probabilities that `sample` asks for in one call."""


class Backend(ABC):
    """Runs templates on rows of parameter values."""

    def __init__(self, config: BackendConfig, seed: int) -> None:
        self.config = config
        self.rng = stream(seed, "shots")
        self.circuits = 0
        """Circuits run so far, counting every row, shifted copy and calibration."""

    @property
    def exact(self) -> bool:
        """True when there are neither shots nor noise. Only then is `states` available."""
        return self.config.exact

    @property
    def shots(self) -> int | None:
        """Shots per row, or None for exact probabilities."""
        return self.config.shots

    def run(self, requests: Sequence[Request]) -> list[Floats]:
        """Return each request's outcome probabilities, shape (rows, outcomes).

        On a device one call is one job, where the limits allow, and a job costs QPU seconds of
        its own: put everything that is known together in one call.
        """
        return self._execute([self._admit(*request) for request in requests])

    def probabilities(
        self,
        template: Template,
        inputs: Traced = None,
        weights: Traced = None,
        gradient: Gradient | None = None,
    ) -> Traced:
        """Return outcome probabilities, shape (rows, outcomes); autograd can differentiate them.

        `inputs` has shape (rows, inputs), if there are any; `weights` is a vector, or one a row.
        Only the arguments being traced are differentiated. `gradient` defaults to the adjoint
        method on the exact builtin backend, and to parameter shift elsewhere.
        """
        request = bind(template, getval(inputs), getval(weights))
        if not (isbox(inputs) or isbox(weights)):
            return self.run([request])[0]
        split, width = len(template.inputs), request.values.shape[1]
        columns = range(0 if isbox(inputs) else split, width if isbox(weights) else split)
        if gradient is None:
            result, pullback = self.linearise(request, columns)
        else:
            result, pullback = gradient.linearise(self.run, request, columns, self.rng)
        return _differentiable(inputs, weights, result, pullback, split)

    def linearise(self, request: Request, columns: range) -> tuple[Floats, Pullback]:
        """Return a request's probabilities, and their pullback to the values in `columns`."""
        return ParameterShift().linearise(self.run, request, columns, self.rng)

    def states(self, template: Template, inputs: Floats, weights: Floats | None = None) -> Array:
        """Return state vectors, shape (rows, 2**qubits), global phase included.

        They may be real where the circuit is.
        """
        if not self.exact:
            raise InputError("State vectors need an exact backend: no device and no shots.")
        return self._states(self._admit(*bind(template, inputs, weights)))

    def sample(self, template: Template, weights: Floats, count: int) -> Ints:
        """Return `count` outcomes of a template that has no inputs, one shot for each."""
        if self.shots is None:
            [exact] = self.probabilities(template, weights=weights)
            return self.rng.choice(template.outcomes, count, p=exact / exact.sum())
        rows = -(-count // self.shots)
        total, step = np.zeros(template.outcomes), max(1, _SAMPLED_AT_ONCE // template.outcomes)
        for start in range(0, rows, step):
            some = np.empty((min(step, rows - start), 0))
            total += self.probabilities(template, some, weights).sum(axis=0).cumsum()
        # Evenly spaced quantiles return the counted shots themselves, and resample mitigated ones.
        quantiles = (np.arange(rows * self.shots) + 0.5) / (rows * self.shots)
        return self.rng.permutation(np.searchsorted(total, quantiles * total[-1]))[:count]

    def resources(self, template: Template) -> Resources:
        """Return the size of a template as it would run: here, with any two qubits coupled."""
        reached, count = dict.fromkeys(range(template.circuit.num_qubits), 0), 0
        for gate, qubits in flatten(template.circuit, _is_elementary):
            depth = max((reached[qubit] for qubit in qubits), default=0) + (gate.name != "barrier")
            reached.update(dict.fromkeys(qubits, depth))
            count += gate.name in ("cx", "cz")
        return Resources(max(reached.values()), count)

    def snapshot(self) -> dict[str, Any]:
        """Return, as JSON values, what `restore` needs to carry on from this call."""
        return {"rng": self.rng.bit_generator.state, "circuits": self.circuits}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Carry on from a `snapshot`."""
        self.rng.bit_generator.state = snapshot["rng"]
        self.circuits = snapshot["circuits"]

    def provenance(self) -> dict[str, Any]:
        """Return, as JSON values, what `run.json` records about the circuits run so far."""
        return {"circuits": self.circuits, "shots": self.circuits * (self.shots or 0)}

    def _admit(self, template: Template, values: Floats) -> Request:
        """Check a request's shape and count its circuits."""
        values = np.ascontiguousarray(values, dtype=np.float64)
        width = len(template.inputs) + len(template.weights)
        if values.ndim != 2 or values.shape[1] != width:
            raise ValueError(f"values must have shape (rows, {width}), not {values.shape}")
        self.circuits += len(values)
        return Request(template, values)

    def _measured(self, exact: Floats) -> Floats:
        """Return the frequencies that `shots` draws from each row give; with no shots, the rows."""
        if self.shots is None:
            return exact
        counts = self.rng.multinomial(self.shots, exact / exact.sum(axis=1, keepdims=True))
        return counts / self.shots

    @abstractmethod
    def _execute(self, requests: Sequence[Request]) -> list[Floats]:
        """Run checked requests."""

    def _states(self, request: Request) -> Array:
        """Return a checked request's states. Every backend that can be exact overrides this."""
        raise NotImplementedError


def bind(template: Template, inputs: Floats | None, weights: Floats | None = None) -> Request:
    """Join rows of inputs, if there are any, and weights (shared, or one a row) into a request."""
    shared = np.empty(0) if weights is None else np.asarray(weights)
    rows = np.atleast_2d(shared)[:, :0] if inputs is None else np.asarray(inputs)
    split, count = len(template.inputs), len(template.weights)
    if rows.shape[1:] != (split,) or shared.shape not in ((count,), (len(rows), count)):
        raise ValueError(
            f"expected inputs of shape (rows, {split}) and weights of shape ({count},), "
            f"not {rows.shape} and {shared.shape}"
        )
    values = np.empty((len(rows), split + count))
    values[:, :split] = rows
    values[:, split:] = shared
    return Request(template, values)


def _is_elementary(gate: Instruction) -> bool:
    return gate.num_qubits == 1 or gate.name in ("cx", "cz", "barrier")


def _known(inputs: Traced, weights: Traced, result: Floats, pull: Pullback, split: int) -> Floats:
    """Stand in autograd's graph for a result that is already computed."""
    return result


def _known_vjp(argnums: Sequence[int], result: Floats, args: Any, kwargs: Any) -> Any:
    _, weights, _, pull, split = args

    def vjp(cotangent: Floats) -> list[Floats]:
        rows = pull(cotangent)
        by_weight = rows[:, split:] if np.ndim(weights) == 2 else rows[:, split:].sum(axis=0)
        return [by_weight if argnum else rows[:, :split] for argnum in argnums]

    return vjp


_differentiable = primitive(_known)
defvjp_argnums(_differentiable, _known_vjp)
