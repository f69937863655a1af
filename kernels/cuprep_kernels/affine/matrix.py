"""A matrix whose cells are filled and scaled only as they are read, so that no copy is kept."""

from dataclasses import dataclass, field, replace

import numpy as np

from cuprep_kernels.affine import folded, line_for, tile
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.column_map import ColumnMap
from cuprep_kernels.runtime.matrix import Matrix


@dataclass(frozen=True)
class MappedMatrix(Matrix):
    """Any op can convert its chunks. Those that take a line do the map in their own loop."""

    base: Matrix = field(kw_only=True)  # whose origin is zero
    column_map: ColumnMap = field(kw_only=True)

    @classmethod
    def over(cls, base: Matrix, column_map: ColumnMap) -> "MappedMatrix":
        own = base.data, base.dtype, base.origin, base.backend, None, base.order == "F"
        return cls(*own, base=base, column_map=column_map)

    @property
    def is_ready(self) -> bool:
        return False

    def unmapped(self) -> tuple[Matrix, ColumnMap]:
        return self.base, self.column_map

    def rows(self, which: slice) -> Matrix:
        return self.over(self.base.rows(which), self.column_map)

    def columns(self, which: slice) -> Matrix:
        return self.over(self.base.columns(which), self.column_map.of(which))

    def ready(self) -> Matrix:
        where = self.base if self.is_on_gpu else replace(self.base, backend="cpu")
        base, line = folded(self.over(where, self.column_map), 0.0)
        values = tile(base.ready(), line_for(base, line, self.dtype), self.dtype)
        return Matrix(values, self.dtype, self.origin, self.backend, None, self.order == "F")

    def write_to(self, out: Array) -> Array:
        out[...] = self.ready().data
        return out


def mapped_moments(before: Moments, n_rows: int, column_map: ColumnMap) -> Moments:
    """Return the moments after a map from those before it, which spares a pass."""
    fill, zeros = column_map.fill, np.zeros(len(before.origin))
    n_filled = np.where(fill == fill, n_rows - before.n_values, 0.0)
    shift, low, high = (np.where(n_filled > 0, fill, x) for x in (0.0, np.inf, -np.inf))
    filled = before.merge(Moments(n_filled, shift, zeros, zeros, low, high, zeros))
    if column_map.only_fills:
        return filled
    shift, *ends = map(column_map.apply, (filled.shift, filled.low, filled.high))
    low, high = np.where(column_map.scale > 0, ends, ends[::-1])
    with np.errstate(over="ignore"):  # which is the caller's to report
        offset, squares = filled.offset * column_map.scale, filled.squares * column_map.scale**2
    return Moments(filled.n_values, shift, offset, squares, low, high, zeros)
