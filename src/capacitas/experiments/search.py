"""Choosing the loads to try.

Trials come in rounds, and each round depends only on the rounds before it. The precision and the budget
decide only when to stop. So any number of workers gives one result, and a tighter precision carries on
from where a looser one ended.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from typing import Literal

import numpy as np

from capacitas.core.model import Reach
from capacitas.experiments.fit import Crossing, Tally, closeness, fit_crossing, worth

Stop = Literal["precision", "max_trials", "above reach", "below reach"]

_PROBE = 4
_FEWEST_TRIALS = 30
_MOST_AT_LIMIT = 200
_SURVEY = 48


def fewest_trials(target: float) -> int:
    """The trials that a crossing at this rate needs, to see the rarer outcome seven times or more."""
    return math.ceil(_FEWEST_TRIALS / worth(target))


class Search:
    """The search for the number of patterns at which the share `target` of the trials succeed."""

    def __init__(
        self, reach: Reach, max_trials: int, is_precise: Callable[[Crossing], bool], target: float = 0.5
    ) -> None:
        self.target, self._worth = target, worth(target)
        self.reach, self.max_trials, self.is_precise = reach, max_trials, is_precise
        self.tallies: dict[int, Tally] = {}
        self.crossing: Crossing | None = None
        self.stop: Stop | None = None
        self.trials, self._surveyed = 0, False
        self.floor = 1
        """Where success does not fall steadily, the search is for the last crossing, above this count."""

    def record(self, count: int, scores: list[float]) -> None:
        self.tallies[count] = self.tallies.get(count, Tally()).plus(np.array(scores, dtype=np.float64))
        self.trials += len(scores)

    def next_round(self) -> dict[int, range]:
        """The indices of the next trials at each number of patterns. Empty once `stop` is set."""
        counts = self._wanted()
        if counts and self.trials >= self.max_trials:
            self.stop = "max_trials"
        wanted = Counter(counts[: max(0, self.max_trials - self.trials)])
        done = {count: self.tallies.get(count, Tally()).trials for count in wanted}
        # The highest loads are the slowest, so they start first.
        return {count: range(done[count], done[count] + wanted[count]) for count in sorted(wanted)[::-1]}

    def _wanted(self) -> list[int]:
        self.crossing = None
        if not self.tallies:
            start = self.reach.start
            return self._repeated(self._straddle(start, 0.04 * start, 0.04 * start), _PROBE)
        if self._surveyed and (self.floor == 1 or self.tallies[self.floor].rate <= self.target):
            self.floor = max(
                (count for count, tally in self.tallies.items() if tally.rate > self.target), default=1
            )
        counts = sorted(count for count in self.tallies if count >= self.floor)
        lowest, highest, edge = counts[0], counts[-1], 2 if self._paired else 1
        stride = min(2.0, max(1.08, highest / lowest))
        if self._rate(counts[-edge:]) >= self.target:
            if highest == self.reach.most:
                return self._at_limit(highest, "above reach")
            return self._repeated([min(self.reach.most, math.ceil(highest * stride))], _PROBE)
        if self._rate(counts[:edge]) <= self.target:
            if lowest > 1:
                return self._repeated([max(1, math.floor(lowest / stride))], _PROBE)
            if not self._paired:
                return self._at_limit(lowest, "below reach")
            # Success may come in islands that the strides passed over.
            self._surveyed = True
            return [
                *range(1, min(highest, _SURVEY)),
                *np.geomspace(1, highest, _SURVEY).astype(int).tolist(),
            ] * _PROBE
        crossing = fit_crossing({count: self.tallies[count] for count in counts}, self.target)
        if lowest <= crossing.count <= highest:
            self.crossing = crossing
            if self.trials >= fewest_trials(self.target) and self.is_precise(crossing):
                self.stop = "precision"
                return []
        return self._repeated(self._near(crossing), max(2, self.trials // 20))

    @property
    def _paired(self) -> bool:
        return not (self.reach.smooth or self._surveyed)

    def _repeated(self, counts: list[int], times: int) -> list[int]:
        """Where odd and even counts may fare differently, each count shares its trials with a neighbour."""
        if not self._paired:
            return counts * times
        return [*counts, *(n + 1 if n < self.reach.most else max(1, n - 1) for n in counts)] * (times // 2)

    def _rate(self, counts: list[int]) -> float:
        return sum(self.tallies[count].rate for count in counts) / len(counts)

    def _at_limit(self, count: int, stop: Stop) -> list[int]:
        """More trials at the end of the range, until it is clear that the crossing is not inside it."""
        tally = self.tallies[count]
        low, high = tally.interval(level=0.995)
        if not low <= self.target <= high or tally.trials * self._worth >= _MOST_AT_LIMIT:
            self.stop = stop
            return []
        return [count] * max(_PROBE, tally.trials // 2)

    def _near(self, crossing: Crossing) -> list[int]:
        """Loads on both sides of the crossing, ever nearer. For 50% they start at 23%, 40%, 60% and 77%."""
        scale = crossing.width * crossing.count * closeness(self.trials * self._worth, crossing.dispersion)
        scale = max(scale, (crossing.high - crossing.low) / 6)
        return [count for far in (0.4, 1.2) for count in self._straddle(crossing.count, far * scale, scale)]

    def _straddle(self, centre: float, offset: float, scale: float) -> list[int]:
        """A count on each side of `centre`, on a lattice coarse enough that rounds share their loads."""
        step = 2 ** max(0, math.floor(math.log2(0.8 * scale)))
        below = min(round((centre - offset) / step), math.floor(centre / step))
        above = max(round((centre + offset) / step), math.floor(centre / step) + 1)
        return [min(self.reach.most, max(self.floor, place * step)) for place in (below, above)]
