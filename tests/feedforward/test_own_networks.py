"""A caller's function as the learner, and a caller's estimator as the model."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import capacitas as cap
from capacitas.experiments.experiment import build_task
from capacitas.experiments.identity import identify

QUIET = {"workers": 1, "progress": False, "seed": 0}


def least_squares(X, y, rng):
    return np.linalg.lstsq(X, y)[0]


class Exactly:
    """The perceptron through the origin, behind fit and predict."""

    def fit(self, X, y):
        assert not hasattr(self, "solution")
        self.solution = cap.learn(cap.Perceptron(), X, y, seed=0)

    def predict(self, X):
        return self.solution.predict(X)


def task_of(estimator):
    return build_task(cap.Estimator(estimator), None, None, {})


def test_a_function_is_a_learner_and_is_not_believed():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((40, 10)), rng.choice([-1, 1], 40)
    solution = cap.learn(cap.Perceptron(), X, y, least_squares)
    assert 0 < solution.errors == np.count_nonzero(y * (X @ least_squares(X, y, None)) <= 0)
    assert not cap.learn(cap.Perceptron(weight_type="ternary"), X[:5], y[:5], least_squares).solved
    assert 1 < cap.measure(cap.Perceptron(), 20, learner=least_squares, precision=0.1, **QUIET).alpha < 1.8


def test_a_function_may_return_a_whole_network():
    def fit(X, y, rng):
        net = MLPClassifier((8,), solver="lbfgs", max_iter=2000, random_state=0).fit(X, y)
        (first, second), (intercepts, constant) = net.coefs_, net.intercepts_
        return cap.Attempt(
            first.T, 1, "", intercepts=intercepts, readout=second[:, 0], output_threshold=-constant[0]
        )

    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((20, 10)), rng.choice([-1, 1], 20)
    assert cap.learn(cap.TwoLayer(8), X, y, fit).solved
    for model, cause in (
        ({"intercept": False}, "intercept=True"),
        ({"readout": "fixed"}, "readout='learned'"),
    ):
        with pytest.raises(cap.CapacitasError, match=cause):
            cap.learn(cap.TwoLayer(8, **model), X, y, fit)


@pytest.mark.parametrize(
    ("model", "returned", "message"),
    [
        (cap.Perceptron(), None, "returned None"),
        (cap.Perceptron(), np.ones(2), "shape"),
        (cap.Perceptron(), np.full(3, np.nan), "NaN"),
        (cap.Perceptron(), cap.Attempt(np.ones((1, 3)), 1, "", intercepts=np.ones(1)), "intercept=True"),
        (cap.TwoLayer(2, readout="fixed"), np.ones((2, 3)), "length 1"),
    ],
)
def test_what_a_function_returns_must_fit_the_model(model, returned, message):
    with pytest.raises(cap.CapacitasError, match=message):
        cap.learn(model, np.eye(3), [1, 1, -1], lambda X, y, rng: returned)


def test_an_estimator_gets_covers_capacity():
    """Twice the 95% interval: a false alarm has a chance of 1e-4."""
    estimator = Exactly()
    found = cap.measure(estimator, size=10, precision=0.15, **QUIET)
    assert abs(found.alpha - 2) < 2 * found.half_width
    assert not vars(estimator)


def test_trials_are_seeded_even_inside_a_pipeline():
    trial = task_of(make_pipeline(StandardScaler(), MLPClassifier((2,), max_iter=3))).trial
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again = (
        [trial(5, 200, np.random.default_rng(seed)).details for seed in range(3)] for _ in range(2)
    )
    assert first == again
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002


def test_a_torch_network_is_seeded():
    torch = pytest.importorskip("torch")

    class Untrained:
        def fit(self, X, y):
            self.net = torch.nn.Linear(X.shape[1], 1, dtype=torch.float64)

        def predict(self, X):
            return self.net(torch.tensor(X)).sign()

    trial = task_of(Untrained()).trial
    assert len({trial(5, 2000, np.random.default_rng(0)).details for _ in range(3)}) == 1


def test_only_equal_estimators_share_stored_trials():
    def key(estimator):
        task = task_of(estimator)
        identity = identify({"task": task}, task)
        return identity.stream, identity.behaviour

    plain, changed = Exactly(), Exactly()
    changed.rate = 2
    assert key(plain) == key(Exactly()) != key(changed)
    assert key(MLPClassifier(8)) == key(MLPClassifier(8)) != key(MLPClassifier(9))


def test_an_equal_estimator_resumes(tmp_path):
    store = {"results": tmp_path / "trials.db", "size": 5, "max_trials": 20, **QUIET}
    first = cap.measure(RidgeClassifier(alpha=0.1), **store)
    rows = len(cap.read_trials(store["results"]))
    assert cap.measure(RidgeClassifier(alpha=0.1), **store).points == first.points
    assert len(cap.read_trials(store["results"])) == rows
    cap.measure(RidgeClassifier(alpha=5), **store)
    assert len(cap.read_trials(store["results"])) > rows


@pytest.mark.parametrize(
    ("estimator", "message"),
    [(MLPClassifier(activation="none"), "activation"), (LinearRegression(), "labels")],
)
def test_a_broken_estimator_is_an_error_and_no_failure_to_learn(estimator, message):
    with pytest.raises(cap.TrialError, match=message):
        cap.measure(estimator, size=5, **QUIET)
