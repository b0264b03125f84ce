"""The measurements of a study, from a run or from its store."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.spec import Spec, as_text, plain
from capacitas.core.text import table
from capacitas.experiments.measurement import Measurement, as_parameter, flatten
from capacitas.experiments.scaling import parameter_named
from capacitas.experiments.store import reading

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_RESULT_COLUMNS = ("alpha", "low", "high", "trials", "alpha_per_weight", "count", "scale", "rank", "stopped")
_TRIAL_COLUMNS = ("experiment", "count", "trial", "score", "seconds", "errors", "steps", "reason", "overlap")


class Results(tuple[Measurement, ...]):
    """A tuple of measurements that prints as a table, filters, plots and turns into a frame."""

    def rows(self) -> list[dict[str, Any]]:
        """One flat dictionary an experiment, all with the same keys: parameters first, then results."""
        parameters = [measurement.parameters for measurement in self]
        blank = dict.fromkeys(key for row in parameters for key in row)
        return [
            blank
            | row
            | {key: getattr(measurement, key) for key in (*_RESULT_COLUMNS, "seed", "version", "behaviour")}
            for row, measurement in zip(parameters, self, strict=True)
        ]

    def frame(self) -> pd.DataFrame:
        """One row an experiment."""
        return _frame(self.rows())

    def where(self, **wanted: Any) -> Results:
        """The measurements with these parameters, as in ``where(hidden=[3, 5], learner="ala")``.

        A list keeps any of its values. A word that no measurement has is refused, as it may be misspelt.
        """
        kept = list(self)
        for name, value in wanted.items() if self else ():
            key = parameter_named(name, self)
            present = dict.fromkeys(m.parameters.get(key) for m in self)
            whole = (
                not isinstance(value, list | tuple | range | set | np.ndarray)
                or as_parameter(value) in present
            )
            options = [_matching(key, one, present) for one in ([value] if whole else value)]
            kept = [m for m in kept if any(option.items() <= m.parameters.items() for option in options)]
        return Results(kept)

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
                m.settings,
                f"{m.trials:,}",
                m.stopped,
            )
            for name, m in zip(names(self), self, strict=True)
        ]
        notes = [f"{name}: {note}" for name, m in zip(names(self), self, strict=True) for note in m.notes]
        grid = table(["experiment", "load", "per weight", "scale", "with", "trials", "stopped"], rows)
        return "\n".join([grid, *notes])


def _matching(key: str, value: Any, present: Collection[Any]) -> dict[str, Any]:
    """The flat parameters that a measurement must have for `key` to be `value`."""
    if isinstance(value, Spec):
        described = plain(value)
        return dict(
            flatten({"model": described.pop("name")} | described if key == "model" else {key: described})
        )
    if isinstance(value, str) and value not in present:
        raise unknown(key, value, [str(one) for one in present if one is not None])
    return {key: as_parameter(value)}


def names(measurements: Sequence[Measurement], without: Iterable[str] = ()) -> list[str]:
    """A short name for each measurement: its model, and what sets it apart from others of that model."""
    rows: list[dict[str, Any]] = [
        m.parameters | {"seed": m.seed, "behaviour": m.behaviour} for m in measurements
    ]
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
        return Results(_summaries(database, path).values())


def read_trials(path: str | PathLike[str]) -> pd.DataFrame:
    """One row a trial: its experiment's parameters, its number of patterns, and how it went."""
    import pandas as pd

    with reading(path) as database:
        database.execute("BEGIN")  # one snapshot for both queries
        summaries = _summaries(database, path)
        trials = pd.read_sql_query(
            "SELECT * FROM trials WHERE typeof(outcome) = 'real'", database, dtype={"outcome": float}
        )
    trials = trials.rename(columns={"outcome": "score"}).reindex(columns=list(_TRIAL_COLUMNS))
    trials = trials.astype({"errors": float, "steps": float, "overlap": float, "reason": object}).astype(
        {"reason": "category"}
    )
    rows = [
        {"experiment": number}
        | m.parameters
        | {"seed": m.seed, "version": m.version, "behaviour": m.behaviour}
        for number, m in summaries.items()
    ]
    if not rows:
        return trials
    experiments = _frame(rows)
    text = experiments.select_dtypes(exclude=["number", "bool"]).columns
    return experiments.astype(dict.fromkeys(text, "category")).merge(trials, on="experiment")


def _summaries(database: Any, path: str | PathLike[str]) -> dict[int, Measurement]:
    found, query = (
        {},
        "SELECT id, CAST(summary AS BLOB) FROM experiments WHERE summary IS NOT NULL ORDER BY id",
    )
    for number, summary in database.execute(query).fetchall():
        try:
            found[number] = Measurement.from_dict(json.loads(summary))
            found[number].parameters  # noqa: B018 - it reads the keys that every table needs
        except (ValueError, KeyError, TypeError, AttributeError):
            raise CapacitasError(
                f"The summary of experiment {number} in {path} is damaged. Run its study again, which "
                "rebuilds it from the stored trials."
            ) from None
    return found


def _frame(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Whole numbers stay whole where some experiments lack the parameter."""
    import pandas as pd

    frame = pd.DataFrame(rows)
    gapped = [key for key in frame if {type(row.get(str(key))) for row in rows} == {int, type(None)}]
    return frame.astype(dict.fromkeys(gapped, "Int64"))
