"""One step of replica symmetry breaking, at zero temperature.

With v = αΔ₀² + η², Q = 1 − C − D(1 − q₀), r₀ = q₀/Q² and r₁ = r₀ + (1 − q₀)/((1 − C)Q), the field is

    h = ξm − θ + σz + st,   σ² = αr₀ + vq₀,   s² = α(r₁ − r₀) + v(1 − q₀).

⟨·⟩ averages over t with the weight exp(D|h|). Then m = E ξ⟨sgn h⟩, q₀ = E⟨sgn h⟩²,
C = 2E⟨δ(h)⟩, and the free energy is stationary in D. The averages over t have closed forms in λ = Ds,
which stays near 1 while s and D range over many decades, so the unknowns are (m, ln s, ln λ).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq, root
from scipy.special import erf, log_ndtr

from capacitas.attractor.theory.branches import Equations
from capacitas.attractor.theory.network import ReducedNetwork
from capacitas.attractor.theory.reduction import obstacle_from, reduced
from capacitas.attractor.theory.replica_symmetric import equilibrium_obstacle
from capacitas.attractor.theory.states import no_retrieval
from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError, ConvergenceError
from capacitas.core.theory import OrderParameters, Prediction, Problem, Theory
from capacitas.numerics.gaussian import density
from capacitas.numerics.solvers import scalar_minimum

_TOLERANCE = 1e-10
_UNBROKEN = 1e-10
"""Below this susceptibility the state is the replica-symmetric one, to within the tolerance."""

# The mean field over s. Every integrand is analytic and dies out beyond 20/λ.
_STEP = 0.1
_W = _STEP * np.arange(-500, 501)


@dataclass(frozen=True)
class _Solution:
    alpha: float
    residuals: Floats
    values: dict[str, float]


class _Branch:
    """The retrieval solutions as a function of σ. Each starts from its nearest solved neighbour."""

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        self.solved: dict[float, Floats] = {}

    def at(self, sigma: float) -> _Solution:
        for start in self._starts(sigma):
            with np.errstate(all="ignore"):
                found = root(lambda x: self._evaluate(sigma, x).residuals, start, tol=1e-13)
                solution = self._evaluate(sigma, found.x)
            if np.abs(solution.residuals).max() < _TOLERANCE and solution.values["m"] > 1e-3:
                self.solved[sigma] = found.x
                return solution
        raise ConvergenceError("The equations of level '1rsb' did not converge. Use level='rs'.")

    def _starts(self, sigma: float) -> list[Floats]:
        nearest = sorted(self.solved, key=lambda known: abs(known - sigma))[:2]
        starts = [self.solved[known] for known in nearest]
        if len(nearest) == 2 and (ahead := (sigma - nearest[0]) / (nearest[0] - nearest[1])) < 3:
            starts = [starts[0] + ahead * (starts[0] - starts[1]), starts[0]]
        if point := self.equations.at(sigma):
            width = 0.75 * point.susceptibility * sigma**2
            starts += [np.array([point.m, math.log(width * scale), 0.0]) for scale in (1, 0.5, 0.25)]
        return starts

    def _evaluate(self, sigma: float, unknowns: Floats) -> _Solution:
        equations, network = self.equations, self.equations.network
        m, (s, tilt) = unknowns[0], np.exp(unknowns[1:])
        up, down = tilt * _W + log_ndtr(tilt + _W), -tilt * _W + log_ndtr(tilt - _W)
        log_z = np.logaddexp(up, down)
        sign, variance = np.tanh((up - down) / 2), 4 * np.exp(up + down - 2 * log_z)
        delta = density(_W) * np.exp(-(tilt**2) / 2 - log_z)
        # ln Z − λ(w⟨sgn⟩ + 2⟨δ⟩), arranged so that nothing cancels at large |w|.
        size = np.abs(_W)
        minority = np.exp(np.minimum(up, down) - log_z)
        gap = log_ndtr(tilt + size) - np.log1p(-minority) + 2 * tilt * (size * minority - delta)

        means = equations.signals * m - network.threshold
        weights = density((s * _W - means[:, None]) / sigma) * (_STEP * s / sigma)
        outputs = erf(means / np.sqrt(2 * (sigma**2 + s**2))) + weights @ (sign - erf(_W / math.sqrt(2)))
        spread, half_c, mean_gap = np.stack([variance, delta / s, gap]) @ (equations.shares @ weights)

        q0, c, d = 1 - spread, 2 * half_c, tilt / s
        big_q, y = 1 - c - d * spread, d * spread / (1 - c)
        alpha = (sigma**2 / q0 - network.noise**2) / (big_q**-2 + network.distortion)
        noise, inner = network.coupling_noise(alpha), spread / ((1 - c) * big_q)
        # y/(1 − y) + ln(1 − y), by its series where the two terms cancel.
        powers = np.arange(2, 12)
        excess = y / (1 - y) + np.log1p(-y) if y > 0.02 else (1 - 1 / powers) @ y**powers
        residuals = [
            equations.readout @ outputs - m,
            np.log((alpha * inner + noise * spread) / s**2),
            (alpha * excess / 2 + noise * (d * spread) ** 2 / 4) / mean_gap - 1,
        ]
        values = {"m": m, "q0": q0, "r0": q0 / big_q**2, "r1": q0 / big_q**2 + inner, "C": c, "D": d}
        return _Solution(float(alpha), np.array(residuals), {k: float(v) for k, v in values.items()})


def _fold(branch: _Branch) -> tuple[float, bool]:
    """The σ of the greatest load, and whether that is a maximum and not where the solver lost the branch.

    The solver needs a start where the symmetry is hardly broken, and follows the branch from there. With
    strong static noise that start has a negative load.
    """
    sigmas = [0.4 * (1 - abs(branch.equations.network.threshold))]
    while (point := branch.equations.at(sigmas[0])) is None or point.susceptibility > 0.09:
        sigmas[0] *= 0.95
    loads, step = [branch.at(sigmas[0]).alpha], 0.1 * sigmas[0]
    while len(loads) < 2 or loads[-1] > loads[-2]:
        try:
            loads.append(branch.at(sigmas[-1] + step).alpha)
            sigmas.append(sigmas[-1] + step)
        except ConvergenceError:
            if (step := step / 2) < 1e-4 * sigmas[0]:
                return sigmas[-1], False
    bounds = sigmas[-3] if len(sigmas) > 2 else 0.8 * sigmas[0], sigmas[-1]
    sigma, _ = scalar_minimum(lambda s: -branch.at(s).alpha, bounds, 1e-9, "The capacity at level '1rsb'")
    return sigma, True


def _obstacle(network: ReducedNetwork) -> str | None:
    if obstacle := equilibrium_obstacle(network):
        return obstacle
    if network.temperature or network.bias:
        return "it is solved only at zero temperature and for unbiased patterns"
    return "the threshold is above the field of a stored pattern" if abs(network.threshold) >= 1 else None


def _capacity(problem: Problem[Any]) -> Prediction:
    branch = _Branch(Equations(network := reduced(problem)))
    if network.noise + abs(network.threshold) >= 1:
        return no_retrieval(network)
    sigma, peaked = _fold(branch)
    if (fold := branch.at(sigma)).alpha <= 0:
        return no_retrieval(network)
    if not peaked:
        note = (
            "A retrieval state exists at this load. Beyond it the state is too weak for the solver to follow."
        )
        return Prediction(fold.alpha, _TOLERANCE, "lower estimate", fold.values, False, note)
    note = "The greatest load at which a retrieval state exists, as N → ∞. Further steps are not included."
    return Prediction(fold.alpha, _TOLERANCE, "estimate", fold.values, False, note)


def _state(problem: Problem[Any], alpha: float) -> OrderParameters:
    branch = _Branch(equations := Equations(reduced(problem)))
    sigma, _ = _fold(branch)
    if alpha > branch.at(sigma).alpha:
        raise CapacitasError(
            f"Level '1rsb' solves the retrieval state only, and there is none at alpha={alpha:g}. "
            "Use level='rs' for the spin glass."
        )
    symmetric = equations.fold()
    point = symmetric and equations.retrieval(min(alpha, symmetric.alpha), symmetric)
    if point and point.susceptibility < _UNBROKEN:
        values = {"m": point.m, "q0": 1.0, "r0": point.r, "r1": point.r, "C": 0.0, "D": math.inf}
        return OrderParameters(alpha, values, _TOLERANCE, equations.replica_stable(point, alpha), "retrieval")
    while branch.at(0.97 * sigma).alpha > alpha:
        sigma *= 0.97
    sigma = brentq(lambda s: branch.at(s).alpha - alpha, 0.97 * sigma, sigma, xtol=1e-14)
    return OrderParameters(alpha, branch.at(sigma).values, _TOLERANCE, False, "retrieval")


ONE_STEP = Theory("1rsb", "one-step symmetry breaking", obstacle_from(_obstacle), _capacity, _state)
