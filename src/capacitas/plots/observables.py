"""Histograms of the observables of trained machines.

Each function takes what its observable returns, or a list of that with one entry a pattern set. Call it again
with the same `ax` and another `label` to compare machines or learners.
"""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.feedforward.observables import Distribution, Overlaps, distribution, sample_sets
from capacitas.plots.style import COLOURS, DASHES, MARKERS, axes, legend, literal

Samples = ArrayLike | list[Array]


def plot_local_fields(
    fields: Samples, *, ax: Axes | None = None, label: str | None = None, bins: int = 40
) -> Axes:
    """Draw a histogram of `local_fields`: how far on the right side of each hidden unit the patterns lie.

    Parameters
    ----------
    fields
        An array of them, or a list with one for each pattern set.
    ax
        The axes to draw on. By default new ones.
    label
        The name in the legend.
    bins
        The number of bins.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> solution = cap.learn(cap.Committee(3, "full"), X, y, "ala", seed=0)
    >>> ax = cap.plot_local_fields(cap.local_fields(solution, X, y))
    """
    reach = _reach(fields, 0.999)
    # Zero lies on an edge, since learning leaves a step there.
    histogram = distribution(fields, bins, (-reach * (bins // 2) / max(1, bins - bins // 2), reach))
    return _draw(histogram, "local field  y w·x / |w|", ax, label)


def plot_embedding_strengths(
    strengths: Samples, *, ax: Axes | None = None, label: str | None = None, bins: int = 40
) -> Axes:
    """Draw a histogram of `embedding_strengths`: how much of each pattern was added to a unit's weights.

    Strengths of zero are not drawn. The legend gives their share.

    Parameters
    ----------
    strengths
        An array of them, or a list with one for each pattern set.
    ax
        The axes to draw on. By default new ones.
    label
        The name in the legend.
    bins
        The number of bins.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> solution = cap.learn(cap.Committee(3, "full"), X, y, "ala", seed=0)
    >>> ax = cap.plot_embedding_strengths(cap.embedding_strengths(solution))
    """
    values = _pooled(strengths)
    reach = _reach(strengths, 0.995)
    # Strengths of exactly zero would hide all the others, so the range starts just above them.
    low = -reach if values.min() < 0 else np.finfo(float).tiny
    zeros = f"{np.mean(values == 0):.0%} are zero"
    label = f"{label}: {zeros}" if label else zeros
    return _draw(distribution(strengths, bins, (float(low), reach)), "embedding strength  x", ax, label)


def plot_unit_correlations(
    correlations: Samples, *, ax: Axes | None = None, label: str | None = None, bins: int = 20
) -> Axes:
    """Draw a histogram of `unit_correlations`: the cosines between the weights of two hidden units.

    Parameters
    ----------
    correlations
        An array of them, or a list with one for each pattern set.
    ax
        The axes to draw on. By default new ones.
    label
        The name in the legend.
    bins
        The number of bins.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> solution = cap.learn(cap.Committee(3, "full"), X, y, "ala", seed=0)
    >>> ax = cap.plot_unit_correlations(cap.unit_correlations(solution))
    """
    return _draw(distribution(correlations, bins), "correlation between units  C", ax, label)


def plot_overlaps(
    overlaps: Overlaps | list[Overlaps], *, ax: Axes | None = None, label: str | None = None, bins: int = 20
) -> Axes:
    """Draw a histogram of `overlaps`: how alike the solutions of one pattern set are.

    q is the cosine between matching units of two solutions. With full wiring, D is that between the others.

    Parameters
    ----------
    overlaps
        What `overlaps` returned, or a list with that for each pattern set.
    ax
        The axes to draw on. By default new ones.
    label
        The name in the legend.
    bins
        The number of bins.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> solutions = [cap.learn(cap.Committee(3), X, y, seed=seed) for seed in range(3)]
    >>> ax = cap.plot_overlaps(cap.overlaps(solutions))
    """
    sets = list(overlaps) if isinstance(overlaps, list | tuple) else [overlaps]
    if not sets or not all(isinstance(one, Overlaps) for one in sets):
        raise CapacitasError("plot_overlaps needs what overlaps returns, or a list of that.")
    suffix = f", {label}" if label else ""
    ax = _draw(distribution([one.q for one in sets], bins), "overlap", ax, f"q{suffix}")
    if sets[0].D.size:
        _draw(distribution([one.D for one in sets], bins), "overlap", ax, f"D{suffix}")
    return ax


def _pooled(samples: Samples) -> Array:
    return np.concatenate(sample_sets(samples))


def _reach(samples: Samples, share: float) -> float:
    """A round number beyond this share of the values, so that outliers do not stretch the axis."""
    return float(f"{1.05 * np.quantile(np.abs(_pooled(samples)), share):.2g}") or 1.0


def _draw(histogram: Distribution, quantity: str, ax: Axes | None, label: str | None) -> Axes:
    ax = axes(ax)
    turn = len(ax.containers)
    ax.errorbar(
        histogram.centres,
        histogram.density,
        histogram.error,
        color=COLOURS[turn % len(COLOURS)],
        marker=MARKERS[turn % len(MARKERS)],
        linestyle=DASHES[turn % len(DASHES)],
        markersize=3,
        linewidth=1,
        label=label and literal(label),
    )
    ax.set(xlabel=quantity, ylabel="probability density")
    if label:
        legend(ax)
    return ax
