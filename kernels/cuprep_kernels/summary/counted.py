"""A summary's measures from distinct values with their counts, which may lie on many workers."""

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.summary import ROUNDING

# The landmarks of a group: its least value, the two around each quartile, and its greatest.
LOW, MIDDLE, HIGH, N_LANDMARKS = 0, 4, 7, 8


def landmark_ranks(counts: Array) -> Array:
    """Return the ranks of the landmarks, with a row for each group."""
    shares, rounding = namespace(counts).asarray(
        [[0, 1, 1, 2, 2, 3, 3, 4], [0, 0, 3, 0, 3, 0, 3, 0]]
    )
    return ((counts[:, None] - 1) * shares + rounding) // 4


def _sizes_and_units(marks: Array) -> tuple[Array, Array]:
    """Return each group's largest size, and a power of two that keeps its cubes in range."""
    xp, ends = namespace(marks), marks[:, :: HIGH - LOW].astype(np.float64)
    sizes = xp.abs(ends).max(axis=1)
    return sizes, xp.ldexp(1.0, -xp.frexp(sizes)[1].clip(-1000, 1000))


def _distances(x: Array, centres: Array, units: Array) -> Array:
    """Return `(x - centres) * units`. Integers are subtracted exactly."""
    if x.dtype.kind == "f":
        return x * units - centres * units
    xp = namespace(x)
    sizes = xp.maximum(x, centres).astype(np.uint64) - xp.minimum(x, centres).astype(np.uint64)
    return sizes * xp.where(x < centres, -units, units)


def power_sums(groups: Array, values: Array, counts: Array, marks: Array) -> Array:
    """Return what these values add to the three sums of each group that has a row of `marks`.

    They are the powers of the distance from the middle value, which lies within one deviation of
    the mean, so that little cancels.
    """
    xp, dtype = namespace(values), np.result_type(values.dtype, marks.dtype)
    centres, units = marks[:, MIDDLE].astype(dtype), _sizes_and_units(marks)[1]
    d = _distances(values.astype(dtype), centres[groups], units[groups])
    powers = counts * d, counts * d * d, counts * d * d * d
    return xp.column_stack([xp.bincount(groups, terms, len(marks)) for terms in powers])


@np.errstate(all="ignore")
def measures_of(counts: Array, marks: Array, sums: Array) -> Array:
    """Return `Summary.measures`, from each group's count, landmarks and power sums."""
    xp, n, (total, squares, cubes) = namespace(marks), counts.astype(np.float64), sums.T
    (sizes, units), offset = _sizes_and_units(marks), total / n
    cubes = cubes - offset * (3 * squares - 2 * offset * total)
    squares = xp.maximum(squares - offset * total, 0.0)
    lower, upper = marks.T[1:HIGH:2], marks.T[2:HIGH:2]
    weights, gaps = (counts - 1) * xp.arange(1, 4)[:, None] % 4 / 4, _distances(upper, lower, units)
    rounding = ROUNDING if marks.dtype.kind == "f" else 0.0
    varies = _distances(marks[:, HIGH], marks[:, LOW], units) > rounding * sizes * units
    skew = n * xp.sqrt(n - 1) / (n - 2) * cubes / (squares * xp.sqrt(squares))
    measures = [
        (marks[:, MIDDLE] * units + offset) / units,
        xp.where(n > 1, xp.sqrt(squares / (n - 1)) / units, np.nan),
        xp.where(
            weights < 0.5, lower + gaps * weights / units, upper - gaps * (1 - weights) / units
        )
        + 0.0,
        xp.where(varies & (n > 2), skew, np.nan),
    ]
    return xp.where(n > 0, xp.vstack(measures), np.nan)
