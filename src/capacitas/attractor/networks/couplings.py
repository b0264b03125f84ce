"""Pairwise couplings, in three forms: a matrix, two thin factors, and the bits of the patterns."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from capacitas.attractor.networks import Network, Sweeper
from capacitas.attractor.networks.field_sweeps import FieldSweeper
from capacitas.attractor.networks.overlap_sweeps import OverlapSweeper
from capacitas.core.arrays import Array, Floats, Signs, slabs
from capacitas.core.limits import require_bytes
from capacitas.numerics.bits import Bits, exact_float, exact_int

_LARGEST_OPTIONAL_MATRIX = 2**27  # bytes
_CROWDED = 0.13  # above this load cues drift for many more sweeps


def require_matrix(size: int, itemsize: float) -> None:
    require_bytes(
        itemsize * size**2,
        f"The matrix of couplings of {size:,} neurons",
        "Use fewer neurons. The hebb, covariance, pseudo-inverse and max-margin rules need no matrix "
        "with a linear synapse and no dilution, noise or faults.",
    )


class Couplings(Network):
    """Couplings W with a zero diagonal. `full_scale` is the largest that a device can hold, as a drive."""

    patterns: Bits
    full_scale = 1.0

    def __init__(self, size: int, unit: float, symmetric: bool) -> None:
        super().__init__(size, unit)
        self.symmetric = symmetric

    @abstractmethod
    def matrix(self, dtype: DTypeLike) -> Array:
        """A new array whose entry [j, i] is W_ij / `unit`: row j holds what neuron j sends."""

    def product(
        self, scale: float, convert: Callable[[Array], Any], dtype: DTypeLike
    ) -> Callable[[Any], Any]:
        """The map from a batch of outputs V to `scale`·WV, in the array library that `convert` leads to."""
        matrix = self.matrix(dtype)
        matrix *= scale * self.unit
        matrix = convert(matrix)
        return lambda outputs: outputs @ matrix

    def usual_active(self) -> int:
        if not len(self.patterns):
            return super().usual_active()
        return round((1 + self.patterns.mean()) / 2 * self.size)

    def mean_field(self, patterns: Bits) -> float:
        """The mean of ξ_i (Wξ)_i over the neurons and these patterns."""
        signs = patterns.signs()
        return float(
            self.unit * np.einsum("ci,ci->", self.drives(signs), signs, dtype=np.float64) / signs.size
        )

    def energy(self, states: Array) -> Floats:
        """−½ Σ W_ij S_i S_j, plus Σ h_i S_i for thresholds h."""
        pairs = np.einsum("ci,ci->c", self.drives(states), states, dtype=np.float64)
        return np.asarray(states @ self.thresholds - self.unit / 2 * pairs)


class Matrix(Couplings):
    """Any couplings, as whole numbers or float32. Sums of either are exact in float64."""

    def __init__(self, outgoing: Array, unit: float, symmetric: bool | None = None) -> None:
        symmetric = np.array_equal(outgoing, outgoing.T) if symmetric is None else symmetric
        super().__init__(len(outgoing), unit, symmetric)
        self.outgoing = outgoing

    @cached_property
    def _largest_drive(self) -> float:
        if self.outgoing.dtype.kind == "f":
            return np.inf
        return self.size * max(int(self.outgoing.max()), -int(self.outgoing.min()))

    def matrix(self, dtype: DTypeLike) -> Array:
        require_matrix(self.size, np.dtype(dtype).itemsize)
        return self.outgoing.astype(dtype)

    def drives(self, states: Array) -> Array:
        dtype = exact_float(self._largest_drive if states.dtype == np.int8 else np.inf)
        values, drives = states.astype(dtype), np.empty(states.shape, dtype)
        for targets in slabs(self.size, self.size, max(2**17, 256 * self.size)):
            np.matmul(values, self.outgoing[:, targets].astype(dtype), out=drives[:, targets])
        return drives

    def sweeper(self, states: Signs, sweeps: int) -> Sweeper:
        dtype = np.int32 if self._largest_drive < 2**31 else np.float64
        return FieldSweeper(states, self.drives(states).astype(dtype, copy=False), self.outgoing)


class LowRank(Couplings):
    """W / `unit` = left · rightᵀ less its diagonal, for two factors with one row a neuron."""

    rank: int
    diagonal: Array
    entry_type: DTypeLike = np.float64
    _outgoing: Array | None = None

    @abstractmethod
    def factors(self, dtype: DTypeLike) -> tuple[Array, Array]:
        """The left and the right factor: one array twice, if they are the same."""

    def product(
        self, scale: float, convert: Callable[[Array], Any], dtype: DTypeLike
    ) -> Callable[[Any], Any]:
        if 2 * self.rank >= self.size:
            return super().product(scale, convert, dtype)
        require_bytes(
            np.dtype(dtype).itemsize * self.size * self.rank, f"Analog recall with {self.size:,} neurons"
        )
        scale *= self.unit
        left, right = self.factors(dtype)
        inward = convert(right)
        outward = (inward if left is right else convert(left)).mT
        diagonal = convert((scale * self.diagonal).astype(dtype))

        def through_overlaps(outputs: Any) -> Any:
            overlaps = outputs @ inward
            overlaps *= scale
            fields = overlaps @ outward
            fields -= diagonal * outputs
            return fields

        return through_overlaps

    def sweeper(self, states: Signs, sweeps: int) -> Sweeper:
        if self._outgoing is None and self._matrix_pays(len(states), sweeps):
            self._outgoing = self.matrix(self.entry_type)
        if self._outgoing is None:
            return self._overlap_sweeper(states)
        return FieldSweeper(states, self.drives(states).astype(self.diagonal.dtype), self._outgoing)

    @abstractmethod
    def _overlap_sweeper(self, states: Signs) -> Sweeper: ...

    def _matrix_pays(self, cues: int, sweeps: int) -> bool:
        """Whether building and using the matrix takes fewer nanoseconds a neuron than dot products would."""
        itemsize, whole = np.dtype(self.entry_type).itemsize, np.dtype(self.entry_type).kind == "i"
        if self.rank > _CROWDED * self.size:
            sweeps *= 5
        building = self.size * (itemsize / 2 + self.rank / (200 if whole else 50))
        flipping = cues * self.size * itemsize / 90
        visiting = cues * sweeps * (2.5 + self.rank * itemsize / 130)
        return itemsize * self.size**2 <= _LARGEST_OPTIONAL_MATRIX and building + flipping < visiting


class Factored(LowRank):
    """Real factors."""

    def __init__(self, left: Floats, right: Floats, unit: float = 1.0) -> None:
        super().__init__(len(left), unit, left is right)
        self.left, self.right, self.rank = left, right, left.shape[1]
        self.diagonal = np.einsum("ir,ir->i", left, right)

    def factors(self, dtype: DTypeLike) -> tuple[Array, Array]:
        left = np.ascontiguousarray(self.left, dtype)
        return left, left if self.symmetric else np.ascontiguousarray(self.right, dtype)

    def matrix(self, dtype: DTypeLike) -> Array:
        require_matrix(self.size, np.dtype(dtype).itemsize)
        left, right = self.factors(dtype)
        matrix: Array = right @ left.T
        np.fill_diagonal(matrix, 0)
        return matrix

    def drives(self, states: Array) -> Array:
        values = states.astype(np.float64)
        drives: Array = values @ self.right @ self.left.T
        values *= self.diagonal
        drives -= values
        return drives

    def _overlap_sweeper(self, states: Signs) -> Sweeper:
        halves = states.astype(np.float64) @ self.right / 2
        return OverlapSweeper(states, halves, *self.factors(np.float64), self.diagonal)


class Hebbian(LowRank):
    """The Hebb rule's W = Σ ξξᵀ/N, kept as the bits of the patterns. Every drive is a whole number."""

    def __init__(self, patterns: Bits) -> None:
        super().__init__(patterns.size, 1 / patterns.size, symmetric=True)
        self.patterns, self.rank = patterns, len(patterns)
        self.diagonal = np.full(self.size, self.rank, exact_int(max(2**15, self.rank * self.size)))
        self.entry_type = exact_int(self.rank)

    def factors(self, dtype: DTypeLike) -> tuple[Array, Array]:
        signs = self.patterns.transposed.signs(dtype)
        return signs, signs

    def matrix(self, dtype: DTypeLike) -> Array:
        require_matrix(self.size, np.dtype(dtype).itemsize)
        matrix = self.patterns.transposed.products(self.patterns.transposed, dtype)
        np.fill_diagonal(matrix, 0)
        return matrix

    def drives(self, states: Array) -> Array:
        if states.dtype == np.int8 and states.all():
            overlaps = Bits.pack(states).products(self.patterns)
            overlaps = overlaps.astype(exact_float(np.abs(overlaps).sum(axis=1).max() + self.rank))
        else:
            overlaps = self.patterns.project(states.astype(np.float64))
        drives = self.patterns.transposed.project(overlaps)
        drives -= np.multiply(states, self.rank, dtype=drives.dtype)
        return drives

    def _overlap_sweeper(self, states: Signs) -> Sweeper:
        dtype, by_neuron = exact_int((self.size + 1) // 2), self.patterns.transposed
        halves = (Bits.pack(states).products(self.patterns) >> 1).astype(dtype)
        # Every overlap has the parity of N.
        remainders = by_neuron.sums() if self.size % 2 else 0.0
        return OverlapSweeper(states, halves, by_neuron.words, by_neuron.words, self.diagonal, remainders)
