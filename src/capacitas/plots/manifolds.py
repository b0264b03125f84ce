"""The separability of classes against dimension, and the capacities of several data sets."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from capacitas.core.errors import CapacitasError
from capacitas.experiments.manifold_results import ManifoldCapacity
from capacitas.plots.style import COLOURS, GREY, axes, legend, literal, looks

_MOST_NAMES = 12


def plot_separability(results: Iterable[ManifoldCapacity], *, ax: Axes | None = None) -> Axes:
    """The share of dichotomies that are separable in each number of random dimensions, with 95% intervals.

    Parameters
    ----------
    results
        From `manifold_capacity`. Those of the cone are lines, and simulated ones are dots.
    ax
        The axes to draw on. By default new ones.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> result = cap.manifold_capacity(np.eye(20), np.arange(20) // 2, precision="5%", seed=0)
    >>> cap.plot_separability([result]).get_ylabel()
    'separable dichotomies'
    """
    shown = list(results)
    if not all(one.needs for one in shown):
        raise CapacitasError("Mean field takes its curve from the cone. Leave check on to get one.")
    ax = axes(ax)
    for one, look in zip(shown, looks(len(shown)), strict=True):
        dimension, rate, low, high = one.curve[["dimension", "separable", "low", "high"]].to_numpy(float).T
        name = (one.readout or one.method) if one.name is None else one.name
        label = literal(f"{name}: {'α = ' * bool(one.alpha)}{one.estimate()}")
        if one.failures:
            firm = high - low <= max(0.55, (high - low).min())  # the rest were only probed
            errors = np.abs([rate - low, high - rate])[:, firm]
            ax.errorbar(dimension[firm], rate[firm], errors, ls="", ms=3, lw=0.7, label=label, **look)
            ax.plot(dimension[~firm], rate[~firm], ".", ms=3, alpha=0.35, color=look["color"])
        else:
            ax.fill_between(dimension, low, high, color=look["color"], alpha=0.2, lw=0)
            ax.plot(dimension, rate, lw=1.2, color=look["color"], label=label)
    ax.axhline(0.5, color=GREY, lw=0.6, ls=":")
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.set(xlabel="random dimensions", ylabel="separable dichotomies", ylim=(-0.03, 1.03))
    legend(ax, 2)
    return ax


def plot_capacities(results: Iterable[ManifoldCapacity], *, ax: Axes | None = None) -> Axes:
    """The capacity of each data set, above the value for shuffled labels. Numbers as names set the x axis."""
    shown, ax = list(results), axes(ax)
    names = [one.name for one in shown]
    numbered = all(isinstance(name, Real) for name in names)
    x = np.array(names, dtype=float) if numbered else np.arange(len(names))
    order = np.argsort(x)
    keys = "alpha", "low", "high", "sampling_low", "sampling_high", "shuffled"
    values = np.array([[getattr(one, key) for key in keys] for one in shown], dtype=float)
    x, (alpha, low, high, lowest, highest, shuffled) = x[order], values[order].T
    if np.isfinite(lowest).any():
        ax.vlines(x, lowest, highest, color=COLOURS[0], alpha=0.25, lw=6, label="another sample")
    ax.errorbar(
        x, alpha, [alpha - low, high - alpha], fmt="o-", ms=3, lw=1, color=COLOURS[0], label="classes"
    )
    if np.isfinite(shuffled).any():
        ax.plot(x, shuffled, "_--", color=GREY, lw=1, label="shuffled labels")
    if (lacking := np.isnan(alpha)).any():
        ax.plot(x[lacking], 0 * x[lacking], "x", color=COLOURS[1], clip_on=False, label="no capacity")
    if not numbered:
        step, texts = -(-len(x) // _MOST_NAMES), [literal(str(name)[:30]) for name in names]
        slant = {"rotation": 35, "ha": "right"} if sum(map(len, texts[::step])) > 40 else {}
        ax.set_xticks(x[::step], texts[::step], **slant)  # type: ignore[arg-type]
    ax.set(ylabel="capacity α = P/N*", ylim=(0, None))
    legend(ax)
    return ax
