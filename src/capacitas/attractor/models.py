"""The attractor models."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from capacitas.attractor.dynamics import DYNAMICS, Dynamics
from capacitas.attractor.neurons import NEURONS, Neuron
from capacitas.attractor.synapses import SYNAPSES, Synapse
from capacitas.core.errors import CapacitasError
from capacitas.core.model import Model, Task
from capacitas.core.patterns import Patterns
from capacitas.core.registry import Choice
from capacitas.core.spec import NonNegative
from capacitas.core.theory import Theory


class AttractorModel(Model):
    """A recurrent network that restores a stored ±1 pattern from a cue."""

    usual_inputs: ClassVar[Any] = "binary"

    @classmethod
    def task_type(cls) -> type[Task]:
        from capacitas.attractor.task import RecallTask

        return RecallTask

    def theories(self) -> Sequence[Theory[Any]]:
        from capacitas.attractor.theory.levels import THEORIES

        return THEORIES

    def ensemble(self, patterns: Patterns | None) -> Patterns:
        patterns = super().ensemble(patterns)
        if patterns.kind != "binary" or patterns.label_bias:
            raise CapacitasError(
                "A memory stores ±1 patterns and has no labels. Use kind='binary' and leave label_bias at 0."
            )
        return patterns


class Hopfield(AttractorModel):
    """A Hopfield network: pairwise couplings with a zero diagonal.

    Parameters
    ----------
    rule
        How the patterns set the couplings.
    synapse
        A nonlinearity applied to each Hebbian sum.
    neuron
        The transfer function.
    temperature
        The temperature of the sign or tanh neuron.
    threshold
        The field at which a neuron switches.
    connectivity
        The share of couplings that survive random dilution.
    symmetric
        Whether dilution cuts the two directions of a coupling together.
    noise
        Adds symmetric Gaussian couplings of standard deviation noise/√N.
    dynamics
        By default the right one for the neuron.
    """

    name: ClassVar[str] = "hopfield"

    rule: Literal["hebb", "covariance", "pseudo-inverse", "storkey", "max-margin"] = "hebb"
    synapse: Choice[Synapse] = Choice(SYNAPSES, "linear")
    neuron: Choice[Neuron] = Choice(NEURONS, "sign")
    temperature: NonNegative = 0.0
    threshold: float = 0.0
    connectivity: Annotated[float, Field(gt=0, le=1)] = 1.0
    symmetric: bool = True
    noise: NonNegative = 0.0
    dynamics: Choice[Dynamics | None] = Choice(DYNAMICS, None)

    @property
    def default_size(self) -> int:
        return 1000


class DenseMemory(AttractorModel):
    """A dense associative memory, with energy −Σ (ξ·S)^order or −Σ exp(ξ·S).

    Parameters
    ----------
    order
        A whole power of 2 or more, or exponential.
    """

    name: ClassVar[str] = "dense-memory"

    order: Annotated[int, Field(ge=2, le=32)] | Literal["exponential"] = 3

    @property
    def default_size(self) -> int:
        return 24 if self.order == "exponential" else {2: 1000, 3: 100, 4: 40}.get(self.order, 20)

    @property
    def scale(self) -> str:
        if self.order == "exponential":
            return "ln p/N"
        return "p/N" if self.order == 2 else f"p/N^{self.order - 1}"

    def load(self, size: int, count: float) -> float:
        if self.order == "exponential":
            return math.log(count) / size
        return count / math.pow(size, self.order - 1)

    def count(self, size: int, alpha: float) -> float:
        if self.order == "exponential":
            return math.exp(alpha * size) if alpha * size < 700 else math.inf
        return alpha * math.pow(size, self.order - 1)
