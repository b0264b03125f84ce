"""What a memory's neurons hold."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from capacitas.core.arrays import Array, Coding, finite_matrix, signs_of, slabs, two_valued
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Spec

_SLAB = 2**20  # entries


class States(Spec):
    """How a memory's patterns are checked, kept, compared and given back. This base takes any real values.

    It keeps float32 as it is, and all else as float64.

    Examples
    --------
    >>> states = cap.States()
    >>> states.overlaps(np.array([[1.0, 3.0]]), states.keep(np.eye(2))).tolist()
    [[0.5, 1.5]]
    """

    def coding(self, rows: Array, what: str) -> Coding:
        """How the caller writes these rows. Refuses rows that are no such states."""
        finite_matrix(rows, what)
        return Coding(dtype=_real_type(rows))

    def read(self, rows: Array) -> Array:
        """A caller's rows as a new array of states."""
        return rows.astype(_real_type(rows), order="C")

    def write(self, states: Array, coding: Coding) -> Array:
        """States, or the values that a dynamics ends with, as the caller writes them."""
        return states

    def keep(self, rows: Array, earlier: Any = None) -> Any:
        """The rows, after any `earlier` ones, in the form that `MemoryModel.network` takes."""
        return self.read(rows if earlier is None else np.vstack([earlier, rows]))

    def kept(self, patterns: Any) -> Array:
        """What `keep` gave, or a slice of it, as a new array of states."""
        return np.array(patterns)

    def overlaps(self, states: Array, patterns: Any) -> Array:
        """ξ·S/N for each state and kept pattern."""
        return np.asarray(states @ patterns.T / states.shape[1])

    def nearest(self, states: Array, patterns: Any) -> Array:
        """The index of the first kept pattern at the least distance from each state."""
        centre = self.kept(patterns[:256]).mean(axis=0, dtype=np.float64)  # so that few digits cancel
        nearest, best = np.zeros(len(states), int), np.full(len(states), -np.inf)
        for run in slabs(len(patterns), max(states.shape[1], 1024), _SLAB):
            block = self.kept(patterns[run]) - centre
            halves = np.vecdot(block, block) / 2
            for cues in slabs(len(states), max(block.shape), _SLAB):
                scores = (states[cues] - centre) @ block.T - halves
                nearer = (tops := scores.max(axis=1)) > best[cues]
                best[cues][nearer], nearest[cues][nearer] = (
                    tops[nearer],
                    run.start + scores.argmax(axis=1)[nearer],
                )
        return nearest


def _real_type(rows: Array) -> str:
    return "float32" if rows.dtype == np.float32 else "float64"


class TwoValued(States):
    """±1, which callers may write as 0/1 or booleans. Patterns are kept as bits."""

    def coding(self, rows: Array, what: str) -> Coding:
        if rows.size > _SLAB:  # a slab at a time, so that no copy of the whole is made
            with suppress(CapacitasError):
                slabwise = (two_valued(rows[run], what) for run in slabs(len(rows), rows.shape[1], _SLAB))
                codings = {coding for signs, coding in slabwise if signs.min() < 0}
                if len(codings) == 1:
                    return codings.pop()
        # Also for a refusal, which should name a place in the whole array.
        return two_valued(rows, what)[1]

    def read(self, rows: Array) -> Array:
        return signs_of(rows > 0)

    def write(self, states: Array, coding: Coding) -> Array:
        return coding.decode(signs_of(states >= 0))

    def keep(self, rows: Array, earlier: Any = None) -> Any:
        from capacitas.numerics.bits import Bits

        return Bits.pack(rows) if earlier is None else Bits.stack([earlier, Bits.pack(rows)])

    def kept(self, patterns: Any) -> Array:
        return np.asarray(patterns.signs())

    def overlaps(self, states: Array, patterns: Any) -> Array:
        if states.dtype == np.int8:
            return np.asarray(patterns.pack(states).products(patterns) / patterns.size)
        return np.asarray(patterns.project(states.astype(np.float64)) / patterns.size)

    def nearest(self, states: Array, patterns: Any) -> Array:
        runs = slabs(len(states), max(len(patterns), patterns.size), _SLAB)
        return np.concatenate([self.overlaps(states[run], patterns).argmax(axis=1) for run in runs])
