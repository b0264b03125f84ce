"""Sparse codes: the optimal threshold, winners, the Willshaw rule, and hits and false alarms."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import capacitas as cap
from capacitas.attractor import theory
from capacitas.attractor.task import RecallTask

OPTIMAL, WILLSHAW = cap.Hopfield(rule="covariance", threshold="optimal"), cap.Hopfield(rule="willshaw")
ALONE = {"seed": 0, "workers": 1, "progress": False}


def sparse(count, size, active, seed=0):
    return cap.Patterns(coding_level=active / size).memories(np.random.default_rng(seed), count, size) > 0


def switches(patterns):
    values = patterns.astype(np.float32)
    return (values.T @ values > 0) & ~np.eye(patterns.shape[1], dtype=bool)


def test_no_other_threshold_stores_more_than_the_optimal_one():
    code = cap.Patterns(coding_level=0.02)
    best = cap.predict(OPTIMAL, patterns=code)
    others = [
        cap.predict(cap.Hopfield(rule="covariance", threshold=threshold), patterns=code).alpha
        for threshold in (0, best.threshold - 0.01, best.threshold + 0.01)
    ]
    assert others[0] == pytest.approx(1.19, abs=0.005)
    assert max(others) < best.alpha < 2
    mirrored = cap.predict(OPTIMAL, patterns=cap.Patterns(coding_level=0.98))
    assert (mirrored.alpha, -mirrored.threshold) == pytest.approx((best.alpha, best.threshold))
    assert cap.predict(OPTIMAL).alpha == cap.predict(cap.Hopfield()).alpha


def test_a_memory_takes_the_optimal_threshold_for_its_own_patterns():
    patterns = sparse(30, 200, 20)
    shift = (
        cap.store(OPTIMAL, patterns).thresholds - cap.store(cap.Hopfield("covariance"), patterns).thresholds
    )
    assert shift == pytest.approx(cap.predict(OPTIMAL, patterns=cap.Patterns(coding_level=0.1)).threshold)


@pytest.mark.slow
@pytest.mark.parametrize("level", [0.1, 0.02])
def test_measurement_is_near_theory_at_the_optimal_threshold(level):
    code = cap.Patterns(coding_level=level)
    measured = cap.measure(OPTIMAL, patterns=code, max_trials=60, **ALONE)
    assert measured.alpha == pytest.approx(cap.predict(OPTIMAL, patterns=code).alpha, rel=0.35)


def test_bits_a_synapse():
    assert cap.predict(cap.Hopfield()).bits_per_synapse == pytest.approx(0.1381865, abs=1e-6)
    task = RecallTask(WILLSHAW, WILLSHAW.ensemble(cap.Patterns(coding_level=0.012)))
    exact = 2500 * math.log2(math.comb(500, 6)) / 500**2
    assert task.figures(500, 2500) == {"bits_per_synapse": pytest.approx(exact)}
    assert RecallTask(cap.DenseMemory(), cap.Patterns(kind="binary")).figures(50, 100) == {}


def test_winners_are_the_most_excited_neurons():
    patterns, cues = sparse(40, 120, 12), sparse(10, 120, 30, seed=1)
    memory = cap.store(cap.Hopfield("covariance", noise=0.1, dynamics="winners:steps=1"), patterns, seed=0)
    fields = (2 * cues - 1) @ memory.weights.T - memory.thresholds
    for options, active in [(None, 12), ("winners:steps=1,active=5", 5)]:
        expected = fields >= np.sort(fields)[:, -active, None]
        assert (memory.recall(cues, dynamics=options).states == expected).all()
    with pytest.raises(cap.CapacitasError, match="more than the 120"):
        memory.recall(cues, dynamics="winners:active=121")


@pytest.mark.parametrize(
    "model", [OPTIMAL, WILLSHAW, cap.Hopfield("covariance", dynamics="winners")], ids=str
)
@pytest.mark.parametrize("clamp", [True, False])
def test_a_half_hidden_sparse_pattern_comes_back(model, clamp):
    patterns = sparse(100, 600, 24)
    result = cap.store(model, patterns).recall(patterns[:20], known=np.arange(600) < 300, clamp=clamp, seed=0)
    assert (result.states == patterns[:20]).all()


@pytest.mark.parametrize(("size", "active"), [(70, 5), (300, 9), (700, 300)])
def test_willshaw_is_its_plain_statement(size, active):
    patterns = sparse(2 if active > 100 else 150, size, active)
    cues = np.vstack(
        [patterns[:2], sparse(4, size, active, seed=1), patterns[:2] & (np.arange(size) % 2 == 0)]
    )
    memory, weights = cap.store(WILLSHAW, patterns), switches(patterns)
    assert (memory.weights == weights).all()
    sums = cues.astype(float) @ (weights | np.eye(size, dtype=bool))
    strict = sums == cues.sum(axis=1, keepdims=True)
    assert (memory.recall(cues, dynamics="sync:steps=1").states == strict).all()
    winners = sums >= np.sort(sums)[:, -active, None]
    assert (memory.recall(cues, dynamics="winners:steps=1").states == winners).all()
    unjoined = [(~weights[np.ix_(cue, cue)]).sum() - cue.sum() for cue in cues]
    assert (2 * memory.energy(cues) == unjoined).all()


def test_willshaw_recalls_patterns_of_unequal_activity():
    patterns = np.vstack([sparse(10, 400, 8), sparse(10, 400, 16, seed=1)])
    memory = cap.store(WILLSHAW, patterns)
    assert memory.stable().all()
    assert (memory.recall(patterns | np.eye(20, 400, dtype=bool)).states == patterns).all()


def test_willshaw_false_alarms_against_enumeration_and_the_reference():
    subsets = [set(subset) for subset in itertools.combinations(range(6), 2)]
    fired = sum(all({0, j} in others for j in (1, 2)) for others in itertools.product(subsets, repeat=3))
    assert theory.willshaw_false_alarms(6, 2, 4) == pytest.approx(
        float(4 * Fraction(fired, 15**3)), rel=1e-14
    )
    assert theory.willshaw_false_alarms(500, 6, 2500) == pytest.approx(
        0.19723741, abs=1e-7
    )  # exact fractions
    assert theory.willshaw_false_alarms(2000, 200, 2) < 1e-40  # terms of 1e58 cancel


def test_willshaw_false_alarms_against_simulation():
    """Networks vary by about 0.011, so 0.02 is five standard errors of the mean of eight."""
    alarms = []
    for seed in range(8):
        patterns = sparse(2500, 500, 6, seed)
        result = cap.store(WILLSHAW, patterns).recall(patterns, dynamics="winners:steps=1")
        result = result.against(np.arange(2500))
        assert (result.hits == 6).all()
        alarms.append(result.false_alarms.mean())
    assert np.mean(alarms) == pytest.approx(0.1972, abs=0.02)


def test_about_half_of_the_patterns_are_stable_at_the_willshaw_capacity():
    prediction = cap.predict(WILLSHAW, patterns=cap.Patterns(coding_level=0.01), size=1000)
    memory = cap.store(WILLSHAW, sparse(round(prediction.count), 1000, 10))
    assert memory.stable().mean() == pytest.approx(0.5, abs=0.1)
    assert memory.weights.mean() == pytest.approx(prediction.filled, abs=0.005)


def test_hits_and_false_alarms_of_one_cue():
    patterns = np.eye(3, dtype=int).repeat(4, axis=1)
    cue = [0, 0, 0, 0, 1, 1, 1, 0, 1, 0, 0, 0]
    result = cap.store(WILLSHAW, patterns).recall(cue, known=np.ones(12, bool))
    assert (result.nearest, result.hits, result.false_alarms) == (1, 3, 1)
    assert (result.against(2).hits, result.against(2).false_alarms) == (1, 3)
    with pytest.raises(cap.CapacitasError, match="from 0 to 2"):
        result.against(3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threshold": "optimal"}, "covariance rule"),
        ({"rule": "covariance", "threshold": "optimal", "dynamics": "winners"}, "own threshold"),
        ({"rule": "willshaw", "threshold": -1}, "own threshold"),
        ({"rule": "willshaw", "connectivity": 0.5}, "leave out connectivity"),
        ({"rule": "willshaw", "dynamics": "mean-field"}, "on or off"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(cap.CapacitasError, match=cause):
        cap.Hopfield(**options)


def test_no_theory_answers_for_another_network():
    code = cap.Patterns(coding_level=0.02)
    for model in (cap.Hopfield("covariance", dynamics="winners"), cap.Hopfield("willshaw", stuck=0.01)):
        assert cap.levels(model, patterns=code, size=500) == []
    assert cap.levels(WILLSHAW, patterns=code) == []
