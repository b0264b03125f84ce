"""Sixteen float32 numbers as one value inside a kernel, which LLVM maps to the processor's own vectors.

Numba's loop vectoriser loses most of its speed on rows of a hundred entries and cannot share a load
between rows, so the kernels say what to vectorise. Arithmetic mixes lanes with plain numbers. Arrays
are contiguous, are indexed by flat position, and have no bounds check.

Numba's cache does not notice edits here: after one, delete the `__pycache__` beside each kernel that uses it.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from capacitas.numerics.alignment import LANES

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_POSITIONS = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Kernels call the result without the first argument, which is Numba's typing context."""
    return cast(Callable[..., Any], intrinsic(definition))


def _vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The arguments as vectors, with each plain number repeated in all lanes."""
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != _lanes:
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, _POSITIONS(None))
        vectors.append(value)
    return vectors


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, values[0]).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _define_arithmetic(operation: Any, instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _vectors(context, builder, signature.args, values)
        return getattr(builder, instruction)(*operands, flags=("contract",))

    type_callable(operation)(lambda _: lambda left, right: _lanes if _lanes in (left, right) else None)
    for kinds in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
        lower_builtin(operation, *kinds)(emit)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")


@_instruction
def spread(_: Any, number: Any) -> Any:
    """`number` in every lane."""
    return _lanes(number), lambda context, builder, _, values: _vectors(context, builder, [number], values)[0]


@_instruction
def load(_: Any, array: Any, start: Any) -> Any:
    """The entries from `start` on, of a float32 or signed integer array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        entries = builder.load(_address(context, builder, signature, values), align=1)
        return entries if array.dtype == types.float32 else builder.sitofp(entries, _VECTOR)

    return _lanes(array, types.intp), emit


@_instruction
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """Write the entries from `start` on, of a float32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=1)

    return types.none(array, types.intp, _lanes), emit


@_instruction
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if left > right and else `otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, yes, no = _vectors(context, builder, signature.args, values)
        return builder.select(builder.fcmp_ordered(">", a, b), yes, no)

    return _lanes(left, right, then, otherwise), emit


@_instruction
def look_up(_: Any, table: Any, places: Any) -> Any:
    """For float32 rows of four, the whole parts of `places` and then each column at those rows."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(table)(context, builder, values[0]).data
        rows = builder.bitcast(data, ir.VectorType(ir.FloatType(), 4).as_pointer())
        whole = builder.fptosi(values[1], _POSITIONS)

        def shuffled(low: Any, high: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(low, high, ir.VectorType(ir.IntType(32), len(order))(order))

        def joined(low: Any, high: Any) -> Any:
            return shuffled(low, high, list(range(2 * low.type.count)))

        def mixed(low: Any, high: Any, order: tuple[int, ...]) -> Any:
            return shuffled(low, high, [start + place for start in range(0, LANES, 4) for place in order])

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
        return context.make_tuple(builder, signature.return_type, [builder.sitofp(whole, _VECTOR), *columns])

    return types.UniTuple(_lanes, 5)(table, _lanes), emit


@_instruction
def root(_: Any, value: Any) -> Any:
    """The square root of each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), values)

    return _lanes(_lanes), emit


@_instruction
def fold(_: Any, low: Any, high: Any) -> Any:
    """The sums of neighbouring lanes: eight from `low`, then eight from `high`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = [_POSITIONS(list(range(first, 2 * LANES, 2))) for first in (0, 1)]
        return builder.fadd(*(builder.shuffle_vector(*values, half) for half in halves))

    return _lanes(_lanes, _lanes), emit


@_instruction
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = values[0]
        for distance in (8, 4, 2, 1):
            partners = _POSITIONS([lane ^ distance for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_lanes), emit
