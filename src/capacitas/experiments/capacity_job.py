"""The search for one capacity, as a `Job`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import Field

from capacitas.core.errors import CapacitasError
from capacitas.core.model import Task
from capacitas.core.precision import Precision
from capacitas.core.spec import checked
from capacitas.experiments.experiment import Setting
from capacitas.experiments.fit import Crossing, by_parity
from capacitas.experiments.measurement import Measurement, Point
from capacitas.experiments.search import Search, fewest_trials

DEFAULT_MAX_TRIALS = 20_000


class Experiment(Setting):
    """Looks for the load at which the share `success` of the trials succeed."""

    def __init__(
        self,
        task: Task,
        size: int | None,
        precision: float | str | None = None,
        max_trials: int | None = None,
        success: float = 0.5,
        inputs_per_unit: int | None = None,
    ) -> None:
        super().__init__(task, size, inputs_per_unit)
        self.precision = Precision.of(precision)
        budget = (
            checked("max_trials", max_trials, Annotated[int, Field(ge=1, le=10**8)] | None)
            or DEFAULT_MAX_TRIALS
        )
        success = checked("success", success, Annotated[float, Field(gt=0, lt=1)])
        if success != 0.5:
            if budget < (needed := fewest_trials(success)):
                raise CapacitasError(
                    f"{budget:,} trials cannot resolve success={success}, which needs {needed:,} or more. "
                    "Raise max_trials, or ask for a rate nearer 0.5.",
                    "success",
                )
            self.question, self.title = f"success={success}", f"{self.title}, success {success}"
        reach = task.reach(self.size)
        self.search = Search(reach, budget, lambda crossing: self._closeness(crossing) >= 1, success)
        self.bytes_needed = task.bytes_needed(self.size, reach.start)

    @property
    def effort(self) -> str:
        """What is asked of it."""
        return f"{self.question} to {self.precision}, in {self.search.max_trials:,} trials at most".strip()

    def next_round(self) -> Mapping[int, range]:
        return self.search.next_round()

    def record(self, count: int, outcomes: list[Any]) -> None:
        self.search.record(count, outcomes)

    def _closeness(self, crossing: Crossing) -> float:
        """The wanted half-width over the present one."""
        low, alpha, high = map(self.load, (crossing.low, crossing.count, crossing.high))
        return self.precision.half_width(alpha) / max(high - alpha, alpha - low)

    def progress(self) -> tuple[float, str]:
        search = self.search
        share, state = search.trials / search.max_trials, "no estimate"
        if crossing := search.crossing:
            share = max(share, self._closeness(crossing) ** 2)
            state = f"alpha {self.load(crossing.low):.4g} to {self.load(crossing.high):.4g}"
        return min(share, 1.0), f"{state} after {search.trials:,} trials"

    def summary(self, seed: int, stored: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        """A summary of fewer trials never replaces the stored one."""
        return None if stored and stored["trials"] > self.search.trials else asdict(self.measurement(seed))

    def measurement(self, seed: int) -> Measurement:
        """The result so far."""
        search, crossing = self.search, None if self.error else self.search.crossing
        points = tuple(self._point(count, crossing) for count in sorted(search.tallies))
        found = replace(self.blank(seed), trials=search.trials, points=points, success=search.target)
        if search.stop and not self.error:
            found = replace(found, stopped=search.stop, message=self._message())
        if crossing is None:
            return found
        inputs = self.size if self.rank is None else self.rank
        weights = (self.task.model.weights_per_input(self.size) or 0) * inputs
        half = search.target == 0.5  # elsewhere the local slope is not that of a logistic curve
        return replace(
            found,
            alpha=self.load(crossing.count),
            low=self.load(crossing.low),
            high=self.load(crossing.high),
            count=crossing.count,
            alpha_per_weight=crossing.count / weights if weights else None,
            width_low=crossing.widths[0] if half else None,
            width=crossing.widths[1],
            width_high=crossing.widths[2] if half else None,
            notes=(*found.notes, *self._irregularities(crossing)),
            figures=self.task.figures(self.size, crossing.count),
        )

    def _point(self, count: int, crossing: Crossing | None) -> Point:
        tally = self.search.tallies[count]
        low, high = tally.interval(crossing.dispersion if crossing else 1.0)
        return Point(self.load(count), count, tally.trials, tally.rate, low, high)

    def _irregularities(self, crossing: Crossing | None) -> Iterator[str]:
        search = self.search
        if crossing and search.floor > 1:
            failing = [
                str(n)
                for n, tally in sorted(search.tallies.items())
                if n < search.floor and tally.rate < search.target
            ]
            yield f"This is the last crossing. Trials also fail with {', '.join(failing)} patterns."
        elif crossing and not search.reach.smooth and (split := by_parity(search.tallies, search.target)):
            better = "Even" if split[0].count > split[1].count else "Odd"
            inside = all(min(search.tallies) < part.count < max(search.tallies) for part in split)
            loads = " against ".join(
                f"{self.load(n):.4g}" for n in sorted(part.count for part in split)[::-1]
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
                    f"{reach.most:,} patterns (alpha={self.load(reach.most):.4g}). "
                    f"The search stops there because {reach.limit}."
                )
            case "below reach":
                highest = max(search.tallies)
                return f"No crossing: success stays under {search.target:g} from 1 to {highest:,} patterns."
        return ""
