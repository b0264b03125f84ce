"""The perceptron of maximum margin, or a proof that there is none."""

from typing import ClassVar

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.feedforward.learners import Attempt, Learner
from capacitas.feedforward.machine import Machine
from capacitas.numerics.hull import MaxMargin, max_margin, max_margin_bytes


class Exact(Learner):
    """Finds the weights of maximum margin, or proves that no weights store the patterns.

    A margin κ ≥ 0 can be met exactly when the convex hull of the rows y·x is farther than κ from the origin.
    """

    title: ClassVar[str] = "exact maximum margin"

    def obstacle(self, machine: Machine) -> str | None:
        if machine.hidden > 1:
            return "it trains a single unit"
        if obstacle := machine.uncovered(["real"]):
            return obstacle
        if machine.margin < 0 or machine.hidden_threshold:
            return "a negative margin or a threshold makes the problem non-convex"
        return None if machine.output.table.tolist() == [-1, 1] else "it needs the plain sign as the output"

    def bytes_needed(self, machine: Machine, count: int, size: int) -> float:
        return 8.0 * count * size + max_margin_bytes(count, size)

    def typical_load(self, machine: Machine) -> float:
        return 2 / (1 + machine.margin * (1.6 + 1.4 * machine.margin))  # close to Gardner's curve

    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        rows = signed_rows(inputs, labels)
        found = max_margin(rows) if machine.margin else separate(rows)
        weights = found.direction[None]
        if found.margin > machine.margin:
            reason = f"the largest margin, {found.margin:.17g}, is within rounding of the one asked for"
            return Attempt(weights, found.steps, reason, embedding=_embedding(found, rows))
        reason = "no solution exists" + (
            f": the largest margin is {found.margin:.6g}" if found.margin else ""
        )
        return Attempt(weights, found.steps, reason, certificate=found.coefficients)


def _embedding(found: MaxMargin, rows: Array) -> Floats | None:
    """The strengths of the support vectors, unless rescaling or rounding has spoilt them."""
    support = np.flatnonzero(found.coefficients)
    rebuilt = found.coefficients[support] @ rows[support]
    if np.abs(rebuilt - found.margin * found.direction).max() > 1e-6 * found.margin:
        return None
    strengths: Floats = found.coefficients[:, None] * rows.shape[1] ** 0.5 / found.margin
    return strengths


def signed_rows(inputs: Array, labels: Signs) -> Array:
    """The rows y·x, in floating point."""
    return np.multiply(inputs, labels[:, None], dtype=np.result_type(inputs, np.float32))


def separate(rows: Array) -> MaxMargin:
    """`max_margin`, with a second try on columns of equal scale if theirs could have hidden a solution."""
    found = max_margin(rows)
    if found.margin:
        return found
    scales = np.abs(rows).max(axis=0).astype(np.float64)
    scales[scales == 0] = scales.max() or 1.0
    if scales.min() > 1e-3 * scales.max():
        return found
    found = max_margin(rows / scales)
    direction = found.direction * (scales.min() / scales)
    direction /= np.abs(direction).max() or 1.0
    direction /= np.linalg.norm(direction) or 1.0
    margin = max(0.0, float((rows @ direction).min())) if found.margin else 0.0
    return MaxMargin(direction, margin, found.coefficients, found.steps)
