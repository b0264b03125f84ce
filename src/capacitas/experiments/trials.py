"""Reading the single trials of a result store."""

from __future__ import annotations

import sqlite3
from collections.abc import Container, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any

from capacitas.experiments.results import as_frame, padded
from capacitas.experiments.store import TrialRow, reading, summaries

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("experiment", "count", "trial", "score", "seconds", "errors", "steps", "reason", "overlap")

# Each page is a read of its own, so that a slow reader never holds up a run that writes to the store.
_PAGE = """
SELECT * FROM trials WHERE (experiment, count, trial) > (?, ?, ?) AND typeof(outcome) = 'real'
ORDER BY experiment, count, trial LIMIT 5000
"""


@contextmanager
def trial_table(path: str | PathLike[str]) -> Iterator[tuple[dict[int, dict[str, Any]], Iterator[TrialRow]]]:
    """The columns that describe each experiment, by its number, and a stream of rows of `COLUMNS`."""
    with reading(path) as database:
        rows = padded(
            [
                {"experiment": number}
                | {key: value for key, value in m.parameters.items() if key != "success"}
                | {"seed": m.seed, "version": m.version, "behaviour": m.behaviour}
                for number, m in dict(summaries(database, path)).items()
            ]
        )
        experiments = {row["experiment"]: row for row in rows}
        yield experiments, _rows(database, experiments)


def _rows(database: sqlite3.Connection, experiments: Container[int]) -> Iterator[TrialRow]:
    last = (0, 0, 0)
    while page := database.execute(_PAGE, last).fetchall():
        last, absent = page[-1][:3], (None,) * (len(COLUMNS) - len(page[0]))  # format 1 has fewer columns
        yield from (row + absent for row in page if row[0] in experiments)


def read_trials(path: str | PathLike[str]) -> pd.DataFrame:
    """Every trial of the searches and scans in a result store, as a table.

    The whole table is held in memory. ``capacitas export --trials`` writes a store of any size.

    Parameters
    ----------
    path
        The result store: the file that `results` named in `measure`, `scan`, `compare` or `run`.

    Returns
    -------
    pandas.DataFrame
        One row a trial. The parameters of its experiment come first. Then ``count`` is its number of
        patterns, ``trial`` its index among those with that count, ``score`` its success from 0 to 1, and
        ``seconds`` its time. ``errors``, ``steps``, ``reason`` and ``overlap`` say how it ended.

    Examples
    --------
    >>> _ = cap.measure(cap.Perceptron(), 10, max_trials=40, results="a.db", workers=1, progress=False)
    >>> len(cap.read_trials("a.db"))
    40
    """
    import pandas as pd

    with trial_table(path) as (experiments, rows):
        trials = pd.DataFrame(rows, columns=COLUMNS)
    if not experiments:
        return trials
    trials = trials.astype({"errors": float, "steps": float, "overlap": float, "reason": "category"})
    described = as_frame(list(experiments.values()))
    text = described.select_dtypes(exclude=["number", "bool"]).columns
    return described.astype(dict.fromkeys(text, "category")).merge(trials, on="experiment")
