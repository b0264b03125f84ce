"""Integrating and tabulating a function that may jump at unknown places."""

from collections.abc import Callable

import numpy as np

from capacitas.core.arrays import Floats
from capacitas.core.errors import ConvergenceError

MOST_CELLS = 200_000
_TOO_ROUGH = f"The function is too rough to resolve in {MOST_CELLS:,} cells. It must be piecewise smooth."

_NODES = np.linspace(0, 1, 5)
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90
_FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1]) / 12


def integrate(function: Callable[[Floats], Floats], edges: Floats, tolerance: float = 1e-14) -> Floats:
    """The integrals of the components that `function` stacks along a new first axis.

    Each cell between `edges` is halved until its error is below `tolerance`. Boole's formula samples a cell's
    ends, so it sees a jump anywhere inside; QUADPACK misses one that lies near an end.
    """
    left, width = edges[:-1], np.diff(edges)
    parts = []
    while left.size:
        if left.size > MOST_CELLS:
            raise ConvergenceError(_TOO_ROUGH)
        values = function(left[:, None] + width[:, None] * _NODES)
        rough = np.abs(values @ _FOURTH_DIFFERENCE).max(axis=0) * width > tolerance
        parts.append(values[:, ~rough] @ _BOOLE @ width[~rough])
        left, half = left[rough], width[rough] / 2
        left, width = np.concatenate([left, left + half]), np.tile(half, 2)
    return np.asarray(np.sum(parts, axis=0))


def tabulate(function: Callable[[Floats], Floats], nodes: Floats, rise: float) -> tuple[Floats, Floats]:
    """`nodes` and the values there, with nodes added until neighbouring values differ by at most `rise`.

    A jump becomes a straight ramp, 1e-9 wide.
    """
    values = function(nodes)
    while (steep := np.flatnonzero(np.abs(np.diff(values)) > rise)).size:
        if nodes.size > MOST_CELLS:
            raise ConvergenceError(_TOO_ROUGH)
        middle = (nodes[steep] + nodes[steep + 1]) / 2
        on_jump = nodes[steep + 1] - nodes[steep] < 1e-9
        added = np.where(on_jump, (values[steep] + values[steep + 1]) / 2, function(middle))
        nodes, values = np.insert(nodes, steep + 1, middle), np.insert(values, steep + 1, added)
    return nodes, values
