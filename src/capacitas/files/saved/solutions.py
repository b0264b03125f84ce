"""A trained machine in a file."""

from __future__ import annotations

from typing import Any, Literal

from capacitas.core.arrays import Array, Coding
from capacitas.core.model import MODELS
from capacitas.feedforward.learners import LEARNERS
from capacitas.feedforward.models import MachineModel
from capacitas.feedforward.solution import Solution
from capacitas.files.saved.header import Coded, Header, Whole, array_of, described, model_of


class SolutionHeader(Coded):
    kind: Literal["solution"] = "solution"
    learner: dict[str, Any]
    errors: Whole
    steps: Whole
    reason: str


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
    )
    return header, {name: getattr(network, name) for name in ("weights", "embedding", "certificate")}


def put_together(header: SolutionHeader, arrays: dict[str, Array]) -> Solution:
    learner = LEARNERS.resolve(header.learner)
    model = model_of(header, MachineModel)
    shapes = {"embedding": (None, model.machine.hidden), "certificate": (None,)}
    weights = array_of(arrays, "weights", (model.machine.hidden, None))
    return Solution(
        model=model,
        learner=learner,
        errors=header.errors,
        steps=header.steps,
        reason=header.reason,
        seed=header.seed,
        size=model.machine.wiring.size(*weights.shape),
        weights=weights,
        coding=Coding(header.low, header.dtype),
        **{name: array_of(arrays, name, shape) for name, shape in shapes.items() if name in arrays},
    )
