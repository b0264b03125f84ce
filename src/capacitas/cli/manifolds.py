"""``capacitas manifolds``."""

from pathlib import Path
from typing import Any, Literal

import capacitas as cap
from capacitas.cli.output import Json, emit
from capacitas.cli.shared import LOCAL, Compute, ReadingOptions, check_picture, class_sizes, save_picture
from capacitas.core.errors import CapacitasError
from capacitas.core.model import MODELS
from capacitas.core.registry import parse_options
from capacitas.core.text import table
from capacitas.files.options import AS_IT_IS


def manifolds(
    data: list[Path],
    /,
    *,
    label: str,
    method: Literal["cone", "mean-field", "simulation"] = "cone",
    dichotomies: Literal["all", "balanced", "one-versus-rest"] = "all",
    intercept: bool = True,
    margin: float = 0.0,
    check: bool = True,
    readout: str | None = None,
    learner: str | None = None,
    points_per_class: int | None = None,
    class_count: int | None = None,
    subsamples: int | None = None,
    precision: str | None = None,
    max_trials: int | None = None,
    seed: int | None = None,
    reading: ReadingOptions = AS_IT_IS,
    results: Path | None = None,
    compute: Compute = LOCAL,
    plot: Path | None = None,
    json: Json = False,
) -> None:
    """Find how separable the classes of a table are.

    The capacity is the number of classes over the number of random dimensions in which a plane can make
    half of the splits of those classes into two groups.

    Parameters
    ----------
    data
        A table with one point a row. Several are compared at equal numbers of classes and points.
    label
        The column of classes, by name or by number from 1.
    method
        The cone uses all the points at once, and assumes nothing. Mean field also gives each class's radius
        and dimension, if the classes are many and unrelated. Simulation projects and tries to separate.
    dichotomies
        The ways of splitting the classes in two that are averaged over.
    intercept
        Whether the separating plane has a free constant.
    margin
        For mean field: the margin, in units of the distance from the origin to each class's centre.
    check
        For mean field: whether to withhold a capacity that the cone contradicts.
    readout
        For simulation: a machine in place of the plane, such as committee:hidden=3. It is fully wired.
    learner
        What trains the readout.
    points_per_class
        Use only this many points of each class, drawn at random.
    class_count
        Use only this many classes, drawn at random.
    subsamples
        Draw them this many times, by default half the points, for an interval over the sampling of the data.
    precision
        The half-width in alpha that the 95% interval should reach, or a share such as 2%. By default 1%.
    max_trials
        Stop after this many draws or trials even so. By default 20,000.
    seed
        Fixes the result. By default one is drawn, and printed.
    results
        A result store in which to keep the trials, so that a second run does only what is missing.
    plot
        Save separability against dimension, or the capacities of several tables (.png, .pdf or .svg).
    """
    from capacitas.files.tables import read_table

    if plot:
        check_picture(plot, [*data, results])
        if not check and len(data) == 1:
            raise CapacitasError("Mean field takes its curve from the cone. Leave out --no-check or --plot.")
    rows: Any = {}
    classes: Any = {}
    for path in data:
        read = read_table(path, reading, label=label)
        assert read.labels is not None
        class_sizes(read.labels, path, label)
        name = path.stem if len({other.stem for other in data}) == len(data) else str(path)
        rows[name], classes[name] = read.inputs, read.labels
    kind, _, options = (readout or "").partition(":")
    with compute.running(results) as running:
        found = cap.manifold_capacity(
            rows if len(data) > 1 else rows[name],
            classes if len(data) > 1 else classes[name],
            method=method,
            dichotomies=dichotomies,
            intercept=intercept,
            margin=margin,
            check=check,
            readout=MODELS[kind].build_for_table(parse_options(options)) if readout else None,
            learner=learner,
            points_per_class=points_per_class,
            class_count=class_count,
            subsamples=subsamples,
            precision=precision,
            max_trials=max_trials,
            seed=seed,
            **running,
        )
    if len(data) > 1:
        emit(found, {"results": [_document(one) for one in found]}, json)
    else:
        emit(f"{found}\n\n{_geometry(found)}" if found.radius is not None else found, _document(found), json)
    if plot:
        save_picture(plot, lambda ax: found.plot(ax=ax))


def _document(result: "cap.ManifoldCapacity") -> dict[str, Any]:
    by_class = [vars(one) for one in result.classes]
    return result.facts() | {"by_class": by_class, "curve": result.curve.to_dict("records")}


def _geometry(result: "cap.ManifoldCapacity") -> str:
    rows = [
        (c.label, c.points, *(f"{x:.3g}" for x in (c.alpha, c.radius, c.dimension))) for c in result.classes
    ]
    return table(["class", "points", "α by itself", "radius", "dimension"], rows)
