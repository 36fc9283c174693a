"""The neuron's config. Each task has its own keys and defaults; another task's key is an error."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from pydantic import Field, model_validator

from qexp.schema import RunConfig, Section

MAX_PHASES = 1 << 26
"""Phases in one batch of circuits."""
MAX_BINARY_VECTORS = 64
"""Each pair of sign vectors is a circuit of its own."""

T = TypeVar("T")
Synthesis = Literal["blocks", "hsgs", "direct"]

_GRADIENTS = {"training.gradient": "auto", "data.vectors": "continuous"}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "discrepancy": {"data.vectors": "continuous", "data.count": None},
    "perceptron": {
        "data.vectors": "binary",
        "data.positives": 5,
        "data.negatives": 50,
        "training.steps": 50,
        "training.restarts": 59,
    },
    "sigmoid": _GRADIENTS
    | {
        "data.count": 200,
        "training.starts": 1,
        "training.steps": 20_000,
        "training.optimiser": "descent",
        "training.learning_rate": 0.1,
        "training.tolerance": 1e-3,
    },
    "classify": _GRADIENTS
    | dict.fromkeys(["data.target", "data.features", "data.ignore", "data.classes", "data.count"])
    | {
        "data.source": "digits",
        "data.test_fraction": 0.25,
        "model.qubits": 4,
        "training.steps": 400,
        "training.optimiser": "adam",
        "training.learning_rate": 0.05,
        "training.batch_size": 128,
    },
}


class Data(Section):
    """The vectors or the table."""

    vectors: Literal["continuous", "binary"] | None = None
    """`discrepancy`: random phases (the default) or signs."""
    count: int | None = Field(None, ge=1, le=100_000)
    """Vectors for `discrepancy` (8; 16 if binary), inputs for `sigmoid` (200), rows for `classify`
    (all)."""
    positives: int | None = Field(None, ge=1, le=10_000)
    """`perceptron`: vectors that should fire the neuron (5)."""
    negatives: int | None = Field(None, ge=1, le=10_000)
    """`perceptron`: vectors that should not (50)."""
    source: Literal["digits", "iris", "wine", "breast_cancer"] | Path | None = None
    """`classify`: a bundled set (digits) or a CSV, TSV or xlsx file."""
    target: str | None = None
    """`classify`: the column of labels."""
    features: list[str] | None = Field(None, min_length=1)
    """`classify`: the columns to learn from (all the others)."""
    ignore: list[str] | None = None
    """`classify`: columns to leave out."""
    classes: list[str] | None = Field(None, min_length=2)
    """`classify`: keep only the rows with these labels."""
    test_fraction: float | None = Field(None, gt=0, lt=1)
    """`classify`: the share of rows held out (0.25)."""


class Model(Section):
    """The circuit."""

    qubits: int | None = Field(None, ge=1, le=12)
    """N, for 2^N phases (2; `classify`: 4). `blocks` and `hsgs` add an ancilla."""
    synthesis: Synthesis = "direct"
    """How the phases become gates."""


class Training(Section):
    """How the weights are found."""

    steps: int | None = Field(None, ge=1, le=1_000_000)
    """The most steps (`perceptron`: 50, `sigmoid`: 20,000, `classify`: 400)."""
    restarts: int | None = Field(None, ge=1, le=10_000)
    """`perceptron`: runs from random weights (59)."""
    starts: int | None = Field(None, ge=1, le=256)
    """`sigmoid`: measure the cost of this many random weights, and descend from the best (1)."""
    optimiser: Literal["descent", "adam"] | None = None
    """`sigmoid`: descent. `classify`: adam."""
    learning_rate: float | None = Field(None, gt=0, le=1000)
    """`sigmoid`: 0.1. `classify`: 0.05."""
    gradient: Literal["auto", "parameter_shift", "spsa"] | None = None
    """`auto` is the adjoint method on the exact builtin backend, else parameter shift."""
    tolerance: float | None = Field(None, ge=0)
    """`sigmoid`: stop below this cost (1e-3)."""
    batch_size: int | None = Field(None, ge=1, le=100_000)
    """`classify`: rows in a step (128)."""


class Config(RunConfig):
    """A phase neuron."""

    revision: ClassVar[int] = 1
    better: ClassVar[Mapping[str, Literal["higher", "lower"]]] = {
        "discrepancy": "lower",
        "affinity": "higher",
        "accuracy": "higher",
        "cost": "lower",
        "test_cost": "lower",
    }

    experiment: Literal["neuron"]
    task: Literal["discrepancy", "perceptron", "sigmoid", "classify"] = "discrepancy"
    """What to do with the neuron."""
    data: Data = Field(default_factory=Data)
    model: Model = Field(default_factory=Model)
    training: Training = Field(default_factory=Training)

    @model_validator(mode="after")
    def _fill(self) -> Self:
        defaults = {"model.qubits": 2, "model.synthesis": None} | _DEFAULTS[self.task]
        for name in ("data", "model", "training"):
            section = getattr(self, name)
            for key, value in list(section):
                if value is None:
                    setattr(section, key, defaults.get(f"{name}.{key}"))
                elif f"{name}.{key}" not in defaults:
                    raise ValueError(f"{name}.{key} does not apply to task {self.task!r}")
        phases = 2 ** given(self.model.qubits)
        if self.task == "discrepancy":
            rows = self._count_vectors(phases) ** 2
        elif self.data.vectors != defaults["data.vectors"]:
            raise ValueError(f"task {self.task!r} takes {defaults['data.vectors']} data.vectors")
        else:
            sizes = [self.data.count, self.training.batch_size, self.training.restarts]
            sizes += [self.data.positives, self.data.negatives]
            rows = max(size or 1 for size in sizes) * (self.training.starts or 1)
        if rows * phases > MAX_PHASES:
            raise ValueError(
                f"{rows:,} circuits of {phases:,} phases are over the limit of {MAX_PHASES:,} "
                "phases at once: lower data.count or model.qubits"
            )
        return self

    def _count_vectors(self, phases: int) -> int:
        if self.data.vectors == "continuous":
            self.data.count = self.data.count or 8
            return self.data.count
        most = min(2**phases, MAX_BINARY_VECTORS)
        self.data.count = self.data.count or min(16, most)
        if self.data.count > most:
            raise ValueError(f"data.count is {self.data.count}; binary vectors allow {most} here")
        return self.data.count


def given(value: T | None) -> T:
    """Return a key that the task has filled in."""
    assert value is not None
    return value
