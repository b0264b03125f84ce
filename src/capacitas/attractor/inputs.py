"""Checks on the patterns, cues and start states that callers bring to a memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_array_api_obj
from numpy.typing import ArrayLike

from capacitas.attractor.dynamics import Cues, Dynamics
from capacitas.attractor.states import States
from capacitas.core.arrays import Array, numeric, two_valued, untracked
from capacitas.core.errors import CapacitasError

Batches = tuple[int, Callable[[slice], Cues], bool]
"""The number of cues, what gives a run of them, and whether the caller gave one alone."""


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


def flattened(values: Any, what: str, shape: tuple[int, ...] | None) -> tuple[Any, bool]:
    """One picture of this shape as a row, or a batch as rows, and whether that is what `values` were."""
    if values is None or shape is None or len(shape) < 2:
        return values, False
    array = numeric(values, what)
    if array.shape[-len(shape) :] != shape or array.shape[1:] == (math.prod(shape),):
        return array, False
    return array.reshape(*array.shape[: -len(shape)], -1), True


def pattern_indices(pattern: ArrayLike, count: int, shape: tuple[int, ...]) -> Array:
    """The index of a stored pattern for each of a batch of states with this shape."""
    index = numeric(pattern, "pattern")
    if not (
        index.dtype.kind in "iu" and index.shape in ((), shape) and index.min() >= 0 and index.max() < count
    ):
        raise CapacitasError(f"pattern must be one index from 0 to {count - 1}, or one for each state.")
    return np.broadcast_to(index, shape)


def analog_rows(values: ArrayLike, what: str, size: int) -> tuple[Any, bool]:
    """Finite real values as a float32 or float64 batch in their own array library, and whether 1-D."""
    array = untracked(values)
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


def _known_mask(known: ArrayLike, shape: tuple[int, ...]) -> Array:
    """The mask of known neurons, with one row a cue."""
    mask = as_rows(two_valued(known, "known")[0] > 0, "known", shape[1])
    if len(mask) not in (1, shape[0]):
        raise CapacitasError(f"known has {len(mask)} rows. Give one row, or one for each of {shape[0]} cues.")
    if not mask.any(axis=1).all():
        raise CapacitasError("known leaves a cue with no known neuron. True marks the neurons to trust.")
    return np.broadcast_to(np.ascontiguousarray(mask), shape)


def cue_batches(states: States, cues: ArrayLike, size: int, known: ArrayLike | None, clamp: bool) -> Batches:
    array = numeric(cues, "cues")
    rows = as_rows(array, "cues", size)
    mask = None if known is None else _known_mask(known, rows.shape)
    states.coding(rows if mask is None else np.where(mask, rows, rows.dtype.type(1)), "cues")

    def batch(run: slice) -> Cues:
        if mask is None:
            return Cues(states.read(rows[run]))
        return Cues(
            np.where(mask[run], states.read(rows[run]), 0), mask[run] if clamp else None, known=mask[run]
        )

    return len(rows), batch, array.ndim == 1


def start_batches(start: Any, size: int, known: ArrayLike | None, dynamics: Dynamics) -> Batches:
    if not dynamics.analog:
        raise CapacitasError(
            f"start=... needs mean-field or continuous dynamics, not {dynamics.name}. Give two-valued cues."
        )
    if known is not None:
        raise CapacitasError("known=... applies to cues. In start=..., give 0 for an unknown neuron.")
    rows, single = analog_rows(start, "start", size)
    return rows.shape[0], lambda run: Cues(rows[run, :], analog=True), single
