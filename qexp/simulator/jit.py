"""Compiling with Numba: cached on disk, free of the GIL, and announced when a user must wait."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile on first use. Where the install is read-only, the cache is in the user's home."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling the simulator: a few seconds, once per install.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("qexp."):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
