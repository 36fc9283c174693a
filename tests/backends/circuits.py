"""Templates, and Qiskit's state vector as their oracle."""

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Statevector

from qexp.backends.template import Template


def ideal(template, values):
    bound = (
        template.circuit.assign_parameters(
            dict(zip(template.parameters, row, strict=True)), strict=False
        )
        for row in values
    )
    return np.array([Statevector(c).probabilities(list(template.measured)) for c in bound])


def coin():
    """P(1) = sin^2(x / 2)."""
    x = ParameterVector("x", 1)
    circuit = QuantumCircuit(1)
    circuit.ry(x[0], 0)
    return Template(circuit, list(x))


def fixed_coin():
    circuit = QuantumCircuit(1)
    circuit.h(0)
    return Template(circuit)


def pair():
    x = ParameterVector("x", 2)
    circuit = QuantumCircuit(2)
    circuit.ry(x[0], 0)
    circuit.cx(0, 1)
    circuit.ry(x[1], 1)
    return Template(circuit, list(x))


def triangle(measured=()):
    """Every pair of three qubits interacts, which no device here can do without a swap."""
    x = ParameterVector("x", 3)
    circuit = QuantumCircuit(3)
    for qubit in range(3):
        circuit.ry(x[qubit], qubit)
        circuit.cx(qubit, (qubit + 1) % 3)
    return Template(circuit, list(x), measured=measured)


def random_template(seed, qubits=3):
    """Qiskit's random gates between layers of rotations, with some qubits read out of order."""
    x = ParameterVector("x", qubits)
    circuit = QuantumCircuit(qubits)
    for layer in range(2):
        for qubit in range(qubits):
            circuit.ry((layer + 1) * x[qubit] - x[0] / 3, qubit)
        circuit.compose(random_circuit(qubits, 2, 2, seed=10 * seed + layer), inplace=True)
        circuit.barrier()
    measured = np.random.default_rng(seed).permutation(qubits)[: qubits - seed % 2]
    return Template(circuit, list(x), measured=measured.tolist())
