"""Rows as bytes or bits, which a step reads several times faster than floats."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from capacitas.core.arrays import Array, Floats, slabs
from capacitas.core.threads import share, thread_count
from capacitas.numerics.alignment import LANES, aligned_zeros, padded
from capacitas.numerics.blocks import by_block
from capacitas.numerics.jit import kernel

BITS_FROM = 2**22
"""Below this many entries bits are no quicker than bytes, and not worth compiling the kernels again."""
_ENTRIES_AT_ONCE = 2**19
_ROWS_A_PRODUCT = 128


class Rows(NamedTuple):
    """`Packed.rows`, and for each receptive field and pattern its scale to unit norm, and its norm."""

    planes: Array
    scales: Floats
    norms: Floats


def pack(inputs: Array, blocks: int, bases: list[Floats]) -> Rows:
    """Each of the `blocks` receptive fields, times its matrix in `bases` if there are any."""
    count, columns = inputs.shape
    size = max((basis.shape[1] for basis in bases), default=columns // blocks)
    if not bases and count * columns >= BITS_FROM and (bits := _bits(inputs, blocks)):
        return bits
    planes = aligned_zeros((2, blocks, padded(count), padded(size, 2 * LANES)), np.int8)
    scales, norms = np.zeros((2, blocks, padded(count)))
    rounded_off = []

    def fill(part: slice) -> None:
        source = by_block(inputs[part], blocks)
        if bases:
            given, source = source, np.zeros((len(source), blocks, size))
            for block, basis in enumerate(bases):
                source[:, block, : basis.shape[1]] = given[:, block] @ basis
        rounded_off.append(_round_rows(source, planes, scales, norms, part.start))

    parts = (
        slabs(count, columns, 2**15, _ROWS_A_PRODUCT) if bases else slabs(count, columns, _ENTRIES_AT_ONCE)
    )
    share(fill, parts, 1 if bases else thread_count(count * columns))
    return Rows(planes[: 1 + any(rounded_off)], scales, norms)


def unpack(planes: Array, patterns: slice) -> Array:
    """These rows as float32, with the shape (blocks, patterns, padded inputs)."""
    if planes.dtype == np.uint8:
        return np.unpackbits(planes[0, :, patterns], axis=2, bitorder="little") * np.float32(2) - 1
    rows: Array = planes[0, :, patterns].astype(np.float32)
    if len(planes) > 1:
        rows += planes[1, :, patterns] * np.float32(1 / 256)
    return rows


def _bits(inputs: Array, blocks: int) -> Rows | None:
    """The rows as bits, if all entries are ±1."""
    count, size = len(inputs), inputs.shape[1] // blocks
    planes = aligned_zeros((1, blocks, padded(count), padded(size, 2 * LANES) // 8), np.uint8)
    others: list[slice] = []

    def fill(part: slice) -> None:
        if others:
            return
        source = inputs[part].reshape(-1, blocks, size)
        up = source == 1
        if np.count_nonzero(up) + np.count_nonzero(source == -1) < up.size:
            others.append(part)
        planes[0, :, part, : -(-size // 8)] = np.packbits(up, axis=2, bitorder="little").transpose(1, 0, 2)

    share(fill, slabs(count, blocks * size, _ENTRIES_AT_ONCE), thread_count(count * blocks * size))
    norms = np.tile(math.sqrt(size) * (np.arange(padded(count)) < count), (blocks, 1))
    return None if others else Rows(planes, norms / size, norms)


@kernel(fastmath=True, borrowing=True)
def _round_rows(source: Array, planes: Array, scales: Array, norms: Array, first: int) -> bool:
    """Round each `source[μ, b]` to a largest entry of 127. Returns whether anything was rounded off."""
    count, blocks, size = source.shape
    lost = np.int32(0)
    for pattern in range(count):
        for block in range(blocks):
            row, place = source[pattern, block], first + pattern
            coarse, fine = planes[0, block, place], planes[1, block, place]
            bits: Any = 0  # positive floats are ordered as their bits are, and that loop takes vectors
            for j in range(size):
                bits = max(bits, np.float64(abs(np.float64(row[j]))).view(np.int64))
            peak = np.int64(bits).view(np.float64)
            if peak > 1e-300:
                gain, squares = 127 * 256 / peak, 0.0
                for j in range(size):
                    entry = np.rint(row[j] * gain)
                    whole = np.int32(entry)
                    coarse[j], fine[j] = np.int32(whole + 128) >> 8, whole
                    lost = np.int32(lost | whole)
                    squares += entry * entry
                scales[block, place] = 256 / math.sqrt(squares)
                norms[block, place] = math.sqrt(squares) / gain
    return bool(lost & 255)
