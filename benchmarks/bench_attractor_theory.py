"""Attractor theory, beside a typical one-off script: iterate the equations, bisect the load."""

from functools import partial

import numpy as np
from scipy.integrate import quad
from scipy.special import roots_hermitenorm

import capacitas as cap
from benchmarks.harness import Row, peak_mb, process, timed
from capacitas.attractor import theory

TITLE = "Attractor theory"
SCRIPT = "iteration and bisection, 4 digits"

Z, DZ = roots_hermitenorm(100)
DZ /= DZ.sum()


def bisected_capacity(update, start):
    """The greatest load at which iterating `update` settles with a positive overlap."""
    low, high = 0.0, 0.6
    while high - low > 5e-5:
        alpha, state, change = (low + high) / 2, start, 1.0
        for _ in range(2000):
            new = update(alpha, *state)
            state, change = new, max(abs(a - b) for a, b in zip(new, state, strict=True))
            if change < 1e-6 or state[0] < 0.2:
                break
        low, high, start = (alpha, high, state) if state[0] > 0.2 else (low, alpha, start)
    return low


def glauber_script(temperature):
    def update(alpha, m, r):
        output = np.tanh((m + (alpha * r) ** 0.5 * Z) / temperature)
        q = DZ @ output**2
        return DZ @ output, q / (1 - (1 - q) / temperature) ** 2

    return bisected_capacity(update, (1.0, 1.0))


def analog_script(neuron):
    """It has no Maxwell rule, so it serves only neurons that need none."""
    u = np.linspace(-4, 4, 4001)
    output, z = neuron(u), np.linspace(-6, 6, 1001)
    dz = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()

    def update(alpha, m, sigma, feedback):
        response = np.interp(m + sigma * z, u - feedback * output, output)
        slope = dz @ (z * response) / sigma
        new = dz @ response, (alpha * dz @ response**2) ** 0.5 / (1 - slope), alpha * slope / (1 - slope)
        return [0.7 * a + 0.3 * b for a, b in zip((m, sigma, feedback), new, strict=True)]

    return bisected_capacity(update, (0.6, 0.2, -0.1))


def quadpack_moments(synapse):
    def moment(x, i, j):
        return x**i * synapse(x) ** j * np.exp(-x * x / 2)

    return [quad(moment, -9, 9, powers, limit=5000, full_output=1)[0] for powers in ((0, 1), (1, 1), (0, 2))]


def row(feature, case, call, baseline="", script=None, target=2):
    if script is None:
        return Row(feature, case, timed(call), target=1.0, peak_mb=peak_mb(call))
    return Row(feature, case, timed(call), baseline, timed(script), target, peak_mb(call))


def beside_script(feature, case, model, script, target=2):
    call = partial(cap.predict, model)
    assert abs(call().alpha - script()) < 3e-4, "the baseline must solve the same problem"
    return row(feature, case, call, SCRIPT, script, target)


def rows():
    seconds, megabytes = process("-c", "import capacitas as c; c.predict(c.Hopfield(), 'rs')")
    yield Row("predict, rs", "whole process", seconds, target=1.5, peak_mb=megabytes)
    for temperature in (0.37, 0.71):
        model, script = cap.Hopfield(temperature=temperature), partial(glauber_script, temperature)
        yield beside_script("predict, rs", f"T={temperature}", model, script)
    model = cap.Hopfield(neuron=cap.Dendritic(width=0.93))
    script = partial(analog_script, model.neuron)
    yield beside_script("predict, signal-to-noise", "dendritic", model, script, target=None)
    for level, case, model in [
        ("signal-to-noise", "morita, nmda", cap.Hopfield(neuron="morita", synapse="nmda")),
        ("1rsb", "standard", cap.Hopfield()),
        ("1rsb", "clipped, c=0.07", cap.Hopfield(synapse="clipped", connectivity=0.07)),
        ("amari-maginu", "standard", cap.Hopfield()),
    ]:
        yield row(f"predict, {level}", case, partial(cap.predict, model, level))
    for case, model in [
        ("T=0.23", cap.Hopfield(temperature=0.23)),
        ("cut-off", cap.Hopfield(neuron="cut-off")),
    ]:
        yield row("order_parameters", case, partial(cap.order_parameters, model, 0.083))
    for half in (2, 32):

        def staircase(x, half=half):
            return np.clip(np.floor(x * half / 2.1), -half, half - 1) + 0.5

        call, script = partial(theory.synapse_moments, staircase), partial(quadpack_moments, staircase)
        yield row("synapse_moments", f"{2 * half} levels", call, "scipy quad", script)
    for points in (9, 91):
        yield row("phase_diagram", f"{points} points a line", partial(theory.phase_diagram, points=points))
    for count in (30, 300):
        yield row(
            "error_percent", f"{count} loads", partial(theory.error_percent, np.linspace(0.01, 0.137, count))
        )
    yield row("critical_temperature", "α=0.031", partial(theory.critical_temperature, 0.031))
    yield row("critical_noise", "α=0.031", partial(theory.critical_noise, 0.031))
    yield row("critical_overlap", "α=0.083", partial(theory.critical_overlap, 0.083))
    for order in (3, 41):
        yield row("mixture_temperature", f"order {order}", partial(theory.mixture_temperature, order))
