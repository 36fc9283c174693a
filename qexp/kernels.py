"""qexp's quantum kernels, for use with scikit-learn."""

from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from qexp.arrays import Floats
from qexp.backends.factory import check_backend, open_backend
from qexp.errors import InputError
from qexp.experiments.kernel.config import Model
from qexp.experiments.kernel.custom import read_circuit
from qexp.experiments.kernel.gram import Kernel
from qexp.experiments.kernel.model import choose_map
from qexp.schema import BackendConfig


class QuantumKernel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """k(x, y) for the circuit inputs `centre + bandwidth * x` and `centre + bandwidth * y`.

    Call it on two matrices of rows, as `SVC(kernel=QuantumKernel())` does, or put it in a pipeline
    before an estimator with `kernel="precomputed"`. The defaults suit standardised features.

    The first five arguments are the config's `model` keys. With `shots`, a `fake_*` `device` or
    both, the values are measured on the builtin simulator, and are returned without repair.
    """

    def __init__(
        self,
        feature_map: str | Path = "real",
        kernel: str = "fidelity",
        qubits: int | str = "auto",
        repetitions: int | None = None,
        gamma: float = 1.0,
        bandwidth: float = 0.2,
        centre: float = np.pi,
        shots: int | None = None,
        device: str | None = None,
        seed: int = 1,
    ) -> None:
        self.feature_map, self.kernel, self.qubits = feature_map, kernel, qubits
        self.repetitions, self.gamma = repetitions, gamma
        self.bandwidth, self.centre = bandwidth, centre
        self.shots, self.device, self.seed = shots, device, seed

    def __call__(self, x: ArrayLike, y: ArrayLike | None = None) -> Floats | float:
        """Return the matrix k(x_i, y_j), or one value for two single rows. `y` defaults to `x`."""
        left = check_array(np.atleast_2d(x), dtype=np.float64)
        right = left if y is None or y is x else check_array(np.atleast_2d(y), dtype=np.float64)
        kernel = self._kernel(left, right)
        points = kernel.embed(self.centre + self.bandwidth * left)
        others = points if right is left else kernel.embed(self.centre + self.bandwidth * right)
        matrix = kernel.matrix(points, others)
        return float(matrix[0, 0]) if np.ndim(x) == 1 and matrix.size == 1 else matrix

    def fit(self, x: ArrayLike, y: Any = None) -> Self:
        """Remember the training rows."""
        self.rows_ = check_array(x, dtype=np.float64, copy=True)
        return self

    def transform(self, x: ArrayLike) -> Floats | float:
        """Return the kernel between `x` and the training rows."""
        check_is_fitted(self)
        return self(self.rows_) if np.array_equal(x, self.rows_) else self(x, self.rows_)

    def _kernel(self, left: Floats, right: Floats) -> Kernel:
        keys = {key: getattr(self, key) for key in Model.model_fields}
        model, features = Model.model_validate(keys), left.shape[1]
        circuit = read_circuit(model.feature_map)
        feature_map = choose_map(model, features, circuit)
        if right.shape[1] != features:
            raise InputError(f"x has {features} features, but y has {right.shape[1]}.")
        if features > feature_map.capacity:
            raise InputError(
                f"The circuit takes {feature_map.capacity} features, not {features}. "
                "Give it more qubits, or reduce the features first."
            )
        config = BackendConfig(shots=self.shots, device=self.device)
        check_backend(config, feature_map.qubits)
        # Seeding by the rows too makes a call repeatable, yet gives other rows other shot noise.
        seed = self.seed if config.exact else int(joblib.hash((self.seed, left, right)), 16)
        return Kernel(feature_map, model.kernel, model.gamma, open_backend(config, seed))
