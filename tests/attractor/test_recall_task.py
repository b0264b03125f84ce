"""The recall trial, and capacities simulated independently of this library."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

import capacitas as cap
from capacitas.attractor.dynamics.mean_field import MeanField
from capacitas.attractor.task import RecallTask
from capacitas.core.patterns import Dataset

REFERENCES = json.loads((Path(__file__).parents[1] / "data" / "attractor_simulated.json").read_text())
NEURONS = {
    "cap_hebb_sign_main": "sign",
    "cap_eq3_main": "dendritic",
    "cap_eq3_b0.6_main": "dendritic:b=0.6",
    "cap_cutoff_main": "cut-off",
    "cap_morita_main": "morita",
    "cap_nagumo_main": "nagumo",
}
PLAIN = cap.Hopfield()


def references(prefix):
    chosen = [entry for entry in REFERENCES if entry["id"].startswith(prefix)]
    return pytest.mark.parametrize("entry", chosen, ids=lambda entry: entry["id"])


def task(model=PLAIN, patterns=None, data=None, **options):
    return RecallTask(model, model.ensemble(patterns), None if data is None else Dataset(data), **options)


def success(task, size, count, networks):
    rng = np.random.default_rng(count)
    return np.mean([task.trial(size, count, rng) for _ in range(networks)])


def assert_capacity(task, size, value, tolerance, networks):
    """The 50% point is within the tolerance if success is over a half at one end and under at the other."""
    below, above = (success(task, size, round(size * (value + d)), networks) for d in (-tolerance, tolerance))
    assert below > 0.5 > above


@pytest.mark.parametrize(
    ("model", "size"),
    [
        *(
            (cap.Hopfield(rule=rule), 120)
            for rule in ("hebb", "covariance", "pseudo-inverse", "storkey", "max-margin")
        ),
        (cap.Hopfield(neuron="dendritic"), 120),
        (cap.Hopfield(neuron="tanh", temperature=0.3), 120),
        (cap.DenseMemory(3), 60),
        (cap.DenseMemory(5), 20),
        (cap.DenseMemory("exponential"), 20),
    ],
    ids=str,
)
def test_the_search_starts_near_the_capacity(model, size):
    start = task(model).reach(size).start
    assert success(task(model), size, start // 3, 4) > 0.5 > success(task(model), size, 3 * start, 2)


def test_a_faded_state_is_no_recall():
    assert success(task(cap.Hopfield(neuron="tanh", temperature=1.2)), 100, 1, 1) == 0


def test_labels_and_rivals():
    dendritic = task(cap.Hopfield(neuron="dendritic"), flip=0.2)
    assert [each.label for each in (dendritic, *dendritic.rivals())] == [
        "dendritic neuron",
        "Hebb rule, sign neuron",
    ]
    assert dendritic.rivals() == [task(flip=0.2)]
    assert task().rivals() == task(cap.DenseMemory()).rivals() == []
    assert (
        task(cap.Hopfield(synapse="nmda:curvature=0.5", noise=1)).label
        == "nmda synapse (curvature=0.5), noise 1"
    )


@pytest.mark.parametrize(
    ("options", "size", "cause"),
    [
        ({"flip": 0.05}, 1000, "does nothing"),
        ({"flip": 0.06}, 20, "flips 1 bits"),
        ({"flip": 0.1}, 4, "flips 0 bits"),
        ({"flip": 0.5}, 100, "less than 0.5"),
        ({"data": np.arange(12).reshape(3, 4)}, 4, "two-valued"),
        ({"model": cap.DenseMemory("exponential")}, 200, "GB of memory"),
        ({}, 1, "at least 2"),
    ],
)
def test_refusals(options, size, cause):
    with pytest.raises(cap.CapacitasError, match=cause):
        task(**options).reach(size)


def test_stability_can_be_tested_without_flips():
    stability = task(flip=0, min_overlap=1)
    assert stability.reach(100).start > 1
    assert success(stability, 100, 3, 3) == 1 > success(stability, 100, 30, 3)


def test_a_callers_patterns():
    digits = load_digits().data[:200] >= 8
    hebb, projector = task(data=digits), task(cap.Hopfield(rule="pseudo-inverse"), data=digits)
    assert (hebb.reach(64).most, hebb.data_rank()) == (200, np.linalg.matrix_rank(2 * digits - 1))
    assert success(hebb, 64, 8, 10) < 0.2 < 0.8 < success(projector, 64, 8, 10)


@pytest.mark.slow
@references("cap_")
def test_capacity_of_each_neuron(entry):
    """Success at either end is about four standard errors or more from a half: false alarms < 1e-3."""
    neuron = NEURONS[entry["id"]]
    trial = task(cap.Hopfield(neuron=neuron), flip=0.05, min_overlap=0.95)
    assert_capacity(trial, 1000, entry["value"], entry["tolerance"], 60 if neuron == "sign" else 5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("neuron", "flip", "least"), [("dendritic", 0.05, 390), ("ramp", 0.05, 450), ("ramp", 0.2, 350)]
)
def test_least_capacity(neuron, flip, least):
    assert success(task(cap.Hopfield(neuron=neuron), flip=flip, min_overlap=0.95), 1000, least, 8) > 0.5


@pytest.mark.slow
@references("simsyn_")
def test_capacity_of_each_synapse(entry):
    """Success at either end is about four standard errors or more from a half: false alarms < 1e-3."""
    given = entry["parameters"]
    model = {
        "hebb": lambda _: PLAIN,
        "dilute": lambda share: cap.Hopfield(connectivity=share),
        "nmda": lambda curvature: cap.Hopfield(synapse=cap.NMDA(curvature=curvature)),
        "sign": lambda _: cap.Hopfield(synapse="clipped"),
        "three": lambda threshold: cap.Hopfield(synapse=cap.ThreeState(threshold)),
    }[given["kind"]](given["parameter"])
    trial = task(model, flip=0, min_overlap=given["overlap_threshold"])
    assert_capacity(trial, given["N"], entry["value"], entry["tolerance"], 100_000 // given["N"])


@pytest.mark.slow
@references("fig7_recall")
def test_recall_experiment_of_figure_7(entry):
    """Each tolerance is four standard errors of 2000 cues. With ours, false alarms are about 2e-3."""
    count, rng = entry["parameters"]["p"], np.random.default_rng(0)
    neuron = {"neuron": "tanh", "temperature": 0.4}
    if "g1" in entry["id"]:
        neuron = {"neuron": lambda field: np.tanh(cap.nagumo_current(field / 0.4))}
    synapse = cap.NMDA(curvature=entry["parameters"]["lam"])
    model = cap.Hopfield(synapse=synapse, dynamics=MeanField(steps=60, tolerance=0), **neuron)
    errors = []
    for _ in range(1000):
        stored = rng.choice([-1, 1], (count, 20))
        cues = stored * np.where(np.arange(20) == rng.integers(20, size=(count, 1)), -1, 1)
        errors.append(np.mean(cap.store(model, stored, seed=0).recall(cues, seed=0).states != stored))
    assert 100 * np.mean(errors) == pytest.approx(entry["value"], abs=entry["tolerance"])


def _hiding(**options):
    return RecallTask(model=cap.Hopfield(), patterns=cap.Patterns(kind="binary"), **options)


def test_hidden_neurons_are_unknown_and_flips_fall_on_the_others():
    targets = np.ones((16, 200), np.int8)
    cues, known = _hiding(hide=0.4, flip=0.1)._cues(targets, np.random.default_rng(0))
    assert (known.sum(axis=1) == 120).all()
    assert ((cues == -1).sum(axis=1) == 12).all()
    assert not cues[~known].any()
    assert len(np.unique(known, axis=0)) == 16


def test_hiding_counts_as_damage():
    assert _hiding(hide=0.5, flip=0.02).settings == "flip 0.02, hide 0.5, overlap ≥ 0.9"
    with pytest.raises(cap.CapacitasError, match="does nothing"):
        _hiding(hide=0.05, flip=0)
    half, most = (
        np.mean([_hiding(hide=hide, flip=0).trial(200, 15, np.random.default_rng(k)) for k in range(5)])
        for hide in (0.5, 0.97)
    )
    assert half > 0.9 > 0.5 > most
