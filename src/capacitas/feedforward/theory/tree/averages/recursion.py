"""G_E at any number of steps of symmetry breaking, with its gradient.

    f_k = −d²/2,    f_(i−1)(y) = ln E_t exp(c_i f_i(y + √gap_i t)) / c_i,    G_E = E_z f_0(√gap_0 z − offset).

Each f_i is held on an even grid, where the trapezoid rule converges faster than any power. After the first
level, the end nodes stand for all fields beyond them and lie at infinity. One unit may be far wrong at no
cost, so those fields are not rare, and a unit that must be repaired would hide at any nearer end node.
One pass back through the grids gives the weight of each node in G_E, and with it every derivative.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from capacitas.core.arrays import Floats
from capacitas.feedforward.theory.goal import Demand, Goal
from capacitas.feedforward.theory.tree.averages import last_step
from capacitas.numerics.grids import contract, contract_symmetric, multisets_of

_NUDGE = 1e-4
_LEAST = 1e-300
_FAR = 1e3


class Steps(NamedTuple):
    """The parameters of k steps. Any further axes in front run over points of a search.

    `gaps` holds q₀, q₁ − q₀, …, 1 − q_(k−1) in a row for each class of units, `c` the k Parisi parameters,
    and `v` the factor on each class's cost.
    """

    gaps: Floats
    c: Floats
    v: Floats

    def stiffness(self) -> Floats:
        """λ₀ … λ_k of each class, where λ_k = 1 and λ_(i−1) = λ_i + v c_i gap_i."""
        rises = self.v[..., None] * self.c[..., None, :] * self.gaps[..., 1:]
        return 1 + np.concatenate([_from_the_end(rises), np.zeros_like(rises[..., :1])], axis=-1)

    def remainders(self) -> Floats:
        """1 − q₀, …, 1 − q_(k−1)."""
        return _from_the_end(self.gaps[..., 1:])


class Fineness(NamedTuple):
    """Grids span `reach` standard deviations in steps of `spacing`. `cells` is for a truth table."""

    reach: float
    spacing: float
    cells: int


class _Axis(NamedTuple):
    """The nodes `spacing`·(`first` … `last`)."""

    spacing: float
    first: int
    last: int

    @property
    def nodes(self) -> Floats:
        return self.spacing * np.arange(self.first, self.last + 1.0)


def _from_the_end(terms: Floats) -> Floats:
    return np.asarray(np.cumsum(terms[..., ::-1], axis=-1)[..., ::-1])


class Recursion:
    """G_E for the patterns of one demand, on grids that are fitted to a guess."""

    def __init__(self, goal: Goal, demand: Demand, guess: Steps, fineness: Fineness) -> None:
        self.goal, self.demand, self.guess, self.fineness = goal, demand, guess, fineness
        self.symmetric = goal.form != "table"
        self.tail_reach = math.hypot(fineness.reach, min(demand.offset, 0))
        # A unit that has to be repaired is drawn toward its offset, and stays within `drawn` of it.
        stiffness, gaps = guess.stiffness(), guess.gaps
        above = np.hstack([stiffness[:, :1], stiffness[:, :-1]])
        spread = stiffness * np.sqrt(np.cumsum(gaps / (stiffness * above), axis=1))
        self.drawn = max(demand.offset, 0) * stiffness / stiffness[:, :1] + fineness.reach * spread
        self.axes = [self._axes(level) for level in range(len(guess.c))]

    def _axes(self, level: int) -> list[_Axis]:
        gaps, offset = self.guess.gaps, self.demand.offset
        remainders, v = self.guess.remainders()[:, level], self.guess.v
        thermal = self.fineness.reach * np.sqrt(remainders)
        # Another unit's repair is weighed against this one's at equal cost.
        depth = (np.hypot(self.drawn[:, level], thermal) * np.sqrt(v)).max() / np.sqrt(v)
        height = self.tail_reach * np.sqrt(remainders) if self.goal.form == "quorum" else depth
        frozen = self.tail_reach * np.sqrt(gaps[:, : level + 1].sum(axis=1))
        # The field starts at −offset, and is drawn toward zero only after the first level.
        low, high = -offset - frozen, -offset + frozen
        if level:
            low, high = np.minimum(low, -thermal), np.maximum(high, thermal)
        low, high = np.clip([low, high], -depth, height)
        spacing = self.fineness.spacing / np.sqrt(1 / gaps[:, level] + 1 / remainders)
        return [
            _Axis(step, math.floor(first / step), math.floor(last / step) + 1)
            for step, first, last in zip(spacing.tolist(), low, high, strict=True)
        ]

    @property
    def work(self) -> float:
        """The entries of the largest array that an evaluation builds, roughly."""
        counts = np.array([[axis.last - axis.first + 1.0 for axis in axes] for axes in self.axes])
        units, most = self.goal.units, int(counts.max())
        if not self.symmetric:
            grid = float(counts[:, self.goal.classes].prod(axis=1).max())
            return max(most * most, grid, math.pow(2 * self._cells()[1], units))
        low = units // 2
        return max(most**2, math.comb(most + low - 1, low) * math.comb(most + units - low - 1, units - low))

    @cached_property
    def _last_step(self) -> last_step.LastStep:
        goal, guess, fields = self.goal, self.guess, [axis.nodes for axis in self.axes[-1]]
        if goal.units == 1:
            return lambda fields, gap, c: last_step.one_unit(fields[0], gap[0], c[0])
        stiffness, gap = guess.stiffness()[:, -2], guess.gaps[:, -1]
        if self.symmetric:
            width = math.sqrt(gap[0] / stiffness[0])
            top = max(0, -fields[0][0]) / stiffness[0] + 4 * width
            steps = math.ceil(4 + (1 + goal.units / 8) * top / width / self.fineness.spacing)
            if goal.form == "parity":
                return last_step.parity(goal.units, len(fields[0]), top, steps)
            return last_step.quorum(goal.units, self.demand.needed, len(fields[0]), top, steps)
        return last_step.table(goal, self.demand, *self._cells())

    def _cells(self) -> tuple[float, int]:
        """The width of a truth table's grid of costs, and its cells, which must not grow with the width."""
        stiffness, (reach, _, cells) = self.guess.stiffness()[:, 0], self.fineness
        root = np.sqrt(self.guess.c[-1] * self.guess.v) / reach
        # It holds the last repairs, and its outermost cell costs more than the whole repair of a bad pattern.
        last, whole = root * self.drawn[:, -1], root * self.drawn[:, 0] / np.sqrt(stiffness)
        scale = float(max(2.7 * last.max(), 2.2 * whole.max()))
        return scale, 6 * math.ceil(cells / 6 * max(1, scale / 3.6))

    def _kernels(self, level: int, gaps: Floats) -> list[Floats]:
        """For each class, the logarithms of the chances of each node here, from each node a level before."""
        kernels = []
        for index, axis in enumerate(self.axes[level]):
            starts = self.axes[level - 1][index].nodes if level else np.array([-self.demand.offset])
            far = self.tail_reach * math.sqrt(self.guess.gaps[index, level])
            first = min(axis.first, math.floor((starts[0] - far) / axis.spacing))
            last = max(axis.last, math.ceil((starts[-1] + far) / axis.spacing))
            logs = np.square(_Axis(axis.spacing, first, last).nodes - starts[:, None]) / (-2 * gaps[index])
            chances = np.exp(np.maximum(logs, -700))
            low, high = axis.first - first, axis.last - first
            for end, beyond in ((low, chances[:, : low + 1]), (high, chances[:, high:])):
                logs[:, end] = np.where((mass := beyond.sum(axis=1)) > 1e-290, np.log(mass), logs[:, end])
            kernel = logs[:, low : high + 1] - np.log(chances.sum(axis=1, keepdims=True))
            if level > 1:  # an infinite field stays so
                kernel[[0, -1]] = -(_FAR**4)
                kernel[0, 0] = kernel[-1, -1] = 0
            kernels.append(kernel)
        return kernels

    def _contract(self, values: Floats, kernels: Sequence[Floats]) -> Floats:
        matrices = [np.exp(np.maximum(kernel, -700)) * (kernel > -700) for kernel in kernels]
        if self.symmetric and self.goal.units > 1:
            return contract_symmetric(values, matrices[0], self.goal.units)
        return contract(values, [matrices[index] for index in self.goal.classes])

    def _log_mean(self, exponents: Floats, kernels: Sequence[Floats]) -> Floats:
        if self.goal.units > 1:
            return np.asarray(np.log(np.maximum(self._contract(np.exp(exponents), kernels), _LEAST)))
        # One field goes to many steps, where terms underflow, and to far margins, where the mean nears 1.
        terms = kernels[0] + exponents
        largest = terms.max(axis=1)
        logs = largest + np.log(np.exp(np.maximum(terms - largest[:, None], -100)).sum(axis=1))
        near = logs > -1e-3
        logs[near] = np.log1p(self._contract(np.expm1(exponents), [kernels[0][near]]))
        return np.asarray(logs)

    def _pass_on(self, weights: Floats, logs: Floats, exponents: Floats, kernels: Sequence[Floats]) -> Floats:
        """The weights of the nodes a level later, given `logs`, the result of `_log_mean`."""
        if self.goal.units == 1:
            return np.asarray(weights @ np.exp(np.maximum(kernels[0] + exponents - logs[:, None], -200)))
        ratios = np.where(logs > math.log(_LEAST) + 1, weights * np.exp(-logs), 0)
        return np.asarray(self._contract(ratios, [kernel.T for kernel in kernels]) * np.exp(exponents))

    def _sum(self, level: int, values: Floats) -> float:
        if self.symmetric and self.goal.units > 1 and level >= 0:
            (axis,) = self.axes[level]
            return float(values @ multisets_of(axis.last - axis.first + 1, self.goal.units).orderings)
        return float(values.sum())

    def __call__(self, steps: Steps, with_slopes: bool) -> tuple[float, Steps]:
        """G_E, and its derivatives by the logarithms of the parameters, or zeros."""
        gaps, c, v = steps
        ends = _FAR * (len(c) > 1)
        fields = [
            axis.nodes + np.r_[-ends, np.zeros(axis.last - axis.first - 1), ends] for axis in self.axes[-1]
        ]
        last = partial(self._last_step, fields)
        kernels = [self._kernels(level, gaps[:, level]) for level in range(len(c))]
        f = [last(gaps[:, -1], c[-1] * v) / c[-1]]
        for level in range(len(c) - 1, 0, -1):
            f.insert(0, self._log_mean(c[level - 1] * f[0], kernels[level]) / c[level - 1])
        value = self._contract(f[0], kernels[0]).item()
        slopes = Steps(*(np.zeros_like(part) for part in steps))
        if not with_slopes:
            return value, slopes
        weights, mean = np.ones(1), value

        def slope(level: int, part: Callable[[Floats], Floats]) -> list[float]:
            """By each class's factor, for a `part` of the recursion that ends on the nodes of `level`."""
            nudges = np.exp(_NUDGE * np.eye(len(v)))
            return [self._sum(level, weights * (part(up) - part(1 / up))) / (2 * _NUDGE) for up in nudges]

        def averaged(level: int, factors: Floats) -> Floats:
            moved = self._kernels(level, gaps[:, level] * factors)
            if level == 0:
                return self._contract(f[0], moved)
            return np.asarray(self._log_mean(c[level - 1] * f[level], moved) / c[level - 1])

        slopes.gaps[:, 0] = slope(-1, partial(averaged, 0))
        weights = self._contract(weights, [kernel.T for kernel in kernels[0]])
        for level in range(1, len(c)):
            slopes.gaps[:, level] = slope(level - 1, partial(averaged, level))
            logs, exponents = c[level - 1] * f[level - 1], c[level - 1] * f[level]
            weights, before = self._pass_on(weights, logs, exponents, kernels[level]), mean
            mean = self._sum(level, weights * f[level])
            slopes.c[level - 1] = mean - before
        slopes.gaps[:, -1] = slope(len(c) - 1, lambda factors: last(gaps[:, -1] * factors, c[-1] * v) / c[-1])
        slopes.v[:] = slope(len(c) - 1, lambda factors: last(gaps[:, -1], c[-1] * v * factors) / c[-1])
        slopes.c[-1] = slopes.v.sum() - mean
        return value, slopes
