"""Principal component analysis."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.exceptions import NotFittedError

from cuprep.accumulators.centres import centre_for, own_residue
from cuprep.base.arguments import BOOLEAN, NONE, SEED, integer, number, one_of
from cuprep.base.attributes import fitted_array
from cuprep.data import Table, as_table, is_dask
from cuprep.legacy.complete_rows import CompleteRows, total
from cuprep.legacy.estimator import Transformer
from cuprep.reduction.components import dimension
from cuprep.reduction.components.axes import (
    Axes,
    axes_of_root,
    lightened,
    principal_axes,
    root_of_scatter,
)
from cuprep.reduction.components.batches import Batch, batch_of_partitions
from cuprep.reduction.components.state import state_of_axes, state_of_rows
from cuprep_kernels.moments import Moments
from cuprep_kernels.project import project, squared_lengths
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix


class PCA(ClassNamePrefixFeaturesOutMixin, CompleteRows, Transformer, public=True):
    """Project rows on the axes along which they vary most.

    Each kept variance is within 1e-5 of exact, far from the origin, with column scales 1e6
    apart, and with nearly collinear columns. Each component's largest entry is positive.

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
        n_components: float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components."""
        table: Any = self._table_to_fit(X)
        if is_dask(X):
            batch = batch_of_partitions(table)
            axes = lightened(self._axes_of(batch, np))
            self._set_fitted(
                table, **state_of_axes(axes, batch.summary, table.example.matrix().dtype)
            )
            return self
        with table.numbers(work=min(table.shape)) as numbers:
            self._learn(table, numbers)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to the fit. The result is that of one `fit` on all rows so far.

        Until there are enough rows for `n_components`, they are kept and there is no model.
        """
        table: Any = self._next_batch(X) if self.__sklearn_is_fitted__() else self._table_to_fit(X)
        if is_dask(X):
            self._add(table, batch_of_partitions(table, 1), table.example.matrix())
            return self
        with table.numbers(work=min(table.shape)) as numbers:
            self._add(table, Batch.of(table, numbers), numbers)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Find the components, and project the same rows on them."""
        table = self._table_to_fit(X)
        with table.numbers(work=min(table.shape)) as numbers:
            self._learn(table, numbers)
            return self._projected(table, numbers)

    def transform(self, X: Any) -> Any:
        """Project rows on the components."""
        table = self._table_for_model(X)
        with table.numbers(work=self._n_features_out, near=self._mean()[0]) as numbers:
            return self._projected(table, numbers)

    def inverse_transform(self, X: Any) -> Any:
        """The rows that these projections stand for."""
        self._require_model()
        table = as_table(X)
        if table.n_columns != len(weights := self._components()):
            raise ValueError(
                f"X has {table.n_columns} features, but PCA has {len(weights)} components"
            )
        self._check_result_order(table)
        with table.numbers(work=self.n_features_in_) as numbers:
            weights = weights * self._spreads()[:, None] if self.whiten else weights
            rows = project(numbers, -numbers.origin, weights, np.add(*self._mean()))
            return table.like(rows, () if table.library == "numpy" else self._input_labels())

    def get_covariance(self) -> np.ndarray:
        """The covariance of the probabilistic model (Tipping and Bishop, 1999)."""
        self._require_model()
        excess = np.maximum(self.explained_variance_ - self.noise_variance_, 0)
        noise = self.noise_variance_ * np.eye(self.n_features_in_, dtype=excess.dtype)
        return (self.components_.T * excess) @ self.components_ + noise

    def get_precision(self) -> np.ndarray:
        """The inverse of `get_covariance()`."""
        along, across = self._model_variances()
        precision = (self.components_.T * (1 / along - 1 / across)) @ self.components_
        return (precision + np.eye(self.n_features_in_) / across).astype(self.components_.dtype)

    def score_samples(self, X: Any) -> Array:
        """Each row's log-likelihood under the probabilistic model."""
        table = self._table_for_model(X)
        return self._score_rows(table)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples(X)`."""
        if not is_dask(X):
            return float(self.score_samples(X).mean())
        table = self._table_for_model(X)
        self._model_variances()  # a singular model is refused before the pass
        summed, n_rows = total(
            table, lambda part: (float(self._score_rows(part).sum(dtype=np.float64)), part.n_rows)
        )
        return float(summed / n_rows)

    @property
    def _n_features_out(self) -> int:
        self._require_model()
        return len(self._components())

    def _components(self) -> np.ndarray:
        return fitted_array(self, "components_", None, self.n_features_in_)

    def _variances(self) -> np.ndarray:
        return fitted_array(self, "explained_variance_", self._n_features_out).astype(np.float64)

    def _mean(self) -> tuple[np.ndarray, np.ndarray]:
        """`mean_`, and what it loses to rounding."""
        mean = fitted_array(self, "mean_", self.n_features_in_)
        return mean, own_residue(mean, self._mean_residue)

    def _require_model(self) -> None:
        self._require_fitted()
        if not hasattr(self, "components_"):
            raise NotFittedError(
                f"partial_fit needs more rows first: PCA has seen {self.n_samples_}, too few for "
                f"n_components={self.n_components!r}"
            )

    def _table_for_model(self, X: Any) -> Table:
        self._require_model()
        return self._check_columns(X)

    def _learn(self, table: Table, X: Matrix) -> None:
        table.require_rows(2, "PCA")
        count, summary = dimension.count(self.n_components, *table.shape), table.summary(X)
        self._set_fitted(
            table, **state_of_axes(principal_axes(X, summary, count), summary, X.dtype)
        )

    def _axes_of(self, batch: Batch, xp: Any) -> Axes:
        count = dimension.count(self.n_components, batch.n_rows, batch.root.shape[1])
        return axes_of_root(xp.asarray(batch.root), batch.n_rows, count)

    def _add(self, table: Table, batch: Batch, like: Matrix) -> None:
        """`like` has the type and the back end of the batch's rows."""
        is_first, has_model = not self.__sklearn_is_fitted__(), hasattr(self, "components_")
        dtype = like.dtype if is_first else np.result_type(like.dtype, self.mean_.dtype)
        if not is_first:
            batch = Batch(Moments._make(self._moments), self._earlier_root(like)).merge(batch)
        if not has_model and batch.n_rows < dimension.least_rows(self.n_components, like.n_columns):
            state = state_of_rows(batch.summary, dtype) | {"_root": batch.root}
        else:
            axes = self._axes_of(batch, like.xp)
            state = state_of_axes(axes, batch.summary, dtype)
            if has_model:
                self._require_resolved(axes)
                state["_rounding"] = self._rounding
        if is_first:
            self._set_fitted(table, **state)
        else:
            self.__dict__.update(state)

    def _earlier_root(self, X: Matrix) -> np.ndarray:
        if self._root is not None:
            return self._root
        if self._scatter is not None:
            return root_of_scatter(self._scatter, X)
        if self.n_components_ < min(self.n_samples_ - 1, self.n_features_in_):
            raise ValueError(
                "partial_fit cannot add to a fit that dropped components of a wide table: "
                "start with partial_fit, which keeps them all"
            )
        return self.singular_values_[:, None].astype(np.float64) * self.components_

    def _require_resolved(self, axes: Axes) -> None:
        """`fit` uses only as many digits as the components that it keeps need."""
        n_checked, errors = self._rounding
        if (axes.vectors[n_checked:] ** 2 @ errors > 1e-5 * axes.squares[n_checked:]).any():
            raise ValueError(
                f"the fit so far resolved {n_checked} components, and too few digits of the "
                f"others to give {len(axes.squares)}: start with partial_fit, which keeps them all"
            )

    def _spreads(self) -> np.ndarray:
        """What whitening divides by. Along an axis with only rounding to show, that is 1."""
        spreads = np.sqrt(self._variances())
        return np.where(spreads > 1e-13 * spreads.max(initial=0), spreads, 1.0)

    def _centre(self, X: Matrix) -> np.ndarray:
        return centre_for(X, *self._mean())

    def _projected(self, table: Table, X: Matrix) -> Any:
        weights = self._components().T
        weights = weights / self._spreads() if self.whiten else weights
        return self._new_columns(table, project(X, self._centre(X), weights))

    def _model_variances(self) -> tuple[np.ndarray, float]:
        """The model's variance along each component, and across them all."""
        self._require_model()
        along = np.maximum(self._variances(), self.noise_variance_)
        across = self.noise_variance_ if len(along) < self.n_features_in_ else np.inf
        if not (along.all() and across):
            raise np.linalg.LinAlgError(
                "the fitted covariance is singular, so it has no inverse and no likelihood: "
                "keep fewer components than the table has independent columns"
            )
        return along, across

    def _score_rows(self, table: Table) -> Array:
        with table.numbers(work=self.n_features_in_, near=self._mean()[0]) as numbers:
            return table.array(self._log_likelihoods(numbers))

    def _log_likelihoods(self, X: Matrix) -> Array:
        along, across = self._model_variances()
        lengths = squared_lengths(X, self._centre(X), self._components().T, along, across)
        n_across = X.n_columns - len(along)
        log_volume = np.log(along).sum() + (n_across * np.log(across) if n_across else 0)
        return -0.5 * (lengths + float(log_volume + X.n_columns * np.log(2 * np.pi)))
