"""Refusing a job that cannot fit, before anything is allocated."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from capacitas.core.errors import CapacitasError


def usable_bytes() -> int:
    """The most that one job may plan for: 80% of what the machine, its control group and ulimit allow."""
    import psutil

    limits = [_installed_bytes()]
    if sys.platform != "win32":
        import resource

        if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            limits.append(max(0, address_space - psutil.Process().memory_info().vms))
    return int(0.8 * min(limits))


@cache
def _installed_bytes() -> int:
    import psutil

    return min([int(psutil.virtual_memory().total), *group_limits(Path("/"))])


def group_limits(root: Path) -> list[int]:
    """The memory limits that containers and Slurm set on this process's control groups and their parents."""
    limits = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                folder, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
                for path in (Path(group[1:]), *Path(group[1:]).parents):
                    with suppress(OSError, ValueError):  # no such file, or "max"
                        limits.append(int((root / "sys/fs/cgroup" / folder / path / name).read_text()))
    return limits


def require_bytes(needed: float, job: str, fix: str = "Use a smaller size.") -> None:
    """Refuse `job` if it needs more bytes than this machine can give."""
    if needed > 2**27 and needed > usable_bytes():
        raise CapacitasError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and this machine can give {usable_bytes() / 1e9:,.1f} GB. {fix}"
        )
