"""Words for legends and axes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from capacitas.core.errors import CapacitasError
from capacitas.core.spec import as_text
from capacitas.core.theory import Prediction
from capacitas.experiments.measurement import Measurement
from capacitas.plots.style import literal

_SYMBOLS = {"size": "N", "hidden": "K", "inputs_per_unit": "n", "temperature": "T"}
_AXES = {
    "size": "size N",
    "hidden": "hidden units K",
    "inputs_per_unit": "inputs a unit, n",
    "temperature": "temperature T",
}
_ALWAYS_NAMED = ("model", "hidden", "wiring", "size", "inputs_per_unit", "learner")
_LEVELS = {"rs": "RS", "full-rsb": "full RSB", "bound": "bound"}


def axis_name(key: str) -> str:
    return _AXES.get(key, key.removeprefix("patterns.").replace("_", " ").replace(".", " "))


def level_name(prediction: Prediction) -> str:
    """The short name that readers of this field know."""
    level = prediction.level
    name = _LEVELS.get(level, level.upper() if level.endswith("rsb") else prediction.title.partition(",")[0])
    return name + "".join(prediction.title.partition(",")[1:])


def describe(groups: Sequence[Sequence[Measurement]], without: Collection[str] = ()) -> tuple[str, list[str]]:
    """What all series share, as a title, and what sets each apart. No keys `without` are named."""
    rows = [{key: _values(group, key) for m in group for key in m.parameters} for group in groups]
    keys = [key for key in dict.fromkeys(key for row in rows for key in row) if key not in without]
    if all("inputs_per_unit" in row for row in rows):
        keys = [key for key in keys if key != "size"]
    # An option that only some learners or neurons have sets nothing apart unless it varies itself.
    varying = [key for key in keys if len({row.get(key) for row in rows if key in row or "." not in key}) > 1]
    budgets = [tuple(dict.fromkeys(m.conditions for m in group)) for group in groups]
    # The budget or the test is named whole, unless its own parameters vary.
    shared = len(set(budgets)) == 1 and len(budgets[0]) == 1
    title = [
        _phrase(key, rows[0][key])
        for key in keys
        if key in _ALWAYS_NAMED and key not in varying and key in rows[0]
    ]
    labels = []
    for row, budget in zip(rows, budgets, strict=True):
        words = [
            _phrase(key, row[key])
            for key in varying
            if key in row and (key != "learner.steps" or len(budget) > 1)
        ]
        said = any(key in ("flip", "hide", "min_overlap", "success") for key in varying)
        words += budget if not (shared or said or len(budget) > 1) else ()
        labels.append(", ".join(filter(None, words)) or "measured")
    if len(set(labels)) < len(labels):
        labels = [f"{label} ({n})" for n, label in enumerate(labels, 1)]
    title += budgets[0] if shared else ()
    return literal(", ".join(filter(None, title))), [literal(label) for label in labels]


def one_scale(results: Iterable[Measurement | Prediction]) -> str:
    scales = sorted({result.scale for result in results})
    if len(scales) != 1:
        found = " and ".join(scales) or "nothing to plot"
        raise CapacitasError(
            f"A plot needs loads on one scale, and here there is {found}. Select experiments."
        )
    return scales[0]


def _values(group: Sequence[Measurement], key: str) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(m.parameters[key] for m in group if key in m.parameters))


def _phrase(key: str, values: tuple[Any, ...]) -> str:
    text = " / ".join(map(as_text, values))
    if key in ("data.digest", "data.rows", "data.columns"):
        return f"data {text[:4]}" if key == "data.digest" else ""
    if isinstance(values[0], str):
        return {"full": "full wiring"}.get(text, text) if key in _ALWAYS_NAMED else f"{text} {axis_name(key)}"
    return f"{_SYMBOLS.get(key, key.rpartition('.')[2].replace('_', ' '))} = {text}"
