"""Where trials run: in this process, in local worker processes, or on a caller's executor."""

from __future__ import annotations

import atexit
import gc
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import usable_bytes
from capacitas.core.model import Score
from capacitas.core.threads import one_thread
from capacitas.core.version import VERSION
from capacitas.experiments.job import Job, Record, Trial
from capacitas.experiments.parcel import PACKED_HERE, Parcel, Share, pack

_ONE_THREAD = dict.fromkeys(
    (
        "OPENBLAS_NUM_THREADS",
        "OMP_NUM_THREADS",
        "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    ),
    "1",
)
_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Batch:
    """Trials that travel to a worker together. Only seeds travel: the worker draws the patterns."""

    trial: Trial | Parcel
    seed: int
    stream: str
    trials: Sequence[tuple[int, int]]
    """The number of patterns and the index of each trial."""
    version: str = VERSION


def run_batch(batch: Batch, *arrays: Any) -> list[Record]:
    """The record of each trial. `arrays` are those that were shared with its parcel."""
    if batch.version != VERSION:
        raise CapacitasError(f"A worker has capacitas {VERSION} and the driver {batch.version}. Match them.")
    trial = batch.trial.open(arrays) if isinstance(batch.trial, Parcel) else batch.trial
    records: list[Record] = []
    with one_thread():
        for count, index in batch.trials:
            start = time.perf_counter()
            key = (*divmod(int(batch.stream, 16), 2**32), count, index)
            outcome = trial(count, np.random.default_rng(np.random.SeedSequence(batch.seed, spawn_key=key)))
            details = outcome.details if isinstance(outcome, Score) else (None,) * 4
            if not isinstance(outcome, bytes) and not 0 <= (outcome := float(outcome)) <= 1:
                raise CapacitasError(f"A trial's score must lie between 0 and 1, not {outcome}.")
            records.append((outcome, time.perf_counter() - start, *details))
    return records


@dataclass
class Pool:
    """A way to start batches, the number of workers to share them among, and how many may wait."""

    submit: Callable[..., Future[Any]]
    workers: int
    slots: int
    shared: bool = False
    """Whether the workers outlive the run, so that waiting batches must be withdrawn."""
    threads: bool = False
    place: Share | None = None
    environment: dict[str, str] | None = None
    """What the workers' environment adds to the driver's, if they are this run's own processes."""

    def __post_init__(self) -> None:
        self._placed: dict[int, tuple[Array, Any]] = {}
        self._keys: list[str] = []

    def pack(self, job: Job) -> tuple[Trial | Parcel, list[Any]]:
        """The job's trial as its batches carry it, and the arguments that go with each."""
        if self.submit is run_here or self.threads:
            return job.trial, []
        parcel, arrays = pack(job.trial, job.identity.code, self.place and self._share, self.environment)
        self._keys.append(parcel.key)
        return parcel, arrays

    def _share(self, array: Array) -> Any:
        if id(array) not in self._placed and self.place:
            self._placed[id(array)] = array, self.place(array)
        return self._placed[id(array)][1]

    def close(self) -> None:
        for key in self._keys:
            del PACKED_HERE[key]


@contextmanager
def open_pool(workers: int | None, executor: Executor | None, trial_bytes: float) -> Iterator[Pool]:
    """By default one process a core, or fewer if that many trials would not fit in memory."""
    with ExitStack() as stack:
        folder = cache(
            lambda: stack.enter_context(TemporaryDirectory(prefix="capacitas-", ignore_cleanup_errors=True))
        )

        def to_file(array: Array) -> Path:
            np.save(path := Path(folder(), f"{id(array)}.npy"), array)
            return path

        if executor is None:
            pool = stack.enter_context(_local_pool(workers, trial_bytes, to_file))
        else:
            stack.enter_context(one_thread())  # the executor's workers may be threads of this process
            pool = Pool(partial(_submit, executor), workers or 16, 4 * (workers or 256), shared=True)
            pool.threads = isinstance(executor, ThreadPoolExecutor)
            if isinstance(executor, ProcessPoolExecutor):
                pool.place = to_file
            elif type(executor).__module__.startswith("distributed."):
                pool.place = partial(_to_scheduler, executor)
        stack.callback(pool.close)
        yield pool


@contextmanager
def _local_pool(workers: int | None, trial_bytes: float, to_file: Share) -> Iterator[Pool]:
    import loky

    if workers is None:
        workers = loky.cpu_count()
        if trial_bytes:
            workers = max(1, min(workers, int(usable_bytes() / (1.5 * trial_bytes))))
    # The worker of a `multiprocessing.Pool` may have no children.
    if workers == 1 or multiprocessing.current_process().daemon:
        yield Pool(run_here, 1, 1)
        return
    # Unlike the standard pool, loky needs no `__main__` guard. Workers that were kept for the next call
    # would stop a child process from exiting.
    kept = multiprocessing.parent_process() is None
    start = partial(loky.get_reusable_executor, timeout=300) if kept else loky.ProcessPoolExecutor
    processes = start(workers, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)
    try:
        yield Pool(processes.submit, workers, 2 * workers, place=to_file, environment=_ONE_THREAD)
    except BaseException:
        processes.shutdown(kill_workers=True)
        raise
    if not kept:
        processes.shutdown()


def _to_scheduler(executor: Any, array: Array) -> Any:
    """A Dask future of the array. Unlike scattered data it outlives any worker, and needs none yet."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return executor._client.submit(np.asarray, array, pure=False)


def _submit(executor: Executor, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    try:
        return executor.submit(function, *arguments)
    except Exception as error:
        raise CapacitasError(
            f"The scheduler or executor takes no more work ({type(error).__name__}: {error}). "
            "Check that it is running. Stored trials are safe."
        ) from error


def run_here(function: Callable[..., Any], batch: Batch) -> Future[Any]:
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

    atexit.register(gc.freeze)  # the driver would wait for a last search for garbage
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """An executor on the Dask scheduler at `address`, or None if there is no address.

    Parameters
    ----------
    address
        Such as ``"tcp://localhost:8786"``.

    Yields
    ------
    concurrent.futures.Executor or None
        For the `executor` of `measure`, `scan`, `compare`, `run` or `sample`.

    Examples
    --------
    >>> with cap.cluster(None) as executor:
    ...     print(executor)
    None
    """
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
