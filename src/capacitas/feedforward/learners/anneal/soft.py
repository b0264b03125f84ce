"""Fitting to classify new patterns, where stopping at zero errors would overfit."""

from __future__ import annotations

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.feedforward.learners import choose_learner
from capacitas.feedforward.machine import Machine

FIRST_VARIANCE, LAST_VARIANCE = 0.5, 0.2
_STEPS = 100
_LABEL_NOISE = 0.01


def soft_fit(machine: Machine, rows: Array, labels: Signs, rng: np.random.Generator) -> Floats:
    """The mean of the weights that fit `rows`, if each ±1 label is wrong with probability 0.01.

    The variance V falls from 0.5 to 0.2 in 100 steps, whatever the errors. Rows count by their direction
    only and are not whitened. Each unit's weights come back with |w|² = (1 − V) n, so that it votes +1 on
    a row x of unit norm with probability Φ(w·x/√V), where V = `LAST_VARIANCE`.
    """
    from capacitas.feedforward.learners.anneal.cloud import Cloud
    from capacitas.feedforward.learners.anneal.frames import steady_frame
    from capacitas.feedforward.learners.anneal.schedule import falling, schedule

    choose_learner(machine, "anneal")
    frame = steady_frame(machine, rows, labels)
    cloud = Cloud(frame, machine, rng, stop_when_right=False)
    variances = falling(FIRST_VARIANCE, LAST_VARIANCE, _STEPS)
    cloud.run(schedule(np.sqrt(variances / (1 - variances)), rate=0.5, renewal=0.5, doubt=_LABEL_NOISE))
    weights: Floats = frame.restore(cloud.state.weights) * np.sqrt(1 - LAST_VARIANCE)
    return weights
