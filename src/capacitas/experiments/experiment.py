"""A task at one size, about which a search or a scan asks its question."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Annotated, Any

from pydantic import Field

from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.model import Model, Task
from capacitas.core.patterns import Dataset, Ensemble
from capacitas.core.spec import checked
from capacitas.core.version import VERSION
from capacitas.experiments.identity import identify
from capacitas.experiments.job import Trial
from capacitas.experiments.measurement import Measurement

_Size = Annotated[int, Field(ge=1, le=10**9)] | None


def task_options(model: type[Model]) -> list[str]:
    """The options that a model's experiment adds, such as ``learner`` or ``flip``."""
    task = model.task_type()
    if task is None:
        raise CapacitasError(f"A {model.name} has theory only, so it cannot be measured. Use predict.")
    return [key for key in task.defaults() if key not in Task.defaults()]


def build_task(
    model: Model, patterns: Ensemble | None, data: Dataset | None, options: Mapping[str, Any]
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


class Setting:
    """What every question about a task at one size shares: above all its trials."""

    question = ""
    """Tells the summaries of one stored experiment apart."""
    detailed = False
    """Whether `record` takes whole records, and not outcomes alone."""

    def __init__(self, task: Task, size: int | None, inputs_per_unit: int | None = None) -> None:
        columns = task.data.rows.shape[1] if task.data else None
        size = checked("size", size, _Size)
        self.inputs_per_unit = checked("inputs_per_unit", inputs_per_unit, _Size)
        if size and inputs_per_unit:
            raise CapacitasError("Give size or inputs_per_unit, and not both.", "inputs_per_unit")
        size = task.size_for(self.inputs_per_unit) if inputs_per_unit else size
        if columns and size and size != columns:
            raise CapacitasError(f"size={size} does not match the {columns} columns of data. Leave size out.")
        self.task, self.size = task, size or columns or task.patterns.size or task.model.default_size
        task.patterns.dimensions(self.size)
        self.label = task.label + (" on the data" if task.data else "")
        self.title = f"{task.model}, N={self.size}, {self.label}"
        self.description: Mapping[str, Any] = {"task": task.describe(), "size": self.size}
        self.identity = identify({"task": task, "size": self.size}, task, *task.marks())
        self.trial: Trial = partial(task.trial, self.size)
        self.notes = task.notes()
        self.error: str | None = None

    def load(self, count: float) -> float:
        return self.task.model.load(self.size, count)

    @cached_property
    def rank(self) -> int | None:
        return self.task.data_rank()

    def blank(self, seed: int) -> Measurement:
        """The result before any trial."""
        return Measurement(
            label=self.label,
            size=self.size,
            scale=self.task.model.scale,
            stopped="error" if self.error else "unfinished",
            message=self.error or "Not finished: the run is still going or was interrupted.",
            seed=seed,
            version=VERSION,
            task=self.description["task"],
            rank=self.rank,
            settings=self.task.settings,
            notes=tuple(self.notes),
            behaviour=self.identity.behaviour,
            inputs_per_unit=self.inputs_per_unit,
        )
