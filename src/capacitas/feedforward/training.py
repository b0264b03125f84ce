"""Running a learner without believing it. `learn`, the trials and the classifier all go through here."""

from dataclasses import replace

import numpy as np

from capacitas.core.arrays import Array, Signs, numeric
from capacitas.core.errors import CapacitasError
from capacitas.feedforward.learners import Attempt, Learner
from capacitas.feedforward.machine import Machine
from capacitas.numerics.resolution import resolved


def bytes_to_learn(learner: Learner, machine: Machine, count: int, size: int) -> float:
    """The bytes that training needs beyond the patterns. Refuses a size that does not fit the wiring."""
    columns = machine.inputs_per_unit(size) * machine.laid_out.blocks
    copies = (machine.laid_out is not machine) + (not learner.built_in())
    return 8.0 * copies * count * columns + learner.bytes_needed(machine.laid_out, count, columns)


def checked_attempt(
    learner: Learner, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator
) -> Attempt:
    """Train a laid-out machine. A caller's learner gets copies, and must return weights that fit."""
    if learner.built_in():
        return learner.train(machine, inputs, labels, rng)
    attempt, what = learner.train(machine, inputs.copy(), labels.copy(), rng), f"The learner {learner.name!r}"
    if not isinstance(attempt, Attempt):
        raise CapacitasError(f"{what} must return an Attempt, not a {type(attempt).__name__}.")
    weights = np.array(numeric(attempt.weights, f"{what}'s weights"), np.float64)
    shape = machine.hidden, inputs.shape[1] // machine.blocks
    if weights.shape != shape:
        raise CapacitasError(
            f"{what} must return weights of shape {shape}, one row a unit, not {weights.shape}."
        )
    if not np.isfinite(weights).all():
        raise CapacitasError(f"{what} returned weights that are NaN or infinite.")
    # Only an exact method may say that no solution exists.
    return replace(
        attempt, weights=weights, steps=int(attempt.steps), reason=str(attempt.reason), certificate=None
    )


def is_allowed(machine: Machine, attempt: Attempt) -> bool:
    return bool(np.all(machine.weight_type.allows(attempt.weights)))


def errors_of(machine: Machine, attempt: Attempt, inputs: Array, labels: Signs) -> int:
    """The patterns that are not stored. Weights outside the machine's weight set store none."""
    if not is_allowed(machine, attempt):
        return len(labels)
    return int(np.count_nonzero(~machine.right(attempt.weights, inputs, labels)))


def resolved_blocks(machine: Machine, inputs: Array) -> tuple[Array, int]:
    """`resolved` for each receptive field of a laid-out machine, with the sum of their ranks."""
    blocks = np.split(inputs, machine.blocks, axis=1)
    cleaned, ranks = zip(*map(resolved, blocks), strict=True)
    unchanged = all(new is old for new, old in zip(cleaned, blocks, strict=True))
    return inputs if unchanged else np.hstack(cleaned), sum(ranks)
