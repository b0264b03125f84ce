"""Products of rows of bytes or bits, 32 entries at a time, for the kernels.

They are written in LLVM's portable instructions, in the forms that it turns into a processor's own
multiplications of int16. Positions count entries, and the rest is as in `vectors`.
"""

from typing import Any

from llvmlite import ir
from numba import types

from capacitas.numerics.alignment import LANES
from capacitas.numerics.jit import instruction
from capacitas.numerics.vectors import INTEGERS, LANES_TYPE, SUMS_TYPE, VECTOR, integers, repeated, shuffled

_WORDS = integers(16, LANES)


def _words(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> list[Any]:
    """32 entries of an integer array as two runs of int16. The bits of a uint8 array stand for ±1."""
    data = context.make_array(kind)(context, builder, array).data
    if kind.dtype != types.uint8:
        runs = (builder.add(start, start.type(first)) for first in (0, LANES))
        return [
            builder.sext(_read(builder, data, at, integers(kind.dtype.bitwidth, LANES)), _WORDS)
            for at in runs
        ]
    data, signs = builder.gep(data, [builder.lshr(start, start.type(3))]), []
    for octet in (0, 2):
        copies = repeated(builder, _read(builder, data, start.type(octet), ir.IntType(LANES)))
        bits = builder.and_(copies, _WORDS([1 << k for k in range(LANES)]))
        unset = builder.sext(builder.icmp_signed("==", bits, _WORDS(None)), _WORDS)
        signs.append(builder.or_(unset, _WORDS([1] * LANES)))
    return signs


def _read(builder: Any, data: Any, start: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(data, [start]), kind.as_pointer()), align=1)


def _products(builder: Any, left: Any, right: Any) -> Any:
    return builder.mul(builder.sext(left, INTEGERS), builder.sext(right, INTEGERS))


@instruction
def no_sums(_: Any) -> Any:
    """Zeros, as 16 int32 for `add_products` or 32 int16 for `add_rows`."""
    return SUMS_TYPE(), lambda *_: INTEGERS(None)


@instruction
def add_products(_: Any, sums: Any, rows: Any, start: Any, weights: Any, place: Any) -> Any:
    """Add the products of 32 entries of `rows` and 32 of `weights`, two to a lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = []
        sides = _words(context, builder, rows, *values[1:3]), _words(context, builder, weights, *values[3:])
        for left, right in zip(*sides, strict=True):
            terms = _products(builder, left, right)
            halves.append(builder.add(*(shuffled(builder, terms, terms, range(k, LANES, 2)) for k in (0, 1))))
        return builder.add(values[0], shuffled(builder, halves[0], halves[1], range(LANES)))

    return SUMS_TYPE(SUMS_TYPE, rows, types.intp, weights, types.intp), emit


@instruction
def as_lanes(_: Any, sums: Any) -> Any:
    """The sums of `add_products`, as float32."""
    return LANES_TYPE(SUMS_TYPE), lambda _, builder, __, values: builder.sitofp(values[0], VECTOR)


@instruction
def add_rows(_: Any, sums: Any, rows: Any, first: Any, plus: Any, second: Any, minus: Any) -> Any:
    """Add 32 entries from `first` on, times `plus`, less those from `second` on, times `minus`.

    Each factor is an int16, repeated in both halves of an int32. Products of bytes lose their last 8 bits,
    and the two signs cancel the bias of that. The sizes of all factors must add up to under 32,000.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = builder.bitcast(values[0], integers(16, 2 * LANES))
        for join, (start, factor) in ((builder.add, values[2:4]), (builder.sub, values[4:6])):
            factors = builder.bitcast(repeated(builder, factor, LANES // 2), _WORDS)
            if rows.dtype == types.uint8:
                terms = [
                    builder.mul(run, factors) for run in _words(context, builder, rows, values[1], start)
                ]
            else:  # the even bytes and then the odd ones, as the top halves of int16: that takes no shuffle
                pairs = _read(
                    builder, context.make_array(rows)(context, builder, values[1]).data, start, _WORDS
                )
                runs = builder.shl(pairs, _WORDS([8] * LANES)), builder.and_(pairs, _WORDS([-256] * LANES))
                tops = (
                    builder.lshr(_products(builder, run, factors), INTEGERS([16] * LANES)) for run in runs
                )
                terms = [builder.trunc(top, _WORDS) for top in tops]
            sums = join(sums, shuffled(builder, terms[0], terms[1], range(2 * LANES)))
        return builder.bitcast(sums, INTEGERS)

    return SUMS_TYPE(SUMS_TYPE, rows, types.intp, types.int32, types.intp, types.int32), emit


@instruction
def as_columns(_: Any, sums: Any, rows: Any) -> Any:
    """The sums of `add_rows` over these `rows` as float32: the first 16, and the next."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = builder.bitcast(values[0], integers(16, 2 * LANES))
        order, unit = list(range(2 * LANES)), VECTOR([1.0] * LANES)
        if rows.dtype != types.uint8:
            order, unit = [k // 2 + k % 2 * LANES for k in order], VECTOR([256.0] * LANES)
        halves = (shuffled(builder, words, words, half) for half in (order[:LANES], order[LANES:]))
        columns = [builder.fmul(builder.sitofp(half, VECTOR), unit) for half in halves]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(LANES_TYPE, 2)(SUMS_TYPE, rows), emit
