"""What all transformers that keep some of a table's columns share."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import OneToOneFeatureMixin

from cuprep.data import Table, as_table
from cuprep.data.table import Part
from cuprep.legacy.estimator import Transformer
from cuprep.messages import warn
from cuprep_kernels.runtime.arrays import namespace
from cuprep_kernels.runtime.transfer import to_host


class Selector(OneToOneFeatureMixin, Transformer):
    """A subclass's `fit` ends with `self._keep(table, _support=mask, ...)`."""

    _support: np.ndarray

    def get_support(self, indices: bool = False) -> np.ndarray:
        """A mask of the kept columns, or with `indices` their positions."""
        self._require_fitted()
        return np.flatnonzero(self._support) if indices else self._support.copy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the kept columns."""
        self._require_fitted()
        return super().get_feature_names_out(input_features)[self._support]

    def transform(self, X: Any) -> Any:
        """The kept columns, with their cells, types and index as they are."""
        table, kept = self._check_columns(X), self.get_support(indices=True)
        if not len(kept):
            warn(f"{type(self).__name__} keeps no column")
        result, library = columns_at(table, kept), self._output_library(table)
        if table.names is None:
            return table.array(result) if library == "numpy" else to_host(result)
        if library == table.library:
            return result
        if not len(kept):
            return np.empty((table.n_rows, 0))
        if table.library == "pandas":  # narwhals takes no repeated labels, and polars only text
            if library == "numpy":
                return result.to_numpy()
            result.columns = self.get_feature_names_out()
        return getattr(nw.from_native(result), f"to_{library}")()

    def inverse_transform(self, X: Any) -> Any:
        """The kept columns in their first places, with zeros in those of the others."""
        kept, table = self.get_support(indices=True), as_table(X)
        if table.n_columns != len(kept):
            raise ValueError(
                f"X has a different shape than during fitting: {table.n_columns} columns, "
                f"and transform gives {len(kept)}"
            )
        self._check_result_order(table)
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


def columns_at(table: Table, kept: np.ndarray) -> Any:
    """The columns at these positions, unread and in the table's own container."""
    data = table.native
    if table.names is None:
        positions = namespace(data).asarray(kept)
        return data.take(positions, axis=1) if data.flags.c_contiguous else data[:, positions]
    if table.library == "pandas":
        return data.take(kept, axis=1)
    if not len(kept):
        return nw.from_native(data).select().to_native()
    return table.assemble(kept.tolist(), [table.names[j] for j in kept])
