"""Training a machine on given patterns."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from capacitas.core.arrays import Array, Signs, finite_matrix, numeric
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.core.patterns import first_occurrences, some_rows
from capacitas.core.seeds import settle_seed
from capacitas.feedforward.learners import Attempt, Learner, choose_learner
from capacitas.feedforward.learners.anneal.soft import Conceding
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.models import MachineModel
from capacitas.feedforward.smooth import SmoothMachine
from capacitas.feedforward.solution import Solution, checked_labels
from capacitas.feedforward.training import (
    bytes_to_learn,
    checked_attempt,
    errors_of,
    is_allowed,
    resolved_blocks,
)
from capacitas.numerics.resolution import cancels


def learn(
    model: MachineModel,
    X: ArrayLike,
    y: ArrayLike,
    learner: Learner | str | Callable[..., Any] | None = None,
    *,
    seed: int | None = None,
) -> Solution:
    """Look for weights with which `model` gives every row of `X` its label.

    Parameters
    ----------
    model
        A feedforward machine, such as ``Committee(hidden=3)``.
    X
        Finite reals, one pattern a row, used as given.
    y
        One label a row: ±1, 0/1 or booleans.
    learner
        A learner, its name, or a function ``fit(X, y, rng)`` that returns weights. By default `exact` for a
        perceptron that allows it, and else `anneal`.
    seed
        Fixes the learner's random choices. The solution records it.

    Returns
    -------
    Solution
        The best weights found. `solved` says whether they store every pattern.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> cap.learn(cap.Committee(hidden=3), X, y, seed=0).solved
    True
    """
    if not isinstance(model, MachineModel):
        raise CapacitasError(
            "learn needs a Perceptron, Committee, Parity, BooleanMachine, TwoLayer or Purkinje, "
            f"not {model!r}. A memory takes its patterns through store."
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
    rng, laid_out, gathered = np.random.default_rng(seed), machine.laid_out, machine.gathered(inputs)
    attempt, rank = checked_attempt(method, laid_out, gathered, labels, rng), None
    blocks = list(
        zip(
            np.split(attempt.weights, laid_out.blocks),
            np.split(gathered, laid_out.blocks, axis=1),
            strict=True,
        )
    )
    learnt = gathered
    if any(cancels(*block) for block in blocks):
        learnt, rank = resolved_blocks(laid_out, gathered)
        if learnt is not gathered:
            attempt = checked_attempt(method, laid_out, learnt, labels, rng)
    errors = errors_of(laid_out, attempt, gathered, labels)
    reason = (
        _why_not(laid_out, attempt, inputs, labels, rank if learnt is not gathered else None)
        if errors
        else "every pattern is stored"
    )
    if errors and model.parameters().get("intercept") is False and not machine.hidden_threshold:
        reason += "; every plane must pass through the origin, unless the model has intercept=True"
    if (
        attempt.certificate is not None
        and (laid_out.answer(attempt.weights, gathered, attempt.extras) != labels).sum() > 1
        and not Conceding().obstacle(laid_out)
    ):
        # A proof that some pattern must be wrong does not look for the fewest.
        found = checked_attempt(Conceding(), laid_out, learnt, labels, rng)
        salvaged = replace(attempt, weights=found.weights, intercepts=found.intercepts)
        if (fewer := errors_of(laid_out, salvaged, gathered, labels)) < errors:
            attempt, errors = salvaged, fewer
    return Solution(
        model=model,
        learner=method,
        errors=errors,
        steps=attempt.steps,
        reason=reason,
        seed=seed,
        size=inputs.shape[1],
        weights=attempt.weights,
        coding=coding,
        embedding=attempt.embedding,
        certificate=attempt.certificate if errors else None,
        **machine.completed(attempt.extras)._asdict(),
    )


def _why_not(machine: Machine, attempt: Attempt, inputs: Array, labels: Signs, rank: int | None) -> str:
    """The learner's reason, and any cause that lies in the data."""
    if not is_allowed(machine, attempt):
        return f"the learner's weights are not {machine.weight_type}, so they store nothing"
    causes = [attempt.reason]
    if rank is not None:
        causes.append(f"the data has rank {rank} above its rounding, and only that much was used")
    if machine.margin >= 0:
        # Rows that differ here differ, and few others are left to compare.
        heads = inputs[:, :: -(-inputs.shape[1] // 64)]
        firsts = first_occurrences(heads)
        alike = np.flatnonzero((np.bincount(firsts)[firsts] > 1) | ~heads.any(axis=1))
        if len(alike):
            zeros = ~inputs[alike].any(axis=1)
            torn = (labels[alike][first_occurrences(inputs[alike])] != labels[alike]) & ~zeros
            if zeros.any() and not (
                machine.hidden_threshold or machine.intercept or isinstance(machine, SmoothMachine)
            ):
                causes.append(f"no weights can store all zeros, as in {some_rows(alike[zeros])}")
            if torn.any():
                causes.append(f"an earlier row is repeated with the other label in {some_rows(alike[torn])}")
    return "; ".join(causes)
