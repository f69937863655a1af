"""The limits that Linux control groups, of version 1 or 2, put on a container or a service.

`joblib.cpu_count` reads the quota of the topmost group alone, and takes long to import.
"""

import functools
import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_MOUNT = Path("/sys/fs/cgroup")
_MEMBERSHIPS = Path("/proc/self/cgroup")


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _folders(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's group and those above it, whose limits all apply.

    A container sees its own group at the top, so the others need not exist.
    """
    tops = {controller: _MOUNT / controller, "": _MOUNT}  # version 2 names no controller
    yield from tops.values()
    for line in _read(_MEMBERSHIPS).splitlines():
        _, names, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for name in tops.keys() & names.split(","):
            yield from (tops[name] / each for each in (group, *group.parents))


def _numbers(folder: Path, *files: str) -> list[int]:
    """Return the numbers in those files that exist. No limit is written as "max" or -1."""
    words = " ".join(_read(folder / name) for name in files).split()
    return [int(word) for word in words if word.isdigit()]


@functools.cache
def memory_bytes() -> float:
    """Return the memory that the process may use, or infinity."""
    files = "memory.max", "memory.limit_in_bytes"
    limits = [limit for folder in _folders("memory") for limit in _numbers(folder, *files)]
    return min(limits, default=math.inf)


@functools.cache
def cpu_quota() -> int | None:
    """Return the cores whose time the process may use, rounded up, if there is a quota."""
    files = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
    found = [_numbers(folder, *files) for folder in _folders("cpu")]
    return min((math.ceil(each[0] / each[1]) for each in found if len(each) == 2), default=None)
