"""The replica-symmetric theory of Amit, Gutfreund and Sompolinsky (1985b), for ±1 neurons."""

from __future__ import annotations

import math
from typing import Any

from capacitas.attractor.theory.branches import Equations, FixedPoint
from capacitas.attractor.theory.network import ReducedNetwork
from capacitas.attractor.theory.reduction import obstacle_from, reduced
from capacitas.attractor.theory.states import coexisting, no_retrieval
from capacitas.core.theory import OrderParameters, Prediction, Problem, Theory

_ERROR = 1e-11
"""The quadrature is exact to rounding, so the root finders' tolerances set the error."""


def equilibrium_obstacle(network: ReducedNetwork) -> str | None:
    if not network.two_state:
        return "it is a theory of ±1 neurons"
    return None if network.symmetric else "asymmetric couplings have no energy"


def free_energy(equations: Equations, point: FixedPoint, alpha: float) -> float:
    """The free energy of one neuron for unbiased patterns, in units of the gain, with v = αΔ₀² + η²:

    f = m²/2 + (α/2)[1 + T ln(1 − C) − q/(1 − C) + rC] − TvC²/4 − T E ln 2cosh(h/T).
    """
    network, c = equations.network, point.susceptibility
    crosstalk = 1 + network.temperature * math.log1p(-c) - point.q / (1 - c) + point.r * c
    return float(
        point.m**2 / 2
        + alpha * crosstalk / 2
        - network.temperature * network.coupling_noise(alpha) * c**2 / 4
        - equations.shares @ equations.thermal.potential(point.means, point.sigma)
    )


def _describe(equations: Equations, point: FixedPoint, alpha: float) -> OrderParameters:
    values = {"m": point.m, "q": point.q, "r": point.r, "C": point.susceptibility}
    if equations.network.bias:
        values["overlap"] = equations.overlap(point)
    else:
        values["free_energy"] = free_energy(equations, point, alpha)
    return OrderParameters(alpha, values, _ERROR, equations.replica_stable(point, alpha))


def _capacity(problem: Problem[Any]) -> Prediction:
    equations = Equations(reduced(problem))
    if (fold := equations.fold()) is None:
        return no_retrieval(equations.network)
    state = _describe(equations, fold, fold.alpha)
    note = "The greatest load at which a retrieval state exists, as N → ∞."
    return Prediction(fold.alpha, _ERROR, "estimate", state.order_parameters, state.replica_stable, note)


def _state(problem: Problem[Any], alpha: float) -> OrderParameters:
    equations = Equations(reduced(problem))
    # With no patterns, the spin glass is only a limit in which r diverges.
    return coexisting(
        equations, alpha, equations.fold(), lambda point: _describe(equations, point, alpha), others=alpha > 0
    )


REPLICA_SYMMETRIC = Theory("rs", "replica symmetric", obstacle_from(equilibrium_obstacle), _capacity, _state)
