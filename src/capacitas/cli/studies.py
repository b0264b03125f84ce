"""``run``, ``export``, ``plot`` and ``extrapolate``."""

import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO

from cyclopts import Parameter
from pydantic import Field
from pydantic_core import to_json

import capacitas as cap
from capacitas.cli.output import Json, emit
from capacitas.cli.shared import LOCAL, Compute, Flag, Words, check_picture, save_picture
from capacitas.core.errors import CapacitasError
from capacitas.core.registry import parse_options
from capacitas.core.spec import checked
from capacitas.core.text import table, with_error
from capacitas.files.writing import atomic, escaped, require_outputs, write_csv

Where = Annotated[
    list[str] | None,
    Parameter(
        negative=(),
        help="Keep the experiments with this key=value, such as hidden=3 or hidden=[3,5]. May be repeated.",
    ),
]


def run(
    study: Path,
    /,
    *,
    results: Path | None = None,
    max_trials: int | None = None,
    dry_run: Flag = False,
    compute: Compute = LOCAL,
    json: Json = False,
) -> None:
    """Run the experiments of a study file. Running it again does only what is missing.

    Parameters
    ----------
    study
        The TOML file.
    results
        The result store, a file that keeps every trial. By default the study's name with .db.
    max_trials
        Replace each experiment's budget of trials.
    dry_run
        Check the file and list its experiments, and run nothing.
    """
    if dry_run:
        from capacitas.experiments.study import load_study

        experiments = load_study(study, max_trials).experiments
        rows = [(n, e.task.model, e.size, e.label, e.effort) for n, e in enumerate(experiments, 1)]
        document = [{**e.description, "effort": e.effort} for e in experiments]
        emit(table(["", "model", "size", "measured", "effort"], rows), document, json)
        return
    with compute.running(results or study.with_suffix(".db")) as running:
        found = cap.run(study, max_trials=max_trials, **running)
    emit(found, found.rows(), json)


def export(
    results: Path,
    /,
    *,
    out: Path | None = None,
    theory: Flag = False,
    level: Words = None,
    limits: Flag = False,
    curves: Flag = False,
    trials: Flag = False,
    where: Where = None,
    json: Json = False,
) -> None:
    """Write a store's results, one row an experiment. The study may still be running.

    Parameters
    ----------
    results
        The result store that `capacitas run` wrote.
    out
        A .csv or .json file. By default standard output.
    theory
        Add a column for each level of theory that applies.
    level
        Add a column for this level of theory, such as rs or 1rsb. May be repeated.
    limits
        Add the capacity at infinite size, for experiments that differ only in size.
    curves
        Write one row for each load that was tried, with its success rate.
    trials
        Write one row for each trial.
    """
    if out:
        require_outputs([out], [results])
        if out.suffix.lower() not in ((".json",) if json else (".csv", ".json")):
            raise CapacitasError(
                f"Cannot export to {out}. End its name in {'' if json else '.csv or '}.json."
            )
        json = out.suffix.lower() == ".json"
    if trials and (curves or where):
        raise CapacitasError("--trials writes every trial of the store. Leave out --curves and --where.")
    if (trials or curves) and (theory or level or limits):
        raise CapacitasError("--theory, --level and --limits need one row an experiment. Leave them out.")
    if trials:
        with _text_file(out) as file:
            _write_trials(results, file, json)
        return
    chosen = _selected(results, where)
    frame = chosen.curves() if curves else chosen.frame(theory=level or theory, limits=limits)
    if json:
        with _text_file(out) as file:
            print(frame.to_json(orient="records", double_precision=15), file=file)
    else:
        write_csv(frame, out)


@contextmanager
def _text_file(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
    else:
        with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            yield file


def _write_trials(results: Path, file: TextIO, json: bool) -> None:
    """Row by row, since a store may hold more trials than memory does."""
    from capacitas.experiments.trials import COLUMNS, trial_table

    with trial_table(results) as (experiments, rows):
        if json:
            file.write("[")
            for place, row in enumerate(rows):
                trial = experiments[row[0]] | dict(zip(COLUMNS, row, strict=True))
                file.write("," * (place > 0) + to_json(trial).decode())
            file.write("]\n")
            return
        # The cells that many rows share are made into safe text only once.
        starts = {
            number: tuple(cell if cell is None else str(escaped(cell)) for cell in described.values())
            for number, described in experiments.items()
        }
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(escaped, [*next(iter(experiments.values()), COLUMNS[:1]), *COLUMNS[1:]]))
        writer.writerows((*starts[row[0]], *row[1:7], escaped(row[7]), row[8]) for row in rows)


def plot(
    results: Path,
    /,
    *,
    out: Path,
    kind: Literal["capacity", "success", "basins"] = "capacity",
    x: str | None = None,
    level: Words = None,
    limits: bool = True,
    per_weight: bool | None = None,
    width: float = 8.5,
    csv: Path | None = None,
    where: Where = None,
) -> None:
    """Draw a store's results. The study may still be running.

    Parameters
    ----------
    results
        The result store that `capacitas run` wrote.
    out
        A .png, .pdf or .svg file.
    kind
        The capacity against a parameter; the success rate against the load; or basins, a memory's success
        rate over the load and the damage of its cues.
    x
        The parameter on the horizontal axis. By default the size, or else the first that varies.
    level
        The level of theory to draw, or none. May be repeated. By default the best that covers each series.
    limits
        Show the limits of infinite size, where there are three sizes or more.
    per_weight
        Count patterns per weight, not per input. By default, where wirings are mixed.
    width
        The width of the figure, in centimetres.
    csv
        Also write the numbers behind the figure to this file.
    """
    from capacitas.plots.basins import plot_basins
    from capacitas.plots.capacity import plot_capacity
    from capacitas.plots.success import plot_success

    check_picture(out, [results])
    require_outputs([out, csv], [results])
    width, chosen = checked("width", width, Annotated[float, Field(ge=4, le=60)]), _selected(results, where)
    if kind == "capacity":
        wanted = "none" if level == ["none"] else level
        save_picture(
            out,
            lambda ax: plot_capacity(chosen, x, level=wanted, limits=limits, per_weight=per_weight, ax=ax),
            width,
        )
    elif x or level or per_weight is not None or not limits:
        raise CapacitasError("--x, --level, --no-limits and --per-weight apply to --kind capacity only.")
    else:
        draw = plot_success if kind == "success" else plot_basins
        save_picture(out, lambda ax: draw(chosen, ax=ax), width)
    if csv:
        theory = level != ["none"] and (level or True)
        write_csv(chosen.frame(theory=theory, limits=limits) if kind == "capacity" else chosen.curves(), csv)


def extrapolate(
    results: Path,
    /,
    *,
    against: str = "size",
    exponent: float | None = None,
    where: Where = None,
    json: Json = False,
) -> None:
    """Extend each series of capacities to infinite size, along a line in N^-exponent.

    Parameters
    ----------
    results
        The result store that `capacitas run` wrote.
    against
        Another parameter, such as epsilon, to extend to zero along a line in its power.
    exponent
        The power of N in the fit. By default every one from 0.5 to 1 is tried, and the interval covers all.
    """
    from capacitas.experiments.results import names
    from capacitas.experiments.scaling import parameter_named, series

    chosen = [m for m in _selected(results, where) if m.stopped != "scanned"]
    if not chosen:
        raise CapacitasError(f"{results} holds only scans, which have no capacity to extrapolate.")
    key = parameter_named(against, chosen)
    groups = series(chosen, key)
    rows: list[tuple[Any, ...]] = []
    document, note = [], ""
    for name, group in zip(
        names([group[0] for group in groups], (key, "inputs_per_unit", "seed")), groups, strict=True
    ):
        try:
            limit = cap.extrapolate(group, against=key, exponent=exponent)
        except CapacitasError as refusal:
            rows.append((name, "refused", None, str(refusal)))
            document.append({"series": name, "refused": str(refusal)})
        else:
            theory = limit.theory and f"{limit.theory.alpha:.4g} ({limit.theory.kind})"
            rows.append((name, with_error(limit.alpha, limit.high - limit.alpha), theory, limit.form))
            document.append({"series": name, **asdict(limit)})
            note = limit.note
    if not note:
        raise CapacitasError(rows[0][3])
    emit(f"{table(['series', 'limit', 'theory', 'fit'], rows)}\n\n{note}", document, json)


def _selected(results: Path, where: list[str] | None) -> "cap.Results":
    wanted: dict[str, list[Any]] = {}
    for key, value in (item for text in where or () for item in parse_options(text).items()):
        wanted.setdefault(key, []).append(value)
    chosen = cap.read_results(results).where(**{key: v if len(v) > 1 else v[0] for key, v in wanted.items()})
    if not chosen:
        raise CapacitasError(f"{results} has no experiment {'that matches --where' if where else 'yet'}.")
    return chosen
