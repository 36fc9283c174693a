"""The circuits that measure a kernel where there is no state vector to look at."""

from functools import lru_cache

from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit

from qexp.backends.template import Template
from qexp.experiments.kernel.maps import FeatureMap


@lru_cache(maxsize=64)
def compute_uncompute(feature_map: FeatureMap) -> Template:
    """P(all zeros) = |<0|U(y)^-1 U(x)|0>|^2. A row holds the angles of x, then those of y."""
    first = feature_map.template.inputs
    second = ParameterVector("b", len(first))
    undo = feature_map.shallow.assign_parameters(
        dict(zip(first, second, strict=True)), strict=False
    )
    circuit = feature_map.shallow.compose(undo.inverse())
    circuit.global_phase = 0
    return Template(circuit, [*first, *second])


@lru_cache(maxsize=64)
def hadamard_test(feature_map: FeatureMap) -> Template:
    """P(0) - P(1) = Re<psi(x)|psi(y)>. A row holds half the angles' sum, then half x's less y's.

    The ancilla selects U(x) or U(y). The two differ in their angles only, so fixed gates need no
    control, and a rotation by a or b is one by (a + b) / 2 and another by +-(a - b) / 2.
    """
    means, ancilla = feature_map.template.inputs, feature_map.qubits
    half = dict(zip(means, ParameterVector("d", len(means)), strict=True))
    source, circuit = feature_map.shallow, QuantumCircuit(ancilla + 1)
    circuit.h(ancilla)
    for step in source.data:
        qubits = [source.find_bit(qubit).index for qubit in step.qubits]
        circuit.append(step.operation, qubits)
        if step.params and isinstance(step.params[0], Parameter):
            reverse = circuit.cz if step.name == "rx" else circuit.cx
            reverse(ancilla, *qubits)
            circuit.append(step.operation.base_class(half[step.params[0]]), qubits)
            reverse(ancilla, *qubits)
    if source.global_phase in half:
        circuit.rz(-2 * half[source.global_phase], ancilla)
    circuit.h(ancilla)
    return Template(circuit, [*means, *half.values()], measured=[ancilla])


@lru_cache(maxsize=64)
def bloch_readouts(feature_map: FeatureMap) -> list[Template]:
    """U(x), then every qubit measured along X, along Y, and along Z."""
    x, y, _ = circuits = [feature_map.shallow.copy() for _ in range(3)]
    x.h(x.qubits)
    y.sdg(y.qubits)
    y.h(y.qubits)
    return [Template(circuit, feature_map.template.inputs) for circuit in circuits]
