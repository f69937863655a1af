"""Selects the values around a quantile in each stretch of an array."""

import numpy as np

from cuprep_kernels.runtime.compiler import cpu_helper, shared
from cuprep_kernels.runtime.jit import cpu_kernel

_FEW = 12  # values, which are sorted
_MANY = 1500  # values, which a sample narrows down first


@cpu_helper
def _partition(values: np.ndarray, pivot: float, takes_equal: bool) -> np.int64:
    """Move the lesser values to the front, with no branch to mispredict, and count them."""
    n = np.uint64(0)
    for i in range(len(values)):
        x = values[i]
        values[i] = values[n]
        values[n] = x
        n += np.uint64((x < pivot) | (takes_equal & (x == pivot)))
    return np.int64(n)


@shared
def _select(values: np.ndarray, rank: int) -> tuple[float, float]:
    """Return the value at `rank` and the next one, by quickselect with scattered pivots."""
    low, high, state = 0, len(values), np.uint64(len(values))
    lower = upper = np.inf
    while True:
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        pivot = values[low + (np.int64(state >> np.uint64(33)) * (high - low) >> 31)]
        border = low + _partition(values[low:high], pivot, False)
        if rank < border:
            high, upper = border, np.float64(pivot)
            continue
        if border == low:  # the pivot is the least, so its equals are set aside
            border = low + _partition(values[low:high], pivot, True)
            if rank < border:
                lower = np.float64(pivot)
                break
        low = border
    for i in range(rank + 1, high):
        upper = min(upper, np.float64(values[i]))
    return lower, upper


@cpu_helper
def _sort(values: np.ndarray) -> None:
    """Sort by insertion, with no branch that depends on the values."""
    for i in range(1, len(values)):
        x = values[i]
        for k in range(i):
            y = values[k]
            values[k], x = min(x, y), max(x, y)
        values[i] = x


@cpu_helper
def _narrow(values: np.ndarray, rank: int, scratch: np.ndarray) -> tuple[int, np.int64]:
    """Copy the values that a sample puts near `rank` to `scratch`, after Floyd and Rivest (1975).

    Returns how many values lie below them, and how many they are.
    """
    step = int(len(values) ** (1 / 3)) | 1
    size = len(values) // step
    for i in range(size):
        scratch[i] = values[i * step]
    centre, reach = min(rank // step, size - 1), int(1.5 * size**0.5)
    low = _select(scratch[:size], max(centre - reach, 0))[0]
    high = _select(scratch[:size], min(centre + reach, size - 1))[0]
    n_below, n_near = 0, np.uint64(0)
    for i in range(len(values)):
        n_below += values[i] < low
    for i in range(len(values)):
        x = values[i]
        scratch[n_near] = x
        n_near += np.uint64((low <= x) & (x <= high))
    return n_below, np.int64(n_near)


@cpu_helper
def _neighbours(values: np.ndarray, rank: int, scratch: np.ndarray) -> tuple[float, float]:
    if len(values) <= _FEW:
        return np.float64(values[rank]), np.float64(values[min(rank + 1, len(values) - 1)])
    if len(values) >= _MANY:
        n_below, n_near = _narrow(values, rank, scratch)
        if n_below <= rank < n_below + n_near - 1:
            return _select(scratch[:n_near], rank - n_below)
    return _select(values, rank)


@cpu_kernel
def select_groups(
    cells: np.ndarray, borders: np.ndarray, shares: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    for group in range(len(borders) - 1):
        values, count = cells[borders[group] : borders[group + 1]], 0
        for i in range(len(values)):
            x = values[i]
            values[np.uint64(count)] = x
            count += x == x
        if count <= _FEW:
            _sort(values[:count])
        for s in range(len(shares) if count else 0):
            position = (count - 1) * shares[s]
            lower, upper = _neighbours(values[:count], int(position), scratch)
            weight = position - int(position)
            out[0, s, group], out[2, s, group] = lower, weight
            out[1, s, group] = upper if weight else lower
