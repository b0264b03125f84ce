"""The look that all figures share."""

import textwrap
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from capacitas.core.errors import CapacitasError

# The palette of Okabe and Ito, which colour-blind readers can tell apart. Markers and dashes back it up.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", ":", "-.", (0, (9, 2)), (0, (1, 3)), (0, (5, 1.5, 1, 1.5, 1, 1.5)), (0, (3, 5)))
GREY = "#555555"
COLUMN = 8.5
"""The width of a journal's column, in centimetres."""

_OURS = "capacitas"
_MOST_SERIES = 28
_COMPACT: dict[str, Any] = {
    "frameon": False,
    "alignment": "left",
    "borderpad": 0,
    "borderaxespad": 0.2,
    "labelspacing": 0.25,
    "columnspacing": 1.0,
    "handlelength": 1.8,
    "handletextpad": 0.4,
}


def styled(ax: Axes) -> Axes:
    """`ax` with the shared colours and a light frame."""
    ax.set_prop_cycle(color=COLOURS)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.2)
    return ax


def sized(ax: Axes) -> Axes:
    """`ax` with the type sizes of a journal's column."""
    ax.tick_params(labelsize=7.5, length=2.5, pad=2)
    ax.xaxis.label.set_fontsize(8.5)
    ax.yaxis.label.set_fontsize(8.5)
    return styled(ax)


def axes(ax: Axes | None = None) -> Axes:
    """The caller's axes, or new ones in a pyplot figure, so that notebooks and ``plt.show()`` see it."""
    return column(pyplot=True) if ax is None else ax


def column(width: float = COLUMN, *, pyplot: bool = False) -> Axes:
    """The axes of a figure that is `width` centimetres wide. It grows in height to hold its legend."""
    options: dict[str, Any] = {"figsize": (width / 2.54, 0.27 * width), "dpi": 220, "layout": "constrained"}
    figure = import_module("matplotlib.pyplot").figure(**options) if pyplot else Figure(**options)
    figure.set_label(_OURS)
    return sized(figure.subplots())


def panels(columns: int = 1, rows: int = 1) -> tuple[Figure, list[Axes]]:
    """A figure for a file: it needs no display and pyplot keeps no hold on it."""
    figure = Figure(figsize=(2.4 + 4 * columns, 1.2 + 3.4 * rows), dpi=130, layout="constrained")
    return figure, [styled(ax) for ax in figure.subplots(rows, columns, squeeze=False).flat]


def legend(ax: Axes, columns: int = 4, title: str = "", handles: Sequence[Any] | None = None) -> None:
    """A legend above the axes, where it cannot cover the data, in as many `columns` as fit their width."""
    figure, old = ax.get_figure(root=True), ax.get_legend()
    assert figure is not None
    taken = old.get_window_extent().height if old else 0.0
    marks, labels = (
        (list(handles), [one.get_label() for one in handles]) if handles else ax.get_legend_handles_labels()
    )
    room = ax.get_window_extent().width * (1.05 if figure.get_label() == _OURS else 1)
    size = 7 if room / figure.dpi < 3.3 else 8.3
    letters = max(12, int(room / figure.dpi * 72 / (0.56 * size)))
    for count in range(max(1, min(columns, len(labels))), 0, -1):
        box = ax.legend(
            marks,
            [textwrap.fill(label, letters - 4) for label in labels],
            title=textwrap.fill(title, letters) or None,
            loc="lower left",
            bbox_to_anchor=(0, 1.01),
            ncols=count,
            fontsize=size,
            title_fontsize=size,
            **_COMPACT,
        )
        if box.get_window_extent().width <= room:
            break
    extra = box.get_window_extent().height - taken
    if figure.get_label() == _OURS:
        figure.set_figheight(figure.get_figheight() + extra / figure.dpi)
    elif figure.get_layout_engine() is None:  # nothing else would keep the legend out of the panel above
        left, bottom, width, height = ax.get_position().bounds
        ax.set_position((left, bottom, width, max(height / 3, height - extra / figure.bbox.height)))
        ax.set_in_layout(True)


def looks(count: int) -> list[dict[str, Any]]:
    """A colour and a marker for each series. No two share a colour, and neighbours differ in grey too."""
    if count > _MOST_SERIES:
        raise CapacitasError(
            f"{count} series are too many for one plot. Select up to {_MOST_SERIES} with where."
        )
    colours = COLOURS if count <= len(COLOURS) else colormaps["turbo"](np.linspace(0.03, 0.97, count))
    return [{"color": colours[n], "marker": MARKERS[n % len(MARKERS)]} for n in range(count)]


def literal(text: str) -> str:
    """A caller's text as Matplotlib must be given it: it reads mathematics between dollar signs."""
    return text.encode(errors="backslashreplace").decode().replace("$", r"\$")
