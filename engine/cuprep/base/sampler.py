"""What all samplers share: they change the rows of a table, and none of its columns."""

from abc import ABC, abstractmethod
from collections.abc import Container, Hashable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from cuprep.base.estimator import Estimator
from cuprep.data import Table
from cuprep.data.targets import Classes
from cuprep_kernels.runtime.arrays import Array, namespace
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


def by_class(classes: Classes) -> Array:
    """All rows, class after class, and in their own order within a class."""
    if len(classes.counts) <= _FEW_CLASSES:
        members = [rows for _, rows in members_of(classes, classes.counts)]
        return namespace(classes.codes).concatenate(members)
    narrow = classes.codes.astype(np.min_scalar_type(len(classes.counts)), copy=False)
    return namespace(narrow).argsort(narrow, kind="stable")  # a radix sort, up to 16 bits


def members_of(classes: Classes, wanted: Container[Hashable]) -> Iterator[tuple[Hashable, Array]]:
    """The rows of each class whose label is among those `wanted`."""
    chosen = {label: code for code, label in enumerate(classes.counts, 1) if label in wanted}
    if len(chosen) <= _FEW_CLASSES:
        for label, code in chosen.items():
            yield label, namespace(classes.codes).flatnonzero(classes.codes == code)
    else:
        rows, ends = by_class(classes), [0, *accumulate(classes.counts.values())]
        for label, code in chosen.items():
            yield label, rows[ends[code - 1] : ends[code]]
