"""The ensemble that random patterns come from, and a caller's own patterns."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from capacitas.core.arrays import Array, Signs, finite_matrix, slabs
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Spec

Bias = Annotated[float, Field(gt=-1, lt=1)]


class Patterns(Spec):
    """An ensemble of random patterns. Every input has mean `bias` and mean square 1.

    Parameters
    ----------
    kind
        Gaussian or ±1 inputs. By default Gaussian for a feedforward machine and ±1 for a memory.
    bias
        The mean of each input.
    label_bias
        The mean of the ±1 labels.
    correlation
        The correlation between any two inputs of one receptive field.
    """

    kind: Literal["gaussian", "binary"] | None = None
    bias: Bias = 0.0
    label_bias: Bias = 0.0
    correlation: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @property
    def plain(self) -> bool:
        """Whether inputs and labels are unbiased and independent."""
        return self.bias == self.label_bias == self.correlation == 0

    def inputs(self, rng: np.random.Generator, count: int, size: int, fields: int = 1) -> Array:
        """`count` rows of `size` inputs in `fields` receptive fields: float32, or int8 if binary."""
        shape, shared_shape = (count, fields, size // fields), (count, fields, 1)
        if self.kind == "binary":
            signs = random_signs(rng, shape, self.bias)
            if self.correlation:
                copies = rng.random(shape, dtype=np.float32) < self.correlation**0.5
                np.copyto(signs, random_signs(rng, shared_shape, self.bias), where=copies)
            return signs.reshape(count, size)
        values = rng.standard_normal(shape, dtype=np.float32)
        if self.correlation:
            values *= (1 - self.correlation) ** 0.5
            values += self.correlation**0.5 * rng.standard_normal(shared_shape, dtype=np.float32)
        if self.bias:
            values *= (1 - self.bias**2) ** 0.5
            values += self.bias
        return values.reshape(count, size)

    def labels(self, rng: np.random.Generator, count: int) -> Signs:
        """`count` random ±1 labels."""
        return random_signs(rng, (count,), self.label_bias)


def random_signs(rng: np.random.Generator, shape: tuple[int, ...], mean: float = 0.0) -> Signs:
    """Independent ±1 values with the given mean."""
    if mean:
        bits = (rng.random(shape, dtype=np.float32) < (1 + mean) / 2).view(np.int8)
    else:
        total = int(np.prod(shape))
        words = rng.bit_generator.random_raw(-(-total // 64))
        bits = np.unpackbits(words.view(np.uint8), count=total).view(np.int8).reshape(shape)
    bits += bits
    bits -= 1
    return bits


class Dataset:
    """A caller's own patterns, one a row, identified by their content."""

    def __init__(self, rows: ArrayLike, notes: Sequence[str] = ()) -> None:
        self.rows, self.notes = np.ascontiguousarray(finite_matrix(rows, "data")), notes
        self._usable: dict[bool, Dataset] = {}

    def usable(self, drop_zeros: bool) -> Dataset:
        """Without repeats, and perhaps rows of zeros: they would end any trial that drew them."""
        if drop_zeros not in self._usable:
            zeros = np.flatnonzero(~self.rows.any(axis=1) & drop_zeros)
            repeats = np.setdiff1d(
                np.flatnonzero(first_occurrences(self.rows) != np.arange(len(self.rows))), zeros
            )
            if len(zeros) == len(self.rows):
                raise CapacitasError("Every row of data is all zeros, and no weights can store such a row.")
            notes = [
                f"Left out {what}: {some_rows(rows)}."
                for rows, what in (
                    (zeros, "as all zeros, which no weights can store"),
                    (repeats, "as repeats of earlier rows"),
                )
                if len(rows)
            ]
            kept = Dataset(np.delete(self.rows, [*zeros, *repeats], axis=0), notes) if notes else self
            self._usable[drop_zeros] = kept
        return self._usable[drop_zeros]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_usable": {}}

    @cached_property
    def digest(self) -> str:
        """The same for equal numbers in any dtype or memory order."""
        content = hashlib.sha256()
        for part in slabs(len(self.rows), 1, 1024):
            content.update((self.rows[part].astype(np.float64) + 0.0).tobytes())
        return content.hexdigest()[:16]

    def describe(self) -> dict[str, Any]:
        return {"rows": self.rows.shape[0], "columns": self.rows.shape[1], "digest": self.digest}

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """The numbers of `count` different rows, at random."""
        return rng.choice(len(self.rows), count, replace=False)


def first_occurrences(rows: Array) -> Array:
    """For each row, the number of the first row that equals it."""
    whole = np.ascontiguousarray(rows + rows.dtype.type(0))  # −0.0 becomes 0.0
    _, firsts, places = np.unique(whole.view(f"V{whole[0].nbytes}"), return_index=True, return_inverse=True)
    return firsts[places.ravel()]


def some_rows(rows: Array) -> str:
    """``12 rows (3, 5, ...; counted from 0)``."""
    listed = ", ".join([*map(str, rows[:10].tolist()), *["..."] * (len(rows) > 10)])
    return f"{len(rows):,} row{'s' * (len(rows) > 1)} ({listed}; counted from 0)"
