"""One cloud of weights, driven through schedules."""

from __future__ import annotations

import numpy as np

from capacitas.core.arrays import Array
from capacitas.feedforward.learners.anneal.diagram import diagram
from capacitas.feedforward.learners.anneal.frames import Frame
from capacitas.feedforward.learners.anneal.kernels import TILE, Scratch, State, run_steps
from capacitas.feedforward.learners.anneal.lanes import LANES, aligned_zeros
from capacitas.feedforward.machine import Machine

_WORK_A_CALL = 2e8


class Cloud:
    """Gaussian weights at first, with the messages of the patterns in `frame` and the best weights seen."""

    def __init__(
        self, frame: Frame, machine: Machine, rng: np.random.Generator, *, stop_when_right: bool = True
    ) -> None:
        self.frame, self.diagram = frame, diagram(machine.output)
        patterns, blocks, size = frame.packed.rows.shape
        hidden, nodes = machine.hidden, len(self.diagram.children)
        weights, velocity, best, gradient = aligned_zeros((4, hidden, size))
        self.sizes = np.repeat(frame.sizes, hidden // blocks)
        weights[:] = rng.standard_normal(weights.shape) * (np.arange(size) < self.sizes[:, None])
        weights *= np.sqrt(self.sizes / np.einsum("ln,ln->l", weights, weights))[:, None]
        self.state = State(
            weights,
            velocity,
            aligned_zeros((hidden, patterns)),
            best,
            np.array([patterns + 1 if stop_when_right else -1]),
        )
        self.scratch = Scratch(
            gradient,
            fields=aligned_zeros((hidden, TILE)),
            units=aligned_zeros((3 * hidden, LANES)),
            nodes=aligned_zeros((2 * nodes, LANES)),
            listed=np.zeros(TILE + 3, dtype=np.int64),
            pulls=np.zeros(TILE + 3, dtype=np.float32),
        )
        self._steps_a_call = max(1, int(_WORK_A_CALL / (patterns * (hidden * (size + 32) + 8 * nodes))))

    @property
    def errors(self) -> int:
        """The errors of the best weights, as the kernels count them."""
        return int(self.state.fewest_errors[0])

    def run(self, schedule: Array) -> int:
        """Follow `schedule` until it ends or no pattern is wrong. Returns the steps taken."""
        steps = 0
        while steps < len(schedule) and self.errors:
            part = schedule[steps : steps + self._steps_a_call]
            steps += run_steps(self.frame.packed, self.diagram, self.state, self.scratch, self.sizes, part)
        return steps
