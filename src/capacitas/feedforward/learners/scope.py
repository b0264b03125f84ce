"""The machines that the paper's learners are made for."""

from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import Product, Vote


def signs_only(machine: Machine) -> str | None:
    """Why `machine` is not a committee or parity machine in which only the signs of the fields count."""
    if not isinstance(machine.output, Vote | Product):
        return "it needs a vote or a parity as the output"
    if not machine.scale_free:
        return "it needs real weights, with no margin and no hidden threshold"
    return None
