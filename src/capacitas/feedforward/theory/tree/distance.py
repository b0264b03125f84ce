"""E d², the mean squared distance to fields with the right output, where it is a single integral."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.feedforward.theory.goal import Demand, Goal
from capacitas.numerics.gaussian import density, graded_edges, panels, tail, tail_square


class Distance(NamedTuple):
    """E d², whose inverse is the replica-symmetric capacity.

    `stiffness` is v ∝ 1/(1 − q) for each class of units, with mean 1 over the units.
    """

    value: float
    error: float
    stiffness: Floats = np.ones(1)


def mean_distance(goal: Goal) -> Distance:
    """E d² for a quorum or parity."""
    if goal.form == "parity":
        return Distance(*_parity(goal.units))
    value, error = np.dot([d.share for d in goal.distinct], [_quorum(goal.units, d) for d in goal.distinct])
    return Distance(float(value), float(error))


def _quorum(units: int, demand: Demand) -> tuple[float, float]:
    """K ∫ Dt (t + κ)² g(t) over t > −κ, where g is the chance that a unit at t is among those to move.

    See Engel et al. 1992, Eq. 18, 55 and 56. Their binomial sum g is an incomplete beta function.
    """
    needed, start = demand.needed, -demand.offset
    if needed == units:
        value = units * float(tail_square(start))
        return value, 1e-15 * (1 + min(0, demand.offset) ** 4) * value
    share = needed / units
    drop = float(special.ndtri(share))
    width = math.sqrt(share * (1 - share) / units) / float(density(drop))
    centre = max(start, drop)
    width /= 1 + (centre - drop) / (4 * width)
    edges = graded_edges(max(start, min(drop, 0) - 10), centre + min(10, 64 * width), centre, 2 * width)

    def integrand(t: Floats) -> Floats:
        return np.asarray((t - start) ** 2 * density(t) * special.betainc(units - needed, needed, tail(t)))

    return _integrate(integrand, edges, units)


def _parity(units: int) -> tuple[float, float]:
    """K ∫ Dt t² (2H)^(K−1) over t > 0 (Engel et al. 1992, Eq. 50 and 51)."""

    def integrand(t: Floats) -> Floats:
        return np.asarray(t**2 * density(t) * special.erfc(t / math.sqrt(2)) ** (units - 1))

    return _integrate(integrand, graded_edges(0, min(10, 64 / units), 0, 2 / units), units)


def _integrate(integrand: Callable[[Floats], Floats], edges: Floats, units: int) -> tuple[float, float]:
    coarse, fine = (units * float(w @ integrand(t)) for t, w in (panels(edges, 12), panels(edges, 16)))
    # Both integrands raise a rounded probability to a power of about K.
    return fine, abs(fine - coarse) + (1e-13 + 2e-16 * units) * fine
