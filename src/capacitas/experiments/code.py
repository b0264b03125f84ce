"""A caller's code, known by what it does: its instructions and all that they can reach.

Comments, docstrings, line numbers, file names and the order within a set do not count. An installed library
counts by its version, and not by its code.
"""

from __future__ import annotations

import dis
import hashlib
import importlib
import os
import secrets
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path, PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from capacitas.core.arrays import slabs
from capacitas.core.registry import Choice
from capacitas.core.spec import Spec

# What Python and its helpers write into a class: bookkeeping, which may hold addresses or line numbers.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__module__", "__doc__", "__annotations__", "__firstlineno__"),
    *("__dataclass_fields__", "__dataclass_params__", "__abstractmethods__", "_abc_impl", "__slotnames__"),
    *("__annotate_func__", "__annotations_cache__", "__static_attributes__", "__orig_bases__"),
}
_LARGEST_FILE_TO_READ = 2**27


class Code:
    """Follows objects, and gathers what a store and a worker must know of the code in them.

    `modules` are the caller's own, and `imported` those of them that a function imports as it runs.
    `unknown` says why some object could not be told from another, if one could not.
    """

    def __init__(self) -> None:
        self.modules: set[ModuleType] = set()
        self.imported: dict[str, ModuleType] = {}
        self.followed, self.uses_capacitas, self.unknown = False, False, ""
        self._seen: dict[int, tuple[object, str]] = {}

    def digest(self, value: object) -> str:
        """The same text for objects that behave the same, and never the same for one that is `unknown`."""
        self.followed = True
        try:
            return self._digest(value)
        except RecursionError:
            return self._unknown("its objects are nested too deeply")

    def _unknown(self, why: str) -> str:
        self.unknown = why
        return secrets.token_hex(8)

    def _digest(self, value: object) -> str:
        if value is None or type(value) in (bool, int, float, complex):
            return repr(value)
        if id(value) not in self._seen:
            # The object is kept, so that no other takes its id. One that holds itself meets its name.
            self._seen[id(value)] = value, str(getattr(value, "__qualname__", "itself"))
            content = hashlib.sha256(type(value).__name__.encode())
            for part in self._parts(value):
                content.update(part if isinstance(part, bytes) else self._digest(part).encode())
                content.update(b",")
            self._seen[id(value)] = value, content.hexdigest()[:16]
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterator[object]:
        if type(value) is bytes:
            yield value
        elif type(value) is str or isinstance(value, PurePath):
            yield from (str(value).encode(errors="surrogatepass"), _file_content(str(value)))
        elif type(value) in (tuple, list):
            yield from value
        elif type(value) in (dict, MappingProxyType):
            yield from (part for item in value.items() for part in item)
        elif isinstance(value, set | frozenset):
            yield from sorted(self._digest(item).encode() for item in value)
        elif isinstance(value, np.ndarray) and not np.ma.isMaskedArray(value) and not value.dtype.hasobject:
            yield f"{value.dtype!r} {value.shape}".encode()
            rows = np.atleast_1d(value)
            yield from (rows[run].tobytes() for run in slabs(len(rows), rows[:1].size))
        elif isinstance(value, Spec):
            yield from (type(value), value.parameters())
        elif isinstance(value, Choice):
            yield str(value.default).encode()
        elif isinstance(value, ModuleType):
            yield from self._library(value.__name__) or self._module(value, list(vars(value)))
        elif isinstance(value, property | staticmethod | classmethod | cached_property):
            yield from (getattr(value, key, None) for key in ("fget", "fset", "__func__", "func"))
        elif isinstance(value, type):
            yield from self._class(value)
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
            yield from (type(value), value.__wrapped__, getattr(value, "targetoptions", None))
        elif isinstance(value, np.ufunc):
            yield from (value.__name__, np)
        elif isinstance(value, BuiltinFunctionType):
            yield from (value.__qualname__, value.__self__)
        elif not type(value).__name__.endswith("_descriptor"):
            try:
                reduced = value.__reduce_ex__(4)
            except Exception:  # whatever the object raises, nothing is known of it
                reduced = [
                    self._unknown(f"it reads a {type(value).__name__}, whose content cannot be compared")
                ]
            yield type(value)
            yield from (list(part) if isinstance(part, Iterator) else part for part in reduced)

    def _library(self, name: str | None) -> list[object]:
        """What stands for the code of an installed module. For one of the caller's own, nothing."""
        name = name or ""
        package = name.partition(".")[0]
        if package == "capacitas":
            self.uses_capacitas = True
            return [] if name.startswith("capacitas.papers") else [b"capacitas"]
        if (module := sys.modules.get(name)) is None:
            return []
        if package in sys.builtin_module_names or _is_installed(getattr(module, "__file__", None)):
            if package in sys.stdlib_module_names:
                return [name.encode()]
            if version := vars(sys.modules.get(package, module)).get("__version__"):
                return [f"{name} {version}".encode()]
        self.modules.add(module)
        return []

    def _module(self, module: ModuleType, names: list[str]) -> Iterator[object]:
        """The values that these names can reach in a module of the caller's."""
        pending, done = [module], set()
        while pending:
            done.add(current := pending.pop())
            for name in (name for name in names if name in vars(current) and not name.startswith("__")):
                value = vars(current)[name]
                if not isinstance(value, ModuleType) or self._library(value.__name__):
                    yield from (name.encode(), value)
                elif value not in done:
                    pending.append(value)

    def _class(self, kind: type) -> Iterator[object]:
        yield kind.__qualname__.encode()
        if library := self._library(kind.__module__):
            yield from library
            return
        yield kind.__bases__
        # Of a spec, the parameters count, and not the methods that are made from them.
        made = {"__init__", "__repr__", "__setattr__", "__delattr__", "__match_args__", "title"}
        skipped = _BOOKKEEPING | (made if issubclass(kind, Spec) else set())
        yield {name: value for name, value in sorted(vars(kind).items()) if name not in skipped}

    def _function(self, function: FunctionType) -> Iterator[object]:
        cells = [
            cell.cell_contents for cell in function.__closure__ or () if not repr(cell).endswith(": empty>")
        ]
        # A decorator from a library borrows the name of the function that it wraps, but not its globals.
        if library := self._library(function.__globals__.get("__name__")):
            yield from (*library, function.__qualname__.encode(), getattr(function, "__wrapped__", None))
            if "<locals>" in function.__qualname__:
                yield cells
            return
        steps = list(_instructions(function.__code__))
        names = list(dict.fromkeys(value for _, value in steps if isinstance(value, str)))
        yield from (function.__defaults__, function.__kwdefaults__, vars(function))
        reached = cells
        for place, (operation, value) in enumerate(steps):
            yield from (operation.encode(), value if operation == "LOAD_CONST" else repr(value).encode())
            if operation in ("LOAD_GLOBAL", "LOAD_NAME") and value in function.__globals__:
                reached.append(function.__globals__[value])
            elif operation == "IMPORT_NAME":
                reached += self._import("." * steps[place - 2][1] + value, function, steps[place - 1][1])
        if {"globals", "eval", "exec"} & {value for step, value in steps if step == "LOAD_GLOBAL"}:
            yield self._unknown(f"{function.__name__} looks up names as it runs")
        if {"environ", "getenv"} & set(names):
            yield [os.environ.get(name) for name in names if name.isidentifier()]
        for value in reached:
            if isinstance(value, ModuleType) and not self._library(value.__name__):
                yield from self._module(value, list(vars(value)) if "getattr" in names else names)
            else:
                yield value

    def _import(self, name: str, function: FunctionType, members: tuple[str, ...] | None) -> list[ModuleType]:
        found = []
        for path in (name, *(f"{name.removesuffix('.')}.{member}" for member in members or ())):
            with suppress(ImportError):  # a member need not be a module
                found.append(importlib.import_module(path, function.__globals__.get("__package__")))
        if found and "." in name and not members:
            found.append(sys.modules[name.partition(".")[0]])
        self.imported |= {module.__name__: module for module in found if not self._library(module.__name__)}
        return found


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Each operation with its argument, those of inner functions included."""
    yield "arguments", code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("NOP", "EXTENDED_ARG")]
    offsets = [step.offset for step in steps]
    for step in steps:
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)
        elif step.opcode in dis.hasjrel:
            yield step.opname, int(np.searchsorted(offsets, step.argval))
        else:
            yield step.opname, step.argval


@cache
def _is_installed(file: str | None) -> bool:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    if file is None:
        return False
    path = Path(file).resolve()
    return "site-packages" in path.parts or any(path.is_relative_to(Path(one).resolve()) for one in folders)


def _file_content(name: str) -> bytes:
    """Text that names a file may be read as one, so the file counts too."""
    if not (0 < len(name) < 4096 and os.path.isfile(name)):  # noqa: PTH113 - it takes any text
        return b""
    if (status := Path(name).stat()).st_size > _LARGEST_FILE_TO_READ:
        return f"{status.st_size} {status.st_mtime_ns}".encode()
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
