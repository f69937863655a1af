"""The bin of each cell: how many of its column's cuts are at or below it. NaN passes through."""

from typing import Any

import numpy as np

from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace, spans
from cuprep_kernels.runtime.chunks import map_cells
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.jit import shared
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.pool import for_each

_TILE_CELLS = 2**16


@shared
def halved(x: float, cuts: Array, place: int, half: int) -> int:
    """A step of a binary search that has no branch: past `half` cuts, if x reaches them all."""
    return place + half * (cuts[np.uint64(place + half - 1)] <= x)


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
    if counts.max() >= 2 ** (np.finfo(X.dtype).nmant + 1):
        raise ValueError(f"{X.dtype} cannot number {counts.max() + 1:,} bins: convert to float64")
    flat = X.xp.asarray(_rounded_up(np.concatenate([*cuts, [np.nan]]), X.dtype))
    ranges = X.xp.asarray(np.column_stack([counts.cumsum() - counts, counts]))
    return map_cells(lambda chunk, columns, out: kernels.fill(chunk, flat, ranges[columns], out), X)


def as_codes(bins: Array, most: int) -> Array:
    """Bins, of which no column has over `most`, as the codes of `Coded`."""
    xp, (n_rows, width) = namespace(bins), bins.shape
    codes = xp.empty((width, n_rows), np.uint8 if most < 256 else np.int32)

    def fill(rows: slice) -> None:
        codes[:, rows] = xp.fmax(bins[rows] + 1, 0).astype(codes.dtype).T

    for_each(fill, spans(n_rows, n_rows if is_on_gpu(bins) else max(64, _TILE_CELLS // width)))
    return codes
