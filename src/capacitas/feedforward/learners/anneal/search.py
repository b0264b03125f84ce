"""The search for weights that store every pattern: a short run on the inputs as given, then longer ones."""

from __future__ import annotations

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.feedforward.learners.anneal import coordinates
from capacitas.feedforward.learners.anneal.cloud import Cloud
from capacitas.feedforward.learners.anneal.schedule import Phase, plan_for
from capacitas.feedforward.learners.anneal.smooth_cloud import SmoothCloud
from capacitas.feedforward.learners.smooth_frame import SmoothFrame
from capacitas.feedforward.machine import NO_EXTRAS, Extras, Machine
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
        if self._follow(plan.first_run(budget), cloud):
            return
        first = cloud.best()
        if self.steps < budget:
            if not isinstance(machine, SmoothMachine):
                plain = [cloud.frame]
                del cloud
                # The steps are tuned for independent inputs at the typical load.
                stable = coordinates.stable_eigenvalue(typical_load * machine.hidden)
                cloud = Cloud(coordinates.settled_frame(machine, *data, stable, plain), machine, self.rng)
            for run in plan.later_runs(budget - self.steps):
                cloud.release()
                if any(self._follow(phase, cloud) for phase in run):
                    return
            self._check(*cloud.best())
        self._check(*first)

    def _follow(self, phase: Phase, cloud: Cloud) -> bool:
        """Returns whether every pattern is stored."""
        done, pause = 0, 1
        while done < phase.steps and self.errors:
            done += cloud.run(phase, done, phase.steps)
            if not cloud.errors and self._check(*cloud.best()):
                # A near tie fell the other way in float64. Go on, and ask less often each time.
                done += cloud.drift(phase, done, min(done + pause, phase.steps))
                pause *= 2
        self.steps += done
        return not self.errors

    def _check(self, weights: Floats, extras: Extras) -> int:
        """Keep these values if they are the best in float64, and return the fewest errors so far."""
        errors = int(np.count_nonzero(~self.machine.right(weights, self.inputs, self.labels, extras)))
        if errors < self.errors:
            self.weights, self.extras, self.errors = weights, extras, errors
        return self.errors
