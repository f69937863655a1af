"""Powers that make skewed columns more nearly normal."""

from typing import ClassVar, Literal

import numpy as np

from cuprep.accumulators import Fit
from cuprep.accumulators.moments import ColumnMoments
from cuprep.accumulators.sample import RowSample
from cuprep.algorithms.power_search import PowerFit, PowerSearch
from cuprep.base.arguments import BOOLEAN, one_of
from cuprep.base.attributes import fitted_array
from cuprep.base.columnwise import COLUMNS, ColumnwiseTransformer
from cuprep.base.estimator import row_wise
from cuprep.data.sources import Source
from cuprep.data.types import Columns, Container, TableLike
from cuprep.messages import warn
from cuprep.plan import Plan, ReadNumbers, WriteInPlace
from cuprep.plan.curves import Power, require_positive
from cuprep.plan.fusion import Takes
from cuprep_kernels.moments import moments
from cuprep_kernels.runtime.matrix import Matrix

_FEW_ROWS, _MOST_DRAWN = 4096, 8192  # a longer table's search starts on an eighth of its rows


class PowerTransformer(ColumnwiseTransformer):
    """Raise each column to the power under which it is most likely to be normal.

    Missing cells are skipped, and stay missing. A constant column gets a lambda of 1.

    Parameters
    ----------
    method : {"yeo-johnson", "box-cox"}, default="yeo-johnson"
        Box-Cox takes only positive values, and Yeo-Johnson any.
    standardize : bool, default=True
        Whether the results are scaled to a mean of 0 and a variance of 1.
    copy : bool, default=True
        Either value gives a new table: the input is never changed.
    columns : list, "numeric" or None, default=None
        The columns to transform, by name (by position in an array). The others pass through.

    Attributes
    ----------
    lambdas_ : float64 array with an entry for each transformed column

    Notes
    -----
    On Dask or files, a fit takes about five passes for all columns together, and uses every row.

    Examples
    --------
    >>> from cuprep import PowerTransformer
    >>> PowerTransformer("box-cox").fit_transform([[1], [10], [100]]).round(3).ravel().tolist()
    [-1.225, 0.0, 1.225]
    """

    _reads = "passes"
    _cell_work = 1400, 300
    _rules: ClassVar = {
        "method": one_of("yeo-johnson", "box-cox"),
        "standardize": BOOLEAN,
        "copy": BOOLEAN,
        "columns": COLUMNS,
    }

    def __init__(
        self,
        method: Literal["yeo-johnson", "box-cox"] = "yeo-johnson",
        *,
        standardize: bool = True,
        copy: bool = True,
        columns: Columns = None,
    ) -> None:
        self.method = method
        self.standardize = standardize
        self.copy = copy
        self.columns = columns

    @property
    def _takes(self) -> Takes:
        return "fills"

    def _n_passes(self, is_fit: bool) -> float:
        return 6 if is_fit else 2

    def _fit(self, source: Source) -> Fit:
        stats = yield ColumnMoments(self._positions, "range", self._cell_work[0])
        if self.method == "box-cox":
            require_positive(stats.moments, source.table, self._positions)
        dtype = np.dtype(np.float64) if self.standardize else stats.dtype
        search = PowerSearch(stats.moments, dtype, self.method == "box-cox")
        fit = search.first_guess()
        if stats.n_rows > _FEW_ROWS:
            drawn = yield RowSample(self._positions, min(stats.n_rows // 8, _MOST_DRAWN), key=0)
            fit = search.refined(fit, drawn, moments(drawn).is_constant | stats.is_constant)
        fit = search.refined(fit, source.numbers(self._positions), stats.is_constant)
        self.lambdas_ = fit.lambdas
        self._standardized = {self.method: np.array(fit)} if self.standardize else {}

    def _power(self) -> Power:
        lambdas = fitted_array(self, "lambdas_", len(self._chosen)).astype(np.float64)
        if not np.isfinite(lambdas).all():
            raise ValueError("PowerTransformer.lambdas_ must hold finite numbers")
        is_box_cox = self.method == "box-cox"
        if not self.standardize:
            return Power(
                PowerFit.unscaled(lambdas, is_box_cox).branches(is_box_cox), self._positions
            )
        fitted = self._standardized.get(self.method)
        if fitted is None or (fitted[0] != lambdas).any():
            raise ValueError(
                "lambdas_ or an argument has changed since the fit, which has no mean and variance "
                "for the new power: fit again, or set standardize=False"
            )
        return Power(PowerFit(*fitted).branches(is_box_cox), self._positions)

    def _plan(self) -> Plan:
        power, columns = self._power(), self._positions
        centre = sum(branch.centre for branch in power.branches)  # one of two is zero
        return Plan(ReadNumbers(columns, centre, self._cell_work[1]), power, WriteInPlace(columns))

    @row_wise
    def inverse_transform(self, X: TableLike) -> Container:
        """Undo `transform`. A number that no cell would give becomes NaN, with a warning."""
        with self._reading(X, expects_names=False) as source:
            values = self._power().undo(source.numbers(self._positions, near=0.0))
            is_lost = moments(Matrix.of(values)).n_values < source.moments(self._positions).n_values
            for j in np.flatnonzero(is_lost).tolist():
                label = source.table.label(self._chosen[j])
                warn(
                    f"some values in {label} lie beyond the power's range, and their inverse is NaN"
                )
            return source.table.replace_columns(self._positions, values)

    def _example_result(self, method: str, example: Container) -> Container:
        """Made-up rows may lie outside a fitted power's domain, so they get one that has none."""
        identity = self._detached().set_params(method="yeo-johnson", standardize=False)
        identity.lambdas_ = np.ones(len(self._chosen))
        return identity._own_method(method)(example)
