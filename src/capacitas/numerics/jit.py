"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(*, fastmath: bool = False, inline: bool = False) -> Callable[[F], F]:
    """Compile on first call, without the GIL, and cache on disk wherever a folder is writable.

    The cache notices edits only to the kernel's own file, so keep a kernel with the helpers it calls.
    A running kernel never sees Ctrl-C: keep each call under a tenth of a second.
    """
    options = {
        "nogil": True,
        "fastmath": fastmath,
        "error_model": "numpy",
        "inline": "always" if inline else "never",
    }

    def compile_lazily(function: F) -> F:
        try:
            return cast(F, numba.njit(cache=True, **options)(function))
        except RuntimeError:
            return cast(F, numba.njit(**options)(function))

    return compile_lazily
