"""Opening inputs: the refusals that every reader shares, text, and files of arrays."""

from __future__ import annotations

import bz2
import gzip
import lzma
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import numpy as np

from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.limits import require_bytes

MAX_BYTES = 4 * 10**9
ARRAY_SUFFIXES = (".npy", ".npz", ".mat")

_UNCHECKED_BYTES = 2**28
_UNPACKERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's errors about `path` into a refusal."""
    try:
        yield
    except OSError as error:
        raise CapacitasError(f"Cannot read {path}: {error.strerror or error}.") from None


@contextmanager
def decoding(path: Path, kind: str) -> Iterator[None]:
    """Turn into a refusal whatever a library raises for a file that is not of its `kind`, or is damaged."""
    with reading(path):
        if path.is_fifo():
            raise CapacitasError(f"{path} is a pipe. Save what it gives as a file.")
        path.open("rb").close()
    try:
        yield
    except CapacitasError:
        raise
    except Exception as error:
        if "allow_pickle" in str(error):
            raise CapacitasError(
                f"{path} holds Python objects, and loading those could run code. "
                "Save arrays of numbers or text, as astype(float) or astype(str) makes them."
            ) from None
        raise CapacitasError(
            f"{path} is truncated or damaged, or no {kind} file ({error}). Use another copy."
        ) from None


def note(text: str) -> None:
    """Tell the user of a choice that a reader made."""
    print(f"Note: {text}", file=sys.stderr)


def require_room(path: Path, size: int) -> None:
    """Refuse an input that holds `size` bytes uncompressed, if that is past the limit or the memory."""
    if size > MAX_BYTES:
        raise CapacitasError(
            f"{path} is too large: the limit is {MAX_BYTES / 1e9:g} GB, uncompressed. Use a part of it."
        )
    require_bytes(2 * size, f"Reading {path}", "Use a part of it.")


def read_text(path: Path, encoding: str) -> tuple[str, bool]:
    """The text in a file, and whether the file is uncompressed UTF-8 with no old Mac line ends."""
    opener: Any = _UNPACKERS.get(path.suffix.lower(), open)
    with decoding(path, f"{path.suffix} text"), opener(path, "rb") as file:
        # Only unpacking tells a size for sure. Past the start, seeking does so without keeping anything.
        content: Any = b"" if opener is open else file.read(min(_UNCHECKED_BYTES, MAX_BYTES))
        require_room(path, size := path.stat().st_size if opener is open else file.seek(MAX_BYTES + 1))
        if size > len(content):
            file.seek(0)
            content = mmap(file.fileno(), 0, access=ACCESS_READ) if opener is open else file.read()
    try:
        text = str(content, encoding).removeprefix("\ufeff")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise CapacitasError(
            f"{path} is not {encoding} text. Save it in UTF-8, or give its encoding, "
            "such as --encoding cp1252 or --encoding utf-16."
        )
    unix = text.replace("\r\n", "\n") if "\r" in text else text
    return unix.replace("\r", "\n"), opener is open and encoding == "utf-8" and "\r" not in unix


def read_arrays(path: Path) -> dict[str, Array]:
    """The arrays of an ``.npz`` file by name, or that of an ``.npy`` file under "". Runs no pickle."""
    with decoding(path, "NumPy"), path.open("rb") as file:
        start = file.read(len(np.lib.format.MAGIC_PREFIX))
        zipped = start.startswith(b"PK")
        if not zipped and start != np.lib.format.MAGIC_PREFIX:
            raise CapacitasError(f"{path} is {'not an .npy or .npz file' if start else 'empty'}.")
        file.seek(0)
        if not zipped:
            require_room(path, path.stat().st_size)
            return {"": np.load(file, allow_pickle=False)}
        with np.load(file, allow_pickle=False) as archive:
            require_room(path, sum(member.file_size for member in archive.zip.infolist()))
            arrays = {name: archive[name] for name in archive}
    if not arrays or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise CapacitasError(f"{path} is a zip archive, but not an .npz file of arrays.")
    return arrays


def read_variables(path: Path) -> dict[str, Array]:
    """The arrays of a NumPy or MATLAB file that holds data."""
    if path.suffix.lower() != ".mat":
        arrays = read_arrays(path)
        if "capacitas" in arrays:
            raise CapacitasError(
                f"{path} is a saved memory or network, not data. Give the files that it was made from."
            )
        return arrays
    from scipy import io, sparse

    with decoding(path, "MATLAB"), path.open("rb") as file:
        if io.matlab.matfile_version(file)[0] > 1:
            raise CapacitasError(f"{path} has MATLAB's format 7.3. Save it with save(name, '-v7').")
        require_room(path, sum(8 * math.prod(shape) for _, shape, _ in io.whosmat(file)))
        found = [item for item in io.loadmat(file, simplify_cells=True).items() if item[0][:2] != "__"]
        arrays = {}
        for name, value in found:
            if isinstance(value, dict):  # a struct
                found += value.items()
            elif (array := value.toarray() if sparse.issparse(value) else np.asarray(value)).size > 1:
                arrays[name] = array.astype(str) if isinstance(array.flat[0], str) else array
    if not arrays:
        raise CapacitasError(f"{path} holds no matrix. Convert a MATLAB table with table2array.")
    return arrays


def main_array(path: Path, arrays: dict[str, Array], wanted: str | None) -> str:
    """The name of the array that holds the patterns: the only one with a row for each, or else X."""
    if wanted:
        return choose(path, "array", [name for name in arrays if name], wanted)
    names = [name for name, array in arrays.items() if array.ndim >= 2] or list(arrays)
    names = [
        name for name in names if name == "X" or max(arrays[name].shape, default=1) < arrays[name].size
    ] or names
    return "X" if "X" in names else choose(path, "array", names, None)


def choose(path: Path, kind: str, names: list[str], wanted: str | None) -> str:
    """The `wanted` one of a file's sheets or arrays, or else its only one."""
    if wanted is None and len(names) > 1:
        raise CapacitasError(
            f"{path} holds several {kind}s ({', '.join(names)}). Choose one, as in --sheet {names[0]!r}."
        )
    if wanted is not None and wanted not in names:
        raise unknown(f"{kind} of {path}:", wanted, names)
    return wanted or names[0]
