"""Large matrices whose columns fall into equal blocks, read by kernels without a copy in float64."""

import numpy as np

from capacitas.core.arrays import Array, Floats, slabs
from capacitas.core.threads import share, thread_count
from capacitas.numerics.jit import kernel
from capacitas.numerics.vectors import dot


def by_block(rows: Array, blocks: int) -> Array:
    """With the shape (rows, blocks, inputs), in one of the three types that kernels are compiled for."""
    kind = rows.dtype if rows.dtype in (np.float32, np.int8) else np.float64
    return np.require(rows, kind, ["C", "A", "W"]).reshape(len(rows), blocks, -1)


def block_sums(inputs: Array, weights: Floats) -> Floats:
    """For each row of `inputs`, the product of each block with its own row of `weights`, in float64."""
    sums, weights = np.empty((len(inputs), len(weights))), np.array(weights, np.float64, order="C")
    parts = slabs(len(inputs), inputs.shape[1], 2**19)
    share(
        lambda part: _sums(by_block(inputs[part], len(weights)), weights, sums[part]),
        parts,
        thread_count(inputs.size),
    )
    return sums


@kernel(borrowing=True)
def _sums(rows: Array, weights: Floats, sums: Floats) -> None:
    for pattern in range(len(rows)):
        for block in range(len(weights)):
            sums[pattern, block] = dot(rows[pattern, block], weights[block])
