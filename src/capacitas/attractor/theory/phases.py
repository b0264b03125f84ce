"""The replica-symmetric phase diagram, in the plane of load and temperature."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy.optimize import brentq

from capacitas.attractor.models import Hopfield
from capacitas.attractor.theory.branches import Equations, FixedPoint
from capacitas.attractor.theory.network import ReducedNetwork
from capacitas.attractor.theory.reduction import problem_of, reduced
from capacitas.attractor.theory.replica_symmetric import equilibrium_obstacle, free_energy
from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import NonNegative, checked

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Boundary(NamedTuple):
    """Points of a phase boundary."""

    alpha: Floats
    temperature: Floats


@dataclass(frozen=True)
class PhaseDiagram:
    """The loads and temperatures at which a model changes its behaviour. See `phase_diagram`.

    Attributes
    ----------
    model
        The network.
    retrieval
        Below this line the network recalls its patterns. Each line has the arrays `alpha` and `temperature`.
    first_order
        Below this one the patterns are also its states of least free energy.
    spin_glass
        Below this one it can freeze in a state unlike any pattern. Above it nothing freezes.

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> theory.phase_diagram(points=3).retrieval.temperature.tolist()
    [0.0, 0.5, 1.0]
    """

    model: Hopfield
    retrieval: Boundary
    first_order: Boundary
    spin_glass: Boundary

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the three lines on `ax`, by default on new axes, and return the axes."""
        from capacitas.plots.phases import plot_phase_diagram

        return plot_phase_diagram(self, ax)


def phase_diagram(model: Hopfield | None = None, points: int = 41) -> PhaseDiagram:
    """At which loads and temperatures a network recalls, freezes at random, or does neither.

    The theory is replica symmetry. The model's own temperature is replaced by the diagram's axis.

    Parameters
    ----------
    model
        A `Hopfield` model with ±1 neurons, and any synapse, dilution and noise.
    points
        The number of points on each line.

    Returns
    -------
    PhaseDiagram
        The lines `retrieval`, `first_order` and `spin_glass`, and `plot`.

    References
    ----------
    Amit, Gutfreund and Sompolinsky (1985b).

    Examples
    --------
    >>> round(float(cap.phase_diagram(cap.Hopfield(), points=9).retrieval.alpha.max()), 2)
    0.14
    """
    points = checked("points", points, Annotated[int, Field(ge=2, le=10_000)])
    model = _checked(problem_of(model).model)
    network = _network(model, 0.0)
    gain = network.gain
    temperatures = np.linspace(0, gain, points)
    retrieval, first_order = np.zeros(points), np.zeros(points)
    for index, temperature in enumerate(temperatures[:-1]):
        equations = Equations(_network(model, temperature))
        if fold := equations.fold():
            retrieval[index], first_order[index] = fold.alpha, _first_order(equations, fold)
    if not retrieval.any():
        raise CapacitasError(f"{model} has no retrieval state at any of these temperatures. Use less noise.")
    # The spin-glass line rises like √α, so its points crowd toward zero load.
    loads = 1.15 * retrieval.max() * np.linspace(0, 1, points) ** 2
    glass = gain * np.array([_freezing(network, alpha) for alpha in loads])
    return PhaseDiagram(
        model, Boundary(retrieval, temperatures), Boundary(first_order, temperatures), Boundary(loads, glass)
    )


def first_order_load(model: Hopfield | None = None) -> float:
    """The load below which the patterns are the states of least free energy, at the model's temperature.

    Parameters
    ----------
    model
        A `Hopfield` model with the Hebb or covariance rule, by default the standard one.

    Returns
    -------
    float

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.first_order_load(), 3)
    0.052
    """
    model = _checked(problem_of(model).model)
    equations = Equations(_network(model, model.temperature))
    fold = equations.fold()
    return _first_order(equations, fold) if fold else 0.0


def spin_glass_temperature(alpha: float, model: Hopfield | None = None) -> float:
    """The temperature below which the network can freeze in a state that is unlike any pattern.

    Parameters
    ----------
    alpha
        The load, in patterns for each neuron.
    model
        A `Hopfield` model with the Hebb or covariance rule, by default the standard one.

    Returns
    -------
    float
        1 + √α for the standard network.

    Examples
    --------
    >>> from capacitas.attractor import theory
    >>> round(theory.spin_glass_temperature(0.04), 6)
    1.2
    """
    alpha, model = checked("alpha", alpha, NonNegative), _checked(problem_of(model).model)
    network = _network(model, 0.0)
    return network.gain * _freezing(network, alpha)


def _network(model: Hopfield, temperature: float) -> ReducedNetwork:
    return reduced(problem_of(replace(model, temperature=float(temperature))))


def _checked(model: Hopfield) -> Hopfield:
    network = _network(model, 1.0 if model.neuron.thermal else 0.0)
    obstacle = "a threshold leaves no paramagnet" if network.threshold else equilibrium_obstacle(network)
    if obstacle:
        raise CapacitasError(
            f"The phase diagram does not cover {model}: {obstacle}. Use predict for its capacity."
        )
    return model


def _freezing(network: ReducedNetwork, alpha: float) -> float:
    """The root above 1 of α/(T − 1)² + v/T² = 1, where q = 0 loses stability."""
    noise = network.coupling_noise(alpha)
    if not alpha:
        return max(1.0, network.noise)
    high = 2 + alpha**0.5 + noise**0.5
    return float(brentq(lambda t: alpha + (noise / t**2 - 1) * (t - 1) ** 2, 1, high, xtol=1e-14))


def _first_order(equations: Equations, fold: FixedPoint) -> float:
    @cache
    def advantage(sigma: float) -> float:
        point = equations.at(sigma) or fold
        glass = equations.disordered(point.alpha)
        return free_energy(equations, glass, point.alpha) - free_energy(equations, point, point.alpha)

    if advantage(fold.sigma) >= 0:
        return fold.alpha
    for share in (0.25, 1e-4):
        lighter = equations.retrieval(share * fold.alpha, fold).sigma
        if advantage(lighter) > 0:
            return equations.load(brentq(advantage, lighter, fold.sigma, xtol=1e-13))
    return 0.0
