"""Estimators whose fit ends in a plan."""

import sklearn
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from cuprep.base.estimator import Estimator, is_ours, row_wise
from cuprep.data import Table, in_container_of
from cuprep.data.output import Output
from cuprep.data.sources import Source, is_partitioned
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.plan import Plan


class _EagerTransformer(TransformerMixin, Estimator):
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
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        if chosen == "default":
            return "numpy"
        chosen = chosen or sklearn.get_config()["transform_output"]
        return None if chosen == "default" else chosen


class Transformer(_EagerTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A subclass gives `_fit` and `_plan`, and overrides neither method below.

    They lie outside scikit-learn's wrappers, which would compute a lazy result.
    """

    def fit_transform(
        self, X: TableLike, y: ColumnLike | None = None, **fit_params: object
    ) -> Container:
        """Fit, and transform the same rows. Data in memory is converted and uploaded once."""
        is_overridden = not (is_ours(self.fit) and is_ours(self.transform))
        with self._atomic():
            if is_overridden or fit_params or is_partitioned(X):
                return self.fit(X, y, **fit_params).transform(X)
            result = super().fit_transform(X, y)
            return result if self._chosen_library() else in_container_of(X, result)

    @row_wise
    def transform(self, X: TableLike) -> Container:
        """Transform a table that has the fitted columns."""
        return super().transform(X)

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
