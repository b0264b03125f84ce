"""Checks on the arrays that callers bring."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from capacitas.core.errors import CapacitasError
from capacitas.core.threads import share, thread_count

Array = NDArray[Any]
Floats = NDArray[np.float64]
Signs = NDArray[np.int8]


def slabs(rows: int, width: float, budget: float = 2**20, least: int = 1) -> Iterator[slice]:
    """Consecutive runs of rows: about `budget` entries each if one row has `width`, or `least` rows."""
    step = max(least, int(budget // max(width, 1)))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def signs_of(up: Array) -> Signs:
    """Booleans as a new array of ±1, in the memory order that the kernels take."""
    signs = up.astype(np.int8, order="C")
    signs += signs
    signs -= 1
    return signs


def numeric(values: ArrayLike, what: str) -> Array:
    """`values` as a non-empty array of real numbers or booleans, copied only if it must be."""
    try:
        array = np.asarray(untracked(values))
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise CapacitasError(f"{what} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise CapacitasError(f"{what} must hold real numbers, not values of type {array.dtype}.")
    if array.size == 0:
        raise CapacitasError(f"{what} is empty (shape {array.shape}). Give it at least one value.")
    refuse_masked(values, what)
    # No kernel takes long doubles, and every result is checked in float64.
    return array.astype(np.float64) if array.dtype.kind == "f" and array.itemsize > 8 else array


def refuse_masked(values: ArrayLike, what: str) -> None:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise CapacitasError(f"{what} has masked entries. Fill them or drop their rows.")


def untracked(values: Any) -> Any:
    """A tensor without the record of its gradients, which NumPy refuses. Anything else as it is."""
    return values.detach() if getattr(values, "requires_grad", False) is True else values


def finite_matrix(values: ArrayLike, what: str) -> Array:
    """`values` as a matrix of finite reals, one pattern a row, in the caller's dtype."""
    array = numeric(values, what)
    if array.ndim != 2:
        raise CapacitasError(f"{what} must have one pattern a row (2 dimensions), not shape {array.shape}.")
    if array.dtype.kind == "f" and not _is_finite(array):
        row, column = np.argwhere(~np.isfinite(array))[0]
        cause = "NaN" if np.isnan(array[row, column]) else "an infinite value"
        raise CapacitasError(f"{what} has {cause} at row {row}, column {column}. Fill it or drop the row.")
    return array


def _is_finite(matrix: Array) -> bool:
    rows, finite = matrix.T if matrix.flags.f_contiguous else matrix, []
    parts = slabs(len(rows), rows.shape[1], 2**19)
    share(lambda part: finite.append(np.isfinite(rows[part]).all()), parts, thread_count(rows.size))
    return all(finite)


@dataclass(frozen=True)
class Coding:
    """How a caller writes two-valued data: `low` (−1 or 0) and 1, in `dtype`."""

    low: int = -1
    dtype: str = "int8"

    def decode(self, signs: Array) -> Array:
        """±1 values in the caller's coding."""
        return (signs if self.low == -1 else signs > 0).astype(self.dtype)


def two_valued(values: ArrayLike, what: str) -> tuple[Signs, Coding]:
    """±1, 0/1 or boolean data as int8 signs, with the coding it came in.

    The signs may share memory with `values`: copy them before writing.
    """
    array = numeric(values, what)
    low = 0 if array.dtype.kind in "bu" or array.min() == 0 else -1
    high = array == 1
    if np.count_nonzero(high) + np.count_nonzero(array == low) != array.size:
        place = tuple(int(i) for i in np.argwhere(~high & (array != low))[0])
        cause = "NaN" if np.isnan(array[place]) else f"the value {array[place]}"
        raise CapacitasError(
            f"{what} must be two-valued (±1, 0/1 or booleans), but has {cause} at index {list(place)}."
        )
    coding = Coding(low, array.dtype.name)
    if coding == Coding():
        return array, coding
    return signs_of(np.asarray(high)), coding
