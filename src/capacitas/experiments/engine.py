"""The one driver of trials: it batches them, hands them to workers, and stores what comes back."""

from __future__ import annotations

import queue
import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import ExitStack
from os import PathLike
from pickle import PicklingError
from typing import Annotated, Any, TypedDict

from pydantic import Field

from capacitas.core.errors import CapacitasError
from capacitas.core.seeds import settle_seed
from capacitas.core.spec import checked
from capacitas.experiments.job import Job, Trial
from capacitas.experiments.parcel import Parcel
from capacitas.experiments.progress import Progress, progress_display
from capacitas.experiments.store import Store, TrialRow, writing
from capacitas.experiments.workers import Batch, Pool, open_pool, run_batch, run_here

# Long batches hide the cost of sending them. Short ones keep all workers busy to the end of a round.
_SHORTEST_BATCH, _LONGEST_BATCH = 0.004, 0.25
_SECONDS_BETWEEN_WRITES = 1.0
_SECONDS_OF_SILENCE = 10.0


class TrialError(CapacitasError):
    """A trial raised an exception, most likely in a function of yours.

    The trial does not count as a failure to learn, and its experiment has no result. The other experiments
    finish first. The original exception is ``__cause__``.

    Examples
    --------
    >>> try:
    ...     cap.measure(cap.Perceptron(), 5, learner=lambda X, y, rng: 1 / 0, workers=1, progress=False)
    ... except cap.TrialError as error:
    ...     print("division by zero" in str(error))
    True
    """


class Running(TypedDict, total=False):
    """The options that say where trials run and are kept. None of them changes a result."""

    workers: int | None
    executor: Executor | None
    results: str | PathLike[str] | None
    progress: bool


def execute(
    jobs: Sequence[Job],
    seed: int | None,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    results: str | PathLike[str] | None = None,
    progress: bool = True,
) -> int:
    """Run every job to its end, and return the seed. A job that raises is reported once the rest are done."""
    workers = checked("workers", workers, Annotated[int, Field(ge=1, le=4096)] | None)
    if executor is not None and not hasattr(executor, "submit"):
        raise CapacitasError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
    chosen = settle_seed(seed)
    with ExitStack() as stack:
        store = None if results is None else stack.enter_context(writing(results))
        if store and seed is None:
            chosen = store.default_seed()
        pool = stack.enter_context(open_pool(workers, executor, max(job.bytes_needed for job in jobs)))
        display = stack.enter_context(progress_display(len(jobs), progress))
        driver = _Driver(jobs, chosen, pool, store, display)
        try:
            driver.run()
        except BrokenExecutor as error:
            raise CapacitasError("A worker died, perhaps for lack of memory. Try fewer workers.") from error
        except CancelledError as error:
            raise CapacitasError(
                "The scheduler or executor dropped its trials. Check that it is running, and run again."
            ) from error
        finally:
            driver.close()
    if driver.failures:
        failed = [f"{job.title}: {job.error}" for job in jobs if job.error]
        more = f" {len(failed) - 1} more experiments failed." if len(failed) > 1 else ""
        raise TrialError(failed[0] + more) from driver.failures[0]
    return chosen


class _Run:
    """The state of one job: its round, the trials of it that wait for a worker, and known outcomes."""

    def __init__(self, job: Job, number: int, outcomes: dict[tuple[int, int], Any]) -> None:
        self.job, self.number, self.outcomes = job, number, outcomes
        self.stream = job.identity.stream
        self.round: Mapping[int, range] = {}
        self.waiting: deque[tuple[int, int]] = deque()
        self.packed: tuple[Trial | Parcel, list[Any]] | None = None
        self.here = False
        self.missing = 0
        self.trial_seconds = _LONGEST_BATCH

    def advance(self) -> bool:
        """Record the finished round and start the next that needs work. False when the job is done."""
        while True:
            for count, indices in self.round.items():
                self.job.record(count, [self.outcomes.pop((count, index)) for index in indices])
            self.round = self.job.next_round()
            wanted = ((count, index) for count, indices in self.round.items() for index in indices)
            self.waiting = deque(trial for trial in wanted if trial not in self.outcomes)
            self.missing = len(self.waiting)
            if self.waiting or not self.round:
                return bool(self.waiting)

    def take(self, workers: int) -> list[tuple[int, int]]:
        share = len(self.waiting) * self.trial_seconds / (workers + 1)
        size = max(1, int(min(_LONGEST_BATCH, max(_SHORTEST_BATCH, share)) / self.trial_seconds))
        return [self.waiting.popleft() for _ in range(min(size, len(self.waiting)))]


class _Driver:
    def __init__(
        self, jobs: Sequence[Job], seed: int, pool: Pool, store: Store | None, display: Progress
    ) -> None:
        self.unstarted, self.seed, self.pool = deque(jobs), seed, pool
        self.store, self.display = store, display
        self.running: list[_Run] = []
        self.sent: dict[Future[Any], tuple[_Run, Batch]] = {}
        self.returned: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self.unwritten: list[TrialRow] = []
        self.changed: dict[_Run, None] = {}
        self.failures: list[BaseException] = []
        self.trials = 0

    def run(self) -> None:
        written = heard = time.monotonic()
        while self._send():
            try:
                future = self.returned.get(timeout=0.25)
            except queue.Empty:
                if self.pool.shared and time.monotonic() - heard > _SECONDS_OF_SILENCE:
                    # Dask leaves its futures pending when the scheduler dies, but refuses new work.
                    self.pool.submit(int)
                    heard = time.monotonic()
            else:
                heard = time.monotonic()
                self._receive(future)
            self.display.update([run.job for run in self.running], self.trials)
            if time.monotonic() - written > _SECONDS_BETWEEN_WRITES:
                self._write()
                written = time.monotonic()

    def close(self) -> None:
        """Keep what has finished, whatever ended the run."""
        for future in self.sent if self.pool.shared else ():
            future.cancel()
        self._write()

    def _send(self) -> bool:
        """Fill the pool, from the earliest jobs first. False when nothing is left to wait for."""
        while len(self.sent) < self.pool.slots:
            run = next((run for run in self.running if run.waiting), None)
            if run:
                trial, arrays = run.packed = run.packed or self._pack(run)
                batch = Batch(trial, self.seed, run.stream, run.take(self.pool.workers))
                future = (run_here if run.here else self.pool.submit)(run_batch, batch, *arrays)
                self.sent[future] = run, batch
                future.add_done_callback(self.returned.put)
            elif self.unstarted:
                self.running.append(self._open(self.unstarted.popleft()))
                self._advance(self.running[-1])
            else:
                break
        return bool(self.sent)

    def _open(self, job: Job) -> _Run:
        if self.store is None:
            return _Run(job, 0, {})
        number, outcomes, outdated = self.store.open_job(job, self.seed)
        if unknown := job.identity.code.unknown:
            self.display.say(f"{job.title}: no stored trial can be used, since {unknown}.")
        elif outdated and not outcomes:
            self.display.say(
                f"{job.title}: its code or what that reads has changed, so its trials run again."
            )
        return _Run(job, number, outcomes)

    def _pack(self, run: _Run) -> tuple[Trial | Parcel, list[Any]]:
        try:
            return self.pool.pack(run.job)
        except (PicklingError, TypeError, ValueError, RuntimeError) as error:
            self.display.say(f"{run.job.title}: it runs in this process, since it cannot be sent: {error}.")
            run.here = True
            return run.job.trial, []

    def _receive(self, future: Future[Any]) -> None:
        run, batch = self.sent.pop(future)
        if run.job.error:
            return
        try:
            results = future.result()
        except (BrokenExecutor, CancelledError):
            raise
        except Exception as error:
            self.failures.append(error)
            cause = error if isinstance(error, CapacitasError) else repr(error)
            run.job.error = f"A trial raised an error, and was not counted: {cause}"
            self._finish(run)
            return
        for trial, record in zip(batch.trials, results, strict=True):
            run.outcomes[trial] = record if run.job.detailed else record[0]
            self.unwritten.append((run.number, *trial, *record))
        run.trial_seconds = max(1e-6, sum(record[1] for record in results) / len(results))
        run.missing -= len(results)
        self.trials += len(results)
        if not run.missing:
            self._advance(run)

    def _advance(self, run: _Run) -> None:
        if run.advance():
            self.changed[run] = None
        else:
            self._finish(run)

    def _finish(self, run: _Run) -> None:
        run.outcomes.clear()
        run.packed = None
        self.changed[run] = None
        self.running.remove(run)
        self.display.finished(run.job)

    def _write(self) -> None:
        if self.store and (self.unwritten or self.changed):
            self.store.write(self.unwritten, [(run.number, run.job) for run in self.changed], self.seed)
        self.unwritten, self.changed = [], {}
