"""Circuits as plain lists, from which each peer builds its own."""

from typing import NamedTuple

import numpy as np

from qexp.simulator.angles import Angles
from qexp.simulator.gates import ROTATIONS, flatten


class Gate(NamedTuple):
    """h, cx or cz; or a Pauli string P in capitals, for exp(-i values[column] P / 2)."""

    name: str
    qubits: tuple
    column: int | None = None


class Circuit(NamedTuple):
    qubits: int
    gates: list


def feature_map(name, qubits):
    """The kernel's maps, written from their definition, with native two-qubit rotations."""
    gates = []
    for _ in range(2):
        for q in range(qubits):
            gates += [Gate("h", (q,)), Gate("Z", (q,), q)] if name == "zz" else [Gate("Y", (q,), q)]
        for q in range(qubits - 1):
            gates += [
                Gate(p, (q, q + 1), qubits + q) for p in {"zz": ["ZZ"], "real": ["XY", "YX"]}[name]
            ]
    return Circuit(qubits, gates)


def from_template(template):
    """Return a template's circuit with an angle for each rotation, and the map to those angles.

    Qubits are renumbered so that the outcomes come in the template's order.
    """
    number = np.argsort(template.measured).tolist()
    gates, expressions = [], []
    for gate, on in flatten(template.circuit, lambda _: True, number):
        if gate.name in ROTATIONS:
            gates.append(Gate(ROTATIONS[gate.name], tuple(on), len(expressions)))
            expressions.append(gate.params[0])
        else:
            gates.append(Gate(gate.name, tuple(on)))
    return Circuit(len(number), gates), Angles(expressions, template.parameters)
