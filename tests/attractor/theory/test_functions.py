"""The phase diagram, mixtures, error curves and basins."""

import doctest
import itertools
import math

import numpy as np
import pytest

import capacitas as cap
from capacitas import Hopfield
from capacitas.attractor import theory
from capacitas.plots.style import panels


@pytest.mark.parametrize("parameters", [{}, {"synapse": "clipped", "noise": 0.2}])
def test_the_state_changes_across_each_line_of_the_phase_diagram(parameters):
    diagram = theory.phase_diagram(Hopfield(**parameters), points=5)

    def across(line, index):
        model = Hopfield(temperature=line.temperature[index], **parameters)
        return [cap.order_parameters(model, line.alpha[index] * factor) for factor in (0.999, 1.001)]

    for index in (1, 2, 3):
        assert [s.branch for s in across(diagram.retrieval, index)] == ["retrieval", "spin glass"]
        assert [s.branch for s in across(diagram.spin_glass, index)] == ["paramagnet", "spin glass"]
        lowest = [s.free_energy < s.others[0].free_energy for s in across(diagram.first_order, index)]
        assert lowest == [True, False]


def test_the_spin_glass_meets_the_paramagnet_with_the_same_free_energy():
    alpha, temperature = 0.1, theory.spin_glass_temperature(0.1, Hopfield(noise=0.3)) - 1e-3
    glass = cap.order_parameters(Hopfield(noise=0.3, temperature=temperature), alpha)
    annealed = alpha / 2 * (1 + temperature * math.log(1 - 1 / temperature)) - 0.3**2 / (4 * temperature)
    assert glass.branch == "spin glass"
    assert glass.free_energy == pytest.approx(annealed - temperature * math.log(2), abs=1e-8)


def test_the_plot_draws_the_data():
    diagram = theory.phase_diagram(points=4)
    ax = diagram.plot(panels()[1][0])
    drawn = [line.get_xydata().T for line in ax.get_lines()]
    np.testing.assert_array_equal(drawn, [diagram.spin_glass, diagram.retrieval, diagram.first_order])


def test_critical_temperature_is_the_upper_one_where_the_line_is_re_entrant():
    temperature = theory.critical_temperature(0.138)
    assert temperature > 0.03
    assert cap.predict(Hopfield(temperature=temperature)).alpha == pytest.approx(0.138, abs=1e-10)


def test_critical_temperature_of_the_analog_neuron():
    assert theory.critical_temperature(0.08921, Hopfield(neuron="tanh", temperature=1)) == pytest.approx(
        0.4, abs=1e-4
    )


@pytest.mark.parametrize(("order", "temperature"), [(1, 0.7), (2, 0.6), (3, 0.3), (4, 0.2), (5, 0.5)])
def test_mixture_eigenvalues_are_those_of_the_full_hessian(order, temperature):
    mixture = theory.mixture(order, temperature)
    bits = np.array(list(itertools.product([-1, 1], repeat=order + 1)))
    outputs = np.tanh(mixture.overlap * bits[:, :order].sum(axis=1) / temperature)
    assert outputs @ bits / len(bits) == pytest.approx([mixture.overlap] * order + [0])
    hessian = np.eye(order + 1) - (bits.T * (1 - outputs**2)) @ bits / (len(bits) * temperature)
    expected = [*mixture.eigenvalues[:2], *mixture.eigenvalues[2:] * (order - 1)]
    assert np.linalg.eigvalsh(hessian) == pytest.approx(sorted(expected))


def test_only_odd_mixtures_are_ever_stable():
    temperatures = [theory.mixture_temperature(order) for order in range(1, 8)]
    assert temperatures[1::2] == [0, 0, 0]
    assert temperatures[0] == 1 > temperatures[2] > temperatures[4] > temperatures[6] > 0
    assert theory.mixture(3).overlap == pytest.approx(0.5)
    assert not theory.mixture(1, 1.2).stable


def test_error_curves_agree_with_eq_19_and_with_each_other_at_low_load():
    state = cap.order_parameters(Hopfield(), 0.12)
    assert theory.next_overlap(state.m, 0.12, state.r) == pytest.approx(state.m, abs=1e-12)
    assert theory.error_percent([[0.12, 0.2]]) == pytest.approx(np.array([[50 * (1 - state.m), 50]]))
    for estimate in ("rs", "one-step"):
        assert theory.error_percent(0.005, estimate) / theory.error_percent(
            0.005, "asymptotic"
        ) == pytest.approx(1, 0.01)


@pytest.mark.parametrize("alpha", [0.02, 0.08, 0.15])
def test_the_critical_overlap_divides_the_trajectories(alpha):
    edge = theory.critical_overlap(alpha)
    recalled, lost = (
        theory.overlap_trajectory(alpha, edge * factor, 5000)[-1] for factor in (1.0001, 0.9999)
    )
    assert recalled == pytest.approx(cap.order_parameters(Hopfield(), alpha, "amari-maginu").m, abs=1e-10)
    assert lost < 1e-6


def test_amari_maginu_has_the_simulated_overlap_and_crosstalk_after_one_step():
    """The tolerances are over five standard errors."""
    rng, size, count = np.random.default_rng(0), 3001, 301
    patterns = rng.choice(np.float32([-1, 1]), (count, size))

    def fields(states):
        return (states @ patterns.T @ patterns - count * states) / size

    cues = patterns * np.where(np.arange(size) < 0.35 * size, np.float32(-1), 1)
    states = np.sign(fields(cues))
    # The theory leaves out the echo of a neuron's own cue bit, so that is fitted out with the signal.
    sources = np.stack([patterns.ravel(), cues.ravel()], axis=1)
    variance = np.linalg.lstsq(sources, fields(states).ravel())[1][0] / patterns.size
    _, first, second = theory.overlap_trajectory(0.1, 0.3, 2)
    assert float(np.mean(states * patterns)) == pytest.approx(first, abs=0.01)
    assert math.erf(first / math.sqrt(2 * variance)) == pytest.approx(second, abs=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.mixture(3, -0.1), "temperature"),
        (lambda: theory.mixture(0), "order"),
        (lambda: theory.error_percent([0.1, math.nan]), "positive and finite"),
        (lambda: theory.error_percent(0.1, "printed"), "one-step"),
        (lambda: theory.next_overlap(1.5, 0.1), "between"),
        (lambda: theory.overlap_trajectory(0.1, 2), "overlap"),
        (lambda: theory.critical_overlap(0.17), "no cue is recalled"),
        (lambda: theory.critical_noise(0.2), "no retrieval state"),
        (lambda: theory.critical_temperature(0.1, Hopfield(neuron="morita")), "have a temperature"),
        (lambda: theory.phase_diagram(Hopfield(neuron="dendritic")), "±1 neurons"),
        (lambda: theory.phase_diagram(Hopfield(threshold=0.1)), "threshold"),
        (lambda: theory.phase_diagram(Hopfield(noise=1.1), 3), "no retrieval state"),
        (lambda: theory.phase_diagram(Hopfield(rule="storkey")), "Hebb"),
        (lambda: theory.phase_diagram(cap.DenseMemory()), "Hopfield object"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(cap.CapacitasError, match=message):
        call()


@pytest.mark.parametrize("function", [theory.phase_diagram, lambda model: theory.critical_noise(0.01, model)])
def test_a_refusal_names_the_model(function):
    with pytest.raises(cap.CapacitasError, match="does not cover hopfield:rule=storkey: it is a theory of"):
        function(cap.Hopfield(rule="storkey"))


def test_a_count_beyond_floating_point_is_infinite():
    assert cap.predict(cap.DenseMemory(32), size=10**12).count == np.inf


@pytest.mark.parametrize("name", theory.__all__)
def test_every_function_has_an_example_that_runs(name):
    test = doctest.DocTestParser().get_doctest(getattr(theory, name).__doc__, {"cap": cap}, name, None, None)
    assert test.examples
    assert not doctest.DocTestRunner().run(test).failed
