"""The neuron's tasks by name."""

from importlib import import_module
from typing import Any

from qexp.experiments.neuron.config import Config
from qexp.experiments.neuron.task import Task


def create(config: Config) -> Task[Any]:
    """Return the config's task. Each has a module and a class of its name."""
    module = import_module(f"{__package__}.{config.task}")
    task: Task[Any] = getattr(module, config.task.capitalize())(config)
    return task
