"""Where trials run: in this process, in local worker processes, or on a caller's executor."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from capacitas.core.errors import CapacitasError
from capacitas.core.limits import usable_bytes
from capacitas.core.version import VERSION
from capacitas.experiments.job import Outcome, Trial

_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Batch:
    """Trials that travel to a worker together. Only seeds travel: the worker draws the patterns."""

    trial: Trial
    seed: int
    stream: str
    trials: Sequence[tuple[int, int]]
    """The number of patterns and the index of each trial."""
    version: str = VERSION


def run_batch(batch: Batch) -> list[tuple[Outcome, float]]:
    """The outcome of each trial, and the seconds it took."""
    if batch.version != VERSION:
        raise CapacitasError(f"A worker has capacitas {VERSION} and the driver {batch.version}. Match them.")
    results = []
    with one_blas_thread():
        for count, index in batch.trials:
            start = time.perf_counter()
            key = (*divmod(int(batch.stream, 16), 2**32), count, index)
            rng = np.random.default_rng(np.random.SeedSequence(batch.seed, spawn_key=key))
            outcome = batch.trial(count, rng)
            if not isinstance(outcome, bytes) and not 0 <= (outcome := float(outcome)) <= 1:
                raise CapacitasError(f"A trial's score must lie between 0 and 1, not {outcome}.")
            results.append((outcome, time.perf_counter() - start))
    return results


def one_blas_thread() -> Any:
    """Threads inside BLAS would compete with other workers, and change sums with their number."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401 - SciPy has a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()


@dataclass(frozen=True)
class Pool:
    """A way to start batches, the number of workers to share them among, and how many may wait."""

    submit: Callable[..., Future[Any]]
    workers: int
    slots: int
    shared: bool = False
    """Whether the workers outlive the run, so that waiting batches must be withdrawn."""


@contextmanager
def open_pool(workers: int | None, executor: Executor | None, trial_bytes: float) -> Iterator[Pool]:
    """By default one process a core, or fewer if that many trials would not fit in memory."""
    if executor is not None:
        with one_blas_thread():  # the executor's workers may be threads of this process
            yield Pool(partial(_submit, executor), workers or 16, 4 * (workers or 256), shared=True)
        return
    import loky

    if workers is None:
        workers = loky.cpu_count()
        if trial_bytes:
            workers = max(1, min(workers, int(usable_bytes() / (1.5 * trial_bytes))))
    if workers == 1:
        yield Pool(_run_here, 1, 1)
        return
    # Unlike the standard pool, loky needs no `__main__` guard and can send a caller's lambda.
    processes = loky.get_reusable_executor(
        workers, timeout=300, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    try:
        yield Pool(processes.submit, workers, 2 * workers)
    except BaseException:
        processes.shutdown(kill_workers=True)
        raise


def _submit(executor: Executor, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    try:
        return executor.submit(function, *arguments)
    except Exception as error:
        raise CapacitasError(
            f"The scheduler or executor takes no more work ({type(error).__name__}: {error}). "
            "Check that it is running. Stored trials are safe."
        ) from error


def _run_here(function: Callable[[Batch], Any], batch: Batch) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(function(batch))
    except Exception as error:
        future.set_exception(error)
    return future


def _serve(driver: int) -> None:
    """Leave Ctrl-C to the driver, and end when the driver does, however it dies."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(driver).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """An executor on the Dask scheduler at `address`, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError:
        raise CapacitasError("A scheduler needs Dask. Install capacitas with its 'cluster' extra.") from None
    try:
        resolve_address(address)  # a client that fails on a malformed address hangs when it is collected
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CapacitasError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Start one with `dask scheduler`."
        ) from None
    with client:
        yield client.get_executor(pure=False)
