"""The bin of each cell: how many of its column's cuts are at or below it. NaN passes through."""

from typing import Any

import numpy as np

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import map_cells
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.jit import shared
from cuprep_kernels.runtime.matrix import Matrix


@shared
def search(x: float, cuts: Array, start: int, count: int) -> int:
    """How many of `count` cuts from `start` are at or below x. No branch depends on x."""
    place = start
    while count > 1:
        half = count >> 1
        place += half * (cuts[np.uint64(place + half - 1)] <= x)
        count -= half
    return place - start + (count == 1 and cuts[np.uint64(place)] <= x)


def _rounded_up(cuts: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The least numbers of this type at or above the cuts, which part its values as they do."""
    with np.errstate(over="ignore"):
        narrow = cuts.astype(dtype)
        return np.where(narrow < cuts, np.nextafter(narrow, dtype.type(np.inf)), narrow)


@op
def bucketize(kernels: Any, X: Matrix, cuts: list[np.ndarray]) -> Array:
    """Bins as `X.dtype`, from each column's sorted float64 cuts, relative to X's origin.

    Raises `NotFiniteError` if any cell is infinite.
    """
    counts = np.array([len(each) for each in cuts], np.int64)
    if counts.max() > 2 ** (np.finfo(X.dtype).nmant + 1):
        raise ValueError(f"{X.dtype} cannot number {counts.max() + 1:,} bins: convert to float64")
    flat = X.xp.asarray(_rounded_up(np.concatenate([*cuts, [np.nan]]), X.dtype))
    ranges = X.xp.asarray(np.column_stack([counts.cumsum() - counts, counts]))
    return map_cells(lambda chunk, columns, out: kernels.fill(chunk, flat, ranges[columns], out), X)
