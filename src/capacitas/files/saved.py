"""Saved networks: an ``.npz`` file of plain arrays, and a JSON header in the array named "capacitas".

Every later release must open these files. Change what is written only under a new `VERSION`, keep reading
the old ones, and add files of the new version to tests/data/saved.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from capacitas.core.arrays import Array, Coding, two_valued
from capacitas.core.errors import CapacitasError
from capacitas.core.model import MODELS
from capacitas.core.registry import Registry
from capacitas.core.spec import Spec
from capacitas.feedforward.classifier import Classifier
from capacitas.feedforward.learners import LEARNERS
from capacitas.feedforward.models import Committee, MachineModel
from capacitas.feedforward.solution import Solution
from capacitas.files.reading import read_arrays
from capacitas.files.writing import FileName, atomic

if TYPE_CHECKING:
    from capacitas.attractor.memory import Memory

VERSION = 1

_HEADER = "capacitas"

Whole = Annotated[int, Field(ge=0)]


class _Header(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    version: int = VERSION
    model: dict[str, Any]
    seed: Whole


class _Coded(_Header):
    low: Literal[-1, 0]
    dtype: Annotated[str, Field(pattern=r"^(bool|u?int(8|16|32|64)|float(16|32|64|128))$")]


class _SolutionHeader(_Coded):
    kind: Literal["solution"] = "solution"
    learner: dict[str, Any]
    errors: Whole
    steps: Whole
    reason: str


class _MemoryHeader(_Coded):
    kind: Literal["memory"] = "memory"
    neurons: Annotated[int, Field(ge=1)]
    names: tuple[str, ...] | None
    shape: tuple[int, ...] | None


class _ClassifierHeader(_Header):
    kind: Literal["classifier"] = "classifier"
    learner: dict[str, Any]
    columns: tuple[str, ...] | None
    label: str | None


_AnyHeader = Annotated[_SolutionHeader | _MemoryHeader | _ClassifierHeader, Field(discriminator="kind")]


def save(network: Solution | Memory | Classifier, path: FileName) -> None:
    """Write `network` to exactly `path`, whole or not at all."""
    header, arrays = _taken_apart(network)
    present: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
    present[_HEADER] = np.array(json.dumps(header.model_dump()))
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **present)


def load(path: FileName) -> Solution | Memory | Classifier:
    """The solution, memory or classifier that was saved to `path`. Loading runs no code from the file."""
    arrays = read_arrays(Path(path))
    if _HEADER not in arrays:
        raise CapacitasError(
            f"{path} holds arrays, but no saved network. Give a file that save, fit or store wrote."
        )
    try:
        # Unlike pydantic's parser, this one takes file names whose bytes are not UTF-8.
        header = json.loads(str(arrays[_HEADER]), object_hook=_with_tuples)
        version = _Version.model_validate(header).version
        if version <= VERSION:
            return _put_together(TypeAdapter(_AnyHeader).validate_python(header), arrays)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = " ".join(["header", *map(str, problem["loc"][-1:])]) + f": {problem['msg']}."
        raise CapacitasError(f"{path} is damaged. In its {cause}") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise CapacitasError(f"{path} is damaged. Its header is not valid JSON: {error}.") from None
    except CapacitasError as error:
        raise CapacitasError(
            f"Cannot load {path}, which may be damaged or from a newer release. {error}"
        ) from None
    raise CapacitasError(
        f"{path} has format version {version}, and this release reads up to {VERSION}. Upgrade capacitas."
    )


def _with_tuples(table: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


class _Version(BaseModel):
    """All that every version's header has in common."""

    version: Annotated[int, Field(ge=1, strict=True)]


def _taken_apart(network: Solution | Memory | Classifier) -> tuple[_Header, dict[str, Array | None]]:
    common: dict[str, Any] = {"model": _described(network.model, MODELS), "seed": network.seed}
    if isinstance(network, Classifier):
        classes = np.array(network.classes.tolist()) if network.classes.dtype == object else network.classes
        if classes.dtype == object or classes.tolist() != network.classes.tolist():
            raise CapacitasError("Only labels that are numbers or text can be saved. Convert them to text.")
        learner = _described(network.learner, LEARNERS)
        return _ClassifierHeader(**common, learner=learner, columns=network.columns, label=network.label), {
            "classes": classes,
            "centre": network.centre,
            "weights": network.weights,
            "intercepts": network.intercepts,
        }
    common |= {"low": network.coding.low, "dtype": network.coding.dtype}
    if isinstance(network, Solution):
        header = _SolutionHeader(
            **common,
            learner=_described(network.learner, LEARNERS),
            errors=int(network.errors),
            steps=int(network.steps),
            reason=network.reason,
        )
        return header, {name: getattr(network, name) for name in ("weights", "embedding", "certificate")}
    patterns = network.patterns
    return _MemoryHeader(**common, neurons=patterns.shape[1], names=network.names, shape=network.shape), {
        "patterns": np.packbits(patterns > 0, axis=1)
    }


def _described(spec: Spec, registry: Registry[Any]) -> dict[str, Any]:
    """Plain data from which `registry` rebuilds exactly `spec`."""
    for key, value in spec.parameters().items():
        if isinstance(value, Spec) and callable(function := value.parameters().get("function")):
            raise CapacitasError(
                f"The model's {key} is your own function {getattr(function, '__name__', '')!r}, and a saved "
                f"file holds no code. Use a built-in {key}, or save the patterns with numpy.save and store "
                "them again."
            )
    description = spec.describe()
    try:
        if registry.resolve(description) == spec:
            return description
    except CapacitasError:
        pass
    raise CapacitasError(
        f"{spec!r} holds a class of your own, and a saved file holds no code. Use numpy.save on the arrays."
    )


def _put_together(header: Any, arrays: dict[str, Array]) -> Solution | Memory | Classifier:
    if isinstance(header, _MemoryHeader):
        return _memory(header, arrays)
    learner = LEARNERS.resolve(header.learner)
    if isinstance(header, _ClassifierHeader):
        committee = _model(header, Committee)
        classes = _array(arrays, "classes", (None,), "biufUSMm")
        units = (len(classes) * (len(classes) - 1) // 2, committee.hidden)
        weights = _array(arrays, "weights", (*units, None))
        centre = _array(arrays, "centre", (weights.shape[2] * committee.machine.blocks,))
        if header.columns is not None and len(header.columns) != len(centre):
            raise CapacitasError(f"It names {len(header.columns)} columns for {len(centre)} inputs.")
        intercepts = _array(arrays, "intercepts", units)
        return Classifier(
            committee,
            learner,
            header.seed,
            classes,
            centre,
            weights,
            intercepts,
            header.columns,
            header.label,
        )
    model = _model(header, MachineModel)
    shapes = {"embedding": (None, model.machine.hidden), "certificate": (None,)}
    weights = _array(arrays, "weights", (model.machine.hidden, None))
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
        **{name: _array(arrays, name, shape) for name, shape in shapes.items() if name in arrays},
    )


def _memory(header: _MemoryHeader, arrays: dict[str, Array]) -> Memory:
    """A memory follows from its model, its patterns in order and its seed, so no couplings are saved."""
    from capacitas.attractor.memory import store
    from capacitas.attractor.models import MemoryModel

    packed = _array(arrays, "patterns", (None, -(-header.neurons // 8)), "u")
    bits = np.unpackbits(packed.astype(np.uint8, copy=False), axis=1, count=header.neurons)
    patterns = Coding(header.low, header.dtype).decode(two_valued(bits, "patterns")[0])
    model = _model(header, MemoryModel)
    return store(model, patterns, seed=header.seed, names=header.names, shape=header.shape)


def _model(header: _Header, kind: Any) -> Any:
    model = MODELS.resolve(header.model)
    if not isinstance(model, kind):
        raise CapacitasError(f"A {model.name} model does not fit the rest of the file.")
    return model


def _array(arrays: dict[str, Array], name: str, shape: tuple[int | None, ...], kinds: str = "f") -> Array:
    """The array `name`, if it has this shape, where None is any length, and one of these kinds of type."""
    if name not in arrays:
        raise CapacitasError(f"The array {name!r} is missing.")
    array = arrays[name]
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if not fits or not array.size or array.dtype.kind not in kinds:
        raise CapacitasError(f"The array {name!r} has the wrong shape {array.shape} or type {array.dtype}.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise CapacitasError(f"The array {name!r} holds numbers that are not finite.")
    return array
