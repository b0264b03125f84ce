"""The deterministic mean field of Garliauskas (2005)."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from capacitas.attractor.dynamics.analog import Analog, Circuit
from capacitas.attractor.neurons import CustomNeuron
from capacitas.core.spec import Count, NonNegative

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield


class MeanField(Analog):
    """Follows each neuron's mean activity V, from −1 to 1, in place of its random ±1 state.

    A step is V ← damping·V + (1 − damping) tanh(WV/T), for couplings W and temperature T. A caller's
    neuron takes the place of the tanh.

    Parameters
    ----------
    steps
        The most iterations.
    damping
        The share of the old state that is kept. Without it the iteration can oscillate.
    tolerance
        A cue has settled when V = tanh(WV/T) holds this closely for every neuron.

    References
    ----------
    Garliauskas (2005), Eq. 16–18.

    Examples
    --------
    >>> patterns = np.random.default_rng(0).choice([-1, 1], (5, 200))
    >>> memory = cap.store(cap.Hopfield(temperature=0.3), patterns)
    >>> memory.recall(patterns, dynamics=cap.MeanField(steps=60), seed=0).nearest.tolist()
    [0, 1, 2, 3, 4]
    """

    averaged: ClassVar[bool] = True

    steps: Count = 1000
    damping: Annotated[float, Field(ge=0, lt=1)] = 0.5
    tolerance: NonNegative = 1e-5

    def obstacle(self, model: Hopfield) -> str | None:
        if model.neuron.thermal or isinstance(model.neuron, CustomNeuron):
            return None
        return f"the {model.neuron.name} neuron is not monotonic, and recalls only in continuous time"

    def schedule(self, model: Hopfield) -> tuple[float, int]:
        return 1 - self.damping, self.steps

    def stepper(self, circuit: Circuit, rate: float) -> Callable[[Any], Any]:
        fields = circuit.fields(1 / circuit.field_unit)

        def step(means: Any) -> Any:
            new = circuit.output(fields(means))
            if self.damping:
                new -= means
                new *= rate
                new += means
            return new

        return step
