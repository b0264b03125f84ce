"""Symmetric mixtures of a few patterns in the standard network, at vanishing load.

The state has the same overlap m with n patterns. With z the sum of their n bits, m = E[z tanh(mz/T)]/n.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.optimize import brentq
from scipy.special import binom

from capacitas.core.spec import NonNegative, checked

_Order = Annotated[int, Field(ge=1, le=1000)]
_COLD = 1e-9
"""A temperature that rounding cannot tell from zero, where neurons with no field stay undecided."""


@dataclass(frozen=True)
class Mixture:
    """A state that resembles several stored patterns equally: a false memory. See `mixture`.

    Attributes
    ----------
    order, temperature
        The number of patterns that it mixes, and the temperature.
    overlap, free_energy
        Its overlap with each of them, and its free energy for each neuron.
    eigenvalues
        The curvatures of the free energy: along the mixture, toward a pattern outside it, and (from order 2)
        toward one of its own patterns at the expense of another.

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> theory.mixture(3).stable, theory.mixture(2).stable
    (True, False)
    """

    order: int
    temperature: float
    overlap: float
    free_energy: float
    eigenvalues: tuple[float, ...]

    @property
    def stable(self) -> bool:
        """Whether the mixture exists and is a local minimum of the free energy."""
        return self.overlap > 0 and min(self.eigenvalues) > 0


def mixture(order: int, temperature: float = 0.0) -> Mixture:
    """The state of the standard network that mixes a few patterns equally, at a load near zero.

    Parameters
    ----------
    order
        The number of patterns that are mixed. 1 is a stored pattern itself.
    temperature
        That of the neurons.

    Returns
    -------
    Mixture

    References
    ----------
    Amit, Gutfreund and Sompolinsky (1985a).

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.mixture(3).overlap, 6)
    0.5
    """
    n, temperature = checked("order", order, _Order), checked("temperature", temperature, NonNegative)
    sums, shares = 2.0 * np.arange(n + 1) - n, binom(n, np.arange(n + 1)) / 2.0**n
    beta = 1 / max(temperature, _COLD)

    def growth(m: float) -> float:
        return float(shares @ (sums * np.tanh(beta * m * sums)) / (n * m) - 1)

    m = float(brentq(growth, 1e-100, 1.1, xtol=1e-15)) if temperature < 1 and growth(1e-100) > 0 else 0.0
    fields = beta * m * sums
    response = beta * shares * (1 - np.tanh(fields) ** 2)
    own, cross = response.sum(), response @ (sums**2 - n) / max(n * (n - 1), 1)
    eigenvalues = [1 - response @ sums**2 / n, 1 - own, 1 - own + cross][: 3 if n > 1 else 2]
    free_energy = n * m**2 / 2 - shares @ np.logaddexp(fields, -fields) / beta
    return Mixture(n, temperature, m, float(free_energy), tuple(map(float, eigenvalues)))


def mixture_temperature(order: int) -> float:
    """The temperature below which a `mixture` is stable, so that recall can get stuck in it.

    Parameters
    ----------
    order
        The number of patterns that are mixed. 1 is a stored pattern itself.

    Returns
    -------
    float
        It is 0 for an even order.

    References
    ----------
    Amit, Gutfreund and Sompolinsky (1985a).

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.mixture_temperature(3), 2)
    0.46
    """
    if not mixture(order).stable:
        return 0.0
    if order == 1:
        return 1.0
    return float(brentq(lambda t: min(mixture(order, t).eigenvalues), 0, 0.9, xtol=1e-14))
