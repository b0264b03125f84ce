"""The statistical neurodynamics of Amari and Maginu (1988), for the standard network's synchronous updates.

The crosstalk is taken to be Gaussian at every step. With overlap a, crosstalk variance s², y = a/s and
s² = α at the start, one step gives

    a′ = erf(y/√2),   s′² = α + 4φ(y)² + 4αyφ(y)a′.
"""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.optimize import brentq, minimize_scalar

from capacitas.attractor.theory.network import ReducedNetwork
from capacitas.attractor.theory.reduction import obstacle_from
from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Positive, checked
from capacitas.core.theory import OrderParameters, Prediction, Problem, Theory

_MOST_STEPS = 1_000_000


def overlap_trajectory(alpha: float, overlap: float, steps: int = 20) -> Floats:
    """How a cue approaches its pattern when all neurons of the standard network update at once.

    It is an approximation, which is exact for the first step only.

    Parameters
    ----------
    alpha
        The load, in patterns for each neuron.
    overlap
        The cue's overlap with its pattern: 1 less twice the share of wrong bits.
    steps
        The number of updates.

    Returns
    -------
    numpy.ndarray
        The overlap of the cue, and after each update.

    References
    ----------
    Amari and Maginu (1988).

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> theory.overlap_trajectory(0.08, 0.5, steps=2).round(2).tolist()
    [0.5, 0.92, 0.98]
    """
    alpha = checked("alpha", alpha, Positive)
    overlap = checked("overlap", overlap, Annotated[float, Field(ge=-1, le=1)])
    steps = checked("steps", steps, Annotated[int, Field(ge=0, le=_MOST_STEPS)])
    overlaps, variance = [overlap], alpha
    for _ in range(steps):
        y = overlaps[-1] / math.sqrt(variance)
        overlap, phi = _overlap_and_density(y)
        variance = alpha + 4 * phi**2 + 4 * alpha * y * phi * overlap
        overlaps.append(overlap)
    return np.array(overlaps)


def critical_overlap(alpha: float) -> float:
    """The least overlap from which `overlap_trajectory` recalls a cue: the edge of the basin.

    Parameters
    ----------
    alpha
        The load, in patterns for each neuron.

    Returns
    -------
    float
        A cue may have a share (1 − overlap)/2 of its bits flipped.

    References
    ----------
    Amari and Maginu (1988).

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.critical_overlap(0.08), 3)
    0.154
    """
    alpha = checked("alpha", alpha, Annotated[float, Field(ge=1e-9)])
    # The next y depends on y alone and rises with it, so the unstable fixed point divides the cues.
    return _fixed_point(alpha, stable=False) * math.sqrt(alpha)


def _overlap_and_density(y: float) -> tuple[float, float]:
    return math.erf(y / math.sqrt(2)), math.exp(-y * y / 2) / math.sqrt(2 * math.pi)


def _load(y: float) -> float:
    """The load that has a fixed point with this ratio y."""
    a, phi = _overlap_and_density(y)
    return ((a / y) ** 2 - 4 * phi**2) / (1 + 4 * y * phi * a)


def _fold() -> float:
    options = {"xatol": 1e-10}
    return float(minimize_scalar(lambda y: -_load(y), bounds=(1, 3), method="bounded", options=options).x)


def _fixed_point(alpha: float, stable: bool = True) -> float:
    """The ratio y of a fixed point."""
    fold = _fold()
    if alpha > _load(fold):
        raise CapacitasError(
            f"In the Amari–Maginu dynamics no cue is recalled at alpha={alpha:g}. "
            f"Use a load below the capacity, {_load(fold):.6f}."
        )
    far = 2 / math.sqrt(alpha) if stable else math.sqrt(alpha)
    return float(brentq(lambda y: _load(y) - alpha, fold, far, xtol=1e-14))


def _values(y: float) -> dict[str, float]:
    overlap, _ = _overlap_and_density(y)
    return {"m": overlap, "variance": (overlap / y) ** 2}


def _obstacle(network: ReducedNetwork) -> str | None:
    departures = (network.temperature, network.threshold, network.bias, network.distortion, network.noise)
    if any(departures) or not network.two_state:
        return "it is a theory of the standard network at zero temperature"
    return None


def _capacity(problem: Problem[Any]) -> Prediction:
    y = _fold()
    note = "An approximation for synchronous updates, which takes the crosstalk to be Gaussian. It runs high."
    return Prediction(_load(y), 1e-14, "upper estimate", _values(y), note=note)


def _state(problem: Problem[Any], alpha: float) -> OrderParameters:
    return OrderParameters(
        alpha, _values(_fixed_point(alpha) if alpha else math.inf), 1e-13, branch="retrieval"
    )


AMARI_MAGINU = Theory(
    "amari-maginu", "Amari–Maginu dynamics", obstacle_from(_obstacle), _capacity, _state, best=False
)
