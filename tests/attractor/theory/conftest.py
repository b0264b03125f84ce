import numpy as np
import pytest
from scipy.optimize import fsolve, minimize_scalar

from capacitas.numerics.gaussian import density, panels


@pytest.fixture
def cut_off_capacity():
    """The cut-off neuron's signal-to-noise capacity, from its response to the field h in closed form."""

    def equations(unknowns, sigma, width, sliding):
        m, feedback = unknowns
        ramp, edge = abs(feedback), width + abs(feedback) / 2
        h, weights = panels([-edge, -ramp, 0, ramp, edge], 40)
        weights = weights * density((h - m) / sigma) / sigma
        output = np.clip(h / ramp, -1, 1) if sliding else np.sign(h)
        u = weights @ (output * (h - m)) / sigma**2
        alpha = (sigma * (1 - u)) ** 2 / (weights @ output**2)
        return [weights @ output - m, alpha * u / (1 - u) - feedback], alpha

    def load(*setting):
        return equations(fsolve(lambda x: equations(x, *setting)[0], [0.6, -0.2]), *setting)[1]

    def capacity(width, sliding):
        return -minimize_scalar(lambda s: -load(s, width, sliding), bounds=(0.15, 0.45), method="bounded").fun

    return capacity
