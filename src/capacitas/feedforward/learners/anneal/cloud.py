"""One cloud of weights, driven through schedules."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from capacitas.core.arrays import Array, Floats
from capacitas.core.threads import share
from capacitas.feedforward.learners.anneal.coordinates import Frame, level_unit
from capacitas.feedforward.learners.anneal.diagram import diagram
from capacitas.feedforward.learners.anneal.kernels import run_steps
from capacitas.feedforward.learners.anneal.layout import (
    BEST_INTERCEPT,
    GAIN,
    MEAN_SIZE,
    Scratch,
    State,
    new_rounded,
    new_work,
)
from capacitas.feedforward.learners.anneal.products import round_weights
from capacitas.feedforward.learners.anneal.schedule import Phase
from capacitas.feedforward.machine import NO_EXTRAS, Extras, Machine
from capacitas.feedforward.smooth import SmoothMachine
from capacitas.feedforward.weights import Discrete
from capacitas.numerics.alignment import aligned_zeros
from capacitas.numerics.relay import new_board, steps_taken

_WORK_A_CALL = 1e9
_DRAWS = 2048


class Cloud:
    """Weights that start at random, the forces of the patterns on them, and the best weights seen."""

    def __init__(self, frame: Frame, machine: Machine, rng: np.random.Generator) -> None:
        self.frame, self.packed, self.machine, self.rng = frame, frame.packed, machine, rng
        packed = frame.packed
        patterns, size = len(packed.labels), packed.rates.shape[1]
        hidden, nodes = (
            machine.hidden,
            0 if isinstance(machine, SmoothMachine) else len(diagram(machine.output).children),
        )
        weights, velocity, best = aligned_zeros((3, hidden, size))
        weights[:] = rng.standard_normal(weights.shape, dtype=np.float32) * (packed.rates > 0)
        weights *= np.sqrt(packed.sizes / np.einsum("ln,ln->l", weights, weights))[:, None]
        candidate, latent = weights, weights[:0]
        constants = np.zeros((MEAN_SIZE + 1, hidden), dtype=np.float32)
        constants[[GAIN, MEAN_SIZE]] = 1
        if packed.floors.size:
            np.abs(weights, out=weights)
        elif packed.levels.size:
            nearest = np.abs(weights[:, :, None] - packed.levels[0]).argmin(axis=2)
            candidate, latent = packed.levels[1, nearest] * (packed.rates > 0), weights / 2
        elif machine.weight_type == "binary":
            candidate, latent = np.copysign(1, weights), weights.copy()
        totals, self.scratches = new_work(packed, hidden, nodes)
        self.state = State(
            weights,
            candidate=candidate,
            latent=latent,
            velocity=velocity,
            forces=aligned_zeros((hidden, patterns)),
            breadths=np.ones(hidden, dtype=np.float32),
            noise=rng.standard_normal(weights.size + _DRAWS, dtype=np.float32),
            best=best,
            fewest_errors=np.array([patterns + 1]),
            constants=constants,
            rounded=new_rounded(hidden, size),
            rounded_candidate=new_rounded(hidden, size),
            fields=aligned_zeros((hidden, patterns)),
            last_errors=np.array([patterns]),
            totals=totals,
        )
        round_weights(weights, self.state.rounded)
        round_weights(candidate, self.state.rounded_candidate)
        self._steps_a_call = max(1, int(_WORK_A_CALL / (patterns * (hidden * (size + 32) + 8 * nodes))))

    @property
    def errors(self) -> int:
        """The errors of the best weights, as the kernels count them."""
        return int(self.state.fewest_errors[0])

    def best(self) -> tuple[Floats, Extras]:
        """The best weights and what goes with them, for the caller's inputs."""
        weights, allowed, unit = self.frame.restore(self.state.best), self.machine.weight_type, 1.0
        if isinstance(allowed, Discrete):
            unit = level_unit(allowed)
            weights = allowed.nearest(weights * unit)
        if not self.machine.intercept:
            return weights, NO_EXTRAS
        return weights, Extras(self.state.constants[BEST_INTERCEPT] * (self.frame.radii * unit))

    def _job(self, settings: Array, board: Array) -> Callable[[Scratch], None]:
        """What each thread runs."""
        output = diagram(self.machine.output)
        return lambda scratch: run_steps(self.packed, output, self.state, scratch, settings, board)

    def run(self, phase: Phase, start: int, stop: int) -> int:
        """Step through `phase` from `start` to `stop`, or until no pattern is wrong. Returns the steps."""
        step, parts = start, len(self.state.totals.errors)
        while step < stop and self.errors:
            settings = phase.settings(step, min(stop, step + self._steps_a_call))
            settings["draw"] = self.rng.integers(_DRAWS, size=len(settings))
            board = new_board(parts)
            share(self._job(settings, board), self.scratches, len(self.scratches))
            step += steps_taken(board, parts)
        return step - start

    def drift(self, phase: Phase, start: int, stop: int) -> int:
        """Take all these steps without counting errors, and forget the best weights so far."""
        self.state.fewest_errors[0] = -1
        steps = self.run(phase, start, stop)
        self.state.fewest_errors[0] = len(self.packed.labels) + 1
        return steps

    def release(self) -> None:
        """Forget the forces, which grow without end on patterns that cannot all be stored."""
        self.state.forces[:] = self.state.velocity[:] = 0
