"""A table of numbers of which only some cells are stored. The others are 0."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any, Self, TypeAlias

import numpy as np
import scipy.sparse

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, backend_of, is_on_gpu, namespace, spans
from cuprep_kernels.runtime.matrix import Extent
from cuprep_kernels.runtime.transfer import to_backend, to_host

Csr: TypeAlias = Any  # SciPy's or CuPy's


def sparse_library(backend: str) -> ModuleType:
    """Return SciPy's sparse module for the CPU, and CuPy's for the GPU."""
    return gpu.current().sparse if backend == "cuda" else scipy.sparse


@dataclass(frozen=True)
class SparseMatrix(Extent):
    """Compressed rows, on the device of their back end. A row's columns ascend, and never repeat.

    Only the ops that have a `for_sparse` entry take it. Its origin is always 0.
    """

    values: Array  # float32 or float64
    indices: Array  # each value's column
    indptr: Array  # where each row's values start, and where the last row's stop
    origin: np.ndarray

    is_sparse = True

    @classmethod
    def of(cls, csr: Csr) -> Self:
        """Wrap a matrix in canonical form. Its arrays are shared, and no op changes them."""
        n_stored, dtype = csr.nnz, np.float32 if csr.dtype == np.float32 else np.float64
        values = csr.data[:n_stored].astype(dtype, copy=False)
        return cls(values, csr.indices[:n_stored], csr.indptr, np.zeros(csr.shape[1]))

    @classmethod
    def of_dense(cls, cells: Array) -> Self:
        """Store the cells of a 2-D array that are not 0."""
        xp, (n_rows, width) = namespace(cells), cells.shape
        places = xp.flatnonzero(cells != 0)
        indptr = xp.searchsorted(places, xp.arange(n_rows + 1) * width)
        return cls(cells.ravel()[places], places % width, indptr, np.zeros(width))

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, rows: Array) -> Self:
        return self.take(rows)

    @property
    def dtype(self) -> np.dtype:  # type: ignore[override]
        return self.values.dtype

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @property
    def size(self) -> int:
        """The number of stored cells, which is what an op's work follows."""
        return len(self.values)

    @property
    def backend(self) -> str:
        return backend_of(self.values)

    @property
    def is_on_gpu(self) -> bool:
        return is_on_gpu(self.values)

    @property
    def xp(self) -> ModuleType:
        return namespace(self.values)

    @cached_property
    def csr(self) -> Csr:
        """The same arrays as a matrix of the back end's library, which is only to be read."""
        parts = self.values, self.indices, self.indptr
        return sparse_library(self.backend).csr_matrix(parts, shape=self.shape)

    @cached_property
    def row_of_cell(self) -> Array:
        """Each stored value's row."""
        return self.xp.repeat(self.xp.arange(self.n_rows), self.xp.diff(self.indptr))

    @cached_property
    def shifted(self) -> "tuple[SparseMatrix, np.ndarray]":
        """The matrix less a shift for each column, and those shifts.

        A column that stores every cell may lie far from 0, where its products would cancel. It
        loses its first value. In any other, a single 0 makes the spread comparable to the mean.
        """
        xp, shift, first = self.xp, np.zeros(self.n_columns), self.rows(slice(0, 1))
        columns, last = to_host(first.indices), self.rows(slice(self.n_rows - 1, self.n_rows))
        is_full = np.isin(columns, to_host(last.indices))  # which spares most tables the count
        if is_full.any():
            is_full = to_host(xp.bincount(self.indices))[columns] == self.n_rows
        if not is_full.any():
            return self, shift
        shift[columns[is_full]] = np.nan_to_num(to_host(first.values)[is_full], posinf=0, neginf=0)
        return self.holding(self.values - xp.asarray(shift)[self.indices]), shift

    def holding(self, values: Array) -> Self:
        """Return a matrix with other values in the same cells."""
        return replace(self, values=values)

    def where(self, is_kept: Array) -> Self:
        """Return a matrix that stores only some of these cells."""
        before = self.xp.concatenate([self.xp.zeros(1, np.int64), is_kept.cumsum()])
        indptr = before[self.indptr].astype(self.indptr.dtype)
        return type(self)(self.values[is_kept], self.indices[is_kept], indptr, self.origin)

    def on(self, backend: str) -> Self:
        """Return this matrix on a back end."""
        if backend == self.backend:
            return self
        parts = (to_backend(part, backend) for part in (self.values, self.indices, self.indptr))
        return type(self)(*parts, self.origin)  # type: ignore[call-arg]

    def rows(self, which: slice) -> Self:
        """Return adjacent rows, which share their values with this matrix."""
        if which == slice(0, self.n_rows):
            return self
        indptr = self.indptr[which.start : which.stop + 1]
        cells = slice(int(indptr[0]), int(indptr[-1]))
        return type(self)(self.values[cells], self.indices[cells], indptr - indptr[0], self.origin)

    def take(self, rows: Array) -> Self:
        """Return a copy of some rows."""
        return self.of(self.csr[to_backend(rows, self.backend)])

    def row_spans(self, n_stored: int) -> list[slice]:
        """Split the rows into spans that store about so many cells each."""
        return spans(self.n_rows, max(1, self.n_rows * n_stored // max(1, self.size)))
