"""What estimators share whose fit is a set of centres."""

from typing import ClassVar

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from cuprep.accumulators.centres import centre_for, own_residue
from cuprep.algorithms.clusters import Clusters
from cuprep.algorithms.lloyd import Clustering
from cuprep.base.arguments import Rule
from cuprep.base.attributes import fitted_array
from cuprep.base.estimator import Estimator, row_wise
from cuprep.base.misspelt import named
from cuprep.data import as_table, is_scanned
from cuprep.data.sources import Source
from cuprep.data.sources.opening import as_scan
from cuprep.data.types import ColumnLike, Container, TableLike
from cuprep.messages import warn
from cuprep_kernels.assign import nearest
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense, to_host

CENTRES = Rule(lambda v: hasattr(v, "__len__") and not isinstance(v, str), "an array of centres")


def given_centres(given: object, X: Matrix, k: int) -> np.ndarray:
    """Return the caller's `init`, checked, and relative to X's origin."""
    try:
        centres = as_table(given).matrix()
    except ValueError as error:
        raise ValueError(f"init must be a table of centres: {error}") from None
    if centres.shape != (k, X.n_columns):
        wrong = "clusters" if centres.n_rows != k else "features of the data"
        raise ValueError(
            f"The shape of the initial centers {centres.shape} does not match the number of "
            f"{wrong} {k if centres.n_rows != k else X.n_columns}."
        )
    starts = to_host(dense(centres)) + (centres.origin - X.origin)
    if not np.isfinite(starts).all():
        raise ValueError("init has missing (NaN) or infinite values")
    return starts


def warn_if_unused(groups: Clustering) -> None:
    if (n_used := np.count_nonzero(groups.counts)) < len(groups.counts):
        warn(
            f"Number of distinct clusters ({n_used}) found smaller than the {len(groups.counts)} "
            "asked for. Possibly due to duplicate points in X.",
            ConvergenceWarning,
        )


class Clusterer(ClusterMixin, Estimator):
    """A subclass's `_fit` ends in `_set_centres`."""

    _centres_name: ClassVar[str]

    @named
    def fit_predict(self, X: TableLike, y: ColumnLike | None = None) -> Container:
        """Fit, and give each row's cluster on the device that X lies on."""
        return self._fit_predict(X, y)

    def _fit_predict(
        self, X: TableLike, y: ColumnLike | None, weight: ColumnLike | None = None
    ) -> Container:
        if is_scanned(X) and weight is None:
            scan = as_scan(X).for_passes()
            return self.fit(scan, y).predict(scan).load()
        with self._fitting(X, y, weight) as source:
            self._learn(source)
            return self.predict(X) if source.is_streamed else source.table.array(self.labels_)

    @row_wise
    def predict(self, X: TableLike) -> Container:
        """Return each row's nearest centre. A tie goes to the lower one."""
        with self._reading(X) as source:
            return source.table.array(nearest(*self._rows_and_centres(source)))

    def _exact_centres(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the public centres, and what they lose to rounding."""
        centres = fitted_array(self, self._centres_name, None, self.n_features_in_)
        if not (len(centres) and np.isfinite(centres).all()):
            raise ValueError(f"{self._centres_name} must have finite centres, and at least one")
        return centres, own_residue(centres, self._residues)

    def _rows_and_centres(self, batch: Source, work: int = 1) -> tuple[Matrix, np.ndarray]:
        """Return both about one origin, for `work` multiply-adds a cell and centre."""
        X = batch.numbers(work=work * len(self._residues), allow_missing=False, near=self._origin)
        return X, centre_for(X, *self._exact_centres())

    def _set_centres(self, X: Matrix, centres: np.ndarray, groups: Clustering) -> None:
        rounded = (X.origin + centres).astype(X.dtype)
        setattr(self, self._centres_name, rounded)
        self._residues, self._origin = centres - (rounded - X.origin), X.origin
        if isinstance(groups, Clusters):  # otherwise the labels stay in their partitions
            self.labels_ = to_host(groups.found.labels)
