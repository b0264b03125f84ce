"""Threads that share the parts of short steps, without returning to Python in between.

Each thread runs the same loop on one board: `take` a ticket, do that part of that step, and `hand_in`.
Whoever hands in a step's last part finishes the step alone, and then calls `carry_on`. A thread that waits
too long leaves, and the others do its share, so a busy machine loses little to the waiting.
"""

from typing import Any

import numpy as np
from numba import types

from capacitas.core.arrays import Array
from capacitas.numerics.jit import instruction, kernel

_TAKEN, _DONE, _ISSUED, _OVER = range(4)
_PATIENCE = 2**22  # a few milliseconds


def new_board(parts: int) -> Array:
    """A board with the tickets of the first step. Ticket t is part t % parts of step t // parts."""
    return np.array([0, 0, parts, 0], dtype=np.int64)


def steps_taken(board: Array, parts: int) -> int:
    return int(board[_DONE]) // parts


def _atomic(board: Any, operands: int, operation: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(board)(context, builder, values[0]).data
        return operation(builder, builder.gep(data, [values[1]]), *values[2:])

    return types.int64(board, types.intp, *[types.int64] * operands), emit


@instruction
def _read(_: Any, board: Any, place: Any) -> Any:
    return _atomic(board, 0, lambda builder, at: builder.load_atomic(at, "seq_cst", 8))


@instruction
def _add(_: Any, board: Any, place: Any, amount: Any) -> Any:
    """Returns the value before."""
    return _atomic(board, 1, lambda builder, at, amount: builder.atomic_rmw("add", at, amount, "seq_cst"))


@instruction
def _replace(_: Any, board: Any, place: Any, old: Any, new: Any) -> Any:
    """Writes `new` if the value is `old`. Returns the value before."""
    return _atomic(
        board, 2, lambda builder, *rest: builder.extract_value(builder.cmpxchg(*rest, "seq_cst"), 0)
    )


@kernel(inner=True)
def take(board: Array) -> int:
    """The next ticket, or −1 if this thread is to leave."""
    for _ in range(_PATIENCE):
        ticket: int = _read(board, _TAKEN)
        if ticket < _read(board, _ISSUED):
            if _replace(board, _TAKEN, ticket, ticket + 1) == ticket:
                return ticket
        elif _read(board, _OVER):
            break
    return -1


@kernel(inner=True)
def hand_in(board: Array, parts: int) -> bool:
    """Whether this was the last part of its step."""
    last: bool = (_add(board, _DONE, 1) + 1) % parts == 0
    return last


@kernel(inner=True)
def carry_on(board: Array, parts: int, more: bool) -> None:
    """Issue the next step's tickets if there is `more` to do, and else send all threads away."""
    _add(board, _ISSUED if more else _OVER, parts)
