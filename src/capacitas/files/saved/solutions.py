"""A trained machine in a file."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import FiniteFloat

from capacitas.core.arrays import Array, Coding
from capacitas.core.errors import CapacitasError
from capacitas.core.model import MODELS
from capacitas.feedforward.learners import LEARNERS
from capacitas.feedforward.machine import NO_EXTRAS
from capacitas.feedforward.models import MachineModel
from capacitas.feedforward.solution import Solution
from capacitas.files.saved.header import Coded, Header, Whole, array_of, described, model_of


class SolutionHeader(Coded):
    kind: Literal["solution"] = "solution"
    learner: dict[str, Any]
    errors: Whole
    steps: Whole
    reason: str
    size: Whole | None = None
    output_threshold: FiniteFloat | None = None


def taken_apart(network: Solution) -> tuple[Header, dict[str, Array | None]]:
    header = SolutionHeader(
        model=described(network.model, MODELS),
        seed=network.seed,
        low=network.coding.low,  # type: ignore[arg-type]
        dtype=network.coding.dtype,
        learner=described(network.learner, LEARNERS),
        errors=int(network.errors),
        steps=int(network.steps),
        reason=network.reason,
        size=network.size,
        output_threshold=network.output_threshold,
    )
    names = ("weights", "embedding", "certificate", "intercepts", "readout")
    return header, {name: getattr(network, name) for name in names}


def put_together(header: SolutionHeader, arrays: dict[str, Array]) -> Solution:
    learner = LEARNERS.resolve(header.learner)
    model = model_of(header, MachineModel)
    machine = model.machine
    shapes = {"embedding": (None, machine.hidden), "certificate": (None,)}
    weights = array_of(arrays, "weights", (machine.hidden, None))
    size = header.size or machine.wiring.size(*weights.shape)
    if machine.inputs_per_unit(size) != weights.shape[1]:
        raise CapacitasError(f"Weights of shape {weights.shape} do not fit {size} inputs.")
    needed = machine.completed(NO_EXTRAS)
    if (needed.output_threshold is None) != (header.output_threshold is None):
        raise CapacitasError("Its output threshold does not fit its model.")
    extras: dict[str, Any] = {
        name: array_of(arrays, name, (machine.hidden,))
        for name in ("intercepts", "readout")
        if getattr(needed, name) is not None
    }
    return Solution(
        model=model,
        learner=learner,
        errors=header.errors,
        steps=header.steps,
        reason=header.reason,
        seed=header.seed,
        size=size,
        weights=weights,
        coding=Coding(header.low, header.dtype),
        output_threshold=header.output_threshold,
        **extras,
        **{name: array_of(arrays, name, shape) for name, shape in shapes.items() if name in arrays},
    )
