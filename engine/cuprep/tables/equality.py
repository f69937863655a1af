"""Which rows of a table are equal, whatever the types of its columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cuprep.tables.table import Table
from cuprep_kernels.repeats import Keys, previous_equal
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.transfer import to_backend, to_host

_LONG = 2**14  # rows


def equal_pairs(table: Table, columns: Sequence[int], backend: str) -> tuple[Array, Array]:
    """The rows that repeat another in these columns, and for each the last one that it repeats."""
    if (block := table.block()) is not None and table.is_exact(0):
        is_whole = len(columns) == table.n_columns
        return _pairs(_plain(block if is_whole else _some_of(block, columns)), backend)
    exact = {j: _plain(table.values(j)[:, None]) for j in columns if table.is_exact(j)}
    numbers = [block for blocks in exact.values() for block in blocks]
    if not (others := [j for j in columns if j not in exact]):
        return _pairs(numbers, backend)
    if numbers and table.n_rows > _LONG:  # text is slow, and most rows may differ without it
        later, earlier = _pairs(numbers, backend)
        if not len(later):
            return later, earlier
        if len(later) < table.n_rows // 4:
            rows = namespace(later).unique(namespace(later).concatenate([later, earlier]))
            numbers = [block[to_host(rows)] for block in numbers]
            later, earlier = _with_others(numbers, table.take(rows), others, backend)
            return rows[later], rows[earlier]
    return _with_others(numbers, table, others, backend)


def _some_of(block: Array, columns: Sequence[int]) -> Array:
    is_row_major = block.flags.c_contiguous
    return block.take(namespace(block).asarray(columns), 1) if is_row_major else block[:, columns]


def _plain(block: Array) -> list[Array]:
    """Numbers as kernels take them. Integers with gaps need a second array, of those."""
    block = block.astype(block.dtype.newbyteorder("="), copy=False)
    if not isinstance(block, np.ma.MaskedArray):
        return [block]
    if block.dtype.kind == "f":
        return [block.filled(np.nan)]
    return [block.filled(0), np.ma.getmaskarray(block)]


def _pairs(blocks: list[Array], backend: str) -> tuple[Array, Array]:
    previous = previous_equal(Keys([to_backend(block, backend) for block in blocks]))
    later = namespace(previous).flatnonzero(previous >= 0)
    return later, previous.take(later).astype(np.int64)


def _with_others(
    numbers: list[Array], table: Table, others: list[int], backend: str
) -> tuple[Array, Array]:
    if table.library == "polars" and (found := _by_polars(numbers, table, others, backend)):
        return found
    at_once = len(others) if table.n_rows > _LONG else 1
    codes = fold(lambda j: [_codes(table, j)[:, None]], list.__add__, others, at_once)
    return _pairs(numbers + codes, backend)


def _by_polars(
    numbers: list[Array], table: Table, others: list[int], backend: str
) -> tuple[Array, Array] | None:
    """polars hashes and compares far sooner than it codes. None if a hash misled."""
    series = [table.native] if table.is_column else [table.native.to_series(j) for j in others]
    at_once = len(others) if table.n_rows > _LONG else 1
    hashes = fold(lambda s: [s.hash().to_numpy()[:, None]], list.__add__, series, at_once)
    pairs = _pairs(numbers + hashes, backend)
    later, earlier = map(to_host, pairs)

    def agrees(column: Any) -> bool:
        return bool(column.gather(later).eq_missing(column.gather(earlier)).all())

    return pairs if fold(agrees, bool.__and__, series, at_once) else None


def _codes(table: Table, j: int) -> np.ndarray:
    if type(table.native) is np.ndarray and table.native.dtype.kind in "mM":
        return table.native.reshape(table.shape)[:, j].view(np.int64)
    try:
        return table.factorize(j)[0]
    except TypeError as error:
        raise TypeError(
            f"{table.label(j)} holds a value that cannot be compared ({error}): "
            "leave the column out with subset="
        ) from error
