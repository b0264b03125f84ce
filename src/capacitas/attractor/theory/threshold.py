"""A model's synapses, devices and threshold in units of its gain, and the threshold that stores the most."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from capacitas.attractor.theory.branches import Equations
from capacitas.attractor.theory.network import ReducedNetwork
from capacitas.attractor.theory.sompolinsky import device_moments, synapse_moments
from capacitas.core.errors import CapacitasError
from capacitas.numerics.solvers import scalar_minimum

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield


def reduced_network(model: Hopfield, bias: float, size: int | None) -> ReducedNetwork:
    """Sompolinsky's reduction. A stuck device and a misreading act in one direction only."""
    moments, top = synapse_moments(model.synapse), 0.0
    if model.faulty:
        if model.synapse != "linear":
            raise CapacitasError("The theory covers bits, stuck and read_noise only with the linear synapse.")
        moments, top = device_moments(model.bits, size)
    working, gain = 1 - model.stuck, (1 - model.stuck) * moments.gain
    spoiled = (model.stuck + model.read_noise**2) * (top / gain) ** 2
    network = ReducedNetwork(
        neuron=model.neuron,
        temperature=model.temperature / gain,
        stochastic=model.temperature > 0 and model.chosen_dynamics.name in ("async", "sync"),
        threshold=0.0,
        bias=bias,
        distortion=((1 + moments.distortion) / working + spoiled) / model.connectivity - 1,
        symmetric_distortion=(
            (1 + moments.distortion) / model.connectivity - 1 if model.symmetric else moments.distortion
        ),
        noise=model.noise / gain,
        gain=gain,
    )
    if model.threshold != "optimal":
        return replace(network, threshold=model.threshold / gain)
    # The optimum is flat, so sets of patterns with nearly the same activity can share one search.
    rare = float(f"{(1 - abs(bias)) / 2:.2g}")
    threshold = _optimal(replace(network, bias=2 * rare - 1)) if 0 < rare < 0.5 else 0.0
    return replace(network, threshold=threshold if bias <= 0 else -threshold)


@lru_cache(maxsize=256)
def _optimal(network: ReducedNetwork) -> float:
    """For mostly silent patterns, whose neurons see fields of ±1 at no load."""

    def lost(threshold: float) -> float:
        fold = Equations(replace(network, threshold=threshold)).fold()
        return -fold.alpha if fold else 0.0

    best = min(np.arange(-0.2, 0.9, 0.2).tolist(), key=lambda threshold: (lost(threshold), abs(threshold)))
    return scalar_minimum(lost, (best - 0.2, best + 0.2), 1e-4, "The optimal threshold")[0]
