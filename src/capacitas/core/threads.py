"""Threads inside one call. The work is cut up without regard to their number, so they change no result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

WORTH_THREADS = 2**21  # entries of an array, or multiplications
_ALONE = ContextVar("alone", default=False)


def thread_count(work: float) -> int:
    """As many as NumPy's BLAS may use, so that ``OMP_NUM_THREADS`` and threadpoolctl limit both."""
    if work < WORTH_THREADS or _ALONE.get():
        return 1
    return int(min([_cores(), *(pool.num_threads for pool in _pools().lib_controllers)]))


def share(job: Callable[[T], object], pieces: Iterable[T], threads: int) -> None:
    """Do `job` for each piece, on this thread and `threads` − 1 others."""
    waiting = list(pieces)[::-1]
    helpers = min(threads, len(waiting)) - 1

    def work() -> None:
        try:
            while True:
                try:
                    piece = waiting.pop()
                except IndexError:
                    return
                job(piece)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the others stop too

    if helpers < 1:
        work()
        return
    with ThreadPoolExecutor(helpers) as pool:
        started = [pool.submit(copy_context().run, work) for _ in range(helpers)]
        work()
    for future in started:
        future.result()


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads would compete with other workers, and those of BLAS change sums with their number."""
    token = _ALONE.set(True)
    try:
        with _pools().limit(limits=1):
            yield
    finally:
        _ALONE.reset(token)


@cache
def _cores() -> int:
    import loky

    return int(loky.cpu_count())


@cache
def _pools() -> Any:
    import scipy.linalg  # noqa: F401 - SciPy has a BLAS of its own, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
