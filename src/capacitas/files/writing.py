"""Writing outputs: whole or not at all, never over an input, and safe to open in a spreadsheet."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from capacitas.core.errors import CapacitasError

if TYPE_CHECKING:
    import pandas as pd

FileName = str | os.PathLike[str]

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_HARMLESS = re.compile(r"[+-]+|[+-]((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?|inf)")


def require_writable(output: FileName) -> None:
    """Refuse an output that has no folder to go in, so that no work is done for nothing."""
    path = Path(output)
    if path.is_dir():
        raise CapacitasError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise CapacitasError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")


def refuse_overwrite(output: FileName | None, inputs: Iterable[FileName | None]) -> None:
    """Refuse an output that is one of the inputs under any name or link. None stands for no file."""
    if output is None:
        return
    target = Path(output)
    for source in (Path(name) for name in inputs if name is not None):
        both_exist = target.exists() and source.exists()
        if target.samefile(source) if both_exist else target.resolve() == source.resolve():
            raise CapacitasError(f"Writing {target} would overwrite {source}. Choose another output name.")


def require_outputs(outputs: Sequence[FileName | None], inputs: Sequence[FileName | None]) -> None:
    """Refuse, before any work, outputs that cannot be written or would overwrite an input or each other."""
    for place, output in enumerate(outputs):
        if output is not None:
            require_writable(output)
            refuse_overwrite(output, [*inputs, *outputs[:place]])


@contextmanager
def atomic(path: FileName) -> Iterator[Path]:
    """A temporary path with the same suffix, which replaces `path` if the block ends without an error."""
    target = Path(path)
    try:
        require_writable(target)
        if target.exists() and not target.is_file():
            yield target  # a pipe or a device, such as /dev/null, must not be replaced by a file
            return
        final = target.resolve()
        # A file made inside a temporary folder gets the usual permissions; a temporary file is private.
        with TemporaryDirectory(dir=final.parent, prefix=".capacitas-") as folder:
            draft = Path(folder, target.name)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
    except OSError as error:
        raise CapacitasError(f"Cannot write {target}: {error.strerror or error}.") from None


def write_csv(frame: pd.DataFrame, path: FileName | None) -> None:
    """Write `frame` as UTF-8 without its index, to standard output if `path` is None.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Signed numbers do not.
    """
    safe = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OUT":
            column = frame.iloc[:, place]
            changes = {text: shown for text in column.unique() if (shown := escaped(text)) is not text}
            if changes:
                safe.isetitem(place, [changes.get(text, text) for text in column.tolist()])
        elif dtype == "float64" and frame.iloc[:1000, place].nunique() < 100 < len(frame):
            # Formatting numbers takes most of the time, so each is formatted once.
            safe.isetitem(place, frame.iloc[:, place].astype("category").cat.rename_categories(str).array)
    safe.columns = [escaped(name) for name in frame.columns]
    if path is None:
        sys.stdout.flush()
        safe.to_csv(sys.stdout.buffer, index=False, encoding="utf-8", lineterminator="\n")
        sys.stdout.buffer.flush()
    else:
        with atomic(path) as draft:
            safe.to_csv(draft, index=False, encoding="utf-8", lineterminator="\n")


def escaped(cell: Any) -> Any:
    """The cell, with an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return "'" + cell
    return cell
