"""Bins of equal width or equal frequency, or around the centres of clusters."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike

from cuprep.accumulators import Fit
from cuprep.accumulators.moments import ColumnMoments
from cuprep.accumulators.sample import RowSample
from cuprep.algorithms.bins import BinningData, equal_width_cuts, halfway
from cuprep.algorithms.equal_frequency import a_bin_each, equal_frequency_cuts, equal_weight_cuts
from cuprep.algorithms.line_clusters import kmeans_centres, kohonen_weights, weighted_kmeans_centres
from cuprep.algorithms.seeding import draws, pick
from cuprep.base.arguments import NONE, SEED, Rule, Seed, integer, number, one_of, stream_keys
from cuprep.base.weighted import Weighted
from cuprep.data.sources import Source
from cuprep.data.sources.lazy import with_zeros
from cuprep.data.types import Columns, Container
from cuprep.messages import warn
from cuprep.plan.fusion import Takes
from cuprep.transformation.discretizer import Discretizer
from cuprep_kernels.moments import moments
from cuprep_kernels.order.definitions import METHODS, Method
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.by_column import map_batches, sorted_rows
from cuprep_kernels.scatter.classes import rows_at

_GLANCE = 16  # rows for each bin, which mostly show that there are more values than bins
_COUNT = number(lambda v: v >= 2 and v % 1 == 0, "that is whole")
_COUNTS = Rule(lambda v: np.ndim(v) == 1 and all(map(_COUNT.holds, v)), "a list of such integers")
_FLOAT = Rule(lambda v: v in (np.float32, np.float64), "np.float32 or np.float64")


class KBinsDiscretizer(Weighted, Discretizer):
    """Cut each column into bins, with no target. Missing cells are skipped, and stay missing.

    Parameters
    ----------
    n_bins : int or list of int, default=5
        For all columns, or for each column that is cut, in the order of `columns`.
    encode : "onehot", "onehot-dense" or "ordinal", default="onehot"
        A sparse or dense column for each bin, or a bin number for each cell.
    strategy : "quantile", "uniform", "kmeans" or "kohonen", default="quantile"
        Equal frequency, equal width, or cuts midway between the centres that k-means or a Kohonen
        layer finds. With "quantile", a tied value that fills a whole bin gets a bin of its own,
        and empty bins are dropped. Except with "uniform", no more values than bins get a bin each.
    quantile_method : str, default="averaged_inverted_cdf"
        Any `method` of `numpy.quantile`.
    dtype : np.float32, np.float64 or None, default=None
        The type of the result. None keeps float32, and gives float64 for all else.
    subsample : int or None, default=None
        Learn from this many rows, drawn with replacement. None uses every row.
    random_state : int, RandomState, Generator or None, default=None
        For `subsample` and "kohonen".
    columns : list, "numeric" or None, default=None
        The columns to cut, by name (by position in an array). The others pass through.

    Attributes
    ----------
    cut_points_, bin_edges_ : arrays of float64 arrays
        Each column's cuts, without and with its least and greatest value.
    n_bins_ : int array

    Notes
    -----
    On Dask, "uniform" takes one pass, and "quantile" about four, or one more to mend ties. With
    `subsample`, a second pass brings that many rows to the client, and "kmeans" and "kohonen"
    load all without it.

    Examples
    --------
    >>> from cuprep import KBinsDiscretizer
    >>> bins = KBinsDiscretizer(2, encode="ordinal").fit([[1], [2], [4], [90]])
    >>> bins.bin_edges_[0].tolist(), bins.transform([[2], [3]]).tolist()
    ([1.0, 3.0, 90.0], [[0.0], [1.0]])
    """

    _reads = "passes"
    _rules: ClassVar = {
        **Discretizer._rules,
        "n_bins": integer(2) | _COUNTS,
        "strategy": one_of("uniform", "quantile", "kmeans", "kohonen"),
        "quantile_method": one_of(*METHODS),
        "dtype": NONE | _FLOAT,
        "subsample": NONE | integer(1),
        "random_state": SEED,
    }

    def __init__(
        self,
        n_bins: int | Sequence[int] | np.ndarray = 5,
        *,
        encode: Literal["ordinal", "onehot", "onehot-dense"] = "onehot",
        strategy: Literal["uniform", "quantile", "kmeans", "kohonen"] = "quantile",
        quantile_method: Method = "averaged_inverted_cdf",
        dtype: DTypeLike | None = None,
        subsample: int | None = None,
        random_state: Seed = None,
        columns: Columns = None,
    ) -> None:
        self.n_bins = n_bins
        self.encode = encode
        self.strategy = strategy
        self.quantile_method = quantile_method
        self.dtype = dtype
        self.subsample = subsample
        self.random_state = random_state
        self.columns = columns

    @property
    def sparse_output(self) -> bool:
        """Whether `transform` gives a sparse matrix."""
        return self.encode == "onehot"

    @property
    def _takes(self) -> Takes:
        return "numbers"

    @property
    def _needs_rows(self) -> bool:
        return self.strategy in ("kmeans", "kohonen") and self.subsample is None

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return {"uniform": 70, "quantile": 220}.get(self.strategy, 1600) if is_fit else 32

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments(self._positions, "range")
        sample = BinningData(source.table, source.numbers(self._positions), stats.moments)
        X, weights = sample.X, source.weights(sample.X.backend)
        is_drawn = self.subsample is not None and stats.n_rows > self.subsample
        key = stream_keys(self.random_state, 2)[1] if is_drawn else 0
        if weights is not None and is_drawn:
            X, weights = rows_at(X, pick(weights, draws(X, key, self.subsample or 0))), None
        elif weights is not None and not weights.all():
            X, weights = rows_at(X, X.xp.flatnonzero(weights)), weights[weights > 0]
        elif weights is None and self.subsample is not None:
            X = yield RowSample(self._positions, self.subsample, key)
        if X is not sample.X or weights is not None:
            sample = BinningData(source.table, X, moments(X))
        wanted = self._wanted(sample)
        if weights is None or self.strategy == "uniform":
            self._set_cuts(sample, self._find_cuts(sample, wanted))
        else:
            self._set_cuts(sample, self._weighted_cuts(sample, weights, wanted))
        for j in np.flatnonzero(self.n_bins_ < wanted).tolist():
            label = source.table.label(self._chosen[j])
            if sample.summary.is_constant[j]:
                warn(f"{label} is constant and will be replaced with 0")
            else:
                warn(f"{label} has too few values for {wanted[j]} bins, and gets {self.n_bins_[j]}")

    def _example_result(self, method: str, example: Container) -> Container:
        if method == "inverse_transform":  # bin 0 is the only one that every column has
            widths = 1 if self.encode == "ordinal" else self._spread(self._n_bins)
            is_cut = np.isin(np.arange(self.n_features_in_), self._chosen).repeat(widths)
            example = with_zeros(example, np.flatnonzero(is_cut).tolist())
        return super()._example_result(method, example)

    def _wanted(self, sample: BinningData) -> np.ndarray:
        n_columns = sample.X.n_columns
        if isinstance(self.n_bins, int | np.integer):
            return np.full(n_columns, self.n_bins, np.int64)
        if len(self.n_bins) != n_columns:
            raise ValueError(
                f"n_bins must be one integer, or one for each of the {n_columns} columns that are "
                f"cut, and has {len(self.n_bins)}"
            )
        return np.array(self._by_column(list(self.n_bins), sample.table), np.int64)

    def _find_cuts(self, sample: BinningData, n_bins: np.ndarray) -> list[np.ndarray]:
        if self.strategy == "uniform":
            return equal_width_cuts(sample, n_bins)
        if self.strategy == "quantile":
            return equal_frequency_cuts(sample, n_bins, self.quantile_method)
        if self.strategy == "kmeans":
            return sample.map_sorted(partial(_kmeans_cuts, sample, n_bins), sample.varying)
        (key,) = stream_keys(self.random_state, 1)

        def each_alone(columns: list[int], batch: Array) -> list[np.ndarray]:
            pairs = zip(columns, batch, strict=True)
            return [_kohonen_cuts(sample, j, column, int(n_bins[j]), key) for j, column in pairs]

        return map_batches(each_alone, sample.X, sample.varying)

    def _weighted_cuts(
        self, sample: BinningData, weights: Array, n_bins: np.ndarray
    ) -> list[np.ndarray]:
        method = self.quantile_method
        if self.strategy == "kmeans":
            return sample.map_weighted(partial(_weighted_kmeans_cuts, sample, n_bins), weights)
        if self.strategy == "kohonen":
            raise ValueError("strategy='kohonen' takes sample_weight only to draw a subsample")
        if method not in ("averaged_inverted_cdf", "inverted_cdf"):
            raise ValueError(
                "with sample_weight, quantile_method must be 'averaged_inverted_cdf' or "
                f"'inverted_cdf', not {method!r}"
            )
        return equal_weight_cuts(sample, weights, n_bins, method != "inverted_cdf")

    def _result_type(self) -> np.dtype | None:
        return None if self.dtype is None else np.dtype(self.dtype)


def _kmeans_cuts(
    sample: BinningData, n_bins: np.ndarray, columns: list[int], values: Array
) -> list[np.ndarray]:
    summary, cuts = sample.summary, a_bin_each(values, n_bins[columns].tolist())
    if starts := {
        c: _even_centres(sample, j, n_bins[j]) for c, j in enumerate(columns) if c not in cuts
    }:
        found = kmeans_centres(values, summary.n_values[columns].astype(np.int64), starts)
        cuts |= {c: _between_centres(sample, columns[c], each) for c, each in found.items()}
    return [cuts[c] for c in range(len(columns))]


def _weighted_kmeans_cuts(
    sample: BinningData, n_bins: np.ndarray, j: int, values: Array, weights: Array
) -> np.ndarray:
    if each := _a_bin_each(values, int(n_bins[j])):
        return each[0]
    centres = weighted_kmeans_centres(values, weights, _even_centres(sample, j, n_bins[j]))
    return _between_centres(sample, j, centres)


def _kohonen_cuts(sample: BinningData, j: int, column: Array, n_bins: int, key: int) -> np.ndarray:
    values = column if sample.summary.n_values[j] == len(column) else column[column == column]
    if each := _a_bin_each(values, n_bins):
        return each[0]
    return _between_centres(sample, j, kohonen_weights(values, n_bins, key))


def _a_bin_each(values: Array, n_bins: int) -> dict[int, np.ndarray]:
    """Return `a_bin_each` for one column, which is sorted only if its first values are few."""
    may_be_few = a_bin_each(sorted_rows(values[None, : _GLANCE * n_bins]), [n_bins])
    return may_be_few and a_bin_each(sorted_rows(values[None]), [n_bins])


def _even_centres(sample: BinningData, j: int, n_bins: int) -> np.ndarray:
    return halfway(np.linspace(sample.summary.low[j], sample.summary.high[j], n_bins + 1))


def _between_centres(sample: BinningData, j: int, centres: np.ndarray) -> np.ndarray:
    cuts = np.unique(halfway(np.unique(centres)))
    return cuts[(sample.summary.low[j] < cuts) & (cuts < sample.summary.high[j])]
