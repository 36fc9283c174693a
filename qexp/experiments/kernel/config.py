"""The kernel experiment's config."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from qexp.schema import RunConfig, Section

MAX_QUBITS = 20
GENERATED = ("moons", "circles", "relabelled", "amplitude")

Kind = Literal["fidelity", "overlap", "projected"]
Positive = Annotated[float, Field(ge=1e-12, le=1e6)]


class Data(Section):
    """The rows to learn from."""

    source: (
        Literal["moons", "circles", "relabelled", "amplitude"]
        | Literal["iris", "wine", "breast_cancer", "digits", "diabetes"]
        | Path
    ) = "moons"
    """A generated set, one of scikit-learn's, or a CSV, TSV or xlsx file."""
    target: str | None = None
    """The column to predict. A file needs one."""
    features: list[str] | None = Field(None, min_length=1)
    """The columns to predict from. Omitted: all others, except row numbers."""
    ignore: list[str] = Field(default_factory=list)
    """Columns to leave out."""
    count: int | None = Field(None, ge=8, le=1_000_000)
    """Rows to generate, or to draw at random from a table. Omitted: 400, or the whole table."""
    noise: float = Field(0.1, ge=0, le=10)
    """The scatter of the points of `moons`, `circles` and `relabelled`."""
    test_fraction: float = Field(0.25, gt=0, le=0.95)
    """The share of the rows that is held out for scoring."""
    standardise: bool = True
    """Give each feature unit variance and centre the circuit's inputs on pi; centre a regression's
    target. False: values are used as they are, as in the source."""


class Model(Section):
    """The kernel."""

    feature_map: Literal["real", "zz"] | Path = "real"
    """A built-in circuit, or an OpenQASM 3 or QPY file with a parameter for each feature."""
    kernel: Kind = "fidelity"
    """|<x|y>|^2, or Re<x|y>, or an RBF on the qubits' Bloch vectors."""
    qubits: Annotated[int, Field(ge=1, le=MAX_QUBITS)] | Literal["auto"] = "auto"
    """With more features than qubits, PCA keeps one component a qubit. `auto`: one a feature,
    but from 6 to 10; or the width of a circuit from a file."""
    repetitions: int | None = Field(None, ge=1, le=50)
    """How often the circuit is repeated. Omitted: 2, or 1 for a circuit from a file."""
    bandwidth: Positive | Literal["auto"] = "auto"
    """The factor from features to rotation angles. `auto`: chosen by cross-validation."""
    gamma: Positive = 1.0
    """The `projected` kernel is exp(-gamma * sum over qubits of |rho(x) - rho(y)|^2)."""

    @model_validator(mode="after")
    def _fill(self) -> Self:
        if self.repetitions is None:
            self.repetitions = 1 if isinstance(self.feature_map, Path) else 2
        return self


class Training(Section):
    """The fit."""

    regularisation: Positive | Literal["auto"] = "auto"
    """Ridge's lambda, or 1 / C for the SVM. `auto`: chosen by cross-validation."""
    balanced: bool = False
    """Weigh every class alike, however rare, in the fit, the tuning and the baselines."""


class Config(RunConfig):
    """Learn a label or a value with a quantum kernel, beside classical baselines."""

    revision: ClassVar[int] = 1
    better: ClassVar[Mapping[str, Literal["higher", "lower"]]] = {
        "accuracy": "higher",
        "rmse": "lower",
        "r2": "higher",
        "balanced_accuracy": "higher",
        "mse": "lower",
        "gain_over_rbf": "higher",
    }

    experiment: Literal["kernel"]
    task: Literal["classification", "regression"] | None = None
    """Omitted: `regression` for `amplitude` and `diabetes`, otherwise `classification`."""
    data: Data = Field(default_factory=Data)
    model: Model = Field(default_factory=Model)
    training: Training = Field(default_factory=Training)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        data = self.data
        natural = "regression" if data.source in ("amplitude", "diabetes") else "classification"
        if self.task is None:
            self.task = "regression" if natural == "regression" else "classification"
        if not isinstance(data.source, Path) and data.target is None and self.task != natural:
            raise ValueError(f"data.source {data.source!r} is for task {natural!r}")
        if self.training.balanced and self.task == "regression":
            raise ValueError("training.balanced weighs classes, and a regression has none")
        if data.source in GENERATED and (data.target or data.features or data.ignore):
            raise ValueError(
                f"data.source {data.source!r} is generated, and has no columns to name in "
                "data.target, data.features or data.ignore"
            )
        return self
