"""The self-consistent equations that replica symmetry and the signal-to-noise analysis share.

With patterns of bias a, the covariance rule gives the field W(S − a) + a. A neuron with pattern bit ξ then
sees u = (ξ − a)m + a − θ + σz + Γ(F(u) − a), and

    m = E (ξ − a)F/(1 − a²),   q = E (F − a)²,   U = E dF/dh,   r = q/(1 − U)²,
    σ² = αr + (αΔ₀² + η²)q,    Γ = αU/(1 − U) + (αΔ₀² + η²)U.

For ±1 neurons the term ΓF drops out and U is the susceptibility C. Along a branch the load is a function
of σ, though the converse fails at the capacity. So σ is the parameter, and the capacity is a maximum.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from capacitas.attractor.theory.network import ReducedNetwork
from capacitas.attractor.theory.responses import Maxwell, Response, Thermal, TransferGrid
from capacitas.core.arrays import Floats
from capacitas.core.errors import ConvergenceError

QUIET = 1e-7
"""The σ that stands for no noise."""

_NO_SOLUTION = -1.0


@dataclass(frozen=True)
class FixedPoint:
    """A solution at one σ, and the load `alpha` that would make that much noise."""

    alpha: float
    sigma: float
    m: float
    q: float
    susceptibility: float
    means: Floats
    response: Response

    @property
    def r(self) -> float:
        return self.q / (1 - self.susceptibility) ** 2


class _BranchEnded(Exception):
    """There is no solution at this σ."""


class Equations:
    """The equations of one network: for ±1 neurons, or for the analog neuron in `table`."""

    def __init__(self, network: ReducedNetwork, table: TransferGrid | None = None) -> None:
        self.network, self.table = network, table
        self.thermal = Thermal(network.temperature)
        self.bound = table.bound if table else 1.0
        # Where the neurons with ξ = −1 mirror those with ξ = +1, one kind stands for both.
        mirrored = not (network.bias or network.threshold) and (table is None or table.odd)
        self.bits = np.array([1.0] if mirrored else [1.0, -1.0])
        self.shares, self.signals = (1 + network.bias * self.bits) / len(self.bits), self.bits - network.bias
        self.readout = self.shares * self.signals / (1 - network.bias**2)

    def fold(self) -> FixedPoint | None:
        """The retrieval state at the greatest load, or None if there is none at any load."""
        sigma, ended = 2 * self.bound, 2 * self.bound
        while (point := self.at(sigma)) is None:
            sigma, ended = sigma / 1.3, sigma
            if sigma < QUIET:
                return None
        loads = {0.0: _NO_SOLUTION, sigma: point.alpha, ended: _NO_SOLUTION}
        loads |= {lower: self.load(lower) for lower in sigma / 1.3 ** np.arange(1, 9)}
        for _ in range(45):
            # The maximum may hide between the last solution and the end of the branch.
            if max(loads.values()) > max(loads[sigma], 0):
                break
            middle = (sigma + ended) / 2
            point = self.at(middle)
            loads[middle] = point.alpha if point else _NO_SOLUTION
            sigma, ended = (middle, ended) if point else (sigma, middle)
        if max(loads.values()) <= 0:
            return None
        sigmas = sorted(loads)
        best = sigmas.index(max(sigmas, key=loads.__getitem__))
        return self.fold_between(sigmas[best - 1], sigmas[best + 1], sigmas[best])

    def fold_between(self, low: float, high: float, known: float) -> FixedPoint | None:
        """The greatest load for σ from `low` to `high`, where there is a solution at `known`."""
        options = {"xatol": known * (1e-4 if self.table else 1e-10)}
        peak = minimize_scalar(lambda s: -self.load(s), bounds=(low, high), method="bounded", options=options)
        point = self.at(float(peak.x))
        return point if point and point.alpha > 0 else self.at(float(known))

    def retrieval(self, alpha: float, fold: FixedPoint) -> FixedPoint:
        """The retrieval state at a load no greater than that of `fold`."""
        if self.load(fold.sigma, alpha) <= alpha:
            return fold
        return self._descend(alpha, fold.sigma, retrieving=True)

    def disordered(self, alpha: float) -> FixedPoint:
        """The solution with m = 0: a spin glass, or a paramagnet if q = 0."""
        # With a bias a, q can reach (1 + |a|)².
        sigma = (
            self.bound
            * (2 + math.sqrt(alpha + self.network.coupling_noise(alpha)))
            * (1 + abs(self.network.bias))
        )
        return self._descend(alpha, sigma, retrieving=False)

    def load(self, sigma: float, alpha: float | None = None, retrieving: bool = True) -> float:
        point = self.at(sigma, alpha, retrieving)
        return point.alpha if point else _NO_SOLUTION

    def at(self, sigma: float, alpha: float | None = None, retrieving: bool = True) -> FixedPoint | None:
        """The solution at this σ, with Γ taken at load `alpha`, by default the solution's own."""
        try:
            if self.table is None and not self.network.bias:
                return self._solve(sigma, 0.0, retrieving)
            return self._with_feedback(sigma, alpha, retrieving)
        except _BranchEnded:
            return None

    def overlap(self, point: FixedPoint) -> float:
        """The overlap of the ±1 read-out with the pattern."""
        return float(self.shares * self.bits @ point.response.sign(point.means, point.sigma))

    def replica_stable(self, point: FixedPoint, alpha: float) -> bool:
        """The condition of de Almeida and Thouless: [α/(1 − U)² + αΔ₀² + η²] E F′² < 1."""
        gain = alpha / (1 - point.susceptibility) ** 2 + self.network.coupling_noise(alpha)
        return not gain or bool(
            gain * (self.shares @ point.response.squared_slope(point.means, point.sigma)) < 1
        )

    def _descend(self, alpha: float, sigma: float, retrieving: bool) -> FixedPoint:
        """The solution at this load with the greatest σ below the given one."""
        # Fixing the load in Γ keeps the retrieval branch in one piece, and would fold the other.
        fixed = alpha if retrieving else None

        @cache
        def excess(sigma: float) -> float:
            return self.load(sigma, fixed, retrieving) - alpha

        while sigma > QUIET:
            lower = max(sigma / (2 if sigma > 1e-3 else 30), QUIET)
            if excess(lower) <= 0:
                point = self.at(brentq(excess, lower, sigma, xtol=1e-18, disp=False), fixed, retrieving)
                if point is None or abs(point.alpha - alpha) > 1e-6 * max(alpha, 1):
                    raise ConvergenceError(f"The mean-field equations did not converge at alpha={alpha:g}.")
                return point
            sigma = lower
        if (point := self.at(QUIET, fixed, retrieving)) is None:
            raise ConvergenceError(f"The mean-field equations have no solution in reach at alpha={alpha:g}.")
        return point

    def _with_feedback(self, sigma: float, alpha: float | None, retrieving: bool) -> FixedPoint:
        points: dict[float, FixedPoint] = {}

        def mismatch(feedback: float) -> float:
            if feedback not in points:
                near = next(reversed(points.values())).m if points else None
                points[feedback] = self._solve(sigma, feedback, retrieving, near)
            point = points[feedback]
            load = max(point.alpha, 0) if alpha is None else alpha
            return self.network.feedback(load, point.susceptibility) - feedback

        limit = 0.25 / self.bound * max(1, sigma)
        start, step = 0.0, float(np.clip(1.2 * mismatch(0.0), -limit, limit))
        for _ in range(24):
            try:
                crossed = mismatch(start) * mismatch(start + step) <= 0
            except _BranchEnded:
                limit, step = abs(step) / 4, step / 4
                continue
            if crossed:
                feedback = brentq(mismatch, start, start + step, xtol=1e-10 if self.table else 1e-13)
                mismatch(feedback)
                return points[feedback]
            start, step = start + step, float(np.clip(2 * step, -limit, limit))
        raise _BranchEnded

    def _solve(
        self, sigma: float, feedback: float, retrieving: bool, near: float | None = None
    ) -> FixedPoint:
        network, a = self.network, self.network.bias
        response: Response = Maxwell(self.table, feedback) if self.table else self.thermal
        offset = a * (1 - feedback) - network.threshold

        def surplus(m: float) -> tuple[float, float]:
            averages = response.averages(self.signals * m + offset, sigma)
            slope = (self.readout * self.signals) @ averages.slope
            return float(self.readout @ averages.output - m), float(slope - 1)

        m = _largest_root(surplus, self.bound, near) if retrieving else 0.0
        means = self.signals * m + offset
        averages = response.averages(means, sigma)
        q = float(self.shares @ (averages.square - 2 * a * averages.output) + a**2)
        u = float(self.shares @ averages.slope)
        if u >= 1 or q <= 0:
            raise _BranchEnded
        alpha = (sigma**2 / q - network.noise**2) / ((1 - u) ** -2 + network.distortion)
        return FixedPoint(float(alpha), float(sigma), m, q, u, means, response)


def _largest_root(surplus: Callable[[float], tuple[float, float]], top: float, near: float | None) -> float:
    """The largest m below `top` with no surplus: Newton's method from above, kept inside a bracket."""
    low, high, m, last_step = 0.0, 1.001 * top, near or top, math.inf
    for _ in range(200):
        value, slope = surplus(m)
        low, high = (m, high) if value > 0 else (low, m)
        step = -value / slope if slope < 0 else math.inf
        if abs(step) < 1e-12 * m:
            return float(m + step)
        if high - low < 1e-14 * m:
            return float(m)
        if low:
            if not low < m + step < high or abs(step) > last_step / 2:
                step = (low + high) / 2 - m
        else:
            # Short steps cannot pass over a narrow range of positive surplus.
            step = -min(abs(step), m * (0.25 if m > 0.1 * top else 0.75))
        m, last_step = m + step, abs(step)
        if m < 1e-6 * top:
            raise _BranchEnded
    raise ConvergenceError("The equation for the overlap did not converge.")
