"""The experiment on a memory: does a damaged cue lead back to its pattern?"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Annotated, ClassVar, Self, cast

import numpy as np
from pydantic import Field

from capacitas.attractor.models import Hopfield, MemoryModel
from capacitas.core.arrays import Signs, two_valued
from capacitas.core.errors import CapacitasError
from capacitas.core.model import Reach, Task
from capacitas.core.patterns import rank

_CUES = 16
_HEADROOM = 100


class RecallTask(Task):
    """A trial stores a fresh set of patterns, and scores the share of 16 cues that recall theirs.

    Parameters
    ----------
    flip
        The share of a cue's bits that are flipped. 0 tests only that the patterns are stable.
    min_overlap
        The overlap with its pattern that a cue must end with. 1 asks for recall without an error.
    """

    name: ClassVar[str] = "recall"

    flip: Annotated[float, Field(ge=0, lt=0.5)] = 0.1
    min_overlap: Annotated[float, Field(gt=0, le=1)] = 0.9

    def check(self) -> None:
        if self.flip and 1 - 2 * self.flip >= self.min_overlap - 1e-12:
            raise CapacitasError(
                f"With flip={self.flip:g} a cue starts at overlap {1 - 2 * self.flip:g}, so a network that "
                f"does nothing would reach min_overlap={self.min_overlap:g}. Raise one of them, "
                "or use flip=0 to test stability."
            )
        if self.data is not None:
            two_valued(self.data.rows, "The data of a memory")

    @property
    def _model(self) -> MemoryModel:
        return cast(MemoryModel, self.model)

    @property
    def label(self) -> str:
        return self._model.label

    def rivals(self) -> list[Self]:
        """The plain Hopfield network, beside any other."""
        if not isinstance(self.model, Hopfield) or self.model == Hopfield():
            return []
        return [replace(self, model=Hopfield())]

    def data_rank(self) -> int | None:
        return None if self.data is None else rank(two_valued(self.data.rows, "data")[0])

    def _flips(self, size: int) -> int:
        return math.floor(self.flip * size + 0.5)

    def _needed(self, size: int) -> int:
        """The least ξ·S that counts as recall."""
        return math.ceil(self.min_overlap * size - 1e-9)

    def _draw(self, rng: np.random.Generator, count: int, size: int) -> Signs:
        if self.data is None:
            return self.patterns.inputs(rng, count, size)
        return two_valued(self.data.draw(rng, count), "data")[0]

    def span(self, size: int) -> Reach:
        if size < 2:
            raise CapacitasError(f"A memory needs at least 2 neurons, not size={size}.")
        start = max(1, round(min(self._model.typical_count(size, self._flips(size)), 1e18)))
        limit = f"that is over {_HEADROOM} times what such a network usually stores"
        return Reach(start, _HEADROOM * max(start, size), limit)

    def reach(self, size: int) -> Reach:
        reach = super().reach(size)
        if self.flip:
            self._refuse_free_success(size)
        return reach

    def bytes_needed(self, size: int, count: int) -> float:
        drawing = 1 if self.patterns.plain else 6
        return drawing * count * size + self._model.bytes_needed(size, count)

    def _refuse_free_success(self, size: int) -> None:
        flips, needed = self._flips(size), self._needed(size)
        if size - 2 * flips >= needed:
            raise CapacitasError(
                f"At size {size}, flip={self.flip:g} flips {flips} bits, so a network that does nothing "
                f"would reach min_overlap={self.min_overlap:g}. Raise the size, flip or min_overlap."
            )
        if self.data is None and self.patterns.plain:
            return
        count = max(16, 2**20 // size) if self.data is None else min(len(self.data.rows), 1024)
        sample = self._draw(np.random.default_rng(0), count, size)
        # Random patterns resemble the uniform state. A caller's may resemble their majority vote.
        typical = np.ones(size) if self.data is None else np.where(sample.sum(axis=0) >= 0, 1.0, -1.0)
        share = np.mean(np.abs(sample @ typical) >= needed)
        if share >= 0.25 and count > 4:
            raise CapacitasError(
                f"The patterns are so alike that one fixed state has overlap {self.min_overlap:g} or more "
                f"with {share:.0%} of them, so a network that stores nothing would pass. Raise min_overlap."
            )

    def trial(self, size: int, count: int, rng: np.random.Generator) -> float:
        from capacitas.attractor.memory import store

        patterns = self._draw(rng, count, size)
        memory = store(self._model, patterns, seed=int(rng.integers(2**63)))
        # Cues come from anywhere in the order of storing, to which the Storkey rule is sensitive.
        targets = patterns[np.resize(rng.choice(count, min(count, _CUES), replace=False), _CUES)]
        damage = np.where(np.arange(size) < self._flips(size), np.int8(-1), np.int8(1))
        cues = targets * rng.permuted(np.broadcast_to(damage, targets.shape), axis=1)
        result = memory.recall(cues, seed=int(rng.integers(2**63)))
        recalled = (result.states * targets).sum(axis=1) >= self._needed(size)
        return float(np.mean(recalled & ~result.faded))
