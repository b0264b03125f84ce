import pickle
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_classification, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import capacitas as cap

WINE = load_wine(return_X_y=True)


@parametrize_with_checks([cap.CommitteeClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_pickle():
    X, y = make_moons(600, noise=0.15, random_state=0)
    pipeline = make_pipeline(StandardScaler(), cap.CommitteeClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"committeeclassifier__hidden": [1, 3]}, cv=3).fit(X, y)
    assert search.best_params_ == {"committeeclassifier__hidden": 3}  # no line separates the moons
    copy = pickle.loads(pickle.dumps(search))
    assert np.array_equal(copy.decision_function(X), search.decision_function(X))


@pytest.mark.parametrize(
    ("hidden", "wiring"), [(1, "full"), (3, "full"), (9, "full"), (23, "full"), (3, "tree")]
)
def test_the_prediction_is_the_vote_of_the_units(hidden, wiring):
    X, y = load_breast_cancer(return_X_y=True)
    fitted = cap.CommitteeClassifier(hidden, wiring=wiring, random_state=0).fit(X, y)
    network = fitted.network_
    seen = np.split(X - network.centre, hidden, axis=1) if wiring == "tree" else [X - network.centre] * hidden
    units = zip(seen, network.weights[0], network.intercepts[0], strict=True)
    fields = np.array([inputs @ weights + intercept for inputs, weights, intercept in units])
    assert np.array_equal(fitted.predict(X), np.sign(fields).sum(axis=0) > 0)
    assert fitted.decision_function(X) == pytest.approx(np.median(fields, axis=0))
    assert fitted.score(X, y) > 0.95


def random_network(classes, hidden, size, wiring="full"):
    rng, pairs = np.random.default_rng(0), classes * (classes - 1) // 2
    model = cap.Committee(hidden, wiring)
    weights = rng.normal(size=(pairs, hidden, model.machine.inputs_per_unit(size)))
    centre, intercepts = rng.normal(size=size), rng.normal(size=(pairs, hidden))
    return cap.Classifier(model, cap.Anneal(), 0, np.arange(classes), centre, weights, intercepts)


def plain_scores(network, X):
    """The documented formula, one machine at a time."""
    scores = np.zeros((len(X), len(network.classes)))
    seen = (X - network.centre).reshape(len(X), -1, network.weights.shape[2])
    for place, pair in enumerate(combinations(network.classes, 2)):
        fields = (seen * network.weights[place]).sum(axis=2) + network.intercepts[place]
        scores[:, pair] += np.tanh(np.median(fields, axis=1))[:, None] * [-1, 1]
    return scores


@pytest.mark.parametrize("hidden", range(1, 46, 2))
def test_scores_of_many_classes_follow_the_formula(hidden):
    network, X = random_network(3, hidden, 6), np.random.default_rng(1).normal(size=(3000, 6))
    assert np.allclose(network.scores(X), plain_scores(network, X), rtol=0, atol=1e-12)


@pytest.mark.parametrize("wiring", ["full", "tree"])
@pytest.mark.parametrize("scale", [1, 1e-42, 1e42, 1e150])
def test_rows_that_float32_cannot_tell_apart_get_their_own_classes(wiring, scale):
    network = random_network(4, 3, 12, wiring)
    network = replace(network, centre=network.centre * scale, weights=network.weights / scale)
    one, other = np.random.default_rng(1).normal(size=(2, 600, 12)) * scale
    first = plain_scores(network, one).argmax(axis=1)
    for _ in range(28):  # bisect towards the edge of each row's class
        middle = (one + other) / 2
        inside = (plain_scores(network, middle).argmax(axis=1) == first)[:, None]
        one, other = np.where(inside, middle, one), np.where(inside, other, middle)
    X = np.concatenate([one, other])
    scores = plain_scores(network, X)
    clear = np.diff(np.sort(scores)[:, -2:])[:, 0] > 1e-13  # beyond the rounding of float64
    assert np.count_nonzero(clear[600:] & (scores[600:].argmax(axis=1) != first)) > 100
    assert np.array_equal(network.predict(X)[clear], scores.argmax(axis=1)[clear])


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_units_offsets_and_constant_columns_do_not_matter(scale):
    X, y = WINE
    X = np.column_stack([X, np.full(len(X), 0.1)])
    moved = (X + 1e4) * scale * np.logspace(-3, 3, X.shape[1])
    plain, other = (
        cap.CommitteeClassifier(random_state=0).fit(Z, y).decision_function(Z) for Z in (X, moved)
    )
    assert other == pytest.approx(plain, abs=0.02)


def test_it_fits_an_intercept():
    X = np.linspace(0, 1, 400)[:, None]
    assert cap.CommitteeClassifier(random_state=0).fit(X, X[:, 0] > 0.7).score(X, X[:, 0] > 0.7) > 0.93


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=260)
    X = rng.normal(size=(260, 300)) + 0.5 * y[:, None] * rng.normal(size=300)
    assert cap.CommitteeClassifier(random_state=0).fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.95


def test_noisy_labels_cost_nothing_against_logistic_regression():
    X, y = make_classification(12_000, 20, n_informative=8, flip_y=0.2, random_state=1)
    X, new, y, truth = train_test_split(X, y, random_state=0)
    ours = cap.CommitteeClassifier(random_state=0).fit(X, y).score(new, truth)
    assert ours > LogisticRegression().fit(X, y).score(new, truth) - 0.01


def test_frames_and_text_labels_survive_saving(tmp_path):
    X = load_wine(as_frame=True).data
    y = pd.Series(np.array(["007", "+1", "é"])[WINE[1]], dtype="category")
    fitted = cap.CommitteeClassifier(random_state=0).fit(X, y)
    assert fitted.score(X, y) > 0.98
    fitted.save(tmp_path / "net.npz")
    loaded = cap.load(tmp_path / "net.npz")
    assert loaded.columns == tuple(X.columns)
    assert loaded.predict(X).tolist() == fitted.predict(X).tolist()


def test_a_storing_learner_fits_every_row():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 20)), rng.integers(2, size=80)
    storing, usual = (
        [cap.CommitteeClassifier(learner=name, random_state=seed).fit(X, y).score(X, y) for seed in range(10)]
        for name in ("ala", "anneal")
    )
    assert np.mean(usual) < min(storing) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hidden": 2}, "tie"),
        ({"hidden": 0}, "hidden"),
        ({"wiring": "tree"}, "multiple of 3"),
        ({"learner": "exact"}, "cannot train"),
        ({"learner": "anneal:steps=5"}, "fixed schedule"),
        ({"random_state": "x"}, "seed"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(cap.CapacitasError, match=cause):
        cap.CommitteeClassifier(**options).fit(*WINE)


def test_bad_data_is_refused():
    X = np.arange(900.0)[:, None]
    for inputs, labels, cause in [
        (X, np.zeros(900), "one class"),
        (X, np.arange(900) // 3, "300 classes"),
        (X * np.nan, np.arange(900) % 2, "NaN"),
    ]:
        with pytest.raises(cap.CapacitasError, match=cause):
            cap.CommitteeClassifier().fit(inputs, labels)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("dataset", [load_breast_cancer, load_wine, load_digits])
def test_within_two_points_of_a_scaled_multilayer_perceptron(dataset):
    X, y = dataset(return_X_y=True)
    splits = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
    ours = cross_val_score(cap.CommitteeClassifier(random_state=0), X, y, cv=splits).mean()
    peer = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
    assert ours > cross_val_score(peer, X, y, cv=splits).mean() - 0.02
