"""How many bits the standard network gets wrong at zero temperature."""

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
    """The overlap that a state's fields give, against Gaussian crosstalk: erf(m/√(2αr)).

    Parameters
    ----------
    overlap
        m, the state's overlap with its pattern.
    alpha
        The load, in patterns for each neuron.
    r
        The factor by which feedback raises the crosstalk. With 1 the result is one synchronous step.

    Returns
    -------
    float or numpy.ndarray
        The arguments broadcast.

    References
    ----------
    Garliauskas (2005), Eq. 19, where it is called an error.

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.next_overlap(0.5, 0.08), 2)
    0.92
    """
    m = numeric(overlap, "overlap")
    if not (np.abs(m) <= 1).all():
        raise CapacitasError("overlap must lie between −1 and 1.")
    return _plain(erf(m / np.sqrt(2 * _positive(alpha, "alpha") * _positive(r, "r"))))


def error_percent(alpha: ArrayLike, estimate: Estimate = "rs") -> Any:
    """The percentage of wrong bits in a pattern that the standard network has recalled.

    Parameters
    ----------
    alpha
        The load, in patterns for each neuron, or an array of loads.
    estimate
        ``"rs"`` is for the state in which the network settles, in replica symmetry, and is 50 above the
        capacity. ``"one-step"`` is after one update of a stored pattern, 50 erfc(1/√(2α)).
        ``"asymptotic"`` is the limit of both at small loads, 100 √(α/2π) exp(−1/2α).

    Returns
    -------
    float or numpy.ndarray

    References
    ----------
    Garliauskas (2005), Eq. 19 and 20. As printed there, the second is too large by 1/α.

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.error_percent(0.12, "one-step"), 3)
    0.195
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
