"""The search for weights that store every pattern: a short run on the inputs as given, then longer ones."""

from __future__ import annotations

import numpy as np

from capacitas.core.arrays import Array, Signs
from capacitas.feedforward.learners.anneal import coordinates
from capacitas.feedforward.learners.anneal.cloud import Cloud
from capacitas.feedforward.learners.anneal.schedule import Phase, plan_for
from capacitas.feedforward.learners.anneal.smooth_cloud import SmoothCloud
from capacitas.feedforward.learners.smooth_frame import SmoothFrame
from capacitas.feedforward.machine import NO_EXTRAS, Machine
from capacitas.feedforward.smooth import SmoothMachine

_STEEPEST = 4.8


class Annealing:
    """The best `weights` and `extras` so far, their `errors` in float64, and the `steps` spent."""

    def __init__(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> None:
        self.machine, self.inputs, self.labels, self.rng = machine, inputs, labels, rng
        self.weights, self.extras, self.errors, self.steps = np.empty(0), NO_EXTRAS, len(inputs) + 1, 0

    def run(self, budget: int, typical_load: float) -> None:
        """Stop when no pattern is wrong, or after `budget` steps."""
        machine, plan, data = self.machine, plan_for(self.machine), (self.inputs, self.labels)
        if isinstance(machine, SmoothMachine):
            cloud: Cloud = SmoothCloud(SmoothFrame(machine, *data, _STEEPEST), self.rng)
        else:
            cloud = Cloud(coordinates.plain_frame(machine, *data), machine, self.rng)
        self._follow(plan.first_run(budget), cloud)
        if not self.errors or self.steps == budget:
            return
        if not isinstance(machine, SmoothMachine):
            del cloud  # frees the packed patterns before they are packed again
            # The steps are tuned for independent inputs at the typical load.
            stable = coordinates.stable_eigenvalue(typical_load * machine.hidden)
            cloud = Cloud(coordinates.settled_frame(machine, *data, stable), machine, self.rng)
        for run in plan.later_runs(budget - self.steps):
            cloud.release()
            for phase in run:
                self._follow(phase, cloud)
                if not self.errors:
                    return

    def _follow(self, phase: Phase, cloud: Cloud) -> None:
        done, pause = 0, 1
        while done < phase.steps and self.errors:
            before = cloud.errors
            done += cloud.run(phase, done, phase.steps)
            if cloud.errors < before:
                weights, extras = cloud.best()
                errors = int(np.count_nonzero(~self.machine.right(weights, self.inputs, self.labels, extras)))
                if errors < self.errors:
                    self.weights, self.extras, self.errors = weights, extras, errors
            if self.errors and not cloud.errors:
                # A near tie fell the other way in float64. Go on, and ask less often each time.
                done += cloud.drift(phase, done, min(done + pause, phase.steps))
                pause *= 2
        self.steps += done
