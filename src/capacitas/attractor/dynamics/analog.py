"""What mean-field and continuous dynamics share. It uses only the Array API standard."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
from array_api_compat import array_namespace, device

from capacitas.attractor.dynamics import CYCLE, FIXED_POINT, MOVING, Cues, Dynamics, Motion
from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError, ConvergenceError

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield, MemoryModel
    from capacitas.attractor.networks import Network
    from capacitas.attractor.networks.couplings import Couplings

_FINEST_IN_FLOAT32 = 1e-6
_DIVERGED = 1e6
_TEST_EVERY = 4


def to_host(values: Any) -> Array:
    """An array of any library and device as a NumPy array."""
    return values if isinstance(values, np.ndarray) else np.from_dlpack(values, device="cpu")


def take(values: Any, rows: Array) -> Any:
    """Some rows of an array of any library."""
    if isinstance(values, np.ndarray):
        return values[rows]
    xp = array_namespace(values)
    return xp.take(values, xp.asarray(rows, device=device(values)), axis=0)


class Circuit:
    """A model's couplings and neuron, in the library, type and device of an array."""

    def __init__(self, model: Hopfield, couplings: Couplings, like: Any) -> None:
        self.model, self.couplings = model, couplings
        self.xp, self.dtype, self.device = array_namespace(like), like.dtype, device(like)
        self.host_dtype = np.float32 if like.dtype == self.xp.float32 else np.float64
        unit = model.temperature if model.neuron.thermal else couplings.gain
        self.field_unit = unit if unit > 0 else 1.0

    def convert(self, array: Array) -> Any:
        return self.xp.asarray(array, dtype=None if array.dtype == bool else self.dtype, device=self.device)

    def fields(self, scale: float) -> Callable[[Any], Any]:
        """The map from outputs V to a new array of `scale`·(WV − thresholds)."""
        product = self.couplings.product(scale, self.convert, self.host_dtype)
        if not self.couplings.thresholds.any():
            return product
        thresholds = self.convert(scale * self.couplings.thresholds)
        return lambda outputs: product(outputs) - thresholds

    def output(self, fields: Any) -> Any:
        """F of fields that are in `field_unit` already. A thermal neuron gives its mean state."""
        if not self.model.neuron.thermal:
            return self.model.neuron.transfer(fields, self.xp)
        if self.model.temperature:
            return self.xp.tanh(fields)
        return self.model.neuron.frozen(fields, self.xp)


class Analog(Dynamics):
    """Repeats x ← x + rate·(target(x) − x), until no |target − x| exceeds `tolerance`."""

    analog: ClassVar[bool] = True

    if TYPE_CHECKING:

        @property
        def tolerance(self) -> float: ...

    @abstractmethod
    def schedule(self, model: Hopfield) -> tuple[float, int]:
        """The rate, and the most steps."""

    @abstractmethod
    def stepper(self, circuit: Circuit, rate: float) -> Callable[[Any], Any]:
        """The map from a batch to a new array one step later."""

    def amplitude(self, model: Hopfield, scale: float) -> float:
        """The start value of a neuron whose cue is +1."""
        return 1.0

    def scale(self, model: Hopfield) -> float:
        """The size of the values that hold a stored pattern, which the tolerance is measured in."""
        return 1.0

    def hold(self, values: Any, cue: Any, xp: Any) -> Any:
        """What `values` become in neurons that are held to `cue`."""
        return cue

    def prepare(self, model: MemoryModel, network: Network, seed: int) -> Callable[[Cues], Motion]:
        hopfield = cast("Hopfield", model)
        rate, limit = self.schedule(hopfield)
        scale, step = self.scale(hopfield), cast("Callable[[Any], Any] | None", None)

        def begin(cues: Cues) -> Motion:
            nonlocal step
            values = cues.values
            if not cues.analog:
                dtype = np.float32 if self.tolerance >= _FINEST_IN_FLOAT32 else np.float64
                values = np.multiply(values, self.amplitude(hopfield, scale), dtype=dtype)
            circuit = Circuit(hopfield, cast("Couplings", network), values)
            if circuit.host_dtype == np.float32 and 0 < self.tolerance < _FINEST_IN_FLOAT32:
                raise CapacitasError(
                    f"float32 cannot reach tolerance={self.tolerance:g}. Give the start states as float64."
                )
            step = step or self.stepper(circuit, rate)
            held = None if cues.held is None else circuit.convert(cues.held)
            return _Relaxing(self, step, rate, limit, values, held, scale)

        return begin


class _Relaxing(Motion):
    def __init__(
        self,
        dynamics: Analog,
        step: Callable[[Any], Any],
        rate: float,
        limit: int,
        start: Any,
        held: Any,
        scale: float,
    ) -> None:
        self.dynamics, self.step, self.limit = dynamics, step, limit
        self.xp, self.still = array_namespace(start), rate * dynamics.tolerance
        self.values = self.previous = self.start = start
        self.held, self.scale = held, scale
        self.interval = max(_TEST_EVERY, round(1 / rate))

    def advance(self, step: int) -> Array | None:
        xp = self.xp
        with np.errstate(all="ignore"):
            new = self.step(self.values)
            if self.held is not None:
                new = xp.where(self.held, self.dynamics.hold(new, self.start, xp), new)
            earlier, self.previous, self.values = self.previous, self.values, new
            if step % self.interval and step < self.limit:
                return None
            change = self._distance(self.previous)
            if not (change < _DIVERGED).all():
                raise ConvergenceError(
                    f"The {self.dynamics.name} dynamics diverged by step {step}. The neuron must be finite "
                    "for every field, and bounded: clip its argument."
                )
            status = np.where(change <= self.still, FIXED_POINT, MOVING)
            if step % (4 * self.interval) == 0 or step == self.limit:
                # A large step that is all but undone by the next one: a 2-cycle, not slow convergence.
                undone = self._distance(earlier) <= 1e-4 * change
                status[undone & (change > max(10 * self.still, 1e-3))] = CYCLE
        return status

    def _distance(self, other: Any) -> Array:
        difference = self.values - other
        largest = self.xp.maximum(self.xp.max(difference, axis=1), -self.xp.min(difference, axis=1))
        return to_host(largest) / self.scale

    def keep(self, rows: Array) -> None:
        self.values = take(self.values, rows)
        # Losing the earlier state is harmless: tests are several steps apart.
        self.previous = self.values
        if self.held is not None:
            self.start, self.held = take(self.start, rows), take(self.held, rows)
