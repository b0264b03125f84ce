"""Short runs that give up some patterns: to classify new ones, or to leave the fewest wrong."""

from __future__ import annotations

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.feedforward.learners import Attempt, Learner
from capacitas.feedforward.learners.anneal.schedule import Phase
from capacitas.feedforward.machine import Machine

_SOFT = Phase((1.0, 0.5), steps=100, rate=0.5, momentum=0.0, renewal=0.5, lead=0.0, noise=0.0, doubt=0.01)
_STABLE_EIGENVALUE = 10.0
_CONCEDING = Phase((0.7, 0.01), steps=100, noise=0.0, doubt=1e-6)


def soft_fit(machine: Machine, rows: Array, labels: Signs, rng: np.random.Generator) -> Floats:
    """The mean of the weights that fit `rows`, if each ±1 label is wrong with probability 0.01.

    The variance V falls from 0.5 to 0.2 in 100 steps, whatever the errors. Rows count by their direction
    only, and are not whitened. Each unit's weights come back with |w|² = n.
    """
    from capacitas.feedforward.learners.anneal import coordinates
    from capacitas.feedforward.learners.anneal.cloud import Cloud

    frame = coordinates.plain_frame(machine, rows, labels)
    coordinates.steady(frame, _STABLE_EIGENVALUE)
    cloud = Cloud(frame, machine, rng)
    cloud.drift(_SOFT, 0, _SOFT.steps)
    return frame.restore(cloud.state.weights)


class Conceding(Learner):
    """Looks for real weights that store most of a set of patterns which cannot all be stored."""

    def obstacle(self, machine: Machine) -> str | None:
        return machine.uncovered(["real", "non-negative"], intercept=True)

    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        from capacitas.feedforward.learners.anneal import coordinates
        from capacitas.feedforward.learners.anneal.cloud import Cloud

        stable = coordinates.stable_eigenvalue(2)
        frame = coordinates.plain_frame(machine, inputs, labels)
        if machine.weight_type == "real" and not coordinates.looks_white(frame):
            frame = coordinates.conditioned_frame(machine, inputs, labels, stable)
        coordinates.steady(frame, stable)
        cloud = Cloud(frame, machine, rng)
        steps = cloud.run(_CONCEDING, 0, _CONCEDING.steps)
        weights, extras = cloud.best()
        return Attempt(weights, steps, "it gives up on some patterns", intercepts=extras.intercepts)
