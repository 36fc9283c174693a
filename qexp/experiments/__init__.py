"""The experiments, one folder each, found by name. `base` says what a folder holds."""

import pkgutil
from importlib import import_module
from types import ModuleType


def names() -> list[str]:
    """Return the name of every experiment."""
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def part(experiment: str, module: str) -> ModuleType:
    """Import one module of an experiment: `config`, `experiment` or `figures`."""
    return import_module(f"{__name__}.{experiment}.{module}")
