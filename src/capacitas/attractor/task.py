"""The experiment on a memory: does a damaged cue lead back to its pattern?"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Self, cast

import numpy as np
from pydantic import Field

from capacitas.attractor.models import Hopfield, MemoryModel
from capacitas.attractor.states import TwoValued
from capacitas.core.arrays import Array, Floats, Signs, two_valued
from capacitas.core.errors import CapacitasError
from capacitas.core.model import Reach, Score, Task
from capacitas.core.patterns import GeneratedPatterns
from capacitas.numerics.resolution import resolved

if TYPE_CHECKING:
    from capacitas.attractor.memory import Memory

_CUES = 16
_HEADROOM = 100


class RecallTask(Task):
    """A trial stores a fresh set of patterns, and scores the share of 16 damaged cues that recall theirs.

    Parameters
    ----------
    flip
        The share of a cue's bits that are flipped. 0 tests only that the patterns are stable. Biased
        patterns and data are damaged as much, but keep their activity. A real-valued pattern is turned
        at random, to the same overlap 1 − 2·flip.
    min_overlap
        How like its pattern a cue must end: 1 less twice the share of wrong bits, or for biased patterns
        and data the correlation. 1 asks for recall without an error.
    hide
        The share of a cue's neurons that are unknown. `flip` then applies to the known ones. No neuron is
        clamped, so the network must hold the pattern by itself.
    """

    name: ClassVar[str] = "recall"

    flip: Annotated[float, Field(ge=0, lt=0.5)] = 0.1
    min_overlap: Annotated[float, Field(gt=0, le=1)] = 0.9
    hide: Annotated[float, Field(ge=0, lt=1)] = 0.0

    def check(self) -> None:
        start = self._start(self.flip, self.hide)
        if (self.flip or self.hide) and start >= self.min_overlap - 1e-12:
            raise CapacitasError(
                f"With {self._damage} a cue starts at overlap {start:g}, so a network that "
                f"does nothing would reach min_overlap={self.min_overlap:g}. Raise one of them, "
                f"or use flip=0{' and hide=0' * bool(self.hide)} to test stability."
            )
        if self.data is not None and self._two_valued:
            two_valued(self.data.rows, "The data of a memory")

    @property
    def _model(self) -> MemoryModel:
        return cast(MemoryModel, self.model)

    @property
    def _two_valued(self) -> bool:
        return isinstance(self._model.states, TwoValued)

    @property
    def _turns(self) -> bool:
        """Whether the patterns are real, and have no bits to flip."""
        drawn = self.data is None and not isinstance(self.patterns, GeneratedPatterns)
        return not (self._two_valued or (drawn and self.patterns.kind == "binary"))

    @property
    def _centred(self) -> bool:
        """Whether a pattern may be far from half active, so that a blank state would resemble it."""
        return self.data is not None or not self.patterns.plain

    @property
    def _damage(self) -> str:
        return f"flip={self.flip:g}" + f" and hide={self.hide:g}" * bool(self.hide)

    def _start(self, flip: float, hide: float) -> float:
        """A cue's own overlap, or its correlation, with its pattern."""
        return (1 - 2 * flip) * (math.sqrt(1 - hide) if self._centred or not self._two_valued else 1 - hide)

    @property
    def label(self) -> str:
        return self._model.label

    @property
    def settings(self) -> str:
        damage = f"flip {self.flip:g}" + f", hide {self.hide:g}" * bool(self.hide)
        return f"{damage}, {'correlation' if self._centred else 'overlap'} ≥ {self.min_overlap:g}"

    def rivals(self) -> list[Self]:
        """The plain Hopfield network, beside any other."""
        if not isinstance(self.model, Hopfield) or self.model == Hopfield():
            return []
        return [replace(self, model=Hopfield())]

    def data_rank(self) -> int | None:
        return None if self.data is None else resolved(self._as_states(self.data.rows, "data"))[1]

    def figures(self, size: int, count: float) -> dict[str, float]:
        """What else this many patterns amount to."""
        bits = self._model.bits_per_synapse(self._model.load(size, count), self.patterns, size)
        return {} if bits is None or self.data is not None else {"bits_per_synapse": bits}

    def _as_states(self, rows: Array, what: str) -> Array:
        return two_valued(rows, what)[0] if self._two_valued else rows

    def _flips(self, size: int) -> int:
        return math.floor(self.flip * size + 0.5)

    def _known(self, size: int) -> int:
        return max(1, size - math.floor(self.hide * size + 0.5))

    def span(self, size: int) -> Reach:
        if size < 2:
            raise CapacitasError(f"A memory needs at least 2 neurons, not size={size}.")
        self.patterns.dimensions(size)
        known = self._known(size)
        flips = self._flips(known)
        if (
            not self._turns
            and (self.flip or self.hide)
            and self._start(flips / known, 1 - known / size) >= self.min_overlap - 1e-12
        ):
            hides = f" and hides {size - known}" * bool(self.hide)
            raise CapacitasError(
                f"At size {size}, {self._damage} flips {flips} bits{hides}, so a network that does nothing "
                f"would reach min_overlap={self.min_overlap:g}. Raise the size, flip or min_overlap."
            )
        flips += (size - known) // 2  # a guess is wrong for half of the unknown neurons
        start = max(1, round(min(self._model.typical_count(size, flips, self.patterns), 1e18)))
        limit = f"that is over {_HEADROOM} times what such a network usually stores"
        smooth = (
            type(self.model) is Hopfield
            and self.model.synapse == "linear"
            and self.model.rule.built_in()
            and not self.model.bits
        ) or self.model.among("modern-hopfield")
        return Reach(start, _HEADROOM * max(start, size), limit, smooth)

    def bytes_needed(self, size: int, count: int) -> float:
        drawing = 1 if self.patterns.plain and self._two_valued else 6
        return drawing * count * size + self._model.bytes_needed(size, count)

    def trial(self, size: int, count: int, rng: np.random.Generator) -> float:
        from capacitas.attractor.memory import Memory

        if self.data is not None:
            patterns = self._as_states(self.data.rows[self.data.draw(rng, count)], "data")
        elif isinstance(self.patterns, GeneratedPatterns):
            patterns = self._as_states(self.patterns.memories(rng, count, size), "The generated patterns")
        else:
            patterns = self.patterns.memories(rng, count, size)
        memory = Memory(self._model, patterns, seed=int(rng.integers(2**63)))
        # Cues come from anywhere in the order of storing, to which the Storkey rule is sensitive.
        targets = patterns[np.resize(rng.choice(count, min(count, _CUES), replace=False), _CUES)]
        cues, known = self._cues(targets, rng)
        result = memory.recall(cues, known=known, clamp=known is None, seed=int(rng.integers(2**63)))
        ends = self._model.states.read(result.steady_states)
        if self._two_valued:
            overlaps = _cosines(ends, targets, True) if self._centred else (ends * targets).mean(axis=1)
            nearest, wrong = _unrivalled(memory, ends, targets), ends != targets
        else:
            overlaps = _cosines(ends, targets, self._centred)
            # A nudge away from the target makes a tie count against it.
            winners = self._model.states.nearest(ends + 1e-3 * (ends - targets), patterns)
            nearest = (patterns[winners] == targets).all(axis=1)
            wrong = np.abs(ends - targets) > 0.1 * targets.std()
        recalled = (overlaps >= self.min_overlap - 1e-12) & nearest & ~result.faded
        statuses = result.status.tolist()
        reason = "; ".join(filter(None, [max(sorted(set(statuses)), key=statuses.count), memory.note]))
        errors = np.count_nonzero(wrong) / _CUES
        return Score.of(recalled.mean(), errors, float(result.steps.mean()), reason, float(overlaps.mean()))

    def _cues(self, targets: Array, rng: np.random.Generator) -> tuple[Array, Array | None]:
        """The cues, and which of their neurons are known."""
        if not self.hide:
            return self._damaged(targets, rng), None
        count, size = targets.shape
        known = rng.permuted(np.broadcast_to(np.arange(size) < self._known(size), targets.shape), axis=1)
        damaged = self._damaged(targets[known].reshape(count, -1), rng)
        cues = np.zeros_like(targets, damaged.dtype)
        cues[known] = damaged.ravel()
        return cues, known

    def _damaged(self, targets: Array, rng: np.random.Generator) -> Array:
        """Cues whose overlap, or correlation, with their targets is 1 − 2·flip."""
        size = targets.shape[1]
        if self._turns:
            return _turned(targets, 1 - 2 * self.flip, self._centred, rng)
        if not self._centred:
            damage = np.where(np.arange(size) < self._flips(size), np.int8(-1), np.int8(1))
            return np.asarray(targets * rng.permuted(np.broadcast_to(damage, targets.shape), axis=1))
        cues = targets.copy()
        for cue in cues:
            on, off = np.flatnonzero(cue > 0), np.flatnonzero(cue < 0)
            # A swap lowers the correlation by 1/spread. There are always enough to fail the test.
            spread = len(on) * len(off) / size
            least = (
                math.floor((1 - self.min_overlap) * spread + 1e-9) + 1 if self.flip and not self.hide else 0
            )
            swaps = min(max(round(2 * self.flip * spread), least), len(on), len(off))
            cue[rng.permutation(on)[:swaps]], cue[rng.permutation(off)[:swaps]] = -1, 1
        return cues


def _unrivalled(memory: Memory, ends: Signs, targets: Signs) -> Array:
    """Whether no other pattern is as near to each end as its target, but for copies of that."""
    own = (ends * targets).mean(axis=1, keepdims=True) - 1e-12
    near = (memory.overlaps(ends) >= own).sum(axis=1)
    if (near > 1).any():
        near -= (memory.overlaps(targets) == 1).sum(axis=1) - 1
    return np.asarray(near == 1)


def _deviations(rows: Array, centred: bool) -> Floats:
    rows = rows.astype(np.float64)
    return np.asarray(rows - rows.mean(axis=1, keepdims=True) if centred else rows)


def _turned(targets: Array, cosine: float, centred: bool, rng: np.random.Generator) -> Floats:
    """Each target turned by one angle in a random direction, about zero or about its own mean."""
    own, noise = _deviations(targets, centred), _deviations(rng.standard_normal(targets.shape), centred)
    squares = np.vecdot(own, own)[:, None]
    noise -= own * np.vecdot(own, noise)[:, None] / np.maximum(squares, 1e-300)
    noise *= np.sqrt((1 - cosine**2) * squares / np.maximum(np.vecdot(noise, noise)[:, None], 1e-20))
    return np.asarray(targets + (cosine - 1) * own + noise)


def _cosines(states: Array, targets: Array, centred: bool) -> Floats:
    """Of each state with its target. A uniform target has 1 with itself, and 0 with any other state."""
    first, second = _deviations(states, centred), _deviations(targets, centred)
    spread = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.where(
        (states == targets).all(axis=1), 1.0, np.vecdot(first, second) / np.maximum(spread, 1e-300)
    )
