"""The network of a softmax memory. Its steps use only the Array API standard."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device

from capacitas.attractor.networks import Network
from capacitas.core.arrays import Array, Floats, slabs
from capacitas.core.errors import CapacitasError
from capacitas.numerics.separation import least_distance

_NEGLIGIBLE = 60.0  # a weight below exp(−60) of the largest counts as zero
_GENTLE = 40.0  # exponents within ±40 need no shift
_BLOCK = 2**18  # scores, which should stay in the cache


class Softmax(Network):
    """x ← Σ ξ softmax(β s), for the similarity s = −|ξ − x|²/2 or ξ·x. It takes the patterns in blocks.

    Up to a term in x alone, the first is (x − c)·ξ − |ξ − c|²/2 for any c. The mean pattern loses the
    fewest digits.
    """

    def __init__(self, patterns: Array, beta: float | None, by_distance: bool) -> None:
        super().__init__(patterns.shape[1])
        self.patterns, self.by_distance = patterns, by_distance
        self.largest = max(float(patterns.max()), -float(patterns.min()))
        if self.largest and not 1e-100 < self.largest < 1e100:
            raise CapacitasError(
                f"The patterns reach {self.largest:g}. Scale them to between 1e-100 and 1e100."
            )
        mean = patterns.mean(axis=0, dtype=np.float64).astype(patterns.dtype).astype(np.float64)
        self.centre = mean if by_distance else np.zeros(self.size)
        parts = (patterns[run] - self.centre for run in slabs(len(patterns), self.size, 2**16))
        self.squares = np.concatenate([np.vecdot(part, part) for part in parts])
        radius = math.sqrt(self.squares.max())
        self.longest = radius + float(np.linalg.norm(self.centre))
        self.spread = math.sqrt(self.squares.mean() / self.size)
        if beta is None:
            # Every other pattern then has a negligible weight at a stored one, with as much to spare.
            least = least_distance(patterns, mean)
            beta = float(f"{4 * _NEGLIGIBLE / least**2:.2g}") if math.isfinite(least) else 1.0
        self.beta = beta
        exponent = beta * radius * self.longest
        if not exponent < 1e250:
            raise CapacitasError(f"beta={beta:g} is too large for patterns of this size. Lower it.", "beta")
        in_range = 1e-8 < self.largest < 1e8 and beta < 1e20
        self.single = patterns.dtype == np.float32 and in_range and exponent * 2.0**-23 < _NEGLIGIBLE / 4
        """Whether float32 tells the patterns apart."""
        self.note = self._caveat(exponent)

    def _caveat(self, exponent: float) -> str:
        if not self.by_distance:
            pulls = self.patterns @ self.patterns[self.squares.argmax()]
            if lost := np.count_nonzero(pulls > (1 + 1e-4) * self.squares):
                return (
                    f"By the dot product, {lost:,} of {len(pulls):,} patterns are more like the longest than "
                    "like themselves, and cannot be recalled. Use the distance, or patterns of one length."
                )
        if exponent * 2.0**-52 > _NEGLIGIBLE / 4:
            return "At this beta, rounding decides between patterns that agree to about seven digits."
        return ""

    def drives(self, states: Array) -> Array:
        return np.asarray(self.attend(states.astype(np.float64)))

    def _scores(self, states: Any, known: Any) -> Iterator[tuple[Any, Any]]:
        """Each block of patterns, and β times its similarity to each state, up to a term in the state."""
        xp = array_namespace(states)

        def convert(array: Array) -> Any:
            return xp.asarray(array, dtype=states.dtype, device=device(states))

        centre = convert(self.centre)
        probes = self.beta * (states - centre)
        if known is not None:
            known = xp.astype(known, states.dtype)
            probes *= known
        for run in slabs(len(self.patterns), max(states.shape[0], self.size / 4), _BLOCK, least=256):
            block = convert(self.patterns[run])
            scores = probes @ block.mT
            if self.by_distance and known is None:
                scores -= convert(self.beta / 2 * self.squares[run])
            elif self.by_distance:
                scores -= (self.beta / 2 * known) @ ((block - centre) ** 2).mT
            yield block, scores

    def attend(self, states: Any, known: Any = None) -> Any:
        """One step from each state, in its own library and type. Only `known` entries count, if given."""
        xp = array_namespace(states)
        sums, totals = xp.zeros_like(states), xp.zeros_like(states[:, :1])
        for block, weights, fading in self._weighed(states, known):
            sums = fading * sums + weights @ block
            totals = fading * totals + weights @ xp.ones_like(block[:, :1])
        return sums / totals

    def _weighed(self, states: Any, known: Any) -> Iterator[tuple[Any, Any, Any]]:
        """Blocks of patterns, their weights, and the factor that brings earlier weights to the same scale."""
        xp = array_namespace(states)
        offsets = states - xp.asarray(self.centre, dtype=states.dtype, device=device(states))
        furthest = math.sqrt(float(xp.max(xp.sum(offsets * offsets, axis=1))))
        if self.beta * self.longest * (furthest + self.longest / 2) < _GENTLE:
            yield from ((block, xp.exp(scores), 1.0) for block, scores in self._scores(states, known))
            return
        best, sharp = xp.full_like(states[:, :1], -xp.inf), True
        for number, (block, scores) in enumerate(self._scores(states, known)):
            earlier, best = best, xp.maximum(best, xp.max(scores, axis=1, keepdims=True))
            if sharp:  # then most patterns weigh nothing for any state, and need no second product
                used = xp.nonzero(xp.any(scores >= best - _NEGLIGIBLE, axis=0))[0]
                if not used.shape[0]:
                    continue
                if 2 * used.shape[0] < block.shape[0]:
                    block, scores = xp.take(block, used, axis=0), xp.take(scores, used, axis=1)
                else:
                    sharp = number == 0
            scores -= best
            yield block, _weights(scores, xp), _weights(earlier - best, xp)

    def energy(self, states: Array) -> Floats:
        """−(1/β) ln Σ exp(β s), plus |x|²/2 for the dot product. No step raises it."""
        states = states.astype(np.float64)
        blocks = [np.logaddexp.reduce(scores, axis=1) for _, scores in self._scores(states, None)]
        shifted = states - self.centre
        own = np.vecdot(shifted, shifted) / 2 + shifted @ self.centre
        return np.asarray(own - np.logaddexp.reduce(blocks, axis=0) / self.beta)


def _weights(exponents: Any, xp: Any) -> Any:
    """exp, and exactly zero where that is negligible, so that a stored pattern comes back exactly."""
    if xp.min(exponents) > -_NEGLIGIBLE:
        return xp.exp(exponents)
    floor = xp.full_like(exponents[:1, :], -_NEGLIGIBLE)  # a row is faster than a number
    weights = xp.exp(xp.maximum(exponents, floor))
    weights -= xp.exp(floor)
    return weights
