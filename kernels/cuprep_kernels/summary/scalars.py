"""What the kernels of both back ends do with a group. `counted` does the same in arrays."""

import math

import numpy as np

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import shared

_STEP = 2.0**100


@shared
def unit_for(low: float, high: float) -> float:
    """Return a power of two that keeps the cubes of such values in range."""
    size, unit = max(-np.float64(low), np.float64(high)), 1.0
    while size * unit > _STEP:
        unit /= _STEP
    while 0 < size * unit < 1 / _STEP:
        unit *= _STEP
    return unit


@shared
def distance(x: float, centre: float, unit: float) -> float:
    """Return `(x - centre) * unit`.

    Large values that lie close are subtracted in their own type.
    """
    base = np.float64(centre)
    gap = np.float64(x) * unit - base * unit
    if abs(base) >= 2.0**52 and abs(gap) < abs(base) * unit / 4:
        size = np.float64(max(x, centre) - min(x, centre)) * unit
        return size if x >= centre else -size
    return gap


@shared
def between(lower: float, upper: float, weight: float, unit: float) -> float:
    gap = distance(upper, lower, unit)
    if weight < 0.5:
        return np.float64(lower) + gap * weight / unit
    return np.float64(upper) - gap * (1 - weight) / unit


@shared
def _quantile(cells: Array, start: int, count: int, share: float, unit: float) -> float:
    position = (count - 1) * share
    rank = int(position)
    weight = position - rank
    return between(cells[start + rank], cells[start + rank + (weight > 0)], weight, unit)


@shared
def conclude(
    cells: Array,
    start: int,
    count: int,
    sums: tuple[float, float, float],
    rounding: float,
    out: Array,
    group: int,
) -> None:
    """Write a group's measures, from the sums of the first three powers of `distance`.

    Those are taken from the middle value. It lies within one deviation of the mean, so little
    cancels.
    """
    low, middle, high = cells[start], cells[start + count // 2], cells[start + count - 1]
    for k in range(1, 4):
        quartile = _quantile(cells, start, count, k / 4, unit_for(low, high))
        out[1 + k, group] = quartile + 0.0  # the zeros tie
    n = np.float64(count)
    unit, (total, squares, cubes) = unit_for(low, high), sums
    offset = total / n
    cubes -= offset * (3 * squares - 2 * offset * total)
    squares = max(squares - offset * total, 0.0)
    out[0, group] = (np.float64(middle) * unit + offset) / unit
    out[1, group] = math.sqrt(squares / (n - 1)) / unit if count > 1 else np.nan
    size = max(-np.float64(low), np.float64(high)) * unit
    if count > 2 and distance(high, low, unit) > rounding * size:
        out[5, group] = n * math.sqrt(n - 1) / (n - 2) * cubes / (squares * math.sqrt(squares))
