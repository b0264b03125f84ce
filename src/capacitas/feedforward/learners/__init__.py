"""Learning algorithms. A new one is a subclass of `Learner` in its own file, and an entry below."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.core.errors import CapacitasError
from capacitas.core.registry import Registry
from capacitas.core.spec import Spec
from capacitas.feedforward.machine import Machine


@dataclass(frozen=True)
class Attempt:
    """What a learner hands back. Whether it stores the patterns is checked elsewhere.

    `weights` has shape (hidden, inputs per unit) and applies to the inputs as given. `reason` says why
    the learner stopped, in case patterns are still wrong. `embedding`, of shape (patterns, hidden), holds
    the strengths with which the weights are built from the patterns. `certificate` holds convex
    coefficients of the rows y·x whose combination proves that no solution exists.
    """

    weights: Floats
    steps: int
    reason: str
    embedding: Floats | None = None
    certificate: Floats | None = None


class Learner(Spec):
    """A learning algorithm with its options."""

    title: ClassVar[str]

    def obstacle(self, machine: Machine) -> str | None:
        """Why this learner cannot train `machine`, as a clause, or None."""
        return None

    def memory(self, machine: Machine, count: int, size: int) -> float:
        """The bytes that training needs beyond the patterns themselves."""
        return 8.0 * count * (size + 4 * machine.hidden)

    def typical_load(self, machine: Machine) -> float:
        """A rough load per weight at which the search for this learner's capacity starts."""
        return 2.0

    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        """Learn finite `inputs` of any real dtype and memory order, without changing them."""
        raise NotImplementedError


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
)


def choose_learner(machine: Machine, wanted: object) -> Learner:
    """The wanted learner if it fits the machine. By default `exact` where it applies, else `anneal`."""
    if wanted is None:
        exact = LEARNERS.resolve("exact") if machine.hidden == 1 else None
        wanted = exact if exact and exact.obstacle(machine) is None else "anneal"
    learner = LEARNERS.resolve(wanted)
    if obstacle := learner.obstacle(machine):
        fitting = [name for name in LEARNERS if LEARNERS.resolve(name).obstacle(machine) is None]
        raise CapacitasError(
            f"The learner {learner.name!r} cannot train this model: {obstacle}. "
            f"Learners that can: {', '.join(fitting) or 'none'}."
        )
    return learner
