"""A table in which some value, such as -1 or "?", stands for a missing cell."""

import functools
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from cuprep.data import cells
from cuprep.data.adapters.sparse import SparseTable
from cuprep.data.table import Table
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace


def marked(table: Table, marker: object) -> Table:
    """Return a view that reads `marker` as missing. Columns that pass through still hold it."""
    if cells.is_missing(marker):
        return table
    if isinstance(table, SparseTable):
        return table.marked(marker)
    view = object.__new__(_marked_type(type(table)))
    plain = marker.item() if isinstance(marker, np.number | np.bool_) else marker
    view.__dict__.update(vars(table), marker=plain)
    return view


@functools.cache
def _marked_type(base: type) -> type[Table]:
    return type(f"Marked{base.__name__}", (_Marked, base), {})


class _Marked:
    marker: object

    @property
    def _plain(self) -> Any:
        return super()

    def _blanked(self, values: Array) -> Array:
        if not isinstance(self.marker, Real):
            return values
        found = values == self.marker
        if is_on_gpu(values):
            return namespace(values).where(found, np.nan, values)
        if values.dtype.kind == "f":
            return np.where(found, np.nan, cells.unmasked(values))
        return cells.masked(np.ma.getdata(values), np.ma.filled(found, True))

    @functools.cached_property
    def _blanked_block(self) -> Array | None:
        block = self._plain.block()
        return None if block is None else self._blanked(block)

    def block(self) -> Array | None:
        return self._blanked_block

    def values(self, j: int) -> Array:
        return self._blanked(self._plain.values(j))

    def factorize(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        return self._without_marker(*self._plain.factorize(j))

    def factorize_in_place(self, j: int) -> tuple[Array, np.ndarray]:
        return self._without_marker(*self._plain.factorize_in_place(j))

    def _without_marker(self, codes: Array, labels: np.ndarray) -> tuple[Array, np.ndarray]:
        kept = np.array([not label == self.marker for label in labels], bool)  # noqa: SIM201
        new_codes = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        return namespace(codes).asarray(new_codes)[codes], labels[kept]

    def arrow_text(self, j: int) -> None:
        return None  # the op knows nothing of the marker

    def missing_mask(self, j: int) -> Array:
        if self._plain.is_exact(j):
            return cells.missing_mask(self.values(j))
        return self.factorize_in_place(j)[0] < 0

    def drop_missing_rows(self, columns: Sequence[int]) -> None:
        return None  # the library knows nothing of the marker

    def take(self, rows: Array) -> Table:
        taken = self._plain.take(rows)
        taken.marker = self.marker
        return taken
