"""Asynchronous sweeps that need no matrix of couplings, since they keep each state's overlaps."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from capacitas.attractor.networks import Sweeper
from capacitas.core.arrays import Array, Floats, Signs, slabs
from capacitas.numerics.alignment import aligned_zeros
from capacitas.numerics.jit import instruction, kernel

_TILE = 8  # neurons, whose rows stay in the first cache while every cue passes over them
_VECTOR = 256  # bits


class OverlapSweeper(Sweeper):
    """For couplings `left` · `right`ᵀ less their `diagonal`, which also has the type to sum in.

    A visit is the dot product of a row of `left` with the state's overlaps with `right`. A factor of whole
    numbers holds the words of `Bits`. The sweeper keeps the `halves` of the overlaps, which fit 16 bits for
    twice as many neurons. `remainders` is the drive that is lost by rounding those down.
    """

    def __init__(
        self,
        states: Signs,
        halves: Array,
        left: Array,
        right: Array,
        diagonal: Array,
        remainders: Array | float = 0.0,
    ) -> None:
        (count, self.rank), lanes = halves.shape, _VECTOR // (8 * halves.itemsize)
        super().__init__(states, aligned_zeros((count, -(-self.rank // lanes) * lanes), halves.dtype))
        self.sums[:, : self.rank] = halves
        self.by_neuron = np.ascontiguousarray(states.T)  # a tile then reads few lines of the cache
        self.states = self.by_neuron.T
        self.factors, self.remainders = (left, right, diagonal), remainders

    def sweep(self, order: Array, bars: Floats) -> Array:
        changed, bars = np.zeros(len(self.states), np.bool_), bars - self.remainders
        for run in slabs(len(order), self.sums.nbytes + 256 * len(changed), 2**31, least=_TILE):
            _sweep(*self.factors, self.rank, order[run], bars, self.by_neuron, self.sums, changed)
        return changed

    def keep(self, rows: Array) -> None:
        self.sums[: len(rows)] = self.sums[rows]  # in place, to stay aligned
        self.by_neuron, self.sums = self.by_neuron.take(rows, axis=1), self.sums[: len(rows)]
        self.states = self.by_neuron.T


def _arrays(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    pairs = zip(signature.args, values, strict=True)
    return [context.make_array(kind)(context, builder, value) for kind, value in pairs]


def _address(builder: Any, array: Any, kind: Any, index: Any) -> Any:
    """That of an entry of a contiguous array, were its entries of this kind."""
    return builder.gep(builder.bitcast(array.data, kind.as_pointer()), [index])


@instruction
def _dots(_: Any, tile: Any, vector: Any, sums: Any) -> Any:
    """Set `sums` to ``tile @ vector``, for rows that fill whole vectors.

    Numba's own loop is several times slower on 16 bits: it misses the multiply-add of pairs.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, shared, out = _arrays(context, builder, signature, values)
        lanes, real = _VECTOR // tile.dtype.bitwidth, isinstance(tile.dtype, types.Float)
        entries, terms = (ir.VectorType(context.get_data_type(kind.dtype), lanes) for kind in (tile, sums))
        totals = ir.VectorType(terms.element, width := lanes if real else lanes // 2)
        add, multiply = (builder.fadd, builder.fmul) if real else (builder.add, builder.mul)
        flags, index = ["contract"] * real, shared.nitems.type

        def load(array: Any, place: Any) -> Any:
            loaded = builder.load(_address(builder, array, entries, place), align=1)
            return loaded if entries == terms else builder.sext(loaded, terms)

        def fold(low: Any, high: Any, firsts: list[int], gap: int) -> Any:
            """Each of these lanes of both vectors together, plus the one that is `gap` further."""
            picks = ir.VectorType(ir.IntType(32), width)
            pair = (picks([lane + shift for lane in firsts]) for shift in (0, gap))
            return add(*(builder.shuffle_vector(low, high, lanes) for lanes in pair))

        running = [cgutils.alloca_once_value(builder, totals(None)) for _ in range(_TILE)]
        length = builder.udiv(shared.nitems, index(lanes))
        with cgutils.for_range(builder, length) as loop:
            common = load(shared, loop.index)
            for k, total in enumerate(running):
                own = load(rows, builder.add(loop.index, builder.mul(length, index(k))))
                products = multiply(own, common, flags=flags)
                products = products if real else fold(products, products, [*range(0, lanes, 2)], 1)
                builder.store(add(builder.load(total), products, flags=flags), total)
        parts, gap = [builder.load(total) for total in running], 1
        while gap < width:  # each round halves the vectors, until a lane holds the whole sum of one row
            firsts = [lane + (width - gap) * bool(lane & gap) for lane in range(width)]
            parts = [fold(parts[k], parts[k + 1], firsts, gap) for k in range(0, len(parts), 2)]
            gap *= 2
        for k, part in enumerate(parts):
            builder.store(part, _address(builder, out, totals, index(k)), align=1)

    return types.none(tile, vector, sums), emit


@instruction
def _fill(_: Any, row: Any, source: Any) -> Any:
    """Copy real numbers to the start of `row`, or fill it with the first signs that words hold."""

    def copy(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, numbers = _arrays(context, builder, signature, values)
        cgutils.raw_memcpy(builder, target.data, numbers.data, numbers.nitems, numbers.itemsize)

    def unpack(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, words = _arrays(context, builder, signature, values)
        lanes = _VECTOR // row.dtype.bitwidth
        signs = ir.VectorType(context.get_data_type(row.dtype), lanes)
        with cgutils.for_range(builder, builder.udiv(target.nitems, target.nitems.type(lanes))) as loop:
            bits = builder.load(_address(builder, words, ir.IntType(lanes), loop.index), align=1)
            ups = builder.bitcast(bits, ir.VectorType(ir.IntType(1), lanes))
            chosen = builder.select(ups, signs([1] * lanes), signs([-1] * lanes))
            builder.store(chosen, _address(builder, target, signs, loop.index), align=1)

    return types.none(row, source), copy if isinstance(source.dtype, types.Float) else unpack


@kernel()
def _sweep(
    left: Array,
    right: Array,
    diagonal: Array,
    rank: int,
    order: Array,
    bars: Floats,
    by_neuron: Signs,
    halves: Array,
    changed: Array,
) -> None:
    tile, row = np.zeros((_TILE, halves.shape[1]), halves.dtype), np.zeros_like(halves[0])
    dots, links = np.empty((len(halves), _TILE), diagonal.dtype), np.empty(_TILE, diagonal.dtype)
    for start in range(0, len(order), _TILE):
        neurons = order[start : start + _TILE]
        for k, i in enumerate(neurons):
            _fill(tile[k], left[i])
        for cue in range(len(halves)):
            _dots(tile, halves[cue], dots[cue])
        for k, i in enumerate(neurons):
            states, own, bar, linked = by_neuron[i], diagonal[i], bars[0, i], False
            for cue in range(len(halves)):
                state, bar = states[cue], bars[cue, i] if len(bars) > 1 else bar
                if (2 * dots[cue, k] - own * state >= bar) == (state > 0):
                    continue
                states[cue], changed[cue] = -state, True
                if not linked:  # a flip to +1 adds `row` to the overlaps, and so `links` to the dots
                    _fill(row, right[i])
                    row[rank:], linked = 0, True
                    _dots(tile, row, links)
                for other in range(_TILE):
                    dots[cue, other] -= state * links[other]
                half, step = halves[cue], halves.dtype.type(state)
                for mu in range(len(row)):
                    half[mu] -= step * row[mu]
