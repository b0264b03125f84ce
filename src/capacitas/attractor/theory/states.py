"""Solutions of the mean-field equations, as the results that users see."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from capacitas.attractor.theory.branches import Equations, FixedPoint
from capacitas.attractor.theory.network import ReducedNetwork
from capacitas.core.theory import OrderParameters, Prediction


def no_retrieval(network: ReducedNetwork, error: float = 0.0) -> Prediction:
    """A capacity of zero. Where static noise freezes the network, breaking the symmetry helps retrieval."""
    if network.two_state and network.temperature < network.noise < 1 - abs(network.threshold):
        note = (
            "This level finds no retrieval state, but it runs low here, where the symmetry breaks further. "
            "With no threshold or bias, retrieval at small loads lasts until the noise equals the gain."
        )
        return Prediction(0.0, error, "lower estimate", replica_stable=False, note=note)
    return Prediction(0.0, error, "estimate", note="There is no retrieval state at any load.")


def coexisting(
    equations: Equations,
    alpha: float,
    fold: FixedPoint | None,
    describe: Callable[[FixedPoint], OrderParameters],
    *,
    others: bool,
) -> OrderParameters:
    """The retrieval state where it exists, else the one with m = 0, which `others` adds in either case."""
    if fold is None or alpha > fold.alpha:
        return _named(describe(equations.disordered(alpha)), equations)
    state = replace(describe(equations.retrieval(alpha, fold)), branch="retrieval")
    return (
        replace(state, others=(_named(describe(equations.disordered(alpha)), equations),))
        if others
        else state
    )


def _named(state: OrderParameters, equations: Equations) -> OrderParameters:
    if equations.network.threshold or equations.network.bias:
        return replace(state, branch="no retrieval")
    # A table's cells blur the field a little, which keeps q from vanishing.
    if state.q > (1e-5 * equations.bound**2 if equations.table else 1e-12):
        return replace(state, branch="spin glass")
    values = {**state.order_parameters, "q": 0.0, "r": 0.0}
    return replace(state, order_parameters=values, branch="paramagnet")
