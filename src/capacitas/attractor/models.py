"""The attractor models."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from capacitas.attractor.dynamics import DYNAMICS, Dynamics
from capacitas.attractor.neurons import NEURONS, Neuron
from capacitas.attractor.rules import RULES, Rule
from capacitas.attractor.states import States, TwoValued
from capacitas.attractor.synapses import SYNAPSES, Synapse
from capacitas.core.errors import CapacitasError
from capacitas.core.model import Model
from capacitas.core.patterns import Ensemble, Patterns
from capacitas.core.registry import Choice
from capacitas.core.spec import as_text

if TYPE_CHECKING:
    from capacitas.attractor.networks import Network
    from capacitas.numerics.bits import Bits

Moderate = Annotated[float, Field(ge=0, le=1e15)]  # its square fits a float32
_default_dynamics = cache(DYNAMICS.resolve)


class MemoryModel(Model):
    """A recurrent network that restores a stored pattern from a cue. A subclass needs only `network`.

    No built-in theory covers a caller's subclass.

    Attributes
    ----------
    states : States
        What its neurons hold. By default ±1.
    chosen_dynamics : Dynamics
        How recall updates them. By default one at a time.

    Examples
    --------
    >>> class Nearest(cap.Network):
    ...     def drives(self, states):
    ...         return self.signs[(states @ self.signs.T).argmax(axis=1)]
    >>> class Lookup(cap.MemoryModel):
    ...     def network(self, patterns, seed):
    ...         network = Nearest(patterns.size)
    ...         network.signs = patterns.signs(float)
    ...         return network
    >>> cap.store(Lookup(), [[1, 1, 1], [-1, -1, -1]]).recall([1, -1, 1], seed=0).states.tolist()
    [1, 1, 1]
    """

    usual_inputs: ClassVar[Any] = "binary"
    states: ClassVar[States] = TwoValued()
    scope: ClassVar[str] = "N → ∞, from any small damage"
    temperature = 0.0

    def ensemble(self, patterns: Ensemble | None) -> Patterns:
        patterns = super().ensemble(patterns)
        if patterns.kind != "binary" or patterns.label_bias or patterns.teacher_noise is not None:
            raise CapacitasError(
                "A memory stores ±1 patterns and has no labels. It takes bias, correlation and coding_level."
            )
        return patterns

    @property
    def chosen_dynamics(self) -> Dynamics:
        """The dynamics that recall runs."""
        return _default_dynamics("async")

    @property
    def _power(self) -> int | None:
        """The power of N with which the capacity grows, or None if it grows exponentially."""
        return 1

    @property
    def scale(self) -> str:
        return {None: "ln p/N", 1: "p/N"}.get(self._power, f"p/N^{self._power}")

    def load(self, size: int, count: float) -> float:
        return count / self.count(size, 1.0) if self._power else math.log(count) / size

    def count(self, size: int, alpha: float) -> float:
        try:
            return alpha * math.pow(size, self._power) if self._power else math.exp(alpha * size)
        except OverflowError:
            return math.inf

    @abstractmethod
    def network(self, patterns: Bits, seed: int) -> Network:
        """The network that stores `patterns`, as `states` keeps them. Only `seed` may add randomness."""

    def bytes_needed(self, size: int, count: int) -> float:
        """Roughly the bytes that storing `count` patterns and recalling a few of them take."""
        return count * (1.5 * size + 200)

    def typical_count(self, size: int, flips: int, patterns: Patterns) -> float:
        """A rough capacity in patterns, from cues with this many wrong bits, at which a search starts."""
        return 0.15 * size

    def bits_per_synapse(self, alpha: float, patterns: Patterns, size: int | None) -> float | None:
        """The entropy of the patterns at this load for each synapse, where both are known."""
        return None


class Hopfield(MemoryModel):
    """A Hopfield network: a memory whose neurons are coupled in pairs, and none to itself.

    Parameters
    ----------
    rule
        How the patterns set the couplings.
    synapse
        A nonlinearity applied to each coupling, in units of their typical size.
    neuron
        How a neuron's output depends on its field, the sum of its inputs.
    temperature
        The randomness of the sign neuron, or the softness of the tanh neuron.
    threshold
        The field at which a neuron switches. With the covariance rule it may be optimal: the one that stores
        the most in theory, at the activity of the patterns.
    connectivity
        The share of couplings that are kept. The others are cut at random, which is called dilution.
    symmetric
        Whether dilution cuts the two directions of a coupling together.
    noise
        Adds fixed, symmetric Gaussian couplings of standard deviation noise/√N.
    dynamics
        How the neurons are updated in recall. By default the right way for the neuron and the rule.
    bits
        Round each coupling to the nearest of 2^bits evenly spaced levels, on the range that errs least.
    stuck
        The share of devices that are stuck at the highest or the lowest level. The seed fixes which.
    read_noise
        The standard deviation of the fresh noise in each reading of a device, as a share of the top level.

    Notes
    -----
    Give a part by its name, with any options as in ``"dendritic:width=0.9"``, or as an object. A rule,
    synapse or neuron can also be your own function.

    rule
        - hebb: the sum of the patterns' outer products. For random patterns that are half active.
        - covariance: the same, less the mean activity. For biased or sparse patterns.
        - pseudo-inverse: the projector on the patterns. For correlated ones, such as pictures.
        - storkey: adds one pattern at a time, and corrects for what is stored already.
        - max-margin: each neuron is as far as it can be from switching in any pattern.
        - mpf: minimum probability flow, which trains symmetric couplings and thresholds.
        - willshaw: couplings of 0 or 1. For very sparse patterns.
        - fault-aware: trained around the levels and stuck devices of `bits` and `stuck`.
    synapse
        - linear: leaves each coupling as it is.
        - clipped, three-state: keep only its sign, or its sign and zero.
        - nmda: adds a quadratic term.
    neuron
        - sign: ±1, and random above zero temperature.
        - tanh: its smooth, deterministic form.
        - dendritic, nagumo, morita, ramp, cut-off: their output falls again in strong fields, and with the
          Hebb rule they store two to three times as much.
    dynamics
        - async, sync: ±1 neurons, one at a time or all at once.
        - winners: the most excited neurons fire.
        - mean-field: the neurons' mean activities, iterated.
        - continuous: real potentials in continuous time.

    References
    ----------
    Hopfield (1982). The nonlinear synapses and neurons follow Garliauskas (2005).

    Examples
    --------
    >>> round(cap.predict(cap.Hopfield()).alpha, 3)
    0.138
    >>> cap.store(cap.Hopfield(rule="pseudo-inverse"), [[1, 1, 1, -1], [1, -1, 1, 1]]).stable().tolist()
    [True, True]
    """

    rule: Choice[Rule] = Choice(RULES, "hebb")
    synapse: Choice[Synapse] = Choice(SYNAPSES, "linear")
    neuron: Choice[Neuron] = Choice(NEURONS, "sign")
    temperature: Moderate = 0.0
    threshold: Annotated[float, Field(ge=-1e15, le=1e15)] | Literal["optimal"] = 0.0
    connectivity: Annotated[float, Field(gt=0, le=1)] = 1.0
    symmetric: bool = True
    noise: Moderate = 0.0
    dynamics: Choice[Dynamics | None] = Choice(DYNAMICS, None)
    bits: Annotated[int, Field(ge=1, le=15)] | None = None
    stuck: Annotated[float, Field(ge=0, lt=1)] = 0.0
    read_noise: Annotated[float, Field(ge=0, le=1e6)] = 0.0

    def check(self) -> None:
        neuron = self.neuron
        if self.temperature and not neuron.thermal:
            raise CapacitasError(
                f"The {neuron.name} neuron has no temperature. Leave it at 0, or use the sign or tanh neuron."
            )
        if obstacle := self.rule.obstacle(self):
            raise CapacitasError(f"The {self.rule.name} rule does not fit this model: {obstacle}.")
        if self.synapse != "linear" and not neuron.thermal and self.synapse.gain <= 0:
            raise CapacitasError(
                f"The {neuron.name} neuron measures its field in units of the synapse's gain E[x f(x)], "
                "which is not positive here. Use a synapse that rises with x."
            )
        if self.threshold == "optimal" and (self.rule != "covariance" or neuron != "sign"):
            raise CapacitasError(
                "The optimal threshold comes from the theory of the covariance rule and the sign neuron. "
                "Use those, or give the threshold as a number.",
                "threshold",
            )
        if self.read_noise and self.chosen_dynamics.analog:
            raise CapacitasError(
                f"read_noise is drawn at each update of a ±1 neuron, and {self.chosen_dynamics.name} "
                "dynamics have none. Use the sign neuron with async, sync or winners dynamics.",
                "read_noise",
            )
        if not self.symmetric and self.connectivity == 1:
            raise CapacitasError("symmetric=False describes dilution. Give a connectivity below 1 as well.")
        named = self.dynamics is not None or self.rule.usual_dynamics != "async"
        if named and (obstacle := self.chosen_dynamics.obstacle(self)):
            fitting = [name for name in DYNAMICS if _default_dynamics(name).obstacle(self) is None]
            raise CapacitasError(
                f"The {self.chosen_dynamics.name} dynamics do not fit this model: {obstacle}. "
                f"With their default options these do: {', '.join(fitting)}."
            )

    @property
    def faulty(self) -> bool:
        """Whether the couplings sit on imperfect devices."""
        return bool(self.bits or self.stuck or self.read_noise)

    @property
    def default_size(self) -> int:
        return 200 if self.rule.among("mpf", "fault-aware") else 1000

    @property
    def label(self) -> str:
        words = []
        for key, value in self.changed().items():
            if key in ("rule", "synapse", "neuron", "dynamics"):
                name, _, options = str(value).partition(":")
                words.append(f"{name} {key} ({options})" if options else f"{name} {key}")
            else:
                words.append(
                    "asymmetric" if key == "symmetric" else f"{key.replace('_', ' ')} {as_text(value)}"
                )
        return ", ".join(words) or "Hebb rule, sign neuron"

    @property
    def chosen_dynamics(self) -> Dynamics:
        if self.dynamics is not None:
            return self.dynamics
        analog = "mean-field" if self.neuron.thermal else "continuous"
        return _default_dynamics(self.rule.usual_dynamics if self.neuron == "sign" else analog)

    def network(self, patterns: Bits, seed: int) -> Network:
        from capacitas.attractor.networks.assembly import connect

        return connect(self, patterns, seed)

    def bytes_needed(self, size: int, count: int) -> float:
        altered = self.connectivity < 1 or self.noise > 0 or self.synapse != "linear"
        bent = self.synapse != "linear" and not self.rule.hebbian
        rounded = self.faulty and self.rule != "willshaw"
        return self.rule.bytes_needed(size, count) + (40 if bent or rounded else 8 * altered) * size**2

    def bits_per_synapse(self, alpha: float, patterns: Patterns, size: int | None) -> float | None:
        if patterns.uncovered("bias", "coding_level"):
            return None
        if patterns.coding_level and size:
            active = round(patterns.coding_level * size)
            entropy = (
                math.lgamma(size + 1) - math.lgamma(active + 1) - math.lgamma(size - active + 1)
            ) / size
        else:
            share = patterns.coding_level or (1 + patterns.bias) / 2
            entropy = -share * math.log(share) - (1 - share) * math.log1p(-share)
        return alpha * entropy / math.log(2) / self.connectivity

    def typical_count(self, size: int, flips: int, patterns: Patterns) -> float:
        load, active = self.rule.typical_load, round((patterns.coding_level or 0) * size)
        if 0 < active < size and (count := self.rule.sparse_count(size, active)):
            load = count / size
        if not self.neuron.thermal:
            load = max(load, 0.37)
        return load * size * math.sqrt(self.connectivity) * max(0.05, 1 - self.temperature - self.noise / 2)


class DenseMemory(MemoryModel):
    """A dense associative memory, which can hold many more ±1 patterns than it has neurons.

    The energy of a state S is −Σ (ξ·S)^order or −Σ exp(ξ·S), summed over the patterns ξ. Order 2 is the
    Hopfield network.

    Parameters
    ----------
    order
        A whole power of 2 or more, or exponential.

    References
    ----------
    Krotov and Hopfield (2016) for the powers, and Demircigil et al. (2017) for the exponential.

    Examples
    --------
    >>> round(cap.predict(cap.DenseMemory(order=3), size=100).count)
    362
    """

    order: Annotated[int, Field(ge=2, le=32)] | Literal["exponential"] = 3

    @property
    def default_size(self) -> int:
        return 24 if self.order == "exponential" else {2: 1000, 3: 100, 4: 40}.get(self.order, 20)

    @property
    def _power(self) -> int | None:
        return None if self.order == "exponential" else self.order - 1

    @property
    def label(self) -> str:
        return (
            "exponential dense memory" if self.order == "exponential" else f"dense memory, order {self.order}"
        )

    def network(self, patterns: Bits, seed: int) -> Network:
        from capacitas.attractor.networks.dense import DenseNetwork

        return DenseNetwork(patterns, self.order)

    def typical_count(self, size: int, flips: int, patterns: Patterns) -> float:
        # No memory recalls a pattern once another is as near to the cue.
        near = min(0.5, max(flips, 0.5) / size)
        log_count = size * (math.log(2) + near * math.log(near) + (1 - near) * math.log1p(-near))
        if self.order != "exponential":
            signal = size * max(0.1, 1 - 2 * flips / size) ** 2
            crosstalk = math.prod(range(1, 2 * self.order - 2, 2))
            log_count = min(log_count, (self.order - 1) * math.log(signal) - math.log(1.6 * crosstalk))
        return math.exp(min(log_count, 700))
