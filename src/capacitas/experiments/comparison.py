"""Theory and measurement side by side."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from capacitas.core.text import table
from capacitas.core.theory import Prediction
from capacitas.experiments.measurement import Measurement

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Comparison:
    """Each level of theory, the highest first, and each measurement. It prints as a table."""

    predictions: tuple[Prediction, ...]
    measurements: tuple[Measurement, ...]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the success rate against the load, with the theory as vertical lines."""
        from capacitas.plots.capacity import plot_success

        return plot_success(self.measurements, self.predictions, ax=ax)

    def __str__(self) -> str:
        results: list[Prediction | Measurement] = [*self.predictions, *self.measurements]
        if not results:
            return "Nothing to show."
        scale = results[0].scale
        per_weight = any(result.alpha_per_weight not in (None, result.alpha) for result in results)
        counted = scale != "p/N" or any(m.rank is not None for m in self.measurements)
        rows = []
        for result in results:
            name, load, weight_load, basis = _cells(result)
            count = f"{result.count:,.1f}" if result.count and counted else ""
            rows.append(
                (name, load, weight_load if per_weight and result.alpha_per_weight else "", count, basis)
            )
        grid = table(["", f"load {scale}", "per weight", "patterns", "basis"], rows)
        return "\n".join([grid, *self._notes()])

    def _notes(self) -> Iterator[str]:
        if self.measurements:
            reached = all(m.stopped == "precision" for m in self.measurements)
            stop = "Each search reached the precision. " if reached else ""
            yield f"\n± gives a 95% interval. {stop}Seed {self.measurements[0].seed}."
        for m in self.measurements:
            if m.rank is not None:
                yield f"The data has rank {m.rank}, in {m.task['data']['rows']:,} rows of {m.size} columns."
            if m.stopped != "precision":
                yield f"{m.label[0].upper()}{m.label[1:]}: {m.message}"


def _cells(result: Prediction | Measurement) -> tuple[str, str, str, str]:
    if isinstance(result, Prediction):
        return result.label, f"{result.alpha:#.4g}", f"{result.alpha_per_weight or 0:#.4g}", result.kind
    basis = f"N={result.size}, {result.trials:,} trials"
    return f"measured, {result.label}", result.estimate(), result.estimate(per_weight=True), basis
