"""The figures of this machine from which `"auto"` estimates a job's time."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

from cuprep_kernels.runtime import gpu

_CPUS = Path("/sys/devices/system/cpu")


class CardFigures(NamedTuple):
    """The defaults are those of a fast card, so that no job which could gain fails to look."""

    bandwidth: float = 2e12  # of its memory, in bytes a second
    float64_ratio: float = 2  # how many times slower float64 arithmetic is than float32


def card_figures() -> CardFigures:
    """Return what the current card reports. This needs CUDA to have started."""
    reported, usual = gpu.current().xp.cuda.Device().attributes, CardFigures()
    kilohertz, bits = reported.get("MemoryClockRate", 0), reported.get("GlobalMemoryBusWidth", 0)
    return CardFigures(
        2 * 1000 * kilohertz * bits / 8 or usual.bandwidth,  # two transfers a cycle
        reported.get("SingleToDoublePrecisionPerfRatio") or usual.float64_ratio,
    )


@functools.cache
def physical_cores() -> int:
    """Return the cores that this process may use. Two hardware threads of one count once."""
    try:
        lists = (_CPUS / f"cpu{n}/topology/thread_siblings_list" for n in os.sched_getaffinity(0))
        return len({siblings.read_text() for siblings in lists})
    except (AttributeError, OSError):  # only Linux tells
        return os.cpu_count() or 1
