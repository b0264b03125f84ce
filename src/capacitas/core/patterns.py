"""The ensemble that random patterns come from, and a caller's own patterns."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from capacitas.core.arrays import Array, Signs, finite_matrix, signs_of, slabs, two_valued
from capacitas.core.covariance import CovarianceField
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Count, Spec

Bias = Annotated[float, Field(gt=-1, lt=1)]
# A parameter, the kind of input that it needs, and the parameters that it rules out.
_EXCLUSIVE = (
    ("teacher_noise", None, ("label_bias",)),
    ("covariance", "gaussian", ("bias", "correlation", "rank", "coding_level")),
    ("rank", "gaussian", ("bias", "correlation", "coding_level")),
    ("coding_level", "binary", ("bias", "correlation")),
)


class Patterns(Spec):
    """An ensemble of random patterns, for theory and measurement alike.

    Where a call takes ``patterns=``, a function ``(rng, count, size)`` may stand for the whole ensemble. It
    returns ``(X, y)`` for a machine, and the patterns alone for a memory.

    Parameters
    ----------
    kind
        Gaussian inputs, ±1, or Gaussian ones scaled to length √N. By default Gaussian for a feedforward
        machine, ±1 for a memory, and spherical for a softmax memory.
    bias
        The mean of each input, whose mean square stays 1. For a share of active inputs see coding_level.
    label_bias
        The mean of the ±1 labels.
    correlation
        The correlation between any two inputs of one receptive field.
    teacher_noise
        Label each pattern by a random perceptron, and flip this share of the labels. 0.5 is random labels.
    covariance
        The covariance matrix of Gaussian inputs, which sets the size. Commands and study files take a file.
    rank
        Draw Gaussian inputs from a random subspace with this many dimensions.
    coding_level
        The share of a pattern that is active. A machine gets inputs of 0 and 1, each 1 with this chance.
        A memory gets patterns with exactly that many active neurons, to the nearest whole number.

    Examples
    --------
    >>> round(cap.predict(cap.Perceptron(), patterns=cap.Patterns(teacher_noise=0.1)).alpha, 4)
    2.9923
    """

    kind: Literal["gaussian", "binary", "spherical"] | None = None
    bias: Bias = 0.0
    label_bias: Bias = 0.0
    correlation: Annotated[float, Field(ge=0, lt=1)] = 0.0
    teacher_noise: Annotated[float, Field(ge=0, le=0.5)] | None = None
    covariance: CovarianceField = CovarianceField()
    rank: Count | None = None
    coding_level: Annotated[float, Field(gt=0, lt=1)] | None = None

    def check(self) -> None:
        given = self.changed()
        for key, kind, rivals in _EXCLUSIVE:
            if key in given and (clash := [other for other in rivals if other in given]):
                raise CapacitasError(
                    f"{key} and {clash[0]} describe the same thing in two ways. Give one.", key
                )
            if key in given and kind and self.kind not in (None, kind):
                raise CapacitasError(f"{key} needs kind={kind!r}, not {self.kind!r}.", key)

    @property
    def plain(self) -> bool:
        """Whether inputs and labels are unbiased and independent."""
        return self.uncovered() is None

    def uncovered(self, *covered: str) -> str | None:
        """Why a method that allows only these parameters does not cover the ensemble, or None."""
        others = [key for key in self.changed() if key not in ("kind", *covered)]
        return f"it does not cover patterns with {' or '.join(others)}" if others else None

    @property
    def size(self) -> int | None:
        """The number of inputs, if the ensemble fixes it."""
        return len(self.covariance.root) if self.covariance else None

    def dimensions(self, size: int) -> int:
        """The number of independent inputs. Refuses a size that does not fit."""
        if self.covariance and size != self.size:
            raise CapacitasError(
                f"size={size} does not match the {self.size} rows of covariance. Leave size out.", "size"
            )
        if self.rank and self.rank > size:
            raise CapacitasError(f"rank={self.rank} is above the size, {size}.", "rank")
        return self.covariance.root.shape[1] if self.covariance else self.rank or size

    def inputs(self, rng: np.random.Generator, count: int, size: int, fields: int = 1) -> Array:
        """`count` rows of `size` inputs for a machine, in `fields` receptive fields."""
        if self.coding_level:
            return (rng.random((count, size), dtype=np.float32) < self.coding_level).view(np.int8)
        if self.covariance or self.rank:
            # In float32, rounding would fill the directions that the inputs lack.
            dimensions = self.dimensions(size)
            root = (
                self.covariance.root
                if self.covariance
                else np.linalg.qr(rng.standard_normal((size, dimensions)))[0] * (size / dimensions) ** 0.5
            )
            return np.asarray(rng.standard_normal((count, dimensions)) @ root.T)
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
        values = values.reshape(count, size)
        if self.kind == "spherical":
            values *= np.sqrt(size / np.vecdot(values, values))[:, None]
        return values

    def labels(self, rng: np.random.Generator, inputs: Array) -> Signs:
        """A ±1 label for each row."""
        if self.teacher_noise is None:
            return random_signs(rng, (len(inputs),), self.label_bias)
        teacher = rng.standard_normal(inputs.shape[1], dtype=np.float32)
        return signs_of((inputs @ teacher > 0) ^ (rng.random(len(inputs)) < self.teacher_noise))

    def examples(
        self, rng: np.random.Generator, count: int, size: int, fields: int = 1
    ) -> tuple[Array, Signs]:
        """Inputs and labels for a machine."""
        inputs = self.inputs(rng, count, size, fields)
        return inputs, self.labels(rng, inputs)

    def memories(self, rng: np.random.Generator, count: int, size: int) -> Array:
        """`count` ±1 patterns for a memory."""
        if self.coding_level is None:
            return self.inputs(rng, count, size)
        signs, active = np.full((count, size), np.int8(-1)), round(self.coding_level * size)
        if not 0 < active < size:
            raise CapacitasError(
                f"coding_level={self.coding_level:g} leaves all {size} neurons alike. Raise the size."
            )
        for row in signs:
            row[rng.choice(size, active, replace=False, shuffle=False)] = 1
        return signs


class GeneratedPatterns(Patterns):
    """A caller's function in place of the ensemble. No theory covers it."""

    function: Callable[..., Any] | None = None

    def uncovered(self, *covered: str) -> str:
        return "it knows nothing of a caller's own patterns"

    def examples(
        self, rng: np.random.Generator, count: int, size: int, fields: int = 1
    ) -> tuple[Array, Signs]:
        made = self._made(rng, count, size)
        if not isinstance(made, tuple | list) or len(made) != 2:
            raise CapacitasError("For a machine, the function of patterns must return a pair (X, y).")
        inputs, labels = _shaped(made[0], "X", count, size), two_valued(made[1], "The generated y")[0]
        if labels.shape != (count,):
            raise CapacitasError(f"The generated y must have shape {(count,)}, not {labels.shape}.")
        return inputs, labels

    def memories(self, rng: np.random.Generator, count: int, size: int) -> Array:
        made = self._made(rng, count, size)
        return _shaped(made[0] if isinstance(made, tuple) else made, "patterns", count, size)

    def _made(self, rng: np.random.Generator, count: int, size: int) -> Any:
        assert self.function is not None
        return self.function(rng, count, size)


Ensemble = Patterns | Callable[..., Any]


def _shaped(made: Any, what: str, count: int, size: int) -> Array:
    rows = finite_matrix(made, f"The generated {what}")
    if rows.shape != (count, size):
        raise CapacitasError(
            f"The generated {what} must have shape {(count, size)}, one pattern a row, not {rows.shape}."
        )
    return rows


def random_signs(rng: np.random.Generator, shape: tuple[int, ...], mean: float = 0.0) -> Signs:
    """Independent ±1 values with the given mean."""
    if mean:
        return signs_of(rng.random(shape, dtype=np.float32) < (1 + mean) / 2)
    return RandomBits(rng, 1, math.prod(shape))[:].reshape(shape)


class RandomBits:
    """A matrix of fair ±1 values that is kept as bits, for code that reads it in runs of rows."""

    def __init__(self, rng: np.random.Generator, count: int, size: int) -> None:
        self.shape, self.size = (count, size), count * size
        self._octets = rng.bit_generator.random_raw(-(-self.size // 64)).view(np.uint8)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Signs:
        start, stop = (row * self.shape[1] for row in rows.indices(len(self))[:2])
        bits = np.unpackbits(self._octets[start // 8 : -(-stop // 8)]).view(np.int8)
        bits += bits  # in place, since a copy would double the peak
        bits -= 1
        return bits[start % 8 :][: stop - start].reshape(-1, max(1, self.shape[1]))

    def __array__(self, *_: Any, **__: Any) -> Signs:
        return self[:]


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
