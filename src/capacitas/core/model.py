"""What the shared verbs need to know of a model, and of an experiment on it."""

from __future__ import annotations

import pkgutil
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes, usable_bytes
from capacitas.core.patterns import Dataset, Ensemble, GeneratedPatterns, Patterns
from capacitas.core.registry import Registry
from capacitas.core.spec import Spec

if TYPE_CHECKING:
    from capacitas.core.theory import Theory


class Model(Spec):
    """A kind of network, with no size and no data.

    One from outside the package is measured by the `Task` that its `task_type` returns.
    """

    @classmethod
    def task_type(cls) -> type[Task] | None:
        """The experiment that measures this model's capacity, or None if it has theory only."""
        return _bound(_TASKS, cls.__mro__)  # type: ignore[no-any-return]

    @classmethod
    def build_for_table(cls, options: Mapping[str, Any]) -> Any:
        """`build`, with the defaults that suit a user's table of inputs."""
        return cls.build(options)

    def theories(self) -> Sequence[Theory[Any]]:
        """The theories of this model's family, the best estimate first."""
        return _bound(_THEORIES, type(self).__mro__) or ()

    def ensemble(self, patterns: Ensemble | None) -> Patterns:
        """`patterns` with its kind settled, or a refusal if it cannot describe this model's patterns."""
        if callable(patterns) and not isinstance(patterns, type):
            patterns = GeneratedPatterns(function=patterns)
        if not isinstance(patterns, Patterns | None):
            raise CapacitasError(
                f"patterns must be a Patterns object or a function, not {patterns!r}.", "patterns"
            )
        patterns = patterns or Patterns()
        if patterns.kind:
            return patterns
        if patterns.covariance or patterns.rank:
            return replace(patterns, kind="gaussian")
        return replace(patterns, kind="binary" if patterns.coding_level else self.usual_inputs)

    usual_inputs: ClassVar[Any] = "gaussian"
    scope: ClassVar[str] = "N → ∞"
    """What its theories' capacities are for, unless one says otherwise."""
    stores_zero_rows: ClassVar[bool] = True

    @property
    def default_size(self) -> int:
        """The N that `measure` and `compare` use unless told otherwise."""
        return 100

    @property
    def label(self) -> str:
        """What sets this model apart, in a few words."""
        return str(self)

    @property
    def scale(self) -> str:
        """What the load `alpha` means, as text."""
        return "p/N"

    def load(self, size: int, count: float) -> float:
        """The load of `count` patterns at this size."""
        return count / size

    def count(self, size: int, alpha: float) -> float:
        """The number of patterns at this size and load."""
        return alpha * size

    def weights_per_input(self, size: int | None = None) -> float | None:
        """The ratio of `alpha` to `alpha_per_weight`, for models that have the latter."""
        return None


@dataclass(frozen=True)
class Reach:
    """Where to search for the capacity at one size, in numbers of patterns."""

    start: int
    most: int
    limit: str
    """What sets `most`, to finish the sentence "The search stops there because ..."."""
    smooth: bool = False
    """Whether success is known to fall steadily with the number of patterns, odd or even."""


class Score(float):
    """A trial's score, with the errors it left, the steps it took, why it stopped, and its final overlap."""

    details: tuple[float | None, float | None, str | None, float | None]

    @classmethod
    def of(cls, score: float, errors: float, steps: float, reason: str, overlap: float | None = None) -> Self:
        made = cls(score)
        made.details = errors, steps, reason, overlap
        return made


class Task(Spec):
    """One way of testing whether a model stores random patterns: all that `experiments` knows of it.

    Fields that a subclass adds become options of `measure`, of the command line and of study files.
    """

    model: Model
    patterns: Patterns
    data: Dataset | None = None

    @abstractmethod
    def span(self, size: int) -> Reach:
        """The range worth searching. Refuses a size that does not fit the model."""

    def bytes_needed(self, size: int, count: int) -> float:
        """Roughly the bytes that one trial needs."""
        return 0.0

    def reach(self, size: int) -> Reach:
        """The part of `span` that the data and this machine's memory allow."""
        wanted = self.span(size)
        most, limit = wanted.most, wanted.limit
        if self.data is not None and len(self.data.rows) < most:
            most, limit = len(self.data.rows), "the data has too few rows to go further"
        start = min(wanted.start, most)
        require_bytes(self.bytes_needed(size, start), f"A trial with {start:,} patterns at size {size:,}")
        while most > start and self.bytes_needed(size, most) > usable_bytes():
            most, limit = max(start, most * 9 // 10), "more would not fit in memory"
        return Reach(start, most, limit, wanted.smooth)

    @abstractmethod
    def trial(self, size: int, count: int, rng: np.random.Generator) -> float:
        """Draw `count` patterns and score one independent trial from 0 (failure) to 1 (success).

        A trial that tests one network several times returns the share of those tests that succeed. A `Score`
        also says how the trial went.
        """

    @property
    @abstractmethod
    def label(self) -> str:
        """What is measured, in a few words, for a table row or a legend."""

    @property
    def settings(self) -> str:
        """What else sets the result, such as a budget of steps, in a few words."""
        return ""

    def notes(self) -> list[str]:
        """What the reader of the result must know, as sentences."""
        return list(self.data.notes) if self.data else []

    def figures(self, size: int, count: float) -> dict[str, float]:
        """The capacity of `count` patterns in other units, by name."""
        return {}

    def size_for(self, inputs_per_unit: int) -> int:
        """The N at which each hidden unit has this many inputs."""
        raise CapacitasError(f"A {self.model.name} has no hidden units. Give size.", "inputs_per_unit")

    def marks(self) -> list[str]:
        """What sets these trials apart from stored ones with the same parameters."""
        return []

    def rivals(self) -> list[Self]:
        """The tasks that `compare` shows beside this one."""
        return []

    def data_rank(self) -> int | None:
        """The number of independent inputs in `data`, as this model sees them."""
        return None


MODELS: Registry[Model] = Registry(
    "model",
    Model,
    {
        "perceptron": "capacitas.feedforward.models:Perceptron",
        "committee": "capacitas.feedforward.models:Committee",
        "parity": "capacitas.feedforward.models:Parity",
        "boolean": "capacitas.feedforward.models:BooleanMachine",
        "two-layer": "capacitas.feedforward.models:TwoLayer",
        "purkinje": "capacitas.feedforward.models:Purkinje",
        "wide-committee": "capacitas.feedforward.models:WideCommittee",
        "hopfield": "capacitas.attractor.models:Hopfield",
        "dense-memory": "capacitas.attractor.models:DenseMemory",
        "balls": "capacitas.manifolds.models:Balls",
        "modern-hopfield": "capacitas.attractor.modern:ModernHopfield",
    },
    lambda estimator: pkgutil.resolve_name("capacitas.feedforward.estimators:Estimator")(estimator),
    lambda value: hasattr(value, "fit") and hasattr(value, "predict"),
)

# Tasks and theories import their models, and are bound to them here, so that no model imports either.
_TASKS = {
    "MachineModel": "capacitas.feedforward.task:LearningTask",
    "MemoryModel": "capacitas.attractor.task:RecallTask",
    "Balls": "capacitas.manifolds.task:BallsTask",
}
_THEORIES = {
    "MachineModel": "capacitas.feedforward.theory.levels:OF_MACHINES",
    "WideCommittee": "capacitas.feedforward.theory.levels:OF_WIDE_TREES",
    "MemoryModel": "capacitas.attractor.theory.levels:THEORIES",
    "Balls": "capacitas.manifolds.theory:THEORIES",
    "ModernHopfield": "capacitas.attractor.theory.softmax:THEORIES",
}


@cache
def _load(path: str) -> Any:
    return pkgutil.resolve_name(path)


def _bound(paths: Mapping[str, str], lineage: Sequence[type]) -> Any:
    ours = (kind.__name__ for kind in lineage if issubclass(kind, Model) and kind.built_in())
    return next((_load(paths[name]) for name in ours if name in paths), None)
