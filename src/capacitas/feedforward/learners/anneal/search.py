"""The search for weights that store every pattern: a short run on the inputs as given, then longer ones."""

from __future__ import annotations

import numpy as np

from capacitas.core.arrays import Array, Signs
from capacitas.feedforward.learners.anneal import coordinates
from capacitas.feedforward.learners.anneal.cloud import Cloud
from capacitas.feedforward.learners.anneal.schedule import Phase, first_run, later_runs
from capacitas.feedforward.machine import Machine

_CHEAP_TO_WHITEN = 256


class Annealing:
    """The best `weights` so far, their `errors` in float64 on the caller's data, and the `steps` spent."""

    def __init__(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> None:
        self.machine, self.inputs, self.labels, self.rng = machine, inputs, labels, rng
        self.weights, self.errors, self.steps = np.empty(0), len(inputs) + 1, 0

    def run(self, budget: int, typical_load: float) -> None:
        """Stop when no pattern is wrong, or after `budget` steps."""
        machine, binary = self.machine, self.machine.weight_type == "binary"
        frame = coordinates.plain_frame(machine, self.inputs, self.labels)
        self._follow(first_run(budget, binary), frame, Cloud(frame.packed, machine, self.rng))
        if not self.errors or self.steps == budget:
            return
        # The steps are tuned for independent inputs at the typical load.
        stable = coordinates.stable_eigenvalue(typical_load * machine.hidden)
        if binary:
            coordinates.steady(frame, stable)
        elif frame.packed.sizes[0] <= _CHEAP_TO_WHITEN or not coordinates.looks_white(frame):
            del frame  # frees the packed patterns before they are packed again
            frame = coordinates.conditioned_frame(machine, self.inputs, self.labels, stable)
        cloud = Cloud(frame.packed, machine, self.rng)
        for run in later_runs(budget - self.steps, binary):
            cloud.release()
            for phase in run:
                self._follow(phase, frame, cloud)
                if not self.errors:
                    return

    def _follow(self, phase: Phase, frame: coordinates.Frame, cloud: Cloud) -> None:
        done, pause = 0, 1
        while done < phase.steps and self.errors:
            before = cloud.errors
            done += cloud.run(phase, done, phase.steps)
            if cloud.errors < before:
                weights = frame.restore(cloud.state.best)
                errors = int(np.count_nonzero(~self.machine.right(weights, self.inputs, self.labels)))
                if errors < self.errors:
                    self.weights, self.errors = weights, errors
            if self.errors and not cloud.errors:
                # A near tie fell the other way in float64. Go on, and ask less often each time.
                done += cloud.drift(phase, done, min(done + pause, phase.steps))
                pause *= 2
        self.steps += done
