"""Qiskit Aer without a device: state vectors, from which any shots are drawn."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from qiskit.circuit import ParameterExpression, QuantumCircuit
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer import AerSimulator

from qexp.arrays import Array, Floats
from qexp.backends.base import Backend
from qexp.backends.template import Request, Template
from qexp.errors import QexpError
from qexp.schema import BackendConfig
from qexp.simulator.angles import Angles

GATES = (
    *("u", "p", "rx", "ry", "rz", "h", "x", "y", "z", "s", "sdg", "t", "tdg", "sx"),
    *("cx", "cy", "cz", "cp", "swap", "rxx", "ryy", "rzz", "rzx", "ccx"),
)


def simulate(
    simulator: AerSimulator, circuit: QuantumCircuit, arguments: Floats, **options: Any
) -> list[dict[str, Any]]:
    """Return Aer's data for each row of `arguments`, given in `circuit.parameters` order.

    A circuit with no parameters is run once, and its data repeated.
    """
    binds = [dict(zip(circuit.parameters, arguments.T, strict=True))] if arguments.size else None
    result = simulator.run(circuit, parameter_binds=binds, **options).result()
    if not result.success:
        raise QexpError(f"Aer could not run the circuit: {result.status}")
    data = [experiment.data.to_dict() for experiment in result.results]
    return data if binds else data * len(arguments)


class Aer(Backend):
    """Ideal circuits on Aer's state-vector method."""

    def __init__(self, config: BackendConfig, seed: int) -> None:
        super().__init__(config, seed)
        self._simulator = AerSimulator(method="statevector")
        self._passes = generate_preset_pass_manager(0, basis_gates=list(GATES))
        self._translated: WeakKeyDictionary[Template, QuantumCircuit] = WeakKeyDictionary()

    def _execute(self, requests: Sequence[Request]) -> list[Floats]:
        results = []
        for template, values in requests:
            circuit = self._translate(template)
            circuit.global_phase = 0
            circuit.save_probabilities(list(template.measured), label="saved")
            rows = self._saved(circuit, template, values).reshape(-1, template.outcomes)
            results.append(self._measured(rows))
        return results

    def _states(self, request: Request) -> Array:
        circuit = self._translate(request.template)
        phase, circuit.global_phase = circuit.global_phase, 0
        if isinstance(phase, ParameterExpression):  # Aer drops a phase that it has to bind
            phase = Angles([phase], request.template.parameters).evaluate(request.values)
        circuit.save_statevector(label="saved")
        states = self._saved(circuit, *request).reshape(-1, 1 << circuit.num_qubits)
        return np.asarray(states * np.exp(1j * phase))

    def _translate(self, template: Template) -> QuantumCircuit:
        """Return a fresh copy of a template's circuit, in gates that Aer has."""
        if template not in self._translated:
            self._translated[template] = self._passes.run(template.circuit)
        return self._translated[template].copy()

    def _saved(self, circuit: QuantumCircuit, template: Template, values: Floats) -> Array:
        if not len(values):
            return np.empty(0)
        column = {parameter: index for index, parameter in enumerate(template.parameters)}
        arguments = values[:, [column[parameter] for parameter in circuit.parameters]]
        data = simulate(self._simulator, circuit, arguments, shots=1)
        return np.stack([np.asarray(row["saved"]) for row in data])
