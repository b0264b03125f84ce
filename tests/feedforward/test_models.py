import itertools
import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

import capacitas as cap
from capacitas import BooleanMachine, CapacitasError, Committee, Parity, Perceptron


def truth_table(model):
    return model.machine.output.table.tolist()


def by_enumeration(hidden, rule):
    return [1 if rule(signs) else -1 for signs in itertools.product((-1, 1), repeat=hidden)]


def test_outputs_match_their_definitions():
    assert truth_table(Committee(hidden=5)) == by_enumeration(5, lambda s: sum(s) > 0)
    assert truth_table(Committee(hidden=4, output_threshold=1)) == by_enumeration(4, lambda s: sum(s) > 1)
    weighted = Committee(hidden=4, votes=[2, 1, 1, 1])
    assert truth_table(weighted) == by_enumeration(4, lambda s: s[0] + sum(s) > 0)
    assert truth_table(Parity(hidden=4)) == by_enumeration(4, lambda s: s.count(-1) % 2 == 0)
    gate = BooleanMachine(hidden=3, function=lambda s: s[1] if s[0] > 0 else s[2])
    assert truth_table(gate) == by_enumeration(3, lambda s: s[1 if s[0] > 0 else 2] > 0)


def test_equivalent_descriptions_are_one_machine():
    assert Committee(hidden=1, wiring="full").machine == Parity(hidden=1).machine == Perceptron().machine
    assert Committee(hidden=3, votes=(2, 2, 2)).machine == Committee(hidden=3).machine
    assert BooleanMachine(hidden=2, function=min) == BooleanMachine(hidden=2, function=[0, 0, 0, 1])


def test_models_are_frozen_hashable_and_picklable():
    models = [Perceptron(margin=1), Committee(hidden=3), BooleanMachine(hidden=2, function=lambda s: s[0])]
    assert set(pickle.loads(pickle.dumps(models))) == set(models)
    with pytest.raises(FrozenInstanceError):
        models[1].hidden = 5


@pytest.mark.parametrize(
    "kind, options, cause",
    [
        (Committee, {"hidden": 4}, "can tie"),
        (Committee, {"hidden": 3, "output_threshold": 1}, "can tie"),
        (Committee, {"hidden": 3, "votes": (0.1, 0.2, 0.3)}, "can tie"),
        (Committee, {"hidden": 3, "output_threshold": 4}, "constant"),
        (Committee, {"hidden": 3, "votes": (1, 2)}, "one for each of 3"),
        (Committee, {"hidden": 3, "votes": (1, -1, 1)}, "votes"),
        (Committee, {"hidden": 0}, "hidden"),
        (Committee, {"hidden": 3.5}, "hidden"),
        (Committee, {"hidden": True}, "hidden"),
        (Parity, {"hidden": 3, "wiring": "ring"}, "tree, full"),
        (Perceptron, {"margin": float("nan")}, "margin"),
        (Perceptron, {"weight_type": "complex"}, "real, binary"),
        (BooleanMachine, {"hidden": 2, "function": (1, -1, 1)}, "needs 4 outputs"),
        (BooleanMachine, {"hidden": 2, "function": lambda s: 1}, "constant"),
        (BooleanMachine, {"hidden": 2, "function": sum}, "two-valued"),
        (BooleanMachine, {"hidden": 17, "function": min}, "16"),
    ],
)
def test_senseless_models_are_refused(kind, options, cause):
    with pytest.raises(CapacitasError, match=cause):
        kind(**options)


@pytest.mark.parametrize(
    "model, fields, stored",
    [
        (Perceptron(), [0], False),
        (Committee(hidden=3), [1, 1, 0], True),
        (Committee(hidden=3), [1, 0, -1], False),
        (Committee(hidden=3, margin=0.5), [1, 0.4, 0.4], False),
        (Committee(hidden=3, margin=-0.5), [-0.4, -0.4, -1], True),
        (Committee(hidden=3, hidden_threshold=1), [2, 1, 0.5], False),
        (Parity(hidden=2), [1, 0], False),
        (BooleanMachine(hidden=2, function=max), [1, 0], True),
        (BooleanMachine(hidden=2, function=max), [-1, 0], False),
    ],
)
def test_a_zero_field_never_helps_to_store_a_pattern(model, fields, stored):
    weights = np.full((len(fields), 1), 7.0)
    assert model.machine.right(weights, np.array([fields]), np.ones(1, dtype=np.int8))[0] == stored


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, np.int64, bool])
def test_the_kernel_for_large_trees_gives_the_same_sums(monkeypatch, dtype):
    rng, machine = np.random.default_rng(0), cap.Committee(3).machine
    X, weights = np.asfortranarray(9 * rng.random((50, 33)), dtype), rng.standard_normal((3, 11))
    monkeypatch.setattr("capacitas.feedforward.machine._WORTH_A_KERNEL", 0)
    expected = np.einsum("pbn,bn->pb", X.astype(float).reshape(50, 3, 11), weights)
    np.testing.assert_allclose(machine.sums(weights, X), expected, atol=1e-12)
