"""The keys of `experiment: copula`."""

import datetime
import time
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from qexp.schema import RunConfig, Section

MAX_QUBITS = 20
"""Over all the assets."""


class Data(Section):
    """The returns, and the portfolio whose risk is measured."""

    source: Literal["bundled"] | Path | Annotated[list[Path], Field(min_length=1)] = "bundled"
    """The bundled prices of six stocks; or a table, a list of tables or a folder of them."""
    columns: list[str] | None = Field(None, min_length=2, max_length=10)
    """The assets to model. Omitted: all of yours, or the bundled AAPL and MSFT."""
    start: datetime.date | None = None
    """The first day to use. Omitted: the first there is."""
    end: datetime.date | None = None
    """The last day to train on; later days are held out. Omitted: the last of yours, or
    2018-12-31 in the bundled prices."""
    backtest: float = Field(0.2, ge=0, le=0.9)
    """Where no days are left after `end`: a second model is trained without this last share of the
    days, and tested on them. 0: no second model, and no backtest."""
    weights: list[float] | None = Field(None, min_length=2, max_length=10)
    """The portfolio, in the order of the assets, scaled so that the absolute values sum to 1.
    Omitted: equal weights."""
    values: Literal["auto", "prices", "returns", "percent"] = "auto"
    """What the numbers are: prices, simple returns as fractions, or returns in percent."""
    price_column: str | None = None
    """Which of an asset's columns to use. Omitted: the adjusted close, failing that the close."""
    date_format: str | None = None
    """A `strptime` format such as "%d/%m/%Y", for dates that could be read in two ways."""
    splits: Literal["auto", "keep", "drop"] = "auto"
    """What to do with a day on which a price moves like an unadjusted split. `auto` keeps it
    where the file shows the move to be real, and otherwise stops to ask. It is always reported."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.source == "bundled":
            self.columns = self.columns or ["AAPL", "MSFT"]
            if self.end is None and not (self.start and self.start.year > 2018):
                self.end = datetime.date(2018, 12, 31)
        if self.start and self.end and self.start >= self.end:
            raise ValueError(f"start, {self.start}, must be before end, {self.end}")
        if self.columns and len({name.casefold() for name in self.columns}) < len(self.columns):
            raise ValueError(f"columns names an asset twice: {', '.join(self.columns)}")
        if self.weights and not any(self.weights):
            raise ValueError("weights are all 0")
        if self.date_format is not None:
            _check_format(self.date_format)
        return self


def _check_format(date_format: str) -> None:
    day = time.strptime("2001-02-03", "%Y-%m-%d")
    try:
        fits = time.strptime(time.strftime(date_format, day), date_format)[:2] == day[:2]
    except Exception:  # a repeated field is an error of the `re` module
        fits = False
    if not fits:
        raise ValueError(f'date_format {date_format!r} is not a strptime format like "%d/%m/%Y"')


class Model(Section):
    """The generator, and how its output becomes returns."""

    kind: Literal["qgan", "qcbm", "gan"] = "qgan"
    """The circuit trained against a discriminator, the circuit fitted to the binned data, or a
    classical generator of the same size."""
    qubits: Annotated[int, Field(ge=1, le=6)] | Literal["auto"] = "auto"
    """Qubits per asset, at most 20 in all. `auto`: 3 for up to six assets, else 2."""
    layers: Annotated[int, Field(ge=1, le=50)] | Literal["auto"] = "auto"
    """Layers on each register. `auto`: 1 for two assets, else 4."""
    marginals: Literal["ranks", "gaussian", "student"] = "ranks"
    """Each asset's own distribution: the observed one, or a fitted Gaussian or Student t."""
    low_bits: Literal["smooth", "shots", "random"] = "smooth"
    """Where in its cell a shot lands: random bits arranged to continue the dependence between
    cells, the bits of further shots, or plain random bits."""

    def shape(self, assets: int) -> tuple[int, int]:
        """Return the qubits per asset and the layers, with `auto` worked out."""
        qubits = (3 if assets <= 6 else 2) if self.qubits == "auto" else self.qubits
        return qubits, (1 if assets == 2 else 4) if self.layers == "auto" else self.layers


class Training(Section):
    """How the generator is trained."""

    steps: int | None = Field(None, ge=1, le=100_000)
    """Steps from each start. Omitted: 500 for `qgan`, 300 for `qcbm`, 4,000 for `gan`."""
    starts: Annotated[int, Field(ge=1, le=100)] | Literal["auto"] = "auto"
    """Random starts; the one that fits the training data best is kept. `auto`: 8 for a circuit
    of one layer and two assets on an exact backend, else 1."""
    optimiser: Literal["adam", "descent"] = "adam"
    """The generator's: Adam with a rate that falls to 0 along a cosine, or gradient descent at a
    fixed rate."""
    learning_rate: float | None = Field(None, gt=0, le=10)
    """The generator's. Omitted: 0.04 for `qgan`, 0.15 for `qcbm`, 0.005 for `gan`."""
    discriminator_rate: float | None = Field(None, gt=0, le=10)
    """The discriminator's, under Adam. Omitted: 0.02 for `qgan`, 0.005 for `gan`."""
    discriminator_steps: int = Field(3, ge=1, le=100)
    """Discriminator updates in a step, all on the same shots."""
    gradient: Literal["auto", "parameter_shift", "spsa"] = "auto"
    """How the circuit is differentiated. `auto` is the adjoint method on the exact builtin
    backend, and parameter shift elsewhere."""
    perturbation: float = Field(0.1, gt=0, le=1.5)
    """SPSA's c, in radians."""
    inner_steps: int = Field(1, ge=1, le=100)
    """Generator updates in a step. The k-th divides the rate by k, and c by k^0.101."""


_DEFAULTS: dict[str, dict[str, float]] = {
    "qgan": {"steps": 500, "learning_rate": 0.04, "discriminator_rate": 0.02},
    "qcbm": {"steps": 300, "learning_rate": 0.15},
    "gan": {"steps": 4000, "learning_rate": 0.005, "discriminator_rate": 0.005},
}


class Config(RunConfig):
    """Learn the copula of daily returns."""

    revision: ClassVar[int] = 1
    better: ClassVar[dict[str, Literal["higher", "lower"]]] = {
        "ks_statistic": "lower",
        "kl_divergence": "lower",
        "ks_pvalue": "higher",
        "holdout_ks_statistic": "lower",
        "holdout_kl_divergence": "lower",
        "holdout_ks_pvalue": "higher",
        "holdout_var_loss": "lower",
    }

    experiment: Literal["copula"]
    data: Data = Field(default_factory=Data)
    model: Model = Field(default_factory=Model)
    training: Training = Field(default_factory=Training)

    @model_validator(mode="after")
    def _fill(self) -> Self:
        for key, value in _DEFAULTS[self.model.kind].items():
            if getattr(self.training, key) is None:
                setattr(self.training, key, value)
        return self
