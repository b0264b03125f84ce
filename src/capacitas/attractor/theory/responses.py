"""A neuron's response to a Gaussian field, averaged over that field."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import erf, ndtr

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.numerics.gaussian import density
from capacitas.numerics.piecewise import tabulate


class Averages(NamedTuple):
    """E F, E F² and E F′, for each mean field."""

    output: Floats
    square: Floats
    slope: Floats


class Response(Protocol):
    """The output as a function of the field h = mean + σz."""

    def averages(self, means: Floats, sigma: float) -> Averages: ...

    def squared_slope(self, means: Floats, sigma: float) -> Floats:
        """E F′², which is infinite where F jumps."""

    def sign(self, means: Floats, sigma: float) -> Floats:
        """The mean of the ±1 state that is read out."""


# The trapezoid rule converges exponentially for these analytic integrands: this step leaves 1e-16.
_STEP = 0.22
_Z = _STEP * np.arange(-40, 41)
_GAUSSIAN = _STEP * density(_Z)
_T = _STEP * np.arange(-86, 87)
_LOGISTIC = _STEP / (2 * np.cosh(_T) ** 2)


class Thermal:
    """F = tanh(h/T), and sgn h at T = 0.

    tanh(h/T) is the mean of sgn(h − Tt) over a logistic t. Integrating numerically over the narrower of t
    and z, and exactly over the other, is accurate at any ratio of σ to T.
    """

    def __init__(self, temperature: float) -> None:
        self.temperature = temperature
        self.offsets: Floats = temperature * _T if temperature else np.zeros(1)
        self.shares: Floats = _LOGISTIC if temperature else np.ones(1)

    def averages(self, means: Floats, sigma: float) -> Averages:
        if sigma < self.temperature:
            output = np.tanh(self._arguments(means, sigma))
            square = output**2 @ _GAUSSIAN
            return Averages(output @ _GAUSSIAN, square, (1 - square) / self.temperature)
        x = (means[:, None] - self.offsets) / sigma
        slope = 2 * density(x) @ self.shares / sigma
        return Averages(erf(x / math.sqrt(2)) @ self.shares, 1 - self.temperature * slope, slope)

    def squared_slope(self, means: Floats, sigma: float) -> Floats:
        if sigma < self.temperature:
            slope = (1 - np.tanh(self._arguments(means, sigma)) ** 2) / self.temperature
            return np.asarray(slope**2 @ _GAUSSIAN)
        if not self.temperature:
            return np.full(means.shape, math.inf)
        x = (means[:, None] - self.offsets) / sigma
        return np.asarray(density(x) @ self.shares**2 * (4 / (_STEP * sigma * self.temperature)))

    def sign(self, means: Floats, sigma: float) -> Floats:
        return self.averages(means, sigma).output

    def potential(self, means: Floats, sigma: float) -> Floats:
        """E T ln 2cosh(h/T), which is E|h| at T = 0."""
        if sigma < self.temperature:
            x = self._arguments(means, sigma)
            return self.temperature * np.logaddexp(x, -x) @ _GAUSSIAN
        x = (means[:, None] - self.offsets) / sigma
        return np.asarray(sigma * (x * erf(x / math.sqrt(2)) + 2 * density(x)) @ self.shares)

    def _arguments(self, means: Floats, sigma: float) -> Floats:
        return (means[:, None] + sigma * _Z) / self.temperature


class TransferGrid:
    """A bounded transfer function on a grid that resolves its jumps. `cells` sets the resolution."""

    def __init__(self, transfer: Callable[[Floats], Floats], cells: int) -> None:
        self.bound = output_bound(transfer)
        reach = math.asinh(24 * max(self.bound, 1))
        nodes = 0.5 * np.sinh(np.linspace(-reach, reach, cells + 1))
        self.nodes, self.values = tabulate(transfer, nodes, 8 * self.bound / cells)
        self.widths, self.rises = np.diff(self.nodes), np.diff(self.values)
        probes = self.nodes[np.abs(self.nodes) > 1e-8]
        self.odd = bool(np.abs(transfer(probes) + transfer(-probes)).max() < 1e-14 * self.bound)
        self.monotonic = bool(self.rises.min() > -1e-12 * self.bound)


class Maxwell:
    """F(u) where u = h + ΓF(u), with the Maxwell rule where that has several solutions.

    The rule is the isotonic regression of h(u) = u − ΓF(u). Averages are sums over the rises of F, each
    spread over its cell's range of h, so a jump in F or in u costs no accuracy.
    """

    def __init__(self, table: TransferGrid, feedback: float) -> None:
        edges = table.nodes - feedback * table.values
        raw = (edges[:-1] + edges[1:]) / 2
        fit = isotonic_regression(raw, weights=table.widths)
        first, after = fit.blocks[:-1], fit.blocks[1:]
        rises = table.values[after] - table.values[first]
        spans = np.where(after - first == 1, np.maximum(edges[after] - edges[first], 0), 0)
        moving = np.abs(rises) > 1e-14 * table.bound
        self.lowest = table.values[0]
        self.fields, self.spans, self.rises = fit.x[first][moving], spans[moving], rises[moving]
        self.square_rises = self.rises * (table.values[after] + table.values[first])[moving]
        self.switch = float(np.interp(0, table.nodes[:-1] + table.widths / 2, fit.x))

    def averages(self, means: Floats, sigma: float) -> Averages:
        x, spread = self._standardised(means, sigma)
        passed = ndtr(x)
        return Averages(
            self.lowest + passed @ self.rises,
            self.lowest**2 + passed @ self.square_rises,
            density(x) @ (self.rises / spread),
        )

    def squared_slope(self, means: Floats, sigma: float) -> Floats:
        if (self.spans < 1e-9).any():
            return np.full(means.shape, math.inf)
        x, spread = self._standardised(means, sigma)
        return np.asarray(density(x) @ (self.rises**2 / (self.spans * spread)))

    def sign(self, means: Floats, sigma: float) -> Floats:
        return np.asarray(erf((means - self.switch) / (math.sqrt(2) * sigma)))

    def _standardised(self, means: Floats, sigma: float) -> tuple[Floats, Floats]:
        # A cell counts as a Gaussian of its own variance, kept wide enough to overlap its neighbours.
        squares = self.spans**2
        spread = np.sqrt(np.maximum(sigma**2 + squares / 12, squares))
        return (means[:, None] - self.fields) / spread, spread


def output_bound(transfer: Callable[[Floats], Floats]) -> float:
    """The largest |F|. Refuses a neuron that is not finite, does not saturate, or is silent."""
    fields = np.sinh(np.linspace(-6, 6, 4001))
    with np.errstate(all="ignore"):
        sizes = np.abs(transfer(fields))
    if not np.isfinite(sizes).all() or sizes.max() > 2 * sizes[np.abs(fields) < 20].max():
        raise CapacitasError("The theory needs a neuron whose output is finite and bounded. Clip it.")
    if not sizes.any():
        raise CapacitasError("The neuron's output is zero for every field. Check its scale.")
    return float(sizes.max())
