"""The experiment on a feedforward machine: can this learner store a random set of labels?"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self, cast

import numpy as np

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.model import Reach, Score, Task
from capacitas.core.patterns import RandomBits
from capacitas.core.registry import Choice
from capacitas.core.spec import as_text
from capacitas.feedforward.learners import LEARNERS, Learner, choose_learner
from capacitas.feedforward.learners.anneal import Anneal
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.models import MachineModel
from capacitas.feedforward.training import (
    bytes_to_learn,
    checked_attempt,
    errors_of,
    is_allowed,
    resolved_blocks,
)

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
        options = ",".join(f"{k}={as_text(v)}" for k, v in self.learner.changed().items() if k != "steps")
        return f"{self.learner.title} ({options})" if options else self.learner.title

    def rivals(self) -> list[Self]:
        """Adaptive least action, the classic algorithm, beside any other."""
        classic = LEARNERS.resolve("ala")
        if self.learner.name == classic.name or classic.obstacle(self._machine.laid_out):
            return []
        return [replace(self, learner=classic)]

    @cached_property
    def _resolved(self) -> tuple[Array, int, bool]:
        """The data as the learner gets it, its rank, and whether rounding was taken out of it."""
        assert self.data is not None
        gathered = self._machine.gathered(self.data.rows)
        rows, rank = resolved_blocks(self._machine.laid_out, gathered)
        return rows, rank, rows is not gathered

    def data_rank(self) -> int | None:
        return self._resolved[1] if self.data else None

    def marks(self) -> list[str]:
        return ["resolved"] if self.data and self._resolved[2] else []

    def notes(self) -> list[str]:
        labels = "random labels" if self.patterns.teacher_noise is None else "the labels of a random teacher"
        return [*super().notes(), f"Each trial gives its rows {labels}."] if self.data else []

    @property
    def settings(self) -> str:
        return self.learner.budget

    def size_for(self, inputs_per_unit: int) -> int:
        return self._machine.wiring.size(self._machine.hidden, inputs_per_unit)

    def span(self, size: int) -> Reach:
        machine = self._machine
        weights = machine.inputs_per_unit(size) * machine.hidden
        start = max(
            1,
            round(
                weights * self.patterns.dimensions(size) / size * self.learner.typical_load(machine.laid_out)
            ),
        )
        return Reach(
            start, _MOST_PER_WEIGHT * weights, f"that is {_MOST_PER_WEIGHT} patterns a weight", smooth=True
        )

    def _as_bits(self, size: int) -> bool:
        """Whether the patterns can stay bits: they are fair signs, and the learner reads runs of rows."""
        learner, fair = self.learner, self.patterns.kind == "binary" and self.patterns.plain
        return fair and not self.data and isinstance(learner, Anneal) and learner.streams(self._machine, size)

    def bytes_needed(self, size: int, count: int) -> float:
        if self._as_bits(size):
            return (
                2**24 + count * (size / 4 + 128.0 * self._machine.hidden) + 320 * size * self._machine.hidden
            )
        return (
            16.0 if self.patterns.covariance or self.patterns.rank else 4.0
        ) * count * size + bytes_to_learn(self.learner, self._machine, count, size)

    def trial(self, size: int, count: int, rng: np.random.Generator) -> float:
        machine = self._machine
        if self._as_bits(size):
            inputs = cast(Array, RandomBits(rng, count, size))
            labels = self.patterns.labels(rng, inputs)
        elif self.data is None:
            inputs, labels = self.patterns.examples(rng, count, size, machine.blocks)
            inputs = machine.gathered(inputs)
        else:
            inputs = self._resolved[0][self.data.draw(rng, count)]
            labels = self.patterns.labels(rng, inputs)
        machine = machine.laid_out
        attempt = checked_attempt(self.learner, machine, inputs, labels, rng)
        if not is_allowed(machine, attempt):
            raise CapacitasError(
                f"The learner {self.learner.name!r} returned weights that are not {machine.weight_type}. "
                "Use a learner for this weight set, or a model with the weights that it gives."
            )
        errors = errors_of(machine, attempt, inputs, labels)
        return Score.of(not errors, errors, attempt.steps, attempt.reason if errors else "stored")
