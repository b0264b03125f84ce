"""Sixteen numbers as one value inside a kernel, which LLVM maps to the processor's own vectors.

Numba's loop vectoriser loses most of its speed on rows of a hundred entries and cannot share a load
between rows, so the kernels say what to vectorise. Arithmetic mixes lanes with plain numbers. Arrays
are contiguous, are indexed by flat position, and have no bounds check.

Numba's cache does not notice edits here: after one, delete the `__pycache__` beside each kernel that uses it.
"""

import operator
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import lower_builtin, models, register_model, type_callable

from capacitas.core.arrays import Array
from capacitas.numerics.alignment import LANES
from capacitas.numerics.jit import instruction, kernel

VECTOR = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


LANES_TYPE, SUMS_TYPE = _LanesType("Lanes"), _LanesType("Sums")
register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR if kind == LANES_TYPE else INTEGERS)
)


def integers(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def shuffled(builder: Any, low: Any, high: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(low, high, integers(32, len(order))(list(order)))


def repeated(builder: Any, number: Any, count: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, count)(None), number, ir.IntType(32)(0))
    return shuffled(builder, first, first, [0] * count)


def _vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The arguments as vectors, with each plain number repeated in all lanes."""
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != LANES_TYPE:
            value = repeated(builder, context.cast(builder, value, kind, types.float32))
        vectors.append(value)
    return vectors


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, values[0]).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _define_arithmetic(operation: Any, name: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _vectors(context, builder, signature.args, values)
        return getattr(builder, name)(*operands, flags=("contract",))

    type_callable(operation)(
        lambda _: lambda left, right: LANES_TYPE if LANES_TYPE in (left, right) else None
    )
    for kinds in ((LANES_TYPE, LANES_TYPE), (LANES_TYPE, types.Number), (types.Number, LANES_TYPE)):
        lower_builtin(operation, *kinds)(emit)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")


@instruction
def spread(_: Any, number: Any) -> Any:
    """`number` in every lane."""
    return LANES_TYPE(number), lambda context, builder, _, values: _vectors(
        context, builder, [number], values
    )[0]


@instruction
def load(_: Any, array: Any, start: Any) -> Any:
    """The entries from `start` on, of a float32 or signed integer array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        entries = builder.load(_address(context, builder, signature, values), align=1)
        return entries if array.dtype == types.float32 else builder.sitofp(entries, VECTOR)

    return LANES_TYPE(array, types.intp), emit


@instruction
def prefetch(_: Any, array: Any, start: Any) -> Any:
    """Start to read this place into the cache. The bits of a uint8 array need no such help."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if array.dtype != types.uint8:
            place = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
            place = builder.bitcast(place, ir.IntType(8).as_pointer())
            options = [ir.IntType(32)(option) for option in (0, 3, 1)]  # to read, to keep, and data
            kind = ir.FunctionType(ir.VoidType(), [place.type, *(option.type for option in options)])
            builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [place, *options])

    return types.none(array, types.intp), emit


@instruction
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """Write the entries from `start` on, of a float32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=1)

    return types.none(array, types.intp, LANES_TYPE), emit


@instruction
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if left > right and else `otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, yes, no = _vectors(context, builder, signature.args, values)
        return builder.select(builder.fcmp_ordered(">", a, b), yes, no)

    return LANES_TYPE(left, right, then, otherwise), emit


@instruction
def look_up(_: Any, table: Any, places: Any) -> Any:
    """For float32 rows of four, the whole parts of `places` and then each column at those rows."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(table)(context, builder, values[0]).data
        rows = builder.bitcast(data, ir.VectorType(ir.FloatType(), 4).as_pointer())
        whole = builder.fptosi(values[1], INTEGERS)

        def joined(low: Any, high: Any) -> Any:
            return shuffled(builder, low, high, range(2 * low.type.count))

        def mixed(low: Any, high: Any, order: tuple[int, ...]) -> Any:
            return shuffled(
                builder, low, high, [start + place for start in range(0, LANES, 4) for place in order]
            )

        found = [
            builder.load(builder.gep(rows, [builder.extract_element(whole, ir.IntType(32)(lane))]), align=4)
            for lane in range(LANES)
        ]
        # Four transposes of 4×4 side by side, which need no shuffle across a register's halves.
        a, b, c, d = (
            joined(joined(found[k], found[k + 4]), joined(found[k + 8], found[k + 12])) for k in range(4)
        )
        pairs = [[mixed(*two, (k, 16 + k, k + 1, 17 + k)) for two in ((a, b), (c, d))] for k in (0, 2)]
        columns = [mixed(ab, cd, (k, k + 1, 16 + k, 17 + k)) for ab, cd in pairs for k in (0, 2)]
        return context.make_tuple(builder, signature.return_type, [builder.sitofp(whole, VECTOR), *columns])

    return types.UniTuple(LANES_TYPE, 5)(table, LANES_TYPE), emit


@instruction
def root(_: Any, value: Any) -> Any:
    """The square root of each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(VECTOR, [VECTOR])
        return builder.call(get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), values)

    return LANES_TYPE(LANES_TYPE), emit


@instruction
def fold(_: Any, low: Any, high: Any) -> Any:
    """The sums of neighbouring lanes: eight from `low`, then eight from `high`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(
            *(shuffled(builder, values[0], values[1], range(first, 2 * LANES, 2)) for first in (0, 1))
        )

    return LANES_TYPE(LANES_TYPE, LANES_TYPE), emit


@instruction
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = values[0]
        for distance in (8, 4, 2, 1):
            sums = builder.fadd(sums, shuffled(builder, sums, sums, [k ^ distance for k in range(LANES)]))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(LANES_TYPE), emit


@kernel(fastmath=True, borrowing=True)
def dot(left: Array, right: Array) -> float:
    """The product of two rows in float64. For this loop Numba's own vectors do."""
    product = 0.0
    for j in range(len(left)):
        product += left[j] * right[j]
    return product
