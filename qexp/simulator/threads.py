"""Sharing work between threads. `NUMBA_NUM_THREADS` sets how many; the default is every core."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from os import getpid
from typing import TypeVar

from numba import config
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
THREADS: int = config.NUMBA_NUM_THREADS


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's helpers: a forked child cannot use its parent's."""
    return ThreadPoolExecutor(THREADS, "qexp")


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep NumPy's products in the calling thread: its own helpers would compete with ours."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit


def share(task: Callable[[T], None], items: Iterable[T]) -> None:
    """Call `task` on every item, in this thread and its helpers."""
    waiting = list(items)
    queue = iter(waiting)

    def work() -> None:
        for item in queue:
            task(item)

    helpers = [_pool(getpid()).submit(work) for _ in range(min(THREADS, len(waiting)) - 1)]
    try:
        work()
    finally:
        waiting.clear()  # after an interrupt, the helpers take nothing more
        for helper in helpers:
            if not helper.cancel():
                helper.result()
