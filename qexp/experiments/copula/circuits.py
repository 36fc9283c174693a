"""The generator circuit: GHZ states across the registers, then a unitary on each register.

Each register starts maximally mixed, and no unitary of its own can change that: whatever the
weights, its outcomes are equally likely. So the circuit can only produce copulas.
"""

from functools import cache
from itertools import combinations, product

from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.backends.template import Template


@cache
def generator(assets: int, qubits: int, layers: int) -> Template:
    """Return the circuit for `assets` registers of `qubits` each.

    A layer is RZ, RX, RZ on each qubit of a register and RXX on each pair in it. An outcome's
    binary digits are the qubits in order, so probabilities reshape to (2**qubits,) * assets.
    """
    width = assets * qubits
    registers = [range(first, first + qubits) for first in range(0, width, qubits)]
    circuit = QuantumCircuit(width)
    circuit.h(registers[0])
    for register in registers[1:]:
        circuit.cx(registers[0], register)

    weights = ParameterVector("w", assets * layers * qubits * (qubits + 5) // 2)
    angles = iter(weights)
    for register, _ in product(registers, range(layers)):
        for qubit, rotate in product(register, (circuit.rz, circuit.rx, circuit.rz)):
            rotate(next(angles), qubit)
        for pair in combinations(register, 2):
            circuit.rxx(next(angles), *pair)
    return Template(circuit, weights=list(weights), measured=range(width)[::-1])
