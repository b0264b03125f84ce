"""How a memory moves from a cue. A new kind is a `Dynamics` in its own file, and an entry below."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from capacitas.core.arrays import Array
from capacitas.core.registry import Registry
from capacitas.core.spec import Spec

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield, MemoryModel
    from capacitas.attractor.networks import Network

MOVING, FIXED_POINT, CYCLE = range(3)
STATUSES = np.array(["out of steps", "fixed point", "cycle"])


@dataclass(frozen=True)
class Cues:
    """A batch to start from, which the dynamics may overwrite.

    `values` is int8 with ±1 for a known neuron and 0 for an unknown one, or with `analog` the caller's own
    real values in any array library. `held` marks the neurons that must keep their sign. Where states are
    real, 0 is a value like any other, and only `known` tells them apart.
    """

    values: Any
    held: Array | None = None
    analog: bool = False
    known: Array | None = None


class Motion(ABC):
    """A batch under way. `values` has one row for each cue that still moves."""

    values: Any
    limit: int
    scale = 1.0
    """The size of the values that hold a stored pattern."""
    jitters = False
    """Whether the values never settle, because each step draws them with noise."""

    @abstractmethod
    def advance(self, step: int) -> Array | None:
        """Take step 1, 2, ... `limit`. Returns each cue's status, or None if this step tests none."""

    @abstractmethod
    def keep(self, rows: Array) -> None:
        """Drop every cue but these."""


class Dynamics(Spec):
    """How a memory's neurons are updated in recall. `Hopfield` lists the built-in kinds.

    A subclass needs only `prepare`.

    Attributes
    ----------
    analog : bool
        Whether the neurons take real values, whose signs are the result.

    Examples
    --------
    >>> isinstance(cap.Hopfield(dynamics="sync:steps=5").dynamics, cap.Dynamics)
    True
    """

    analog: ClassVar[bool] = False
    """Whether neurons take real values, whose signs are the result."""

    averaged: ClassVar[bool] = False
    """Whether those values are averages of ±1 states, so that overlap and energy apply to them directly."""

    def obstacle(self, model: Hopfield) -> str | None:
        """Why these dynamics do not fit `model`, as a clause, or None."""
        return None

    def firing(self, network: Network, drives: Array, bars: Array) -> Array:
        """Which ±1 neurons take +1 when all are updated at once."""
        return drives >= bars

    @abstractmethod
    def prepare(self, model: MemoryModel, network: Network, seed: int) -> Callable[[Cues], Motion]:
        """What sets one batch after another in motion."""


DYNAMICS: Registry[Dynamics] = Registry(
    "dynamics",
    Dynamics,
    {
        "async": f"{__name__}.asynchronous:Async",
        "sync": f"{__name__}.synchronous:Sync",
        "mean-field": f"{__name__}.mean_field:MeanField",
        "continuous": f"{__name__}.continuous:Continuous",
        "winners": f"{__name__}.winners:Winners",
    },
)
