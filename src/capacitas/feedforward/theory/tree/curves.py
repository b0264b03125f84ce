"""Along the replica-symmetric solution of a tree: q(α), and where it becomes unstable."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError
from capacitas.core.model import Model
from capacitas.core.patterns import Patterns
from capacitas.core.spec import Points, checked
from capacitas.core.theory import OrderParameters, Problem
from capacitas.feedforward.models import MachineModel
from capacitas.feedforward.theory import coverage
from capacitas.feedforward.theory.tree import symmetric
from capacitas.feedforward.theory.tree.symmetric_state import branch_of, described, uncorrelated, vanishes


@dataclass(frozen=True)
class OverlapCurve:
    """The replica-symmetric state from no patterns up to capacity, as `overlap_curve` returns it.

    Attributes
    ----------
    alpha
        The loads p/N.
    q
        The overlap between two solutions, evenly spaced. With unequal units, that of the most constrained.
    entropy
        The logarithm of the share of weights that store the patterns, for each input.

    Examples
    --------
    >>> cap.overlap_curve(cap.Perceptron(), points=2).q.tolist()
    [0.25, 0.75]
    """

    alpha: Floats
    q: Floats
    entropy: Floats


def overlap_curve(model: Model, points: int = 50, *, patterns: Patterns | None = None) -> OverlapCurve:
    """How alike two solutions are, from no patterns up to capacity, in replica symmetry.

    Their overlap q rises from 0 to 1 as the patterns leave the weights less room.

    Parameters
    ----------
    model
        A perceptron or a tree with real weights.
    points
        The number of overlaps, evenly spaced between 0 and 1.
    patterns
        The ensemble of patterns. By default inputs and labels are unbiased.

    Returns
    -------
    OverlapCurve
        Arrays `alpha`, `q` and `entropy`.

    References
    ----------
    Engel et al. (1992), *Storage capacity and learning algorithms for two-layer neural networks*,
    Fig. 3.

    Examples
    --------
    >>> len(cap.overlap_curve(cap.Committee(3), points=5).q)
    5
    """
    branch = branch_of(_covered(model, patterns))
    q = (np.arange(checked("points", points, Points)) + 0.5) / points
    found = [branch.at(float(logit)) for logit in special.logit(q)]
    alpha, entropy = branch.goal.reach * np.array([(point.alpha, point.entropy) for point in found]).T
    return OverlapCurve(alpha, q, entropy)


def overlap_slope(model: Model, *, patterns: Patterns | None = None) -> float:
    """How fast the overlap q between two solutions rises with the first patterns.

    For a committee of K = 2m + 1 units it is (2K/π)[2^(1−K) C(K−1, m)]².

    Parameters
    ----------
    model
        A perceptron or a tree with real weights.
    patterns
        The ensemble of patterns. By default inputs and labels are unbiased.

    Returns
    -------
    float
        dq/dα at α = 0.

    References
    ----------
    Engel et al. (1992), *Storage capacity and learning algorithms for two-layer neural networks*,
    Eq. 20, which misprints it.

    Examples
    --------
    >>> from capacitas.feedforward import theory
    >>> round(theory.overlap_slope(cap.Committee(3)), 4)
    0.4775
    """
    branch = branch_of(_covered(model, patterns))
    return branch.origin()[1] / branch.goal.reach


def instability_load(model: Model, *, patterns: Patterns | None = None) -> OrderParameters:
    """The load above which replica symmetry is unstable, and so known to be wrong.

    There α Σ_lk (1−q)² E(∂_l ∂_k ln Z)² reaches 1, where Z is the chance of the right output and the
    derivatives are by the hidden fields.

    Parameters
    ----------
    model
        A perceptron or a tree with real weights.
    patterns
        The ensemble of patterns. By default inputs and labels are unbiased.

    Returns
    -------
    OrderParameters
        The state at that load. Its `alpha` is the load, and its `error` is that of the load.

    Examples
    --------
    >>> round(cap.instability_load(cap.Committee(3)).alpha, 2)
    1.73
    """
    problem = _covered(model, patterns)
    branch = branch_of(problem)
    if symmetric.capacity(problem).replica_stable:
        raise CapacitasError(f"Replica symmetry is stable for {problem.model} at every load up to capacity.")
    jump = CapacitasError(
        f"For {problem.model} replica symmetry breaks by a jump, which a test of local stability cannot see."
    )
    energy, slope, replicon = branch.origin()
    if vanishes(slope, energy):
        if vanishes(replicon, energy):
            raise jump
        alpha = branch.goal.reach / replicon
        return replace(uncorrelated(branch, alpha), error=1e-12 * alpha, replica_stable=None, level="rs")
    at = cache(lambda logit: branch.at(logit, checked=True))
    logit = branch.where_zero(lambda x: math.log(at(x).replicon), 0.5, "The instability")
    point, nearby = at(logit), at(logit + 0.05)
    if point.alpha * branch.saturation.value > 1:
        raise jump
    sensitivity = abs((nearby.alpha - point.alpha) / (nearby.replicon - point.replicon))
    error = point.alpha_error + sensitivity * (point.replicon_error + abs(point.replicon - 1))
    state = described(branch, point, branch.goal.reach * point.alpha, branch.goal.reach * error)
    return replace(state, replica_stable=None, level="rs")


def _covered(model: Model, patterns: Patterns | None) -> Problem[Any]:
    def obstacle(problem: Problem[Any]) -> str | None:
        machine = isinstance(problem.model, MachineModel)
        return coverage.symmetric_obstacle(problem) if machine else "it is covered only at capacity"

    return coverage.covered(model, patterns, obstacle)
