"""One capacity to measure: a task at one size."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property, partial
from typing import Annotated, Any

from pydantic import Field

from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.model import Model, Task
from capacitas.core.patterns import Dataset, Patterns
from capacitas.core.spec import Positive, checked
from capacitas.core.version import VERSION
from capacitas.experiments.fit import Crossing, by_parity
from capacitas.experiments.identity import identify
from capacitas.experiments.job import Trial
from capacitas.experiments.measurement import Measurement, Point
from capacitas.experiments.search import Search

DEFAULT_MAX_TRIALS = 20_000
_RELATIVE_PRECISION = 0.01


def task_options(model: type[Model]) -> list[str]:
    """The options that a model's experiment adds, such as ``learner`` or ``flip``."""
    task = model.task_type()
    if task is None:
        raise CapacitasError(f"A {model.name} has theory only, so it cannot be measured. Use predict.")
    return [key for key in task.defaults() if key not in Task.defaults()]


def build_task(
    model: Model, patterns: Patterns | None, data: Dataset | None, options: Mapping[str, Any]
) -> Task:
    known, task = task_options(type(model)), model.task_type()
    for key in options:
        if key not in known:
            raise unknown(f"option for measuring a {model.name}", key, known)
    patterns = model.ensemble(patterns)
    if data is not None and (
        patterns.uncovered("label_bias", "teacher_noise") or patterns.kind != model.usual_inputs
    ):
        raise CapacitasError("data gives the inputs, so patterns can set only label_bias or teacher_noise.")
    assert task is not None
    data = data and data.usable(drop_zeros=not model.stores_zero_rows)
    return task(model=model, patterns=patterns, data=data, **options)


class Experiment:
    """The search for one capacity, as a `Job`. Building it checks everything that can be checked."""

    def __init__(self, task: Task, size: int | None, precision: float | None, max_trials: int | None) -> None:
        columns = task.data.rows.shape[1] if task.data else None
        size = checked("size", size, Annotated[int, Field(ge=1, le=10**9)] | None)
        if columns and size and size != columns:
            raise CapacitasError(f"size={size} does not match the {columns} columns of data. Leave size out.")
        self.task, self.size = task, size or columns or task.patterns.size or task.model.default_size
        self.precision: float | None = checked("precision", precision, Positive | None)
        budget = checked("max_trials", max_trials, Annotated[int, Field(ge=1, le=10**8)] | None)
        reach = task.reach(self.size)
        self.search = Search(reach, budget or DEFAULT_MAX_TRIALS, self._is_precise)
        self.label = task.label + (" on the data" if task.data else "")
        self.title = f"{task.model}, N={self.size}, {self.label}"
        self.description: Mapping[str, Any] = {"task": task.describe(), "size": self.size}
        self.identity = identify({"task": task, "size": self.size}, task, *task.marks())
        self.trial: Trial = partial(task.trial, self.size)
        self.bytes_needed = task.bytes_needed(self.size, reach.start)
        self.notes = task.notes()
        self.error: str | None = None

    def next_round(self) -> Mapping[int, range]:
        return self.search.next_round()

    def record(self, count: int, outcomes: list[Any]) -> None:
        self.search.record(count, outcomes)

    def _load(self, count: float) -> float:
        return self.task.model.load(self.size, count)

    def _closeness(self, crossing: Crossing) -> float:
        """The wanted half-width over the present one."""
        low, alpha, high = map(self._load, (crossing.low, crossing.count, crossing.high))
        return (self.precision or _RELATIVE_PRECISION * alpha) / max(high - alpha, alpha - low)

    def _is_precise(self, crossing: Crossing) -> bool:
        return self._closeness(crossing) >= 1

    def progress(self) -> tuple[float, str]:
        search = self.search
        share, state = search.trials / search.max_trials, "no estimate"
        if crossing := search.crossing:
            share = max(share, self._closeness(crossing) ** 2)
            state = f"alpha {self._load(crossing.low):.4g} to {self._load(crossing.high):.4g}"
        return min(share, 1.0), f"{state} after {search.trials:,} trials"

    def summary(self, seed: int) -> Mapping[str, Any]:
        return asdict(self.measurement(seed))

    @cached_property
    def _rank(self) -> int | None:
        return self.task.data_rank()

    def measurement(self, seed: int) -> Measurement:
        """The result so far."""
        search, model = self.search, self.task.model
        crossing = None if self.error else search.crossing
        weights = (model.weights_per_input(self.size) or 0) * (
            self.size if self._rank is None else self._rank
        )
        return Measurement(
            label=self.label,
            size=self.size,
            alpha=self._load(crossing.count) if crossing else None,
            low=self._load(crossing.low) if crossing else None,
            high=self._load(crossing.high) if crossing else None,
            count=crossing.count if crossing else None,
            alpha_per_weight=crossing.count / weights if crossing and weights else None,
            scale=model.scale,
            trials=search.trials,
            stopped="error" if self.error else search.stop or "unfinished",
            message=self.error or self._message(),
            seed=seed,
            version=VERSION,
            task=self.description["task"],
            points=tuple(self._point(count, crossing) for count in sorted(search.tallies)),
            width=crossing.width if crossing else None,
            rank=self._rank,
            settings=self.task.settings,
            notes=(*self.notes, *self._irregularities(crossing)),
            behaviour=self.identity.behaviour,
        )

    def _point(self, count: int, crossing: Crossing | None) -> Point:
        tally = self.search.tallies[count]
        low, high = tally.interval(crossing.dispersion if crossing else 1.0)
        return Point(self._load(count), count, tally.trials, tally.rate, low, high)

    def _irregularities(self, crossing: Crossing | None) -> Iterator[str]:
        search = self.search
        if crossing and search.floor > 1:
            failing = [
                str(n) for n, tally in sorted(search.tallies.items()) if n < search.floor and tally.rate < 0.5
            ]
            yield f"This is the last crossing. Most trials also fail with {', '.join(failing)} patterns."
        elif crossing and not search.reach.smooth and (split := by_parity(search.tallies)):
            better = "Even" if split[0].count > split[1].count else "Odd"
            inside = all(min(search.tallies) < part.count < max(search.tallies) for part in split)
            loads = " against ".join(
                f"{self._load(n):.4g}" for n in sorted(part.count for part in split)[::-1]
            )
            yield f"{better} numbers of patterns do better{f' ({loads})' * inside}. This is for both."

    def _message(self) -> str:
        search, reach = self.search, self.search.reach
        match search.stop:
            case "precision":
                return "Reached the precision."
            case "max_trials":
                goal = "reaching the precision" if search.crossing else "finding a crossing"
                return f"Used all {search.max_trials:,} trials before {goal}. Raise max_trials."
            case "above reach":
                return (
                    f"No crossing in reach: {search.tallies[reach.most].rate:.0%} of trials still succeed at "
                    f"{reach.most:,} patterns (alpha={self._load(reach.most):.4g}). "
                    f"The search stops there because {reach.limit}."
                )
            case "below reach":
                highest = max(search.tallies)
                return f"No crossing: most trials fail at each number of patterns tried, 1 to {highest:,}."
        return "Not finished: the run is still going or was interrupted."
