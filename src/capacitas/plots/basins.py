"""How far a cue may be from its pattern, and how it gets back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from capacitas.attractor.recall import Recall
from capacitas.core.arrays import numeric
from capacitas.core.errors import CapacitasError
from capacitas.experiments.measurement import Measurement
from capacitas.experiments.scaling import series
from capacitas.plots.naming import describe
from capacitas.plots.style import COLOURS, axes, legend

_DAMAGE = {"flip": "share of the cue flipped", "hide": "share of the cue hidden"}


def damage_of(scans: Sequence[Measurement]) -> str | None:
    """The kind of damage, if the scans differ in that and in nothing else."""
    for key in _DAMAGE:
        groups = series(scans, key)
        if [len(group) for group in groups] == [len(scans)] and len({m.parameters[key] for m in scans}) > 1:
            return key
    return None


def plot_basins(scans: Iterable[Measurement], *, ax: Axes | None = None) -> Axes:
    """Map a memory's basins of attraction: how damaged a cue may be, at each load, and still be recalled.

    The shade is the success rate, and a line marks where half the cues are recalled.

    Parameters
    ----------
    scans
        What `scan` gives for a list of `flip` or of `hide`.
    ax
        Where to draw. By default a new figure, 8.5 cm wide.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> quick = {"trials": 2, "seed": 0, "workers": 1, "progress": False}
    >>> found = cap.scan(cap.Hopfield(), 100, counts=[2, 10, 30], flip=[0.1, 0.2, 0.4], **quick)
    >>> cap.plot_basins(found).figure.savefig("basins.png")
    """
    shown = [m for m in scans if m.stopped == "scanned"]
    if not (key := damage_of(shown)):
        raise CapacitasError("Basins need scans of one memory that differ only in flip, or only in hide.")
    (shown,) = series(shown, key)
    rates = [{point.alpha: point.success for point in m.points} for m in shown]
    loads, damages = sorted({alpha for row in rates for alpha in row}), [m.parameters[key] for m in shown]
    grid = np.array([[row.get(alpha, np.nan) for alpha in loads] for row in rates])
    ax = axes(ax)
    ax.grid(False)
    mesh = ax.pcolormesh(
        loads, damages, grid, cmap="Blues", vmin=0, vmax=1, shading="nearest", rasterized=True
    )
    bar = ax.figure.colorbar(mesh, ax=ax, pad=0.03)
    bar.set_label("success rate", size=ax.yaxis.label.get_fontsize())
    bar.ax.tick_params(labelsize=ax.get_yticklabels()[0].get_fontsize())
    if len(loads) > 1 and np.nanmin(grid) < 0.5 < np.nanmax(grid):
        ax.contour(loads, damages, grid, [0.5], colors="black", linewidths=1.2)
    ax.set(xlabel=f"load α = {shown[0].scale}", ylabel=_DAMAGE[key])
    legend(
        ax, title=describe([shown], [key])[0], handles=ax.plot([], [], "k", lw=1.2, label="half are recalled")
    )
    return ax


def plot_overlap_history(result: Recall, pattern: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw how each cue approaches its pattern: their overlap, which is 1 if they are equal, step by step.

    Parameters
    ----------
    result
        A recall with ``record=True``.
    pattern
        The number of the cued pattern, for all cues or for each. By default the nearest to each cue.
    ax
        Where to draw. By default a new figure, 8.5 cm wide.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> memory = cap.store(cap.Hopfield(), [[1, 1, 1, -1, -1, -1]])
    >>> result = memory.recall([1, 1, -1, -1, -1, -1], record=True, seed=0)
    >>> cap.plot_overlap_history(result).figure.savefig("overlap.png")
    """
    if result.overlaps is None:
        raise CapacitasError("To draw overlaps against time, recall with record=True.")
    overlaps = result.overlaps.reshape(-1, *result.overlaps.shape[-2:])
    cued = overlaps[:, 0].argmax(axis=1) if pattern is None else numeric(pattern, "pattern")
    if (
        cued.dtype.kind not in "iu"
        or cued.shape not in ((), overlaps.shape[:1])
        or not 0 <= cued.min() <= cued.max() < overlaps.shape[2]
    ):
        raise CapacitasError(
            f"pattern must be one index from 0 to {overlaps.shape[2] - 1}, or one for each cue."
        )
    history, ax = overlaps[np.arange(len(overlaps)), :, cued], axes(ax)
    near = history[:, -1] >= 0.9
    for chosen, name, colour, dashes in (
        (near, "ends at 0.9 or more", COLOURS[0], "-"),
        (~near, "ends lower", COLOURS[1], "--"),
    ):
        if chosen.any():
            lines = ax.plot(
                history[chosen].T, dashes, color=colour, lw=0.8, alpha=max(0.3, len(history) ** -0.15)
            )
            lines[0].set_label(f"{name}: {chosen.sum()}")
    ax.set(xlabel="step", ylabel="overlap with the cued pattern", xlim=(0, history.shape[1] - 1))
    ax.locator_params(axis="x", integer=True)
    legend(ax)
    return ax
