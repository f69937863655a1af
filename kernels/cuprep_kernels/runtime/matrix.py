"""A table of numbers as it lies in memory, and the back end that works on it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace

_LARGE_INTEGER = 2**32
_LOW_BITS = 2047  # without these, a 64-bit integer is exact in float64


class NotFiniteError(ValueError):
    """An op met NaN or infinity. Its caller knows the columns' names and can say where."""


@dataclass(frozen=True)
class Matrix:
    """Ops see `data - origin` as `dtype`, converted a chunk at a time if at all.

    The origin is zero except for columns of large integers, such as timestamps, whose
    differences float64 would lose. Every centre that an op takes or gives is relative to it.
    """

    data: Array | tuple[np.ndarray, ...]  # a 2-D array, or host columns (masked where missing)
    dtype: np.dtype
    origin: np.ndarray
    backend: str

    @classmethod
    def of(cls, data: Array | tuple[np.ndarray, ...]) -> Self:
        if isinstance(data, tuple):
            narrow = all(_is_narrow_float(column.dtype) for column in data)
            origin = np.concatenate([_origin(column[:, None]) for column in data])
            return cls(data, np.dtype("f4" if narrow else "f8"), origin, "cpu")
        dtype = np.dtype("f4" if _is_narrow_float(data.dtype) else "f8")
        return cls(data, dtype, _origin(data), "cuda" if is_on_gpu(data) else "cpu")

    @property
    def n_rows(self) -> int:
        return len(self.data[0]) if isinstance(self.data, tuple) else self.data.shape[0]

    @property
    def n_columns(self) -> int:
        return len(self.origin)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    @property
    def nbytes(self) -> int:
        return self.n_rows * self.n_columns * self.dtype.itemsize

    @property
    def is_on_gpu(self) -> bool:
        return not isinstance(self.data, tuple) and is_on_gpu(self.data)

    @property
    def xp(self) -> Any:
        """The array module of the back end."""
        return gpu.current().xp if self.backend == "cuda" else np

    @cached_property
    def order(self) -> Literal["C", "F"]:
        """Whether rows (C) or columns (F) lie together. Results take the same layout."""
        if isinstance(self.data, tuple):
            return "F"
        by_row, by_column = map(abs, self.data.strides)
        return "F" if by_row < by_column and not self.data.flags.c_contiguous else "C"

    @cached_property
    def is_ready(self) -> bool:
        """Whether kernels can read the data in place."""
        if isinstance(self.data, tuple):
            return all(_is_plain(c, self.dtype) and c.flags.c_contiguous for c in self.data)
        if self.is_on_gpu:
            return self.data.dtype == self.dtype and min(self.data.strides) >= 0
        run = self.data if self.order == "C" else self.data[:, 0]
        return _is_plain(self.data, self.dtype) and run.flags.c_contiguous

    def holding(self, values: Array) -> Self:
        """A matrix of `values` that are already relative to this one's origin."""
        return replace(self, data=values)

    def rows(self, which: slice | Array) -> Self:
        if isinstance(self.data, tuple):
            return replace(self, data=tuple(column[which] for column in self.data))
        return replace(self, data=self.data[which])

    def columns(self, which: slice) -> Self:
        data = self.data[which] if isinstance(self.data, tuple) else self.data[:, which]
        return replace(self, data=data, origin=self.origin[which])

    def ready(self) -> Self:
        """This matrix, converted if kernels cannot read it in place."""
        if self.is_ready:
            return self
        xp = self.xp if self.is_on_gpu else np
        return self.holding(self.write_to(xp.empty(self.shape, self.dtype, self.order)))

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


def _origin(data: Array) -> np.ndarray:
    if data.dtype.kind not in "iu" or data.dtype.itemsize < 8 or not len(data):
        return np.zeros(data.shape[1])
    if isinstance(data, np.ma.MaskedArray):
        first = data.data[np.ma.getmaskarray(data).argmin(axis=0), range(data.shape[1])]
    else:
        first = data[0].get() if is_on_gpu(data) else data[0]
    origin = (first - (first & _LOW_BITS)).astype(np.float64)
    return np.where(np.abs(origin) < _LARGE_INTEGER, 0.0, origin)


def _convert(values: Array, origin: np.ndarray, out: Array) -> None:
    if isinstance(values, np.ma.MaskedArray):
        _convert(values.data, origin, out)
        out[np.ma.getmaskarray(values)] = np.nan
    elif values.dtype.kind in "iu" and values.dtype.itemsize == 8 and origin.any():
        low = values & _LOW_BITS
        out[...] = (values - low).astype(np.float64) - namespace(out).asarray(origin) + low
    else:
        out[...] = values
