"""The learner: which schedules to run, in which coordinates."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from capacitas.core.arrays import Array, Signs
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Count
from capacitas.feedforward.learners import Attempt, Learner
from capacitas.feedforward.learners.anneal.diagram import diagram
from capacitas.feedforward.machine import Machine


class Anneal(Learner):
    """Approximate message passing in which the variance of the weights is driven down a schedule.

    Parameters
    ----------
    steps
        The most passes over the patterns, restarts included.
    """

    name: ClassVar[str] = "anneal"
    title: ClassVar[str] = "annealed message passing"

    steps: Count = 3000

    def obstacle(self, machine: Machine) -> str | None:
        if machine.weight_type == "binary":
            return "it needs real weights"
        try:
            diagram(machine.output)
        except CapacitasError as error:
            return str(error)
        return None

    def memory(self, machine: Machine, count: int, size: int) -> float:
        return 2.0 * count * size + 16 * size**2 / machine.blocks

    def typical_load(self, machine: Machine) -> float:
        return 2.0 if machine.hidden == 1 else 2.9

    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        from capacitas.feedforward.learners.anneal.cloud import Cloud
        from capacitas.feedforward.learners.anneal.frames import plain_frame, white_frame
        from capacitas.feedforward.learners.anneal.schedule import falling, schedule

        frame, steps, fewest = plain_frame(machine, inputs, labels), 0, len(inputs) + 1
        for length in (36, self.steps // 10, self.steps):
            length = min(length, self.steps - steps)
            if length == 0:
                continue
            if steps and not frame.bases and machine.scale_free:
                frame = white_frame(machine, inputs, labels)
            cloud = Cloud(frame, machine, rng)
            if steps:
                steps += cloud.run(schedule(falling(0.6, 0.01, length), rate=0.4, renewal=0.7, doubt=1e-7))
            else:
                steps += cloud.run(schedule(falling(0.65, 0.05, length), rate=0.9, renewal=0.7))
            weights = frame.restore(cloud.state.best)
            errors = len(inputs) - np.count_nonzero(machine.right(weights, inputs, labels))
            if errors < fewest:
                best, fewest = weights, errors
            if not errors:
                break
        return Attempt(best, steps, f"the budget of {self.steps:,} steps ran out")
