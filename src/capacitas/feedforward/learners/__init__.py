"""Learning algorithms. A new one is a subclass of `Learner` in its own file, and an entry below."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs, numeric
from capacitas.core.errors import CapacitasError
from capacitas.core.registry import Registry
from capacitas.core.spec import Spec, as_text
from capacitas.feedforward.machine import Extras, Machine


@dataclass(frozen=True)
class Attempt:
    """What a learner hands back. Whether it stores the patterns is checked elsewhere.

    Parameters
    ----------
    weights
        One row a hidden unit, for the inputs as given.
    steps
        How many steps the learner took.
    reason
        Why it stopped, in case patterns are still wrong.
    embedding
        How much of each pattern is in each unit's weights, one row a pattern.
    certificate
        Convex coefficients of the rows y·x, whose combination proves that no solution exists.
    intercepts, readout, output_threshold
        For models that learn them. The first two have one entry a unit.

    Examples
    --------
    >>> cap.Attempt(np.ones((1, 3)), steps=10, reason="the steps ran out").steps
    10
    """

    weights: Floats
    steps: int
    reason: str
    embedding: Floats | None = None
    certificate: Floats | None = None
    intercepts: Floats | None = None
    readout: Floats | None = None
    output_threshold: float | None = None

    @property
    def extras(self) -> Extras:
        return Extras(self.intercepts, self.readout, self.output_threshold)


class Learner(Spec):
    """A learning algorithm with its options. A subclass needs only `train`.

    It sees a tree or a fully wired machine: other wirings are gathered into a tree first. A plain
    function ``fit(X, y, rng)`` that returns the weights, or an `Attempt`, serves as a learner too.

    Examples
    --------
    >>> class Hebb(cap.Learner):
    ...     def train(self, machine, inputs, labels, rng):
    ...         return cap.Attempt((labels @ inputs)[None], steps=1, reason="it takes one step")
    >>> cap.learn(cap.Perceptron(), np.eye(3), [1, -1, 1], Hebb()).solved
    True
    """

    title: ClassVar[str] = ""
    """What tables call it. By default its name."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.title = vars(cls).get("title", cls.name)

    @property
    def trusted(self) -> bool:
        """Whether it runs only the package's own code."""
        return self.built_in()

    @property
    def budget(self) -> str:
        """How long it tries, in a few words: a capacity grows with that."""
        steps = getattr(self, "steps", None)
        return f"{steps:,} steps" if isinstance(steps, int) else ""

    def obstacle(self, machine: Machine) -> str | None:
        """Why this learner cannot train `machine`, as a clause, or None."""
        return None

    def bytes_needed(self, machine: Machine, count: int, size: int) -> float:
        """The bytes that training needs beyond the patterns themselves."""
        return 8.0 * count * (size + 4 * machine.hidden)

    def typical_load(self, machine: Machine) -> float:
        """A rough load per weight at which the search for this learner's capacity starts."""
        return 2.0

    @abstractmethod
    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        """Learn finite `inputs` of any real dtype and memory order, drawing all random numbers from `rng`."""


class FunctionLearner(Learner):
    """A caller's ``fit(X, y, rng)``. X is float64 and y is ±1."""

    name: ClassVar[str] = "function"
    trusted = False

    function: Callable[..., Any]

    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        found = self.function(np.asarray(inputs, dtype=np.float64), labels.astype(np.int64), rng)
        if isinstance(found, Attempt):
            return found
        if found is None:
            raise CapacitasError(f"The learner {as_text(self.function)} returned None. Return the weights.")
        weights = numeric(found, "The learner's weights")
        if weights.shape == (machine.hidden * inputs.shape[1] // machine.blocks,):
            weights = weights.reshape(machine.hidden, -1)
        return Attempt(weights, 1, "the function's weights leave errors")


LEARNERS: Registry[Learner] = Registry(
    "learner",
    Learner,
    {
        "anneal": f"{__name__}.anneal:Anneal",
        "ala": f"{__name__}.least_action:ALA",
        "lla": f"{__name__}.least_action:LLA",
        "sequential": f"{__name__}.sequential:Sequential",
        "backprop": f"{__name__}.backprop:Backprop",
        "exact": f"{__name__}.exact:Exact",
    },
    FunctionLearner,
)


def choose_learner(machine: Machine, wanted: object) -> Learner:
    """The wanted learner if it fits the machine. By default `exact` where it applies, else `anneal`."""
    machine = machine.laid_out
    if wanted is None:
        exact = LEARNERS.resolve("exact") if machine.hidden == 1 else None
        wanted = exact if exact and exact.obstacle(machine) is None else "anneal"
    learner = LEARNERS.resolve(wanted)
    if obstacle := learner.obstacle(machine):
        fitting = [name for name in LEARNERS if LEARNERS.resolve(name).obstacle(machine) is None]
        raise CapacitasError(
            f"The learner {learner.name!r} cannot train this model: {obstacle}. "
            f"Learners that can: {', '.join(fitting) or 'none'}.",
            "learner",
        )
    return learner
