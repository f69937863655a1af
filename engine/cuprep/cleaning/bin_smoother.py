"""Smoothing noise away by binning."""

from typing import ClassVar, Literal

import numpy as np

from cuprep.accumulators import Fit
from cuprep.accumulators.moments import ColumnMoments
from cuprep.algorithms.bins import BinningData, by_column, equal_width_cuts, halfway
from cuprep.algorithms.equal_frequency import equal_depth_cuts
from cuprep.base.arguments import integer, one_of
from cuprep.base.attributes import checked, one_for_each_column
from cuprep.base.bin_edges import edited_edges
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.data import cells
from cuprep.data.sources import Source
from cuprep.data.types import Columns
from cuprep.plan import Plan, ReadNumbers, WriteInPlace
from cuprep.plan.numbers import StepFunction
from cuprep_kernels.bucketize import Bins, describe_bins, sides_of
from cuprep_kernels.order import order_statistics
from cuprep_kernels.runtime.memory import require_room


class BinSmoother(ColumnwiseTransformer):
    """Replace each cell by its bin's mean, median or nearer boundary. Missing cells stay missing.

    Parameters
    ----------
    n_bins : int, default=5
        Equal values always share a bin, so a column with many ties may get fewer.
    method : "mean", "median" or "boundary", default="mean"
        A bin's boundaries are its least and greatest value. Halfway goes to the lower one.
    strategy : "quantile" or "uniform", default="quantile"
        Bins of equal frequency, or of equal width.
    columns : list, "numeric" or None, default=None
        The columns to smooth, by name (by position in an array). The others pass through.

    Attributes
    ----------
    cut_points_, bin_edges_ : arrays of float64 arrays
        Each column's cuts, without and with its least and greatest value.
    bin_values_ : array of float64 arrays
        What each column's bins become. For "boundary", a row of two values for each bin.
    n_bins_ : int array

    Examples
    --------
    >>> from cuprep import BinSmoother
    >>> prices = [[4], [8], [15], [21], [21], [24], [25], [28], [34]]
    >>> BinSmoother(3).fit_transform(prices).ravel().tolist()
    [9.0, 9.0, 9.0, 22.0, 22.0, 22.0, 29.0, 29.0, 29.0]
    """

    _cell_work = 400, 100
    _rules: ClassVar = {
        "n_bins": integer(1),
        "method": one_of("mean", "median", "boundary"),
        "strategy": one_of("quantile", "uniform"),
        "columns": COLUMNS,
    }
    _steps: list[np.ndarray]  # where each column's result changes, less `_origin`
    _edges: list[np.ndarray]  # likewise
    _origin: np.ndarray
    bin_values_: np.ndarray

    def __init__(
        self,
        n_bins: int = 5,
        method: Literal["mean", "median", "boundary"] = "mean",
        strategy: Literal["quantile", "uniform"] = "quantile",
        *,
        columns: Columns = None,
    ) -> None:
        self.n_bins = n_bins
        self.method = method
        self.strategy = strategy
        self.columns = columns

    def _find_edges(self, sample: BinningData) -> list[np.ndarray]:
        X, is_even = sample.X, self.strategy == "uniform"
        count = self.n_bins if is_even else min(self.n_bins, X.n_rows)
        require_room(f"{count:,} bins for each column", 32 * int(count) * X.n_columns, copies=4)
        find = equal_width_cuts if is_even else equal_depth_cuts
        return sample.edges(find(sample, np.full(X.n_columns, count, np.int64)))

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments(
            self._positions, "variance" if self.method == "mean" else "range"
        )
        sample = BinningData(source.table, source.numbers(self._positions), stats.moments)
        edges, origin = self._find_edges(sample), sample.X.origin
        bins, sides = describe_bins(sample.X, edges), sides_of(edges)
        n_bins = np.array([len(each) - 1 for each in edges])
        if self.method == "boundary":  # an empty bin has only its edges
            values = np.where(bins.counts > 0, (bins.lows, bins.highs), sides).T
            steps = by_column(_with_turns(sides[1], values, sample.X.dtype), 2 * n_bins)
        else:
            centres = bins.means if self.method == "mean" else _medians(sample, bins, n_bins)
            values = np.where(bins.counts > 0, centres, halfway(sides)[0])
            steps = by_column(sides[1], n_bins)
        self._steps, self._edges, self._origin = [each[:-1] for each in steps], edges, origin
        self.bin_edges_, self.n_bins_ = cells.objects(list(map(np.add, edges, origin))), n_bins
        self.cut_points_ = cells.objects([each[1:-1] for each in self.bin_edges_])
        self.bin_values_ = cells.objects(by_column((values.T + origin.repeat(n_bins)).T, n_bins))

    def _plan(self) -> Plan:
        steps, edited = list(self._steps), edited_edges(self, self._edges, self._origin)
        results = list(one_for_each_column(self, "bin_values_", len(steps)))
        for c, fitted in enumerate(self._edges):
            n_bins, label = len(edited.get(c, fitted)) - 1, f"BinSmoother.bin_values_[{c}]"
            if len(self._steps[c]) < len(fitted) - 1:  # one value a bin
                results[c] = checked(results[c], label, n_bins)
                steps[c] = edited[c][1:-1] if c in edited else steps[c]
                continue
            ends = checked(results[c], label, n_bins, 2)
            results[c] = ends.ravel()
            if c in edited or not _lie_midway(steps[c][::2] + self._origin[c], ends):
                uppers = edited.get(c, fitted)[1:]
                turns = _with_turns(uppers, ends - self._origin[c], np.dtype(np.float64))[:-1]
                steps[c] = np.maximum.accumulate(turns.clip(max=uppers.repeat(2)[:-1]))
        read = ReadNumbers(self._positions, near=self._origin)
        return Plan(read, StepFunction(steps, self._origin, results), WriteInPlace(self._positions))


def _lie_midway(turns: np.ndarray, ends: np.ndarray) -> bool:
    """As they do unless the user has changed a bin's boundaries."""
    slack = 1e-6 * np.abs(ends).max(axis=1)
    return not (np.abs(turns - halfway(ends.T)[0]) > slack).any()


def _medians(sample: BinningData, bins: Bins, n_bins: np.ndarray) -> np.ndarray:
    is_bin = np.arange(n_bins.max()) < n_bins[:, None]
    counts = np.zeros(is_bin.shape, np.int64)
    counts[is_bin] = bins.counts
    starts = counts.cumsum(axis=1) - counts
    ranks = np.hstack([starts + (counts - 1) // 2, starts + counts // 2])
    lower, upper = np.split(order_statistics(sample.X, sample.summary, ranks.T), 2)
    return (lower + (upper - lower) / 2).T[is_bin]


def _with_turns(uppers: np.ndarray, boundaries: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """For each bin, the least value that is nearer to its upper boundary, and its upper edge."""
    turns = np.nextafter(_middles(boundaries.T, dtype), np.inf)
    return np.column_stack([np.minimum(turns, boundaries[:, 1]), uppers]).ravel()


def _middles(ends: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Of short decimals, as they are written: in binary, 0.8 is nearer to 0.9 than to 0.7."""
    size = np.abs(ends).max(axis=0).clip(1e-8)  # float64 holds the powers of ten up to 1e22
    places = np.finfo(dtype).precision - 1 - np.floor(np.log10(size))
    unit = 10.0 ** places.clip(0)
    whole = np.rint(ends * unit)
    are_short = (places > 0) & ((whole / unit).astype(dtype) == ends).all(axis=0)
    written = ((whole / 2).sum(axis=0) / unit).astype(dtype)
    return np.where(are_short, written, (ends / 2).sum(axis=0))
