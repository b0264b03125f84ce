"""Where a falling success curve passes a target rate, with the interval of that point.

The success rate at p patterns is modelled as a logistic function of ln p. The crossing and the width get
a flat prior, and the posterior is summed on a grid. Trials and fit close in on the target, so that a rate of
99% is never read off the tail of a curve fitted at 50%. Unlike a maximum-likelihood
fit this stays defined when successes and failures do not overlap, as in every early round.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv

from capacitas.core.arrays import Floats

Z95 = 1.959964
# Room for a stray outcome far from the crossing, which would flatten the fit: this share of the rarer one.
_LAPSE = 0.01
_GRID = (48, 16)
_NEGLIGIBLE = 8.0


@dataclass(frozen=True)
class Tally:
    """The trials at one number of patterns: how many, and the sums of their scores and squared scores."""

    trials: int = 0
    total: float = 0.0
    squares: float = 0.0

    def plus(self, scores: Floats) -> Tally:
        return Tally(
            self.trials + len(scores), self.total + float(scores.sum()), self.squares + float(scores @ scores)
        )

    @property
    def rate(self) -> float:
        return self.total / self.trials

    @property
    def dispersion(self) -> float:
        """The variance of a score over that of a coin. Four coins are added, lest trials agree by chance."""
        coin = self.total * (1 - self.rate)
        return min(1.0, (self.squares - self.total * self.rate + 1) / (coin + 1))

    def interval(self, dispersion: float = 1.0, level: float = 0.95) -> tuple[float, float]:
        """The interval of Clopper and Pearson for the success rate, which holds near 0 and 1 too."""
        wins, losses, tail = self.total / dispersion, (self.trials - self.total) / dispersion, (1 - level) / 2
        low = float(betaincinv(wins, losses + 1, tail)) if wins > 0 else 0.0
        return low, float(betaincinv(wins + 1, losses, 1 - tail)) if losses > 0 else 1.0


@dataclass(frozen=True)
class Crossing:
    """The fitted crossing and its 95% interval, in patterns.

    `width` is the logistic scale in ln p, and `widths` its median and 95% interval over all loads tried.
    `dispersion` is the variance of a trial's score over that of a coin with the same mean: 1 for trials that
    succeed or fail, and less for trials that average cues.
    """

    count: float
    low: float
    high: float
    width: float
    dispersion: float
    widths: tuple[float, float, float]


def success_rate(log_count: Any, midpoint: Any, width: Any, target: float = 0.5) -> Any:
    """The fitted curve at ln p. It passes `target` at `midpoint`."""
    swing = 0.5 - _LAPSE * min(target, 1 - target)
    return 0.5 + swing * np.tanh((midpoint - log_count) / (2 * width) + math.atanh((target - 0.5) / swing))


def worth(target: float) -> float:
    """What a trial at this success rate tells of the crossing, beside one at 50%."""
    return 4 * target * (1 - target)


def fit_crossing(tallies: Mapping[int, Tally], target: float = 0.5) -> Crossing:
    """Fit the trials at two or more numbers of patterns."""
    counts = sorted(tallies)
    x = np.log(counts)
    trials, totals, squares = np.array([tuple(vars(tallies[count]).values()) for count in counts]).T
    crossing = _fit(x, trials, totals, squares, target)
    # A real curve is logistic only near its middle, and loads far from it would bias the midpoint. The
    # window closes with the design of the search, slowly enough to keep most of the trials.
    distance = (x - math.log(crossing.count)) / crossing.width
    near = np.abs(distance) <= max(0.7, 2 * closeness(trials.sum() * worth(target), crossing.dispersion))
    above = int(np.clip(np.searchsorted(distance, 0), 1, len(x) - 1))
    near[above - 1 : above + 1] = True
    if near.all() or trials[near].sum() < max(trials.sum() / 2, 100 * crossing.dispersion):
        return crossing
    closer = _fit(x[near], trials[near], totals[near], squares[near], target, crossing.width)
    return replace(closer, widths=crossing.widths)


def by_parity(tallies: Mapping[int, Tally], target: float) -> tuple[Crossing, Crossing] | None:
    """The crossings of the even and of the odd numbers of patterns, if they clearly differ."""
    halves = [{count: tally for count, tally in tallies.items() if count % 2 == odd} for odd in (0, 1)]
    if min(map(len, halves)) < 2:
        return None
    even, odd = (fit_crossing(half, target) for half in halves)
    return (even, odd) if even.low > odd.high or odd.low > even.high else None


def closeness(trials: float, dispersion: float) -> float:
    """How near the midpoint to work, from 1 down: then the bias falls faster than the noise."""
    return float(min(1.0, (100 * dispersion / trials) ** (1 / 3)))


def _fit(
    x: Floats, trials: Floats, totals: Floats, squares: Floats, target: float, width: float | None = None
) -> Crossing:
    span = x[-1] - x[0]
    # A curve much steeper than one pattern cannot be told from a step. Loads near the middle say little
    # of the width, so a fit to them alone keeps near the `width` of the whole curve.
    widths = (width / 1.5, width * 1.5) if width else (0.05 * math.exp(-x[-1]), 2 * span)
    windows = [(x[0] - span, x[-1] + span), (math.log(widths[0]), math.log(widths[1]))]
    crossing = _posterior(x, trials, totals, 1.0, windows, target)
    if np.array_equal(totals, squares):
        return crossing
    # Cues of one network are not independent, so the scatter between networks sets the precision.
    # Residuals are taken from the curve, which counts a poor fit as scatter. One coin-like trial is
    # added, so that a few trials that happen to agree cannot claim a narrow interval.
    rate = success_rate(x, math.log(crossing.count), crossing.width, target)
    scatter = (squares - 2 * rate * totals + trials * rate**2).sum()
    dispersion = (scatter + 0.25) / ((trials * rate * (1 - rate)).sum() + 0.25)
    return _posterior(x, trials, totals, min(1.0, float(dispersion)), windows, target)


def _posterior(
    x: Floats,
    trials: Floats,
    totals: Floats,
    dispersion: float,
    windows: list[tuple[float, float]],
    target: float,
) -> Crossing:
    """Zoom a grid over `windows`, of the midpoint and the log width, in on the posterior and sum it."""
    for _ in range(12):
        midpoints, log_widths = (np.linspace(*window, n) for window, n in zip(windows, _GRID, strict=True))
        rate = success_rate(x, midpoints[:, None, None], np.exp(log_widths)[:, None], target)
        log_posterior = (np.log(rate) @ totals + np.log(1 - rate) @ (trials - totals)) / dispersion
        log_posterior += log_widths - (log_posterior + log_widths).max()
        likely = log_posterior > -_NEGLIGIBLE
        zoomed = [_around(midpoints, likely.any(axis=1)), _around(log_widths, likely.any(axis=0))]
        if all(new[1] - new[0] > 0.6 * (old[1] - old[0]) for new, old in zip(zoomed, windows, strict=True)):
            break
        windows = zoomed
    weights = np.exp(log_posterior)
    low, middle, high = _quantiles(midpoints, weights.sum(axis=1))
    width = math.exp(weights.sum(axis=0) @ log_widths / weights.sum(axis=1).sum())
    return Crossing(middle, low, high, width, dispersion, _quantiles(log_widths, weights.sum(axis=0)))


def _quantiles(logarithms: Floats, mass: Floats) -> tuple[float, float, float]:
    """The low end of the 95% interval, the median and the high end, for masses on an even grid."""
    half_cell = (logarithms[1] - logarithms[0]) / 2
    edges = np.append(logarithms - half_cell, logarithms[-1] + half_cell)
    low, middle, high = np.exp(
        np.interp([0.025, 0.5, 0.975], np.append(0.0, mass.cumsum()) / mass.sum(), edges)
    )
    return float(low), float(middle), float(high)


def _around(grid: Floats, likely: Any) -> tuple[float, float]:
    """The stretch of the grid that holds the likely points, with two more on each side."""
    places = np.flatnonzero(likely)
    return grid[max(places[0] - 2, 0)], grid[min(places[-1] + 2, len(grid) - 1)]
