"""Keeping a second run out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from capacitas.core.errors import CapacitasError


@contextmanager
def locked(path: Path, busy: str) -> Iterator[None]:
    """Hold the lock file `path`, or refuse with the message `busy`."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(path, timeout=0).acquire()
    except Timeout:
        raise CapacitasError(busy) from None
    except (OSError, NotImplementedError) as error:
        raise CapacitasError(
            f"Cannot lock {path}: {error}. Write to a folder of your own on a file system that has locks, "
            "such as a local disk."
        ) from None
    with lock:
        yield
