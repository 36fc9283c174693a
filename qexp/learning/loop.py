"""The one training loop: progress, checkpoints, early stopping and divergence."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Arrays
from qexp.backends.base import Backend
from qexp.errors import QexpError
from qexp.seeds import stream

History = list[dict[str, float]]


class Checkpoint(NamedTuple):
    """A loop between two steps: its arrays, and everything else as JSON values."""

    state: Arrays
    position: dict[str, Any]


class Monitor:
    """Watches a run from outside. This one shows nothing and keeps nothing."""

    def progress(self, label: str, done: int, total: int) -> None:
        """Hear that `done` of `total` units of the work called `label` are finished."""

    def recall(self, label: str) -> Checkpoint | None:
        """Return the last checkpoint of the loop called `label`."""
        return None

    def offer(self, label: str, checkpoint: Callable[[], Checkpoint]) -> None:
        """Take a checkpoint, if one is due."""

    def skip(self, steps: int) -> bool:
        """Asked after a loop's first step: say whether to leave out the other `steps`.

        An estimate does, and counts the first step's circuits that many times more.
        """
        return False

    def begin(self) -> None:
        """Hear that a loop is about to take its first step."""


@dataclass(frozen=True)
class Context:
    """All that an experiment gets from outside, beside its config and data."""

    backend: Backend
    seed: int
    monitor: Monitor = field(default_factory=Monitor)

    def rng(self, name: str) -> np.random.Generator:
        """Return the run's random stream called `name`, at its start."""
        return stream(self.seed, name)


def train(
    context: Context,
    state: Arrays,
    step: Callable[[int, np.random.Generator], Mapping[str, float]],
    steps: int,
    stop: Callable[[History], bool] | None = None,
    label: str = "training",
) -> pd.DataFrame:
    """Call `step(index, rng)` until `steps` are done or `stop(history)` says so.

    Returns what the steps returned, a row each, after a `step` column that counts from 1.

    Resuming and `qexp estimate` rest on two rules. A step keeps everything that it changes in
    `state` and draws only from the `rng` that it is given. No step runs more circuits than the
    first, and in a run that does not stop early each runs as many.
    """
    rng, backend, monitor = context.rng(label), context.backend, context.monitor
    history: History = []
    if saved := monitor.recall(label):
        state.update(saved.state)
        history = saved.position["history"]
        rng.bit_generator.state = saved.position["rng"]
        backend.restore(saved.position["backend"])

    def checkpoint() -> Checkpoint:
        streams = {"rng": rng.bit_generator.state, "backend": backend.snapshot()}
        return Checkpoint(state, {"history": history, **streams})

    monitor.begin()
    for index in range(len(history), steps):
        with np.errstate(all="ignore"):  # an overflow is reported below, as divergence
            record = {name: float(value) for name, value in step(index, rng).items()}
        for name, value in record.items():
            if not math.isfinite(value):
                raise QexpError(
                    f"Training diverged at step {index + 1}: {name} is {value}. "
                    "Lower the learning rate."
                )
        history.append({"step": index + 1, **record})
        monitor.progress(label, index + 1, steps)
        if (index == 0 and monitor.skip(steps - 1)) or (stop and stop(history)):
            break
        monitor.offer(label, checkpoint)
    return pd.DataFrame(history)
