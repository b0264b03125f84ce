import mpmath
import numpy as np
import pytest

from capacitas.numerics import gaussian


@pytest.mark.parametrize("x", [-50, -5, -0.3, 0, 1, 5, 30])
def test_tails_agree_with_arbitrary_precision(x):
    with mpmath.workdps(60):
        tail, density = mpmath.ncdf(-x), mpmath.npdf(x)
        expected = tail, mpmath.log(tail), density / tail, (1 + x * x) * tail - x * density
    functions = gaussian.tail, gaussian.log_tail, gaussian.hazard, gaussian.tail_square
    for function, value in zip(functions, expected, strict=True):
        assert function(x) == pytest.approx(float(value), rel=1e-9, abs=1e-300)


def test_far_tail_keeps_its_logarithm_and_hazard():
    assert gaussian.log_tail(1e4) == pytest.approx(-5e7 - np.log(1e4 * np.sqrt(2 * np.pi)))
    assert gaussian.hazard(1e4) == pytest.approx(1e4 + 1e-4, rel=1e-13)


@pytest.mark.parametrize("order", [5, 400])
def test_hermite_gives_the_moments(order):
    z, w = gaussian.hermite(order)
    assert [w @ z**power for power in (0, 2, 4, 8)] == pytest.approx([1, 1, 3, 105])


@pytest.mark.parametrize(("centre", "width"), [(0, 1), (0.7, 1e-6), (-5, 1e-3), (12, 0.1)])
def test_graded_rule_resolves_a_sharp_step(centre, width):
    z, w = gaussian.graded(centre, width)
    exact = gaussian.tail(centre / np.hypot(1, width))
    assert w @ gaussian.tail((centre - z) / width) == pytest.approx(exact, rel=1e-11, abs=0)


def test_focused_rule_beats_hermite_on_a_step():
    exact = gaussian.tail(0.4 / np.hypot(1, 0.3))
    rules = gaussian.focused(24, 0.4, 0.5), gaussian.hermite(24)
    focused, hermite = (abs(w @ gaussian.tail((0.4 - z) / 0.3) - exact) for z, w in rules)
    assert focused < 1e-5 < hermite
