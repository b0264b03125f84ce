import dataclasses
import pickle

import numpy as np
import pytest

import capacitas as cap
from capacitas.core.arrays import two_valued
from capacitas.core.model import MODELS
from capacitas.core.registry import parse_options

EXAMPLES = [
    cap.Perceptron(margin=-0.5),
    cap.Committee(5, "full", votes=(2, 2, 1, 1, 1)),
    cap.Parity(2),
    cap.BooleanMachine(2, lambda signs: min(signs)),
    cap.WideCommittee("erf"),
    cap.Hopfield(neuron=cap.Dendritic(b=0.6), synapse="nmda"),
    cap.DenseMemory("exponential"),
]


@pytest.mark.parametrize("model", EXAMPLES, ids=str)
def test_a_model_is_frozen_hashable_and_rebuilt_from_its_description(model):
    copies = {model, MODELS.resolve(model.describe()), pickle.loads(pickle.dumps(model))}
    assert len(copies) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(model, next(iter(model.parameters())), 1)


def test_names_tables_and_objects_mean_the_same():
    spellings = [
        "dendritic:b=.6, width=0.85",
        {"name": "dendritic", "b": 0.6},
        cap.Dendritic(np.float64(0.6)),
    ]
    assert len({cap.Hopfield(neuron=spelling) for spelling in spellings}) == 1
    assert str(cap.Dendritic(b=0.6)) == "dendritic:b=0.6"


def test_numpy_values_become_plain():
    model = cap.Committee(np.int64(3), votes=np.array([3, 2, 2]))
    assert model == cap.Committee(3, votes=[3.0, 2.0, 2.0])
    assert type(model.hidden) is int


def test_a_function_is_identified_by_its_values():
    def describe(function):
        return cap.Hopfield(synapse=function).describe()

    assert describe(np.sign) == describe(lambda x: 1.0 if x > 0 else -1.0 if x < 0 else 0.0)
    assert describe(np.tanh) != describe(lambda x: np.tanh(1.001 * x))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: cap.Committee(3.0), "hidden=3.0.*integer"),
        (lambda: cap.Committee(True), "hidden=True"),
        (lambda: cap.Committee(3, wiring="ring"), "tree, full"),
        (lambda: cap.Perceptron(margin=float("nan")), "finite"),
        (lambda: cap.Hopfield(neuron="sgn"), "Did you mean 'sign'.*dendritic"),
        (lambda: cap.Hopfield(neuron="dendritic:wdith=1"), "Did you mean 'width'"),
        (lambda: cap.Hopfield(neuron="dendritic:0.6"), "key=value"),
        (lambda: cap.Hopfield(neuron={"b": 0.6}), "needs a 'name'"),
        (lambda: cap.Hopfield(synapse=lambda x: "strong"), "real numbers"),
        (lambda: cap.Hopfield(neuron=cap.Morita), r"Write Morita\(\.\.\.\)"),
        (lambda: MODELS.resolve("committee"), "needs a value for 'hidden'"),
        (lambda: cap.predict(cap.Committee(3), "11rsb"), "Known:.*1rsb.*bound"),
    ],
)
def test_refusals_name_the_cause(build, message):
    with pytest.raises(cap.CapacitasError, match=message):
        build()


@pytest.mark.parametrize("values", [[1, -1, 1], [1.0, 0.0, 1.0], [True, False, True], np.uint8([1, 0, 1])])
def test_two_valued_data_comes_back_in_its_coding(values):
    signs, coding = two_valued(values, "y")
    assert signs.tolist() == [1, -1, 1]
    np.testing.assert_array_equal(coding.decode(signs), np.asarray(values), strict=True)


@pytest.mark.parametrize(
    ("values", "cause"), [([1, 0, -1], "value 0"), ([1, np.nan], "NaN"), ([0, 2], "value 2")]
)
def test_a_third_value_is_refused(values, cause):
    with pytest.raises(cap.CapacitasError, match=cause):
        two_valued(values, "y")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("learner=[ala, mean-field],size=[1,2]", {"learner": ["ala", "mean-field"], "size": [1, 2]}),
        ("learner.epsilon=1e-3,b=.5,c=-2E3", {"learner.epsilon": 1e-3, "b": 0.5, "c": -2000}),
        ("a=true,b='x=y, z',c=\"w\",d=truely", {"a": True, "b": "x=y, z", "c": "w", "d": "truely"}),
    ],
)
def test_words_in_options_need_no_quotes(text, expected):
    assert parse_options(text) == expected
