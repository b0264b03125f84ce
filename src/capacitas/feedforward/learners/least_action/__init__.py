"""The least-action learners: each step changes one unit for one wrong pattern."""

from typing import ClassVar, Literal

import numpy as np

from capacitas.core.arrays import Array, Signs
from capacitas.core.spec import Count, NonNegative, Positive
from capacitas.feedforward.learners import Attempt, Learner
from capacitas.feedforward.learners.least_action.gram import capacity
from capacitas.feedforward.learners.scope import signs_only
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Product
from capacitas.numerics.alignment import padded

_STEPS_A_PATTERN = 1000
_MOST_LOAD = 5  # patterns a weight: more earn no further steps, or a long table would run for hours
_STARTS = {"zero": 0.0, "plus": 1.0, "minus": -1.0}


class LeastAction(Learner):
    """What the two learners share. The weights are J_l = Σ_μ x_l^μ y^μ ξ^μ/√n, with strengths x."""

    adaptive: ClassVar[bool]

    epsilon: NonNegative = 5e-5
    start: Literal["zero", "plus", "minus", "gaussian"] = "zero"
    steps: Count | None = None
    gigabytes: Positive = 4.0

    @property
    def cyclic(self) -> bool:
        """Whether a committee takes its wrong patterns in turn, and not the worst first."""
        return False

    @property
    def budget(self) -> str:
        return super().budget or f"{_STEPS_A_PATTERN:,} steps a pattern"

    def obstacle(self, machine: Machine) -> str | None:
        return signs_only(machine)

    def bytes_needed(self, machine: Machine, count: int, size: int) -> float:
        rows = 4.0 * capacity(machine.blocks, count, self.gigabytes) * padded(count)
        return rows + 4.0 * count * (size + 2 * size // machine.blocks + 16 * machine.hidden)

    def typical_load(self, machine: Machine) -> float:
        if isinstance(machine.output, Product):
            return 3.0 if machine.hidden == 2 else 3.5
        if self.cyclic and machine.hidden > 1:
            return 2.35 if machine.wiring == "tree" else 2.6
        return 2.05

    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        from capacitas.feedforward.learners.least_action.run import Run

        shape = machine.hidden, len(labels)
        strengths = (
            rng.standard_normal(shape) if self.start == "gaussian" else np.full(shape, _STARTS[self.start])
        )
        weights = machine.hidden * machine.inputs_per_unit(inputs.shape[1])
        return Run(machine, inputs, labels, strengths, self.gigabytes).finish(
            adaptive=self.adaptive,
            cyclic=self.cyclic,
            epsilon=self.epsilon,
            most_steps=self.steps or _STEPS_A_PATTERN * min(len(labels), _MOST_LOAD * weights),
        )


class ALA(LeastAction):
    """Adaptive least action: a step sets the wrong field nearest zero of the worst pattern to 1.

    A parity machine has no worst pattern, and takes its wrong ones in turn.

    Parameters
    ----------
    epsilon
        Give up when the mean step, over the mean squared norm of the weights, falls below this
        and as many steps as there are patterns have passed without a new least number of errors.
    start
        The embedding strengths at the start: all 0, all +1, all −1, or standard Gaussian.
    steps
        The most steps to take, since that test need never stop a run. By default 1000 for each pattern,
        and at most 5000 for each weight.
    gigabytes
        The most memory for the patterns' correlations. If they do not all fit, a run takes several times
        longer.

    References
    ----------
    Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), Eq. 39 and 42.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> cap.learn(cap.Committee(3), X, y, cap.ALA(), seed=0).solved
    True
    """

    title: ClassVar[str] = "adaptive least action"
    adaptive: ClassVar[bool] = True


class LLA(LeastAction):
    """Linear least action: a step adds a fixed Hebb term to the wrong unit whose field is nearest zero.

    Parameters
    ----------
    epsilon
        Give up when the mean squared norm of the weights passes its inverse and as many steps as
        there are patterns have passed without a new least number of errors.
    start
        The embedding strengths at the start: all 0, all +1, all −1, or standard Gaussian.
    steps
        The most steps to take, since that test need never stop a run. By default 1000 for each pattern,
        and at most 5000 for each weight.
    gigabytes
        The most memory for the patterns' correlations. If they do not all fit, a run takes several times
        longer.
    order
        Take the wrong patterns in turn, or the one with the fewest votes first.

    References
    ----------
    Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), Eq. 42.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> cap.learn(cap.Committee(3), X, y, cap.LLA(), seed=0).solved
    True
    """

    title: ClassVar[str] = "linear least action"
    adaptive: ClassVar[bool] = False

    order: Literal["cyclic", "worst"] = "cyclic"

    @property
    def cyclic(self) -> bool:
        return self.order == "cyclic"

    def obstacle(self, machine: Machine) -> str | None:
        if isinstance(machine.output, Product) and not self.cyclic:
            return "a parity machine has no worst pattern, so it needs order=cyclic"
        return super().obstacle(machine)
