"""The self-consistent signal-to-noise analysis: fixed points of any deterministic neuron."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from capacitas.attractor.theory.branches import QUIET, Equations, FixedPoint
from capacitas.attractor.theory.network import ReducedNetwork
from capacitas.attractor.theory.reduction import obstacle_from, reduced
from capacitas.attractor.theory.responses import TransferGrid, output_bound
from capacitas.attractor.theory.states import coexisting, no_retrieval
from capacitas.core.arrays import Floats
from capacitas.core.theory import OrderParameters, Prediction, Problem, Theory

_COARSE, _FINE = 1000, 4000
"""The cells of the grid that searches, and of the one that answers. Their difference is the error."""


def fixed_point_obstacle(network: ReducedNetwork) -> str | None:
    if network.stochastic:
        return "stochastic neurons have no fixed points"
    if not network.neuron.thermal:
        output_bound(network.neuron)
    return None


def equations_of(network: ReducedNetwork, cells: int = _FINE) -> Equations:
    """The equations of any neuron. Only an analog one needs a table."""
    return Equations(network, None if network.two_state else TransferGrid(_transfer(network), cells))


def folds(network: ReducedNetwork) -> tuple[Equations, FixedPoint | None, float]:
    """The equations, their solution at capacity, and the numerical error of that capacity."""
    equations = equations_of(network)
    if network.two_state:
        return equations, equations.fold(), 1e-11
    if (rough := equations_of(network, _COARSE).fold()) is None:
        return equations, None, 0.0
    fold = equations.fold_between(0.97 * rough.sigma, 1.03 * rough.sigma, rough.sigma)
    if fold is None or fold.alpha <= 0:
        return equations, None, rough.alpha
    # The Maxwell rule's error swings with the grid, so two grids can agree by chance to within a cell².
    return equations, fold, abs(fold.alpha - rough.alpha) + fold.alpha * (16 / _FINE) ** 2


def _transfer(network: ReducedNetwork) -> Callable[[Floats], Floats]:
    if network.neuron.thermal:
        return lambda field: np.tanh(field / network.temperature)
    return network.neuron


def _monotonic(equations: Equations) -> bool:
    return equations.table is None or equations.table.monotonic


def _describe(equations: Equations, point: FixedPoint, alpha: float) -> OrderParameters:
    network, u = equations.network, point.susceptibility
    values = {
        "m": point.m,
        "q": point.q,
        "r": point.r,
        "U": u,
        "Gamma": network.feedback(alpha, u),
        "overlap": equations.overlap(point),
    }
    if point.sigma == QUIET and u < -1e4:
        # The field sits on a downward jump of the response, which cancels the crosstalk.
        values |= {"r": 0.0, "U": -np.inf}
    stable = equations.replica_stable(point, alpha) if network.symmetric and _monotonic(equations) else None
    return OrderParameters(alpha, values, 1e-11, stable)


def _capacity(problem: Problem[Any]) -> Prediction:
    equations, fold, error = folds(reduced(problem))
    if fold is None:
        return no_retrieval(equations.network, error)
    state = _describe(equations, fold, fold.alpha)
    prediction = Prediction(fold.alpha, error, "estimate", state.order_parameters, state.replica_stable)
    note = "The greatest load at which a retrieval fixed point exists, as N → ∞."
    if not _monotonic(equations):
        note += " With a non-monotonic neuron it may be unstable, so the dynamics stores less."
        return replace(prediction, kind="upper estimate", note=note)
    if not equations.network.symmetric:
        note += " With asymmetric couplings the dynamics need not settle on it."
    return replace(prediction, note=note)


def _state(problem: Problem[Any], alpha: float) -> OrderParameters:
    network = reduced(problem)
    equations, fold, _ = folds(network)

    def solve(equations: Equations) -> OrderParameters:
        return coexisting(
            equations, alpha, fold, lambda point: _describe(equations, point, alpha), others=False
        )

    state = solve(equations)
    if network.two_state:
        return state
    rough = solve(equations_of(network, _COARSE))
    differences = (abs(state.order_parameters[key] - rough.order_parameters[key]) for key in ("m", "q", "r"))
    return replace(state, error=max(state.error, *differences))


SIGNAL_TO_NOISE = Theory(
    "signal-to-noise", "signal-to-noise analysis", obstacle_from(fixed_point_obstacle), _capacity, _state
)
