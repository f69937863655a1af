"""Principal component analysis."""

from operator import add
from typing import ClassVar, Literal

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.exceptions import NotFittedError

from cuprep.accumulators import Fit, Gathered
from cuprep.accumulators.centres import centre_for, own_residue, split_mean, without_cells
from cuprep.accumulators.covariance import Covariance, scatter_numbers
from cuprep.base.arguments import BOOLEAN, NONE, SEED, Seed, integer, number, one_of
from cuprep.base.attributes import fitted_array
from cuprep.base.estimator import Incremental, row_wise
from cuprep.base.transformer import Transformer
from cuprep.data import as_table
from cuprep.data.cells import in_precision
from cuprep.data.sources import Source
from cuprep.data.sources.lazy import first_row
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.plan import Plan, ReadNumbers, WriteNew
from cuprep.plan.fusion import Takes
from cuprep.plan.project import Project
from cuprep.reduction.components.axes import Axes, PrincipalAxes, axes_of_sums
from cuprep.reduction.components.dimension import least_rows
from cuprep_kernels.moments import Moments
from cuprep_kernels.project import project, squared_lengths
from cuprep_kernels.runtime.arrays import Array


class PCA(ClassNamePrefixFeaturesOutMixin, Incremental, Transformer):
    """Project rows on the axes along which they vary most.

    Each kept variance is within 1e-5 of exact, far from the origin, with column scales 1e6
    apart, and with nearly collinear columns. Each component's largest entry is positive.
    Until `partial_fit` has enough rows for `n_components`, they are kept and there is no model.

    On a Dask collection, `fit`, `partial_fit` and `score` read the rows once, and the other
    methods are lazy. In a fit, each partition sends a square matrix of the columns.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        How many to keep: a count, a share of the variance, Minka's choice, or all.
    whiten : bool, default=False
        Whether to scale each component to variance 1.
    copy, svd_solver, tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        As in scikit-learn. Every value gets the exact answer, and the input is never changed.

    Attributes
    ----------
    components_ : array of shape (n_components_, n_features_in_)
    explained_variance_, explained_variance_ratio_, singular_values_ : arrays, one entry a component
    mean_ : array of shape (n_features_in_,)
    noise_variance_ : float
        The mean variance of the components that were not kept.
    n_components_, n_samples_ : int

    Examples
    --------
    >>> from cuprep import PCA
    >>> PCA(1).fit([[3, -4], [-3, 4], [6, -8], [-6, 8]]).components_.round(6).tolist()
    [[-0.6, 0.8]]
    """

    _reads, _takes_sparse = "passes", True
    _accumulated: tuple[np.ndarray, np.ndarray | None, bool, str]  # as `Covariance` saves it
    _rounding: tuple[int, np.ndarray]  # how many axes `fit` checked, and its error in each column
    _rules: ClassVar = {
        "n_components": NONE
        | integer(0)
        | number(lambda share: 0 < share < 1, "between 0 and 1")
        | one_of("mle"),
        "copy": BOOLEAN,
        "whiten": BOOLEAN,
        "svd_solver": one_of("auto", "full", "covariance_eigh", "arpack", "randomized"),
        "tol": number(lambda tol: 0 <= tol < np.inf, "of at least 0"),
        "iterated_power": one_of("auto") | integer(0),
        "n_oversamples": integer(1),
        "power_iteration_normalizer": one_of("auto", "QR", "LU", "none"),
        "random_state": SEED,
    }

    def __init__(
        self,
        n_components: float | Literal["mle"] | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: Literal["auto", "full", "covariance_eigh", "arpack", "randomized"] = "auto",
        tol: float = 0.0,
        iterated_power: int | Literal["auto"] = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: Literal["auto", "QR", "LU", "none"] = "auto",
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return 70 + min(n_rows, n_columns) / 2 if is_fit else 30 + self.n_components_

    @property
    def _takes(self) -> Takes:
        return "maps"

    def _fit(self, source: Source) -> Fit:
        axes, moments = yield PrincipalAxes(self.n_components)
        self._set_axes(axes, moments, scatter_numbers(source).dtype)
        self._rounding = len(axes.squares), axes.rounding * moments.squares

    def _partial_fit(self, source: Source) -> Fit:
        if source.table.is_sparse:
            raise TypeError("X is sparse, and partial_fit needs dense batches: pass X.toarray()")
        sums = yield (accumulator := Covariance(as_root=True))
        has_model = hasattr(self, "components_")
        if not has_model and sums.n_rows < least_rows(self.n_components, self.n_features_in_):
            self._set_mean(sums.moments, sums.dtype)
            self._accumulated = accumulator.save(sums)
            return
        axes = axes_of_sums(sums, self.n_components, source)
        if has_model:
            self._require_resolved(axes)
        else:
            self._rounding = len(axes.squares), np.zeros(self.n_features_in_)
        self._set_axes(axes, sums.moments, sums.dtype)

    def _set_mean(self, moments: Moments, dtype: np.dtype) -> None:
        self.mean_, self._mean_residue = split_mean(moments, dtype)
        self.n_samples_ = int(moments.n_values[0])

    def _set_axes(self, axes: Axes, moments: Moments, dtype: np.dtype) -> None:
        self._set_mean(moments, dtype)
        squares, freedom = axes.squares, self.n_samples_ - 1
        n_dropped = min(self.n_samples_, self.n_features_in_) - len(squares)
        self.components_ = np.ascontiguousarray(axes.vectors, dtype)
        self.explained_variance_ = in_precision(squares / freedom, dtype)
        self.explained_variance_ratio_ = (squares / (moments.squares.sum() or 1)).astype(dtype)
        self.singular_values_ = np.sqrt(squares).astype(self.explained_variance_.dtype)
        self.noise_variance_ = float(axes.rest / freedom / n_dropped) if n_dropped else 0.0
        self.n_components_ = len(squares)
        values, is_root = axes.scatter or (None, True)
        self._accumulated = np.array(without_cells(moments)), values, is_root, dtype.name

    def _state_to_keep(self, gathered: Gathered, is_partial: bool) -> object:
        """The fit has saved the scatter in the form that its route gave at no cost."""
        return self._accumulated

    def _earlier_state(self) -> object:
        moments, values, is_root, dtype = self._accumulated
        if values is None:
            if self.n_components_ < min(self.n_samples_ - 1, self.n_features_in_):
                raise ValueError(
                    "partial_fit cannot add to a fit that dropped components of a wide table: "
                    "start with partial_fit, which keeps them all"
                )
            values = self.singular_values_[:, None].astype(np.float64) * self.components_
        return moments, values, is_root, dtype

    def _plan(self) -> Plan:
        weights, (mean, residue) = self._components().T, self._mean()
        weights = weights / self._spreads() if self.whiten else weights
        read = ReadNumbers(near=mean, work=weights.shape[1], allow_missing=False)
        return Plan(read, Project(weights, mean, residue), WriteNew())

    @row_wise
    def inverse_transform(self, X: TableLike) -> Container:
        """Return the rows that these projections stand for."""
        weights, table = self._components(), as_table(X)
        if table.n_columns != len(weights):
            raise ValueError(
                f"X has {table.n_columns} features, but PCA has {len(weights)} components"
            )
        self._check_result_order(table)
        with table.numbers(work=self.n_features_in_) as numbers:
            weights = weights * self._spreads()[:, None] if self.whiten else weights
            rows = project(numbers, -numbers.origin, weights, np.add(*self._mean()))
            return table.like(rows, () if table.names is None else self._input_labels())

    def get_covariance(self) -> np.ndarray:
        """Return the covariance of the probabilistic model (Tipping and Bishop, 1999)."""
        self._require_fitted()
        excess = np.maximum(self.explained_variance_ - self.noise_variance_, 0)
        noise = self.noise_variance_ * np.eye(self.n_features_in_, dtype=excess.dtype)
        return (self.components_.T * excess) @ self.components_ + noise

    def get_precision(self) -> np.ndarray:
        """Return the inverse of `get_covariance()`."""
        along, across = self._model_variances()
        precision = (self.components_.T * (1 / along - 1 / across)) @ self.components_
        return (precision + np.eye(self.n_features_in_) / across).astype(self.components_.dtype)

    @row_wise
    def score_samples(self, X: TableLike) -> Container:
        """Return each row's log-likelihood under the probabilistic model."""
        with self._reading(X) as source:
            return source.table.array(self._log_likelihoods(source))

    def score(self, X: TableLike, y: ColumnLike | None = None) -> float:
        """Return the mean of `score_samples(X)`."""

        def totals(batch: Source) -> np.ndarray:
            found = self._log_likelihoods(batch)
            return np.array([float(found.sum(dtype=np.float64)), len(found)])

        with self._reading(X) as source:
            self._model_variances()  # a singular model is refused before the pass
            total, n_rows = source.reduce(totals, add)
        return float(total / n_rows)

    def _example_result(self, method: str, example: Container) -> Container:
        return self._own_method(method)(first_row(example))

    @property
    def _n_features_out(self) -> int:
        return len(self._components())

    def _components(self) -> np.ndarray:
        self._require_fitted()
        return fitted_array(self, "components_", None, self.n_features_in_)

    def _variances(self) -> np.ndarray:
        return fitted_array(self, "explained_variance_", self._n_features_out).astype(np.float64)

    def _mean(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `mean_`, and what it loses to rounding."""
        mean = fitted_array(self, "mean_", self.n_features_in_)
        return mean, own_residue(mean, self._mean_residue)

    def _require_fitted(self) -> None:
        super()._require_fitted()
        if not hasattr(self, "components_"):
            raise NotFittedError(
                f"partial_fit needs more rows first: PCA has seen {self.n_samples_}, too few for "
                f"n_components={self.n_components!r}"
            )

    def _require_resolved(self, axes: Axes) -> None:
        """`fit` uses only as many digits as the components that it keeps need."""
        n_checked, errors = self._rounding
        if (axes.vectors[n_checked:] ** 2 @ errors > 1e-5 * axes.squares[n_checked:]).any():
            raise ValueError(
                f"the fit so far resolved {n_checked} components, and too few digits of the "
                f"others to give {len(axes.squares)}: start with partial_fit, which keeps them all"
            )

    def _spreads(self) -> np.ndarray:
        """Return what whitening divides by, which is 1 along an axis that has only rounding."""
        spreads = np.sqrt(self._variances())
        return np.where(spreads > 1e-13 * spreads.max(initial=0), spreads, 1.0)

    def _model_variances(self) -> tuple[np.ndarray, float]:
        """Return the model's variance along each component, and across them all."""
        along = np.maximum(self._variances(), self.noise_variance_)
        across = self.noise_variance_ if len(along) < self.n_features_in_ else np.inf
        if not (along.all() and across):
            raise np.linalg.LinAlgError(
                "the fitted covariance is singular, so it has no inverse and no likelihood: "
                "keep fewer components than the table has independent columns"
            )
        return along, across

    def _log_likelihoods(self, batch: Source) -> Array:
        (mean, residue), (along, across) = self._mean(), self._model_variances()
        X = batch.numbers(work=self.n_features_in_, allow_missing=False, near=mean)
        centre = centre_for(X, mean, residue)
        lengths = squared_lengths(X, centre, self._components().T, along, across)
        n_across = X.n_columns - len(along)
        log_volume = np.log(along).sum() + (n_across * np.log(across) if n_across else 0)
        return -0.5 * (lengths + float(log_volume + X.n_columns * np.log(2 * np.pi)))
