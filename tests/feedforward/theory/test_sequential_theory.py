from fractions import Fraction

import pytest

import capacitas as cap
from capacitas.feedforward import theory


def test_the_papers_table_as_fractions():
    found = [cap.sequential_capacity(cap.Committee(hidden)) * hidden for hidden in (1, 3, 5, 7)]
    assert found == [2, 4, Fraction(11, 2), 6 + Fraction(24, 33)]


def test_order_and_scale_of_unequal_votes():
    assert cap.sequential_capacity(cap.Committee(5, votes=(0.2, 0.2, 0.1, 0.1, 0.1))) == Fraction(6, 5)
    assert cap.sequential_capacity(cap.Committee(5, votes=(2, 1, 1, 1, 2))) == Fraction(13, 15)


@pytest.mark.parametrize("hidden", [1, 3, 5, 11, 21])
def test_lowest_field_first_is_optimal_for_equal_votes(hidden):
    model = cap.Committee(hidden)
    assert theory.sequential_programme(model) == pytest.approx(
        float(cap.sequential_capacity(model)), rel=1e-9
    )


def test_another_rule_can_beat_it_for_unequal_votes():
    assert theory.sequential_programme(cap.Committee(5, votes=(2, 1, 1, 1, 2))) == pytest.approx(1)


def test_fields_of_the_papers_example():
    """At pK/N = 5 the text has masses 1.5 and 3.5 after one step, and 3 and 2 after two."""
    steps = theory.sequential_fields(cap.Committee(5), 1.0)
    assert steps[1] == {-1: Fraction(3, 10), 1: Fraction(7, 10)}
    assert steps[2] == {0: Fraction(3, 5), 2: Fraction(2, 5)}
    assert all(sum(step.values()) == 1 for step in steps)


@pytest.mark.parametrize("votes", [(1,) * 9, (3, 1, 2, 2, 1), (1, 1, 5), (1.5, 1, 1, 1, 2.25, 1)])
def test_errors_begin_exactly_at_capacity(votes):
    model = cap.Committee(len(votes), votes=votes)
    capacity = cap.sequential_capacity(model)
    assert min(theory.sequential_fields(model, capacity)[-1]) > 0
    assert min(theory.sequential_fields(model, capacity + Fraction(1, 10**30))[-1]) < 0


@pytest.mark.parametrize(
    "model",
    [
        cap.Parity(3),
        cap.Committee(3, "full"),
        cap.Committee(3, margin=0.1),
        cap.Committee(3, output_threshold=2),
        cap.Committee(3, intercept=True),
        cap.Committee(2003),
        cap.Hopfield(),
    ],
    ids=str,
)
def test_other_models_are_refused(model):
    with pytest.raises(cap.CapacitasError, match="sequential algorithm"):
        cap.sequential_capacity(model)
