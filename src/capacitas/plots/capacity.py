"""Success curves, and capacity against a swept parameter."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes

from capacitas.core.errors import CapacitasError
from capacitas.core.theory import Prediction, levels, predict
from capacitas.experiments.fit import success_rate
from capacitas.experiments.measurement import Measurement
from capacitas.experiments.results import names
from capacitas.experiments.scaling import parameter_named, series
from capacitas.plots.style import COLOURS, DASHES, GREY, MARKERS, axes, legend, literal, make_room

_AXIS_NAMES = {"size": "size N", "hidden": "hidden units K"}
_MOST_SERIES = 28
_WIDEST_BAR = 0.55


def plot_success(
    measurements: Iterable[Measurement], predictions: Iterable[Prediction] = (), *, ax: Axes | None = None
) -> Axes:
    """The success rate against the load with 95% intervals, and each prediction as a vertical line."""
    shown, lines = list(measurements), list(predictions)
    scale = _one_scale([*shown, *lines])
    labels = [m.full_label for m in shown]
    if len(set(labels)) < len(shown):
        labels = _with_settings(names(shown), [[m] for m in shown])
    ours, ax = ax is None, axes(ax)
    for measurement, label, (colour, marker) in zip(shown, labels, _looks(len(shown)), strict=True):
        _draw_curve(ax, measurement, literal(f"{label}: {measurement.estimate()}"), colour, marker)
    for prediction, dashes in zip(lines, itertools.cycle(DASHES)):
        text = f"{prediction.label}: {prediction.alpha:.4g}"
        ax.axvline(prediction.alpha, color=GREY, linestyle=dashes, linewidth=1.2, label=literal(text))
    ax.set(xlabel=f"load α = {scale}", ylabel="success rate", ylim=(-0.03, 1.03), yticks=np.linspace(0, 1, 5))
    _legend(ax, ours)
    return ax


def _draw_curve(ax: Axes, measurement: Measurement, label: str, colour: str, marker: str) -> None:
    """Loads that the search only probed are faint dots: their intervals would hide the rest."""
    rows = [(p.alpha, p.count, p.success, p.low, p.high) for p in measurement.points]
    alpha, count, rate, low, high = np.array(rows).reshape(-1, 5).T
    firm = high - low <= max(_WIDEST_BAR, (high - low).min(initial=1))
    errors = np.abs([rate - low, high - rate])[:, firm]
    ax.errorbar(alpha[firm], rate[firm], errors, fmt=marker, ms=4.5, lw=0.8, color=colour, label=label)
    ax.plot(alpha[~firm], rate[~firm], ".", ms=4, alpha=0.35, color=colour)
    if measurement.count and measurement.width:
        fine = np.linspace(count[0], count[-1], 300)
        fitted = success_rate(np.log(fine), np.log(measurement.count), measurement.width)
        ax.plot(np.interp(fine, count, alpha), fitted, color=colour, lw=1.2)


def plot_capacity(
    measurements: Iterable[Measurement],
    x: str | None = None,
    *,
    level: str | None = None,
    per_weight: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The measured capacity against the parameter `x`, one series for each setting of the others.

    `x` is by default the size, or else the first parameter that varies. Each series gets a dashed line
    of theory at one level: `level`, or the best that covers all its points. ``level="none"`` draws none.
    """
    measured = [m for m in measurements if m.alpha is not None]
    if not measured:
        raise CapacitasError("No experiment has a capacity to plot yet.")
    key = parameter_named(x, measured) if x else _swept(measured)
    groups = series(measured, key)
    scale = _one_scale([m for group in groups for m in group])
    firsts = [group[0] for group in groups]
    labels = _with_settings(names(firsts, without=(key, "seed")), groups)
    # Series that differ only in how they were measured share a line of theory.
    how = [
        k for m in firsts for k in m.parameters if k.partition(".")[0] not in (*m.task["model"], "patterns")
    ]
    models = names(firsts, without=(key, "seed", "behaviour", *how))
    looks, drawn = _looks(len(groups)), set()
    ours, ax = ax is None, axes(ax)
    for group, label, model, (colour, marker) in zip(groups, labels, models, looks, strict=True):
        values = [literal(v) if isinstance(v := m.parameters[key], str) else v for m in group]
        alpha, low, high = np.array([(m.alpha, m.low, m.high) for m in group], dtype=float).T
        unit = np.array([(m.alpha_per_weight if per_weight else None) or m.alpha for m in group]) / alpha
        joined = "" if isinstance(values[0], str) else "-"
        errors = unit * [alpha - low, high - alpha]
        ax.errorbar(
            values, unit * alpha, errors, fmt=marker + joined, color=colour, capsize=3, label=literal(label)
        )
        theory = [] if level == "none" else _theory(group, level)
        loads = tuple((p.alpha_per_weight if per_weight else None) or p.alpha for p in theory)
        if theory and (*values, *loads) not in drawn:
            drawn.add((*values, *loads))
            style = "--" if joined and len(group) > 1 else "_"
            ax.plot(values, loads, style, ms=20, color=colour, label=literal(f"{model}: {theory[0].label}"))
    ticks = sorted({m.parameters[key] for group in groups for m in group}, key=str)
    if all(type(tick) is int for tick in ticks) and len(ticks) <= 12:
        if key == "size":
            ax.set_xscale("log")
            ax.minorticks_off()
        ax.set_xticks(ticks, [str(tick) for tick in ticks])
    ax.set(
        xlabel=_AXIS_NAMES.get(key, key),
        ylabel="patterns per weight" if per_weight else f"capacity α = {scale}",
    )
    _legend(ax, ours)
    return ax


def _with_settings(labels: list[str], groups: Sequence[Sequence[Measurement]]) -> list[str]:
    """Each label with the budget or test behind it, unless that varies along its series."""
    shared = [{m.settings for m in group} for group in groups]
    return [
        f"{label} ({min(one)})" if len(one) == 1 and min(one) else label
        for label, one in zip(labels, shared, strict=True)
    ]


def _swept(measurements: Sequence[Measurement]) -> str:
    keys = dict.fromkeys(key for m in measurements for key in m.parameters if key != "model")
    return next((key for key in keys if any(len(group) > 1 for group in series(measurements, key))), "size")


def _theory(group: Sequence[Measurement], level: str | None) -> list[Prediction]:
    """One level for all the points of a series, or nothing if none covers them all."""
    asked = [(*problem, m.size) for m in group if (problem := m.problem())]
    if len(asked) < len(group):
        return []
    covering = [levels(model, patterns=patterns, size=size) for model, patterns, size in asked]
    shared = [name for name in covering[0] if all(name in others for others in covering)]
    if level is None and not shared:
        return []
    chosen = [predict(model, level or shared[0], patterns=patterns, size=n) for model, patterns, n in asked]
    if level is None and "bound" in shared:
        bounds = [predict(model, "bound", patterns=patterns) for model, patterns, _ in asked]
        if any(p.exceeds(bound) for p, bound in zip(chosen, bounds, strict=True)):
            return bounds
    return chosen


def _one_scale(results: Sequence[Measurement | Prediction]) -> str:
    scales = sorted({result.scale for result in results})
    if len(scales) != 1:
        found = " and ".join(scales) or "nothing to plot"
        raise CapacitasError(
            f"A plot needs loads on one scale, and here there is {found}. Select experiments."
        )
    return scales[0]


def _looks(count: int) -> list[tuple[str, str]]:
    """A different pair of colour and marker for each series."""
    if count > _MOST_SERIES:
        raise CapacitasError(
            f"{count} series are too many for one plot. Select up to {_MOST_SERIES} with where."
        )
    return [
        (COLOURS[n % len(COLOURS)], MARKERS[(n + n // len(COLOURS)) % len(MARKERS)]) for n in range(count)
    ]


def _legend(ax: Axes, our_figure: bool) -> None:
    longest = max(map(len, ax.get_legend_handles_labels()[1]))
    legend(ax, columns=2 if longest <= 42 else 1)
    if our_figure:
        make_room(ax)
