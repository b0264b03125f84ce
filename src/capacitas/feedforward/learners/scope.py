"""The machines that the learners are made for."""

import math

from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Product, Vote
from capacitas.feedforward.smooth import SmoothMachine

CHEAP_TO_WHITEN = 256
"""A receptive field with more inputs than this is whitened only if it needs to be."""


def signs_only(machine: Machine) -> str | None:
    """Why `machine` is not a committee or parity machine in which only the signs of the fields count."""
    if not isinstance(machine.output, Vote | Product):
        return "it needs a vote or a parity as the output"
    if not machine.scale_free:
        return "it needs real weights, with no margin and no hidden threshold"
    return None


def smooth_obstacle(machine: SmoothMachine) -> str | None:
    """Why the learners of smooth units cannot train `machine`."""
    if not machine.weight_type.among("real", "non-negative"):
        return "for smooth units it needs real or non-negative weights"
    return None


def smooth_load(machine: SmoothMachine) -> float:
    """Roughly the load per weight that smooth units reach."""
    growth = 0.36
    if machine.wiring == "full":
        growth = 1.17 if machine.output.learned and machine.output.activation.among("tanh", "erf") else 0.95
    load = 1.75 + growth * math.log(min(machine.hidden, 16))
    return load if machine.weight_type == "real" else load / 2
