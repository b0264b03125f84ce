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
        rows = [
            (p.label, _digits(p.alpha), _digits(p.alpha_per_weight), p.count, p.kind)
            for p in self.predictions
        ]
        rows += [
            (
                f"measured, {m.label}",
                m.estimate(),
                m.alpha_per_weight and m.estimate(per_weight=True),
                m.count,
                f"N={m.size}, {m.trials:,} trials",
            )
            for m in self.measurements
        ]
        shown = [
            (
                name,
                load,
                weight if per_weight else None,
                (count and scale != "p/N" and f"{count:,.1f}") or None,
                basis,
            )
            for name, load, weight, count, basis in rows
        ]
        grid = table(["", f"load {scale}", "per weight", "patterns", "basis"], shown)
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


def _digits(value: float | None) -> str | None:
    return None if value is None else f"{value:#.4g}".rstrip(".")
