"""Chosen rows of an array, with no other row read."""

from itertools import product

import numpy as np

from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.pool import for_each

_TASK_CELLS = 2**17


def is_large(rows: Array, n_columns: int) -> bool:
    """Whether these are positions, and enough of them to share among threads."""
    return rows.dtype.kind == "i" and len(rows) * n_columns >= 2 * _TASK_CELLS


def gathered(array: Array, rows: Array) -> Array:
    """`array[rows]`, for positions or a mask on the array's own device."""
    if type(array) is np.ndarray and array.dtype.kind not in "OT":
        cells = array[:, None] if array.ndim == 1 else array
        if is_large(rows, cells.shape[1]):
            return _on_threads(cells, rows).reshape(len(rows), *array.shape[1:])
        if _is_packed(cells.T) and rows.dtype != bool:
            return array.T.take(rows, axis=-1).T
    return array.take(rows, axis=0) if _is_packed(array) and rows.dtype != bool else array[rows]


def _is_packed(array: Array) -> bool:
    """Of any other array, `take` would first make a whole copy."""
    return array.flags.c_contiguous and getattr(array.flags, "aligned", True)


def _on_threads(cells: np.ndarray, rows: np.ndarray) -> np.ndarray:
    n_rows, width = cells.shape
    if not -n_rows <= rows.min() <= rows.max() < n_rows:
        raise IndexError(f"a position lies outside the table's {n_rows:,} rows")
    by_column = _is_packed(cells[:, 0])
    out = np.empty((len(rows), width), cells.dtype, "F" if by_column else "C")
    if by_column and _is_packed(cells.T) and len(rows) < _TASK_CELLS:
        for_each(
            lambda some: cells.T[some].take(rows, axis=1, out=out.T[some], mode="wrap"),
            spans(width, _TASK_CELLS // len(rows)),
        )
        return out
    pairs = list(zip(cells.T, out.T, strict=True)) if by_column else [(cells, out)]

    def copy(task: tuple[tuple[np.ndarray, np.ndarray], slice]) -> None:
        (source, target), piece = task
        if _is_packed(source):  # the default mode would write through a buffer
            source.take(rows[piece], axis=0, out=target[piece], mode="wrap")
        else:
            target[piece] = source[rows[piece]]

    step = _TASK_CELLS if by_column else max(1, _TASK_CELLS // width)
    for_each(copy, list(product(pairs, spans(len(rows), step))))
    return out
