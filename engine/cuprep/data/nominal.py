"""Columns of any type as integer codes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from cuprep.data import cells
from cuprep.data.table import Table
from cuprep_kernels.factorize import Coded, code_columns
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import to_backend


@contextmanager
def coded(*tables: Table, work: float = 1, columns: Sequence[int] | None = None) -> Iterator[Coded]:
    """Columns (None is all) of equally long tables, on the back end that suits `work` a cell."""
    n_bytes = sum(4 * table.n_rows * table.n_columns for table in tables)
    gpu_data = next((table.gpu_data for table in tables if table.gpu_data is not None), None)
    with chosen_backend(n_bytes, work, gpu_data) as backend:
        parts = [part for table in tables for part in _code_table(table, columns, backend)]
        if len(parts) == 1:
            yield parts[0]
        else:
            codes = namespace(parts[0].codes).concatenate([part.codes for part in parts])
            yield Coded(codes, [labels for part in parts for labels in part.labels])


def _code_table(table: Table, columns: Sequence[int] | None, backend: str) -> Iterator[Coded]:
    block = table.block()
    if block is not None and table.is_exact(0) and not isinstance(block, np.ma.MaskedArray):
        is_whole = columns is None or list(columns) == list(range(table.n_columns))
        yield _code_numbers(block if is_whole else block[:, list(columns or ())], backend)
        return
    columns = columns or range(table.n_columns)
    others = _factorized(table, [j for j in columns if not table.is_exact(j)], backend)
    for j in columns:
        if j in others:
            yield others[j]._replace(codes=to_backend(others[j].codes, backend))
        elif isinstance(values := table.values(j), np.ma.MaskedArray):
            yield _code_masked(values, backend)
        else:
            codes, (labels,) = _code_numbers(values[:, None], backend)
            is_widened = is_on_gpu(values) and not table.is_float(j)  # for its missing cells
            yield Coded(codes, [labels.astype(table.dtype_of(j)) if is_widened else labels])


def _factorized(table: Table, columns: list[int], backend: str) -> dict[int, Coded]:
    """From their bytes, or else by the table's own library."""

    def task(j: int) -> Coded:
        if text := table.arrow_text(j):
            return text.on(backend).coded()
        try:
            return in_label_order(*table.factorize_in_place(j))
        except TypeError as error:
            raise TypeError(
                f"{table.label(j)} holds a value that cannot be a category ({error}): "
                "the argument must be a table of strings, numbers, dates or the like"
            ) from error

    found = table.map_columns(task, columns) if backend == "cpu" else map(task, columns)
    return dict(zip(columns, found, strict=True))


def _code_numbers(values: Array, backend: str) -> Coded:
    dtype = values.dtype.newbyteorder("=")
    dtype = np.dtype(np.float32) if dtype == np.float16 else dtype
    return code_columns(to_backend(values.astype(dtype, copy=False), backend))


def _code_masked(values: np.ma.MaskedArray, backend: str) -> Coded:
    present = ~np.ma.getmaskarray(values)
    if not present.any():
        return _code_numbers(np.full((len(values), 1), np.nan), backend)
    result = _code_numbers(values.filled(values.data[present.argmax()])[:, None], backend)
    return result._replace(codes=result.codes * to_backend(present, backend))


def in_label_order(codes: Array, labels: np.ndarray) -> Coded:
    """Return what `Table.factorize` gives as one coded column."""
    order = cells.label_order(labels)
    ranks = np.zeros(len(labels) + 1, np.uint8 if len(labels) < 256 else np.int32)
    ranks[order] = np.arange(1, len(labels) + 1)  # the last, 0, is for code -1
    return Coded(namespace(codes).asarray(ranks).take(codes)[None], [labels[order]])
