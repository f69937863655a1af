"""What all discretizers share. They differ only in how they find cuts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from cuprep.base.arguments import one_of
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.data import Table, as_table, cells
from cuprep.data.coded_columns import CodedColumns
from cuprep.data.table import Categorical
from cuprep.transformation import indicator_tables
from cuprep.transformation.edges import edited_edges
from cuprep_kernels.bucketize import bin_codes, bucketize
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.by_column import map_columns
from cuprep_kernels.runtime.chunks import map_rows
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host


class BinningData(NamedTuple):
    """The numbers that cuts are learnt from."""

    table: Table
    X: Matrix
    summary: Moments

    @property
    def varying(self) -> list[int]:
        """The columns that can be cut."""
        return np.flatnonzero(~self.summary.is_constant).tolist()

    def edges(self, cuts: list[np.ndarray]) -> list[np.ndarray]:
        """For every column, the cuts of the varying ones between its ends. NaN if it is empty."""
        summary, sizes = self.summary, np.full(self.X.n_columns, 2)
        sizes[~summary.is_constant] += np.fromiter(map(len, cuts), np.int64)
        stops = sizes.cumsum()
        flat, is_cut = np.empty(stops[-1]), np.ones(stops[-1], bool)
        ends = np.array([stops - sizes, stops - 1])
        flat[ends] = np.where(summary.n_values, (summary.low, summary.high), np.nan)
        is_cut[ends] = False
        flat[is_cut] = np.concatenate([flat[:0], *cuts])
        return by_column(flat, sizes)

    def map_values(self, task: Callable[[int, Array], Any], which: Sequence[int]) -> list[Any]:
        """`task(j, the values that are not missing)` for some columns."""

        def run(j: int, column: Array) -> Any:
            is_whole = self.summary.n_values[j] == len(column)
            return task(j, column if is_whole else column[column == column])

        return map_columns(run, self.X, which)


def by_column(entries: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """`np.split` by lengths, in a tenth of its time."""
    return [entries[a:b] for a, b in pairwise([0, *sizes.cumsum().tolist()])]


def halfway(values: np.ndarray) -> np.ndarray:
    return values[:-1] / 2 + values[1:] / 2


def shifted(cuts: list[np.ndarray], shifts: np.ndarray) -> list[np.ndarray]:
    return list(map(np.add, cuts, shifts)) if shifts.any() else cuts


def midpoints(values: Array, places: Array) -> np.ndarray:
    """Cuts just below these places in sorted values. None rounds onto the value below it."""
    below, above = (to_host(values.take(at)).astype(np.float64) for at in (places - 1, places))
    middle = below / 2 + above / 2
    return np.where(middle > below, middle, above)


class Discretizer(ColumnwiseTransformer, ABC):
    _rules: ClassVar = {"encode": one_of("ordinal", "onehot", "onehot-dense"), "columns": COLUMNS}
    encode: str
    n_bins_: np.ndarray
    _edges: list[np.ndarray]  # less `_origin`, so that those of large integers stay exact
    _origin: np.ndarray

    @abstractmethod
    def _find_cuts(self, sample: BinningData, y: Any) -> list[np.ndarray]:
        """The increasing inner cuts of each varying column, relative to the sample's origin."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each column's cuts."""
        with self._fitting(X, y):
            return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and give each cell's bin."""
        with self._fitting(X, y) as (table, numbers):
            return self._encoded(table, numbers)

    def transform(self, X: Any) -> Any:
        """Each cell's bin. A value on a cut goes up, and the outer bins have no end."""
        table = self._check_columns(X)
        with table.numbers(
            columns=self._positions, allow_missing=True, near=self._origin
        ) as numbers:
            return self._encoded(table, numbers)

    def inverse_transform(self, X: Any) -> Any:
        """Put the middle of each bin in its place."""
        self._require_fitted()
        if self.encode != "ordinal":
            return self._from_indicators(X if indicator_tables.is_sparse(X) else as_table(X))
        table = self._check_columns(X, expects_names=False)
        with table.numbers(columns=self._positions, allow_missing=True) as bins:
            summary = table.summary(bins, columns=self._positions, allow_missing=True)
            low, high = summary.origin + summary.low, summary.origin + summary.high
            if (is_wrong := (low < 0) | (high >= self._n_bins)).any():
                j = int(is_wrong.argmax())
                raise ValueError(
                    f"{table.label(self._chosen[j])} must hold bins from 0 to "
                    f"{self._n_bins[j] - 1}, and has values from {low[j]:g} to {high[j]:g}"
                )
            return table.replace_columns(self._positions, self._from_bins(bins))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The result's columns. One-hot ones are named as by scikit-learn, such as `age_0.0`."""
        names = [[name] for name in super().get_feature_names_out(input_features)]
        if self.encode != "ordinal":
            for j, size in zip(self._chosen, self._n_bins, strict=True):
                names[j] = [f"{names[j][0]}_{code}.0" for code in range(size)]
        return np.array([name for block in names for name in block], object)

    @property
    def _current_edges(self) -> list[np.ndarray]:
        edited = edited_edges(self, self._edges, self._origin)
        return [edited.get(c, each) for c, each in enumerate(self._edges)]

    @property
    def _n_bins(self) -> np.ndarray:
        return np.array([len(each) - 1 for each in self._current_edges])

    @property
    def _widths(self) -> np.ndarray:
        return self._spread(self._n_bins)

    @property
    def _middles(self) -> list[np.ndarray]:
        pairs = zip(self._current_edges, self._origin, strict=True)
        return [halfway(edges) + origin for edges, origin in pairs]

    def _result_type(self, X: Matrix) -> np.dtype:
        return X.dtype

    def _narrow(self, sample: BinningData) -> BinningData:
        """The part of the table to learn from."""
        return sample

    def _review(self, sample: BinningData, columns: Sequence[int], n_bins: np.ndarray) -> None:
        """A chance to warn about a fit before it is kept."""
        return

    @contextmanager
    def _fitting(self, X: Any, y: Any) -> Iterator[tuple[Table, Matrix]]:
        """Fit, and keep the numbers on their back end for the block."""
        table = self._table_to_fit(X)
        positions = self._choose_columns(table)
        with table.numbers(columns=positions, allow_missing=True) as numbers:
            self._learn(table, positions, numbers, y)
            yield table, numbers

    def _learn(self, table: Table, positions: list[int] | None, X: Matrix, y: Any) -> None:
        summary = table.summary(X, columns=positions, allow_missing=True, for_squares=False)
        sample = self._narrow(BinningData(table, X, summary))
        edges = sample.edges(self._find_cuts(sample, y))
        n_bins = np.array([len(each) - 1 for each in edges])
        flat = np.concatenate(edges) + X.origin.repeat(n_bins + 1)
        bin_edges = cells.objects(by_column(flat, n_bins + 1))
        for j in np.flatnonzero(sample.summary.is_constant):
            bin_edges[j] = np.array([-np.inf, np.inf])
        cut_points = cells.objects([each[1:-1] for each in bin_edges])
        self._review(sample, positions or range(len(edges)), n_bins)
        public = {"cut_points_": cut_points, "bin_edges_": bin_edges, "n_bins_": n_bins}
        self._set_fitted(table, _positions=positions, _edges=edges, _origin=X.origin, **public)

    def _encoded(self, table: Table, X: Matrix) -> Any:
        cuts = shifted([each[1:-1] for each in self._current_edges], self._origin - X.origin)
        dtype = self._result_type(X)
        if self.encode == "ordinal":
            return self._result(table, bucketize(X, cuts).astype(dtype, copy=False))
        codes, widths = bin_codes(X, cuts), self._spread([len(each) + 1 for each in cuts])
        found = CodedColumns(table, self._chosen, codes, [], [])
        if self.encode == "onehot":
            return indicator_tables.sparse(found, codes, widths, dtype)
        parts = indicator_tables.dense_parts(found, codes, widths, dtype)
        names = None if table.names is None else self.get_feature_names_out().tolist()
        return self._assembled(table, parts, names)

    def _from_bins(self, bins: Matrix) -> Array:
        xp = bins.xp
        middles = xp.asarray(np.concatenate(self._middles))
        starts = xp.asarray((n_bins := self._n_bins).cumsum() - n_bins)

        def fill(chunk: Matrix, out: Array) -> bool:
            codes = dense(chunk)
            if bool((xp.floor(codes) < codes).any()):
                raise ValueError("X must hold the numbers of bins, and has fractions")
            found = middles.take(xp.fmax(codes, 0).astype(np.int64) + starts)
            out[...] = xp.where(codes == codes, found, np.nan)
            return False

        return map_rows(fill, bins, bins.n_columns, bins.dtype, tiled=True)

    def _from_indicators(self, source: Any) -> Any:
        widths = self._widths
        if source.shape[1] != widths.sum():
            raise ValueError(f"X must have {widths.sum()} columns, and has {source.shape[1]}")
        self._check_result_order(source)
        with indicator_tables.read(source, widths, self._chosen) as (table, parts):
            dtype = table.matrix([self._chosen[0]]).dtype  # that of the first one-hot column
            for j, middles in zip(self._chosen, self._middles, strict=True):
                parts[j] = Categorical(parts[j], np.append(np.nan, middles).astype(dtype))
            return table.assemble(parts, self._input_labels())
