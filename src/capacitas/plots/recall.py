"""A recall as a row of pictures."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from capacitas.attractor.recall import Recall
from capacitas.core.arrays import Array, two_valued
from capacitas.core.errors import CapacitasError
from capacitas.plots.style import COLOURS, literal

_MOST_PANELS = 6


def plot_recall(
    result: Recall, shape: tuple[int, ...] | None = None, *, known: ArrayLike | None = None, title: str = ""
) -> Figure:
    """The cue, a few steps and the result side by side, for one cue recalled with ``record="states"``.

    Parameters
    ----------
    result
        The recorded recall.
    shape
        That of a pattern as a picture: (height, width), or (height, width, 3) for colour.
    known
        The mask that the recall took. Pixels of the cue that are not known are blue.
    title
        A heading.

    Returns
    -------
    Figure
        Black is the least value of the result, and white its greatest.

    Examples
    --------
    >>> memory = cap.store(cap.ModernHopfield(), [[0, 1, 2, 3], [3, 0, 1, 0]])
    >>> len(cap.plot_recall(memory.recall([0, 1, 1, 2], record="states"), (2, 2)).axes)
    2
    """
    if result.trajectory is None or result.trajectory.shape[:-2] not in ((), (1,)):
        raise CapacitasError('To draw a recall, give one cue and record="states".')
    size = result.trajectory.shape[-1]
    shape = shape if shape and len(shape) > 1 else (1, size)
    if shape[2:] not in ((), (3,)) or math.prod(shape) != size:
        raise CapacitasError(
            f"shape={shape} is no picture of {size} pixels. Give (height, width) or (height, width, 3)."
        )
    frames = _pixels(result.trajectory.reshape(-1, *shape[:2], math.prod(shape[2:])))
    if known is not None:
        hidden = (two_valued(known, "known")[0].reshape(*shape[:2], -1) < 0).any(axis=2)
        frames[0][hidden] = np.multiply(to_rgb(COLOURS[5]), 255)
    # The last steps of a run only confirm that it has settled.
    last = 1 + int(np.flatnonzero((frames != frames[-1]).any(axis=(1, 2, 3))).max(initial=0))
    steps = [0, *np.unique(np.geomspace(1, last, _MOST_PANELS - 1).round().astype(int))]

    aspect = float(np.clip(shape[0] / shape[1], 0.25, 2))
    figure = Figure(figsize=(max(4.4, 1.8 * len(steps)), 0.8 + 2 * aspect), dpi=130, layout="constrained")
    for ax, step in zip(figure.subplots(1, len(steps)), steps, strict=True):
        ax.imshow(frames[step], interpolation="nearest", aspect="auto")
        ax.set(xticks=[], yticks=[], box_aspect=shape[0] / shape[1] if shape[0] > 1 else aspect)
        ax.set_title("cue" if step == 0 else f"step {step}" + " (result)" * int(step == last), fontsize=10)
    figure.suptitle(literal(title), fontsize=11, wrap=True)
    return figure


def _pixels(frames: Array) -> Array:
    """Frames with one channel or three, as red, green and blue from 0 to 255."""
    low, high = float(frames[-1].min()), float(frames[-1].max())
    if low == high:
        low, high = min(0.0, low), max(1.0, high)
    levels = np.clip((frames.astype(np.float32) - low) / (high - low), 0, 1)
    return np.asarray(np.rint(255 * levels), np.uint8).repeat(3 // frames.shape[3], axis=3)
