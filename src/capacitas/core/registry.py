"""Names for the members of a family of `Spec` classes, and fields that take such a name."""

from __future__ import annotations

import pkgutil
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING
from typing import Any, Generic, TypeVar

from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.spec import Spec

S = TypeVar("S", bound=Spec)
Value = TypeVar("Value")

# Text in quotes is matched only to be passed over. A key, dots and all, or a word is group 1.
_BARE_WORD = re.compile(r"""".*?"|'.*?'|(?<![\w.])([\w.-]+(?=\s*=)|(?!true\b|false\b)[A-Za-z][\w-]*)""")


class Registry(Generic[S]):
    """The classes of one kind, by name.

    An entry is a class, or a ``"module:Class"`` path that is imported on first use, so that listing the
    names compiles nothing. `wrap` turns what `wraps` accepts, by default a plain function, into a member.
    """

    def __init__(
        self,
        kind: str,
        base: type[Any],
        entries: Mapping[str, type[S] | str],
        wrap: Callable[[Any], S] | None = None,
        wraps: Callable[[Any], bool] = callable,
    ) -> None:
        self.kind, self.base, self.entries, self.wrap, self.wraps = kind, base, dict(entries), wrap, wraps

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __getitem__(self, name: object) -> type[S]:
        if not isinstance(name, str) or name not in self.entries:
            raise unknown(self.kind, name, self.entries)
        entry = self.entries[name]
        if isinstance(entry, str):
            entry = self.entries[name] = pkgutil.resolve_name(entry)
        return entry

    def resolve(self, value: object) -> S:
        """A member from an object, a name, ``"name:key=value,..."``, ``{"name": ...}`` or a function."""
        member: S
        if isinstance(value, self.base):
            member = value
        elif isinstance(value, str):
            name, _, options = value.partition(":")
            member = self[name.strip()].build(parse_options(options))
        elif isinstance(value, Mapping):
            if "name" not in value:
                raise CapacitasError(f"A {self.kind} table needs a 'name', one of: {', '.join(self)}.")
            member = self[value["name"]].build({key: value[key] for key in value if key != "name"})
        elif isinstance(value, type):
            raise CapacitasError(
                f"The {self.kind} must be an object, not a class. Write {value.__name__}(...)."
            )
        elif isinstance(value, list | tuple):
            raise CapacitasError(f"Give one {self.kind}, not a list. For several, use compare or a study.")
        elif self.wrap and self.wraps(value):
            member = self.wrap(value)
        else:
            raise unknown(self.kind, value, self.entries)
        return member


class Choice(Generic[Value]):
    """A `Spec` field that takes whatever its registry resolves, and holds the resolved object."""

    def __init__(self, registry: Registry[Any], default: object = MISSING) -> None:
        self.registry, self.default = registry, default

    def __set_name__(self, owner: type, name: str) -> None:
        self.key = name

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        value: Any = self.default if instance is None else vars(instance)[self.key]
        return value  # type: ignore[no-any-return]

    def __set__(self, instance: object, value: Value | str | Mapping[str, Any] | Callable[..., Any]) -> None:
        unset = value is None and self.default is None
        try:
            vars(instance)[self.key] = None if unset else self.registry.resolve(value)
        except CapacitasError as error:
            if error.key is None or isinstance(value, str):
                error.key = self.key
            raise


def parse_options(text: str) -> dict[str, Any]:
    """``b=0.6,start=zero`` as a dictionary: a TOML inline table whose words need no quotes."""
    if not text:
        return {}
    quoted = _BARE_WORD.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)
    quoted = re.sub(r"(?<![\w.])\.(?=\d)", "0.", quoted)
    try:
        return dict(tomllib.loads(f"options = {{{quoted}}}")["options"])
    except (tomllib.TOMLDecodeError, RecursionError):
        raise CapacitasError(
            f"Cannot read the options {text!r}. Write them as key=value,key=value."
        ) from None
