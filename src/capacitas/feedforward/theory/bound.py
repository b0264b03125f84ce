"""Counting arguments: Cover's probability and the bound of Mitchison and Durbin."""

import math
from typing import Any

from scipy import special

from capacitas.core.spec import Count, checked
from capacitas.core.theory import Prediction, Problem
from capacitas.feedforward.weights import Discrete


def cover_probability(count: int, size: int) -> float:
    """The exact probability that a perceptron with `size` inputs stores `count` random labels.

    It is 2^(1−p) Σ_{k<N} C(p−1, k), for inputs in general position, unbiased labels and no threshold.

    Parameters
    ----------
    count
        The number of patterns, p.
    size
        The number of inputs, N.

    Returns
    -------
    float
        The probability, which is one half at p = 2N.

    References
    ----------
    Cover (1965), *Geometrical and statistical properties of systems of linear inequalities with applications
    in pattern recognition*.

    Examples
    --------
    >>> round(cap.cover_probability(100, 50), 6)
    0.5
    """
    count, size = checked("count", count, Count), checked("size", size, Count)
    return 1.0 if count <= size else float(special.betainc(count - size, size, 0.5))


def _bits(share: float) -> float:
    return -(share * math.log(share) + (1 - share) * math.log1p(-share)) / math.log(2)


def capacity(problem: Problem[Any]) -> Prediction:
    """The load past which the machine computes too few labellings to hold a typical one.

    A unit with n inputs splits p patterns in at most 2^(p H₂(n/p)) ways, whatever the patterns and its
    threshold. So K·H₂(n/p) must reach the entropy of a label. A weight with L levels also holds log₂ L bits.
    """
    machine = problem.model.machine
    label_bits = _bits((1 + problem.patterns.label_bias) / 2)
    alpha, error = 2.0, 0.0
    if label_bits < machine.hidden:
        from scipy.optimize import brentq

        share = brentq(lambda x: machine.hidden * _bits(x) - label_bits, 1e-300, 0.5, xtol=1e-300, rtol=1e-15)
        alpha = 1 / (share * machine.blocks)
        # H₂ is flat at 1/2, where the root loses half its digits.
        error = alpha * (4e-15 + 1e-15 / max(5e-8, math.log2((1 - share) / share)))
    if isinstance(machine.weight_type, Discrete):
        held = problem.model.weights_per_input() * math.log2(len(machine.weight_type.levels)) / label_bits
        if held < alpha:
            return Prediction(held, 1e-15 * held, "rigorous bound", note="the bits that the weights hold")
    return Prediction(alpha, error, "rigorous bound", note="Mitchison and Durbin")
