"""The perceptron of maximum margin, or a proof that there is none."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.feedforward.learners import Attempt, Learner
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.threshold import ThresholdUnit
from capacitas.numerics.centring import typical_size
from capacitas.numerics.hull import MaxMargin, max_margin, max_margin_bytes


class Exact(Learner):
    """Finds the weights of maximum margin, or proves that no weights store the patterns.

    It trains one unit, and has no options. Multiply each pattern x by its label y: a margin κ ≥ 0 can be
    met exactly when the convex hull of those points is farther than κ from the origin. The hull's nearest
    point gives the weights, or else the solution's `certificate`.

    Examples
    --------
    >>> cap.learn(cap.Perceptron(), [[1, 2], [2, 1]], [1, -1], cap.Exact()).solved
    True
    """

    title: ClassVar[str] = "exact maximum margin"

    def obstacle(self, machine: Machine) -> str | None:
        if type(machine) is ThresholdUnit:
            return None
        if machine.hidden > 1:
            return "it trains a single unit"
        if obstacle := machine.uncovered(["real", "non-negative"], intercept=True):
            return obstacle
        if machine.margin < 0 or machine.hidden_threshold:
            return "a negative margin or a threshold makes the problem non-convex"
        return None if machine.output.table.tolist() == [-1, 1] else "it needs the plain sign as the output"

    def bytes_needed(self, machine: Machine, count: int, size: int) -> float:
        return 8.0 * count * size + max_margin_bytes(count + size * (machine.weight_type != "real"), size)

    def typical_load(self, machine: Machine) -> float:
        if isinstance(machine, ThresholdUnit):
            return 1 / (1 + 10 * machine.margin)
        load = 2 / (1 + machine.margin * (1.6 + 1.4 * machine.margin))  # close to Gardner's curve
        return load if machine.weight_type == "real" else load / 2

    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        if isinstance(machine, ThresholdUnit):
            return _with_threshold(machine, inputs, labels)
        bounded = 0 if machine.weight_type == "real" else inputs.shape[1]
        if machine.intercept:
            return _with_intercept(machine, inputs, labels, bounded)
        rows = signed_rows(inputs, labels)
        found = max_margin(rows, bounded) if machine.margin else separate(rows, bounded)
        attempt = _verdict(found, machine.margin)
        if attempt.certificate is not None:
            return attempt
        return replace(attempt, embedding=_embedding(found, rows))


def _verdict(found: MaxMargin, margin: float) -> Attempt:
    weights = found.direction[None]
    if found.margin > margin:
        reason = f"the largest margin, {found.margin:.17g}, is within rounding of the one asked for"
        return Attempt(weights, found.steps, reason)
    reason = "no solution exists" + (f": the largest margin is {found.margin:.6g}" if found.margin else "")
    return Attempt(weights, found.steps, reason, certificate=found.coefficients)


def _with_intercept(machine: Machine, inputs: Floats, labels: Signs, bounded: int) -> Attempt:
    """For centred inputs. A constant input a thousand times their length adds under 1e-6 to the norm.

    In the proof each label's coefficients add up to one half, so that no intercept can help.
    """
    constant = 1e3 * max(typical_size(inputs) * inputs.shape[1] ** 0.5, machine.margin)
    rows = signed_rows(machine.with_constant(inputs, constant), labels)
    found = max_margin(rows, bounded) if machine.margin else separate(rows, bounded)
    shares = np.bincount(labels > 0, found.coefficients, 2)
    if shares.all():
        coefficients = found.coefficients / (2 * shares[(labels > 0).astype(int)])
        gap = coefficients @ rows[:, :-1]
        gap[:bounded] = gap[:bounded].clip(0)
        margin = found.margin and (typical_size(gap) * len(gap) ** 0.5 if gap.any() else found.margin)
        found = replace(found, margin=margin, coefficients=coefficients)
    attempt = _verdict(found, machine.margin)
    return replace(attempt, weights=attempt.weights[:, :-1], intercepts=attempt.weights[:, -1] * constant)


def _with_threshold(machine: Machine, inputs: Array, labels: Signs) -> Attempt:
    """The threshold θ is one more non-negative weight, in y·w·x − (y + margin)·θ > 0."""
    constant = typical_size(inputs.astype(np.float64)) * inputs.shape[1] ** 0.5
    rows = np.column_stack([signed_rows(inputs, labels), -(labels + machine.margin) * constant])
    found = separate(rows, rows.shape[1])
    attempt = _verdict(found, 0.0)
    # Where θ = 0 would do, so does one that is small beside the margin found.
    threshold = found.direction[-1] * constant or found.margin / 4 or constant
    return replace(attempt, weights=attempt.weights[:, :-1] / threshold)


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


def separate(rows: Array, bounded: int = 0) -> MaxMargin:
    """`max_margin`, with a second try on columns of equal scale if theirs could have hidden a solution."""
    found = max_margin(rows, bounded)
    if found.margin:
        return found
    scales = np.abs(rows).max(axis=0).astype(np.float64)
    scales[scales == 0] = scales.max() or 1.0
    if scales.min() > 1e-3 * scales.max():
        return found
    found = max_margin(rows / scales, bounded)
    direction = found.direction * (scales.min() / scales)
    direction /= np.abs(direction).max() or 1.0
    direction /= np.linalg.norm(direction) or 1.0
    margin = max(0.0, float((rows @ direction).min())) if found.margin else 0.0
    return MaxMargin(direction, margin, found.coefficients, found.steps)
