"""The overlaps and Parisi parameters of a machine whose replica symmetry is broken."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from capacitas.core.errors import CapacitasError
from capacitas.plots.style import MARKERS, axes, legend

if TYPE_CHECKING:
    from capacitas.core.theory import Prediction


def plot_overlaps(prediction: "Prediction", ax: Axes | None = None) -> Axes:
    """The staircase c(q): each Parisi parameter holds from one overlap to the next, and the last up to 1."""
    if "overlaps" not in prediction.order_parameters:
        raise CapacitasError(
            f"Level {prediction.level!r} gave no overlaps to draw. They come from a feedforward machine at "
            "'1rsb' or beyond, where breaking the symmetry lowers its capacity."
        )
    ax, steps = axes(ax), len(prediction.overlaps)
    overlaps, parisi = (np.reshape(part, (steps, -1)).T for part in (prediction.overlaps, prediction.parisi))
    title = prediction.title + (f", at {steps} steps" if prediction.level == "full-rsb" else "")
    for unit, (q, c) in enumerate(zip(overlaps, parisi, strict=True)):
        label = f"unit {unit + 1}" if len(overlaps) > 1 else title
        marker, marked = MARKERS[unit], slice(steps)
        ax.step([*q, 1], [*c, c[-1]], where="post", label=label, marker=marker, ms=4, markevery=marked)
    ax.set(xlabel="overlap q", ylabel="Parisi parameter c (log scale)", xlim=(-0.02, 1.02), yscale="log")
    legend(ax, columns=len(overlaps))
    return ax
