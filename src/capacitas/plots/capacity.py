"""Capacity against a swept parameter: measured, extrapolated and in theory."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from capacitas.core.errors import CapacitasError
from capacitas.core.spec import as_text
from capacitas.experiments.measurement import Measurement
from capacitas.experiments.scaling import Extrapolation, parameter_named, series, size_limits
from capacitas.experiments.theorist import Theorist, question_of
from capacitas.plots.naming import axis_name, describe, level_name, one_scale
from capacitas.plots.style import DASHES, GREY, axes, legend, literal, looks

_SIZES = ("size", "inputs_per_unit")
_THEORY_POINTS = 25
_BARS: dict[str, Any] = {"ms": 3.5, "elinewidth": 0.8, "capsize": 1.5, "markeredgewidth": 0.8}


def plot_capacity(
    measurements: Iterable[Measurement],
    x: str | None = None,
    *,
    level: str | Iterable[str] | None = None,
    limits: bool = True,
    per_weight: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The capacity against a parameter, one series for each setting of the others.

    Filled symbols are measured, open ones are limits of infinite size, and lines are theory.

    Parameters
    ----------
    measurements
        Results of `run`, `read_results` or `measure`.
    x
        The parameter on the horizontal axis. By default the size, or else the first that varies.
    level
        The level of theory to draw, several, or ``"none"``. By default, for each series, the best that covers
        all its points. A line holds one level throughout, and is left out where that does not apply.
    limits
        Whether to show the limit of infinite size, for each setting that `extrapolate` accepts. If there is
        one, and `x` is not the size, only the largest size of each setting is drawn.
    per_weight
        Count patterns for each weight, not for each input. By default, where wirings are mixed.
    ax
        Where to draw. By default a new figure, 8.5 cm wide.

    Returns
    -------
    matplotlib.axes.Axes
        Save the figure with ``ax.figure.savefig(path)``.

    Examples
    --------
    >>> table = {"model": "perceptron", "margin": [0, 0.5, 1], "size": 20, "precision": "10%"}
    >>> results = cap.run({"seed": 0, "experiment": [table]}, workers=1, progress=False)
    >>> cap.plot_capacity(results, "margin", level=["rs", "bound"]).figure.savefig("margins.svg")
    """
    measured = [m for m in measurements if m.alpha is not None]
    if not measured:
        raise CapacitasError("No experiment has a capacity to plot yet.")
    key = parameter_named(x, measured) if x else _swept(measured)
    by_size = list(size_limits(measured)) if limits else []
    found = [(group, limit) for group, limit in by_size if limit]
    if found and key not in _SIZES:
        measured = [group[-1] for group, _ in by_size]
    groups, limit_of = _joined(series(measured, key), key), {id(group[-1]): limit for group, limit in found}
    scale = one_scale(m for group in groups for m in group)
    if per_weight is None:
        per_weight = len({m.parameters.get("wiring") for m in measured} - {None}) > 1
    title, labels = describe(groups, (key, *_SIZES * (key in _SIZES)))
    ax, styles = axes(ax), looks(len(groups))
    ticks = sorted({m.parameters[key] for group in groups for m in group}, key=str)
    infinity = 2.5 * max(ticks) if found and key in _SIZES else None
    handles = [
        _draw_series(ax, group, key, limit_of, infinity, per_weight, label, look)
        for group, label, look in zip(groups, labels, styles, strict=True)
    ]
    if found:
        handles.append(Line2D([], [], ls="none", marker="o", ms=3.5, mfc="white", color=GREY, label="N → ∞"))
    if level != "none":
        handles += _draw_theory(ax, groups, styles, key, infinity, Theorist(level or True), per_weight)
    _label_x(ax, key, ticks, infinity)
    ax.set_ylabel("patterns per weight" if per_weight else f"capacity α = {scale}")
    legend(ax, title=title, handles=handles)
    return ax


def _swept(measurements: Sequence[Measurement]) -> str:
    keys = dict.fromkeys(key for m in measurements for key in m.parameters if key != "model")
    return next((key for key in keys if any(len(group) > 1 for group in series(measurements, key))), "size")


def _joined(groups: list[list[Measurement]], key: str) -> list[list[Measurement]]:
    """Series that only hand over from one learner to another, as the default does at margin 0, are one."""
    joined: list[list[Measurement]] = []

    def others(measurement: Measurement) -> dict[str, Any]:
        return {k: v for k, v in measurement.parameters.items() if k != key and not k.startswith("learner")}

    for group in groups:
        values = {m.parameters[key] for m in group}
        partners = (
            one for one in joined if others(one[0]) == others(group[0]) and one[0].label != group[0].label
        )
        if partner := next((one for one in partners if not values & {m.parameters[key] for m in one}), None):
            partner[:] = sorted(partner + group, key=lambda m: m.parameters[key])
        else:
            joined.append(list(group))
    return joined


def _draw_series(
    ax: Axes,
    group: Sequence[Measurement],
    key: str,
    limit_of: dict[int, Extrapolation],
    infinity: float | None,
    per_weight: bool,
    label: str,
    look: dict[str, Any],
) -> Any:
    def bars(rows: Sequence[tuple[Any, Measurement, Any]], **style: Any) -> Any:
        values = np.array([(one.alpha, one.low, one.high) for _, _, one in rows])
        alpha, low, high = values.T * [(per_weight and m.per_weight(1.0)) or 1.0 for _, m, _ in rows]
        return ax.errorbar(
            [row[0] for row in rows], alpha, [alpha - low, high - alpha], ls="none", **_BARS, **look, **style
        )

    if limits := [(infinity or _place(m, key), m, limit_of[id(m)]) for m in group if id(m) in limit_of]:
        bars(limits, mfc="white")
    return bars([(_place(m, key), m, m) for m in group], label=label)


def _place(measurement: Measurement, key: str) -> Any:
    value = measurement.parameters[key]
    return literal(as_text(value)) if isinstance(value, str | bool) else value


def _draw_theory(
    ax: Axes,
    groups: Sequence[Sequence[Measurement]],
    styles: Sequence[dict[str, Any]],
    key: str,
    infinity: float | None,
    theorist: Theorist,
    per_weight: bool,
) -> list[Line2D]:
    """The lines, and one entry of the legend for each level. Series with one theory share a grey line."""
    keys: dict[str, Line2D] = {}
    drawn: dict[Any, Line2D] = {}
    for group, look in zip(groups, styles, strict=True):
        measured = [question for m in group if (question := question_of(m))]
        between = _between([*(m.parameters[key] for m in group), *([infinity] if infinity else [])], key)
        questions = {_place(m, key): question_of(m) for m in group}
        questions |= {
            value: question_of(group[0], {key: value}) for value in between if value not in questions
        }
        places = [place for place in (sorted(questions) if between else questions) if questions[place]]
        for level in theorist.levels_for(measured):
            found = [theorist.predict(question, level) for place in places if (question := questions[place])]
            if not (first := next(filter(None, found), None)):
                continue
            loads = [((per_weight and p.alpha_per_weight) or p.alpha) if p else np.nan for p in found]
            turn = [*keys, level].index(level)
            style: dict[str, Any] = {"ls": DASHES[turn % len(DASHES)], "lw": 1}
            if not between:
                style = {"ls": "none", "marker": "_x+1"[turn % 4], "ms": 9}
            keys[level] = Line2D([], [], color=GREY, label=literal(level_name(first)), **style)
            if (shape := (level, str(places), str(np.round(loads, 9)))) in drawn:
                drawn[shape].set_color(GREY)
            else:
                (drawn[shape],) = ax.plot(places, loads, color=look["color"], zorder=1, **style)
    theorist.refuse_unanswered(m for group in groups for m in group)
    return list(keys.values())


def _between(values: Sequence[Any], key: str) -> list[Any]:
    """Where to evaluate theory for a continuous line: nowhere if the parameter is no number."""
    low, high = values[0], values[-1]
    if isinstance(low, str | bool) or low == high:
        return []
    if key in _SIZES:
        return [round(size) for size in np.geomspace(low, high, 5)]
    if isinstance(low, int):
        return list(range(low, high + 1, 1 + (high - low) // (2 * _THEORY_POINTS)))
    return [round(float(value), 12) for value in np.linspace(low, high, _THEORY_POINTS)]


def _label_x(ax: Axes, key: str, ticks: list[Any], infinity: float | None) -> None:
    ax.set_xlabel(literal(axis_name(key)))
    if any(type(tick) is float for tick in ticks):
        ax.locator_params(axis="x", nbins=6)
    elif all(type(tick) is int for tick in ticks) and (len(ticks) <= 10 or key in _SIZES):
        ticks = sorted(ticks)[:: -(1 + (len(ticks) - 1) // 7)] if key in _SIZES else ticks
        if key in _SIZES:
            ax.set_xscale("log")
            ax.minorticks_off()
        beyond = [infinity] if infinity else []
        ax.set_xticks([*ticks, *beyond], [*map(str, ticks), *["∞"] * len(beyond)])
