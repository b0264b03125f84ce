"""Turning the fields of a `Spec` into command-line options."""

import functools
import inspect
import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from cyclopts import Group, Parameter
from docstring_parser import DocstringStyle, parse

from capacitas.core.covariance import CovarianceField
from capacitas.core.errors import CapacitasError
from capacitas.core.registry import Choice
from capacitas.core.spec import Spec

Command = Callable[..., Any]
_REQUIRED = inspect.Parameter.empty
_GROUP_ORDER = ("Model", "Trial", "Measuring", "Patterns", "Running")


@functools.cache
def group(title: str) -> Group:
    """A heading of the help, in the order in which a user thinks of the options."""
    return Group(title, sort_key=(*_GROUP_ORDER, title).index(title))


@dataclass(frozen=True)
class Options:
    """The fields of `spec` as a group of options, less `skip`, and with other `defaults`.

    With `many`, each option may be repeated, and gives a list if it is.
    """

    spec: type[Spec]
    title: str
    skip: Collection[str] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    many: bool = False

    def parameters(self) -> list[inspect.Parameter]:
        documented = parse(self.spec.__doc__ or "", DocstringStyle.NUMPYDOC).params
        helps = {entry.arg_name: " ".join((entry.description or "").split()) for entry in documented}
        return [
            inspect.Parameter(
                key,
                inspect.Parameter.KEYWORD_ONLY,
                default=_REQUIRED if default is MISSING else None if self._repeats(key) else default,
                annotation=self._annotation(key, helps.get(key, "")),
            )
            for key, default in (self.spec.defaults() | dict(self.defaults)).items()
            if key not in self.skip
        ]

    def _repeats(self, key: str) -> bool:
        return self.many and not self.spec.takes_list(key) and self.spec.annotations()[key] is not bool

    def _annotation(self, key: str, text: str) -> Any:
        declared = inspect.getattr_static(self.spec, key, None)
        listed = self.spec.takes_list(key)
        kind: Any = str | None
        if isinstance(declared, Choice):
            text += f" One of {', '.join(declared.registry)}, with any options as `name:key=value,key=value`."
        elif isinstance(declared, CovarianceField):
            kind = Path | None
        elif listed:
            text += " Separate the numbers with commas."
        else:
            kind = _typed(self.spec.annotations()[key])
        option = Parameter(help=text, group=group(self.title), allow_leading_hyphen=listed)
        if self._repeats(key):
            if (default := self.spec.defaults()[key]) not in (MISSING, None):
                option = Parameter.combine(option, Parameter(help=f"{text} [default: {default}]"))
            single = functools.reduce(
                operator.or_, [one for one in _alternatives(kind) if one is not NoneType]
            )
            return Annotated[list[single] | None, option, Parameter(negative=(), consume_multiple=True)]  # type: ignore[valid-type]
        return Annotated[kind, option]

    def take(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Remove this group's options from `arguments`, and return them."""
        keys = [key for key in self.spec.defaults() if key in arguments and key not in self.skip]
        given = {key: arguments.pop(key) for key in keys}
        given = {key: v[0] if isinstance(v, list) and len(v) == 1 else v for key, v in given.items()}
        lists = {key: numbers(key, text) for key, text in given.items() if self.spec.takes_list(key)}
        return dict(self.defaults) | given | lists


def with_options(**groups: Options) -> Callable[[Command], Command]:
    """Replace each named parameter of a command by a group of options.

    The command receives a dictionary of the options that the user gave, for `Spec.build`::

        @with_options(model=Options(Committee, "Model", defaults={"wiring": "full"}))
        def fit(data: Path, *, model: dict[str, Any]) -> None: ...
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(*positional: Any, **arguments: Any) -> Any:
            taken = {name: options.take(arguments) for name, options in groups.items()}
            return command(*positional, **taken, **arguments)

        parameters = [
            new
            for old in inspect.signature(command, eval_str=True).parameters.values()
            for new in (groups[old.name].parameters() if old.name in groups else [old])
        ]
        gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        del gathered.__wrapped__
        return gathered

    return decorate


def _typed(annotation: Any) -> Any:
    """The part of a type that can be typed. Constraints go, since the `Spec` checks them."""
    if get_origin(annotation) is Annotated:
        return _typed(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        parts = [_typed(part) for part in get_args(annotation) if get_origin(part) is not Callable]
        return functools.reduce(operator.or_, parts)
    return annotation


def _alternatives(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)


def numbers(key: str, text: str) -> list[float]:
    try:
        return [float(item) for item in text.strip("[]()").replace(",", " ").split()]
    except ValueError:
        raise CapacitasError(f"--{key} takes numbers separated by commas, not {text!r}.") from None
