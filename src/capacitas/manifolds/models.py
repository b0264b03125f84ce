"""The model of manifolds that has a theory."""

from typing import Annotated

from pydantic import Field

from capacitas.core.model import Model

Extent = Annotated[float, Field(ge=0, le=1e3)]


class Balls(Model):
    """A perceptron that must give one label to every point of a ball, for p randomly placed balls.

    A ball is x₀ + radius · Σ sᵢ uᵢ over all |s| ≤ 1, where its centre x₀ and its axes uᵢ are independent
    Gaussian vectors. The load is the number of balls over the number of inputs.

    Parameters
    ----------
    dimension
        The number of axes of each ball. With none it is a point.
    radius
        The radius of each ball, in units of the distance from the origin to its centre.
    margin
        How far the normalised field w·x/|w| of every point must lie on the right side.

    References
    ----------
    Chung, Lee and Sompolinsky (2018), *Classification and geometry of general perceptual manifolds*.

    Examples
    --------
    >>> round(cap.predict(cap.Balls(dimension=10, radius=0.5)).alpha, 4)
    0.36
    """

    dimension: Annotated[int, Field(ge=0, le=10**6)]
    radius: Extent
    margin: Extent = 0.0
