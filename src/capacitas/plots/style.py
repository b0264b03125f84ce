"""The look that all figures share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# The palette of Okabe and Ito, which colour-blind readers can tell apart. Markers and dashes back it up.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", ":", "-.", (0, (9, 2)), (0, (1, 3)), (0, (5, 1.5, 1, 1.5, 1, 1.5)), (0, (3, 5)))
GREY = "#555555"


def styled(ax: Axes) -> Axes:
    """`ax` with the shared colours and a light frame."""
    ax.set_prop_cycle(color=COLOURS)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.2)
    return ax


def axes(ax: Axes | None = None) -> Axes:
    """The caller's axes, or new ones in a pyplot figure, so that notebooks and ``plt.show()`` see it."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return styled(pyplot.subplots(figsize=(6.4, 4.6), dpi=130, layout="constrained")[1])


def panels(columns: int = 1, rows: int = 1) -> tuple[Figure, list[Axes]]:
    """A figure for a file: it needs no display and pyplot keeps no hold on it."""
    figure = Figure(figsize=(2.4 + 4 * columns, 1.2 + 3.4 * rows), dpi=130, layout="constrained")
    return figure, [styled(ax) for ax in figure.subplots(rows, columns, squeeze=False).flat]


def legend(ax: Axes, columns: int = 2) -> None:
    """A legend above the axes, where it cannot cover the data."""
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1.01), ncols=columns, frameon=False, fontsize="small")


def make_room(ax: Axes) -> None:
    """Grow the figure of a lone `ax` by the height of its legend, so that the data keep their space."""
    figure, box = ax.get_figure(root=True), ax.get_legend()
    if figure and box:
        figure.set_figheight(figure.get_figheight() + box.get_window_extent().height / figure.dpi - 0.3)


def literal(text: str) -> str:
    """A caller's text as Matplotlib must be given it: it reads mathematics between dollar signs."""
    return text.encode(errors="backslashreplace").decode().replace("$", r"\$")
