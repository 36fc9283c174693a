"""Independent random streams, all derived from a run's one seed."""

import numpy as np


def stream(seed: int, name: str) -> np.random.Generator:
    """Return the stream called `name`, at its start. Drawing from one never moves another."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(name.encode())))
