"""What all samplers share: they change the rows of a table, and none of its columns."""

from abc import ABC, abstractmethod
from typing import Any

from sklearn.base import OneToOneFeatureMixin

from cuprep.data import Table
from cuprep.legacy.estimator import Estimator
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

_FEW_CLASSES = 8  # for which a pass each is quicker than one sort


class Sampler(OneToOneFeatureMixin, Estimator, ABC):
    """imbalanced-learn's `Pipeline` runs a step with `fit_resample` on training rows only."""

    @abstractmethod
    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]: ...

    def _selection(
        self, table: Table, target: Table | None, rows: Array, **state: Any
    ) -> tuple[Any, Any]:
        """These rows of X and y, whose positions are kept as `sample_indices_`."""
        X = table.take(rows).to_native()
        y = None if target is None else target.take(rows).to_native()
        self._set_fitted(table, sample_indices_=to_host(rows), **state)
        return X, y
