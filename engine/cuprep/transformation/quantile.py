"""Each cell's place among its column's quantiles."""

from collections.abc import Generator
from typing import ClassVar, Literal

import numpy as np

from cuprep.accumulators import Fit
from cuprep.accumulators.centres import own_residue, split
from cuprep.accumulators.moments import ColumnMoments
from cuprep.accumulators.sample import RowSample
from cuprep.algorithms.seeding import draws, pick
from cuprep.algorithms.weighted_quantiles import sparse_quantiles, weighted_quantiles
from cuprep.base.arguments import BOOLEAN, NONE, SEED, Seed, integer, one_of, stream_keys
from cuprep.base.attributes import fitted_array
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.base.estimator import row_wise
from cuprep.base.weighted import Weighted
from cuprep.data.sources import Source
from cuprep.data.types import Columns, Container, TableLike
from cuprep.messages import warn
from cuprep.plan import Plan, ReadNumbers, WriteInPlace
from cuprep.plan.curves import Curve, require_no_negatives
from cuprep.plan.fusion import Takes
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.order import quantiles
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.scatter.classes import rows_at

_METHOD = "averaged_inverted_cdf"
_FEW_VALUES = 100


class QuantileTransformer(Weighted, ColumnwiseTransformer):
    """Replace each cell by the share of its column that lies below it, or by that share's z-score.

    Any column becomes uniform or normal, whatever its outliers. Cells beyond the fitted ones stop
    at the ends. Missing cells are skipped, and stay missing. Of a sparse matrix, only the stored
    cells change.

    Parameters
    ----------
    n_quantiles : int, default=1000
        How many evenly spaced quantiles are kept. Between them, the map is straight.
    output_distribution : {"uniform", "normal"}, default="uniform"
        Shares from 0 to 1, or normal scores from -5.2 to 5.2.
    ignore_implicit_zeros : bool, default=False
        For a sparse matrix, whether only the stored cells count.
    subsample : int or None, default=10_000
        How many rows are drawn from a longer table to find the quantiles. None uses all, as does a
        sparse matrix.
    random_state : int, RandomState, Generator or None, default=None
    copy : bool, default=True
        Either value gives a new table: the input is never changed.
    columns : list, "numeric" or None, default=None
        The columns to transform, by name (by position in an array). The others pass through.

    Attributes
    ----------
    quantiles_ : float64 array of shape (n_quantiles_, transformed columns)
    references_ : float64 array with the share of each quantile
    n_quantiles_ : int

    Examples
    --------
    >>> from cuprep import QuantileTransformer
    >>> QuantileTransformer(n_quantiles=3).fit_transform([[1], [2], [999]]).ravel().tolist()
    [0.0, 0.5, 1.0]
    """

    _reads = "passes"
    _takes_sparse = True
    _cell_work = 400, 350
    _rules: ClassVar = {
        "n_quantiles": integer(1),
        "output_distribution": one_of("uniform", "normal"),
        "ignore_implicit_zeros": BOOLEAN,
        "subsample": NONE | integer(1),
        "random_state": SEED,
        "copy": BOOLEAN,
        "columns": COLUMNS,
    }

    def __init__(
        self,
        *,
        n_quantiles: int = 1000,
        output_distribution: Literal["uniform", "normal"] = "uniform",
        ignore_implicit_zeros: bool = False,
        subsample: int | None = 10_000,
        random_state: Seed = None,
        copy: bool = True,
        columns: Columns = None,
    ) -> None:
        self.n_quantiles = n_quantiles
        self.output_distribution = output_distribution
        self.ignore_implicit_zeros = ignore_implicit_zeros
        self.subsample = subsample
        self.random_state = random_state
        self.copy = copy
        self.columns = columns

    @property
    def _takes(self) -> Takes:
        return "fills"

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if self.subsample is not None and self.n_quantiles > self.subsample:
            raise ValueError(
                f"n_quantiles={self.n_quantiles} cannot be greater than subsample={self.subsample}"
            )

    def _fit(self, source: Source) -> Fit:
        self.n_quantiles_, self.references_ = self.n_quantiles, np.linspace(0, 1, self.n_quantiles)
        shares = self.references_ * 100 / 100  # as per cent round, which decides between two rows
        stats = yield ColumnMoments(self._positions, "range", self._cell_work[0])
        X = source.numbers(self._positions)
        weights = source.weights(X.backend)
        if isinstance(X, SparseMatrix):
            if not self.ignore_implicit_zeros:
                require_no_negatives(stats.moments, source.table, self._positions)
            found = sparse_quantiles(X, weights, shares, not self.ignore_implicit_zeros)
        else:
            if self.ignore_implicit_zeros:
                warn("'ignore_implicit_zeros' has no effect, since X is not a sparse matrix")
            found = yield from self._dense_quantiles(X, stats.moments, weights, shares)
        is_flat = stats.is_constant & (stats.n_values > 0)  # whose rounding must not be spread out
        found[:, is_flat] = stats.moments.high[is_flat]
        self.quantiles_, self._residues = found, None
        if X.origin.any():
            self.quantiles_, self._residues = split(found, X.origin)

    def _dense_quantiles(
        self, X: Matrix, summary: Moments, weights: Array | None, shares: np.ndarray
    ) -> Generator[RowSample, Matrix, np.ndarray]:
        """A column that is nearly all missing uses every row, since a subsample shows too few."""

        def of_all_rows() -> np.ndarray:
            if weights is None:
                return quantiles(X, summary, shares, _METHOD)
            return weighted_quantiles(X, weights, shares)

        if self.subsample is None or X.n_rows <= self.subsample:
            return of_all_rows()
        (key,) = stream_keys(self.random_state, 1)
        if weights is None:
            drawn = yield RowSample(self._positions, self.subsample, key)
        else:
            drawn = rows_at(X, pick(weights, draws(X, key, self.subsample)))
        seen = moments(drawn)
        found = quantiles(drawn, seen, shares, _METHOD)
        is_scarce = (seen.n_values < min(len(shares), _FEW_VALUES)) & (summary.n_values > 0)
        return np.where(is_scarce, of_all_rows(), found) if is_scarce.any() else found

    def _curve(self) -> Curve:
        shares = fitted_array(self, "references_", None).astype(np.float64, copy=False)
        knots = fitted_array(self, "quantiles_", len(shares), len(self._chosen))
        if not (len(shares) and shares[0] >= 0 and shares[-1] <= 1 and _ascend(shares)):
            raise ValueError("QuantileTransformer.references_ must ascend, from 0 to 1 at the most")
        if not (_ascend(knots) or _ascend(knots[:, ~np.isnan(knots).all(axis=0)])):
            raise ValueError(
                "each column of QuantileTransformer.quantiles_ must be finite and ascend"
            )
        residues = 0.0 if self._residues is None else own_residue(knots, self._residues)
        is_normal = self.output_distribution == "normal"
        knots, counts_zeros = knots.astype(np.float64, copy=False), not self.ignore_implicit_zeros
        return Curve(knots, shares, is_normal, residues, counts_zeros, self._positions)

    def _plan(self) -> Plan:
        curve, columns = self._curve(), self._positions
        least = np.clip(0.0, curve.knots[0], curve.knots[-1])
        return Plan(ReadNumbers(columns, least, self._cell_work[1]), curve, WriteInPlace(columns))

    @row_wise
    def inverse_transform(self, X: TableLike) -> Container:
        """Return the quantile for each share or score."""
        with self._reading(X, expects_names=False) as source:
            values = self._curve().undo(source.numbers(self._positions, near=0.0))
            return source.table.replace_columns(self._positions, values)


def _ascend(values: np.ndarray) -> bool:
    """Return whether every column is finite, and never falls."""
    return bool((values[1:] >= values[:-1]).all() and np.isfinite(values).all())
