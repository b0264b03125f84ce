"""Back-propagation, the usual way to train a network, as a baseline for the other learners."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from capacitas.core.arrays import Array, Signs
from capacitas.core.spec import Count, Positive
from capacitas.feedforward.learners import Attempt, Learner
from capacitas.feedforward.learners.scope import signs_only, smooth_load, smooth_obstacle
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Product
from capacitas.feedforward.smooth import SmoothMachine


class Backprop(Learner):
    """Gradient descent on all patterns at once, with the Adam optimiser and the logistic loss.

    A sign has no gradient, so each unit is trained as a tanh. The weights keep a fixed norm while the tanh
    grows steeper, until the smooth machine is the one with signs. A sixteenth of the steps go to a quick
    first try, which is enough for easy loads.

    A `TwoLayer` is smooth already. Its loss sharpens as the rate falls, and the three gains do not apply.

    Parameters
    ----------
    steps
        The most gradient steps to take.
    rate
        The size of a step, relative to the weights.
    first_gain
        The slope of the tanh, on the normalised field, at the start.
    last_gain
        Its slope at the end.
    output_gain
        The factor on the smooth output in the logistic loss.

    References
    ----------
    Kingma and Ba (2015), Adam: a method for stochastic optimization, arXiv 1412.6980.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> cap.learn(cap.Committee(3), X, y, cap.Backprop(), seed=0).solved
    True
    """

    title: ClassVar[str] = "back-propagation"

    steps: Count = 3000
    rate: Positive = 0.1
    first_gain: Positive = 0.4
    last_gain: Positive = 20.0
    output_gain: Positive = 10.0

    def obstacle(self, machine: Machine) -> str | None:
        if not isinstance(machine, SmoothMachine):
            return signs_only(machine)
        if gains := [key for key in self.changed() if key.endswith("gain")]:
            return f"its {gains[0]} is for sign units"
        return smooth_obstacle(machine)

    def bytes_needed(self, machine: Machine, count: int, size: int) -> float:
        if isinstance(machine, SmoothMachine):
            return count * (32.0 * size + 64 * machine.hidden) + 64.0 * size * (size + machine.hidden)
        return 4.0 * count * (size + 4 * machine.hidden) + 32.0 * size * machine.hidden / machine.blocks

    def typical_load(self, machine: Machine) -> float:
        if isinstance(machine, SmoothMachine):
            return 0.9 * smooth_load(machine)
        if isinstance(machine.output, Product):
            return 3.6
        return 1.9 if machine.hidden == 1 else 2.4 if machine.wiring == "tree" else 3.0

    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        from capacitas.feedforward.learners.backprop.adam import AnnealedAdam
        from capacitas.feedforward.learners.backprop.descent import Descent

        lengths = self.steps // 16, self.steps - self.steps // 16
        reason = f"the limit of {self.steps:,} steps was reached"
        if isinstance(machine, SmoothMachine):
            adam = AnnealedAdam(machine, inputs, labels)
            for length in lengths:
                if adam.errors:
                    adam.run(length, self.rate, rng)
            assert adam.best is not None
            return replace(adam.best, steps=adam.steps, reason=reason)
        descent = Descent(machine, inputs, labels)
        for length in lengths:
            if descent.fewest_errors:
                gains = np.geomspace(self.first_gain, self.last_gain, length)
                descent.run(gains, self.rate, self.output_gain, rng)
        return Attempt(descent.weights(), descent.steps, reason)
