"""What estimators share whose fit is a set of centres."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from cuprep.accumulators.centres import centre_for, own_residue
from cuprep.base.attributes import fitted_array
from cuprep.clustering.groups import Clusters
from cuprep.data import Table
from cuprep.legacy.estimator import Estimator
from cuprep.messages import warn
from cuprep_kernels.assign import nearest
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host


def warn_if_unused(groups: Clusters) -> None:
    if (n_used := np.count_nonzero(groups.counts)) < len(groups.counts):
        warn(
            f"Number of distinct clusters ({n_used}) found smaller than the {len(groups.counts)} "
            "asked for. Possibly due to duplicate points in X.",
            ConvergenceWarning,
        )


class Clusterer(ClusterMixin, Estimator, ABC):
    _centres_name: ClassVar[str]
    _residues: np.ndarray  # what the public centres lose to rounding
    _origin: np.ndarray
    labels_: np.ndarray

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the centres."""
        return self._fit(X, lambda *_: self)

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, and give each row's cluster on the device that X lies on."""
        return self._fit(X, lambda table, _, groups: table.array(groups.found.labels))

    def predict(self, X: Any) -> Array:
        """Each row's nearest centre. A tie goes to the lower one."""
        table = self._check_columns(X)
        with table.numbers(work=len(self._residues), near=self._origin) as numbers:
            return table.array(nearest(numbers, self._centres(numbers)))

    def _fit(self, X: Any, result: Callable[[Table, Matrix, Clusters], Any]) -> Any:
        """Fit, and make the result while the numbers still lie on their back end."""
        table = self._table_to_fit(X)
        with table.numbers(work=self._work_to_fit()) as numbers:
            return result(table, numbers, self._learn(table, numbers))

    @abstractmethod
    def _work_to_fit(self) -> float:
        """About how many multiply-adds a fit spends on a cell."""

    @abstractmethod
    def _learn(self, table: Table, X: Matrix) -> Clusters:
        """Fit, ending in `_keep_centres`."""

    @property
    def _public_centres(self) -> np.ndarray:
        return fitted_array(self, self._centres_name, None, self.n_features_in_)

    def _centres(self, X: Matrix) -> np.ndarray:
        centres = self._public_centres
        if not (len(centres) and np.isfinite(centres).all()):
            raise ValueError(f"{self._centres_name} must have finite centres, and at least one")
        return centre_for(X, centres, own_residue(centres, self._residues))

    def _keep_centres(
        self, table: Table, X: Matrix, centres: np.ndarray, groups: Clusters, **state: Any
    ) -> None:
        state[self._centres_name] = rounded = (X.origin + centres).astype(X.dtype)
        residues = centres - (rounded - X.origin)
        if isinstance(groups, Clusters):
            state["labels_"] = to_host(groups.found.labels)
        else:  # they stay in their partitions
            self.__dict__.pop("labels_", None)
        self._set_fitted(table, _residues=residues, _origin=X.origin, **state)
