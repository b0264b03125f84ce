"""The success rate against the load."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from capacitas.core.theory import Prediction
from capacitas.experiments.fit import success_rate
from capacitas.experiments.measurement import Measurement
from capacitas.plots.naming import describe, level_name, one_scale
from capacitas.plots.style import DASHES, GREY, axes, legend, literal, looks

_WIDEST_BAR = 0.6
_LEAST_SHARE = 0.55
"""Of the axis, for the data and the theory nearest to it."""


def plot_success(
    measurements: Measurement | Iterable[Measurement],
    predictions: Prediction | Iterable[Prediction] = (),
    *,
    ax: Axes | None = None,
) -> Axes:
    """The success rate against the load with 95% intervals, and each prediction as a vertical line.

    A prediction that lies far from the data, or above a rigorous bound, is named as off the scale.

    Parameters
    ----------
    measurements
        A result of `measure` or `scan`, or several. Each gives one curve.
    predictions
        A result of `predict`, or several.
    ax
        Where to draw. By default a new figure, 8.5 cm wide.

    Returns
    -------
    matplotlib.axes.Axes
        Save the figure with ``ax.figure.savefig(path)``.

    Examples
    --------
    >>> found = cap.scan(cap.Perceptron(), 10, trials=20, seed=0, workers=1, progress=False)
    >>> cap.plot_success(found, cap.predict(cap.Perceptron())).figure.savefig("success.pdf")
    """
    shown = [measurements] if isinstance(measurements, Measurement) else list(measurements)
    lines = [predictions] if isinstance(predictions, Prediction) else list(predictions)
    scale, ax = one_scale([*shown, *lines]), axes(ax)
    title, labels = describe([[m] for m in shown]) if shown else ("", [])
    handles = [
        _draw_curve(ax, m, label if m.alpha is None else f"{label}: {m.estimate()}", look)
        for m, label, look in zip(shown, labels, looks(len(shown)), strict=True)
    ]
    low, high = _extent([point.alpha for m in shown for point in m.points], lines)
    for prediction, dashes in zip(lines, itertools.cycle(DASHES)):
        text = f"{level_name(prediction)}: {prediction.alpha:.4g}" + (
            "" if low <= prediction.alpha <= high else ", off scale"
        )
        handles.append(
            ax.axvline(prediction.alpha, color=GREY, linestyle=dashes, lw=0.9, label=literal(text))
        )
    pad = 0.04 * (high - low) or 0.05 * high or 1
    ax.set(xlabel=f"load α = {scale}", ylabel="success rate")
    ax.locator_params(axis="y", nbins=5, steps=[1, 2.5, 5, 10])  # quarters, and still ticks after a zoom
    ax.set(xlim=(low - pad, high + pad), ylim=(-0.03, 1.03))
    ax.locator_params(axis="x", nbins=6)
    legend(ax, title=title, handles=handles)
    return ax


def _extent(loads: list[float], lines: Sequence[Prediction]) -> tuple[float, float]:
    bounds = [line for line in lines if line.kind == "rigorous bound"]
    valid = [line.alpha for line in lines if not (loads and any(map(line.exceeds, bounds)))]
    valid = sorted(valid, key=lambda alpha: abs(alpha - np.median(loads or valid)))
    core = [*loads, *valid[:1]] or [0.0, 1.0]
    low, high = min(core), max(core)
    for alpha in valid:
        if not loads or (max(high, alpha) - min(low, alpha)) * _LEAST_SHARE <= max(core) - min(core):
            low, high = min(low, alpha), max(high, alpha)
    return low, high


def _draw_curve(ax: Axes, measurement: Measurement, label: str, look: dict[str, Any]) -> Any:
    """Loads that the search only probed are faint dots: their intervals would hide the rest."""
    rows = [(p.alpha, p.count, p.success, p.low, p.high) for p in measurement.points]
    alpha, count, rate, low, high = np.array(rows).reshape(-1, 5).T
    scanned = measurement.stopped == "scanned"
    firm = (high - low <= max(_WIDEST_BAR, (high - low).min(initial=1))) | scanned
    errors, style = np.abs([rate - low, high - rate])[:, firm], "-" if scanned else "none"
    bars = ax.errorbar(alpha[firm], rate[firm], errors, ls=style, ms=3, lw=0.7, label=label, **look)
    ax.scatter(alpha[~firm], rate[~firm], s=3, lw=0, alpha=0.4, color=look["color"])
    if measurement.count and measurement.width:
        # Away from 50% the fit holds only near its target.
        reach = measurement.width * (20 if measurement.success == 0.5 else 1.5)
        fine = np.clip(np.linspace(-reach, reach, 400) + np.log(measurement.count), *np.log(count[[0, -1]]))
        fitted = success_rate(fine, np.log(measurement.count), measurement.width, measurement.success)
        ax.plot(np.interp(np.exp(fine), count, alpha), fitted, color=look["color"], lw=1)
    return bars
