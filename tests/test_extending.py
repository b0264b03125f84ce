"""Parts that are written outside the package work everywhere, and no theory answers for them."""

import itertools

import numpy as np
import pytest

import capacitas as cap
from capacitas.core.model import Model

QUIET = {"workers": 1, "progress": False}


class Ternary(cap.WeightSet):
    def allows(self, weights):
        return np.isin(weights, (-1, 0, 1))


class Enumerate(cap.Learner):
    def train(self, machine, inputs, labels, rng):
        every = np.array(list(itertools.product((-1.0, 0.0, 1.0), repeat=inputs.shape[1])))
        return cap.Attempt(
            every[[((every @ inputs.T * labels) > 0).sum(axis=1).argmax()]], len(every), "none"
        )


class Window(cap.Wiring):
    """Each unit reads two thirds of the inputs."""

    def receptive_fields(self, hidden, size):
        return (np.arange(hidden)[:, None] * (size // hidden) + np.arange(2 * size // 3)) % size


class Interleaved(cap.Wiring):
    def receptive_fields(self, hidden, size):
        return np.arange(size).reshape(-1, hidden).T


class Scaled(cap.Rule):
    factor: float = 3.0

    def couplings(self, patterns):
        return self.factor * patterns.signs(float).T @ patterns.signs(float)


class Sums(cap.Network):
    def __init__(self, signs):
        super().__init__(signs.shape[1])
        self.weights = signs.T @ signs - len(signs) * np.eye(self.size)

    def drives(self, states):
        return states @ self.weights


class Plain(cap.MemoryModel):
    def network(self, patterns, seed):
        return Sums(patterns.signs(float))


class Smooth(Model):
    hidden: int = 1
    activation: str = "relu"


class Altered(cap.Hopfield):
    leak: float = 0.5


class Narrow(cap.WideCommittee):
    hidden: int = 1


class NonNegative(type(cap.Perceptron().weight_type)):
    name = "real"


OUTSIDE = [
    (cap.Perceptron(weight_type=Ternary()), {"size": 6, "learner": Enumerate()}, (0.7, 1.7)),
    (cap.Committee(3, Window()), {"size": 18}, (4, 8)),
    (cap.Hopfield(rule=Scaled()), {"size": 60}, (0.12, 0.3)),
    (Plain(), {"size": 60}, (0.12, 0.3)),
]


@pytest.mark.parametrize(("model", "settings", "between"), OUTSIDE, ids=str)
def test_measure_and_a_study_take_it(model, settings, between):
    settings = settings | {"max_trials": 60}
    alone = cap.measure(model, **settings, seed=3, **QUIET)
    assert between[0] < alone.alpha < between[1]
    assert cap.run({"seed": 3, "experiment": [{"model": model, **settings}]}, **QUIET) == (alone,)


@pytest.mark.parametrize(
    "model",
    [*(row[0] for row in OUTSIDE), Smooth(), Altered(), Narrow(), cap.Perceptron(weight_type=NonNegative())],
    ids=str,
)
def test_every_theory_refuses_it(model):
    assert cap.levels(model, size=100) == []
    for level in (None, *(theory.level for theory in model.theories())):
        with pytest.raises(cap.CapacitasError):
            cap.predict(model, level, size=100)
    for call in (cap.overlap_curve, cap.instability_load, cap.sequential_capacity, cap.phase_diagram):
        with pytest.raises(cap.CapacitasError):
            call(model)
    with pytest.raises(cap.CapacitasError):
        cap.order_parameters(model, 0.1)


@pytest.mark.parametrize("learner", [None, "exact", "anneal", "ala", "lla", "backprop", "sequential"])
def test_no_built_in_learner_takes_an_unknown_weight_set(learner):
    with pytest.raises(cap.CapacitasError, match="Learners that can: none"):
        cap.learn(cap.Perceptron(weight_type=Ternary()), np.eye(3), [1, 1, -1], learner)


def test_a_wiring_is_a_tree_on_gathered_columns():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((50, 30)), rng.choice([-1, 1], 50)
    solution = cap.learn(cap.Committee(3, Interleaved()), X, y, seed=0)
    votes = sum(np.sign(X[:, unit::3] @ solution.weights[unit]) for unit in range(3))
    assert solution.solved
    assert (np.sign(votes) == y).all()
    assert (solution.predict(X) == y).all()
    measured = cap.measure(cap.Committee(3, Window()), 18, max_trials=40, seed=0, **QUIET)
    assert measured.alpha_per_weight == pytest.approx(measured.alpha / 2)


@pytest.mark.parametrize("fields", [np.zeros((3, 0), int), np.ones((2, 4), int), np.full((3, 2), 9)])
def test_a_wiring_that_does_not_fit_is_refused(fields):
    class Broken(cap.Wiring):
        def receptive_fields(self, hidden, size):
            return fields

    with pytest.raises(cap.CapacitasError, match="broken wiring"):
        cap.learn(cap.Committee(3, Broken()), np.eye(6), np.ones(6))


@pytest.mark.parametrize(
    "model", [cap.Hopfield(rule=Scaled()), cap.Hopfield(rule=lambda x: x.T @ x), Plain()]
)
def test_the_hebb_rule_from_outside_recalls_as_the_built_in_one(model):
    rng = np.random.default_rng(0)
    patterns, cues = rng.choice([-1, 1], (9, 50)), rng.choice([-1, 1], (20, 50))
    ours, theirs = (cap.store(each, patterns).recall(cues, seed=1) for each in (cap.Hopfield(), model))
    np.testing.assert_array_equal(ours.states, theirs.states)


@pytest.mark.parametrize(
    "base",
    ["Learner", "WeightSet", "Wiring", "Activation", "Rule", "Synapse", "Neuron", "Dynamics", "MemoryModel"],
)
def test_an_extension_point_names_what_is_missing(base):
    with pytest.raises(TypeError, match="abstract method"):
        type("Empty", (getattr(cap, base),), {})()


def test_a_study_sweeps_the_parameters_of_a_model_object():
    table = {"model": cap.Committee(3, votes=(2, 2, 1)), "wiring": ["tree", "full"], "size": 9}
    results = cap.run({"seed": 0, "experiment": [table]}, max_trials=4, **QUIET)
    assert results.frame()[["wiring", "votes"]].to_numpy().tolist() == [
        ["tree", "[2,2,1]"],
        ["full", "[2,2,1]"],
    ]
