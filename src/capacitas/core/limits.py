"""Refusing a job that cannot fit, before anything is allocated."""

from functools import cache

from capacitas.core.errors import CapacitasError


@cache
def usable_bytes() -> int:
    """The most bytes that one job may plan for: 80% of this machine's memory."""
    import psutil

    return int(0.8 * psutil.virtual_memory().total)


def require_bytes(needed: float, job: str, fix: str = "Use a smaller size.") -> None:
    """Refuse `job` if it needs more bytes than this machine can give."""
    if needed > 2**27 and needed > usable_bytes():
        raise CapacitasError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and this machine can give {usable_bytes() / 1e9:,.1f} GB. {fix}"
        )
