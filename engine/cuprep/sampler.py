"""What all samplers share: they change the rows of a table, and none of its columns."""

from abc import ABC, abstractmethod
from collections.abc import Container, Hashable, Iterator
from typing import Any

from sklearn.base import OneToOneFeatureMixin

from cuprep.estimator import Estimator
from cuprep.tables import Table
from cuprep.targets import Classes
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host


class Sampler(OneToOneFeatureMixin, Estimator, ABC):
    """imbalanced-learn's `Pipeline` runs a step with `fit_resample` on training rows only."""

    @abstractmethod
    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]: ...

    def _selection(
        self, table: Table, target: Table | None, rows: Array, **state: Any
    ) -> tuple[Any, Any]:
        """These rows of X and y, whose positions are kept as `sample_indices_`."""
        X = table.take(rows).released()
        y = None if target is None else target.take(rows).released()
        self._keep(table, sample_indices_=to_host(rows), **state)
        return X, y


def members_of(classes: Classes, wanted: Container[Hashable]) -> Iterator[tuple[Hashable, Array]]:
    """The rows of each class whose label is among those `wanted`."""
    for code, label in enumerate(classes.counts, 1):
        if label in wanted:
            yield label, namespace(classes.codes).flatnonzero(classes.codes == code)
