"""Linear discriminant analysis."""

from collections.abc import Hashable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from cuprep.accumulators.centres import centre_for
from cuprep.base.arguments import BOOLEAN, NONE, Rule, integer, number, one_of
from cuprep.base.attributes import are_edited, fitted_array
from cuprep.data import Table, as_column, as_table, is_dask
from cuprep.data.nominal import coded
from cuprep.data.selection import aligned_column
from cuprep.data.sources.pairing import read_together
from cuprep.data.targets import as_target, classes_of, listed
from cuprep.legacy.complete_rows import CompleteRows, total
from cuprep.legacy.estimator import Transformer
from cuprep.messages import warn
from cuprep.reduction.discriminants.labels import places_among, typed_like, weight_of
from cuprep.reduction.discriminants.model import Model
from cuprep.reduction.discriminants.rows import HeldRows, PartedRows, from_zero
from cuprep_kernels.project import project
from cuprep_kernels.project.scores import Form, Lines, class_scores
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.scatter import require_room_for_pairs


class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, CompleteRows, Transformer, public=True
):
    """Classify rows, or project them on the axes that part their classes best.

    Classes are taken to be normal with one covariance. That may be singular: a direction that is
    constant in each class and differs between them decides. Each axis's largest entry is positive.

    On a Dask collection, a fit or a score reads the rows once, after counting them if their number
    is unknown. `shrinkage="auto"` adds a pass, as do `priors` where `covariance_` is kept. Each
    partition sends a square matrix of the columns (in that pass, one for each class). The other
    methods are lazy, and `covariance_estimator` is refused.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}, default="svd"
        As in scikit-learn: "svd" has no shrinkage and centres what it projects, "eigen" does not
        centre, and "lsqr" only classifies.
    shrinkage : None, "auto" or float in [0, 1], default=None
        How far the covariance moves towards a sphere. "auto" is Ledoit and Wolf's choice.
    priors : array of shape (n_classes,), optional
        By default, the classes' shares of the rows.
    n_components : int, optional
        How many axes `transform` gives: by default and at most, `min(n_classes - 1, n_features)`.
    store_covariance : bool, default=False
        Whether "svd" keeps `covariance_`, as the other solvers always do.
    tol : float, default=1e-4
        A direction of the standardised columns with less spread within classes counts as flat.
    covariance_estimator : estimator, optional
        Gives each class's `covariance_`, in place of `shrinkage`.

    Attributes
    ----------
    classes_, priors_ : arrays of shape (n_classes,)
    means_ : array of shape (n_classes, n_features_in_)
    coef_, intercept_ : arrays with a row for each class, or one row for two classes
    covariance_ : array of shape (n_features_in_, n_features_in_)
    scalings_, explained_variance_ratio_ : arrays, except for "lsqr"
    xbar_ : array of shape (n_features_in_,), for "svd"

    Examples
    --------
    >>> from cuprep import LinearDiscriminantAnalysis
    >>> lda = LinearDiscriminantAnalysis().fit([[1], [3], [7], [9]], ["a", "a", "b", "b"])
    >>> lda.predict([[4], [6]]).tolist(), lda.transform([[4], [6]]).round(6).tolist()
    (['a', 'b'], [[-1.0], [1.0]])
    """

    _rules: ClassVar = {
        "solver": one_of("svd", "lsqr", "eigen"),
        "shrinkage": NONE | one_of("auto") | number(lambda s: 0 <= s <= 1, "from 0 to 1"),
        "n_components": NONE | integer(1),
        "store_covariance": BOOLEAN,
        "tol": number(lambda tol: tol >= 0, "of at least 0"),
        "covariance_estimator": NONE | Rule(lambda v: hasattr(v, "fit"), "an estimator"),
    }
    classes_: np.ndarray
    _axes: np.ndarray
    _lack: str | None  # why the rows so far make no model yet

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: Any = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Find the class means, their covariance and the axes."""
        X, y = read_together(X, y)
        table = self._table_to_fit(X)
        if not is_dask(X):  # whose rows are not counted yet
            table.require_rows(2, type(self).__name__)
        self._replace_fit(table, self._learn(table, y, None, is_whole=True))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add rows to the fit. The result is that of one `fit` on all rows so far.

        A batch may hold any of the classes, or new ones. Labels outside `classes` are refused.
        """
        self._check_arguments()
        if self.covariance_estimator is not None:
            raise ValueError("partial_fit cannot merge the fits of a covariance_estimator")
        is_first = not self.__sklearn_is_fitted__()
        if not is_first and self._partial is None:
            raise ValueError(
                "partial_fit cannot add to a fit that dropped the scatter of a wide table: "
                "start with partial_fit, which keeps it"
            )
        X, y = read_together(X, y)
        table = as_table(X, takes_dask=True) if is_first else self._check_columns(X)
        allowed = None if is_first else self._allowed
        if classes is not None:
            with coded(as_column(classes, "classes")) as (_, (labels,)):
                allowed = listed(labels)
        state = self._learn(table, y, None if is_first else self._partial, False, allowed)
        if is_first:
            self._replace_fit(table, state)
        else:
            self._drop_fit(but=("n_features_in_", "feature_names_in_"))
            self.__dict__.update(state)
        return self

    def transform(self, X: Any) -> Any:
        """Project rows on the discriminant axes."""
        if self.solver == "lsqr":
            raise NotImplementedError(
                "transform not implemented for 'lsqr' solver (use 'svd' or 'eigen')."
            )
        table = self._table_for_model(X)
        axes, mean = self._current_axes(), self._centre
        if are_edited(self, "xbar_"):
            mean = fitted_array(self, "xbar_", self.n_features_in_), np.zeros(1)
        with table.numbers(work=axes.shape[1], near=mean[0]) as numbers:
            centre = centre_for(numbers, *mean) if self._centres else -numbers.origin
            if not axes.size:  # no product would show a bad cell
                table.summary(numbers)
            return self._new_columns(table, project(numbers, centre, axes))

    def decision_function(self, X: Any) -> Array:
        """Each class's log posterior up to a constant; for two, the second's less the first's."""
        scores = self._scores(self._table_for_model(X), "scores")
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class. Labels that are not numbers come on the host."""
        best = self._scores(self._table_for_model(X), "best")[:, 0]
        if is_on_gpu(best) and self.classes_.dtype.kind in "biuf":
            with best.device:
                return namespace(best).asarray(self.classes_)[best]
        return self.classes_[to_host(best)]

    def predict_proba(self, X: Any) -> Array:
        """Each class's posterior probability."""
        return self._scores(self._table_for_model(X), "shares")

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`, exact where that rounds to zero."""
        return self._scores(self._table_for_model(X), "log shares")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows, or of their weight, whose class is predicted."""
        if is_dask(X):
            from cuprep.data.sources.dask import aligned_partitions

            X, y, sample_weight = read_together(X, y, sample_weight)
            table: Any = self._table_for_model(X)
            columns = [aligned_partitions(table, y)]
            if sample_weight is not None:
                columns.append(aligned_partitions(table, sample_weight, "sample_weight"))
            hits, weight = total(table, self._hits, *columns)
        elif is_dask(y) or is_dask(sample_weight):
            raise TypeError("y or sample_weight is a Dask collection and X is not: compute it")
        else:
            hits, weight = self._hits(self._table_for_model(X), y, sample_weight)
        if not weight:
            raise ValueError("sample_weight must not add up to zero")
        return float(hits / weight)

    def _hits(self, table: Table, y: Any, weights: Any = None) -> tuple[float, float]:
        truth = places_among(self.classes_, as_target(y, table, self))
        is_hit = truth == to_host(self._scores(table, "best")[:, 0])
        return weight_of(
            is_hit, None if weights is None else aligned_column(table, weights, "sample_weight")
        )

    @property
    def _n_features_out(self) -> int:
        self._require_model()
        return self._current_axes().shape[1]

    def _current_axes(self) -> np.ndarray:
        if not are_edited(self, "scalings_"):
            return self._axes
        return fitted_array(self, "scalings_", self.n_features_in_, None)[:, : self._axes.shape[1]]

    def _lines(self, form: Form) -> Lines:
        """For centred rows."""
        n_classes = len(self._posterior[1])
        fitted_array(self, "classes_", n_classes, kinds="")
        if not are_edited(self, "coef_", "intercept_"):
            return Lines(*(self._decision if form == "scores" else self._posterior))
        n_lines = len(self._decision[1])
        weights = fitted_array(self, "coef_", n_lines, self.n_features_in_).T.astype(np.float64)
        offsets = fitted_array(self, "intercept_", n_lines) + np.add(*self._centre) @ weights
        if form != "scores" and n_lines == 1:  # the first class scores zero
            return Lines(np.hstack([np.zeros_like(weights), weights]), np.append(0.0, offsets))
        return Lines(weights, offsets)

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if self.solver == "svd" and self.shrinkage is not None:
            raise NotImplementedError("shrinkage not supported with 'svd' solver.")
        if self.covariance_estimator is not None and self.solver == "svd":
            raise ValueError("covariance estimator is not supported with svd solver")
        if self.covariance_estimator is not None and self.shrinkage:
            raise ValueError("only one of covariance_estimator and shrinkage can be set")

    def _given_priors(self) -> np.ndarray | None:
        if self.priors is None:
            return None
        priors = np.array(self.priors.tolist() if hasattr(self.priors, "tolist") else self.priors)
        if priors.ndim != 1 or priors.dtype.kind not in "iuf" or not np.isfinite(priors).all():
            raise ValueError(f"priors must be a number for each class, not {self.priors!r}")
        if (priors < 0).any() or not priors.any():
            raise ValueError("priors must be non-negative, and not all zero")
        if abs(priors.sum() - 1) > 1e-5:
            warn("The priors do not sum to 1. Renormalizing")
        return priors / priors.sum()

    def _learn(
        self,
        table: Table,
        y: Any,
        earlier: tuple[Any, ...] | None,
        is_whole: bool,
        allowed: list[Hashable] | None = None,
    ) -> dict[str, Any]:
        model = Model(
            self.solver,
            self.shrinkage,
            self._given_priors(),
            self.n_components,
            self.store_covariance or self.solver != "svd",
            self.tol,
            self.covariance_estimator,
        )
        if isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected"
            warn(message, DataConversionWarning)
        with self._rows(table, y) as rows:
            if earlier or model.keeps_covariance:  # however wide the rows are
                require_room_for_pairs(rows.X)
            batch = rows.gather()
            if allowed is not None and (unknown := set(batch.labels) - set(allowed)):
                raise ValueError(f"y has the label {unknown.pop()!r}, which is not among classes")
            state = model.learn(rows, batch, earlier, is_whole)
        if "classes_" in state:
            state["classes_"] = typed_like(state["classes_"], y)
        return state | {"_allowed": allowed}

    def _rows(self, table: Table, y: Any) -> AbstractContextManager[HeldRows | PartedRows]:
        if table.library == "dask" and y is not None:
            if self.covariance_estimator is not None:
                raise TypeError(
                    "covariance_estimator needs each class's rows in memory, and X is a Dask "
                    "collection: pass X.compute(), or use shrinkage"
                )
            return nullcontext(PartedRows(table, y))
        with classes_of(as_target(y, table, self)) as classes:
            return HeldRows.of(table, from_zero(classes))

    def _drop_fit(self, but: tuple[str, ...] = ()) -> None:
        """Solvers differ in their attributes, and none may outlive its fit."""
        for name in [name for name in vars(self) if name.endswith("_") and name not in but]:
            delattr(self, name)

    def _replace_fit(self, table: Table, state: dict[str, Any]) -> None:
        self._drop_fit()
        self._set_fitted(table, **state)

    def _require_model(self) -> None:
        self._require_fitted()
        if self._lack:
            raise NotFittedError(f"partial_fit needs more rows first: {self._lack}")

    def _table_for_model(self, X: Any) -> Table:
        self._require_model()
        return self._check_columns(X)

    def _scores(self, table: Table, form: Form) -> Array:
        lines = self._lines(form)
        with table.numbers(work=len(lines.offsets), near=self._centre[0]) as numbers:
            centre = centre_for(numbers, *self._centre)
            return table.array(class_scores(numbers, centre, lines, form))
