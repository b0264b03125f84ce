"""Predictions and measurements as one table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from capacitas.core.text import Sheet
from capacitas.core.theory import Prediction

if TYPE_CHECKING:
    from capacitas.experiments.measurement import Measurement


def side_by_side(predictions: Sequence[Prediction], measurements: Sequence[Measurement]) -> Sheet:
    results: list[Prediction | Measurement] = [*predictions, *measurements]
    scales = " or ".join(dict.fromkeys(result.scale for result in results))
    per_weight = any(result.alpha_per_weight not in (None, result.alpha) for result in results)
    counted = scales != "p/N" or any(m.rank is not None or m.success != 0.5 for m in measurements)
    units = list(dict.fromkeys(key for m in measurements for key in m.figures))
    rows = []
    for result in results:
        name, load, weight_load, basis, scope = _cells(result)
        count = f"{result.count:,.1f}" if result.count and counted else ""
        figures = result.order_parameters if isinstance(result, Prediction) else result.figures
        others = (f"{figures[key]:#.3g}" if key in figures else "" for key in units)
        weight_load *= bool(per_weight and result.alpha_per_weight)
        rows.append((name, load, weight_load, count, *others, basis, scope))
    words = (key.replace("_", " ") for key in units)
    header = ["", f"load {scales}", "per weight", "patterns", *words, "basis", "for"]
    return Sheet(header, rows, list(_notes(measurements)))


def _notes(measurements: Sequence[Measurement]) -> Iterator[str]:
    if measurements:
        reached = all(m.stopped == "precision" for m in measurements)
        stop = "Each search reached the precision. " if reached else ""
        yield f"± gives a 95% interval. {stop}Seed {measurements[0].seed}."
    for m in measurements:
        if m.rank is not None:
            rows = m.task["data"]["rows"]
            yield f"The data has rank {m.rank} above its rounding, in {rows:,} rows of {m.size} columns."
        for note in (*m.notes, *[m.message] * (m.stopped not in ("precision", "scanned"))):
            yield f"{m.label[0].upper()}{m.label[1:]}: {note}"


def _cells(result: Prediction | Measurement) -> tuple[str, ...]:
    if isinstance(result, Prediction):
        loads = f"{result.alpha:#.4g}", f"{result.alpha_per_weight or 0:#.4g}"
        return result.label, *loads, result.kind, result.scope
    loads = result.estimate(), result.estimate(per_weight=True)
    return (
        f"measured, {result.label}",
        *loads,
        f"N={result.size}, {result.trials:,} trials",
        result.conditions,
    )
