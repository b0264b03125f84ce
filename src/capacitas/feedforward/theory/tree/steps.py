"""The minimum of G_S/(−G_E) over k steps of symmetry breaking, each k started from the one before."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.core.theory import Ticker
from capacitas.feedforward.theory.goal import Demand, Goal
from capacitas.feedforward.theory.tree.averages.recursion import Fineness, Recursion, Steps
from capacitas.feedforward.theory.wide import Moments
from capacitas.numerics.solvers import refitted_minimum

# For up to so many units: the largest array that a search may build, its grid, and two that check it.
_GRIDS = {
    1: (5e5, (Fineness(6, 1.0, 0), Fineness(6.5, 0.85, 0), Fineness(7, 0.7, 0))),
    3: (1e6, (Fineness(5, 1.05, 18), Fineness(5.4, 0.85, 30), Fineness(5.8, 0.7, 42))),
    7: (1.2e7, (Fineness(4.7, 1.2, 0), Fineness(5, 1.0, 0), Fineness(5.3, 0.88, 0))),
}
_TOLERANCE = 2e-9
_MOVE = 2e-5


class OutOfReach(Exception):
    """The grids for these steps would be too large."""


@dataclass(frozen=True)
class Breaking:
    """The load that some steps give, and its numerical error."""

    alpha: float
    error: float
    steps: Steps


@dataclass(frozen=True)
class Landscape:
    """ln α over the parameters of any number of steps. A wide tree has `moments`, and one output field."""

    goal: Goal
    moments: Moments | None = None
    ticker: Ticker = field(default_factory=Ticker)

    @property
    def shares(self) -> Floats:
        return np.asarray(np.bincount(self.goal.classes) / self.goal.units)

    def pack(self, steps: Steps) -> Floats:
        """Coordinates in which every point has its overlaps and Parisi parameters in order."""
        odds, rises = steps.gaps[:, :-1] / steps.remainders(), steps.c[1:] / steps.c[:-1] - 1
        parts = [odds.ravel(), steps.c[:1] * steps.v[0], rises, steps.v[1:] / steps.v[0]]
        return np.asarray(np.log(np.concatenate(parts)))

    def unpack(self, point: Floats) -> Steps:
        classes = len(self.shares)
        count = (point.shape[-1] + 1 - classes) // (classes + 1)
        odds, first, rises, ratios = np.split(point, np.cumsum([classes * count, 1, count - 1]), axis=-1)
        odds = odds.reshape(*point.shape[:-1], classes, count)
        remainders = np.cumprod(special.expit(-odds), axis=-1)
        gaps = np.concatenate([remainders * np.exp(odds), remainders[..., -1:]], axis=-1)
        c = np.exp(np.cumsum(np.concatenate([first, np.logaddexp(0, rises)], axis=-1), axis=-1))
        v = np.exp(np.concatenate([np.zeros_like(first), ratios], axis=-1))
        mean = (v @ self.shares)[..., None]
        return Steps(gaps, c * mean, v / mean)

    def of_fields(self, steps: Steps) -> Steps:
        """The steps as the fields in G_E feel them."""
        if self.moments is None:
            return steps
        correlations = self.moments.correlation(np.cumsum(steps.gaps[..., :-1], axis=-1))
        gaps = np.maximum(np.diff(correlations, prepend=0, append=1), 1e-14)
        return Steps(gaps, steps.c / self.moments.roughness, steps.v)

    def entropy(self, steps: Steps) -> Floats:
        """G_S, averaged over the units."""
        stiffness, c = steps.stiffness(), steps.c[..., None, :]
        logs = np.log1p(steps.v[..., None] * c * steps.gaps[..., 1:] / stiffness[..., 1:]) / c
        return np.asarray(
            (steps.v * steps.gaps[..., 0] / stiffness[..., 0] + logs.sum(axis=-1)) @ self.shares / 2
        )

    def fitted(
        self, guess: Floats, fineness: Fineness, most: float = math.inf
    ) -> Callable[..., tuple[float, Floats]]:
        """ln α and its gradient, on grids that are accurate near `guess`."""
        goal, fields = self.goal, self.of_fields(self.unpack(guess))
        parts = [(share, Recursion(of, demand, fields, fineness)) for share, of, demand in factors(goal)]
        if max(part.work for _, part in parts) > most:
            raise OutOfReach
        scale = self.moments.roughness if self.moments else 1.0

        def log_load(point: Floats, with_slopes: bool = True) -> tuple[float, Floats]:
            # All but the recursion is cheap, so it is differenced about the point in one batch.
            moves = _MOVE * np.eye(len(point))
            steps = self.unpack(point + np.vstack([np.zeros_like(point), moves, -moves]))
            fields = self.of_fields(steps)
            found = [(share, *part(Steps(*(x[0] for x in fields)), with_slopes)) for share, part in parts]
            energy = sum(share * value for share, value, _ in found)
            slopes = sum(share * _flat(slope, 1)[0] for share, _, slope in found) / energy
            logs = np.log(self.entropy(steps))
            linear = logs - np.log(_flat(fields, len(logs))) @ slopes
            ahead, behind = np.split(linear[1:], 2)
            value = logs[0] + math.log(goal.reach * scale / -energy)
            self.ticker.say(
                f"Symmetry breaking with {steps.c.shape[-1]} steps: alpha = {math.exp(value):.6g}"
            )
            return value, (ahead - behind) / (2 * _MOVE)

        return log_load

    def one_more(self, known: Steps) -> Breaking:
        """The minimum with one more step."""
        most, grids = next(row for units, row in _GRIDS.items() if self.goal.units <= units)
        fit = partial(self.fitted, fineness=grids[0], most=most)
        guesses = [_split(known)] if len(known.c) == 1 else [_spread(known, kept) for kept in (0, 1)]
        start = min(map(self.pack, guesses), key=lambda point: fit(point)(point, False)[0])
        point, gain = refitted_minimum(
            fit, start, _TOLERANCE, "The minimum over the steps of symmetry breaking"
        )
        first, second, third = (self.fitted(point, grid)(point, False)[0] for grid in grids)
        # A minimum that only the rough grid has shows here, as a difference between the grids.
        # A truth table's grid errs more as c rises, and so also holds the search back.
        rough = abs(third - first) * (2 if self.goal.form == "table" else 0.2)
        error = 2 * abs(third - second) + rough + 3 * gain + 10 * _TOLERANCE
        return Breaking(math.exp(third), math.exp(third) * float(error), self.unpack(point))


def factors(goal: Goal) -> list[tuple[float, Goal, Demand]]:
    """The terms of G_E, each with its weight. Where all units must agree, it is a sum over single units."""
    return [
        (demand.share * goal.units, replace(goal, units=1), replace(demand, needed=1))
        if demand.needed == goal.units
        else (demand.share, goal, demand)
        for demand in goal.distinct
    ]


def _flat(steps: Steps, points: int) -> Floats:
    return np.hstack([part.reshape(points, -1) for part in steps])


def _split(one: Steps) -> Steps:
    """A guess at two steps from one. The stiffer the one step, the nearer to 1 lies the new overlap."""
    stiffness = one.stiffness()[:, :1]
    share = 1 / (2 + 2 * stiffness)
    gaps = np.hstack([one.gaps[:, :1], one.gaps[:, 1:] * np.hstack([1 - share, share])])
    return Steps(gaps, one.c * [1, 1.5] * stiffness.max() ** np.array([0.14, 0.45]), one.v)


def _spread(steps: Steps, kept: int) -> Steps:
    """A guess at one more step, which leaves the first `kept` as wide as they are, as suits a gap.

    The overlaps are about even in u = (1 − q)^¼, and c is about inverse to u.
    """
    count = len(steps.c)
    old = np.hstack([steps.remainders() ** 0.25, np.zeros_like(steps.gaps[:, :1])])
    places = np.r_[:kept, np.linspace(kept, count, count + 2 - kept)]
    new = np.array([np.interp(places, range(count + 1), row) for row in old])
    before, after = (-np.log(u[0, :-1] + u[0, 1:]) for u in (old, new))
    c = np.exp(np.interp(after, before, np.log(steps.c) - before) + after) * (1 + 1 / count)
    rising = np.maximum.accumulate(c) * 1.01 ** np.arange(count + 1)
    return Steps(np.hstack([steps.gaps[:, :1], -np.diff(new**4)]), rising, steps.v)
