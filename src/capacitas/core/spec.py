"""Frozen, validated descriptions: models, learners, synapses, neurons and the like.

A subclass of `Spec` declares its parameters once, as annotated fields with a numpydoc ``Parameters``
section. Python calls, the command line, study files and saved files all read that declaration.
"""

from __future__ import annotations

import hashlib
import re
import sys
from abc import ABC
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields
from functools import cache, cached_property
from importlib import import_module
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from capacitas.core.errors import CapacitasError, unknown

Count = Annotated[int, Field(ge=1)]
Points = Annotated[int, Field(ge=1, le=100_000)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]

_STRICT = ConfigDict(strict=True, allow_inf_nan=False, arbitrary_types_allowed=True)


@dataclass_transform(frozen_default=True)
class Spec(ABC):
    """A frozen, hashable dataclass whose fields are checked against their annotations.

    One of the package's own also equals the string that names it, so ``model.wiring == "tree"`` holds.
    """

    name: ClassVar[str]
    """The word for this kind of object in strings, study files and the command line. By default it
    comes from the name of the class, and is never inherited."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()
        dataclass(frozen=True, eq=False)(cls)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            return self._text == other and self.built_in()
        return type(other) is type(self) and (self is other or self.parameters() == other.parameters())

    def __hash__(self) -> int:
        return hash(self._text)

    @classmethod
    def built_in(cls) -> bool:
        """Whether this is one of the package's own classes, and not a caller's subclass."""
        return cls.__module__.startswith("capacitas.")

    def among(self, *names: str) -> bool:
        """Whether this is one of the named built-in kinds, with any options. Code says so what it covers."""
        return self.name in names and self.built_in()

    def __post_init__(self) -> None:
        for key, annotation in self.annotations().items():
            # A descriptor field has converted and checked its value already.
            if not hasattr(get_origin(annotation) or annotation, "__set__"):
                object.__setattr__(self, key, checked(key, getattr(self, key), annotation))
        self.check()

    def check(self) -> None:  # noqa: B027 - most have nothing to refuse
        """Refuse combinations of parameters that make no sense together."""

    @classmethod
    @cache
    def annotations(cls) -> dict[str, Any]:
        """The type of each parameter."""
        hints = get_type_hints(cls, include_extras=True)
        return {key: hints[key] for key in cls.defaults()}

    @classmethod
    @cache
    def defaults(cls) -> dict[str, Any]:
        """The default of each parameter, or `dataclasses.MISSING`."""
        return {field.name: field.default for field in fields(cls)}  # type: ignore[arg-type]

    @classmethod
    def takes_list(cls, key: str) -> bool:
        """Whether one value of this parameter is itself a list."""
        annotation = cls.annotations().get(key)
        return any(get_origin(part) is tuple for part in (annotation, *get_args(annotation)))

    @classmethod
    def build(cls, options: Mapping[str, Any]) -> Any:
        """An instance from options that a user typed, with a clear refusal of wrong or missing keys."""
        defaults = cls.defaults()
        for key in options:
            if key not in defaults:
                raise unknown(f"{cls.name} parameter", key, defaults)
        for key, default in defaults.items():
            if default is MISSING and key not in options:
                raise CapacitasError(f"{cls.name} needs a value for {key!r}.")
        return cls(**options)

    def parameters(self) -> dict[str, Any]:
        """The value of each parameter."""
        return {key: getattr(self, key) for key in self.defaults()}

    def changed(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        defaults = self.defaults()
        return {key: value for key, value in self.parameters().items() if value != defaults[key]}

    def describe(self) -> dict[str, Any]:
        """Plain data that identifies this object, and from which its registry rebuilds it.

        A caller's function appears as ``{"function": a name for it}`` and a caller's class under
        ``"class"``. Neither can be rebuilt.
        """
        own = {} if self.built_in() else {"class": type(self).__name__}
        return {"name": self.name} | own | {key: plain(value) for key, value in self.parameters().items()}

    def __str__(self) -> str:
        """The form that strings and the command line take: ``dendritic`` or ``dendritic:b=0.6``."""
        return self._text

    @cached_property
    def _text(self) -> str:
        options = ",".join(f"{key}={as_text(value)}" for key, value in self.changed().items())
        return f"{self.name}:{options}" if options else self.name


class Part(Spec):
    """A piece of a model. With its default options, descriptions hold it as its bare name."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.built_in() and not cls.defaults():
            cls.__repr__ = lambda self: repr(cls.name)  # type: ignore[method-assign]


def checked(key: str, value: Any, annotation: Any) -> Any:
    """`value` as the annotated type. NumPy scalars become Python's, and sequences become tuples."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, range) and len(value[: 2**21]) == 2**21:
        raise CapacitasError(f"{key}={value!r} is far too long.", key)
    if isinstance(value, list | tuple | range):
        value = tuple(item.item() if isinstance(item, np.generic) else item for item in value)
    if isinstance(annotation, type) and issubclass(annotation, Spec):
        if not isinstance(value, annotation):
            raise CapacitasError(f"{key} must be a {annotation.__name__} object, not {value!r}.", key)
        return value
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        causes = dict.fromkeys(problem["msg"].removeprefix("Input should be ") for problem in error.errors())
        raise CapacitasError(
            f"{key}={value!r} is not valid: it should be {' or '.join(causes)}.", key
        ) from None


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=_STRICT)


def as_text(value: Any) -> str:
    """A parameter's value as it would be typed."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, tuple | list):
        return f"[{','.join(map(as_text, value))}]"
    if callable(value) and not isinstance(value, Spec):
        return str(getattr(value, "__name__", "function"))
    return str(value)


def plain(value: Any) -> Any:
    """A parameter's value as data that JSON can hold."""
    if isinstance(value, Part) and value == value.name:
        return value.name
    if hasattr(value, "describe"):
        return value.describe()
    if isinstance(value, np.ndarray) and value.size > 10_000 and not value.dtype.hasobject:
        return {"shape": list(value.shape), "array": hashlib.sha256(value.tobytes()).hexdigest()[:16]}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if callable(value):
        return {"function": _digest(value)}
    return value if isinstance(value, bool | int | float | str | dict | None) else type(value).__name__


def _digest(function: Callable[[Any], Any]) -> str:
    """Name a curve by its values on a fixed grid, rounded so that machines agree, and else by its name."""
    if not isinstance(function, Curve):
        return as_text(function)
    with np.errstate(all="ignore"):
        values = np.asarray(function(np.sinh(np.linspace(-4, 4, 4001))), dtype=np.float32) + np.float32(0)
    return hashlib.sha256(values.tobytes()).hexdigest()[:16]


@dataclass(frozen=True)
class Curve:
    """A caller's function of one real number, which takes arrays of any library."""

    function: Callable[[Any], Any]
    takes: Literal["arrays", "numbers", "tensors"] = "arrays"

    def __call__(self, values: Any) -> Any:
        if self.takes == "numbers":
            return np.vectorize(self.function, otypes=[float])(values)
        if self.takes == "tensors" and isinstance(values, np.ndarray):
            return self.function(import_module("torch").tensor(values)).detach().numpy()
        # A function that works in place must not change its caller's array.
        return self.function(values.copy() if isinstance(values, np.ndarray) else values)

    @property
    def __name__(self) -> str:
        return as_text(self.function)


def elementwise(function: Callable[[Any], Any], what: str) -> Curve:
    """A caller's function of one real number, made to work on arrays if it does not already."""
    if isinstance(function, Curve):
        return function
    probe = np.array([[-0.75, -0.25], [0.25, 0.75]])
    failure: object = "it does not return one number for each number given"
    curves = [Curve(function), Curve(function, "numbers")]
    for curve in curves + [Curve(function, "tensors")] * ("torch" in sys.modules):
        try:
            with np.errstate(all="ignore"):
                if np.asarray(curve(probe), dtype=float).shape == probe.shape:
                    return curve
        except (TypeError, ValueError, AttributeError, RuntimeError) as error:
            failure = error
    raise CapacitasError(f"The {what} must map real numbers to real numbers: {failure}.")
