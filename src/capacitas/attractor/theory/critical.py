"""Where retrieval ends: the critical temperature and noise, and the limit of extreme dilution."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from scipy.optimize import brentq, minimize_scalar

from capacitas.attractor.models import Hopfield
from capacitas.attractor.theory.reduction import problem_of, reduced
from capacitas.attractor.theory.signal_to_noise import folds
from capacitas.attractor.theory.sompolinsky import SynapseLike, synapse_moments
from capacitas.core.errors import CapacitasError
from capacitas.core.patterns import Patterns
from capacitas.core.spec import NonNegative, checked
from capacitas.core.theory import Problem


def critical_temperature(
    alpha: float, model: Hopfield | None = None, *, patterns: Patterns | None = None
) -> float:
    """The highest temperature at which the network still recalls its patterns.

    The theory is replica symmetry for the sign neuron, and the signal-to-noise analysis for tanh.

    Parameters
    ----------
    alpha
        The load, in patterns for each neuron.
    model
        A `Hopfield` model with the Hebb or covariance rule, by default the standard one.
    patterns
        The ensemble of patterns, by default unbiased.

    Returns
    -------
    float
        It takes the place of the model's own temperature.

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.critical_temperature(0.05), 3)
    0.542
    """
    problem = problem_of(model, patterns)
    if not problem.model.neuron.thermal:
        raise CapacitasError("Only the sign and tanh neurons have a temperature.")
    return _critical("temperature", alpha, problem)


def critical_noise(alpha: float, model: Hopfield | None = None, *, patterns: Patterns | None = None) -> float:
    """The most `noise` in the couplings with which the network still recalls its patterns.

    The theory is replica symmetry for the sign neuron, and the signal-to-noise analysis for the others.

    Parameters
    ----------
    alpha
        The load, in patterns for each neuron.
    model
        A `Hopfield` model with the Hebb or covariance rule, by default the standard one.
    patterns
        The ensemble of patterns, by default unbiased.

    Returns
    -------
    float
        It takes the place of the model's own noise.

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.critical_noise(0.05), 3)
    0.414
    """
    return _critical("noise", alpha, problem_of(model, patterns))


def extreme_dilution_capacity(synapse: SynapseLike = "linear") -> float:
    """The capacity in patterns per connection, p/(cN), as the connectivity c tends to 0.

    No crosstalk then feeds back, and recall lasts up to 2/(π(1 + Δ₀²)) for the synapse's distortion Δ₀².

    Parameters
    ----------
    synapse
        A `Synapse`, its name, or a function.

    Returns
    -------
    float

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.extreme_dilution_capacity(), 3)
    0.637
    """
    return 2 / (math.pi * (1 + synapse_moments(synapse).distortion))


def _critical(parameter: str, alpha: float, problem: Problem[Hopfield]) -> float:
    alpha = checked("alpha", alpha, NonNegative)

    def spare_load(value: float) -> float:
        model = Hopfield.build(problem.model.parameters() | {parameter: value})
        network = reduced(replace(problem, model=model))
        if network.stochastic and not network.symmetric:
            raise CapacitasError("No theory covers stochastic neurons with asymmetric couplings.")
        _, fold, _ = folds(network)
        return fold.alpha - alpha if fold else -1.0

    high = 1.01 * synapse_moments(problem.model.synapse).gain
    while spare_load(high) > 0:
        high *= 2
    low = 0.0 if spare_load(0.0) >= 0 else _most_spare(spare_load, high)
    if spare_load(low) < 0:
        raise CapacitasError(
            f"There is no retrieval state at alpha={alpha:g} for any {parameter}. Use a lower load."
        )
    return float(brentq(spare_load, low, high, xtol=1e-11, maxiter=200))


def _most_spare(spare_load: Callable[[float], float], high: float) -> float:
    """Replica symmetry is re-entrant: its capacity peaks above zero temperature."""
    best = max((high * step / 16 for step in range(16)), key=spare_load)
    bounds = (max(best - high / 16, 0), best + high / 16)
    return float(minimize_scalar(lambda value: -spare_load(value), bounds=bounds, method="bounded").x)
