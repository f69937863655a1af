"""One-hot results with other columns among them: writing sparse ones, and reading any back.

`sizes` gives the number of result columns for each of the original table's: 1 if it passed through.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Literal

import numpy as np
import scipy.sparse
import sklearn

from cuprep.data import Table, cells
from cuprep.data.adapters.numpy import ArrayTable
from cuprep.data.coded_columns import CodedColumns
from cuprep.data.selection import in_place
from cuprep.data.table import Part
from cuprep.data.types import Container
from cuprep_kernels.indicators import indicators, require_dense_room, sparse_to_backend
from cuprep_kernels.runtime.arrays import Array, backend_of, is_on_gpu, namespace, spans
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import dense, to_backend

_CHUNK_CELLS = 2**24


def dense_parts(found: CodedColumns, sizes: np.ndarray, dtype: np.dtype) -> list[Part]:
    """The parts of the dense result for the codes of some columns."""
    table, codes = found.table, found.codes
    is_all = len(found.columns) == found.table.n_columns
    if table.gpu_data is None and backend_of(codes) == "cuda":
        require_dense_room(table.n_rows, sizes, dtype, "cpu", table.label)
    sizes = sizes[list(found.columns)]
    order: Literal["C", "F"] = "C" if table.names is None and is_all else "F"
    values = indicators(codes, sizes, dtype, False, found.label, order)
    if is_all:
        return [values]
    blocks = [values[:, a:b] for a, b in pairwise([0, *sizes.cumsum().tolist()])]
    return in_place(table.n_columns, dict(zip(found.columns, blocks, strict=True)))


def sparse(found: CodedColumns, sizes: np.ndarray, dtype: np.dtype) -> Container:
    """The CSR result for the codes of some columns, on the device that the table came from."""
    table, codes, backend = found.table, found.codes, backend_of(found.codes)
    passing = sorted(set(range(table.n_columns)) - set(found.columns))
    numbers = {j: to_backend(_numbers(table, j), backend) for j in passing}
    if numbers:  # each is an indicator of being nonzero, whose ones are then overwritten
        rows = dict(zip(found.columns, codes, strict=True))
        rows |= {j: (values != 0).astype(codes.dtype) for j, values in numbers.items()}
        codes = namespace(codes).stack([rows[j] for j in range(table.n_columns)])
        dtype = np.result_type(dtype, *(values.dtype for values in numbers.values()))
    if dtype.kind == "f" and (
        lost := [j for j in passing if not cells.fits_float(table.values(j))]
    ):
        raise ValueError(
            f"{table.label(lost[0])} passes through, and a sparse result of floats would round "
            "its integers past 2**53: leave it out, or ask for a dense result or an integer dtype"
        )
    if dtype == np.float16:
        raise ValueError("a sparse result cannot have dtype float16: use float32")
    is_for_host = table.gpu_data is None
    if is_for_host and backend == "cuda" and dtype.kind in "iu":  # CuPy's hold no integers
        codes, numbers = to_backend(codes, "cpu"), {j: _numbers(table, j) for j in passing}
    matrix = indicators(codes, sizes, dtype, True)
    if numbers:
        _overwrite(matrix, codes, numbers)
    matrix = sparse_to_backend(matrix, "cpu" if is_for_host else "cuda")
    if is_for_host and sklearn.get_config().get("sparse_interface") == "sparray":
        return scipy.sparse.csr_array(matrix)
    return matrix


def _numbers(table: Table, j: int) -> Array:
    if table.kind(j) != "numeric":
        raise ValueError(
            f"{table.label(j)} passes through, and a sparse result holds only numbers: "
            "encode it too, leave it out, or ask for a dense result (sparse_output=False, or "
            'for bins encode="onehot-dense")'
        )
    return cells.unmasked(table.values(j))


def _overwrite(matrix: Container, codes: Array, numbers: dict[int, Array]) -> None:
    places = matrix.indptr[:-1].copy()  # of each row's next entry
    for j in range(max(numbers) + 1):
        is_set = codes[j] != 0
        if j in numbers:
            matrix.data[places[is_set]] = numbers[j][is_set].astype(matrix.dtype)
        places += is_set


@contextmanager
def read(
    source: Container, sizes: np.ndarray, encoded: Sequence[int]
) -> Iterator[tuple[Table, list[Part]]]:
    """A table for the rows of a one-hot result, and a part for each original column.

    That of an encoded column is its codes: 1 + the place of a row's largest entry, or 0 for zeros.
    """
    starts = (sizes.cumsum() - sizes).tolist()
    is_dense = isinstance(source, Table)
    source = source if is_dense else source.tocsr()
    gpu_data = source.gpu_data if is_dense else source.data if is_on_gpu(source.data) else None
    with chosen_backend(0, 0, gpu_data):
        if is_dense:
            parts: list[Part] = list(starts)
            for j in encoded:
                parts[j] = _largest_in_block(source, range(starts[j], starts[j] + sizes[j]))
            yield source, parts
        else:
            codes, values = _largest_entries(source, sizes)
            parts = [column[:, None] for column in values]
            for j in encoded:
                parts[j] = codes[j]
            yield ArrayTable(values.T), parts


def _largest_in_block(table: Table, columns: range) -> Array:
    xp = np if table.gpu_data is None else namespace(table.gpu_data)
    codes = xp.zeros(table.n_rows, np.int32)
    if not columns:
        return codes
    numbers = table.matrix(columns)
    for rows in spans(table.n_rows, max(1, _CHUNK_CELLS // len(columns))):
        block = dense(numbers.rows(rows))
        if not bool((finite := xp.isfinite(block).all(axis=0)).all()):
            label = table.label(columns[int(finite.argmin())])
            raise ValueError(f"{label} has missing or infinite values, which encode no category")
        codes[rows] = (block.argmax(axis=1) + 1) * (block != 0).any(axis=1)
    return codes


def _largest_entries(matrix: Container, sizes: np.ndarray) -> tuple[Array, Array]:
    """The codes and the values, with a row for each original column."""
    xp, n_rows, width = namespace(matrix.data), matrix.shape[0], len(sizes)
    entries = xp.flatnonzero(matrix.data)
    rows = xp.searchsorted(matrix.indptr.astype(np.int64), entries, side="right") - 1
    data, columns = matrix.data[entries], matrix.indices[entries]
    owners = xp.asarray(np.repeat(np.arange(width), sizes))[columns]
    places = rows * width + owners
    if (places[1:] <= places[:-1]).any():  # a cell has several entries, or they are unsorted
        order = xp.argsort(columns, kind="stable")
        for key in (-data.astype(np.float64), places):
            order = order[xp.argsort(key[order], kind="stable")]
        ranked = places[order]
        best = xp.concatenate([order[:1], order[1:][ranked[1:] != ranked[:-1]]])
        rows, owners, data, columns = rows[best], owners[best], data[best], columns[best]
    codes, values = xp.zeros((width, n_rows), np.int32), xp.zeros((width, n_rows), data.dtype)
    offsets = xp.asarray(sizes.cumsum() - sizes - 1)
    codes[owners, rows] = (columns - offsets[owners]).astype(np.int32)
    values[owners, rows] = data
    return codes, values
