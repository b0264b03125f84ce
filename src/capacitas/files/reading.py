"""Opening inputs: the refusals that every reader shares, and NumPy's own formats."""

from __future__ import annotations

import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes

MAX_BYTES = 4 * 10**9
ARRAY_SUFFIXES = (".npy", ".npz")

# What NumPy and zipfile raise for a damaged file. A damaged header can also claim a huge array.
_DAMAGE = (ValueError, EOFError, MemoryError, RuntimeError, SyntaxError)
_DAMAGE_IN_PARTS = (zipfile.BadZipFile, zlib.error, tokenize.TokenError)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's errors about `path` into a refusal."""
    try:
        yield
    except OSError as error:
        raise CapacitasError(f"Cannot read {path}: {error.strerror or error}.") from None


def require_size(path: Path, size: int) -> None:
    """Refuse an input that holds `size` bytes, if that is past the limit."""
    if size > MAX_BYTES:
        raise CapacitasError(
            f"{path} holds {size / 1e9:,.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB. Use a part of it."
        )


def read_arrays(path: Path) -> dict[str, Array]:
    """The arrays of an ``.npz`` file by name, or that of an ``.npy`` file under "". Runs no pickle."""
    with reading(path), path.open("rb") as file:
        start = file.read(len(np.lib.format.MAGIC_PREFIX))
        zipped = start.startswith(b"PK")
        if not zipped and start != np.lib.format.MAGIC_PREFIX:
            raise CapacitasError(f"{path} is {'not an .npy or .npz file' if start else 'empty'}.")
        file.seek(0)
        try:
            if not zipped:
                _require_room(path, path.stat().st_size)
                return {"": np.load(file, allow_pickle=False)}
            with np.load(file, allow_pickle=False) as archive:
                _require_room(path, sum(member.file_size for member in archive.zip.infolist()))
                arrays = {name: archive[name] for name in archive}
        except CapacitasError:
            raise
        except _DAMAGE + _DAMAGE_IN_PARTS as error:
            if "allow_pickle" in str(error):
                raise CapacitasError(
                    f"{path} holds Python objects, and loading those could run code. "
                    "Save arrays of numbers or text, as astype(float) or astype(str) makes them."
                ) from None
            raise CapacitasError(f"{path} is truncated or damaged ({error}). Use another copy.") from None
    if not arrays or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise CapacitasError(f"{path} is a zip archive, but not an .npz file of arrays.")
    return arrays


def main_array(path: Path, arrays: dict[str, Array]) -> str:
    """The name of the array that holds the patterns: the only one with a row for each, or else X."""
    names = [name for name, array in arrays.items() if array.ndim >= 2] or list(arrays)
    if len(names) > 1 and "X" not in names:
        raise CapacitasError(
            f"{path} holds several arrays ({', '.join(names)}). Name the one with the patterns X."
        )
    return "X" if "X" in names else names[0]


def _require_room(path: Path, size: int) -> None:
    require_size(path, size)
    require_bytes(2 * size, f"Reading {path}", "Use a part of it.")
