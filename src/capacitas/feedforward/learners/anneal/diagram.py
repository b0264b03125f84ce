"""Any output function as a decision diagram, the one form that the output step reads."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.feedforward.outputs import Output, Product, Vote

_MAX_NODES = 2**18


class Diagram(NamedTuple):
    """Nodes 0 and 1 are the outputs −1 and +1, and node 2 is the root.

    The nodes from `starts[l]` to `starts[l + 1]` ask for the sign of unit l, and lead to the later nodes
    or outputs `children[node, 0]` on −1 and `children[node, 1]` on +1. A majority of K has (K + 1)²/4
    nodes and a parity 2K − 1.
    """

    starts: Array
    children: Array


@lru_cache(maxsize=16)
def diagram(output: Output) -> Diagram:
    """The diagram of `output`, in which partial results with the same future share a node."""
    root, after = _automaton(output)
    starts, children, states = [2], [[0, 0], [1, 1]], [root]
    for unit in range(output.hidden):
        starts.append(starts[-1] + len(states))
        if starts[-1] > _MAX_NODES:
            raise CapacitasError(
                f"its output function has over {_MAX_NODES:,} partial results (1,001 equal votes fit)"
            )
        nodes: dict[Hashable, int] = {}
        for state in states:
            children.append(
                [
                    int(child)
                    if isinstance(child, bool)
                    else nodes.setdefault(child, starts[-1] + len(nodes))
                    for child in (after(state, unit, -1), after(state, unit, 1))
                ]
            )
        states = list(nodes)
    return Diagram(np.array(starts, dtype=np.uint32), np.array(children, dtype=np.uint32))


def _automaton(output: Output) -> tuple[Any, Callable[[Any, int, int], Any]]:
    """The first state, and the state after a unit's sign: True or False once the output is settled."""
    if isinstance(output, Vote):
        whole = float(output.weights.sum())
        shares = (output.weights / whole).tolist()
        uncast = (1 - np.cumsum(shares)).tolist()

        def after_vote(lead: float, unit: int, sign: int) -> float | bool:
            lead += sign * shares[unit]
            # Equal leads must meet in one node however their sums were rounded.
            return lead > 0 if abs(lead) > uncast[unit] else leads.setdefault(round(lead, 13), lead)

        leads: dict[float, float] = {}
        return -output.threshold / whole, after_vote

    if isinstance(output, Product):

        def after_factor(product: int, unit: int, sign: int) -> int | bool:
            return product * sign > 0 if unit == output.hidden - 1 else product * sign

        return 1, after_factor

    def after_entry(table: bytes, unit: int, sign: int) -> bytes | bool:
        half = table[len(table) // 2 :] if sign > 0 else table[: len(table) // 2]
        return half if 0 in half and 1 in half else 1 in half

    return (output.table > 0).tobytes(), after_entry
