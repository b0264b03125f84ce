"""The result of one experiment. It is plain data, so the result store can hold it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import MISSING, dataclass, field, replace
from functools import cached_property, reduce
from operator import getitem
from typing import TYPE_CHECKING, Any, Literal

from capacitas.core.errors import CapacitasError
from capacitas.core.model import MODELS, Model, Task
from capacitas.core.patterns import Patterns
from capacitas.core.spec import as_text
from capacitas.core.text import Sheet, Shown, with_error
from capacitas.core.version import VERSION
from capacitas.experiments.search import Stop
from capacitas.experiments.tabling import side_by_side

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Point:
    """The success rate at one load with its 95% interval, and from a scan the means of how trials went."""

    alpha: float
    count: int
    trials: int
    success: float
    low: float
    high: float
    errors: float | None = None
    steps: float | None = None
    overlap: float | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Measurement(Shown):
    """A capacity found by simulation: the load at which half the trials succeed, or another share of them.

    It prints as a table, and `plot` draws the success rate against the load.

    Attributes
    ----------
    alpha, low, high
        The capacity in patterns per input, and its 95% interval. They are None for a scan, and when the
        success rate never passed its target.
    count, alpha_per_weight, figures
        The same capacity as a number of patterns, for each weight, and in any other units of the model.
    scale
        What `alpha` means. It is "p/N", patterns over size, unless the model stores far more than N.
    success
        The share of trials that succeed at `alpha`.
    points, curve
        The success rate at each load that was tried, as a tuple and as a pandas table.
    width, width_low, width_high
        How gradually success falls: it goes from 73% to 27% while the number of patterns grows by the share
        2·`width`. The other two are its 95% interval, for ``success=0.5`` only.
    trials, stopped, message
        How many trials ran, and why the search ended, as a word and as a sentence.
    label, settings, notes
        In words: what was measured, the budget or the test behind the number, and what else to know of it.
    parameters, size, inputs_per_unit, seed, version
        All that defines the experiment. `task` is the same as `parameters`, but nested.
    rank, random
        On your own data: its number of independent inputs, by which `alpha_per_weight` counts the weights,
        and the same measurement on random patterns.
    behaviour
        Identifies the code that ran: a digest of yours, and the revisions of built-in parts.

    Examples
    --------
    >>> result = cap.measure(cap.Perceptron(), 20, precision="5%", seed=0, workers=1, progress=False)
    >>> result.low < 2 < result.high, result.stopped
    (True, 'precision')
    """

    label: str
    size: int
    alpha: float | None = None
    low: float | None = None
    high: float | None = None
    count: float | None = None
    alpha_per_weight: float | None = None
    scale: str
    trials: int = 0
    stopped: Stop | Literal["unfinished", "error", "scanned"]
    message: str
    seed: int
    version: str
    task: Mapping[str, Any]
    points: tuple[Point, ...] = ()
    width: float | None = None
    width_low: float | None = None
    width_high: float | None = None
    rank: int | None = None
    random: Measurement | None = None
    settings: str = ""
    notes: tuple[str, ...] = ()
    behaviour: str = ""
    success: float = 0.5
    inputs_per_unit: int | None = None
    figures: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Measurement:
        """The inverse of `dataclasses.asdict`, for a measurement without `random`."""
        points = tuple(Point(**point) for point in data["points"])
        found = cls(**{**data, "points": points, "notes": tuple(data.get("notes", ()))})
        if found.version == VERSION or not (problem := found.problem()):
            return found
        # Parameters that are newer than the result were at their defaults.
        model, patterns = problem
        defaults = (model.task_type() or Task).defaults()
        task = {key: value for key, value in defaults.items() if value is not MISSING} | dict(found.task)
        return replace(found, task=task | {"model": model.describe(), "patterns": patterns.describe()})

    @property
    def conditions(self) -> str:
        """`settings`, and the success rate unless it is one half."""
        return ", ".join(
            filter(None, [self.settings, f"{100 * self.success:.6g}% success" * (self.success != 0.5)])
        )

    def problem(self, changes: Mapping[str, Any] | None = None) -> tuple[Model, Patterns] | None:
        """The model and its patterns, after any changes to flat `parameters`.

        None if they are not valid, or hold a caller's code, which a result does not keep.
        """
        model, patterns = deepcopy(dict(self.task["model"])), dict(self.task["patterns"])
        for key, value in (changes or {}).items():
            *path, last = key.split(".")
            if path == ["patterns"]:
                patterns[last] = value
            elif key.partition(".")[0] in model:
                reduce(getitem, path, model)[last] = value
        if covariance := patterns.pop("covariance", None):
            patterns["rank"] = covariance["rank"]  # all that theory asks of it
        try:
            return MODELS.resolve(model), Patterns.build({k: v for k, v in patterns.items() if k != "name"})
        except CapacitasError:
            return None

    @property
    def half_width(self) -> float | None:
        """The longer side of the interval, so that ``alpha ± half_width`` covers it."""
        if self.alpha is None or self.low is None or self.high is None:
            return None
        return max(self.high - self.alpha, self.alpha - self.low)

    @property
    def curve(self) -> pd.DataFrame:
        """The success rate at each load that was tried, one row a `Point`."""
        import pandas as pd

        return pd.DataFrame([vars(point) for point in self.points]).dropna(axis=1, how="all")

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """What defines the experiment, flat: ``model``, ``hidden``, ``learner``, ``learner.steps``, ..."""
        model, task = dict(self.task["model"]), dict(self.task)
        del task["name"], task["model"]
        patterns = dict(flatten(task.pop("patterns"), "patterns."))
        del patterns["patterns"]
        named = {"model": model.pop("name"), "size": self.size, "inputs_per_unit": self.inputs_per_unit}
        return dict(flatten(named | model | task)) | patterns | {"success": self.success}

    def per_weight(self, alpha: float | None) -> float | None:
        """A load of this experiment for each weight, if its model has such a load."""
        return alpha and self.alpha and self.alpha_per_weight and alpha * self.alpha_per_weight / self.alpha

    @property
    def low_per_weight(self) -> float | None:
        return self.per_weight(self.low)

    @property
    def high_per_weight(self) -> float | None:
        return self.per_weight(self.high)

    def estimate(self, per_weight: bool = False) -> str:
        """The capacity with its half-width, as text. A scan has none, and gives its number of loads."""
        if self.stopped == "scanned":
            return f"{len(self.points)} loads"
        if self.alpha is None or self.half_width is None:
            return "no estimate"
        factor = self.alpha_per_weight / self.alpha if per_weight and self.alpha_per_weight else 1.0
        return with_error(self.alpha * factor, self.half_width * factor)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the success rate against the load, on `ax` or on new axes, and return the axes."""
        from capacitas.plots.success import plot_success

        return plot_success([self, self.random] if self.random else [self], ax=ax)

    def sheet(self) -> Sheet:
        return side_by_side((), (self, self.random) if self.random else (self,))

    def __str__(self) -> str:
        return str(self.sheet())

    def __repr__(self) -> str:
        found = "alpha=" * (self.stopped != "scanned") + self.estimate()
        model = self.parameters["model"]
        return f"Measurement({model}, N={self.size}, {self.label}: {found}, seed={self.seed})"


def flatten(description: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in description.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        elif value is not None:
            name = prefix.rstrip(".") if key == "name" else prefix + key
            yield name, as_parameter(value)


def as_parameter(value: Any) -> Any:
    """A list becomes text, so that it fits one cell of a table."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return as_text(value) if isinstance(value, list | tuple) else value
