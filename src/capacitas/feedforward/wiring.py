"""Which inputs each hidden unit reads."""

from __future__ import annotations

import math
from abc import abstractmethod
from contextlib import suppress
from typing import Annotated

import numpy as np
from pydantic import Field

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.registry import Registry
from capacitas.core.spec import Part


class Wiring(Part):
    """Which inputs each hidden unit reads: its receptive field. A subclass needs only `receptive_fields`.

    The fields are gathered side by side for the learner, so every learner of trees trains a caller's
    subclass. No built-in theory covers one.

    Examples
    --------
    >>> class Interleaved(cap.Wiring):
    ...     def receptive_fields(self, hidden, size):
    ...         return np.arange(size - size % hidden).reshape(-1, hidden).T
    >>> cap.learn(cap.Committee(3, wiring=Interleaved()), np.eye(6) + 1, np.ones(6), seed=0).weights.shape
    (3, 2)
    """

    @abstractmethod
    def receptive_fields(self, hidden: int, size: int) -> Array:
        """The columns that each unit reads, as one row of whole numbers a unit. Rows may overlap.

        The same arguments must give the same rows. Raise a `CapacitasError` for a size that does not fit.
        """

    def inputs_per_unit(self, hidden: int, size: int) -> int:
        """The length of a receptive field."""
        fields = np.asarray(self.receptive_fields(hidden, size))
        if not (fields.ndim == 2 and len(fields) == hidden and fields.size and fields.dtype.kind in "iu"):
            raise CapacitasError(
                f"The {self} wiring must give each of {hidden} units a row of one or more column numbers. At "
                f"size {size} it gives {fields.dtype} of shape {fields.shape}."
            )
        if fields.min() < 0 or fields.max() >= size:
            raise CapacitasError(f"The {self} wiring reads columns outside 0 to {size - 1}.")
        return int(fields.shape[1])

    def size(self, hidden: int, inputs_per_unit: int) -> int:
        """The least N at which each unit has this many inputs or more."""
        for size in range(inputs_per_unit, 2 * hidden * inputs_per_unit + 1):
            with suppress(CapacitasError):
                if self.inputs_per_unit(hidden, size) >= inputs_per_unit:
                    return size
        raise CapacitasError(
            f"No size gives a unit {inputs_per_unit} inputs with {self} wiring. Give a size."
        )

    def simplest(self, hidden: int) -> Wiring:
        """The tree or full wiring, if that is what this is at every size, and else itself."""
        return self


class Tree(Wiring):
    """Unit l reads the l-th block of columns."""

    def receptive_fields(self, hidden: int, size: int) -> Array:
        return np.arange(size).reshape(hidden, self.inputs_per_unit(hidden, size))

    def inputs_per_unit(self, hidden: int, size: int) -> int:
        if size % hidden:
            below = size - size % hidden
            nearest = " or ".join(str(n) for n in (below, below + hidden) if n)
            raise CapacitasError(
                f"A tree with {hidden} hidden units needs a number of inputs that is a multiple of "
                f"{hidden}, not {size}. Use {nearest}, or full wiring."
            )
        return size // hidden

    def size(self, hidden: int, inputs_per_unit: int) -> int:
        return hidden * inputs_per_unit


class Full(Wiring):
    """Every unit reads every column."""

    def receptive_fields(self, hidden: int, size: int) -> Array:
        return np.broadcast_to(np.arange(size), (hidden, size))

    def inputs_per_unit(self, hidden: int, size: int) -> int:
        return size


class _Partial(Wiring):
    """Each unit reads the same share of the columns, to the nearest whole number."""

    share: Annotated[float, Field(gt=0, le=1)] = 0.5

    def inputs_per_unit(self, hidden: int, size: int) -> int:
        if not (inputs := math.floor(self.share * size + 0.5)):
            raise CapacitasError(
                f"With share={self.share:g} of {size} inputs, {self.name} wiring leaves a unit no input. "
                f"Raise the share, or use at least {self.size(hidden, 1)} inputs."
            )
        return inputs

    def size(self, hidden: int, inputs_per_unit: int) -> int:
        """The N of which this many inputs are most nearly the share."""
        return round(inputs_per_unit / self.share)

    def simplest(self, hidden: int) -> Wiring:
        return Full() if self.share == 1 else self


class Diluted(_Partial):
    """Each unit reads its own random choice of the inputs.

    Parameters
    ----------
    share
        The share of the inputs that a unit reads.
    seed
        Fixes the choice, which is then the same in every trial.

    Examples
    --------
    >>> cap.Diluted(share=0.25).receptive_fields(hidden=3, size=20).shape
    (3, 5)
    """

    seed: Annotated[int, Field(ge=0)] = 0

    def receptive_fields(self, hidden: int, size: int) -> Array:
        # Saved solutions rely on this choice, and only the raw stream is the same in every NumPy.
        keys = np.random.PCG64(self.seed).random_raw((hidden, size))
        return np.sort(np.argsort(keys, axis=1)[:, : self.inputs_per_unit(hidden, size)], axis=1)


class Local(_Partial):
    """The inputs lie on a ring, and the units read evenly spaced windows of it.

    Parameters
    ----------
    share
        The share of the inputs in a window. For K units 1/K is the tree, and 1 is full wiring.

    Examples
    --------
    >>> cap.Local(share=0.5).receptive_fields(hidden=3, size=6).tolist()
    [[0, 1, 2], [2, 3, 4], [0, 4, 5]]
    """

    def receptive_fields(self, hidden: int, size: int) -> Array:
        starts = np.arange(hidden)[:, None] * size // hidden
        return np.sort((starts + np.arange(self.inputs_per_unit(hidden, size))) % size, axis=1)

    def simplest(self, hidden: int) -> Wiring:
        return Tree() if math.isclose(self.share * hidden, 1) else super().simplest(hidden)


WIRINGS: Registry[Wiring] = Registry(
    "wiring", Wiring, {kind.name: kind for kind in (Tree, Full, Diluted, Local)}
)
