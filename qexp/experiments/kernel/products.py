"""Kernel values from state vectors: matrix products, a strip of rows at a time."""

import numpy as np

from qexp.arrays import Array, Floats
from qexp.learning.blocks import by_strips


def overlaps(left: Array, right: Array, out: Floats) -> None:
    """Set out[i, j] = Re<left_i|right_j>, the dot product of real and imaginary parts together."""
    a, b = left.view(np.float64), right.view(np.float64)
    by_strips(lambda rows, columns: a[rows] @ b[columns].T, out, left is right)


def fidelities(left: Array, right: Array, out: Floats) -> None:
    """Set out[i, j] = |<left_i|right_j>|^2."""

    def strip(rows: slice, columns: slice) -> Floats:
        parts: Floats = (left[rows].conj() @ right[columns].T).view(np.float64)
        parts *= parts
        return parts[:, ::2] + parts[:, 1::2] if np.iscomplexobj(left) else parts

    by_strips(strip, out, left is right)


def bloch_vectors(states: Array) -> Floats:
    """Return <X> of every qubit, then <Y>, then <Z>, shape (rows, 3 * qubits)."""
    qubits = states.shape[1].bit_length() - 1
    coherence = np.empty((len(states), qubits), dtype=complex)
    conjugate = states.conj()
    for qubit in range(qubits):
        shape = (len(states), -1, 2, 1 << qubit)
        zero, one = conjugate.reshape(shape)[:, :, 0], states.reshape(shape)[:, :, 1]
        coherence[:, qubit] = 2 * np.einsum("rhl,rhl->r", zero, one)
    return np.hstack([coherence.real, coherence.imag, polarisations((conjugate * states).real)])


def polarisations(probabilities: Floats) -> Floats:
    """Return P(0) - P(1) for each bit of the outcomes, shape (rows, bits)."""
    columns = []
    while probabilities.shape[1] > 1:
        zero, one = probabilities[:, ::2], probabilities[:, 1::2]
        columns.append(zero.sum(axis=1) - one.sum(axis=1))
        probabilities = zero + one
    return np.column_stack(columns)
