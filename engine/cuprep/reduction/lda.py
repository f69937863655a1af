"""Linear discriminant analysis."""

from collections.abc import Hashable
from operator import add
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from cuprep.accumulators import Fit, Gathered
from cuprep.accumulators.centres import centre_for
from cuprep.accumulators.covariance import is_worth_keeping
from cuprep.base.arguments import BOOLEAN, NONE, Rule, integer, number, one_of
from cuprep.base.attributes import are_edited, checksums, fitted_array
from cuprep.base.devices import on_device
from cuprep.base.estimator import Incremental, row_wise
from cuprep.base.misspelt import named
from cuprep.base.transformer import Transformer
from cuprep.data import as_column
from cuprep.data.nominal import coded
from cuprep.data.selection import aligned_column
from cuprep.data.sources import Source, open_source
from cuprep.data.sources.lazy import first_row
from cuprep.data.targets import as_target, listed
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.messages import warn
from cuprep.plan import Plan, ReadNumbers, WriteNew
from cuprep.plan.fusion import Takes
from cuprep.plan.project import Project
from cuprep.reduction.discriminants.class_sums import ClassCovariance, about_means
from cuprep.reduction.discriminants.covariances import Spread, Spreads
from cuprep.reduction.discriminants.labels import label_array, places_among, typed_like, weight_of
from cuprep.reduction.discriminants.model import DiscriminantSolver, n_fitted_cells
from cuprep_kernels.project.scores import Form, Lines, class_scores
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.scatter.classes import ClassScatter


class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, Incremental, Transformer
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

    _cell_work = 130, 35
    _rules: ClassVar = {
        "solver": one_of("svd", "lsqr", "eigen"),
        "shrinkage": NONE | one_of("auto") | number(lambda s: 0 <= s <= 1, "from 0 to 1"),
        "n_components": NONE | integer(1),
        "store_covariance": BOOLEAN,
        "tol": number(lambda tol: tol >= 0, "of at least 0"),
        "covariance_estimator": NONE | Rule(lambda v: hasattr(v, "fit"), "an estimator"),
    }
    _reads = "passes"
    _uses_target = True
    _allowed: list[Hashable] | None = None  # the `classes` of `partial_fit`
    _spreads: dict[Hashable, tuple[np.ndarray, np.ndarray, tuple[np.ndarray, ...]]]
    _lack: str | None  # why the rows so far make no model yet

    def __init__(
        self,
        solver: Literal["svd", "lsqr", "eigen"] = "svd",
        shrinkage: float | Literal["auto"] | None = None,
        priors: ArrayLike | None = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: BaseEstimator | None = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    @named
    def fit(self, X: TableLike, y: ColumnLike) -> Self:  # type: ignore[override]
        """Find the class means, their covariance and the axes."""
        return super().fit(X, y)

    @named
    @on_device
    def partial_fit(self, X: TableLike, y: ColumnLike, classes: ColumnLike | None = None) -> Self:  # type: ignore[override]
        """Add rows to the fit. The result is that of one `fit` on all rows so far.

        A batch may hold any of the classes, or new ones. Labels outside `classes` are refused.
        """
        with self._atomic():
            if classes is not None:
                with coded(as_column(classes, "classes")) as (_, (labels,)):
                    self._allowed = listed(labels)
            return super().partial_fit(X, y)

    @property
    def _takes(self) -> Takes:
        return "numbers"

    @property
    def _needs_rows(self) -> bool:
        return self.covariance_estimator is not None

    @property
    def _fits_in_one_pass(self) -> bool:
        return self.shrinkage != "auto" and self.priors is None

    def _fit(self, source: Source) -> Fit:
        if not source.is_streamed:  # other rows are not counted yet
            source.table.require_rows(2, type(self).__name__)
        self._allowed = None
        return self._add_rows(source, None, is_whole=True)

    def _partial_fit(self, source: Source) -> Fit:
        if self.covariance_estimator is not None:
            raise ValueError("partial_fit cannot merge the fits of a covariance_estimator")
        if not hasattr(self, "_spreads"):
            return self._add_rows(source, None, is_whole=False)
        for name in set(vars(self)) - {"n_features_in_", "feature_names_in_"}:
            if name.endswith("_"):  # solvers differ in their attributes
                delattr(self, name)
        earlier = {label: Spread(*fields) for label, fields in self._spreads.items()}
        return self._add_rows(source, earlier, is_whole=False)

    def _add_rows(self, source: Source, earlier: Spreads | None, is_whole: bool) -> Fit:
        """`earlier` is None for the first rows. Unless `is_whole`, more rows may come."""
        solver = self._solver()
        self._check_target(source)
        seen = yield ClassCovariance(self._allowed, earlier is not None or solver.keeps_covariance)
        self._lack = solver.lack(seen, is_whole)
        spreads = solver.spreads_to_keep(source, seen, earlier, is_whole)
        self._spreads = {
            label: (centre, unit, tuple(about_means(ClassScatter(*sums))))
            for label, (centre, unit, sums) in spreads.items()
        }
        if self._lack:
            return
        found = solver.solve(source, seen, spreads)
        self.__dict__.update(found.attributes)
        self.classes_ = typed_like(label_array(seen.labels), source.y)
        self._checksums = checksums(found.attributes, "coef_", "intercept_", "scalings_", "xbar_")
        self._axes, self._centre, self._centres = found.axes, found.centre, self.solver == "svd"
        self._posterior, self._decision = found.posterior, found.decision

    def _check_target(self, source: Source) -> None:
        if (y := source.y) is None:
            as_target(y, source.table, self)  # which refuses it, before any pass
        if isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected"
            warn(message, DataConversionWarning)

    def _state_to_keep(self, gathered: Gathered, is_partial: bool) -> object:
        n_fitted = n_fitted_cells(gathered.state, hasattr(self, "covariance_"))
        is_kept = is_partial or is_worth_keeping(gathered.state.classes.within.size, n_fitted)
        return gathered.saved() if is_kept else None

    def _earlier_state(self) -> object:
        if self._accumulated is None:
            raise ValueError(
                "partial_fit cannot add to a fit that dropped the scatter of a wide table: "
                "start with partial_fit, which keeps it"
            )
        return self._accumulated

    def _plan(self) -> Plan:
        if self.solver == "lsqr":
            raise NotImplementedError(
                "transform not implemented for 'lsqr' solver (use 'svd' or 'eigen')."
            )
        axes, mean = self._current_axes(), self._centre
        if are_edited(self, "xbar_"):
            mean = fitted_array(self, "xbar_", self.n_features_in_), np.zeros(1)
        read = ReadNumbers(near=mean[0], work=axes.shape[1], allow_missing=False)
        return Plan(read, Project(axes, *mean) if self._centres else Project(axes), WriteNew())

    @row_wise
    def decision_function(self, X: TableLike) -> Container:
        """Return each class's log posterior plus a constant; for two, the second less the first."""
        scores = self._scores(X, "scores")
        return scores[:, 0] if len(self.classes_) == 2 else scores

    @row_wise
    def predict(self, X: TableLike) -> Container:
        """Return each row's likeliest class. Labels that are not numbers come on the host."""
        best = self._scores(X, "best")[:, 0]
        if is_on_gpu(best) and self.classes_.dtype.kind in "biuf":
            return namespace(best).asarray(self.classes_)[best]
        return self.classes_[to_host(best)]

    @row_wise
    def predict_proba(self, X: TableLike) -> Container:
        """Return each class's posterior probability."""
        return self._scores(X, "shares")

    @row_wise
    def predict_log_proba(self, X: TableLike) -> Container:
        """Return the logarithm of `predict_proba`, exact where that rounds to zero."""
        return self._scores(X, "log shares")

    def score(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> float:
        """Return the share of rows, or of their weight, whose class is predicted."""
        self._require_fitted()
        with open_source(X, y, sample_weight) as source:
            self._check_columns(source.table)
            hits, weight = source.reduce(self._hits, add)
        if not weight:
            raise ValueError("sample_weight must not add up to zero")
        return float(hits / weight)

    def _hits(self, batch: Source) -> np.ndarray:
        table, weights = batch.table, batch.weight
        truth = places_among(self.classes_, as_target(batch.y, table, self))
        is_hit = truth == to_host(self._batch_scores(batch, "best")[:, 0])
        return weight_of(
            is_hit, None if weights is None else aligned_column(table, weights, "sample_weight")
        )

    def _example_result(self, method: str, example: Container) -> Container:
        return self._own_method(method)(first_row(example))

    @property
    def _n_features_out(self) -> int:
        self._require_fitted()
        return self._current_axes().shape[1]

    def _current_axes(self) -> np.ndarray:
        if not are_edited(self, "scalings_"):
            return self._axes
        return fitted_array(self, "scalings_", self.n_features_in_, None)[:, : self._axes.shape[1]]

    def _lines(self, form: Form) -> Lines:
        """Return the weights and offsets that give this form of score for centred rows."""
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

    def _solver(self) -> DiscriminantSolver:
        return DiscriminantSolver(
            self.solver,
            self.shrinkage,
            self._given_priors(),
            self.n_components,
            self.store_covariance or self.solver != "svd",
            self.tol,
            self.covariance_estimator,
        )

    def _require_fitted(self) -> None:
        super()._require_fitted()
        if self._lack:
            raise NotFittedError(f"partial_fit needs more rows first: {self._lack}")

    def _scores(self, X: TableLike, form: Form) -> Container:
        with self._reading(X) as source:
            return source.table.array(self._batch_scores(source, form))

    def _batch_scores(self, batch: Source, form: Form) -> Array:
        lines = self._lines(form)
        X = batch.numbers(work=len(lines.offsets), allow_missing=False, near=self._centre[0])
        return class_scores(X, centre_for(X, *self._centre), lines, form)
