"""Which rows of a table are equal, whatever the types of its columns."""

import sys
from collections.abc import Sequence

import numpy as np

from cuprep.data.table import Table
from cuprep_kernels.repeats import EqualPairs, Keys, repeated_rows
from cuprep_kernels.repeats.streamed import HostKeys, streamed_repeats
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.memory import fits_on_gpu
from cuprep_kernels.runtime.transfer import to_backend, to_host

_LONG = 2**14  # rows
_PROBED_PAIRS = 2**11


def equal_pairs(table: Table, columns: Sequence[int], backend: str) -> EqualPairs:
    """The rows that repeat another in these columns, and for each the last one that it repeats."""
    if (block := table.block()) is not None and table.is_exact(0):
        is_whole = len(columns) == table.n_columns
        return _pairs(_plain(block if is_whole else _some_of(block, columns)), backend)
    exact = {j: _plain(table.values(j)[:, None]) for j in columns if table.is_exact(j)}
    numbers = [block for blocks in exact.values() for block in blocks]
    if not (others := [j for j in columns if j not in exact]):
        return _pairs(numbers, backend)
    if numbers and table.n_rows > _LONG:  # text is slow, and most rows may differ without it
        pairs = _pairs(numbers, backend)
        if not len(pairs.later) or (table.library == "polars" and _agree(table, others, pairs)):
            return pairs
        if len(pairs.later) < table.n_rows // 4:
            xp = namespace(pairs.later)
            rows = xp.unique(xp.concatenate(list(pairs)))
            numbers = [block[to_host(rows)] for block in numbers]
            found = _with_others(numbers, table.take(rows), others, backend)
            return EqualPairs(rows[found.later], rows[found.earlier])
    return _with_others(numbers, table, others, backend)


def mark_repeats(
    marks: Array,
    pairs: EqualPairs,
    keep: str | bool,
    reach: int | None,
    positions: Array | None = None,
) -> None:
    """Mark the rows to drop, of the pairs within `reach`. Rows not side by side have positions."""
    later, earlier = pairs
    if reach is not None:
        distance = later - earlier if positions is None else positions[later] - positions[earlier]
        is_near = distance <= reach
        later, earlier = later[is_near], earlier[is_near]
    if keep != "last":
        marks[later] = True
    if keep != "first":
        marks[earlier] = True


def _some_of(block: Array, columns: Sequence[int]) -> Array:
    is_row_major = block.flags.c_contiguous
    return block.take(namespace(block).asarray(columns), 1) if is_row_major else block[:, columns]


def _plain(block: Array) -> list[Array]:
    """Numbers as kernels take them. Integers with missing cells need their mask too."""
    block = block.astype(block.dtype.newbyteorder("="), copy=False)
    if not isinstance(block, np.ma.MaskedArray):
        return [block]
    if block.dtype.kind == "f":
        return [block.filled(np.nan)]
    return [block.filled(0), np.ma.getmaskarray(block)]


def _pairs(blocks: list[Array], backend: str) -> EqualPairs:
    must_be_sent = backend == "cuda" and not any(map(is_on_gpu, blocks))
    if must_be_sent and not fits_on_gpu(sum(block.nbytes for block in blocks)):
        return streamed_repeats(HostKeys(blocks))
    return repeated_rows(Keys([to_backend(block, backend) for block in blocks]))


def _with_others(numbers: list[Array], table: Table, others: list[int], backend: str) -> EqualPairs:
    if table.library == "polars":  # which hashes and compares far sooner than it codes
        hashes = table.map_columns(lambda j: table.column(j).native.hash().to_numpy(), others)
        pairs = _pairs(numbers + [each[:, None] for each in hashes], backend)
        if _agree(table, others, pairs):
            return pairs
    return _pairs(numbers + table.map_columns(lambda j: _codes(table, j)[:, None], others), backend)


def _agree(table: Table, columns: list[int], pairs: EqualPairs) -> bool:
    """Whether the rows of every pair are equal in these columns of a polars table."""
    step = len(pairs.later) // _PROBED_PAIRS  # a few pairs mostly show a difference, if any does
    if step > 4 and not _agree(table, columns, EqualPairs(*(rows[::step] for rows in pairs))):
        return False
    later, earlier = (to_host(rows).astype(np.uint32) for rows in pairs)
    is_dense = len(later) > table.n_rows // 2
    if is_dense:  # one gather serves, with every other row as its own partner
        partners = np.arange(table.n_rows, dtype=np.uint32)
        partners[later] = earlier
        earlier = partners
    later, earlier = map(sys.modules["polars"].Series, (later, earlier))

    def agrees(j: int) -> bool:
        column = table.column(j).native
        own = column if is_dense else column.gather(later)
        return bool(own.eq_missing(column.gather(earlier)).all())

    return all(table.map_columns(agrees, columns))


def _codes(table: Table, j: int) -> np.ndarray:
    if type(table.native) is np.ndarray and table.native.dtype.kind in "mM":
        return table.native.reshape(table.shape)[:, j].view(np.int64)
    try:
        return table.factorize(j)[0]
    except (TypeError, NotImplementedError) as error:
        raise TypeError(
            f"{table.label(j)} holds a value that cannot be compared ({error}): "
            "leave the column out with subset="
        ) from error
