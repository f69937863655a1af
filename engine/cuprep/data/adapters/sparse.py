"""Sparse matrices and arrays, of SciPy or CuPy. Nothing here makes more than a column dense."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import NoReturn, Self, cast

import numpy as np
import scipy.sparse

import cuprep_kernels.sparse.entries  # noqa: F401 (which registers them)
from cuprep.data import cells
from cuprep.data.adapters.numpy import ArrayTable
from cuprep.data.table import Part, Table
from cuprep.data.types import Container, Kind
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.sparse import Csr, SparseMatrix, sparse_library
from cuprep_kernels.runtime.transfer import to_backend

_NOT_BY_COLUMN = "X is sparse, and this step needs its columns one by one: pass X.toarray()"


class SparseTable(Table):
    """Its `numbers` are a `SparseMatrix`. A sparse result is CSC for CSC, and otherwise CSR."""

    is_sparse, is_column, names = True, False, None
    _marker: object = None

    def __init__(self, data: Container) -> None:
        if data.ndim != 2:
            raise ValueError(f"a sparse X must be a 2-D table, and has shape {data.shape}")
        if data.dtype.kind == "c":
            raise ValueError("Complex data not supported: X holds complex numbers")
        self.native, self.shape = data, data.shape
        is_on_card = not scipy.sparse.issparse(data)
        self.gpu_data = data.data if is_on_card else None
        self._home = "cuda" if is_on_card else "cpu"

    @cached_property
    def csr(self) -> Csr:
        """The table in canonical form and its own type of number, only to be read."""
        csr = self.native.tocsr()
        if not csr.has_canonical_format:
            csr = csr.copy() if csr is self.native else csr
            csr.sum_duplicates()
        return csr

    def marked(self, marker: object) -> Self:
        """Return a view whose `numbers` are NaN where a stored cell equals `marker`."""
        if marker == 0:
            raise ValueError(
                "Imputation not possible when missing_values == 0 and input is sparse: "
                "pass X.toarray()"
            )
        view = type(self)(self.native)
        view._marker = marker
        return view

    # In

    def matrix(
        self, columns: Sequence[int] | None = None, near: np.ndarray | float | None = None
    ) -> Matrix:
        X = SparseMatrix.of(self.csr if columns is None else self._select(columns))
        if not cells.is_missing(self._marker):
            X = X.holding(X.xp.where(X.values == self._marker, np.nan, X.values))
        return cast(Matrix, X)

    def _select(self, columns: Sequence[int]) -> Csr:
        some = self.csr[:, to_backend(np.asarray(columns, np.int64), self._home)]
        some.sum_duplicates()
        return some

    def kind(self, j: int) -> Kind:
        return "numeric"

    def is_exact(self, j: int) -> bool:
        return True

    def dtype_of(self, j: int) -> np.dtype:
        return self.native.dtype

    def is_float(self, j: int) -> bool:
        return self.native.dtype.kind == "f"

    @property
    def number_type(self) -> np.dtype:
        return self.native.dtype

    def values(self, j: int) -> Array:
        return self._select([j]).toarray()[:, 0]

    def missing_mask(self, j: int) -> Array:
        return cells.missing_mask(self.values(j))

    def take(self, rows: Array) -> Self:
        return type(self)(self._result(self.csr[to_backend(rows, self._home)]))

    # Out

    def _result(self, csr: Csr) -> Container:
        csr = type(self.csr)(csr)  # a matrix for a matrix, and an array for an array
        return csr.tocsc() if self.native.format == "csc" else csr

    def _as_csr(self, part: SparseMatrix | Csr) -> Csr:
        """Return a sparse part of a result on the table's device, with positions of its own."""
        if not isinstance(part, SparseMatrix):
            return part
        X = part.on(self._home)
        parts = X.values, X.indices.copy(), X.indptr.copy()
        return sparse_library(self._home).csr_matrix(parts, shape=X.shape)

    def array(self, values: SparseMatrix | Array) -> Container:
        if isinstance(values, SparseMatrix) or cells.is_sparse(values):
            return self._result(self._as_csr(values))
        return to_backend(values, self._home)

    def like(self, values: SparseMatrix | Array, names: Sequence[Hashable]) -> Container:
        return self.array(values)

    def to_frame(self, columns: Mapping[str, Array]) -> Container:
        return ArrayTable(self.values(0)).to_frame(columns)

    def select(self, columns: Sequence[int]) -> Container:
        """Return some columns as they are."""
        return self._result(self._select(columns))

    def spread(self, columns: Sequence[int], n_columns: int) -> Container:
        """Return the table's columns at these ascending places, among columns of zeros."""
        csr, places = self.csr, to_backend(np.asarray(columns, self.csr.indices.dtype), self._home)
        parts = csr.data.copy(), places[csr.indices], csr.indptr.copy()
        return self._result(type(csr)(parts, shape=(self.n_rows, n_columns)))

    def replace_columns(self, columns: Sequence[int] | None, values: SparseMatrix) -> Container:
        if columns is None:
            return self.array(values)
        others = np.setdiff1d(np.arange(self.n_columns), columns)
        joined = type(self)(self.assemble([values, self._select(others.tolist())]))
        return joined.select(np.argsort([*columns, *others]).tolist())

    def assemble(self, parts: Sequence[Part], names: Sequence[Hashable] | None = None) -> Container:
        """The parts are sparse matrices."""
        blocks = list(map(self._as_csr, parts))
        return self._result(sparse_library(self._home).hstack(blocks, format="csr"))

    def concat(self, others: Sequence[Self]) -> Container:
        blocks = [table.csr for table in (self, *others)]
        return self._result(sparse_library(self._home).vstack(blocks, format="csr"))

    def typed(self, values: SparseMatrix, origin: np.ndarray) -> Self:
        numbers = cells.in_type(values.values, np.zeros(1), self.native.dtype)
        return type(self)(self.array(values.holding(numbers)))

    def saved(self) -> tuple[str, object]:
        return "native", self.native if self.gpu_data is None else self.native.get()

    def factorize(self, j: int) -> NoReturn:
        raise TypeError(_NOT_BY_COLUMN)

    def with_numbers(self, j: int, values: Array) -> NoReturn:
        raise TypeError(_NOT_BY_COLUMN)

    def with_labels(self, j: int, where: Array, labels: np.ndarray) -> NoReturn:
        raise TypeError(_NOT_BY_COLUMN)
