"""The two matrix products of a step, in whole numbers, over the rows that matter."""

from __future__ import annotations

import math

import numpy as np

from capacitas.core.arrays import Array
from capacitas.feedforward.learners.anneal.functions import magnitude
from capacitas.feedforward.learners.anneal.layout import TILE, Packed, Rounded, Scratch, Totals
from capacitas.numerics.alignment import LANES
from capacitas.numerics.jit import kernel
from capacitas.numerics.vectors import fold, load, prefetch, spread, store, total
from capacitas.numerics.whole_vectors import add_products, add_rows, as_columns, as_lanes, no_sums

_FAINTEST_PULL = 0.03


@kernel(fastmath=True, borrowing=True)
def round_weights(weights: Array, rounded: Rounded) -> None:
    """Use as many digits as int16 holds, and as no lane's sum can carry past int32."""
    hidden, size = weights.shape
    for unit in range(hidden):
        row, words = weights[unit], rounded.words[unit]
        bits, squares = np.int32(1), np.float32(0)
        for j in range(size):
            bits = max(bits, np.float32(abs(row[j])).view(np.int32))
            squares += row[j] * row[j]
        peak = np.float64(np.int32(bits).view(np.float32))
        most = max(peak / 32767, 64 * math.sqrt(squares * size) / 2**31, 1e-30)
        rounded.units[unit] = math.ldexp(1.0, math.frexp(float(most))[1])
        gain = np.float32(1) / rounded.units[unit]
        for j in range(size):
            words[j] = np.int32(np.rint(row[j] * gain))


@kernel(inline=True)
def _list_rows(values: Array, unit: int, start: int, count: int, least: float, listed: Array) -> int:
    """List the places after `start` where a unit's value is `least` or more in size, and repeat the last."""
    length, row = np.uint64(0), values[unit, start:]  # unsigned indices spare the test for negative ones
    for pattern in range(np.uint64(count)):
        listed[length] = pattern
        length += np.uint64(abs(row[pattern]) >= np.float32(least))
    for spare in range(np.uint64(8)):
        listed[length + spare] = count - 1
    return int(length)


@kernel(inner=True)
def tile_fields(
    packed: Packed,
    rounded: Rounded,
    scratch: Scratch,
    first: int,
    count: int,
    planes: int,
    forces: Array,
    least: float,
) -> None:
    """X w in `scratch.fields`, wherever the force is `least` or more. The other fields stay as they are."""
    rows, words, listed, sums = packed.rows, rounded.words, scratch.listed, scratch.sums
    (blocks, patterns), size = packed.scales.shape, words.shape[1]
    for unit in range(len(words)):
        block, own = unit if blocks > 1 else 0, unit * size
        length = _list_rows(forces, unit, first, count, least, listed)
        for plane in range(planes):
            top = ((plane * blocks + block) * patterns + first) * size
            for k in range(0, length, 4):
                i = np.uint64(k)
                a, b, c, d = _starts(listed, i, top, size)
                e, f, g, h = _starts(listed, i + np.uint64(4), top, size)
                sa = sb = sc = sd = no_sums()
                for j in range(0, size, 2 * LANES):
                    prefetch(rows, e + j)
                    prefetch(rows, f + j)
                    e, f, g, h = g, h, e, f  # a cache line lasts two turns
                    sa = add_products(sa, rows, a + j, words, own + j)
                    sb = add_products(sb, rows, b + j, words, own + j)
                    sc = add_products(sc, rows, c + j, words, own + j)
                    sd = add_products(sd, rows, d + j, words, own + j)
                quarters = fold(fold(as_lanes(sa), as_lanes(sb)), fold(as_lanes(sc), as_lanes(sd)))
                store(sums, 4 * k, load(sums, 4 * k) + quarters * (1 / 256) if plane else quarters)
        for k in range(0, length, LANES):
            low = fold(load(sums, 4 * k), load(sums, 4 * k + LANES))
            high = fold(load(sums, 4 * k + 2 * LANES), load(sums, 4 * k + 3 * LANES))
            store(sums, k, fold(low, high) * rounded.units[unit])
        fields, scales = scratch.fields[unit], packed.scales[block, first:]
        for place in range(np.uint64(length)):
            pattern = np.uint64(listed[place])
            fields[pattern] = sums[place] * scales[pattern]


@kernel(inline=True)
def _starts(listed: Array, i: np.uint64, top: int, size: int) -> tuple[int, int, int, int]:
    return (
        top + listed[i] * size,
        top + listed[i + np.uint64(1)] * size,
        top + listed[i + np.uint64(2)] * size,
        top + listed[i + np.uint64(3)] * size,
    )


@kernel(inner=True)
def tile_gradient(
    packed: Packed, scratch: Scratch, gradient: Array, first: int, count: int, planes: int
) -> None:
    """Add Xᵀg to `gradient`, for the pulls g in `scratch.fields`. Late in a run most rows do not pull."""
    rows, listed, factors = packed.rows, scratch.listed, scratch.factors
    (blocks, patterns), size = packed.scales.shape, gradient.shape[1]
    for unit in range(len(gradient)):
        block, own = unit if blocks > 1 else 0, unit * size
        length = _list_rows(scratch.fields, unit, 0, count, _FAINTEST_PULL, listed)
        whole = spread(1e-20)
        for group in range(0, count, LANES):
            pull = load(scratch.fields, unit * TILE + group)
            pull = pull * load(packed.scales, block * patterns + first + group)
            store(scratch.sums, group, pull)
            whole = whole + magnitude(pull)
        digit = total(whole) * np.float32(1 / 31000)
        gain = np.float32(1) / digit
        for i in range(np.uint64(length)):
            factors[i] = (np.int32(np.rint(scratch.sums[np.uint64(listed[i])] * gain)) & 0xFFFF) * 0x10001
            listed[i] *= size
            gain = -gain
        factors[np.uint64(length)] = listed[np.uint64(length)] = 0
        for plane in range(planes):
            top = ((plane * blocks + block) * patterns + first) * size
            for j in range(0, size, 2 * LANES):
                sums = no_sums()
                for k in range(0, length, 2):
                    a, b = np.uint64(k), np.uint64(k + 1)
                    sums = add_rows(
                        sums, rows, top + j + listed[a], factors[a], top + j + listed[b], factors[b]
                    )
                low, high = as_columns(sums, rows)
                store(gradient, own + j, load(gradient, own + j) + low * digit)
                store(gradient, own + j + LANES, load(gradient, own + j + LANES) + high * digit)
            digit *= np.float32(1 / 256)


@kernel(inline=True)
def part_range(packed: Packed, totals: Totals, part: int) -> tuple[int, int]:
    """The first pattern of a part, and the first of the next."""
    groups, parts = len(packed.labels) // LANES, len(totals.errors)
    return groups * part // parts * LANES, groups * (part + 1) // parts * LANES


@kernel(inner=True)
def sum_parts(totals: Totals) -> int:
    """Move all sums into the first part, in a fixed order. Returns the errors."""
    gradients, pushes, errors = totals.gradients, totals.pushes, totals.errors[0]
    for part in range(1, len(gradients)):
        errors += totals.errors[part]
        for sums in (gradients, pushes):
            size = sums.size // len(sums)
            for j in range(0, size, LANES):
                store(sums, j, load(sums, j) + load(sums, part * size + j))
                store(sums, part * size + j, spread(0))
    return int(errors)


@kernel(borrowing=True)
def gram_part(packed: Packed, rounded: Rounded, scratch: Scratch, totals: Totals, part: int) -> None:
    """A part's share of XᵀX w, roughly."""
    start, stop = part_range(packed, totals, part)
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
        tile_fields(packed, rounded, scratch, first, count, 1, packed.scales, 0.0)
        tile_gradient(packed, scratch, totals.gradients[part], first, count, 1)
