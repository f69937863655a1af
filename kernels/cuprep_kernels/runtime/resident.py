"""Keeps what is made from fitted rows on a GPU between calls.

An entry belongs to a host array, and goes when that does. So an estimator holds nothing of a GPU
that a pickle or a copy could take, and a new fit cannot meet an old entry.
"""

import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.forms import takes_kernels
from cuprep_kernels.runtime.memory import is_within_limit

Kept = TypeVar("Kept")

_entries: dict[int, dict[tuple, Any]] = {}


def resident(owner: np.ndarray, name: Hashable, make: Callable[[], Kept]) -> Kept:
    """Return `make()`, which runs once for each card while `owner` lives.

    The owner is a private array that nothing writes to. The result is arrays on the current card,
    in any tuples, which its users must not write to. It is not kept if it would take the owner's
    share of that card past `memory_limit`.
    """
    xp = gpu.current().xp
    card, own = (xp, xp.cuda.runtime.getDevice()), _entries.get(id(owner), {})
    key = card, takes_kernels("cuda"), name
    if key in own:
        return own[key]
    made = make()
    held = tuple(value for place, value in list(own.items()) if place[0] == card)
    if is_within_limit(_n_bytes((made, held)), "cuda"):
        gpu.synchronize()  # the next call may be on another stream
        if id(owner) not in _entries:
            weakref.finalize(owner, _entries.pop, id(owner), None).atexit = False
        _entries.setdefault(id(owner), {})[key] = made
    return made


def _n_bytes(value: Any) -> int:
    return sum(map(_n_bytes, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)
