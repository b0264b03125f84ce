"""Theory and measurement side by side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from capacitas.core.theory import Prediction
from capacitas.experiments.measurement import Measurement
from capacitas.experiments.tabling import side_by_side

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
        return side_by_side(self.predictions, self.measurements)
