"""The measurements of a study, from a run or from its store."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from capacitas.core.errors import unknown
from capacitas.core.spec import Spec, as_text, plain
from capacitas.core.text import Sheet, Shown
from capacitas.experiments.measurement import Measurement, as_parameter, flatten
from capacitas.experiments.scaling import Extrapolation, parameter_named, size_limits
from capacitas.experiments.store import reading, summaries
from capacitas.experiments.theorist import Theorist

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_RESULT_COLUMNS = (
    *("alpha", "low", "high", "trials", "alpha_per_weight", "low_per_weight", "high_per_weight", "count"),
    *("width", "width_low", "width_high", "scale", "rank", "stopped", "seed", "version", "behaviour"),
)


class Results(tuple[Measurement, ...], Shown):
    """The results of a study: a tuple with one `Measurement` for each experiment. It prints as a table.

    Methods
    -------
    frame, curves
        pandas tables, with one row an experiment, or one row for each load that was tried.
    where
        The experiments with certain parameters.
    plot
        The capacity against a parameter.

    Examples
    --------
    >>> study = {"seed": 0, "experiment": [{"model": "perceptron", "size": [10, 20], "max_trials": 40}]}
    >>> results = cap.run(study, workers=1, progress=False)
    >>> results.where(size=20).frame(theory=True)[["size", "theory.rs"]].to_dict("records")
    [{'size': 20, 'theory.rs': 2.0}]
    """

    def rows(
        self, *, theory: bool | str | Iterable[str] = False, limits: bool = False
    ) -> list[dict[str, Any]]:
        """The rows of `frame`, as flat dictionaries that all have the same keys."""
        rows = [
            parameters | {key: getattr(m, key) for key in _RESULT_COLUMNS} | dict(m.figures)
            for parameters, m in zip(padded([m.parameters for m in self]), self, strict=True)
        ]
        if theory and self:
            theorist = Theorist(theory)
            rows = [row | theorist.columns(m) for row, m in zip(rows, self, strict=True)]
            theorist.refuse_unanswered(self)
        if limits:
            found = {id(m): limit for group, limit in size_limits(self) for m in group}
            rows = [row | _limit_columns(m, found.get(id(m))) for row, m in zip(rows, self, strict=True)]
        return padded(rows)

    def frame(self, *, theory: bool | str | Iterable[str] = False, limits: bool = False) -> pd.DataFrame:
        """One row an experiment: its parameters, and then its results.

        Parameters
        ----------
        theory
            Add a column for each of these levels, such as ``theory.rs``. True adds all that apply.
        limits
            Add the limit of infinite size, with its interval, wherever `extrapolate` accepts the experiments
            that differ only in size.

        Returns
        -------
        pandas.DataFrame
        """
        return as_frame(self.rows(theory=theory, limits=limits))

    def curves(self) -> pd.DataFrame:
        """One row for each load of each experiment, led by the parameters that differ between them."""
        rows = padded([m.parameters | {"seed": m.seed} for m in self])
        keys = [key for first in rows[:1] for key in first if len({row[key] for row in rows}) > 1]
        return as_frame(
            [
                {"target" if key == "success" else key: row[key] for key in keys} | vars(point)
                for row, m in zip(rows, self, strict=True)
                for point in m.points
            ]
        ).dropna(axis=1, how="all")

    def where(self, **wanted: Any) -> Results:
        """The measurements with these parameters, as in ``where(hidden=[3, 5], learner="ala")``.

        A list keeps any of its values. A word that no measurement has is refused, as it may be misspelt.
        """
        kept = list(self)
        for name, value in wanted.items() if self else ():
            key = parameter_named(name, self)
            present = dict.fromkeys(m.parameters.get(key) for m in self)
            value = list(value) if isinstance(value, set | range) else value
            whole = not isinstance(value, list | tuple | np.ndarray) or as_parameter(value) in present
            options = [_matching(key, one, present) for one in ([value] if whole else value)]
            kept = [m for m in kept if any(option.items() <= m.parameters.items() for option in options)]
        return type(self)(kept)

    def plot(self, x: str | None = None, **options: Any) -> Axes:
        """Draw the capacity against the parameter `x`, with the theory. See `plot_capacity`."""
        from capacitas.plots.capacity import plot_capacity

        return plot_capacity(self, x, **options)

    def sheet(self) -> Sheet:
        per_weight = any(m.alpha_per_weight not in (None, m.alpha) for m in self)
        rows = [
            (
                name,
                m.estimate(),
                m.estimate(per_weight=True) if per_weight and m.alpha_per_weight else None,
                None if m.scale == "p/N" else f"{m.scale}, p={m.count or 0:,.1f}",
                m.conditions,
                f"{m.trials:,}",
                m.stopped,
            )
            for name, m in zip(names(self), self, strict=True)
        ]
        notes = [f"{row[0]}: {note}" for row, m in zip(rows, self, strict=True) for note in m.notes]
        if seeds := " or ".join(dict.fromkeys(str(m.seed) for m in self)):
            notes.insert(0, f"± gives a 95% interval. Seed {seeds}.")
        return Sheet(["experiment", "load", "per weight", "scale", "with", "trials", "stopped"], rows, notes)

    def __str__(self) -> str:
        return str(self.sheet())

    def __repr__(self) -> str:
        models = ", ".join(dict.fromkeys(m.parameters["model"] for m in self)) or "nothing"
        return f"{type(self).__name__}({len(self):,} experiment{'s' * (len(self) != 1)} on {models})"


class Scan(Results):
    """What `scan` found: a tuple with one `Measurement` for each curve, whose `points` are the loads.

    It prints as a table.

    Methods
    -------
    frame
        A pandas table with one row a load.
    where
        The curves with certain parameters.
    plot
        The success rate against the load, or a memory's basins.

    Examples
    --------
    >>> found = cap.scan(cap.Perceptron(), 10, counts=[10, 60], trials=20, seed=0, workers=1, progress=False)
    >>> found.frame().success.tolist()
    [1.0, 0.0]
    """

    def frame(self) -> pd.DataFrame:  # type: ignore[override]
        """One row a load: ``alpha``, ``count``, ``trials``, ``success``, ``low``, ``high``, and the means of
        the ``errors`` left, the ``steps`` taken and, for a memory, the final ``overlap``."""
        return self.curves()

    def plot(self, ax: Axes | None = None) -> Axes:  # type: ignore[override]
        """Draw the success rate against the load, or the basins if only the damage of the cues varies."""
        from capacitas.plots.basins import damage_of, plot_basins
        from capacitas.plots.success import plot_success

        return plot_basins(self, ax=ax) if len(self) > 3 and damage_of(self) else plot_success(self, ax=ax)

    def sheet(self) -> Sheet:
        rows = [
            (
                name * (len(self) > 1),
                f"{p.alpha:.4g}",
                f"{p.count:,}",
                f"{p.success:.3f}",
                f"{p.low:.3f} to {p.high:.3f}",
                *(
                    value if value is None else f"{value:{form}}"
                    for value, form in ((p.errors, ",.2f"), (p.steps, ",.1f"), (p.overlap, ".3f"))
                ),
            )
            for name, m in zip(names(self), self, strict=True)
            for p in m.points
        ]
        header = ["", "load", "patterns", "success", "95% interval", "errors", "steps", "overlap"]
        # Of what set the numbers, the rows name whatever differs between them.
        words = [f"{m.label}, N={m.size}, {m.settings}, seed {m.seed}".split(", ") for m in self]
        shared = (
            [word for word in words[0] if word and all(word in others for others in words)] if self else []
        )
        trials = " or ".join(dict.fromkeys(f"{p.trials:,}" for m in self for p in m.points))
        notes = [f"{trials} trials a load: {', '.join(shared)}.", *(note for m in self for note in m.notes)]
        return Sheet(header, rows, list(dict.fromkeys(notes)))


def _limit_columns(measurement: Measurement, limit: Extrapolation | None) -> dict[str, float | None]:
    values = {"limit": limit.alpha, "limit_low": limit.low, "limit_high": limit.high} if limit else {}
    columns: dict[str, float | None] = dict.fromkeys(("limit", "limit_low", "limit_high")) | values
    return columns | {f"{key}_per_weight": measurement.per_weight(value) for key, value in columns.items()}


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
    """Read the measurements in a result store, without running anything.

    The study may still be running. Each of its experiments then has its latest estimate.

    Parameters
    ----------
    path
        The result store: the file that `results` named in `measure`, `scan`, `compare` or `run`.

    Returns
    -------
    Results
        One measurement for each search or scan.

    Examples
    --------
    >>> _ = cap.measure(cap.Perceptron(), 10, max_trials=40, results="a.db", workers=1, progress=False)
    >>> [result.size for result in cap.read_results("a.db")]
    [10]
    """
    with reading(path) as database:
        return Results(measurement for _, measurement in summaries(database, path))


def padded(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The rows with the same keys in the same order. A key that a row lacks is None."""
    blank = dict.fromkeys(key for row in rows for key in row)
    return [blank | row for row in rows]


def as_frame(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Whole numbers stay whole where some experiments lack the parameter."""
    import pandas as pd

    frame = pd.DataFrame(rows)
    gapped = [key for key in frame if {type(row.get(str(key))) for row in rows} == {int, type(None)}]
    return frame.astype(dict.fromkeys(gapped, "Int64"))
