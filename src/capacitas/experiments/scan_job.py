"""A fixed number of trials at each of some loads, as a `Job`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from itertools import islice
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.core.model import Task
from capacitas.core.spec import Count, Positive, as_text, checked
from capacitas.experiments.experiment import Setting
from capacitas.experiments.fit import Tally
from capacitas.experiments.measurement import Measurement, Point

DEFAULT_TRIALS = 200
MOST_LOADS, MOST_TRIALS = 10_000, 10**7


class Sweep(Setting):
    """Runs the first `trials` trials at each load: those that a search would run there."""

    question, detailed = "scan", True

    def __init__(
        self,
        task: Task,
        size: int | None,
        alphas: Iterable[float] | float | None = None,
        counts: Iterable[int] | int | None = None,
        trials: int | None = None,
        inputs_per_unit: int | None = None,
    ) -> None:
        super().__init__(task, size, inputs_per_unit)
        self.trials = checked("trials", trials, Count | None) or DEFAULT_TRIALS
        self.counts = self._counts(alphas, counts)
        if self.trials * len(self.counts) > MOST_TRIALS:
            raise CapacitasError(f"A scan takes up to {MOST_TRIALS:,} trials in all.", "trials")
        most = self.counts[-1]
        if task.data and most > len(task.data.rows):
            raise CapacitasError(
                f"The data has {len(task.data.rows):,} usable rows, too few for {most:,} patterns."
            )
        self.bytes_needed = task.bytes_needed(self.size, most)
        require_bytes(
            self.bytes_needed, f"A trial with {most:,} patterns at size {self.size:,}", "Use lower loads."
        )
        self.points: dict[int, Point] = {}

    def _counts(self, alphas: Any, counts: Any) -> list[int]:
        start = self.task.span(self.size).start
        if alphas is not None and counts is not None:
            raise CapacitasError("Give alphas or counts, and not both.", "counts")
        if counts is not None:
            whole = [
                int(n) if isinstance(n, float) and n.is_integer() else n for n in _listed("counts", counts)
            ]
            wanted = checked("counts", whole, tuple[Annotated[int, Field(ge=1, le=10**15)], ...])
        elif alphas is not None:
            loads = checked("alphas", _listed("alphas", alphas), tuple[Positive, ...])
            wanted = [round(min(self.task.model.count(self.size, alpha), 1e15)) for alpha in loads]
            if 0 in wanted:
                raise CapacitasError(
                    f"alpha={min(loads):g} is no pattern at all at size {self.size}.", "alphas"
                )
        else:
            wanted = [max(1, round(start * tenth / 10)) for tenth in range(5, 16)]
        if not wanted:
            raise CapacitasError("A scan needs one load or more.", "alphas" if counts is None else "counts")
        return sorted(set(wanted))

    @property
    def effort(self) -> str:
        """What is asked of it."""
        return f"{self.trials:,} trials at each of p={as_text(self.counts)}"

    def next_round(self) -> Mapping[int, range]:
        # The highest loads are the slowest, so they start first.
        return {} if self.points else dict.fromkeys(self.counts[::-1], range(self.trials))

    def record(self, count: int, outcomes: list[Any]) -> None:
        scores, _, errors, steps, _, overlaps = zip(*outcomes, strict=True)
        tally = Tally().plus(np.array(scores, np.float64))
        means = (_mean(values) for values in (errors, steps, overlaps))
        self.points[count] = Point(
            self.load(count), count, tally.trials, tally.rate, *tally.interval(tally.dispersion), *means
        )

    def progress(self) -> tuple[float, str]:
        return float(bool(self.points)), f"{self.trials:,} trials at each of {len(self.counts):,} loads"

    def summary(self, seed: int, stored: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        """The loads of earlier scans stay, each with the most trials that it has had."""
        earlier = Measurement.from_dict(stored).points if stored else ()
        points = sorted([*earlier, *self.points.values()], key=lambda point: point.trials)
        return asdict(self._with({point.count: point for point in points}, seed))

    def measurement(self, seed: int) -> Measurement:
        return self._with(self.points, seed)

    def _with(self, points: Mapping[int, Point], seed: int) -> Measurement:
        ordered = tuple(points[count] for count in sorted(points))
        found = replace(self.blank(seed), points=ordered, trials=sum(point.trials for point in ordered))
        return (
            replace(found, stopped="scanned", message="Ran every load.")
            if points and not self.error
            else found
        )


def _listed(key: str, values: Any) -> list[Any]:
    many = np.iterable(values) and not isinstance(values, str)
    if len(listed := list(islice(values, MOST_LOADS + 1)) if many else [values]) > MOST_LOADS:
        raise CapacitasError(f"{key} is too long: a scan takes up to {MOST_LOADS:,} loads.", key)
    return listed


def _mean(values: tuple[float | None, ...]) -> float | None:
    """Of the trials that have the value. Those from a caller's task or store format 1 may not."""
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
