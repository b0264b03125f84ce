"""The replica-symmetric saddle point of a tree, followed by its overlap (Engel et al. 1992, Eq. 15 and 53).

With x_l = (√q z_l − offset)/√(1−q), the saddle-point equation of unit l is q̂_l = αK E(∂ ln Z/∂x_l)²/(1−q_l).
For real weights q̂ = q/(1−q)², and for binary weights q = E tanh²(√q̂ z). So the load is explicit in q.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.optimize import brentq, root

from capacitas.core.arrays import Floats, slabs
from capacitas.core.errors import ConvergenceError
from capacitas.feedforward.theory.goal import Demand, Goal
from capacitas.feedforward.theory.tree.right_output import posterior
from capacitas.feedforward.theory.tree.symmetric import saturation
from capacitas.numerics.gaussian import graded, hazard, log_tail
from capacitas.numerics.point_sets import PointSet, frozen_nodes, gaps, line, multisets, quasi_random
from capacitas.numerics.solvers import rising_root

_SATURATED = 1 - 1e-12
_MOST_POINTS = 100_000


@dataclass(frozen=True)
class Saddle:
    """A saddle point, per input of the units in use. `q` has one entry for each class of units.

    `energy` is E ln Z. Replica symmetry is locally stable while `replicon` is below 1. The errors are
    those of `alpha` and `replicon` at this q, and of `entropy` at this load.
    """

    alpha: float
    q: Floats
    entropy: float
    energy: float
    replicon: float = math.nan
    alpha_error: float = math.nan
    entropy_error: float = math.nan
    replicon_error: float = math.nan


class Branch:
    """The saddle points of one goal, by the logit of the overlap of its most constrained units."""

    def __init__(self, goal: Goal, binary: bool = False) -> None:
        self.goal, self.binary = goal, binary
        self.sizes = np.bincount(goal.classes)
        self.saturation = saturation(goal)
        self.leader = int(np.argmax(self.saturation.stiffness))
        self.tolerance = 1e-11 if goal.units <= 3 and goal.form != "table" else 1e-5
        self._ratios = np.ones(len(self.sizes))
        self._drift: Floats | None = None

    def at(self, logit: float, *, checked: bool = False) -> Saddle:
        """The saddle point, with its replicon and errors if `checked`."""
        q = self._overlaps(float(special.expit(logit)))
        goal = self._shifted(q)
        means, errors = self._means(goal, q, checked)
        energy, slopes = float(means[0]), means[1 : 1 + len(q)]
        conjugate, entropies, softness = np.array([self._prior(float(overlap)) for overlap in q]).T
        slope = float(slopes[self.leader])
        alpha = float((conjugate * (1 - q))[self.leader]) / max(goal.units * slope, 1e-300)
        entropy = float(self.sizes @ entropies) / goal.units + alpha * energy
        if not checked:
            return Saddle(alpha, q, entropy, energy)
        scale = np.sqrt(softness) / (1 - q)
        replicon, highest = (alpha * self._largest_mode(values, scale) for values in (means, means + errors))
        relative = float((errors[1 : 1 + len(q)] / np.maximum(slopes, 1e-6 * slope + 1e-300)).max())
        floor = 1e-5 if len(q) > 1 else 1e-7 if self.goal.free_shift else 1e-13
        entropy_error = alpha * (float(errors[0]) + 1e-14 * abs(energy))
        relative += floor
        replicon_error = highest - replicon + replicon * relative
        return Saddle(alpha, q, entropy, energy, replicon, alpha * relative, entropy_error, replicon_error)

    def where_zero(self, rising: Callable[[float], float], start: float, what: str) -> float:
        """The logit at which `rising` passes zero."""
        return rising_root(rising, start, (-700, 23), self.tolerance, what)

    def origin(self) -> tuple[float, float, float]:
        """At q = 0: E ln Z, the slope dq/dα, and the replicon per unit of load."""
        q = np.zeros(len(self.sizes))
        goal = self._shifted(q)
        centre = PointSet([np.zeros(1)] * goal.units, np.zeros((goal.units, 1), np.intp), np.ones(1))
        means = np.sum([d.share * self._sums(goal, d, q, centre, goal.units) for d in goal.distinct], axis=0)
        return (
            float(means[0]),
            goal.units * float(means[1 : 1 + len(q)].max()),
            self._largest_mode(means, 1 - q),
        )

    def _shifted(self, q: Floats) -> Goal:
        return self.goal.best_shifted(lambda shifted: float(self._means(shifted, q)[0][0]))

    def _largest_mode(self, means: Floats, scale: Floats) -> float:
        matrix = means[1 + len(scale) :].reshape(len(scale), -1) * np.outer(scale, scale)
        return self.goal.units * float(np.linalg.eigvals(matrix).real.max())

    def _prior(self, q: float) -> tuple[float, float, float]:
        """q̂, the weights' part of the entropy, and the mean square of their variance."""
        if not self.binary:
            return q / (1 - q) ** 2, (math.log1p(-q) + q / (1 - q)) / 2, (1 - q) ** 2

        def average(conjugate: float) -> Floats:
            z, weights = graded(0.0, 1 / math.sqrt(1 + conjugate))
            field = math.sqrt(conjugate) * z
            square = np.tanh(field) ** 2
            return np.array([weights @ f for f in (square, np.logaddexp(field, -field), (1 - square) ** 2)])

        most = 2 * q / (1 - q) ** 2
        conjugate = brentq(lambda c: average(c)[0] - q, q / 2, most, xtol=1e-300, rtol=1e-14) if q else 0.0
        _, log_partition, softness = average(conjugate).tolist()
        return conjugate, log_partition - conjugate * (1 - q) / 2, softness

    def _overlaps(self, leading: float) -> Floats:
        """The overlap of each class when the leading one has this overlap. Solves for ratios of −ln(1−q)."""
        if len(self.sizes) == 1:
            return np.array([leading])
        others, depth = np.arange(len(self.sizes)) != self.leader, -math.log1p(-leading)

        def overlaps(ratios: Floats) -> Floats:
            return -np.expm1(-np.minimum(depth * np.abs(np.insert(ratios, self.leader, 1.0)), 30))

        def residual(ratios: Floats) -> Floats:
            q = overlaps(ratios)
            pull = self._means(self.goal, q)[0][1 : 1 + len(q)] / (1 - q)
            conjugate = pull / pull[self.leader] * leading / (1 - leading) ** 2
            odds = 2 * conjugate / (1 + np.sqrt(1 + 4 * conjugate))
            return np.asarray((np.log1p(odds)[others] / depth - ratios) * max(1, depth))

        saturated = 1 + np.log(self.saturation.stiffness / self.saturation.stiffness.max() + 1e-300) / max(
            1, depth
        )
        for start in (self._ratios[others], np.maximum(saturated[others], 0.1)):
            result = root(residual, start, method="hybr", options={"xtol": 1e-5, "factor": 0.3, "eps": 1e-12})
            if np.abs(result.fun).max() < 1e-5:
                self._ratios[others] = result.x
                return overlaps(result.x)
        raise ConvergenceError(f"The overlaps of the unequal units were not found at q={leading:.6g}.")

    def _means(self, goal: Goal, q: Floats, checked: bool = False) -> tuple[Floats, Floats]:
        """The averages of `_sums` over the frozen fields and labels, and their errors if `checked`."""
        order = _gauss_order(goal, float(q.max()))
        if order is None:
            return self._sampled(q, checked)
        rows = goal.units if checked else 0
        fine, *coarse = (
            sum(
                d.share * self._sums(goal, d, q, _gauss_points(goal, n, d.offset, float(q[0])), rows)
                for d in goal.distinct
            )
            for n in ([order, order * 7 // 8, order * 3 // 4] if checked else [order])
        )
        return np.asarray(fine), 3 * np.abs(np.array(coarse or [fine]) - fine).max(axis=0)

    def _sampled(self, q: Floats, checked: bool) -> tuple[Floats, Floats]:
        from capacitas.numerics.sobol import mean_and_error

        estimates = self._by_scramble(
            q, min(self.goal.units, 10 if self.goal.form == "table" else 3) * checked
        )
        if len(q) > 1:
            return mean_and_error(estimates)
        # A control variate: the same points' error in E d², which is known exactly. Its mean is zero, so any
        # share of it may be subtracted, and the scatter of what is left gives the error. It matches the
        # sampling error only as q → 1, so the share fades quickly below.
        share = q[0] ** 4
        if self._drift is None:
            limit = self._by_scramble(np.array([_SATURATED]), 0)[:, 1] * (1 - _SATURATED) * self.goal.units
            self._drift = (limit - self.saturation.value)[:, None] * [-0.5, 1 / self.goal.units]
        estimates[:, :2] -= self._drift * share / (1 - q[0])
        means, errors = mean_and_error(estimates)
        return means, errors + np.abs(means) * share * self.saturation.error / self.saturation.value

    def _by_scramble(self, q: Floats, rows: int) -> Floats:
        goal = self.goal
        work = goal.units**2 if goal.form == "quorum" else 2**goal.units
        point_sets = quasi_random(
            goal.units, 2 ** ((15 if work <= 32 else 14 if work <= 128 else 12) - (len(q) > 1))
        )
        return np.array(
            [
                sum(d.share * self._sums(goal, d, q, points, rows) for d in goal.distinct)
                for points in point_sets
            ]
        )

    def _sums(self, goal: Goal, demand: Demand, q: Floats, points: PointSet, rows: int) -> Floats:
        """E ln Z; E(∂_l ln Z)² by class; and Σ_k E(∂_l ∂_k ln Z)² by classes, from the first `rows` l."""
        members = np.equal.outer(np.arange(len(q)), goal.classes).astype(float)
        overlap, z = q[goal.classes, None], np.array(points.nodes)
        x = (np.sqrt(overlap) * z - demand.offset) / np.sqrt(1 - overlap)
        # By parts, E(∂ ln Z)² = −E (x + z√((1−q)/q)) ∂ ln Z. It is the smoother form at large q, so it gets
        # the share q of the average.
        levers = -overlap * x - z * np.sqrt(overlap * (1 - overlap))
        tables = np.array([x, log_tail(-x), log_tail(x), hazard(-x), hazard(x), levers])
        energy, slopes, curvatures = 0.0, np.zeros(goal.units), np.zeros((rows, goal.units))
        for part in slabs(len(points.weights), 1, 2048):
            weights, index = points.weights[part], points.index[:, part]
            flat = index + x.shape[1] * np.arange(goal.units)[:, None]
            field, log_yes, log_no, up, down, lever = tables.reshape(6, -1).take(flat, axis=1)
            log_z, agrees = posterior(goal, demand, log_yes, log_no)
            gradient = agrees * up - (1 - agrees) * down
            energy += float(weights @ log_z)
            slopes += (gradient * ((1 - overlap) * gradient + lever)) @ weights
            for unit in range(rows):
                forced = log_no.copy()
                forced[unit] = -1e18
                covariance = agrees[unit] * (posterior(goal, demand, log_yes, forced)[1] - agrees)
                hessian = covariance * (up + down) * (up[unit] + down[unit])
                hessian[unit] = -gradient[unit] * (field[unit] + gradient[unit])
                curvatures[unit] += hessian**2 @ weights
        by_class = (
            members[:, :rows] @ curvatures @ members.T / np.maximum(1, members[:, :rows].sum(axis=1))[:, None]
        )
        return np.concatenate([[energy], members @ slopes / self.sizes, by_class.ravel()])


def _has_sharp_ridges(goal: Goal, q: float) -> bool:
    """Whether to use `gaps`, whose points stay near the threshold and grow fast with the units."""
    return 1 < goal.units <= 3 and q > 0.55 and max(abs(demand.offset) for demand in goal.demands) <= 1.5


def _gauss_order(goal: Goal, q: float) -> int | None:
    """The nodes on each axis that resolve the overlap q, or None if only Sobol points can."""
    if goal.units == 1:
        return 16
    if goal.form == "table" or goal.units > 9:
        return None
    if _has_sharp_ridges(goal, q):
        return (16 if q < 0.9 else 24 if q < 0.999 else 32) + 4 * any(
            demand.offset for demand in goal.demands
        )
    # Ridges sharpen as q rises, and as the typical field lies further on the wrong side.
    least = 6 + 3 * q / (1 - q) * (1 + max(0, *(demand.offset for demand in goal.demands))) ** 2
    orders = [n for n in range(8, 129, 2) if math.comb(n + goal.units - 1, goal.units) <= _MOST_POINTS]
    if orders[-1] < least:
        return None
    return next((order for order in orders if order >= 3 * least + 2), orders[-1])


def _gauss_points(goal: Goal, order: int, offset: float, q: float) -> PointSet:
    if _has_sharp_ridges(goal, q):
        return gaps(goal.units, order, offset, q)
    if goal.units > 1:
        return multisets(frozen_nodes(order, offset, q), goal.units)
    return line(order, offset, q)
