"""The examples in the docstrings of `capacitas.feedforward.theory`."""

import doctest

import pytest

import capacitas as cap
from capacitas.feedforward import theory


@pytest.mark.parametrize("name", sorted(set(theory.__all__) - set(cap.__all__)))
def test_each_further_function_has_an_example_that_runs(name):
    test = doctest.DocTestParser().get_doctest(getattr(theory, name).__doc__, {"cap": cap}, name, None, None)
    assert test.examples
    assert not doctest.DocTestRunner().run(test).failed
