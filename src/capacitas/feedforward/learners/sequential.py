"""Training a tree one unit after another (Engel et al. 1992, Sec. VI)."""

from typing import ClassVar

import numpy as np

from capacitas.core.arrays import Array, Floats, Signs
from capacitas.feedforward.learners import Attempt, Learner
from capacitas.feedforward.learners.exact import separate, signed_rows
from capacitas.feedforward.learners.scope import signs_only
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Vote
from capacitas.numerics.hull import max_margin_bytes


class Sequential(Learner):
    """Trains the branches of a committee tree in order, each once, with the exact perceptron learner.

    A branch sorts the patterns by the votes they have so far, worst first, and stores as many of them as
    it can. That is about twice its number of inputs.

    References
    ----------
    Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), Sec. VI.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((20, 30)), [1, -1] * 10
    >>> cap.learn(cap.Committee(3), X, y, cap.Sequential()).solved
    True
    """

    title: ClassVar[str] = "sequential branches"

    def obstacle(self, machine: Machine) -> str | None:
        if not isinstance(machine.output, Vote) or machine.wiring != "tree":
            return "it needs a committee tree"
        return signs_only(machine)

    def bytes_needed(self, machine: Machine, count: int, size: int) -> float:
        n = size // machine.blocks
        return 24.0 * count * n + max_margin_bytes(count, n)

    def typical_load(self, machine: Machine) -> float:
        # Close to the capacity for many units (Engel et al. 1992, Eq. 38).
        return float(3.086 / machine.hidden**0.5 - 1.1 / machine.hidden)

    def train(self, machine: Machine, inputs: Array, labels: Signs, rng: np.random.Generator) -> Attempt:
        assert isinstance(machine.output, Vote)
        votes = machine.output.weights
        weights = np.empty((machine.hidden, inputs.shape[1] // machine.hidden))
        lead, steps = -machine.output.threshold * labels.astype(np.float64), 0
        for unit, block in enumerate(np.split(inputs, machine.hidden, axis=1)):
            rows = signed_rows(block, labels)
            remaining = votes[unit:].sum()
            # Patterns that are already won or lost, or that give this unit no input, need no room here.
            undecided = np.flatnonzero((np.abs(lead) < remaining) & rows.any(axis=1))
            worst_first = undecided[np.argsort(lead[undecided], kind="stable")]
            weights[unit], taken = longest_prefix(rows[worst_first])
            lead += np.where(rows @ weights[unit] > 0, votes[unit], -votes[unit])
            steps += taken
        return Attempt(weights, steps, "the branches have no room for the remaining patterns")


def longest_prefix(rows: Array) -> tuple[Floats, int]:
    """A direction that has a positive product with as many leading rows as possible, and the steps taken.

    Bisects on the number of rows. A solution also covers the later rows that it gets right by chance, and a
    certificate of failure rules out every prefix that contains its rows.
    """
    count, n = rows.shape
    direction, steps = np.full(n, n**-0.5), 0
    stored, too_many = 0, count + 1
    size, stride = min(count, 2 * n), 1 + int(n**0.5)  # a unit stores 2n ± √(2n) random rows
    while stored + 1 < too_many:
        found = separate(rows[:size])
        steps += found.steps
        if found.margin:
            direction = found.direction
            stored = size + int(np.append(rows[size:] @ direction > 0, False).argmin())
            size = min(stored + stride, (stored + too_many + 1) // 2)
        else:
            too_many = int(np.flatnonzero(found.coefficients)[-1]) + 1
            size = max(too_many - stride, (stored + too_many) // 2)
        stride += stride // 2 + 1
    return direction, steps
