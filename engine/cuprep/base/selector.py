"""Transformers that keep some of a table's columns."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin

from cuprep.base.estimator import row_wise
from cuprep.base.transformer import Transformer
from cuprep.data import Table, as_table, unless_dense
from cuprep.data.adapters.sparse import SparseTable
from cuprep.data.table import Part
from cuprep.data.types import Container, Positions, TableLike
from cuprep.messages import warn
from cuprep.plan import Plan, Select
from cuprep_kernels.runtime.arrays import namespace


class Selector(OneToOneFeatureMixin, Transformer):
    """A subclass's `_fit` assigns `_support`. The kept columns pass through unread."""

    _support: np.ndarray

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Return a mask of the kept columns, or with `indices` their positions."""
        self._require_fitted()
        return np.flatnonzero(self._support) if indices else self._support.copy()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the kept columns."""
        self._require_fitted()
        return super().get_feature_names_out(input_features)[self._support]

    def _columns_needed(self, table: Table) -> Positions:
        return self.get_support(indices=True).tolist() or None

    def _work(self, n_rows: int, n_columns: int, is_fit: bool) -> float:
        return self._cell_work[0] if is_fit else 5 + 40 * self._support.mean()

    def _plan(self) -> Plan:
        if not len(kept := self.get_support(indices=True)):
            warn(f"{type(self).__name__} keeps no column")
        return Plan(Select(kept))

    @row_wise
    def inverse_transform(self, X: TableLike) -> Container:
        """Return the kept columns in their first places, with zeros in those of the others."""
        kept, table = self.get_support(indices=True), as_table(unless_dense(X))
        if table.n_columns != len(kept):
            raise ValueError(
                f"X has a different shape than during fitting: {table.n_columns} columns, "
                f"and transform gives {len(kept)}"
            )
        self._check_result_order(table)
        if isinstance(table, SparseTable):
            return table.spread(kept.tolist(), self.n_features_in_)
        shape = table.n_rows, self.n_features_in_
        if table.names is None:
            xp = np.ma if np.ma.is_masked(table.native) else namespace(table.native)
            out = xp.zeros(shape, table.native.dtype)
            out[:, namespace(out).asarray(kept)] = table.native
            return table.array(out)
        places = iter(range(len(kept)))
        parts: list[Part] = [
            next(places) if is_kept else np.zeros((table.n_rows, 1)) for is_kept in self._support
        ]
        return table.assemble(parts, self._input_labels())
