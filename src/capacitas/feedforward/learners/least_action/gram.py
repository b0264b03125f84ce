"""The correlation matrices of the patterns, Eq. 40 and 41, whole or by rows on demand."""

import math

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs

WHOLE_BYTES = 2**28
CACHE_BYTES = 2**30
_BATCH = 192  # enough rows for a matrix product to run at full speed
_LANES = 16


def padded(count: int) -> int:
    """`count` rounded up to whole vector registers."""
    return -(-count // _LANES) * _LANES


def aligned(rows: int, columns: int, dtype: type = np.float32) -> Array:
    """A matrix of zeros that starts on a cache line, so that no vector load straddles two."""
    space: Array = np.zeros(rows * columns + _LANES, dtype=dtype)
    start = -space.ctypes.data % 64 // space.itemsize
    return space[start : start + rows * columns].reshape(rows, columns)


def capacity(blocks: int, count: int) -> int:
    """How many rows are kept."""
    return min(blocks * count, max(4 * _BATCH, CACHE_BYTES // (4 * padded(count))))


class Gram:
    """C_l^{μν} = y^μ y^ν ξ_l^μ·ξ_l^ν / n in float32, for the inputs ξ measured in `unit`.

    Row μ of block l is ``rows[slots[l, μ]]``, or absent if that slot is negative. Least action never uses
    about half of the rows, so large matrices are built only where needed.
    """

    def __init__(self, inputs: Array, labels: Signs, blocks: int) -> None:
        count, self.n = len(inputs), inputs.shape[1] // blocks
        self.labels = labels.astype(np.float32)
        self.unit = 1.0
        diagonal = self._take(inputs, blocks)
        mean_square = float(diagonal.mean())
        if not 0.25 < mean_square < 4 and inputs.any():
            # Powers of two change no digit. The first keeps the squares within range.
            self.unit = 2.0 ** (math.frexp(max(float(inputs.max()), -float(inputs.min())))[1] - 1)
            mean_square = float(self._take(inputs, blocks).mean())
            self.unit *= 2.0 ** round(math.log2(mean_square) / 2)
            diagonal = self._take(inputs, blocks)
        self.inverse_diagonal = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=diagonal > 1e-30)
        self.rows = aligned(capacity(blocks, count), padded(count))
        if 4 * blocks * count * padded(count) <= WHOLE_BYTES:
            self.slots = np.arange(blocks * count).reshape(blocks, count)
            for block, rows in enumerate(self.rows.reshape(blocks, count, -1)):
                signed = self.blocks[block] * self.labels[:, None]
                np.matmul(signed / np.float32(self.n), signed.T, out=rows[:, :count])
        else:
            self.slots = np.full((blocks, count), -1)
            self._next = 0

    def _take(self, inputs: Array, blocks: int) -> Array:
        """Keep the inputs in float32, uncopied if they are so already, and return the diagonals."""
        with np.errstate(over="ignore"):
            if self.unit == 1:
                values = np.ascontiguousarray(inputs, dtype=np.float32)
            else:
                values = np.divide(inputs, np.float64(self.unit), out=np.empty(inputs.shape, np.float32))
            self.blocks = values.reshape(len(inputs), blocks, -1).transpose(1, 0, 2)
            return np.ascontiguousarray(np.vecdot(self.blocks, self.blocks)) / np.float32(self.n)

    def build(self, block: int, urgency: Array) -> None:
        """Build the most urgent absent rows of a block, in place of the oldest ones if space is short."""
        absent = np.flatnonzero(self.slots[block] < 0)
        batch = min(_BATCH, len(absent), len(self.rows) - self._next)
        patterns = absent[np.argpartition(-urgency[absent], batch - 1)[:batch]]
        start, stop = self._next, self._next + batch
        self.slots[(self.slots >= start) & (self.slots < stop)] = -1
        self.slots[block, patterns] = np.arange(start, stop)
        self._next = stop % len(self.rows)
        rows = self.rows[start:stop, : len(self.labels)]
        left = self.blocks[block, patterns] * (self.labels[patterns, None] / np.float32(self.n))
        np.matmul(left, self.blocks[block].T, out=rows)
        rows *= self.labels

    def weights(self, strengths: Floats) -> Floats:
        """J_l = Σ_μ x_l^μ y^μ ξ_l^μ / √n."""
        signed = (strengths * self.labels).astype(np.float32).reshape(len(self.blocks), -1, len(self.labels))
        return np.divide((signed @ self.blocks).reshape(-1, self.n), math.sqrt(self.n), dtype=np.float64)

    def fields(self, weights: Floats, patterns: Array | slice) -> Floats:
        """h_l^μ = y^μ J_l·ξ_l^μ / √n, one row a unit."""
        grouped = weights.reshape(len(self.blocks), -1, self.n)
        products = grouped @ self.blocks[:, patterns].transpose(0, 2, 1)
        fields: Floats = products.reshape(len(weights), -1) * self.labels[patterns] / math.sqrt(self.n)
        return fields
