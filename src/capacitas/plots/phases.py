"""The phase diagram of a Hopfield network."""

from matplotlib.axes import Axes

from capacitas.attractor.theory.phases import PhaseDiagram
from capacitas.plots.style import COLOURS, DASHES, axes, legend


def plot_phase_diagram(diagram: PhaseDiagram, ax: Axes | None = None) -> Axes:
    """The three phase boundaries, with the phase below each one shaded and named in the legend."""
    ax = axes(ax)
    retrieval, first_order, glass = diagram.retrieval, diagram.first_order, diagram.spin_glass
    ax.fill_between(*glass, color=COLOURS[2], alpha=0.08, linewidth=0)
    for line, colour in ((retrieval, COLOURS[0]), (first_order, COLOURS[1])):
        ax.fill_betweenx(line.temperature, line.alpha, color=colour, alpha=0.15, linewidth=0)
    ax.plot(*glass, DASHES[2], color=COLOURS[2], label="spin glass below, paramagnet above")
    ax.plot(*retrieval, DASHES[0], color=COLOURS[0], label="retrieval states exist below")
    ax.plot(*first_order, DASHES[1], color=COLOURS[1], label="retrieval has the lowest free energy below")
    ax.set(xlabel="load α = p/N", ylabel="temperature T", xlim=(0, glass.alpha[-1]), ylim=(0, None))
    legend(ax, columns=1)
    return ax
