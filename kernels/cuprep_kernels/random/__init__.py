"""Counter-based draws: draw `i` of a stream depends on its key and on `i` alone.

So the numbers are the same on either back end, in any order and with any number of threads.
"""

from typing import Any

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.jit import shared

# Numba turns uint64 into int64 or float64 when it meets a plain integer, so all are typed.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@shared
def scramble(bits: np.uint64) -> np.uint64:
    """SplitMix64's output function (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@shared
def draw(key: int, counter: int) -> float:
    bits = scramble(np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * _GOLDEN)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@op
def uniform(kernels: Any, beside: Array, key: int, count: int) -> Array:
    """The first `count` draws from [0, 1) of a stream, on the device of `beside`."""
    out = namespace(beside).empty(count)
    kernels.fill(key, out)
    return out


def integers(beside: Array, key: int, count: int, stop: int) -> Array:
    return (uniform(beside, key, count) * stop).astype(np.int64)
