"""The error curves of Garliauskas (2005), Eq. 19 and 20, for the standard network at zero temperature."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, erfc

from capacitas.attractor.theory.branches import Equations
from capacitas.attractor.theory.reduction import problem_of, reduced
from capacitas.core.arrays import Floats, numeric
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import checked

Estimate = Literal["rs", "one-step", "asymptotic"]


def next_overlap(overlap: ArrayLike, alpha: ArrayLike, r: ArrayLike = 1.0) -> Any:
    """Eq. 19, erf(m/√(2αr)). The paper calls it an error, but it is the overlap that a field m gives.

    The arguments broadcast. With r = 1 it is the overlap after one synchronous step.
    """
    m = numeric(overlap, "overlap")
    if not (np.abs(m) <= 1).all():
        raise CapacitasError("overlap must lie between −1 and 1.")
    return _plain(erf(m / np.sqrt(2 * _positive(alpha, "alpha") * _positive(r, "r"))))


def error_percent(alpha: ArrayLike, estimate: Estimate = "rs") -> Any:
    """The percentage of wrong bits in a recalled pattern, at each load in `alpha`.

    Parameters
    ----------
    estimate
        ``"rs"`` is 50(1 − m) for the self-consistent m of Eq. 19, and 50 above the capacity.
        ``"one-step"`` is Hopfield's 50 erfc(1/√(2α)), after one update of a stored pattern.
        ``"asymptotic"`` is the limit of both at small loads, 100 √(α/2π) exp(−1/2α). That is Eq. 20,
        whose printed form is too large by 1/α.
    """
    loads, estimate = _positive(alpha, "alpha"), checked("estimate", estimate, Estimate)
    if estimate == "asymptotic":
        return _plain(100 * np.sqrt(loads / (2 * math.pi)) * np.exp(-1 / (2 * loads)))
    ratios = loads**-0.5 if estimate == "one-step" else _signal_to_noise(loads)
    return _plain(50 * erfc(ratios / math.sqrt(2)))


def _signal_to_noise(loads: Floats) -> Floats:
    """m/√(αr) in the replica-symmetric state."""
    equations = Equations(reduced(problem_of(None)))
    fold, ratios = equations.fold(), np.zeros(loads.shape)
    for index, alpha in np.ndenumerate(loads):
        if fold and alpha <= fold.alpha:
            point = equations.retrieval(alpha, fold)
            ratios[index] = point.m / point.sigma
    return ratios


def _positive(values: ArrayLike, what: str) -> Floats:
    array = numeric(values, what).astype(np.float64)
    if not ((array > 0) & np.isfinite(array)).all():
        raise CapacitasError(f"{what} must be positive and finite.")
    return array


def _plain(values: Any) -> Any:
    return values if np.ndim(values) else float(values)
