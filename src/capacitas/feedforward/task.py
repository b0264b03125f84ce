"""The experiment on a feedforward machine: can this learner store a random set of labels?"""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar, Self, cast

import numpy as np

from capacitas.core.model import Reach, Task
from capacitas.core.patterns import rank
from capacitas.core.registry import Choice
from capacitas.feedforward.learn import bytes_to_learn
from capacitas.feedforward.learners import LEARNERS, Learner, choose_learner
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.models import MachineModel

_MOST_PER_WEIGHT = 200


class LearningTask(Task):
    """A trial succeeds when the learner stores every pattern of a fresh set.

    Parameters
    ----------
    learner
        By default exact for a perceptron that allows it, and else anneal.
    """

    name: ClassVar[str] = "learning"

    learner: Choice[Learner] = Choice(LEARNERS, None)

    def check(self) -> None:
        object.__setattr__(self, "learner", choose_learner(self._machine, self.learner))

    @property
    def _machine(self) -> Machine:
        return cast(MachineModel, self.model).machine

    @property
    def label(self) -> str:
        options = str(self.learner).partition(":")[2]
        return f"{self.learner.title} ({options})" if options else self.learner.title

    def rivals(self) -> list[Self]:
        """The paper's algorithm, beside any other."""
        paper = LEARNERS.resolve("ala")
        if self.learner.name == paper.name or paper.obstacle(self._machine.laid_out):
            return []
        return [replace(self, learner=paper)]

    def data_rank(self) -> int | None:
        if self.data is None:
            return None
        return sum(rank(block) for block in np.split(self.data.rows, self._machine.blocks, axis=1))

    def span(self, size: int) -> Reach:
        machine = self._machine
        weights = machine.inputs_per_unit(size) * machine.hidden
        start = max(1, round(weights * self.learner.typical_load(machine.laid_out)))
        return Reach(start, _MOST_PER_WEIGHT * weights, f"that is {_MOST_PER_WEIGHT} patterns a weight")

    def bytes_needed(self, size: int, count: int) -> float:
        return 4.0 * count * size + bytes_to_learn(self.learner, self._machine, count, size)

    def trial(self, size: int, count: int, rng: np.random.Generator) -> float:
        machine = self._machine
        if self.data is None:
            inputs = self.patterns.inputs(rng, count, size, machine.blocks)
        else:
            inputs = self.data.draw(rng, count)
        labels = self.patterns.labels(rng, count)
        attempt = self.learner.train(machine.laid_out, machine.gathered(inputs), labels, rng)
        return float(machine.right(attempt.weights, inputs, labels).all())
