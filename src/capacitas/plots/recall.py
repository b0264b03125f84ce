"""A recall as a row of pictures."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from capacitas.attractor.recall import Recall
from capacitas.core.arrays import two_valued
from capacitas.core.errors import CapacitasError
from capacitas.plots.style import COLOURS, literal

_MOST_PANELS = 6
_PIXELS = ListedColormap(["black", COLOURS[5], "white"])


def plot_recall(
    result: Recall, shape: tuple[int, ...] | None = None, *, known: ArrayLike | None = None, title: str = ""
) -> Figure:
    """The cue, a few steps and the result side by side, for one cue recalled with ``record="states"``.

    `shape` is that of a pattern as a picture. Pixels of the cue that are not `known` are blue.
    """
    if result.trajectory is None or result.trajectory.shape[:-2] not in ((), (1,)):
        raise CapacitasError('To draw a recall, give one cue and record="states".')
    size = result.trajectory.shape[-1]
    shape = shape if shape and len(shape) > 1 else (1, size)
    if len(shape) != 2 or math.prod(shape) != size:
        raise CapacitasError(f"shape={shape} is no picture of {size} pixels. Give (height, width).")
    frames = np.where(result.trajectory.reshape(-1, *shape) > 0, np.int8(1), np.int8(-1))
    if known is not None:
        frames[0][two_valued(known, "known")[0].reshape(shape) < 0] = 0
    # The last steps of a run only confirm that it has settled.
    last = 1 + int(np.flatnonzero((frames != frames[-1]).any(axis=(1, 2))).max(initial=0))
    steps = [0, *np.unique(np.geomspace(1, last, _MOST_PANELS - 1).round().astype(int))]

    aspect = float(np.clip(shape[0] / shape[1], 0.25, 2))
    figure = Figure(figsize=(max(4.4, 1.8 * len(steps)), 0.8 + 2 * aspect), dpi=130, layout="constrained")
    for ax, step in zip(figure.subplots(1, len(steps)), steps, strict=True):
        ax.imshow(frames[step], cmap=_PIXELS, vmin=-1, vmax=1, interpolation="nearest", aspect="auto")
        ax.set(xticks=[], yticks=[], box_aspect=shape[0] / shape[1] if shape[0] > 1 else aspect)
        ax.set_title("cue" if step == 0 else f"step {step}" + " (result)" * int(step == last), fontsize=10)
    figure.suptitle(literal(title), fontsize=11, wrap=True)
    return figure
