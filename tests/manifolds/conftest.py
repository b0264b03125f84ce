from functools import partial

import pytest
from sklearn.datasets import load_digits

import capacitas as cap


@pytest.fixture(scope="session")
def digits():
    return load_digits(return_X_y=True)


@pytest.fixture(scope="session")
def first(digits):
    """The first images of each digit, as one array a class."""
    X, y = digits
    return lambda count: [X[y == digit][:count] for digit in range(10)]


@pytest.fixture(scope="session")
def capacity():
    return partial(cap.manifold_capacity, seed=0, workers=1, progress=False)
