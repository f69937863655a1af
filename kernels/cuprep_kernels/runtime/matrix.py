"""A table of numbers as it lies in memory, and the back end that works on it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, backend_of, is_on_gpu, namespace
from cuprep_kernels.runtime.column_map import ColumnMap
from cuprep_kernels.runtime.rounding import unflushed

LARGE_INTEGER = 2**32  # from which a column gets an origin
_LOW_BITS = 2047  # without these, a 64-bit integer is exact in float64


class NotFiniteError(ValueError):
    """An op met NaN or infinity. Its caller knows the columns' names and can say where."""


class Extent(ABC):
    """The sizes of a table of numbers, wherever it lies."""

    dtype: np.dtype
    origin: np.ndarray
    is_sparse = False

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @property
    def n_columns(self) -> int:
        return len(self.origin)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    @property
    def size(self) -> int:
        return self.n_rows * self.n_columns

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


@dataclass(frozen=True)
class Matrix(Extent):
    """A table of numbers on one back end.

    Ops see `data - origin` as `dtype`, converted a chunk at a time if at all. The origin is zero
    except for columns of large integers, such as timestamps, whose differences float64 would lose.
    Every centre that an op takes or gives is relative to it.
    """

    data: Array | tuple[np.ndarray, ...]  # a 2-D array, or host columns (masked where missing)
    dtype: np.dtype
    origin: np.ndarray
    backend: str
    offsets: np.ndarray | None = None  # of host columns from the first, if they are ready
    was_columnar: bool = False  # which the strides of one converted row or column no longer tell

    @classmethod
    def of(cls, data: Array | tuple[np.ndarray, ...], near: Any = None) -> Self:
        """Wrap an array, or a tuple of host columns.

        With `near`, a fitted value for each column, the origin comes from it and not from the data,
        so that no row's result depends on the others.
        """
        if not isinstance(data, tuple):
            dtype = np.dtype("f4" if _is_narrow_float(data.dtype) else "f8")
            return cls(data, dtype, _origin(data, near), backend_of(data))
        dtype = np.dtype("f4" if all(map(_is_narrow_float, {c.dtype for c in data})) else "f8")
        origin = np.zeros(len(data))
        for j, column in enumerate(data):
            if _is_long(column.dtype):
                (origin[j],) = _origin(column[:, None], near[j : j + 1] if np.ndim(near) else near)
        return cls(data, dtype, origin, "cpu", _offsets(data, dtype))

    @property
    def n_rows(self) -> int:
        return len(self.data[0]) if isinstance(self.data, tuple) else self.data.shape[0]

    @property
    def is_on_gpu(self) -> bool:
        return not isinstance(self.data, tuple) and is_on_gpu(self.data)

    @property
    def xp(self) -> ModuleType:
        """The array module of the back end."""
        return gpu.current().xp if self.backend == "cuda" else np

    @cached_property
    def order(self) -> Literal["C", "F"]:
        """Whether rows (C) or columns (F) lie together. Results take the same layout."""
        if isinstance(self.data, tuple) or self.was_columnar:
            return "F"
        by_row, by_column = map(abs, self.data.strides)
        return "F" if by_row < by_column and not self.data.flags.c_contiguous else "C"

    @cached_property
    def is_ready(self) -> bool:
        """Whether kernels can read the data in place."""
        if isinstance(self.data, tuple):
            return self.offsets is not None
        if self.is_on_gpu:
            return self.data.dtype == self.dtype and min(self.data.strides) >= 0
        run = self.data if self.order == "C" else self.data[:, 0]
        return _is_plain(self.data, self.dtype) and run.flags.c_contiguous

    @property
    def cells(self) -> Array:
        """A ready matrix's numbers as one array, for a plain form. It may be the caller's own."""
        if isinstance(self.data, tuple):
            return np.array(self.data).T
        return unflushed(self.data) if self.is_on_gpu else np.asarray(self.data)

    def unmapped(self) -> "tuple[Matrix, ColumnMap | None]":
        """Return the numbers in memory, and any map that is still to be done to them."""
        return self, None

    def holding(self, values: Array) -> "Matrix":
        """Return a matrix of `values` that are already relative to this one's origin."""
        return Matrix(values, self.dtype, self.origin, self.backend)

    def rows(self, which: slice) -> "Matrix":
        if isinstance(self.data, tuple):
            return replace(self, data=tuple([column[which] for column in self.data]))
        return self.holding(self.data[which])

    def columns(self, which: slice) -> "Matrix":
        data = self.data[which] if isinstance(self.data, tuple) else self.data[:, which]
        offsets = None if self.offsets is None else self.offsets[which] - self.offsets[which][0]
        return replace(self, data=data, origin=self.origin[which], offsets=offsets)

    def ready(self) -> "Matrix":
        """Return this matrix, converted if kernels cannot read it in place."""
        if self.is_ready:
            return self
        xp = self.xp if self.is_on_gpu else np
        values = self.write_to(xp.empty(self.shape, self.dtype, self.order))
        return Matrix(values, self.dtype, self.origin, self.backend, None, self.order == "F")

    def write_to(self, out: Array) -> Array:
        """Store the numbers in `out`, which lies on the same device."""
        if isinstance(self.data, tuple):
            for j, column in enumerate(self.data):
                _convert(column, self.origin[j : j + 1], out[:, j])
        else:
            _convert(self.data, self.origin, out)
        return out


def _is_narrow_float(dtype: np.dtype) -> bool:
    return dtype.kind == "f" and dtype.itemsize <= 4


def _is_plain(values: np.ndarray, dtype: np.dtype) -> bool:
    masked = isinstance(values, np.ma.MaskedArray)
    return values.dtype == dtype and values.flags.aligned and not masked


def _offsets(columns: tuple[np.ndarray, ...], dtype: np.dtype) -> np.ndarray | None:
    if not all(_is_plain(column, dtype) and column.flags.c_contiguous for column in columns):
        return None
    addresses = np.array([column.ctypes.data for column in columns], np.int64)
    return addresses - addresses[0]


def _is_long(dtype: np.dtype) -> bool:
    return dtype.kind in "iu" and dtype.itemsize == 8


def _origin(data: Array, near: ArrayLike | None) -> np.ndarray:
    """Return an origin near each column's value of least size.

    No difference from it is then larger than the value itself.
    """
    if not _is_long(data.dtype):
        return np.zeros(data.shape[1])
    if near is not None:
        return np.where(np.abs(near) >= LARGE_INTEGER, near, np.zeros(data.shape[1]))
    first = data[0].get() if is_on_gpu(data) else np.ma.filled(data[0], LARGE_INTEGER)
    if np.abs(first.astype(np.float64)).max() < LARGE_INTEGER:  # spares most tables a pass
        return np.zeros(data.shape[1])
    ends = data.min(axis=0), data.max(axis=0)
    low, high = (end.get() if is_on_gpu(end) else np.ma.filled(end, 0) for end in ends)
    least = np.where(low > 0, low, np.minimum(high, 0))
    origin = (least - (least & _LOW_BITS)).astype(np.float64)
    return np.where(np.abs(origin) < LARGE_INTEGER, 0.0, origin)


def _convert(values: Array, origin: np.ndarray, out: Array) -> None:
    if isinstance(values, np.ma.MaskedArray):
        _convert(values.data, origin, out)
        out[np.ma.getmaskarray(values)] = np.nan
    elif _is_long(values.dtype) and origin.any():
        low = values & _LOW_BITS
        out[...] = (values - low).astype(np.float64) - namespace(out).asarray(origin) + low
    else:
        out[...] = values
