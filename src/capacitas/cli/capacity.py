"""``predict``, ``measure``, ``scan`` and ``compare``, each with one subcommand for every model."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cyclopts import App, Parameter

import capacitas as cap
from capacitas.cli.options import Command, Options, group, numbers, with_options
from capacitas.cli.output import Json, emit
from capacitas.cli.shared import LOCAL, Compute, ReadingOptions, Words, check_picture, save_picture
from capacitas.core.errors import CapacitasError
from capacitas.core.model import MODELS, Model, Task
from capacitas.core.patterns import Patterns
from capacitas.core.spec import as_text, plain
from capacitas.core.text import table
from capacitas.core.theory import OrderParameters, Prediction, passed_over
from capacitas.experiments.grid import expand
from capacitas.files.options import AS_IT_IS, Reading


@Parameter(name="*", group=group("Measuring"))
@dataclass(frozen=True, kw_only=True)
class Measuring:
    """The settings of a measurement.

    Parameters
    ----------
    size
        The number of inputs, N. By default one that takes seconds.
    inputs_per_unit
        In place of the size: the number of inputs that each hidden unit reads.
    seed
        Fixes the result. By default one is drawn, and printed.
    data
        A table of your own patterns, one a row, in any format that fit reads. Wiring then defaults to full.
    results
        A file, such as results.db, that keeps the trials, so that a second run does only what is missing.
    """

    size: int | None = None
    inputs_per_unit: int | None = None
    seed: int | None = None
    data: Path | None = None
    reading: ReadingOptions = AS_IT_IS
    results: Path | None = None

    def model(self, kind: type[Model], given: dict[str, Any]) -> Any:
        """The model, or a list of them where an option was repeated."""
        build = kind.build_for_table if self.data else kind.build
        models = [build(point) for point in expand(given, [key for key in given if kind.takes_list(key)])]
        return models if len(models) > 1 else models[0]

    def run(self, call: Callable[..., Any], model: Any, compute: Compute, **options: Any) -> Any:
        rows = None
        if self.data:
            from capacitas.files.tables import read_inputs

            rows = read_inputs(self.data, self.reading)
        elif not options["patterns"].covariance:
            self.reading.refuse("a measurement without --data or --covariance")
        settings = {"inputs_per_unit": self.inputs_per_unit, "seed": self.seed}
        with compute.running(self.results) as running:
            return call(model, self.size, data=rows, **settings, **running, **options)


@Parameter(name="*", group=group("Measuring"))
@dataclass(frozen=True, kw_only=True)
class Searching:
    """When the search for a capacity ends.

    Parameters
    ----------
    success
        The share of trials that must succeed.
    precision
        Stop once the capacity is known this well, at 95% confidence: a load such as 0.05, or a share such as
        2%. By default 1%.
    max_trials
        Stop after this many trials even so. By default 20,000.
    """

    success: float = 0.5
    precision: str | None = None
    max_trials: int | None = None


_USUAL, _HALF = Measuring(), Searching()


def _predict(kind: type[Model]) -> Command:
    def command(
        *,
        model: dict[str, Any],
        level: str | None = None,
        alpha: float | None = None,
        size: int | None = None,
        patterns: dict[str, Any],
        reading: ReadingOptions = AS_IT_IS,
        json: Json = False,
    ) -> None:
        """Compute the capacity from theory.

        Parameters
        ----------
        level
            One level of theory, such as rs (replica symmetry, the simplest), 1rsb, 2rsb or full-rsb (ever
            finer corrections to it), or bound (a proven upper limit). By default the main quick ones.
        alpha
            In place of the capacity, give the state at this load, in patterns per input: the order
            parameters, such as the overlap between two solutions.
        size
            N, for the theories that depend on it.
        """
        built, ensemble = kind.build(model), _ensemble(patterns, reading)
        if not ensemble.covariance:
            reading.refuse("a prediction without --covariance")
        if alpha is not None:
            if size is not None:
                raise CapacitasError("Order parameters hold for infinite size. Leave out --size or --alpha.")
            state = cap.order_parameters(built, alpha, level, patterns=ensemble)
            emit(_state_table(state), {"model": built.describe(), **asdict(state)}, json)
            return
        # With no level to list, `predict` explains why.
        quick = cap.levels(built, patterns=ensemble, size=size, quick=True)
        names: list[Any] = [level] if level else quick or [None]
        if not level and passed_over(built, patterns=ensemble, size=size):
            names[0] = None  # the default's note names the slow level
        found = [cap.predict(built, name, patterns=ensemble, size=size) for name in names]
        document = {"model": built.describe(), "predictions": [asdict(prediction) for prediction in found]}
        emit(f"{_heading(built, ensemble)}\n\n{_prediction_table(found)}", document, json)

    return with_options(model=Options(kind, "Model"), patterns=Options(Patterns, "Patterns"))(command)


def _measure(kind: type[Model]) -> Command:
    def command(
        *,
        model: dict[str, Any],
        task: dict[str, Any],
        measuring: Measuring = _USUAL,
        searching: Searching = _HALF,
        patterns: dict[str, Any],
        compute: Compute = LOCAL,
        plot: Path | None = None,
        json: Json = False,
    ) -> None:
        """Find by simulation the load, in patterns per input, at which half the trials succeed.

        Parameters
        ----------
        plot
            Save the success curve to this file (.png, .pdf or .svg).
        """
        built, ensemble = measuring.model(kind, model), _ensemble(patterns, measuring.reading)
        if plot:
            check_picture(plot, [measuring.data, measuring.results])
        result = measuring.run(cap.measure, built, compute, patterns=ensemble, **asdict(searching), **task)
        emit(f"{_heading(built, ensemble)}\n\n{result}", asdict(result), json)
        if plot:
            save_picture(plot, result.plot)

    return _with_trial_options(kind, command)


def _compare(kind: type[Model]) -> Command:
    def command(
        *,
        model: dict[str, Any],
        task: dict[str, Any],
        measuring: Measuring = _USUAL,
        searching: Searching = _HALF,
        patterns: dict[str, Any],
        compute: Compute = LOCAL,
        plot: Path | None = None,
        json: Json = False,
    ) -> None:
        """Set every level of theory beside measurement, as a table and a plot.

        An option with several values, as in --learner anneal lla, measures each.

        Parameters
        ----------
        plot
            Where to save the plot (.png, .pdf or .svg). By default a new file named after the model.
        """
        built, ensemble = measuring.model(kind, model), _ensemble(patterns, measuring.reading)
        if plot:
            check_picture(plot, [measuring.data, measuring.results])
        result = measuring.run(cap.compare, built, compute, patterns=ensemble, **asdict(searching), **task)
        plot = plot or _unused(f"compare-{kind.name}")
        document = {"model": plain(built), **asdict(result), "plot": str(plot)}
        emit(f"{_heading(built, ensemble)}\n\n{result}\nPlot: {plot}", document, json)
        save_picture(plot, result.plot)

    return _with_trial_options(kind, command, many=True)


def _scan(kind: type[Model]) -> Command:
    def command(
        *,
        model: dict[str, Any],
        task: dict[str, Any],
        alphas: Words = None,
        counts: Words = None,
        trials: int = 200,
        measuring: Measuring = _USUAL,
        patterns: dict[str, Any],
        compute: Compute = LOCAL,
        out: Path | None = None,
        plot: Path | None = None,
        json: Json = False,
    ) -> None:
        """Measure the success rate at chosen loads. A load is a number of patterns per input.

        An option with several values, as in --flip 0.1 0.2, gives one curve each.

        Parameters
        ----------
        alphas
            The loads, as 1.8 2.0 2.2 or as START:STOP:NUMBER. By default eleven around the usual capacity.
        counts
            In place of the loads: the numbers of patterns.
        trials
            The number of trials at each load.
        out
            Save the table to this .csv file.
        plot
            Save the curves, or the basins, to this file (.png, .pdf or .svg).
        """
        from capacitas.files.writing import require_outputs, write_csv

        built, ensemble = measuring.model(kind, model), _ensemble(patterns, measuring.reading)
        inputs = [measuring.data, measuring.results]
        require_outputs([out, plot], inputs)
        if plot:
            check_picture(plot, inputs)
        loads = {
            key: _loads(key, ",".join(word.strip(",") for word in text))
            for key, text in (("alphas", alphas), ("counts", counts))
            if text is not None
        }
        result = measuring.run(cap.scan, built, compute, patterns=ensemble, trials=trials, **loads, **task)
        frame = result.frame()
        document = {"model": plain(built), "size": result[0].size, "seed": result[0].seed}
        emit(
            f"{_heading(built, ensemble)}\n\n{result}", document | {"points": frame.to_dict("records")}, json
        )
        if out:
            write_csv(frame, out)
        if plot:
            save_picture(plot, result.plot)

    return _with_trial_options(kind, command, many=True)


def _ensemble(given: dict[str, Any], reading: Reading) -> Any:
    """The patterns that the options describe, with their covariance read from its file."""
    if given.get("covariance"):
        from capacitas.files.tables import read_inputs

        given = given | {"covariance": read_inputs(given["covariance"], reading)}
    return Patterns.build(given)


def _loads(key: str, text: str) -> list[float]:
    values = numbers(key, text.replace(":", ","))
    if ":" not in text:
        return values
    if len(values) != 3 or values[2] not in range(1, 10_001):
        raise CapacitasError(
            f"--{key} takes a range as START:STOP:NUMBER, with up to 10,000 loads, not {text!r}."
        )
    return list(np.linspace(values[0], values[1], int(values[2])).round(0 if key == "counts" else 12))


def _with_trial_options(kind: type[Model], command: Command, many: bool = False) -> Command:
    return with_options(
        model=Options(kind, "Model", many=many),
        task=Options(kind.task_type() or Task, "Trial", skip=Task.defaults(), many=many),
        patterns=Options(Patterns, "Patterns"),
    )(command)


def _unused(stem: str) -> Path:
    """A name for a plot that replaces no earlier one."""
    path, number = Path(f"{stem}.png"), 1
    while path.exists():
        number += 1
        path = Path(f"{stem}-{number}.png")
    return path


def _heading(built: Model | list[Model], patterns: Patterns) -> str:
    """What all the models share."""
    model, *others = built if isinstance(built, list) else [built]
    shown = {
        key: value
        for key, value in model.parameters().items()
        if (key in model.changed() or key == "wiring") and all(getattr(one, key) == value for one in others)
    }
    return ", ".join(
        [model.name, *(f"{key}={as_text(v)}" for key, v in (shown | patterns.changed()).items())]
    )


def _values(result: Prediction | OrderParameters) -> str:
    def short(value: Any) -> str:
        if isinstance(value, tuple | list):
            return f"[{', '.join(map(short, value))}]"
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    return ", ".join(f"{key}={short(value)}" for key, value in result.order_parameters.items())


def _prediction_table(predictions: list[Prediction]) -> str:
    rows = [
        (
            p.level,
            p.label,
            f"{p.alpha:.7g}",
            f"{p.error:.0e}" if p.error else "0",
            None if p.alpha_per_weight in (None, p.alpha) else f"{p.alpha_per_weight:.7g}",
            p.count and f"{p.count:,.1f}",
            p.kind,
        )
        for p in predictions
    ]
    header = ["level", "", f"load {predictions[0].scale}", "error", "per weight", "patterns", "kind"]
    details = [(p.level, ". ".join(filter(None, [_values(p), p.note]))) for p in predictions]
    return "\n".join(
        [table(header, rows), "", *(f"{level}: {text}" for level, text in details if text)]
    ).rstrip()


def _state_table(state: OrderParameters) -> str:
    stability = {True: "stable", False: "unstable", None: "not known"}
    rows = [
        (s.level, s.branch, f"{s.alpha:g}", _values(s), stability[s.replica_stable])
        for s in (state, *state.others)
    ]
    return table(["level", "branch", "load", "order parameters", "replica symmetry"], rows)


def add_models(verb: App, name: str, model: str = "") -> None:
    """Give the verb its subcommands. Options are slow to build, so a known `model` gets the only one."""
    build = {"predict": _predict, "measure": _measure, "scan": _scan, "compare": _compare}[name]
    for order, kind in enumerate(MODELS[one] for one in ([model] if model in MODELS else MODELS)):
        if name in ("predict", "compare") or kind.task_type():
            command = build(kind)
            summary = inspect.cleandoc(kind.__doc__ or "").partition("\n")[0]
            command.__doc__ = f"{summary}\n\n{inspect.getdoc(command)}"
            verb.command(command, name=kind.name, group="Models", sort_key=order)
        elif model == kind.name:
            raise CapacitasError(f"A {model} has theory only, so it cannot be measured. Use predict.")
