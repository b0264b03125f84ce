"""Storing patterns, and recalling them from cues."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import ArrayLike

from capacitas.attractor.dynamics import FIXED_POINT, STATUSES, Cues, Dynamics
from capacitas.attractor.dynamics.analog import to_host
from capacitas.attractor.gauges import BATCH, Gauges
from capacitas.attractor.inputs import (
    as_rows,
    cue_batches,
    flattened,
    start_batches,
)
from capacitas.attractor.models import Hopfield, MemoryModel
from capacitas.attractor.recall import Recall, Recorder, follow, only_cue
from capacitas.attractor.rules.given import given_rule
from capacitas.core.arrays import Array, Coding, Floats, numeric, slabs
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.core.seeds import settle_seed
from capacitas.core.spec import Count, checked
from capacitas.core.text import Sheet, Shown

_FADED = 5e-3


class Memory(Gauges, Shown):
    """A network with its stored patterns, from `store`, `load` or `Memory.from_weights`.

    It depends only on the model, the patterns in their order, and the seed. Methods that take states take
    one state or a batch: in any two-valued coding, or real for a `ModernHopfield` memory.

    Parameters
    ----------
    model, patterns, seed, names, shape
        As in `store`. Each is also an attribute.

    Attributes
    ----------
    size : int
        The number of neurons. ``len(memory)`` is the number of patterns.
    weights, thresholds : numpy.ndarray
        Copies of the N × N couplings, and of the field at which each neuron switches.
    note : str
        What went otherwise than the model says. Mostly empty.

    Examples
    --------
    >>> memory = cap.store(cap.Hopfield(), [[1, -1, 1, -1, 1]])
    >>> len(memory), memory.size, memory.stable().tolist()
    (1, 5, [True])
    """

    columns: tuple[str, ...] | None = None
    """The name of each neuron, if the patterns came from a table that has them."""
    grey_levels: tuple[float | None, ...] = ()
    """For patterns that came from pictures, the level from 0 to 1 that parted dark from light."""

    def __init__(
        self,
        model: MemoryModel,
        patterns: ArrayLike,
        *,
        seed: int | None = None,
        names: Iterable[str] | None = None,
        shape: Sequence[int] | None = None,
    ) -> None:
        if not isinstance(model, MemoryModel):
            raise CapacitasError(
                f"A memory needs a model, such as Hopfield(...), not a {type(model).__name__}."
            )
        self.model, self.seed = model, settle_seed(seed)
        rows = numeric(patterns, "patterns")
        if rows.ndim > 2:
            rows, shape = rows.reshape(len(rows), -1), rows.shape[1:] if shape is None else shape
        rows = as_rows(rows, "patterns", None)
        self.coding, self.size = model.states.coding(rows, "patterns"), rows.shape[1]
        if self.size < 2:
            raise CapacitasError("A memory needs at least 2 neurons. Give one pattern a row.")
        self.shape = checked("shape", shape, tuple[Count, ...] | None)
        if self.shape is not None and math.prod(self.shape) != self.size:
            raise CapacitasError(f"shape={self.shape} does not fit patterns of {self.size} entries.")
        self.names = _names(names, len(rows))
        self._learn(model.states.keep(rows))

    @classmethod
    def from_weights(
        cls,
        weights: ArrayLike,
        thresholds: ArrayLike = 0.0,
        *,
        patterns: ArrayLike | None = None,
        model: Hopfield | None = None,
        seed: int | None = None,
        names: Iterable[str] | None = None,
        shape: Sequence[int] | None = None,
    ) -> Self:
        """A memory with couplings that were learned elsewhere.

        Parameters
        ----------
        weights
            N × N, with entry [i, j] acting on neuron i. The diagonal is left out.
        thresholds
            The field at which a neuron switches: one for all, or one for each.
        patterns
            What the weights should hold, for `stable`, `overlaps` and the like. Without them states are ±1.
        model
            The neurons, dynamics and devices. Its rule must be left at the default.
        seed, names, shape
            As in `store`.

        Returns
        -------
        Memory

        Examples
        --------
        >>> cap.Memory.from_weights(1 - np.eye(3)).recall([1, -1, 1], seed=0).states.tolist()
        [1, 1, 1]
        """
        model = Hopfield() if model is None else model
        if not isinstance(model, Hopfield) or model.rule != "hebb":
            raise CapacitasError("The weights take the place of a rule. Give a Hopfield model without one.")
        rule = given_rule(weights, thresholds)
        rows = np.ones((1, len(rule.arrays.weights)), np.int8) if patterns is None else patterns
        memory = cls(replace(model, rule=rule), rows, seed=seed, names=names, shape=shape)
        if patterns is None:
            memory._learn(memory._kept[:0])
        if memory.note:
            warnings.warn(memory.note, stacklevel=2)
        return memory

    def _learn(self, kept: Any) -> None:
        needed = self.model.bytes_needed(self.size, len(kept))
        require_bytes(needed, f"Storing {len(kept):,} patterns of {self.size:,} neurons")
        self._network, self._kept = self.model.network(kept, self.seed), kept

    def add(self, patterns: ArrayLike, *, names: Iterable[str] | None = None) -> Self:
        """Store more patterns, in place, just as if all had been stored together.

        Parameters
        ----------
        patterns
            One pattern, or one a row.
        names
            One for each, if the memory's patterns have names.

        Returns
        -------
        Memory
            This memory.
        """
        if isinstance(self.model, Hopfield) and self.model.rule.among("given"):
            raise CapacitasError("Given weights learn nothing. Call from_weights with new ones.")
        rows = as_rows(
            numeric(flattened(patterns, "patterns", self.shape)[0], "patterns"), "patterns", self.size
        )
        self.model.states.coding(rows, "patterns")
        more = _names(names, len(rows))
        if (more is None) != (self.names is None):
            raise CapacitasError("Either every pattern of a memory has a name, or none has.")
        self._learn(self.model.states.keep(rows, self._kept))
        if not self._two_valued:  # float64 patterns widen float32 ones
            self.coding = self.model.states.coding(self.model.states.kept(self._kept[:1]), "patterns")
        if self.note:
            warnings.warn(self.note, stacklevel=2)
        if self.names is not None and more is not None:
            self.names += more
        return self

    def __repr__(self) -> str:
        note = f". {self.note}" if self.note else ""
        beta = f", beta={self.beta:g}" if self.beta else ""
        return f"Memory({self.model}, {len(self)} patterns of {self.size} neurons{beta}{note})"

    def sheet(self) -> Sheet:
        """The model and its contents as a table."""
        rows = [("model", self.model), ("patterns", len(self)), ("neurons", self.size), ("seed", self.seed)]
        rows += [("beta", f"{self.beta:g}")] if self.beta else []
        return Sheet(["Memory", "value"], rows, [self.note] * bool(self.note))

    @property
    def beta(self) -> float | None:
        """The β of a softmax memory, as given or as chosen from the patterns. None for other memories."""
        return getattr(self._network, "beta", None)

    @property
    def note(self) -> str:
        """What went otherwise than the model says, such as neurons that had no room. Mostly empty."""
        return self._network.note

    @property
    def patterns(self) -> Array:
        """A copy of the stored patterns, in the coding they came in."""
        return self.model.states.write(self.model.states.kept(self._kept), self.coding)

    @property
    def weights(self) -> Floats:
        """A new N × N array of the couplings: entry [i, j] acts on neuron i."""
        couplings = self._couplings("matrix of weights")
        weights = couplings.matrix(np.float64).T
        weights *= couplings.unit
        return weights

    @property
    def thresholds(self) -> Floats:
        """The field at which each neuron switches: the model's threshold, plus the rule's."""
        return self._network.thresholds.copy()

    def recall(
        self,
        cues: ArrayLike | None = None,
        *,
        seed: int | None = None,
        known: ArrayLike | None = None,
        clamp: bool = True,
        record: bool | Literal["states"] = False,
        start: Any = None,
        dynamics: Dynamics | str | None = None,
        temperature: float | None = None,
    ) -> Recall:
        """Run the dynamics from each cue.

        Parameters
        ----------
        cues
            One state, or one a row. Cues in the `shape` of the stored pictures give states in that shape.
        seed
            Sets the order of updates, the thermal noise and the read noise.
        known
            True where a cue can be trusted: one row, or one a cue. Other entries are ignored, even NaN.
        clamp
            Whether known neurons keep their value. False also corrects errors among them.
        record
            True records overlaps and energies at every step, and "states" also the states.
        start
            In place of `cues`, real start values for analog dynamics or a softmax memory, from any Array
            API library.
        dynamics, temperature
            Replace the model's, for this call.

        Returns
        -------
        Recall
            Its `states` are where the cues ended.
        """
        model, seed = self._variant(dynamics=dynamics, temperature=temperature), settle_seed(seed)
        record = checked("record", record, bool | Literal["states"])
        if (cues is None) == (start is None):
            raise CapacitasError("Give either two-valued cues, or real values as start=..., and not both.")
        if not checked("clamp", clamp, bool) and known is None:
            raise CapacitasError("clamp=False releases the neurons that known=... marks. Give known too.")
        chosen = model.chosen_dynamics
        cues, pictures = flattened(cues, "cues", self.shape)
        if cues is not None:
            known = flattened(known, "known", self.shape)[0]
            count, batch, single = cue_batches(model.states, cues, self.size, known, clamp)
        else:
            count, batch, single = start_batches(start, self.size, known, chosen)
        begin = chosen.prepare(model, self._network, seed)
        recorder = Recorder(lambda values: self._observe(values, chosen, record)) if record else None
        # An analog batch should stay in the cache, yet have rows enough to repay reading the couplings.
        budget = max(2**16, min(256, max(128, len(self))) * self._width) if chosen.analog else BATCH
        whole = record or not (start is None or isinstance(start, np.ndarray))
        states = steady = np.empty((count, self.size), self.coding.dtype)
        status, steps, faded, analog = np.empty(count, int), np.empty(count, int), np.zeros(count, bool), []
        for rows in [slice(0, count)] if whole else slabs(count, self._width, budget):
            motion = begin(batch(rows))
            values, status[rows], steps[rows], sums = follow(motion, recorder)
            states[rows] = model.states.write(ends := to_host(values), self.coding)
            if sums is not None:
                steady = np.empty_like(states) if steady is states else steady
                steady[rows] = model.states.write(np.where(sums, sums, ends), self.coding)
            if chosen.analog:
                analog.append(values)
                faded[rows] = np.abs(ends).max(axis=1) < _FADED * motion.scale
        finals = array_namespace(analog[0]).concat(analog) if analog else None
        if pictures and self.shape:
            states, steady = states.reshape(-1, *self.shape), steady.reshape(-1, *self.shape)
        result = Recall(
            states,
            STATUSES[status],
            steps,
            seed,
            steady,
            faded,
            finals,
            _stored=(model.states, self._kept),
            **recorder.arrays() if recorder else {},
        )
        return only_cue(result) if single else result

    def _variant(self, **changes: Any) -> MemoryModel:
        changes = {key: value for key, value in changes.items() if value is not None}
        if fixed := [key for key in changes if key not in self.model.defaults()]:
            raise CapacitasError(f"A {self.model.name} has no choice of {' or '.join(fixed)}. Leave it out.")
        return replace(self.model, **changes) if changes else self.model

    def _observe(self, values: Array, chosen: Dynamics, record: bool | str) -> dict[str, Array]:
        observed = values if chosen.averaged else self.model.states.write(values, Coding())
        frame = {"overlaps": self._overlaps(observed), "energies": self._network.energy(observed)}
        if record == "states":
            frame["trajectory"] = self.model.states.write(values, self.coding)
            if chosen.analog:
                frame["analog_trajectory"] = values.copy()
        return frame

    def stable(self, first: int | None = None) -> Array:
        """Whether the network stays in each stored pattern.

        For ±1 neurons that means that none would switch, without thermal or read noise. With analog dynamics
        it means that a run from the pattern ends with every sign right. In a softmax memory it means that one
        step leaves the pattern where it is.

        Parameters
        ----------
        first
            Test only the first so many patterns.

        Returns
        -------
        numpy.ndarray
            One boolean a pattern.
        """
        count = min(len(self), checked("first", first, Count | None) or len(self))
        stable, network, chosen = np.empty(count, bool), self._network, self.model.chosen_dynamics
        if chosen.among("attention"):
            begin = chosen.prepare(self.model, network, 0)
            for rows in slabs(count, 1, 256):
                stable[rows] = begin(Cues(self._kept[rows])).advance(1) == FIXED_POINT
            return stable
        for rows in slabs(count, self._width, BATCH):
            signs = self.model.states.kept(self._kept[rows])
            if chosen.analog:
                result = self.recall(signs, seed=0)
                stable[rows] = ((result.analog >= 0) == (signs > 0)).all(axis=1) & ~result.faded
            else:
                stable[rows] = (
                    chosen.firing(network, network.drives(signs), network.bars()) == (signs > 0)
                ).all(axis=1)
        return stable

    def save(self, path: str | PathLike[str]) -> None:
        """Write this memory to an ``.npz`` file that `load` reads."""
        from capacitas.files.saved import save

        save(self, path)


def _names(names: Iterable[str] | None, count: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if len(listed) != count:
        raise CapacitasError(f"There are {len(listed)} names for {count} patterns. Give one for each.")
    return tuple(map(str, listed))


def store(
    model: MemoryModel,
    patterns: ArrayLike,
    *,
    seed: int | None = None,
    names: Iterable[str] | None = None,
    shape: Sequence[int] | None = None,
) -> Memory:
    """A memory that holds `patterns`.

    Parameters
    ----------
    model
        A `Hopfield`, `DenseMemory` or `ModernHopfield` model. For correlated two-valued patterns use
        ``rule="pseudo-inverse"``.
    patterns
        One pattern a row, as ±1, 0/1 or booleans. Recalled states come back in the same coding. A
        `ModernHopfield` memory takes any real values. Further axes, as of pictures, become `shape`.
    seed
        Sets which couplings are cut or stuck, and their fixed noise.
    names
        One name for each pattern.
    shape
        The shape of one pattern as a picture.

    Returns
    -------
    Memory
        Its `recall` restores a pattern from a cue.

    Examples
    --------
    >>> memory = cap.store(cap.Hopfield(), [[1, -1, 1, -1, 1]])
    >>> memory.recall([1, -1, 1, -1, -1], seed=0).states.tolist()
    [1, -1, 1, -1, 1]
    """
    memory = Memory(model, patterns, seed=seed, names=names, shape=shape)
    if memory.note:
        warnings.warn(memory.note, stacklevel=2)
    return memory
