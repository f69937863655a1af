"""Estimators that change the rows of a table, and none of its columns."""

from sklearn.base import OneToOneFeatureMixin

from cuprep.base.estimator import Estimator
from cuprep.data import Table, in_container_of
from cuprep.data.sources import Source
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.serving.methods import Converts
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host


class Sampler(Converts, OneToOneFeatureMixin, Estimator):
    """A subclass gives `_fit`, and `_resample`, which fits too.

    imbalanced-learn's `Pipeline` runs a step with `fit_resample` on training rows only.
    """

    _uses_target = True

    def fit_resample(self, X: TableLike, y: ColumnLike | None) -> tuple[Container, Container]:
        """Fit, and return the resampled X and y."""
        with self._fitting(X, y) as source:
            self._start(source.table)
            rows, labels = self._resample(source)
            return in_container_of(X, rows), in_container_of(y, labels)

    def _resample(self, source: Source) -> tuple[Container, Container]:
        raise NotImplementedError

    def _take(self, table: Table, target: Table | None, rows: Array) -> tuple[Container, Container]:
        """Return these rows of X and y, whose positions become `sample_indices_`."""
        self.sample_indices_ = to_host(rows)
        return table.take(rows).to_native(), target and target.take(rows).to_native()
