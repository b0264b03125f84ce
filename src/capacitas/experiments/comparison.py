"""Theory and measurement side by side."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from capacitas.core.text import Sheet, Shown
from capacitas.core.theory import Prediction
from capacitas.experiments.measurement import Measurement
from capacitas.experiments.tabling import side_by_side

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """Theory beside measurement, from `compare`. It prints as a table, and `plot` draws it.

    Attributes
    ----------
    predictions
        One `Prediction` for each level of theory, the highest first.
    measurements
        One `Measurement` for each learner or model.
    note
        Names any level of theory that was left out for being slow.

    Examples
    --------
    >>> both = cap.compare(cap.Perceptron(), 20, max_trials=40, seed=0, workers=1, progress=False)
    >>> [prediction.alpha for prediction in both.predictions]
    [2.0, 2.0]
    """

    predictions: tuple[Prediction, ...]
    measurements: tuple[Measurement, ...]
    note: str = ""

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the success rate against the load, with the theory as vertical lines."""
        from capacitas.plots.success import plot_success

        return plot_success(self.measurements, self.predictions, ax=ax)

    def sheet(self) -> Sheet:
        sheet = side_by_side(self.predictions, self.measurements)
        return replace(sheet, notes=[*sheet.notes, f"The {self.note}."]) if self.note else sheet

    def __str__(self) -> str:
        return str(self.sheet())

    def __repr__(self) -> str:
        theory = (f"{p.level}={p.alpha:.4g}" for p in self.predictions)
        return (
            f"Comparison({', '.join([*theory, *(f'{m.label}={m.estimate()}' for m in self.measurements)])})"
        )
