"""Running a learner without believing it. `learn`, the trials and the classifier all go through here."""

from dataclasses import replace
from typing import Any

import numpy as np

from capacitas.core.arrays import Array, Signs, numeric
from capacitas.core.errors import CapacitasError
from capacitas.feedforward.learners import Attempt, Learner
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.smooth import SmoothMachine
from capacitas.numerics.centring import centre_of, typical_size
from capacitas.numerics.resolution import resolved


def bytes_to_learn(learner: Learner, machine: Machine, count: int, size: int) -> float:
    """The bytes that training needs beyond the patterns. Refuses a size that does not fit the wiring."""
    columns = machine.inputs_per_unit(size) * machine.laid_out.blocks
    copies = (machine.laid_out is not machine) + (not learner.trusted) + 3 * machine.intercept
    return 8.0 * copies * count * columns + learner.bytes_needed(machine.laid_out, count, columns)


def checked_attempt(
    learner: Learner, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator
) -> Attempt:
    """Train a laid-out machine. A caller's learner gets copies, and must return values that fit."""
    if learner.trusted:
        if machine.intercept and not isinstance(machine, SmoothMachine):
            return _centred_attempt(learner, machine, inputs, labels, rng)
        return learner.train(machine, inputs, labels, rng)
    attempt, what = learner.train(machine, inputs.copy(), labels.copy(), rng), f"The learner {learner.name!r}"
    if not isinstance(attempt, Attempt):
        raise CapacitasError(f"{what} must return an Attempt, not a {type(attempt).__name__}.")
    shapes = {
        "weights": ((machine.hidden, inputs.shape[1] // machine.blocks), "one row a unit"),
        "intercepts": ((machine.hidden,), "one a unit"),
        "readout": ((machine.hidden,), "one entry a unit"),
        "output_threshold": ((), "a single number"),
    }
    values: dict[str, Any] = {}
    for key, (shape, layout) in shapes.items():
        if key == "weights" or getattr(attempt, key) is not None:
            array = np.array(numeric(getattr(attempt, key), f"{what}'s {key}"), np.float64)
            if array.shape != shape:
                raise CapacitasError(
                    f"{what} must return {key} of shape {shape}, {layout}, not {array.shape}."
                )
            if not np.isfinite(array).all():
                raise CapacitasError(f"{what} returned {key} that are NaN or infinite.")
            values[key] = array if shape else float(array)
    # Only an exact method may say that no solution exists.
    attempt = replace(
        attempt, **values, steps=int(attempt.steps), reason=str(attempt.reason), certificate=None
    )
    if breach := machine.breach(attempt.weights, attempt.extras):
        raise CapacitasError(f"{what} returned {breach}.")
    return attempt


def _centred_attempt(
    learner: Learner, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator
) -> Attempt:
    """Sign units with intercepts learn from centred inputs.

    Where only the signs of the fields count, an intercept is the weight of one more, constant input, so
    every learner has it. `exact` keeps it out of the norm, for the sake of the maximum margin.
    """
    centre = centre_of(inputs)
    centred = inputs - centre
    if machine.scale_free and not learner.among("exact"):
        constant = typical_size(centred)
        attempt = learner.train(
            replace(machine, intercept=False), machine.with_constant(centred, constant), labels, rng
        )
        weights, intercepts = attempt.weights[:, :-1].copy(), attempt.weights[:, -1] * constant
    else:
        attempt = learner.train(machine, centred, labels, rng)
        assert attempt.intercepts is not None
        weights, intercepts = attempt.weights, attempt.intercepts
    intercepts = intercepts - machine.sums(weights, centre[None])[0]
    return replace(attempt, weights=weights, intercepts=intercepts, embedding=None)


def is_allowed(machine: Machine, attempt: Attempt) -> bool:
    return bool(np.all(machine.weight_type.allows(attempt.weights)))


def errors_of(machine: Machine, attempt: Attempt, inputs: Array, labels: Signs) -> int:
    """The patterns that are not stored. Weights outside the machine's weight set store none."""
    if not is_allowed(machine, attempt):
        return len(labels)
    return int(np.count_nonzero(~machine.right(attempt.weights, inputs, labels, attempt.extras)))


def resolved_blocks(machine: Machine, inputs: Array) -> tuple[Array, int]:
    """`resolved` for each receptive field of a laid-out machine, with the sum of their ranks."""
    blocks = np.split(inputs, machine.blocks, axis=1)
    cleaned, ranks = zip(*map(resolved, blocks), strict=True)
    unchanged = all(new is old for new, old in zip(cleaned, blocks, strict=True))
    return inputs if unchanged else np.hstack(cleaned), sum(ranks)
