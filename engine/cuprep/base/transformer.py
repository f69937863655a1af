"""Estimators whose fit ends in a plan."""

from functools import partial

from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from cuprep.base.estimator import Estimator, is_ours, row_wise
from cuprep.base.labels import are_names, plain_labels
from cuprep.base.outputs import SetsOutput, chosen_library, where_chosen
from cuprep.data import Table, as_table, in_container_of, is_scanned
from cuprep.data.output import Output
from cuprep.data.sources import Source, is_partitioned
from cuprep.data.sources.opening import as_scan, loaded_if_sparse
from cuprep.data.sources.pairing import loaded_together
from cuprep.data.sources.results import delivered
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.messages import warn
from cuprep.plan import Job, Plan
from cuprep.plan.fusion import handed_on
from cuprep.serving.methods import Serves


class _EagerTransformer(SetsOutput, TransformerMixin, Estimator):
    """The methods for data in memory, which scikit-learn wraps to carry out `set_output`."""

    def _plan(self) -> Plan:
        """Return the instructions that the fitted attributes now stand for."""
        raise NotImplementedError

    def fit_transform(self, X: TableLike, y: ColumnLike | None = None) -> Container:
        with self._fitting(X, y) as source:
            self._learn(source)
            return self._apply(source)

    def transform(self, X: TableLike) -> Container:
        with self._reading(X) as source:
            return self._apply(source)

    def _apply(self, source: Source) -> Container:
        return self._plan().run(source, self._output(source.table))

    def _output(self, table: Table) -> Output:
        return Output(table, self._chosen_library(), self.get_feature_names_out)

    def _chosen_library(self) -> str | None:
        return chosen_library(self)


class Transformer(Serves, _EagerTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A subclass gives `_fit` and `_plan`, and overrides neither method below.

    They lie outside scikit-learn's wrappers, which would compute a lazy result.
    """

    def fit_transform(
        self, X: TableLike, y: ColumnLike | None = None, **fit_params: object
    ) -> Container:
        """Fit, and transform the same rows. Data in memory is converted and uploaded once."""
        is_overridden = not (is_ours(self.fit) and is_ours(self.transform))
        X = loaded_if_sparse(X) if self._takes_sparse else X
        with self._atomic():
            if is_partitioned(X) and (self._may_guard_against_leaks or self._looks_across_rows):
                X = as_table(X).native
            if is_overridden or fit_params or is_partitioned(X):
                rows = as_scan(X).for_passes() if is_scanned(X) else X
                fitted = self.fit(rows, y, **fit_params)
                if self._is_cross_fitted and is_overridden:
                    warn(
                        f"{type(self).__name__} overrides fit or transform, so its means of y are "
                        "not cross-fitted, and will flatter a model on these rows"
                    )
                if is_overridden or not self._is_cross_fitted:
                    result, is_lazy = fitted.transform(rows), not self._chosen_library()
                    return delivered(X, result, is_lazy) if is_scanned(X) else result
                X, y = loaded_together(rows, y)
            result = where_chosen(self, partial(super().fit_transform, y=y), X)
            return result if self._chosen_library() else in_container_of(X, result)

    @row_wise
    def transform(self, X: TableLike) -> Container:
        """Transform a table that has the fitted columns."""
        return where_chosen(self, super().transform, X)

    @property
    def _may_guard_against_leaks(self) -> bool:
        """Whether `fit_transform` may differ from `fit` and `transform`, and so needs its rows."""
        return False

    @property
    def _is_cross_fitted(self) -> bool:
        """Whether the fit has turned out to need such a guard, which its arguments did not show."""
        return False

    @property
    def _hands_on(self) -> bool:
        """Whether its plan may be fused with the next step's."""
        return self._takes is not None

    def _handed_to(self, following: Estimator, source: Source, is_fit: bool) -> Source | None:
        """Return the result as a source for the next step, or None if it must be written."""
        table, chosen, takes = source.table, self._chosen_library(), following._takes
        is_renamed = chosen and table.names is not None and not are_names(table.names)
        if takes is None or chosen not in (None, table.library) or is_renamed:
            return None
        self._require_fitted()
        if plain_labels(table) != self._labels or table.n_columns != self.n_features_in_:
            return None  # `transform` says what is wrong
        try:
            columns = following._columns_read(table, is_fit)
        except ValueError:  # it names new columns
            return None
        return handed_on(self._plan(), Job(source, self._output(table)), takes, columns)

    def _check_result_order(self, result: object) -> None:
        """Refuse, for `inverse_transform`, a frame with the result's columns in another order."""
        if (given := getattr(result, "names", None)) is not None:
            names = self.get_feature_names_out().tolist()
            if given != names and set(given) == set(names):
                raise ValueError("the columns of X must be in the order that transform gave them")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
