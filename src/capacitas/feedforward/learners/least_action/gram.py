"""The correlation matrices of the patterns (Engel et al. 1992, Eq. 40 and 41), whole or row by row."""

import math
from collections import deque

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.numerics.alignment import aligned_zeros, padded

_BATCH = 192  # enough rows for a matrix product to run at full speed
_LEAST_BATCH = 16  # fewer rows take as long, since reading the patterns dominates
_NEAR = 0.15  # in units of the spread of the fields


def capacity(blocks: int, count: int, gigabytes: float) -> int:
    """How many rows are kept."""
    return min(blocks * count, max(4 * _BATCH, int(gigabytes * 1e9 / (4 * padded(count)))))


class Gram:
    """n C_l^{μν} = y^μ y^ν ξ_l^μ·ξ_l^ν in float32, for the inputs ξ measured in `unit`.

    Row μ of block l is ``rows[slots[l, μ]]``, or absent if that slot is negative. Least action never uses
    about half of the rows, so matrices too large to keep are built only where needed. Leaving the factor n
    in keeps the entries of ±1 patterns exact.
    """

    def __init__(self, inputs: Array, labels: Signs, blocks: int, gigabytes: float) -> None:
        count, self.n = len(inputs), inputs.shape[1] // blocks
        self.labels = labels.astype(np.float32)
        self.unit = 1.0
        diagonal = self._take(inputs, blocks)
        mean_square = float(diagonal.mean(dtype=np.float64)) / self.n
        if not 0.25 < mean_square < 4 and inputs.any():
            # Powers of two change no digit. The first keeps the squares within range.
            self.unit = 2.0 ** (math.frexp(max(float(inputs.max()), -float(inputs.min())))[1] - 1)
            mean_square = float(self._take(inputs, blocks).mean()) / self.n
            self.unit *= 2.0 ** round(math.log2(mean_square) / 2)
            diagonal = self._take(inputs, blocks)
        self.inverse_diagonal = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=diagonal > 1e-24)
        self.rows = aligned_zeros((capacity(blocks, count, gigabytes), padded(count)))
        if len(self.rows) == blocks * count:
            self.slots = np.arange(blocks * count).reshape(blocks, count)
            for block, rows in enumerate(self.rows.reshape(blocks, count, -1)):
                signed = self.blocks[block] * self.labels[:, None]
                np.matmul(signed, signed.T, out=rows[:, :count])
        else:
            self.slots = np.full((blocks, count), -1)
            self._built: deque[tuple[int, int]] = deque()

    def _take(self, inputs: Array, blocks: int) -> Array:
        """Keep the inputs in float32, uncopied if they are so already, and return the diagonals."""
        with np.errstate(over="ignore"):
            if self.unit == 1:
                values = np.ascontiguousarray(inputs, dtype=np.float32)
            else:
                values = np.divide(inputs, np.float64(self.unit), out=np.empty(inputs.shape, np.float32))
            self.blocks = values.reshape(len(inputs), blocks, -1).transpose(1, 0, 2)
            return np.ascontiguousarray(np.vecdot(self.blocks, self.blocks))

    def build_one(self, block: int, pattern: int) -> None:
        """Build one row, in place of the oldest if space is short."""
        slot = len(self._built) if len(self._built) < len(self.rows) else self._evict_oldest()
        self._built.append((block, pattern))
        self.slots[block, pattern] = slot
        row = self.rows[slot, : len(self.labels)]
        np.matmul(self.blocks[block], self.blocks[block, pattern] * self.labels[pattern], out=row)
        row *= self.labels

    def _evict_oldest(self) -> int:
        oldest = self._built.popleft()
        slot, self.slots[oldest] = int(self.slots[oldest]), -1
        return slot

    def build_batch(self, block: int, remoteness: Array) -> None:
        """Build a batch of the absent rows of one block that are nearest to being needed.

        `remoteness` has an entry for each row of each block. When space is short the most remote rows go.
        """
        absent = np.flatnonzero(self.slots[block] < 0)
        absent = absent[np.argsort(remoteness[block, absent])[:_BATCH]]
        patterns = absent[: max(_LEAST_BATCH, np.count_nonzero(remoteness[block, absent] < _NEAR))]
        occupied = int(np.count_nonzero(self.slots >= 0))
        slots = np.arange(occupied, min(occupied + len(patterns), len(self.rows)))
        if short := len(patterns) - len(slots):
            leaving = np.argpartition(np.where(self.slots < 0, -1, remoteness), -short, axis=None)[-short:]
            slots = np.append(slots, self.slots.flat[leaving])
            self.slots.flat[leaving] = -1
        self.slots[block, patterns] = slots
        rows = (self.blocks[block, patterns] * self.labels[patterns, None]) @ self.blocks[block].T
        rows *= self.labels
        self.rows[slots, : len(self.labels)] = rows

    def weights(self, strengths: Floats) -> Floats:
        """J_l = Σ_μ x_l^μ y^μ ξ_l^μ / √n."""
        signed = (strengths * self.labels).astype(np.float32).reshape(len(self.blocks), -1, len(self.labels))
        weights: Floats = np.divide(signed @ self.blocks, math.sqrt(self.n), dtype=np.float64)
        return weights.reshape(-1, self.n)

    def fields(self, weights: Array, patterns: Array | slice) -> Floats:
        """n h_l^μ = √n y^μ J_l·ξ_l^μ, one row a unit."""
        grouped = weights.reshape(len(self.blocks), -1, self.n)
        products = grouped @ self.blocks[:, patterns].transpose(0, 2, 1)
        fields: Floats = products.reshape(len(weights), -1) * self.labels[patterns] * math.sqrt(self.n)
        return fields
