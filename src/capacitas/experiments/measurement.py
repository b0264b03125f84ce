"""The result of one experiment. It is plain data, so the result store can hold it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from capacitas.core.errors import CapacitasError
from capacitas.core.model import MODELS, Model
from capacitas.core.patterns import Patterns
from capacitas.core.spec import as_text
from capacitas.core.text import with_error
from capacitas.experiments.search import Stop
from capacitas.experiments.tabling import side_by_side

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Point:
    """The success rate at one load, with its 95% interval."""

    alpha: float
    count: int
    trials: int
    success: float
    low: float
    high: float


@dataclass(frozen=True)
class Measurement:
    """The load `alpha` at which half the trials succeed, with its 95% interval from `low` to `high`.

    The three are None when no crossing was found. `stopped` says why the search ended, and `message`
    says it in words. `count` is the same capacity as a number of patterns, and `width` the scale in ln p of
    the logistic curve fitted there. On a caller's data, `rank`
    is its rank, `alpha_per_weight` counts the weights by it, and `random` is the same measurement on
    random patterns. `settings` names the budget or the test behind the number, and `notes` hold what else
    its reader must know. `behaviour` identifies the code that ran, as far as that has ever changed.
    """

    label: str
    size: int
    alpha: float | None
    low: float | None
    high: float | None
    count: float | None
    alpha_per_weight: float | None
    scale: str
    trials: int
    stopped: Stop | Literal["unfinished", "error"]
    message: str
    seed: int
    version: str
    task: Mapping[str, Any] = field(repr=False)
    points: tuple[Point, ...] = field(repr=False)
    width: float | None = field(repr=False)
    rank: int | None = None
    random: Measurement | None = field(default=None, repr=False)
    settings: str = ""
    notes: tuple[str, ...] = ()
    behaviour: str = field(default="", repr=False)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Measurement:
        """The inverse of `dataclasses.asdict`, for a measurement without `random`."""
        points = tuple(Point(**point) for point in data["points"])
        return cls(**{**data, "points": points, "notes": tuple(data.get("notes", ()))})

    @property
    def full_label(self) -> str:
        """What was measured, with the budget or the test that set the number."""
        return f"{self.label} ({self.settings})" if self.settings else self.label

    def problem(self) -> tuple[Model, Patterns] | None:
        """The model and its patterns, or None if they hold a caller's code, which a result does not keep."""
        try:
            patterns = {key: value for key, value in self.task["patterns"].items() if key != "name"}
            return MODELS.resolve(self.task["model"]), Patterns.build(patterns)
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

        return pd.DataFrame([asdict(point) for point in self.points])

    @property
    def parameters(self) -> dict[str, Any]:
        """What defines the experiment, flat: ``model``, ``hidden``, ``learner``, ``learner.steps``, ..."""
        model, task = dict(self.task["model"]), dict(self.task)
        del task["name"], task["model"]
        patterns = dict(flatten(task.pop("patterns"), "patterns."))
        del patterns["patterns"]
        named = {"model": model.pop("name"), "size": self.size}
        return named | dict(flatten(model)) | dict(flatten(task)) | patterns

    def estimate(self, per_weight: bool = False) -> str:
        """The capacity with its half-width, as text."""
        if self.alpha is None or self.half_width is None:
            return "no estimate"
        factor = self.alpha_per_weight / self.alpha if per_weight and self.alpha_per_weight else 1.0
        return with_error(self.alpha * factor, self.half_width * factor)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the success rate against the load."""
        from capacitas.plots.capacity import plot_success

        return plot_success([self, self.random] if self.random else [self], ax=ax)

    def __str__(self) -> str:
        return side_by_side((), (self, self.random) if self.random else (self,))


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
