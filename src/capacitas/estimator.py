"""The committee machine as a scikit-learn classifier."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from capacitas.core.arrays import Array, Floats, refuse_masked, untracked
from capacitas.core.errors import CapacitasError
from capacitas.feedforward.fitting import fit_classifier
from capacitas.feedforward.learners import Learner


class CommitteeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Threshold units that vote, with one such committee for each pair of classes.

    It scales its inputs itself and fits an intercept.

    Parameters
    ----------
    hidden
        The odd number of units in each committee.
    learner
        How each committee is trained. `anneal` allows for wrong labels. Any other learner tries to store
        every row, which overfits noisy data.
    random_state
        A seed, a `numpy.random.RandomState`, or None for NumPy's global state.
    wiring
        With full wiring each unit reads all columns. In a tree each reads its own block of them.

    Attributes
    ----------
    classes_
        The sorted labels.
    network_
        The fitted committees as plain arrays: `weights`, `intercepts` and `centre`.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [5.0], [6.0]], ["low", "low", "high", "high"]
    >>> cap.CommitteeClassifier(random_state=0).fit(X, y).predict([[0.5], [5.5]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        hidden: int = 3,
        *,
        learner: Learner | str = "anneal",
        random_state: int | np.random.RandomState | None = None,
        wiring: str = "full",
    ) -> None:
        self.hidden = hidden
        self.learner = learner
        self.random_state = random_state
        self.wiring = wiring

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to the rows of `X` and their labels."""
        _refuse_masks(X, y)
        with _refusing():
            inputs, labels = validate_data(self, untracked(X), untracked(y))
            check_classification_targets(labels)
            seed: Any = self.random_state
            if not isinstance(seed, Integral):
                seed = check_random_state(seed).randint(2**31 - 1)
        network = fit_classifier(
            inputs, labels, hidden=self.hidden, wiring=self.wiring, learner=self.learner, seed=seed
        )
        names = getattr(self, "feature_names_in_", None)
        self.network_ = replace(network, columns=None if names is None else tuple(names))
        self.classes_ = network.classes
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """A score for each row and class. For two classes one a row, which is positive for the second."""
        inputs = self._inputs(X)
        return self.network_.scores(inputs)

    def predict(self, X: ArrayLike) -> Array:
        """The class of each row."""
        inputs = self._inputs(X)
        return self.network_.predict(inputs)

    def save(self, path: str | PathLike[str]) -> None:
        """Write an ``.npz`` file that `capacitas.load` and ``capacitas classify`` read."""
        check_is_fitted(self)
        self.network_.save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _inputs(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        _refuse_masks(X)
        with _refusing():
            return validate_data(self, untracked(X), reset=False)


def _refuse_masks(*arrays: ArrayLike) -> None:
    """scikit-learn would drop a mask, and use the values under it."""
    for array, what in zip(arrays, "Xy", strict=False):
        refuse_masked(array, what)


@contextmanager
def _refusing() -> Iterator[None]:
    """scikit-learn's refusals of bad input, as ours."""
    try:
        yield
    except ValueError as error:
        raise CapacitasError(str(error)) from None
