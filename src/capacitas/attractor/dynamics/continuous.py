"""Continuous time, in which non-monotonic neurons store the most."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from capacitas.attractor.dynamics.analog import Analog, Circuit
from capacitas.attractor.neurons import Neuron
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import NonNegative, Positive

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield


class Continuous(Analog):
    """Lets each neuron's potential u relax to its field in continuous time: du/dt = −u + W F(u).

    F is the neuron's output and W the couplings. It takes Euler steps, and the result is the sign of u.

    Parameters
    ----------
    duration
        The longest time to run.
    time_step
        By default 0.1, or less for a neuron that needs it.
    initial
        The size of u at the start. By default the neuron's own: for most, where F peaks.
    tolerance
        A cue has settled when no |du/dt| exceeds this.

    Examples
    --------
    >>> patterns = np.random.default_rng(0).choice([-1, 1], (5, 200))
    >>> memory = cap.store(cap.Hopfield(neuron="ramp"), patterns)
    >>> memory.recall(patterns, dynamics=cap.Continuous(duration=20), seed=0).nearest.tolist()
    [0, 1, 2, 3, 4]
    """

    duration: Positive = 100.0
    time_step: Positive | None = None
    initial: Positive | None = None
    tolerance: NonNegative = 1e-4

    def obstacle(self, model: Hopfield) -> str | None:
        if model.neuron == "sign" and model.temperature:
            return "they are deterministic, and the sign neuron is stochastic above zero temperature"
        if self.time_step is not None and self.time_step > (largest := _profile(model.neuron)[1]):
            return (
                f"time_step={self.time_step:g} is too large for the {model.neuron.name} neuron, "
                f"which needs {largest:g} or less"
            )
        return None

    def scale(self, model: Hopfield) -> float:
        """Sign and tanh take the field as it is, and other neurons in units of the gain."""
        return (abs(model.synapse.gain) or 1.0) if model.neuron.thermal and model.synapse != "linear" else 1.0

    def amplitude(self, model: Hopfield, scale: float) -> float:
        return self.initial or scale * (model.neuron.initial or _profile(model.neuron)[0])

    def schedule(self, model: Hopfield) -> tuple[float, int]:
        time_step = self.time_step or min(0.1, _profile(model.neuron)[1] / 2)
        if self.time_step is None and time_step < 1e-3:
            raise CapacitasError(
                f"The {model.neuron.name} neuron is so steep that it needs a time step of {time_step:g}. "
                "Scale it to fields and outputs near 1, or give that time_step yourself."
            )
        return time_step, max(1, math.ceil(self.duration / time_step - 1e-9))

    def hold(self, values: Any, cue: Any, xp: Any) -> Any:
        """Only the sign is held, since non-monotonic neurons cancel crosstalk through the size of u."""
        return xp.where(values * cue > 0, values, 1e-3 * cue)

    def stepper(self, circuit: Circuit, rate: float) -> Callable[[Any], Any]:
        thermal, unit = circuit.model.neuron.thermal, circuit.field_unit
        fields = circuit.fields(rate if thermal else rate / unit)

        def step(potentials: Any) -> Any:
            new = fields(circuit.output(potentials / unit if thermal else potentials))
            new += (1 - rate) * potentials
            return new

        return step


def _profile(neuron: Neuron) -> tuple[float, float]:
    """Where F peaks, and the largest time step.

    A step at full output moves u by time_step·peak. It may cover half the way from zero to where F has
    fallen to half its peak: longer steps jump across the falling side, and recall fails.
    """
    grid = np.geomspace(1e-3, 20, 4001)
    with np.errstate(all="ignore"):
        outputs = np.nan_to_num(neuron(grid))
    top = int(outputs.argmax())
    peak = outputs[top]
    if peak <= 0 or outputs[-1] > 0.99 * peak:
        return 1.0, 1.0
    plateau = grid[outputs == peak]
    fallen = grid[top:][outputs[top:] < peak / 2]
    largest = min(1.0, fallen[0] / (2 * peak)) if len(fallen) else 1.0
    return float(plateau[0] + plateau[-1]) / 2, float(f"{largest:.2g}")
