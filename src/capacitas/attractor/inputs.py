"""Checks on the patterns, cues and start states that callers bring to a memory."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_array_api_obj
from numpy.typing import ArrayLike

from capacitas.core.arrays import Array, Coding, numeric, slabs, two_valued
from capacitas.core.errors import CapacitasError
from capacitas.numerics.bits import Bits

_SLAB = 2**20  # entries


def as_rows(array: Any, what: str, size: int | None) -> Any:
    """One state or a batch of them as a batch, if each has `size` entries."""
    if array.ndim not in (1, 2):
        raise CapacitasError(
            f"{what} must have one pattern a row, not shape {array.shape}. Flatten each picture into a row."
        )
    if size is not None and array.shape[-1] != size:
        raise CapacitasError(
            f"{what} must have {size} entries a row, one for each neuron, not {array.shape[-1]} "
            f"(shape {array.shape})."
        )
    return array[None, :] if array.ndim == 1 else array


def coding_of(rows: Array, what: str) -> Coding:
    """The coding of two-valued rows, checked a slab at a time so that no copy of the whole is made."""
    if rows.size > _SLAB:
        with suppress(CapacitasError):
            slabwise = (two_valued(rows[run], what) for run in slabs(len(rows), rows.shape[1], _SLAB))
            codings = {coding for signs, coding in slabwise if signs.min() < 0}
            if len(codings) == 1:
                return codings.pop()
    # Also for a refusal, which should name a place in the whole array.
    return two_valued(rows, what)[1]


def packed(patterns: ArrayLike, size: int | None) -> tuple[Bits, Coding]:
    """One pattern or a batch of them as bits, with the coding they came in."""
    rows = as_rows(numeric(patterns, "patterns"), "patterns", size)
    coding = coding_of(rows, "patterns")
    return Bits.pack(rows), coding


def analog_rows(values: ArrayLike, what: str, size: int) -> tuple[Any, bool]:
    """Finite real values as a float32 or float64 batch in their own array library, and whether 1-D."""
    array: Any = values
    if isinstance(values, np.ndarray | np.generic) or not is_array_api_obj(values):
        array = numeric(values, what)
    xp = array_namespace(array)
    rows = as_rows(array, what, size)
    if xp.isdtype(rows.dtype, "complex floating") or not rows.shape[0]:
        raise CapacitasError(f"{what} must hold at least one row of real numbers.")
    if rows.dtype != xp.float32:
        rows = xp.astype(rows, xp.float64, copy=False)
    if not bool(xp.all(xp.isfinite(rows))):
        raise CapacitasError(f"{what} has NaN or an infinite value. Give 0 for a neuron that is not known.")
    return rows, array.ndim == 1


def known_mask(known: ArrayLike, shape: tuple[int, ...]) -> Array:
    """The mask of known neurons, with one row a cue."""
    mask = as_rows(two_valued(known, "known")[0] > 0, "known", shape[1])
    if len(mask) not in (1, shape[0]):
        raise CapacitasError(f"known has {len(mask)} rows. Give one row, or one for each of {shape[0]} cues.")
    if not mask.any(axis=1).all():
        raise CapacitasError("known leaves a cue with no known neuron. True marks the neurons to trust.")
    return np.broadcast_to(np.ascontiguousarray(mask), shape)
