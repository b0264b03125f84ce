"""``capacitas fit`` and ``capacitas classify``."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from capacitas.cli.output import Json, emit
from capacitas.cli.shared import ReadingOptions, class_sizes
from capacitas.core.errors import CapacitasError
from capacitas.files.options import AS_IT_IS

if TYPE_CHECKING:
    from capacitas.core.arrays import Array


def fit(
    data: Path,
    /,
    *,
    label: str,
    out: Path,
    hidden: int = 3,
    wiring: Literal["full", "tree"] = "full",
    learner: str = "anneal",
    seed: int | None = None,
    reading: ReadingOptions = AS_IT_IS,
    json: Json = False,
) -> None:
    """Train a committee classifier on a table.

    A committee is a few threshold units that vote. One is trained for each pair of classes.

    Parameters
    ----------
    data
        A text, Excel, Parquet, MATLAB or NumPy table with one example a row.
    label
        The column of classes, by name or by number from 1.
    out
        The .npz file to save the network in.
    hidden
        The odd number of units in each committee.
    wiring
        With full wiring each unit reads all columns. In a tree each reads its own block of them.
    learner
        anneal allows for wrong labels. Any other learner tries to store every row.
    seed
        Fixes the learner's random choices.
    """
    import numpy as np

    from capacitas.feedforward.fitting import fit_classifier
    from capacitas.files.reading import ARRAY_SUFFIXES, note
    from capacitas.files.tables import read_table
    from capacitas.files.writing import require_outputs

    require_outputs([out], [data])
    examples = read_table(data, reading, label=label)
    assert examples.labels is not None
    count, size = examples.inputs.shape
    sizes = class_sizes(examples.labels, data, label)
    if (
        sizes[examples.labels[0]] == 1
        and examples.label is None
        and reading.header is None
        and data.suffix.lower() not in ARRAY_SUFFIXES
    ):
        note(f"only the first row of {data} has its label. If that row is column names, say --header.")
    train = partial(fit_classifier, hidden=hidden, wiring=wiring, learner=learner)
    network = train(examples.inputs, examples.labels, seed=seed)
    replace(network, columns=examples.columns, label=examples.label, categories=examples.categories).save(out)
    held_out = None
    if len(kept := _held_out(examples.labels, network.seed)):
        inputs, labels = np.delete(examples.inputs, kept, axis=0), np.delete(examples.labels, kept)
        trial = train(inputs, labels, seed=network.seed)
        held_out = float((trial.predict(examples.inputs[kept]) == examples.labels[kept]).mean())
    facts: dict[str, Any] = {
        "rows": count,
        "inputs": size,
        "classes": network.classes.tolist(),
        "hidden": hidden,
        "wiring": wiring,
        "learner": str(network.learner),
        "training_accuracy": float((network.predict(examples.inputs) == examples.labels).mean()),
        "held_out_accuracy": held_out,
        "held_out_rows": len(kept),
        "majority_share": max(sizes.values()) / count,
        "seed": network.seed,
        "saved": str(out),
    }
    shares = ("training_accuracy", "held_out_accuracy", "majority_share")
    shown = facts | {key: "too few rows" if facts[key] is None else f"{facts[key]:.1%}" for key in shares}
    shown["classes"] = len(network.classes)
    emit("\n".join(f"{key.replace('_', ' '):19}{cell}" for key, cell in shown.items()), facts, json)


def _held_out(labels: "Array", seed: int) -> "Array":
    """A fifth of the rows of each class. A second network is fitted without them, to be scored on them."""
    import numpy as np

    order = np.random.default_rng(seed).permutation(len(labels))
    codes = np.unique(labels, return_inverse=True)[1][order]
    return np.concatenate([order[codes == code][4::5] for code in range(codes.max() + 1)])


def classify(
    network: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    reading: ReadingOptions = AS_IT_IS,
) -> None:
    """Label the rows of a table with a saved network, as CSV with one prediction a row.

    Parameters
    ----------
    network
        A file from `capacitas fit`, or a saved solution.
    data
        A table, as for fit. Columns are matched by name where both tables have names, and else by position.
    out
        The CSV file to write. By default standard output.
    """
    import pandas as pd

    from capacitas.feedforward.classifier import Classifier
    from capacitas.feedforward.solution import Solution
    from capacitas.files.reading import note
    from capacitas.files.saved import load
    from capacitas.files.tables import read_table
    from capacitas.files.writing import require_outputs, write_csv

    require_outputs([out], [network, data])
    trained = load(network)
    if not isinstance(trained, Classifier | Solution):
        raise CapacitasError(f"{network} holds a memory, not a classifier. Use capacitas recall.")
    if isinstance(trained, Classifier):
        columns, label, width, categories = trained.columns, trained.label, trained.width, trained.categories
    else:
        columns, label, width, categories = None, None, trained.size, {}
    rows = read_table(data, reading, columns=columns, width=width, categories=categories)
    if (columns is None) != (rows.columns is None):
        nameless = network if columns is None else data
        note(f"{nameless} names no columns, so they are matched by position.")
    found = pd.DataFrame({label or "prediction": trained.predict(rows.inputs)}, index=rows.rows)
    if len(rows.skipped):  # an empty prediction keeps the others beside their rows
        found = found.astype(object).reindex(found.index.union(rows.skipped.tolist()))
    write_csv(found, out)
