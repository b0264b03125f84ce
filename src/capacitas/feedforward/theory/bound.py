"""Counting arguments: Cover's probability and the bound of Mitchison and Durbin."""

import math
from typing import Any

from scipy import special

from capacitas.core.spec import Count, checked
from capacitas.core.theory import Prediction, Problem, Theory
from capacitas.feedforward.theory.rule import machine_of


def cover_probability(count: int, size: int) -> float:
    """The exact probability that a perceptron with `size` inputs stores `count` random labels.

    It is 2^(1−p) Σ_{k<N} C(p−1, k), for inputs in general position, unbiased labels and no threshold.
    """
    count, size = checked("count", count, Count), checked("size", size, Count)
    return 1.0 if count <= size else float(special.betainc(count - size, size, 0.5))


def _bits(share: float) -> float:
    return -(share * math.log(share) + (1 - share) * math.log1p(-share)) / math.log(2)


def _obstacle(problem: Problem[Any]) -> str | None:
    machine = machine_of(problem)
    if machine is None:
        return "it grows without limit with the number of hidden units"
    if machine.margin < 0:
        return "with a negative margin one network stores many labellings, so counting proves nothing"
    return None


def _capacity(problem: Problem[Any]) -> Prediction:
    """The load past which the machine computes too few labellings to hold a typical one.

    A unit with n inputs splits p patterns in at most 2^(p H₂(n/p)) ways, whatever the patterns and its
    threshold. So K·H₂(n/p) must reach the entropy of a label. Binary weights also hold one bit each.
    """
    machine = problem.model.machine
    label_bits = _bits((1 + problem.patterns.label_bias) / 2)
    low, high = 0.0, 0.5
    while high - low > 1e-15 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if machine.hidden * _bits(middle) < label_bits else (low, middle)
    # H₂ is flat at 1/2, where bisection would lose half its digits.
    alpha = 2.0 if label_bits == machine.hidden else 1 / (low * machine.blocks)
    slope = math.log2((1 - low) / low)
    error = 0.0 if label_bits == machine.hidden else alpha * (4e-15 + min(2e-8, 1e-15 / slope))
    information = problem.model.weights_per_input / label_bits
    if machine.weight_type == "binary" and information < alpha:
        return Prediction(information, 1e-15 * information, "rigorous bound", note="one bit for each weight")
    return Prediction(alpha, error, "rigorous bound", note="Mitchison and Durbin")


BOUND: Theory[Any] = Theory("bound", "rigorous bound", _obstacle, _capacity, best=False)
