"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def kernel(
    *, fastmath: bool = False, inline: bool = False, borrowing: bool = False, inner: bool = False
) -> Callable[[F], F]:
    """Compile on first call, without the GIL, and cache on disk wherever a folder is writable.

    The cache notices edits only to the kernel's own file, so keep a kernel with the helpers it calls.
    A running kernel never sees Ctrl-C: keep each call under a tenth of a second.
    A `borrowing` kernel makes no arrays, and so counts no references, over which threads would queue.
    An `inner` one borrows too. It compiles sooner, having no way in from Python: a call from there crashes.
    """
    options = {
        "nogil": True,
        "fastmath": fastmath,
        "error_model": "numpy",
        "inline": "always" if inline else "never",
        "_nrt": not (borrowing or inner),
        "no_cpython_wrapper": inner,
        "no_cfunc_wrapper": True,
    }

    def compile_lazily(function: F) -> F:
        compiled = numba.njit(**options)(function)
        if not inner:  # its callers' caches hold it
            with suppress(RuntimeError):  # no folder is writable
                compiled._cache = _ForgivingCache(function)
        return cast(F, compiled)

    return compile_lazily


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """An LLVM instruction for kernels, which call it without the first argument, Numba's typing context."""
    return cast(Callable[..., Any], intrinsic(definition))


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A cache that is damaged or cannot be written costs a compilation, and not the result."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)
