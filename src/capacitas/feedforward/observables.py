"""What can be measured on trained machines (Engel et al. 1992, Sec. VII): fields, strengths and overlaps."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from capacitas.core.arrays import Array, Floats, finite_matrix, numeric
from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Points, checked
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Product, Vote
from capacitas.feedforward.smooth import SmoothMachine
from capacitas.feedforward.solution import Solution, checked_labels


@dataclass(frozen=True, eq=False)
class Overlaps:
    """How alike solutions are, one row a pair of them in the order (0, 1), (0, 2), ..., (1, 2), ...

    Attributes
    ----------
    q
        The cosine between each unit's weights and those of its match in the other solution.
    D
        The cosines of the K(K−1) unmatched pairs among K units. A tree has no columns here.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> solutions = [cap.learn(cap.Committee(3), X, y, seed=seed) for seed in range(3)]
    >>> cap.overlaps(solutions).q.shape  # pairs, units
    (3, 3)
    """

    q: Floats
    D: Floats


@dataclass(frozen=True, eq=False)
class Distribution:
    """A histogram with error bars.

    Attributes
    ----------
    edges, centres
        The edges of the bins, and their midpoints.
    density
        The share of all values in each bin, over its width.
    error
        The standard error of each density.

    Examples
    --------
    >>> cap.distribution(np.array([0.2, 0.3, 0.4, 0.8]), bins=2, limits=(0, 1)).density.tolist()
    [1.5, 0.5]
    """

    edges: Floats
    density: Floats
    error: Floats

    @property
    def centres(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2


def local_fields(solution: Solution, X: ArrayLike, y: ArrayLike) -> Floats:
    """How far each pattern lies on its label's side of each unit's plane: the local field y·w·x/|w|.

    In a committee without a hidden threshold, a positive field is a vote for the label.

    Parameters
    ----------
    solution
        What `learn` returned.
    X, y
        The patterns and their labels.

    Returns
    -------
    numpy.ndarray
        One row a pattern and one column a unit.

    References
    ----------
    Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), Fig. 8.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> solution = cap.learn(cap.Committee(3, "full"), X, y, "ala", seed=0)
    >>> cap.local_fields(solution, X, y).shape
    (40, 3)
    """
    fields = _checked(solution).fields(X)
    return fields * checked_labels(y, len(fields))[0][:, None]


def embedding_strengths(solution: Solution) -> Floats:
    """How much of each pattern is in each unit's weights.

    Some learners build the weights as a sum of patterns, and the strengths are the factors in that sum. They
    are scaled so that a pattern's local field is Σ strength·overlap, over its overlaps with all patterns.

    Parameters
    ----------
    solution
        A solution from `ala`, `lla` or `exact`.

    Returns
    -------
    numpy.ndarray
        One row a pattern and one column a unit.

    References
    ----------
    Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), Fig. 9, and Eq. 40 and 41.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> solution = cap.learn(cap.Committee(3, "full"), X, y, "ala", seed=0)
    >>> cap.embedding_strengths(solution).shape
    (40, 3)
    """
    if _checked(solution).embedding is None:
        raise CapacitasError(
            f"This solution of {solution.learner.name!r} has no embedding strengths. "
            "They come from ala and lla, and from exact when it stores the patterns, with no intercept."
        )
    strengths: Floats = solution.embedding * solution.weights.shape[1] ** 0.5 / _norms(solution)
    return strengths


def unit_correlations(solution: Solution) -> Floats:
    """How alike the units of one fully wired machine are: the cosine between the weights of each two.

    Parameters
    ----------
    solution
        What `learn` returned.

    Returns
    -------
    numpy.ndarray
        One value a pair of units, in the order (0, 1), (0, 2), ..., (1, 2), ...

    References
    ----------
    Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), Eq. 43.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> solution = cap.learn(cap.Committee(3, "full"), X, y, "ala", seed=0)
    >>> len(cap.unit_correlations(solution))
    3
    """
    if _checked(solution).model.machine.wiring != "full":
        raise CapacitasError(
            "Correlations need several units that read the same inputs. Use a model with wiring='full'."
        )
    directions = _directions(solution)
    correlations: Floats = (directions @ directions.T)[np.triu_indices(len(directions), 1)]
    return correlations


def overlaps(solutions: Iterable[Solution]) -> Overlaps:
    """How alike several solutions of one pattern set are, as cosines between their units' weights.

    Swapping units can leave a machine's answers unchanged, so two solutions are first aligned to make the
    sum of the matched cosines q largest. With full wiring, units that the output treats alike may trade
    places. The units of a parity machine are matched by |q|, and then an even number of them change sign.

    Parameters
    ----------
    solutions
        Two or more solutions of one model.

    Returns
    -------
    Overlaps
        The cosines `q` of matched units and `D` of the others.

    References
    ----------
    Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), Eq. 44–47.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).standard_normal((40, 30)), [1, -1] * 20
    >>> solutions = [cap.learn(cap.Committee(3), X, y, seed=seed) for seed in range(3)]
    >>> bool((cap.overlaps(solutions).q <= 1).all())
    True
    """
    given = [_checked(one) for one in (solutions if isinstance(solutions, Iterable) else [solutions])]
    if len(given) < 2:
        raise CapacitasError(
            f"Overlaps need at least two solutions, not {len(given)}. Learn the same patterns again with "
            "another seed and a learner that starts at random, such as ALA(start='gaussian')."
        )
    machine = given[0].model.machine
    if isinstance(machine, SmoothMachine):
        raise CapacitasError("Overlaps align solutions by the symmetries of sign units, so they need those.")
    if any(one.model.machine != machine or one.weights.shape != given[0].weights.shape for one in given):
        raise CapacitasError("Overlaps need solutions of one model with one number of inputs.")
    full, signed = machine.wiring == "full", isinstance(machine.output, Product)
    alike = full and _interchangeable(machine)
    matched, unmatched = [], []
    for first, second in combinations(map(_directions, given), 2):
        if full:
            likeness = first @ second.T
            likeness = np.where(alike, np.abs(likeness) if signed else likeness, -np.inf)
            second = second[linear_sum_assignment(likeness, maximize=True)[1]]
        if signed:
            second = second * _even_flips(np.vecdot(first, second))[:, None]
        matched.append(np.vecdot(first, second))
        unmatched.append((first @ second.T)[~np.eye(len(first), dtype=bool)] if full else np.empty(0))
    return Overlaps(np.array(matched), np.array(unmatched))


def distribution(
    samples: ArrayLike | list[Array], bins: int = 40, limits: tuple[float, float] | None = None
) -> Distribution:
    """The histogram of an observable, as a density over all values, including those outside `limits`.

    Given a list with an array for each pattern set, the errors come from the scatter between the sets.
    Given one array, they are those of independent values.

    Parameters
    ----------
    samples
        The values.
    bins
        The number of bins.
    limits
        The lowest and the highest edge.

    Returns
    -------
    Distribution
        The `edges`, and each bin's `density` and `error`.

    Examples
    --------
    >>> cap.distribution(np.array([0.2, 0.8]), bins=2, limits=(0, 1)).edges.tolist()
    [0.0, 0.5, 1.0]
    """
    bins = checked("bins", bins, Points)
    limits = checked("limits", limits, tuple[float, float] | None)
    if limits and limits[0] >= limits[1]:
        raise CapacitasError(f"limits must go from low to high, not {limits}.")
    sets = sample_sets(samples)
    edges = np.histogram_bin_edges(np.concatenate(sets), bins, limits).astype(np.float64)
    counts, sizes = np.array([np.histogram(one, edges)[0] for one in sets]), np.array([*map(len, sets)])
    share = counts.sum(axis=0) / sizes.sum()
    if len(sets) > 1:
        scatter = (counts - share * sizes[:, None]).var(axis=0, ddof=1)
        variance = len(sets) * scatter / sizes.sum() ** 2
    else:
        variance = share * (1 - share) / sizes.sum()
    return Distribution(edges, share / np.diff(edges), np.sqrt(variance) / np.diff(edges))


def sample_sets(samples: ArrayLike | list[Array]) -> list[Array]:
    """The finite values of one array, or of each array in a list, flattened."""
    sets: list[ArrayLike] = [samples]
    if isinstance(samples, list | tuple) and samples and np.ndim(samples[0]):
        sets = list(samples)
    return [finite_matrix(numeric(one, "samples").reshape(-1, 1), "samples")[:, 0] for one in sets]


def _checked(solution: object) -> Solution:
    if not isinstance(solution, Solution):
        raise CapacitasError(f"This needs a Solution, as learn returns, not a {type(solution).__name__}.")
    return solution


def _norms(solution: Solution) -> Floats:
    """The length of each unit's weights, or 1 for a unit that was never trained."""
    norms = np.linalg.norm(solution.weights, axis=1)
    return np.where(norms > 0, norms, 1.0)


def _directions(solution: Solution) -> Floats:
    return solution.weights / _norms(solution)[:, None]


def _interchangeable(machine: Machine) -> Array | bool:
    """Which pairs of units can trade places without changing the output."""
    output, units = machine.output, range(machine.hidden)
    if isinstance(output, Product):
        return True
    if isinstance(output, Vote):
        return np.equal.outer(output.weights, output.weights)
    table = output.table.reshape((2,) * machine.hidden)
    return np.array([[np.array_equal(table, table.swapaxes(k, m)) for m in units] for k in units])


def _even_flips(cosines: Floats) -> Floats:
    """The signs, an even number of them negative, that make the sum of the cosines largest."""
    signs = np.where(cosines < 0, -1.0, 1.0)
    signs[np.abs(cosines).argmin()] *= signs.prod()
    return signs
