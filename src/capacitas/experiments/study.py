"""Study files: a seed, and tables of settings whose lists span grids of experiments."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from capacitas.core.covariance import CovarianceMatrix
from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.model import MODELS, Model, Task
from capacitas.core.patterns import Dataset, Patterns
from capacitas.core.seeds import settle_seed
from capacitas.experiments.capacity_job import Experiment
from capacitas.experiments.experiment import build_task, task_options
from capacitas.experiments.grid import MAX_EXPERIMENTS, alternatives, expand, grid_size
from capacitas.experiments.scan_job import Sweep
from capacitas.files.options import Reading, with_keys

_MAX_BYTES = 10**7
_SHARED_KEYS = ("model", "size", "inputs_per_unit", "patterns", "data")
_SEARCH_KEYS, _SCAN_KEYS = ("precision", "max_trials", "success"), ("alphas", "counts", "trials")


@dataclass(frozen=True)
class Study:
    seed: int | None
    experiments: Sequence[Experiment | Sweep]


def load_study(source: str | PathLike[str] | Mapping[str, Any], max_trials: int | None = None) -> Study:
    """Check a whole study, from a TOML file or the same structure in Python.

    `max_trials` replaces the budget of every experiment.
    """
    if isinstance(source, Mapping):
        return _Reader(source, Path(), "The study", [], max_trials).study()
    path = Path(source)
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise CapacitasError(f"{path} is over {_MAX_BYTES // 10**6} MB, too large for a study file.")
        text = path.read_text(encoding="utf-8-sig")
        content = tomllib.loads(text)
    except OSError as error:
        raise CapacitasError(f"Cannot read the study file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise CapacitasError(f"{path} is not UTF-8 text, which TOML requires. Save it as UTF-8.") from None
    except RecursionError:
        raise CapacitasError(f"{path} nests its lists or tables too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        raise CapacitasError(f"{path} is not valid TOML: {error}.") from None
    return _Reader(content, path.parent, str(path), text.split("\n"), max_trials).study()


@dataclass
class _Reader:
    content: Mapping[str, Any]
    folder: Path
    name: str
    lines: Sequence[str]
    max_trials: int | None

    def study(self) -> Study:
        number = 0
        found: dict[tuple[str, str, str], Experiment | Sweep] = {}
        try:
            seed, tables = self._outline()
            total = 0
            for number, table in enumerate(tables, 1):
                tables[number - 1] = table = self._with_covariances(table)
                total += sum(grid_size(part, lists) for _, part, lists in _by_model(table))
                if total > MAX_EXPERIMENTS:
                    raise CapacitasError(
                        f"This brings the study to {total:,} experiments, and the limit is "
                        f"{MAX_EXPERIMENTS:,}. Split it into several files."
                    )
            for number, table in enumerate(tables, 1):  # noqa: B007
                for experiment in self._experiments(table):
                    key = experiment.identity.stream, experiment.identity.behaviour, experiment.question
                    found[key] = _merged(found.get(key), experiment)
        except RecursionError:
            raise CapacitasError(f"{self._place(number, None)}: its tables are nested too deeply.") from None
        except CapacitasError as error:
            raise CapacitasError(f"{self._place(number, error.key)}: {with_keys(str(error))}") from None
        return Study(seed, list(found.values()))

    def _outline(self) -> tuple[int | None, list[Mapping[str, Any]]]:
        for key in self.content:
            if key not in ("seed", "experiment"):
                raise unknown("key", key, ("seed", "experiment"))
        tables, seed = self.content.get("experiment"), self.content.get("seed")
        if not (isinstance(tables, list) and tables and all(isinstance(table, Mapping) for table in tables)):
            raise CapacitasError("A study needs one or more [[experiment]] tables, with double brackets.")
        return None if seed is None else settle_seed(seed), list(tables)

    def _experiments(self, table: Mapping[str, Any]) -> Iterator[Experiment | Sweep]:
        datasets: dict[tuple[str, Reading], Dataset] = {}
        for kind, part, lists in _by_model(table):
            options = task_options(kind)
            known = [
                *_SHARED_KEYS,
                *_SEARCH_KEYS,
                *_SCAN_KEYS,
                *kind.defaults(),
                *options,
                *Reading.defaults(),
            ]
            for key in part:
                if key not in known:
                    raise unknown(f"key for a {kind.name}", key, known)
            for point in expand(part, lists):
                patterns, file = point.get("patterns"), point.get("data")
                build = kind.build if file is None else kind.build_for_table
                model = build({key: point[key] for key in kind.defaults() if key in point})
                if file is not None and not isinstance(file, str | PathLike):
                    raise CapacitasError(f"data must be the path of a table, not {file!r}.", "data")
                reading = Reading.from_keys(point)
                if file is None:
                    if not (isinstance(patterns, Mapping) and patterns.get("covariance")):
                        reading.refuse("an experiment without data or a covariance")
                elif (str(file), reading) not in datasets:
                    from capacitas.files.tables import read_inputs

                    datasets[str(file), reading] = Dataset(read_inputs(self.folder / file, reading))
                task = build_task(
                    model,
                    Patterns.build(patterns) if isinstance(patterns, Mapping) else patterns,
                    None if file is None else datasets[str(file), reading],
                    {key: point[key] for key in options if key in point},
                )
                yield self._job(task, point)

    def _job(self, task: Task, point: Mapping[str, Any]) -> Experiment | Sweep:
        scanning, searching = (
            {key: point[key] for key in keys if key in point} for keys in (_SCAN_KEYS, _SEARCH_KEYS)
        )
        size, per_unit = point.get("size"), point.get("inputs_per_unit")
        if not scanning:
            budget = {} if self.max_trials is None else {"max_trials": self.max_trials}
            return Experiment(task, size, inputs_per_unit=per_unit, **searching | budget)
        if searching:
            key = next(iter(searching))
            raise CapacitasError(
                f"{key} is for a search, and {next(iter(scanning))} for a scan. Use two tables.", key
            )
        return Sweep(task, size, inputs_per_unit=per_unit, **scanning)

    def _with_covariances(self, table: Mapping[str, Any]) -> Mapping[str, Any]:
        """Each covariance read and checked once, and no longer a list that would span a grid."""

        def checked(given: Any) -> CovarianceMatrix:
            from capacitas.files.tables import read_inputs

            if isinstance(given, str | PathLike):
                given = read_inputs(self.folder / given, Reading.from_keys(table))
            return CovarianceMatrix(given)

        def converted(patterns: Any) -> Any:
            if not isinstance(patterns, Mapping) or (given := patterns.get("covariance")) is None:
                return patterns
            several = isinstance(given, list) and all(
                isinstance(one, str | np.ndarray) and np.ndim(one) != 1 for one in given
            )
            return {**patterns, "covariance": [checked(one) for one in (given if several else [given])]}

        try:
            return {
                **table,
                "patterns": [converted(one) for one in alternatives("patterns", table.get("patterns"))],
            }
        except CapacitasError as error:
            error.key = error.key or "covariance"
            raise

    def _place(self, number: int, key: str | None) -> str:
        """The file, the experiment, and the line that sets `key`, or else the experiment's first."""
        starts = [n for n, line in enumerate(self.lines) if re.match(r"\s*\[\[\s*experiment\s*]]", line)]
        edges = [0, *starts, len(self.lines)]
        where = f", experiment {number}" if number else ""
        if not self.lines or number + 1 >= len(edges):
            return self.name + where
        sets = re.compile(rf"[^#]*(?<![\w-]){re.escape(key or '')}[\"']?\s*(=|]+\s*$)")
        lines = range(edges[number], edges[number + 1] if number else len(self.lines))
        line = next(
            (n for n in lines if key and sets.match(self.lines[n])), edges[number] if number else None
        )
        return self.name + ("" if line is None else f", line {line + 1}") + where


def _by_model(table: Mapping[str, Any]) -> Iterator[tuple[type[Model], dict[str, Any], list[str]]]:
    """For each model that the table names: its class, its settings, and the keys whose one value is a list.

    The table's own keys replace the parameters of a model object.
    """
    if "model" not in table:
        raise CapacitasError(f"An experiment needs a 'model', one of: {', '.join(MODELS)}.")
    for given in alternatives("model", table["model"]):
        try:
            model = None if isinstance(given, str) else MODELS.resolve(given)
            kind = MODELS[given] if model is None else type(model)
        except CapacitasError as error:
            error.key = "model"
            raise
        own = {key: [value] for key, value in model.parameters().items()} if model else {}
        settings = own | {key: value for key, value in table.items() if key != "model"}
        lists = [key for key in table if kind.takes_list(key) or Reading.takes_list(key)]
        yield kind, settings, [*lists, "alphas", "counts"]


def _merged(first: Experiment | Sweep | None, second: Experiment | Sweep) -> Experiment | Sweep:
    """Grids may overlap, so long as they ask the same of the experiments that they share."""
    if first and first.effort != second.effort:
        raise CapacitasError(f"{second.title} appears twice: {first.effort}, and {second.effort}. Keep one.")
    return second
