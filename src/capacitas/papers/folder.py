"""The report's folder. A manifest lists what the report wrote, and nothing else there is ever changed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from capacitas.core.errors import CapacitasError
from capacitas.core.locks import locked
from capacitas.files.writing import atomic
from capacitas.papers.claims import Finding

MANIFEST, LOCK = "capacitas-report.json", ".capacitas-report.lock"


@dataclass(frozen=True)
class Outcome:
    """What came of one exhibit, and the settings that gave it. `error` is empty unless it failed."""

    seed: int
    sets: int
    trials: int
    version: str
    error: str
    findings: tuple[Finding, ...]


@dataclass
class _Manifest:
    capacitas_report: Literal[1]
    files: dict[str, list[str]] = field(default_factory=dict)
    """The digests that each file may have. None are listed for locks and the result store."""
    outcomes: dict[str, Outcome] = field(default_factory=dict)


_FORMAT = TypeAdapter(_Manifest)


class Folder:
    """A folder that may hold an earlier report, and anything else."""

    def __init__(self, path: Path) -> None:
        self.path, self._manifest = path, _Manifest(1)
        if os.path.lexists(path / MANIFEST):
            try:
                self._manifest = _FORMAT.validate_json((path / MANIFEST).read_bytes())
            except (OSError, ValidationError):
                raise self._refusal([MANIFEST]) from None

    @property
    def outcomes(self) -> dict[str, Outcome]:
        return self._manifest.outcomes

    def owns(self, name: str) -> bool:
        """Whether this file is there just as the report wrote it."""
        file, digests = self.path / name, self._manifest.files.get(name)
        if digests is None or file.is_symlink() or not file.is_file():
            return False
        return not digests or _digest(file) in digests

    def require_free(self, names: Iterable[str]) -> None:
        """Refuse to go on if any of these names is taken by something that the report did not write."""
        if taken := [name for name in names if os.path.lexists(self.path / name) and not self.owns(name)]:
            raise self._refusal(taken)

    def _refusal(self, names: list[str]) -> CapacitasError:
        return CapacitasError(
            f"The report would overwrite what it did not write, or what was changed since, in {self.path}: "
            f"{', '.join(names)}. Move that away, or choose another folder."
        )

    def reserve(self, names: Iterable[str]) -> None:
        """Record files that other code is about to write for the report."""
        self._manifest.files.update({name: [] for name in names})
        self._save()

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """A draft that becomes the file `name`."""
        with atomic(self.path / name) as draft:
            yield draft
            self.require_free([name])
            # Both contents are listed before one replaces the other, so a crash leaves no stranger behind.
            old = [_digest(self.path / name)] if self.owns(name) else []
            self._manifest.files[name] = [_digest(draft), *old]
            self._save()

    def remove(self, names: Iterable[str]) -> None:
        for name in filter(self.owns, names):
            (self.path / name).unlink()

    def record(self, name: str, outcome: Outcome | None) -> None:
        """Keep an exhibit's outcome for the page, or with None forget it."""
        if outcome is None:
            self.outcomes.pop(name, None)
        else:
            self.outcomes[name] = outcome
        self._save()

    def _save(self) -> None:
        with atomic(self.path / MANIFEST) as draft:
            draft.write_bytes(_FORMAT.dump_json(self._manifest, indent=1))


@contextmanager
def open_folder(path: Path, names: list[str]) -> Iterator[Folder]:
    """Make the folder if need be, check that `names` are free in it, and keep other reports out."""
    if path.exists() and not path.is_dir():
        raise CapacitasError(f"Cannot write the report to {path}: it is a file. Give a folder.")
    Folder(path).require_free(names)  # before the lock file appears, so that a refusal leaves no trace
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CapacitasError(f"Cannot write the report to {path}: {error.strerror}.") from None
    with locked(path / LOCK, f"Another report is being written to {path}. Wait for it."):
        yield Folder(path)


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16]
