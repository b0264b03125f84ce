"""Two or more steps of symmetry breaking, and their limit."""

import itertools
import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import special
from scipy.stats import norm, qmc

import capacitas as cap
from capacitas.core import theory as core
from capacitas.feedforward import theory
from capacitas.feedforward.theory import wide
from capacitas.feedforward.theory.goal import goal_of
from capacitas.feedforward.theory.tree import averages, broken
from capacitas.feedforward.theory.tree.averages.recursion import Fineness, Steps
from capacitas.feedforward.theory.tree.steps import Landscape
from capacitas.numerics import grids
from capacitas.numerics.differences import gradient

ENTRIES = json.loads((Path(__file__).parents[2] / "data" / "breaking.json").read_text())
MODELS = {
    r"tree_K3(?:_margin_(.*))?": lambda margin: cap.Committee(3, margin=float(margin or 0)),
    r"margin_(.*)": lambda margin: cap.Perceptron(float(margin)),
    r"wide_(.*)": cap.WideCommittee,
    r"zero_K(.*)": lambda hidden: cap.Committee(int(hidden)),
}
LEVELS = {"2rsb_": "2rsb", "3rsb_": "3rsb", "full_rsb_": "full-rsb", "one_step_at_q0_": "zero-overlap"}
FINE = Fineness(5.8, 0.7, 54)
UNEQUAL = cap.BooleanMachine(3, lambda s: s[0] * max(s[1:]))


def goal(model):
    return goal_of(core.Problem(model, cap.Patterns()))


def steps_at(overlaps, c, v=(1,)):
    gaps = np.diff(np.atleast_2d(overlaps), prepend=0, append=1)
    return Steps(gaps, np.array(c, float), np.array(v, float))


def load(landscape, steps):
    point = landscape.pack(steps)
    return math.exp(landscape.fitted(point, FINE)(point, False)[0])


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["id"])
def test_reference_value(entry):
    [(level, rest)] = [
        (LEVELS[key], entry["id"][len(key) :]) for key in LEVELS if entry["id"].startswith(key)
    ]
    [model] = [build(found[1]) for key, build in MODELS.items() if (found := re.fullmatch(key, rest))]
    prediction = cap.predict(model, level)
    assert prediction.alpha == pytest.approx(entry["value"], abs=entry["tolerance"])
    assert prediction.error < entry["tolerance"]


def sampled_load(inner, overlaps, c, outer, scramble):
    """The two-step formula for three units, with Sobol points for the middle average and no grid."""
    (q0, q1), (c1, c2) = overlaps, c
    t = 1.4 * norm.ppf(qmc.Sobol(3, rng=scramble).random(2**11 if q0 else 2**13)).T
    weights = np.exp((1 / 1.4**2 - 1) * np.square(t).sum(axis=0) / 2)
    nodes, masses = special.roots_hermitenorm(outer)
    fields = math.sqrt(q0) * nodes[:, None] + math.sqrt(q1 - q0) * t[:, None]
    u, du = special.roots_sh_legendre(24)
    u, du = u * 7 / math.sqrt(c2), du * 7 / math.sqrt(c2) * np.exp(-49 * u**2 / 2)
    spread, y = math.sqrt(1 - q1), fields[..., None]
    tables = [norm.cdf(fields / spread), norm.cdf((y - u) / spread), norm.cdf((-u - y) / spread)]
    stiffness = 1 + c2 * spread**2
    edges = norm.cdf((np.r_[0, u] + y / stiffness) * math.sqrt(stiffness) / spread)
    repaired = np.exp(-c2 * y**2 / (2 * stiffness)) / math.sqrt(stiffness) * (edges[..., 1:] - edges[..., :1])
    # The weight of a unit at u, at −u, and anywhere above −u.
    tables += [norm.pdf(u, y, spread) * du, norm.pdf(-u, y, spread) * du, tables[0][..., None] + repaired]
    energy = 0.0
    for chosen in itertools.combinations_with_replacement(range(outer), 3):
        mass = len(set(itertools.permutations(chosen))) * np.prod(masses[list(chosen)] / masses.sum())
        if mass > 1e-7:
            within = inner(*([table[unit, node] for unit, node in enumerate(chosen)] for table in tables))
            energy += mass * math.log(np.average(within ** (c1 / c2), weights=weights)) / c1
    middle = 1 + c2 * (1 - q1)
    first = middle + c1 * (q1 - q0)
    return (q0 / first + math.log(first / middle) / c1 + math.log(middle) / c2) / (-2 * energy)


def predicted_and_sampled(model, inner, outer):
    found = cap.predict(model, "2rsb")
    overlaps = (found.q0 * (outer > 1), found.overlaps[1])
    loads = [sampled_load(inner, overlaps, found.parisi, outer, scramble) for scramble in range(8)]
    return found.alpha, np.mean(loads), 5 * np.std(loads, ddof=1) / math.sqrt(8)


def test_parity_at_two_steps_against_quasi_monte_carlo():
    """One step is not exact for parity. Five standard errors of eight sets: a false alarm once in 640."""

    def inner(on, above, below, at_plus, at_minus, _better):
        total = (1 + np.prod([2 * chance - 1 for chance in on], axis=0)) / 2
        for unit, one, two in ((0, 1, 2), (1, 0, 2), (2, 0, 1)):  # the unit nearest zero is flipped
            same = above[one] * above[two] + below[one] * below[two]
            opposite = above[one] * below[two] + below[one] * above[two]
            total += (at_minus[unit] * same + at_plus[unit] * opposite).sum(axis=1)
        return total

    alpha, sampled, error = predicted_and_sampled(cap.Parity(3), inner, 1)
    assert abs(alpha - sampled) < error < (cap.predict(cap.Parity(3), "1rsb").alpha - alpha) / 3


@pytest.mark.slow
def test_the_committee_at_two_steps_against_quasi_monte_carlo():
    """Five standard errors of eight sets: a false alarm once in 640."""

    def inner(on, _above, below, _at_plus, at_minus, better):
        total = on[0] * on[1] + (on[0] + on[1] - 2 * on[0] * on[1]) * on[2]
        for median, best, worst in itertools.permutations(range(3)):
            total += np.einsum("ij,ij,ij->i", at_minus[median], better[best], below[worst])
        return total

    alpha, sampled, error = predicted_and_sampled(cap.Committee(3), inner, 12)
    assert abs(alpha - sampled) < error < (cap.predict(cap.Committee(3), "1rsb").alpha - alpha) / 5


@pytest.mark.parametrize(
    "model",
    [cap.Perceptron(-0.7), cap.Committee(3, hidden_threshold=0.4), cap.Committee(4, output_threshold=1)],
    ids=str,
)
def test_equal_parisi_parameters_are_one_step(model):
    expected = theory.one_step_objective(model, 0.6, 15)
    found = load(Landscape(goal(model)), steps_at([0.6, 0.9, 0.98], [15, 15 + 1e-8, 15 + 2e-8]))
    assert found == pytest.approx(expected, rel=3e-6)


def test_equal_parisi_parameters_are_one_step_for_unequal_units():
    asked, q0, v = goal(UNEQUAL), np.array([0.6, 0.45]), np.array([2.0, 0.5])
    expected = broken._load(averages.ladder(asked)[-2](q0, 12 * v), np.array([1, 2]) / 3, q0, 12 * v)
    found = load(Landscape(asked), steps_at([[0.6, 0.95], [0.45, 0.9]], [12, 12 + 1e-8], v))
    assert found == pytest.approx(expected, rel=3e-6)


@pytest.mark.parametrize("model", [cap.Committee(3, margin=0.3), cap.Parity(2), cap.Parity(3)], ids=str)
def test_a_truth_table_gives_the_same_load_as_its_special_method(as_table, model):
    asked, steps = goal(model), steps_at([0.6, 0.94, 0.99], [15, 30, 80])
    assert load(Landscape(as_table(asked)), steps) == pytest.approx(load(Landscape(asked), steps), rel=3e-6)


@pytest.mark.parametrize(
    ("landscape", "steps"),
    [
        (Landscape(goal(cap.Committee(3, hidden_threshold=0.3))), steps_at([0.5, 0.9, 0.98], [9, 30, 70])),
        (Landscape(goal(UNEQUAL)), steps_at([[0.6, 0.95], [0.4, 0.9]], [12, 40], [2, 0.5])),
        (
            Landscape(goal(cap.Perceptron(-1)), wide.moments_of(cap.WideCommittee().activation)),
            steps_at([0.5, 0.9, 0.99], [9, 30, 400]),
        ),
    ],
)
def test_the_gradient_equals_differences(landscape, steps):
    point = landscape.pack(steps)
    function = landscape.fitted(point, Fineness(5, 1.1, 12))
    assert function(point)[1] == pytest.approx(gradient(lambda x: function(x, False)[0], point), abs=2e-6)


@pytest.mark.parametrize("axes", [1, 2, 5])
def test_a_symmetric_contraction_equals_the_plain_one(axes):
    def packed(grid):
        places = sorted(
            itertools.combinations_with_replacement(range(len(grid)), axes), key=lambda p: p[::-1]
        )
        return np.array([grid[place] for place in places])

    rng = np.random.default_rng(0)
    grid, matrix = rng.random((4,) * axes), rng.random((3, 4))
    grid = sum(grid.transpose(order) for order in itertools.permutations(range(axes)))
    expected = packed(grids.contract(grid, [matrix] * axes))
    assert grids.contract_symmetric(packed(grid), matrix, axes) == pytest.approx(expected)
    assert packed(grid) @ grids.multisets_of(4, axes).orderings == pytest.approx(grid.sum())


@pytest.mark.parametrize(
    "model",
    [
        cap.Perceptron(-1.5),
        pytest.param(cap.WideCommittee("quadratic", 0.5), marks=pytest.mark.slow),
        pytest.param(cap.Perceptron(-3), marks=pytest.mark.slow),
        pytest.param(cap.Committee(3), marks=pytest.mark.slow),
        pytest.param(cap.Parity(2), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_steps_fall_and_the_error_of_the_limit_covers_two_more(model):
    limit = cap.predict(model, "full-rsb")
    used = len(limit.overlaps)
    found = [cap.predict(model, f"{steps}rsb") for steps in (1, 2, 3, used, used + 2)]
    assert all(a.alpha - a.error > b.alpha + b.error for a, b in itertools.pairwise(found))
    assert len(found[-1].overlaps) == used + 2
    assert (
        0
        < found[-1].alpha - limit.alpha
        < limit.error
        < (2e-4 if model == cap.Parity(2) else 1e-4) * limit.alpha
    )
    assert (np.diff([limit.overlaps, limit.parisi]) > 0).all()


@pytest.mark.parametrize("margin", [0, 0.8])
def test_steps_change_nothing_where_symmetry_is_exact(margin):
    exact = cap.predict(cap.Perceptron(margin))
    assert cap.levels(cap.Perceptron(margin)) == ["rs", "bound"]
    linear = cap.WideCommittee(lambda h: 3 * h + 1, margin)
    assert [cap.predict(linear, level).alpha for level in ("3rsb", "full-rsb")] == pytest.approx(
        [exact.alpha] * 2
    )
    for overlaps, c in [((0.5, 0.9), (0.1, 0.3)), ((0.99, 0.999), (2, 8)), ((0.9, 0.97, 0.999), (1, 3, 30))]:
        assert exact.alpha < load(Landscape(goal(cap.Perceptron(margin))), steps_at(overlaps, c))


@pytest.mark.parametrize("level", ["rs", "1rsb", "3rsb"])
def test_a_wide_tree_of_linear_units_is_the_perceptron_with_its_margin(level):
    found = cap.predict(cap.WideCommittee(lambda h: 3 * h + 1, margin=-0.8), level)
    assert found.alpha == pytest.approx(cap.predict(cap.Perceptron(-0.8), level).alpha, rel=1e-7)


def test_the_margin_of_a_wide_tree_against_sampled_repairs():
    """1/α is the mean squared move of 2000 fields to the margin. Five standard errors, and 1% for K."""
    fields = np.random.default_rng(0).standard_normal((4000, 2000))
    deviation = math.sqrt(2000 * (1 - 1 / math.pi) / 2)
    shortfall = 1.5 * deviation - (np.maximum(fields, 0) - norm.pdf(0)).sum(axis=1)
    costs = np.maximum(shortfall, 0) ** 2 / (fields > 0).sum(axis=1)
    expected = 1 / cap.predict(cap.WideCommittee("relu", margin=1.5), "rs").alpha
    assert abs(costs.mean() - expected) < 5 * costs.std() / math.sqrt(4000) + 0.01 * expected


def test_a_callers_kinked_activation_has_the_limit_of_its_closed_form():
    own, named = (cap.predict(cap.WideCommittee(curve)) for curve in (lambda h: np.maximum(h, 0), "relu"))
    assert abs(own.alpha - named.alpha) < own.error < 1e-4


@pytest.mark.parametrize(
    ("build", "values"),
    [
        (cap.Perceptron, np.linspace(-2.2, -1.2, 6)),
        pytest.param(lambda x: cap.Committee(3, margin=x), np.linspace(-1, 0.8, 7), marks=pytest.mark.slow),
        pytest.param(
            lambda x: cap.Committee(3, hidden_threshold=x), np.linspace(0.4, 0.8, 6), marks=pytest.mark.slow
        ),
    ],
)
def test_the_gain_over_one_step_is_smooth_in_a_sweep(build, values):
    """A false minimum would show as a spike in a curve that a quartic otherwise follows."""
    one, three = (
        np.array([cap.predict(build(x), level).alpha for x in values]) for level in ("1rsb", "3rsb")
    )
    gains = np.log(1 - three / one)
    assert np.abs(np.polynomial.Polynomial.fit(values, gains, 4)(values) - gains).max() < 0.01


@pytest.mark.parametrize(("margin", "gap"), [(-1, False), (-2.5, True)])
def test_a_gap_is_reported_where_three_more_steps_leave_it_open(margin, gap):
    limit, deeper = (cap.predict(cap.Perceptron(margin), level) for level in ("full-rsb", "10rsb"))
    narrowing = np.diff(deeper.overlaps)[0] / np.diff(limit.overlaps)[0]
    assert limit.gap is gap
    assert narrowing > 0.99 if gap else narrowing < 0.85


@pytest.mark.slow
def test_five_and_seven_units_gain_a_little_from_a_second_step():
    five, seven = (cap.predict(cap.Committee(hidden), "2rsb") for hidden in (5, 7))
    assert five.alpha == pytest.approx(3.604, abs=0.003)  # from a coarse product grid, near the minimum
    assert 0.99 < seven.alpha / cap.predict(cap.Committee(7), "1rsb").alpha < 0.999
    assert max(five.error, seven.error) < 1e-4


@pytest.mark.slow
def test_unequal_units_have_their_own_overlaps():
    two, one = (cap.predict(UNEQUAL, level) for level in ("2rsb", "1rsb"))
    assert two.alpha + 100 * two.error < one.alpha
    assert two.q0[0] != two.q0[1] == two.q0[2]
    assert len(two.plot(Figure().subplots()).lines) == 3


def test_the_default_is_the_best_quick_level_and_names_a_slow_one():
    three, five = cap.predict(cap.Committee(3)), cap.predict(cap.Committee(5))
    assert (three.level, three.q0, three.c) == ("full-rsb", three.overlaps[0], three.parisi[0])
    assert cap.levels(cap.Committee(3)) == ["full-rsb", "1rsb", "rs", "bound"]
    assert (five.level, "'full-rsb' is slow" in five.note, "slow" in three.note) == ("2rsb", True, False)
    assert cap.levels(cap.Committee(7)) == ["2rsb", "1rsb", "rs", "bound"]
    assert cap.levels(cap.Committee(7), quick=True) == ["1rsb", "rs", "bound"]


def test_a_long_search_shows_progress_on_standard_error(monkeypatch, capsys):
    cap.predict(cap.Perceptron(-1), "2rsb")
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(core, "_SLOW_SECONDS", -1)
    cap.predict(cap.Perceptron(-1), "2rsb")
    shown = capsys.readouterr()
    assert not shown.out and "2 steps: alpha = 12.2872" in shown.err


def test_the_plot_holds_the_order_parameters():
    found = cap.predict(cap.Perceptron(-1), "3rsb")
    [line] = found.plot(Figure().subplots()).lines
    assert line.get_xydata()[:-1].T.tolist() == [list(found.overlaps), list(found.parisi)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cap.predict(cap.Committee(3), "11rsb"), "Known:.*10rsb"),
        (lambda: cap.predict(cap.Committee(3), ["rs"]), "Unknown level"),
        (lambda: cap.predict(cap.Committee(7), "full-rsb"), "up to 5 at more.*2rsb"),
        (lambda: cap.predict(cap.Committee(9), "2rsb"), "up to 7"),
        (lambda: cap.predict(cap.Committee(5, margin=1.5), "2rsb"), "up to 1 together"),
        (lambda: cap.predict(cap.Parity(4), "2rsb"), "up to 3"),
        (lambda: cap.predict(cap.Perceptron(), "full-rsb"), "exact"),
        (lambda: cap.predict(cap.Perceptron(-1), "2rsb", patterns=cap.Patterns(None, 0.3, 0.3)), "unbiased"),
        (lambda: cap.predict(cap.WideCommittee(margin=-9), "2rsb"), "from −8"),
        (lambda: cap.predict(cap.WideCommittee(margin=-40), "rs"), "−30"),
        (lambda: cap.predict(cap.Parity(3), "zero-overlap"), "plain majority"),
        (lambda: cap.predict(cap.Committee(3), "rs").plot(), "no overlaps"),
        (lambda: cap.order_parameters(cap.Committee(3), 2, "2rsb"), "Levels that do: 1rsb, rs"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(cap.CapacitasError, match=message):
        call()
