"""Any object with `fit` and `predict` as a model, and the experiment on it."""

from __future__ import annotations

import random
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from capacitas.core.arrays import Array, numeric
from capacitas.core.errors import CapacitasError
from capacitas.core.model import Model, Reach, Score, Task

_MOST_PER_INPUT = 1000
_GLOBAL_GENERATORS = threading.RLock()


class _Template:
    """An unfitted copy of a caller's estimator, named without any address so that runs can resume."""

    def __init__(self, estimator: Any) -> None:
        from sklearn.base import clone

        self.estimator = clone(estimator, safe=False)

    def __repr__(self) -> str:
        if type(self.estimator).__repr__ is object.__repr__:  # type: ignore[comparison-overlap]
            return type(self.estimator).__name__
        return " ".join(re.sub(r" at 0x\w+", "", repr(self.estimator)).split())

    def describe(self) -> str:
        return repr(self)


class Estimator(Model):
    """A caller's network: any object with ``fit(X, y)`` and ``predict(X)``. `measure` also takes it bare.

    Each trial fits a fresh clone, with its `random_state` parameters and the global generators of Python,
    NumPy and PyTorch seeded from the trial. It succeeds if `predict` gives back every label.

    Parameters
    ----------
    estimator
        The object. It is never fitted itself.
    labels
        The two labels that it is given and must return.

    Examples
    --------
    >>> from sklearn.svm import LinearSVC
    >>> print(cap.Estimator(LinearSVC(C=1000), labels=(0, 1)))
    estimator:estimator=LinearSVC(C=1000),labels=[0,1]
    """

    estimator: Any
    labels: Annotated[tuple[int, ...], Field(min_length=2, max_length=2)] = (-1, 1)

    def check(self) -> None:
        if self.labels[0] == self.labels[1]:
            raise CapacitasError(f"labels must be two different numbers, not {self.labels}.", "labels")
        if isinstance(self.estimator, _Template):
            return
        if isinstance(self.estimator, type) or not {"fit", "predict"} <= set(dir(self.estimator)):
            raise CapacitasError(f"An estimator is an object with fit and predict, not {self.estimator!r}.")
        object.__setattr__(self, "estimator", _Template(self.estimator))

    @classmethod
    def task_type(cls) -> type[Task]:
        return FittingTask

    @property
    def default_size(self) -> int:
        return 20

    def refitted(self, inputs: Array, targets: Array, seed: int) -> Array:
        """What a fresh clone predicts for the rows that it was fitted to."""
        from sklearn.base import clone
        from sklearn.exceptions import ConvergenceWarning

        with _seeded(seed), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # past capacity none converges
            fresh = clone(self.estimator.estimator, safe=False)
            if hasattr(fresh, "get_params") and hasattr(fresh, "set_params"):
                keys = [key for key in fresh.get_params() if key.rpartition("__")[2] == "random_state"]
                fresh.set_params(**{key: (seed + place) % 2**32 for place, key in enumerate(keys)})
            elif hasattr(fresh, "random_state"):
                fresh.random_state = seed
            fresh.fit(inputs.copy(), targets.copy())
            return numeric(fresh.predict(inputs), "The estimator's prediction")


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, and put them back afterwards."""
    with _GLOBAL_GENERATORS, ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng(devices=[]))
            torch.manual_seed(seed)
        yield


class FittingTask(Task):
    """A trial succeeds when a fresh clone of the estimator, once fitted, predicts every label."""

    name: ClassVar[str] = "fitting"

    model: Estimator

    @property
    def label(self) -> str:
        return repr(self.model.estimator)

    def span(self, size: int) -> Reach:
        start = 2 * self.patterns.dimensions(size)
        return Reach(start, _MOST_PER_INPUT * size, f"that is {_MOST_PER_INPUT:,} patterns an input", True)

    def bytes_needed(self, size: int, count: int) -> float:
        return 32.0 * count * size

    def trial(self, size: int, count: int, rng: np.random.Generator) -> float:
        if self.data is None:
            inputs, signs = self.patterns.examples(rng, count, size)
        else:
            inputs = self.data.rows[self.data.draw(rng, count)]
            signs = self.patterns.labels(rng, inputs)
        if signs.min() == signs.max():  # most classifiers refuse a single class
            return Score.of(1, 0, 0, "all labels are alike")
        low, high = self.model.labels
        targets = np.where(signs > 0, high, low)
        answers = self.model.refitted(inputs.astype(np.float64), targets, int(rng.integers(2**32)))
        if answers.shape not in ((count,), (count, 1)):
            raise CapacitasError(
                f"The estimator must predict one label for each of {count} rows, not shape {answers.shape}."
            )
        if len(strange := answers[~np.isin(answers, (low, high))]):
            raise CapacitasError(
                f"The estimator was given the labels {low} and {high}, and predicted {strange[0]}. Make "
                "predict return labels, or choose others, as in Estimator(estimator, labels=(0, 1))."
            )
        errors = int(np.count_nonzero(answers.ravel() != targets))
        return Score.of(not errors, errors, 1, "some predictions are wrong" if errors else "stored")
