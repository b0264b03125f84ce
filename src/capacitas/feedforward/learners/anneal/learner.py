"""The learner and its options."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from capacitas.core.arrays import Array, Signs
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Count
from capacitas.feedforward.learners import Attempt, Learner
from capacitas.feedforward.learners.anneal.diagram import diagram
from capacitas.feedforward.learners.scope import CHEAP_TO_WHITEN, smooth_load, smooth_obstacle
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Product
from capacitas.feedforward.smooth import SmoothMachine
from capacitas.feedforward.weights import Discrete


class Anneal(Learner):
    """Approximate message passing in which the variance V of the weights is driven down a schedule.

    A step forms the cavity fields ω = Xw − Vg, lets unit l vote +1 with probability Φ(ω_l/√V), moves g
    toward ∂ ln Z/∂ω, where Z is the chance of the right output, and moves w along Xᵀg. For smooth units, Z
    takes the output as Gaussian about the present fields.

    Parameters
    ----------
    steps
        The most passes over the patterns, restarts included. Easy loads stop long before.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> cap.learn(cap.Committee(3), X, y, cap.Anneal(steps=500), seed=0).solved
    True
    """

    title: ClassVar[str] = "annealed message passing"

    steps: Count = 3000

    def obstacle(self, machine: Machine) -> str | None:
        if isinstance(machine, SmoothMachine):
            return smooth_obstacle(machine)
        try:
            diagram(machine.output)
        except CapacitasError as error:
            return str(error)
        if machine.margin and not machine.output.rising:
            return "with a margin it needs an output that rises with each unit"
        return machine.uncovered(["real", "binary", "non-negative", "ternary", "levels"], intercept=True)

    def streams(self, machine: Machine, size: int) -> bool:
        """Whether it needs only runs of rows, if the inputs are independent."""
        as_given = machine.laid_out is machine and not (
            machine.intercept or isinstance(machine, SmoothMachine)
        )
        return self.trusted and as_given and machine.inputs_per_unit(size) > CHEAP_TO_WHITEN

    def bytes_needed(self, machine: Machine, count: int, size: int) -> float:
        hidden, blocks, inputs = machine.hidden, machine.blocks, size // machine.blocks
        packed = (count + 15) * (blocks * (2 * (inputs + 31) + 48) + 48 * hidden + 16)
        cloud = hidden * (inputs + 64) * (64 + min(256, count / 96))
        if isinstance(machine, SmoothMachine):
            cloud += count * (4 * size + 32 * hidden)  # the rows as int16 both ways, and the check in float64
        else:
            cloud += 128 * len(diagram(machine.output).children)
        # Whitening holds a basis for each receptive field, and a Gram matrix or a copy of the field.
        whitening = 8 * inputs * (blocks + 2) * min(count, inputs) + 3072 * size
        return 2**20 + packed + cloud + whitening * (machine.weight_type == "real")

    def typical_load(self, machine: Machine) -> float:
        if isinstance(machine, SmoothMachine):
            return smooth_load(machine)
        growth = math.log(machine.hidden)
        if machine.weight_type == "binary":
            load = 0.75 + 0.05 * growth
        elif isinstance(machine.weight_type, Discrete):
            levels = machine.weight_type.levels
            load = (
                (2 - 2.3 * len(levels) ** -0.85)
                * (1 + 0.1 * growth)
                * (1 if levels[0] * levels[-1] < 0 else 0.76)
            )
        elif machine.weight_type == "non-negative":
            load = 1 + 0.5 * growth
        elif isinstance(machine.output, Product):
            load = min(4.5, 2 + 2.4 * growth)
        else:
            load = 2 + 0.88 * growth + 0.7 * (machine.wiring == "full")
        # A margin changes the load about as it does for Gardner's perceptron.
        margin, normal = max(machine.margin, -1.5), NormalDist()
        load /= 1 + machine.hidden_threshold * machine.hidden_threshold
        return load / (2 * ((1 + margin * margin) * normal.cdf(margin) + margin * normal.pdf(margin)))

    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        from capacitas.feedforward.learners.anneal.search import Annealing

        search = Annealing(machine, inputs, labels, rng)
        search.run(self.steps, self.typical_load(machine))
        reason = f"the budget of {self.steps:,} steps ran out"
        return Attempt(search.weights, search.steps, reason, **search.extras._asdict())
