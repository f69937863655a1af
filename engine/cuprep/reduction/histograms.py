"""A column reduced to the number of its values in each bin."""

from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from cuprep.algorithms.bins import BinningData
from cuprep.algorithms.equal_frequency import equal_frequency_cuts
from cuprep.base.arguments import NONE, Rule, integer, one_of
from cuprep.data import as_column, cells
from cuprep.data.types import ColumnLike
from cuprep_kernels.bucketize import count_between
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import to_host

_EXACT = 2**53  # float64 holds every integer up to here
_EVEN = 0.99  # the narrowest of equal bins over the widest, after rounding


def _increase(values: Any, order: np.ufunc = np.less) -> bool:
    edges = np.asarray(values)
    is_list = edges.ndim == 1 and len(edges) > 1 and edges.dtype.kind in "fiu"
    return is_list and bool(order(edges[:-1], edges[1:]).all())


_BINS = integer(1) | Rule(_increase, "two or more increasing edges")
_RANGE = NONE | Rule(
    lambda v: _increase(v, np.less_equal) and len(v) == 2 and bool(np.isfinite(v).all()),
    "two finite numbers, the lower first",
)


class Histogram(NamedTuple):
    counts: Array
    edges: Array  # one more than the counts


def histogram(
    x: ColumnLike,
    bins: Any = 10,
    strategy: Literal["uniform", "quantile"] = "uniform",
    *,
    range: Any = None,
) -> Histogram:
    """Count a column's values in bins. Missing cells are skipped.

    Parameters
    ----------
    x : 1-D array, series or table of one column
    bins : int or increasing numbers, default=10
        How many bins, or their edges. Values outside given edges are not counted.
    strategy : "uniform" or "quantile", default="uniform"
        Equal width, as in `numpy.histogram`, or equal frequency, for which ties may leave fewer
        bins.
    range : (low, high) or None, default=None
        The outer edges of uniform bins. None is the least and the greatest value.

    Returns
    -------
    Histogram
        `counts` and `edges`. A bin holds its lower edge, and the last its upper edge too.

    Examples
    --------
    >>> from cuprep import histogram
    >>> counts, edges = histogram([1, 2, None, 4, 9], bins=2)
    >>> counts.tolist(), edges.tolist()
    ([3, 1], [1.0, 5.0, 9.0])
    """
    if hasattr(bins, "__cuda_array_interface__"):
        bins = to_host(as_column(bins, "bins").native)
    _check(bins, strategy, range)
    table = as_column(x, "x")
    with table.numbers(allow_missing=True) as X:
        column = BinningData(table, X, table.summary(X, allow_missing=True, for_squares=False))
        if not isinstance(bins, Integral):
            edges = np.array(bins)
        elif strategy == "quantile" and column.varying:
            (cuts,) = column.edges(equal_frequency_cuts(column, np.array([bins]), "linear"))
            edges = _absolute(cuts, column)
        else:
            edges = _even_edges(column, int(bins) if strategy == "uniform" else 1, range)
        counts = _counts(column, edges, spans_all=range is None and isinstance(bins, Integral))
        return Histogram(table.array(counts), table.array(edges))


def _counts(column: BinningData, edges: np.ndarray, spans_all: bool) -> Array:
    low, high = column.summary.low[0], column.summary.high[0]
    is_far = edges.dtype.kind != "f" and max(high, -low) >= _EXACT
    if is_far and (values := column.table.values(0)).dtype.kind in "iu":
        return _count_integers(values, edges.tolist())
    bounds = _relative(edges, column.X.origin[0])
    if spans_all:  # rounded edges must lose no value
        bounds[0], bounds[-1] = min(bounds[0], low), max(bounds[-1], high)
    with np.errstate(over="ignore"):
        bounds[-1] = np.nextafter(bounds[-1], np.inf)
    return count_between(column.X, bounds)


def _count_integers(values: Array, edges: list[int]) -> Array:
    """By sorting, for integers too far apart for float64 to hold their differences."""
    values = values.compressed() if np.ma.isMaskedArray(values) else values
    xp, limits = namespace(values), np.iinfo(values.dtype)
    bounds = [*edges[:-1], edges[-1] + 1]
    inside = np.array([max(x, limits.min) for x in bounds if x <= limits.max], values.dtype)
    below = xp.full(len(bounds), len(values), np.int64)
    below[: len(inside)] = xp.searchsorted(xp.sort(values), xp.asarray(inside))
    return below[1:] - below[:-1]


def _check(bins: Any, strategy: str, ends: Any) -> None:
    _BINS.check("bins", bins)
    one_of("uniform", "quantile").check("strategy", strategy)
    _RANGE.check("range", ends)
    if isinstance(bins, Integral):
        require_room(f"a histogram of {bins:,} bins", 16 * int(bins), copies=3)
    elif strategy != "uniform" or ends is not None:
        raise ValueError("bins gives the edges, so strategy and range cannot be set as well")
    if strategy != "uniform" and ends is not None:
        raise ValueError("range is for strategy='uniform': quantile bins span all the values")


def _even_edges(column: BinningData, n_bins: int, ends: Any) -> np.ndarray:
    """NumPy's, unless the column's own precision cannot space them evenly."""
    summary, X = column.summary, column.X
    if ends is None and not summary.n_values[0]:
        ends = 0, 1
    elif ends is None and _needs_integers(column):
        low, high = summary.low[0], summary.high[0]
        return _absolute(np.linspace(low, high, n_bins + 1), column)
    elif ends is None:
        ends = (np.concatenate([summary.low, summary.high]) + X.origin).astype(X.dtype)
    elif _are_large_integers(ends):
        low, high = map(int, ends)
        whole = [low - (low - high) * k // n_bins for k in range(n_bins + 1)]  # rounded up
        return _without_repeats(np.array(whole, np.uint64 if high >= 2**63 else np.int64))
    for dtype, limits in ((X.dtype, ends), (np.dtype(np.float64), np.array(ends, np.float64))):
        low, high = (limits[0] - 0.5, limits[1] + 0.5) if ends[0] == ends[1] else limits
        with np.errstate(all="ignore"):
            edges = np.linspace(low, high, n_bins + 1, dtype=dtype)
        if _increase(edges) and np.isfinite(edges).all() and _are_even(edges):
            return edges
    if not np.isfinite(edges).all():
        raise ValueError("range spans more than float64 holds")
    return _without_repeats(edges)


def _are_even(edges: np.ndarray) -> bool:
    widths = np.diff(edges.astype(np.float64) / 2)
    return bool(widths.min() >= _EVEN * widths.max())


def _are_large_integers(ends: Any) -> bool:
    return np.asarray(ends).dtype.kind in "iu" and max(abs(int(end)) for end in ends) >= _EXACT


def _needs_integers(column: BinningData) -> bool:
    """Whether these are integers that float64 would round, while it holds their differences."""
    origin, low, high = column.X.origin[0], column.summary.low[0], column.summary.high[0]
    return origin != 0 and abs(origin) + (far := max(high, -low)) >= _EXACT and far <= _EXACT


def _absolute(edges: np.ndarray, column: BinningData) -> np.ndarray:
    """Edges from those relative to the origin. Rounded up, they part integers as they did."""
    origin = column.X.origin
    if not _needs_integers(column):
        return edges + origin
    return _without_repeats(cells.in_type(np.ceil(edges), origin, column.table.values(0).dtype))


def _without_repeats(edges: np.ndarray) -> np.ndarray:
    """The last edge may stay twice, which gives the greatest value a bin of its own."""
    return np.append(np.unique(edges[:-1]), edges[-1])


def _relative(edges: np.ndarray, origin: float) -> np.ndarray:
    if edges.dtype.kind == "f":
        return edges.astype(np.float64) - origin
    return (edges.astype(object) - int(origin)).astype(np.float64)
