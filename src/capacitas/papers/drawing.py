"""Drawing the rows of a frame, so that a plot shows exactly what its CSV file holds."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from capacitas.plots.style import COLOURS, DASHES, MARKERS, legend


def curve(ax: Axes, data: pd.DataFrame, x: str, y: str, turn: int = 0, **style: Any) -> None:
    """One series in the colour of `turn`: points with bars if `y` has errors, and else a line."""
    look: dict[str, Any] = {"color": COLOURS[turn % len(COLOURS)]}
    errors = data.get(f"{y}_error")
    if errors is None or errors.isna().all():
        look["linestyle"] = DASHES[turn % len(DASHES)]
        ax.plot(data[x], data[y], **look | style)
    else:
        look.update(marker=MARKERS[turn % len(MARKERS)], markersize=3 if len(data) > 12 else 5, linewidth=1)
        ax.errorbar(data[x], data[y], errors, **look | style)


def curves(ax: Axes, data: pd.DataFrame, x: str, y: str, xlabel: str, ylabel: str, columns: int = 2) -> None:
    """One `curve` for each entry of the column ``series``, with labels and a legend."""
    for turn, (label, series) in enumerate(data.groupby("series", sort=False)):
        curve(ax, series, x, y, turn, label=label)
    finish(ax, xlabel, ylabel, columns)


def finish(ax: Axes, xlabel: str, ylabel: str, columns: int = 2) -> None:
    """Label the axes, and put the legend above them."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    legend(ax, columns)
