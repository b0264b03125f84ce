"""The measurements of a study, from a run or from its store."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from capacitas.core.spec import as_text
from capacitas.core.text import table
from capacitas.experiments.measurement import Measurement, as_parameter
from capacitas.experiments.scaling import parameter_named
from capacitas.experiments.store import reading

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_RESULT_COLUMNS = ("alpha", "low", "high", "trials", "alpha_per_weight", "count", "scale", "rank", "stopped")


class Results(tuple[Measurement, ...]):
    """A tuple of measurements that prints as a table, filters, plots and turns into a frame."""

    def rows(self) -> list[dict[str, Any]]:
        """One flat dictionary an experiment, all with the same keys: parameters first, then results."""
        parameters = [measurement.parameters for measurement in self]
        blank = dict.fromkeys(key for row in parameters for key in row)
        return [
            blank | row | {key: getattr(measurement, key) for key in (*_RESULT_COLUMNS, "seed", "version")}
            for row, measurement in zip(parameters, self, strict=True)
        ]

    def frame(self) -> pd.DataFrame:
        """One row an experiment."""
        return _frame(self.rows())

    def where(self, **wanted: Any) -> Results:
        """The measurements with these parameters, as in ``where(hidden=3, learner="ala")``."""
        keys = {parameter_named(name, self): as_parameter(value) for name, value in wanted.items()}
        return Results(m for m in self if all(m.parameters.get(key) == keys[key] for key in keys))

    def plot(
        self,
        x: str | None = None,
        *,
        level: str | None = None,
        per_weight: bool = False,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the capacity against the parameter `x`, with the theory. See `plot_capacity`."""
        from capacitas.plots.capacity import plot_capacity

        return plot_capacity(self, x, level=level, per_weight=per_weight, ax=ax)

    def __str__(self) -> str:
        per_weight = any(m.alpha_per_weight not in (None, m.alpha) for m in self)
        rows = [
            (
                name,
                m.estimate(),
                m.estimate(per_weight=True) if per_weight and m.alpha_per_weight else None,
                None if m.scale == "p/N" else f"{m.scale}, p={m.count or 0:,.1f}",
                f"{m.trials:,}",
                m.stopped,
            )
            for name, m in zip(names(self), self, strict=True)
        ]
        return table(["experiment", "load", "per weight", "scale", "trials", "stopped"], rows)


def names(measurements: Sequence[Measurement], without: Iterable[str] = ()) -> list[str]:
    """A short name for each measurement: its model, and what sets it apart from others of that model."""
    rows: list[dict[str, Any]] = [m.parameters | {"seed": m.seed, "version": m.version} for m in measurements]
    seen: defaultdict[tuple[str, str], set[Any]] = defaultdict(set)
    keys = {key for row in rows for key in row} - set(without)
    for row, key in itertools.product(rows, keys):
        # An option that only some learners or neurons have sets nothing apart unless it varies itself.
        if key in row or "." not in key:
            seen[row["model"], key].add(row.get(key))
    return [
        " ".join(
            [row["model"], *(f"{k}={as_text(v)}" for k, v in row.items() if len(seen[row["model"], k]) > 1)]
        )
        for row in rows
    ]


def read_results(path: str | PathLike[str]) -> Results:
    """The measurements in a result store. Those of a running study stand as of their last round."""
    with reading(path) as database:
        return Results(_summaries(database).values())


def read_trials(path: str | PathLike[str]) -> pd.DataFrame:
    """One row a trial: its experiment's parameters, its number of patterns, its score and its seconds."""
    import pandas as pd

    with reading(path) as database:
        database.execute("BEGIN")  # one snapshot for both queries
        summaries = _summaries(database)
        trials = pd.read_sql_query(
            "SELECT experiment, count, trial, outcome AS score, seconds FROM trials "
            "WHERE typeof(outcome) = 'real'",
            database,
        )
    rows = [
        {"experiment": number} | m.parameters | {"seed": m.seed, "version": m.version}
        for number, m in summaries.items()
    ]
    if not rows:
        return trials
    experiments = _frame(rows)
    text = experiments.select_dtypes(exclude=["number", "bool"]).columns
    return experiments.astype(dict.fromkeys(text, "category")).merge(trials, on="experiment")


def _summaries(database: Any) -> dict[int, Measurement]:
    rows = database.execute("SELECT id, summary FROM experiments WHERE summary IS NOT NULL ORDER BY id")
    return {number: Measurement.from_dict(json.loads(summary)) for number, summary in rows.fetchall()}


def _frame(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Whole numbers stay whole where some experiments lack the parameter."""
    import pandas as pd

    frame = pd.DataFrame(rows)
    gapped = [key for key in frame if {type(row.get(str(key))) for row in rows} == {int, type(None)}]
    return frame.astype(dict.fromkeys(gapped, "Int64"))
