"""The config keys that every experiment shares, and the base class of every config section."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from qexp.errors import suggestion

MAX_SHOTS = 10_000_000


class FileText(str):
    """Text from a config file. As a path, it is relative to that file's `folder`."""

    folder: Path


class Section(BaseModel):
    """A mapping in a config. Unknown keys are errors.

    A field's annotation decides how its YAML text is read: `Literal` choices match in any letter
    case, a `Path` is made absolute and must exist, and a lone value stands for a list of one.
    The docstring under a field is its entry in `qexp schema` and in the config reference.
    """

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _read(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        return _interpret(value, annotation, (info.context or {}).get("check_files", False))


def is_simulated(device: str | None) -> bool:
    """Say whether a `backend.device` is a snapshot, or none at all."""
    return device is None or device.startswith("fake_")


class BackendConfig(Section):
    """Where circuits run."""

    kind: Literal["builtin", "aer", "ibm"] = "builtin"
    """qexp's own engine, Qiskit Aer, or IBM's Sampler."""
    device: str | None = None
    """A calibration snapshot (`fake_*`), or for `ibm` a real name or `least_busy`. Omitted: no
    noise."""
    shots: int | None = Field(None, ge=1, le=MAX_SHOTS)
    """Shots per circuit. Omitted: exact probabilities (`ibm` needs a number)."""
    mitigation: Literal["none", "readout", "zne"] = "none"
    """Readout correction, or that followed by zero-noise extrapolation."""
    twirling: bool = False
    """Pauli twirling of gates and measurements (`ibm` only)."""
    dynamical_decoupling: bool = False
    """Pulse sequences on idle qubits (`ibm` only)."""
    instance: str | None = None
    """The IBM instance to charge. Omitted: the free Open plan only."""
    budget_seconds: float = Field(60, gt=0)
    """Cap on real QPU time, for the whole run or sweep."""

    @property
    def simulated(self) -> bool:
        """False only for a real device."""
        return is_simulated(self.device)

    @property
    def exact(self) -> bool:
        """True when there are neither shots nor noise."""
        return self.device is None and self.shots is None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.device is not None:
            self.device = self.device.strip().lower()
        if self.kind == "ibm":
            if self.device is None:
                raise ValueError("kind 'ibm' needs a device: a fake_* or real name, or least_busy")
            if not re.fullmatch(r"[a-z]+_\w+", self.device):
                raise ValueError(
                    f"unknown device {self.device!r}: write a snapshot as fake_vigo, a real "
                    "device as ibm_torino, or least_busy"
                )
            if self.shots is None:
                raise ValueError("kind 'ibm' needs a number of shots")
        elif not self.simulated:
            raise ValueError(
                f"unknown device {self.device!r}: kind {self.kind!r} takes a fake_* snapshot such "
                "as fake_vigo; a real device needs kind 'ibm'"
            )
        elif self.twirling or self.dynamical_decoupling:
            raise ValueError("twirling and dynamical_decoupling need kind 'ibm'")
        if self.mitigation != "none" and self.device is None:
            raise ValueError(f"mitigation {self.mitigation!r} needs a device: there is no noise")
        return self


class RunConfig(Section):
    """One run. An experiment's `Config` adds its `task`, `data`, `model` and `training`."""

    revision: ClassVar[int]
    """Part of a run's identity: raise it whenever a code change alters the results."""
    better: ClassVar[Mapping[str, Literal["higher", "lower"]]]
    """Which way each metric improves, the most important first. Others have no direction."""
    incidental: ClassVar[tuple[str, ...]] = ("backend.budget_seconds", "backend.instance")
    """Keys that cannot change a result, and so are no part of a run's identity."""

    experiment: str
    """Which experiment to run."""
    seed: int = Field(1, ge=0, lt=2**63)
    """The source of all randomness: data, split, initial weights, training and shots."""
    backend: BackendConfig = Field(default_factory=BackendConfig)


def alternatives(annotation: Any) -> Iterator[Any]:
    """Yield the members of a union, or the one type that is not a union."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from alternatives(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from alternatives(member)
    else:
        yield annotation


@cache
def _forms(annotation: Any) -> tuple[list[Any], dict[str, Any], list[Any]]:
    """Split an annotation into its types, its choices by spelling, and its lists' item types."""
    types = list(alternatives(annotation))
    literals = [choice for t in types if get_origin(t) is Literal for choice in get_args(t)]
    items = [get_args(t)[0] for t in types if get_origin(t) is list]
    return types, {str(choice).casefold(): choice for choice in literals}, items


def _interpret(value: Any, annotation: Any, check_files: bool) -> Any:
    types, choices, items = _forms(annotation)
    if value is None:
        is_section = isinstance(annotation, type) and issubclass(annotation, Section)
        return {} if is_section else None
    if isinstance(value, list | tuple) and items:
        return [_interpret(item, items[0], check_files) for item in value]
    if isinstance(value, str) and value.strip().casefold() in choices:
        return choices[value.strip().casefold()]
    if isinstance(value, str | Path) and Path in types:
        folder = value.folder if isinstance(value, FileText) else Path()
        path = (folder / os.path.expanduser(value)).resolve()  # noqa: PTH111 (Path's raises)
        if check_files and not path.exists():
            names = f". Built-in names: {', '.join(choices)}." if choices else ""
            raise ValueError(f"{path} does not exist{names}{suggestion(str(value), choices)}")
        return path
    if items and all(get_origin(t) in (list, Literal) or t is type(None) for t in types):
        return [_interpret(value, items[0], check_files)]
    return value
