import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.quantum_info import DensityMatrix, SuperOp, random_quantum_channel

from qexp.simulator.density import NoisyCircuit


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_random_channels_and_readout_equal_qiskits_density_matrix(seed, qubits):
    rng, x = np.random.default_rng(seed), ParameterVector("x", 3)
    circuit = QuantumCircuit(qubits)
    for name in rng.choice(["rz", "rx", "sx", "cx", "cx", "ecr", "rzz"], 16):
        angle = [0.5 * x[int(rng.integers(3))] + 1] if name[0] == "r" else []
        on = rng.permutation(qubits)[: 1 if name in ("rz", "rx", "sx") else 2].tolist()
        getattr(circuit, name)(*angle, *on)
    noise = {
        name: 0.9 * SuperOp(np.eye(d * d)) + 0.1 * SuperOp(random_quantum_channel(d, seed=seed))
        for name, d in {"sx": 2, "rx": 2, "cx": 4, "ecr": 4}.items()
    }
    measured = rng.permutation(qubits)[:2].tolist()
    confusion = [np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([[0.98, 0.02], [0.05, 0.95]])]
    values = rng.normal(size=(2, 3))

    result = NoisyCircuit(
        circuit,
        x,
        lambda name, _: noise[name].data if name in noise else None,
        dict(zip(measured, confusion, strict=True)),
    ).probabilities(values)

    state = DensityMatrix.from_label("0" * qubits)
    for step in circuit.assign_parameters(dict(zip(x, values[1], strict=True)), strict=False):
        on = [circuit.find_bit(qubit).index for qubit in step.qubits]
        state = state.evolve(step.operation, on)
        state = state.evolve(noise[step.name], on) if step.name in noise else state
    expected = state.probabilities(measured) @ np.kron(confusion[1], confusion[0])
    np.testing.assert_allclose(result[1], expected, rtol=0, atol=1e-12)
