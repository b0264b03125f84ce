import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import capacitas as cap
from capacitas.feedforward.observables import (
    distribution,
    embedding_strengths,
    local_fields,
    overlaps,
    unit_correlations,
)
from capacitas.plots import observables as plots
from capacitas.plots.style import panels

TREE, FULL = cap.Committee(hidden=3), cap.Committee(hidden=3, wiring="full")


def random_set(count, size, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((count, size)), rng.choice([-1, 1], count)


def with_weights(model, weights):
    return replace(
        cap.learn(TREE, *random_set(2, 3), "ala"), model=model, weights=np.array(weights, dtype=float)
    )


def test_strengths_and_fields_are_linked_by_the_correlation_matrix():
    X, y = random_set(100, 30)
    solution = cap.learn(FULL, X, y, "ala")
    fields = local_fields(solution, X, y > 0)
    np.testing.assert_allclose(
        np.outer(y, y) * (X @ X.T) / 30 @ embedding_strengths(solution), fields, atol=1e-4
    )
    assert (np.median(fields, axis=1) > 0).all()


def test_correlations_are_cosines():
    solution = with_weights(FULL, [[2, 0], [-3, 3], [0, 5]])
    np.testing.assert_allclose(unit_correlations(solution), [-(0.5**0.5), 0, 0.5**0.5])


def test_ala_near_capacity_leaves_half_the_strengths_zero_and_anticorrelated_units():
    """The standard errors are 0.001 and 0.003, far inside the windows."""
    solutions = [cap.learn(FULL, *random_set(400, 63, seed), "ala") for seed in range(60)]
    assert np.mean([embedding_strengths(one) == 0 for one in solutions]) == pytest.approx(0.5, abs=0.03)
    assert np.mean([unit_correlations(one) for one in solutions]) == pytest.approx(-0.39, abs=0.03)


def symmetries(model):
    """Every permutation of the units, with signs, that leaves the output as it is. Only parity may flip."""
    hidden, output = model.hidden, model.machine.output
    states = np.array(list(itertools.product((-1, 1), repeat=hidden)))
    orders = itertools.permutations(range(hidden)) if model.wiring == "full" else [range(hidden)]
    for order, signs in itertools.product(orders, states if isinstance(model, cap.Parity) else states[-1:]):
        if (output(states[:, list(order)] * signs) == output(states)).all():
            yield list(order), signs[:, None]


@pytest.mark.parametrize(
    "model",
    [
        TREE,
        cap.Committee(hidden=5, wiring="full"),
        cap.Committee(hidden=5, wiring="full", votes=(2, 1, 2, 1, 1)),
        cap.BooleanMachine(hidden=3, wiring="full", function=lambda s: max(min(s[0], s[2]), s[1])),
        cap.Parity(hidden=3),
        cap.Parity(hidden=4, wiring="full"),
    ],
    ids=str,
)
def test_overlaps_are_the_largest_over_all_symmetries(model):
    weights = np.random.default_rng(0).standard_normal((8, model.hidden, 10))
    found = overlaps(with_weights(model, one) for one in weights)
    directions = weights / np.linalg.norm(weights, axis=2, keepdims=True)
    allowed, apart = list(symmetries(model)), ~np.eye(model.hidden, dtype=bool)
    for pair, (first, second) in enumerate(itertools.combinations(directions, 2)):
        choices = [first @ (second[order] * signs).T for order, signs in allowed]
        if isinstance(model, cap.Parity):
            most = max(np.abs(choice).trace() for choice in choices)
            choices = [choice for choice in choices if np.abs(choice).trace() > most - 1e-12]
        best = max(choices, key=np.trace)
        np.testing.assert_allclose(found.q[pair], best.diagonal())
        np.testing.assert_allclose(found.D[pair], best[apart] if model.wiring == "full" else [])
    assert len(found.q) == math.comb(8, 2)


def test_a_distribution_and_its_errors_match_a_known_density():
    """The mean of 40 squared standard scores leaves this window under once in 10,000."""
    sets = np.random.default_rng(0).standard_normal((200, 500))
    for samples in (sets, list(sets)):
        found = distribution(samples, 40, (-2, 2))
        scores = (found.density - np.diff(norm.cdf(found.edges)) / 0.1) / found.error
        assert 0.3 < np.mean(scores**2) < 2.2


def test_errors_grow_when_the_values_of_a_set_move_together():
    sets = np.random.default_rng(0).standard_normal((200, 1)).repeat(100, axis=1)
    ratio = distribution(list(sets), 4, (-1, 1)).error / distribution(sets, 4, (-1, 1)).error
    np.testing.assert_allclose(ratio, 10, rtol=0.01)


def test_plots_draw_the_densities_on_the_given_axes():
    X, y = random_set(100, 30)
    solutions = [cap.learn(FULL, X, y, "ala:start=gaussian", seed=seed) for seed in range(3)]
    first = cap.learn(FULL, X, y, "ala")
    zeros = np.mean(first.embedding == 0)
    cases = [
        (plots.plot_local_fields, local_fields(first, X, y), [1]),
        (plots.plot_embedding_strengths, embedding_strengths(first), [1 - zeros]),
        (plots.plot_unit_correlations, [unit_correlations(one) for one in solutions], [1]),
        (plots.plot_overlaps, overlaps(solutions), [1, 1]),
    ]
    for ax, (plot, values, areas) in zip(panels(4)[1], cases, strict=True):
        assert plot(values, ax=ax, label="mine") is ax
        curves = [container.lines[0].get_xydata() for container in ax.containers]
        assert [xy[:, 1].sum() * (xy[1, 0] - xy[0, 0]) for xy in curves] == pytest.approx(areas, abs=0.01)
        assert ax.get_xlabel()
        assert "mine" in ax.get_legend().get_texts()[0].get_text()


def test_what_cannot_be_observed_is_refused():
    X, y = random_set(20, 30)
    tree, full = cap.learn(TREE, X, y, "sequential"), cap.learn(FULL, X, y, "ala")
    for call, cause in (
        (lambda: embedding_strengths(tree), "ala and lla"),
        (lambda: unit_correlations(tree), "wiring='full'"),
        (lambda: unit_correlations(full.weights), "needs a Solution"),
        (lambda: local_fields(tree, X, y[1:]), "one label for each of 20"),
        (lambda: overlaps(full), "at least two"),
        (lambda: overlaps([tree, full]), "one model"),
        (lambda: distribution([]), "empty"),
        (lambda: distribution([1, np.nan]), "NaN"),
        (lambda: distribution([1, 2], bins=0), "bins"),
        (lambda: distribution([1, 2], limits=(1, 0)), "low to high"),
        (lambda: plots.plot_local_fields([1, 2], bins=0), "bins"),
        (lambda: plots.plot_overlaps([full]), "what overlaps returns"),
    ):
        with pytest.raises(cap.CapacitasError, match=cause):
            call()
