"""What all discretizers share. They differ only in how they find cuts."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from cuprep.algorithms.bins import BinningData, by_column, halfway
from cuprep.base.arguments import one_of
from cuprep.base.bin_edges import edited_edges
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.base.estimator import row_wise
from cuprep.data import as_table, cells
from cuprep.data.table import Categorical
from cuprep.data.types import Container, TableLike
from cuprep.plan import Plan, ReadNumbers, WriteInPlace, indicator_tables
from cuprep.plan.categories import BinCodes, WriteOneHot
from cuprep.plan.numbers import Bucketize
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import map_rows
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense


class Discretizer(ColumnwiseTransformer):
    """A subclass's `_fit` ends in `_set_cuts`."""

    _rules: ClassVar = {"encode": one_of("ordinal", "onehot", "onehot-dense"), "columns": COLUMNS}
    encode: str
    n_bins_: np.ndarray
    _edges: list[np.ndarray]  # less `_origin`, so that those of large integers stay exact
    _origin: np.ndarray

    def _set_cuts(self, sample: BinningData, cuts: list[np.ndarray]) -> None:
        """Take the rising inner cuts of each varying column, relative to the sample's origin."""
        self._edges, self._origin = sample.edges(cuts), sample.X.origin
        self.n_bins_ = np.array([len(each) - 1 for each in self._edges])
        flat = np.concatenate(self._edges) + self._origin.repeat(self.n_bins_ + 1)
        self.bin_edges_ = cells.objects(by_column(flat, self.n_bins_ + 1))
        for j in np.flatnonzero(sample.summary.is_constant):
            self.bin_edges_[j] = np.array([-np.inf, np.inf])
        self.cut_points_ = cells.objects([each[1:-1] for each in self.bin_edges_])

    def _plan(self) -> Plan:
        cuts, dtype = [each[1:-1] for each in self._current_edges], self._result_type()
        read = ReadNumbers(self._positions, near=self._origin)
        if self.encode == "ordinal":
            return Plan(read, Bucketize(cuts, self._origin, dtype), WriteInPlace(self._positions))
        write = WriteOneHot(
            self._spread([len(x) + 1 for x in cuts]), dtype, self.encode == "onehot"
        )
        return Plan(read, BinCodes(self._chosen, cuts, self._origin), write)

    @row_wise
    def inverse_transform(self, X: TableLike) -> Container:
        """Put the middle of each bin in its place."""
        self._require_fitted()
        if self.encode != "ordinal":
            return self._from_indicators(X if cells.is_sparse(X) else as_table(X))
        with self._reading(X, expects_names=False) as source:
            table, bins = source.table, source.numbers(self._positions)
            summary = table.summary(bins, columns=self._positions, allow_missing=True)
            low, high = summary.origin + summary.low, summary.origin + summary.high
            if (is_wrong := (low < 0) | (high >= self._n_bins)).any():
                j = int(is_wrong.argmax())
                raise ValueError(
                    f"{table.label(self._chosen[j])} must hold bins from 0 to "
                    f"{self._n_bins[j] - 1}, and has values from {low[j]:g} to {high[j]:g}"
                )
            return table.replace_columns(self._positions, self._from_bins(bins))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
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
    def _middles(self) -> list[np.ndarray]:
        pairs = zip(self._current_edges, self._origin, strict=True)
        return [halfway(edges) + origin for edges, origin in pairs]

    def _result_type(self) -> np.dtype | None:
        """None is the type of the numbers that are cut."""
        return None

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

    def _from_indicators(self, source: Container) -> Container:
        widths = self._spread(self._n_bins)
        if source.shape[1] != widths.sum():
            raise ValueError(f"X must have {widths.sum()} columns, and has {source.shape[1]}")
        self._check_result_order(source)
        with indicator_tables.read(source, widths, self._chosen) as (table, parts):
            dtype = table.matrix([self._chosen[0]]).dtype  # that of the first one-hot column
            for j, middles in zip(self._chosen, self._middles, strict=True):
                parts[j] = Categorical(parts[j], np.append(np.nan, middles).astype(dtype))
            return table.assemble(parts, self._input_labels())
