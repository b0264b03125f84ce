"""A classifier in a file."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.model import MODELS
from capacitas.feedforward.classifier import Classifier
from capacitas.feedforward.learners import LEARNERS
from capacitas.feedforward.models import Committee
from capacitas.files.saved.header import Header, array_of, described, model_of


class ClassifierHeader(Header):
    kind: Literal["classifier"] = "classifier"
    learner: dict[str, Any]
    columns: tuple[str, ...] | None
    label: str | None
    categories: dict[Annotated[str, Field(pattern=r"^[0-9]{1,9}$")], tuple[str, ...]] = Field(default={})


def taken_apart(network: Classifier) -> tuple[Header, dict[str, Array | None]]:
    classes = np.array(network.classes.tolist()) if network.classes.dtype == object else network.classes
    if classes.dtype == object or classes.tolist() != network.classes.tolist():
        raise CapacitasError("Only labels that are numbers or text can be saved. Convert them to text.")
    header = ClassifierHeader(
        model=described(network.model, MODELS),
        seed=network.seed,
        learner=described(network.learner, LEARNERS),
        columns=network.columns,
        label=network.label,
        categories={str(place): values for place, values in network.categories.items()},
    )
    arrays = {name: getattr(network, name) for name in ("centre", "weights", "intercepts")}
    return header, {"classes": classes, **arrays}


def put_together(header: ClassifierHeader, arrays: dict[str, Array]) -> Classifier:
    learner = LEARNERS.resolve(header.learner)
    committee = model_of(header, Committee)
    classes = array_of(arrays, "classes", (None,), "biufUSMm")
    units = (len(classes) * (len(classes) - 1) // 2, committee.hidden)
    weights = array_of(arrays, "weights", (*units, None))
    centre = array_of(arrays, "centre", (weights.shape[2] * committee.machine.blocks,))
    categories = {int(place): values for place, values in header.categories.items()}
    fitted = classes, centre, weights, array_of(arrays, "intercepts", units)
    network = Classifier(committee, learner, header.seed, *fitted, header.columns, header.label, categories)
    if header.columns is not None and len(header.columns) != network.width:
        raise CapacitasError(f"It names {len(header.columns)} columns for {network.width} inputs.")
    if max(categories, default=0) >= network.width:
        raise CapacitasError("Its categories do not fit its inputs.")
    return network
