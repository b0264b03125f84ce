"""Training a machine on given patterns."""

import numpy as np
from numpy.typing import ArrayLike

from capacitas.core.arrays import finite_matrix, numeric
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.core.seeds import settle_seed
from capacitas.feedforward.learners import Learner, choose_learner
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.models import MachineModel
from capacitas.feedforward.solution import Solution, checked_labels


def learn(
    model: MachineModel,
    X: ArrayLike,
    y: ArrayLike,
    learner: Learner | str | None = None,
    *,
    seed: int | None = None,
) -> Solution:
    """Look for weights with which `model` gives every row of `X` its label.

    Parameters
    ----------
    X
        Finite reals, one pattern a row, used as given.
    y
        One label a row: ±1, 0/1 or booleans.
    learner
        A learner or its name. By default `exact` for a perceptron that allows it, and else `anneal`.
    seed
        Fixes the learner's random choices. The solution records it.
    """
    if not isinstance(model, MachineModel):
        raise CapacitasError(
            f"learn needs a Perceptron, Committee, Parity or BooleanMachine, not {model!r}. "
            "A memory takes its patterns through store."
        )
    machine = model.machine
    method = choose_learner(machine, learner)
    inputs = numeric(X, "X")
    if inputs.ndim == 2:  # before the scan for NaN, which would read all of a file that is mapped to memory
        count, size = inputs.shape
        require_bytes(
            bytes_to_learn(method, machine, count, size), f"Learning {count:,} patterns of {size:,} inputs"
        )
    inputs = finite_matrix(inputs, "X")
    labels, coding = checked_labels(y, len(inputs))
    seed = settle_seed(seed)
    attempt = method.train(machine.laid_out, machine.gathered(inputs), labels, np.random.default_rng(seed))
    errors = int(np.count_nonzero(~machine.right(attempt.weights, inputs, labels)))
    return Solution(
        model=model,
        learner=method,
        errors=errors,
        steps=attempt.steps,
        reason=attempt.reason if errors else "every pattern is stored",
        seed=seed,
        size=inputs.shape[1],
        weights=attempt.weights,
        coding=coding,
        embedding=attempt.embedding,
        certificate=attempt.certificate if errors else None,
    )


def bytes_to_learn(learner: Learner, machine: Machine, count: int, size: int) -> float:
    """The bytes that training needs beyond the patterns. Refuses a size that does not fit the wiring."""
    columns = machine.inputs_per_unit(size) * machine.laid_out.blocks
    gathering = 0 if machine.laid_out is machine else 8.0 * count * columns
    return gathering + learner.bytes_needed(machine.laid_out, count, columns)
