"""The bin of each cell: how many of its column's cuts are at or below it. NaN passes through."""

import operator
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array, Flag, backend_of, namespace
from cuprep_kernels.runtime.chunks import fold_rows, map_cells, map_rows, reduce_rows
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import across, op
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.transfer import to_backend, to_host

COUNT, SUM, LOW, HIGH = range(4)  # a bin's totals. The sum is of distances from its anchor.


class Bins(NamedTuple):
    """The values in each bin, column after column. Only the count of an empty bin has a meaning."""

    counts: np.ndarray
    means: np.ndarray
    lows: np.ndarray
    highs: np.ndarray


@shared
def halved(x: float, cuts: Array, place: int, half: int) -> int:
    """Take one branch-free step of a binary search: past `half` cuts, if x reaches them all."""
    return place + half * (cuts[np.uint64(place + half - 1)] <= x)


@shared
def bin_between(x: float, edges: Array, scale: float) -> int:
    """Return the bin of a value inside the edges, searching only if even spacing misleads."""
    n_bins, guess = len(edges) - 1, (x - edges[0]) * scale
    place = int(guess) if guess < n_bins else n_bins - 1
    if edges[np.uint64(place)] <= x < edges[np.uint64(place + 1)]:
        return place
    place = 1
    while n_bins > 1:
        place, n_bins = halved(x, edges, place, n_bins >> 1), n_bins - (n_bins >> 1)
    return place - 1


@shared
def step_value(x: float, place: float, entries: Array, start: int) -> float:
    """Return the entry for a cell's bin, or the cell if it is not finite or the entry is NaN."""
    entry = entries[np.uint64(start + np.int64(place))] if abs(x) < np.inf else x
    return entry if entry == entry else x


def no_totals(xp: ModuleType, *shape: int) -> Array:
    totals = xp.zeros((*shape, 4))
    totals[..., LOW], totals[..., HIGH] = np.inf, -np.inf
    return totals


def _merge(a: Array, b: Array) -> Array:
    xp, both = namespace(a), a[:, :LOW] + b[:, :LOW]
    low, high = xp.minimum(a[:, LOW], b[:, LOW]), xp.maximum(a[:, HIGH], b[:, HIGH])
    return xp.column_stack([both, low, high])


def rounded_up(cuts: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Round the cuts up to this type, so that they split its values as the exact cuts do."""
    with np.errstate(over="ignore"):
        narrow = cuts.astype(dtype)
        return np.where(narrow < cuts, np.nextafter(narrow, dtype.type(np.inf)), narrow)


def _laid_out(X: Matrix, cuts: list[np.ndarray]) -> tuple[Array, Array]:
    """Return all cuts in one array that ends in NaN, and each column's start and count in it."""
    counts = np.array([len(each) for each in cuts], np.int64)
    if counts.max() >= 2 ** (np.finfo(X.dtype).nmant + 1):
        raise ValueError(f"{X.dtype} cannot number {counts.max() + 1:,} bins: convert to float64")
    flat = X.xp.asarray(rounded_up(np.concatenate([*cuts, [np.nan]]), X.dtype))
    return flat, X.xp.asarray(np.column_stack([counts.cumsum() - counts, counts]))


@op
def bucketize(kernels: ModuleType, X: Matrix, cuts: list[np.ndarray]) -> Array:
    """Return each cell's bin as `X.dtype`.

    Each column's cuts are sorted, float64 and relative to X's origin. Raises `NotFiniteError` if
    any cell is infinite.
    """
    flat, ranges = _laid_out(X, cuts)
    return map_cells(lambda chunk, columns, out: kernels.fill(chunk, flat, ranges[columns], out), X)


@op
def bin_codes(kernels: ModuleType, X: Matrix, cuts: list[np.ndarray]) -> Array:
    """Return `as_codes` of `bucketize`, holding only one chunk's bins as floats at a time."""
    (flat, ranges), most = _laid_out(X, cuts), max(map(len, cuts)) + 1
    codes = (X.xp if X.is_on_gpu else np).empty((X.n_columns, X.n_rows), _code_type(most))

    def task(rows: slice, chunk: Matrix) -> Flag:
        bins = X.xp.empty(chunk.shape, X.dtype, chunk.order)
        infinite = kernels.fill(chunk, flat, ranges, bins)
        codes[:, rows] = to_backend(as_codes(bins, most), backend_of(codes))
        return infinite

    if fold_rows(task, operator.or_, X, tiled=True):
        raise NotFiniteError("the table has infinite values")
    return codes


@op
def step_values(
    kernels: ModuleType, X: Matrix, cuts: list[np.ndarray], values: list[np.ndarray]
) -> Array:
    """Replace each cell by the value of its bin. A value of NaN changes no cell."""
    flat, ranges = _laid_out(X, cuts)
    with np.errstate(over="ignore"):
        entries = np.concatenate(values).astype(X.dtype)
    if np.isinf(entries).any():
        raise ValueError(f"the fitted values are too large for {X.dtype}: convert X to float64")
    entries, starts = X.xp.asarray(entries), ranges[:, 0] + X.xp.arange(X.n_columns)

    def fill(chunk: Matrix, columns: slice, out: Array) -> Flag:
        infinite = kernels.fill(chunk, flat, ranges[columns], out)
        kernels.substitute(chunk, starts[columns], entries, out)
        return infinite

    return map_cells(fill, X)


@op
def _bin_totals(
    kernels: ModuleType, X: Matrix, cuts: list[np.ndarray], anchors: np.ndarray
) -> np.ndarray:
    arguments = *_laid_out(X, cuts), X.xp.asarray(anchors)
    totals = reduce_rows(
        lambda chunk: kernels.tally(chunk, *arguments), _merge, X, tiled=X.backend == "cpu"
    )
    return to_host(totals)


@across(_bin_totals)
def _(X: PartitionedMatrix, cuts: list[np.ndarray], anchors: np.ndarray) -> np.ndarray:
    """Merge the partitions' totals in one pass, in which each sends 32 bytes a bin."""
    return X.partitions.reduce(lambda part: _bin_totals(part, cuts, anchors), _merge)


def sides_of(edges: list[np.ndarray]) -> np.ndarray:
    """Return the lower and the upper edge of each bin, column after column."""
    flat, lasts = np.concatenate(edges), np.cumsum(list(map(len, edges))) - 1
    places = np.delete(np.arange(len(flat)), lasts)
    return np.array([flat[places], flat[places + 1]])


def describe_bins(X: Matrix, edges: list[np.ndarray]) -> Bins:
    """Summarise the bins between each column's edges, which must span its finite values.

    NaN is skipped.
    """
    # A bin's point nearest to zero. An edge may lie halfway to a sentinel, and swamp the values.
    anchors = np.clip(0.0, *sides_of(edges))
    counts, sums, lows, highs = _bin_totals(X, [each[1:-1] for each in edges], anchors).T
    means = (anchors + sums / np.maximum(counts, 1)).clip(lows, highs)  # exact for equal values
    return Bins(counts.astype(np.int64), means, lows + 0.0, highs + 0.0)


@op
def count_between(kernels: ModuleType, X: Matrix, edges: np.ndarray) -> Array:
    """Count one column's values from each sorted float64 edge to below the next."""
    narrow = rounded_up(edges, X.dtype)
    with np.errstate(all="ignore"):  # a poor scale costs only time
        scale = X.dtype.type(len(edges) - 1) / (narrow[-1] - narrow[0])
    placed = X.xp.asarray(narrow)
    return reduce_rows(lambda chunk: kernels.count(chunk, placed, scale), operator.add, X)


@op
def outside(kernels: ModuleType, X: Matrix, low: np.ndarray, high: np.ndarray) -> Array:
    """Return whether each row has a cell below or above its column's float64 bounds.

    NaN is neither.
    """
    bounds = X.xp.asarray(rounded_up(low, X.dtype)), X.xp.asarray(-rounded_up(-high, X.dtype))

    def fill(chunk: Matrix, out: Array) -> bool:
        out[...] = False
        kernels.mark(chunk, *bounds, out[:, 0])
        return False

    return map_rows(fill, X, 1, np.dtype(bool))[:, 0]


def _code_type(most: int) -> np.dtype:
    return np.dtype(np.uint8 if most < 256 else np.int32)


@op
def as_codes(kernels: ModuleType, bins: Array, most: int) -> Array:
    """Convert bins, of which no column has over `most`, to the codes of `Coded`."""
    codes = namespace(bins).empty(bins.shape[::-1], _code_type(most))
    kernels.number(bins, codes)
    return codes
