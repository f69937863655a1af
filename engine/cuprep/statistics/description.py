"""Summary statistics of each column of a table, whole or by group."""

import operator
from collections import defaultdict
from collections.abc import Iterator
from functools import singledispatch

import numpy as np

from cuprep.data import Table, cells, giving_cudf
from cuprep.data.selection import find_columns
from cuprep.data.sources import Source, open_source
from cuprep.data.types import Container, TableLike
from cuprep.statistics.describing.groups import groups_of, ranked
from cuprep.statistics.describing.table import Described, report
from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace, spans
from cuprep_kernels.runtime.by_column import as_index, batch_width
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.settings import thread_count
from cuprep_kernels.runtime.together import to_host_together
from cuprep_kernels.runtime.transfer import to_backend, to_host
from cuprep_kernels.summary import GroupLayout, Summary, lay_out, summarise, summarise_each

_WORK = 300  # multiply-adds that take as long as sorting a cell
_LONG = 2**13  # rows, from which a column is worth a thread
_BYTES_A_ROW = 32  # a few copies of a column
_LINE = 8  # columns of a row-major table that are read together
_BATCH_CELLS = 2**17  # of short columns
_TILE = 2**10  # rows
_SAMPLE = 2**11  # cells of text


@giving_cudf
def describe(X: TableLike, by: object = None) -> Container:
    """Summarise each column, over all rows or within groups. Missing cells are skipped.

    Parameters
    ----------
    X : table or column
        Numbers, booleans, text, categories and dates, in any mix.
    by : name or list of names, optional
        The columns whose values form the groups; positions for an array. A missing value forms
        a group too.

    Returns
    -------
    A frame of X's library, or for an array a dict, with a row for each group and column. It has
    the `by` columns, and then `column, count, missing, mean, std, min, q25, median, q75, max,
    skew, distinct, mode`.

    Notes
    -----
    The definitions are those of pandas, and the least of tied modes is taken. Text, categories
    and dates have no mean, deviation, quartiles or skew.

    A polars or pyarrow column has one type. So where values are not all numbers of one type,
    `min` and `max` hold the numbers and `mode` holds text, and `min_text`, `max_text` and
    `mode_number` follow with the rest.

    On Dask every figure is exact, and the result is in memory. It takes three passes at most, and
    the last shuffles each partition's distinct values with their counts.

    Examples
    --------
    >>> from cuprep import describe
    >>> describe([[0, 1], [0, 4], [1, 7]], by=0)["mean"]
    array([2.5, 7. ])
    """
    with open_source(X, reading="columns", is_distributed=True, takes_column=True) as source:
        keys = [] if by is None else find_columns(source.table, by, "by")
        if not (columns := [j for j in range(source.table.n_columns) if j not in keys]):
            raise ValueError("by names every column, so none is left to describe")
        return describe_columns(source, keys, columns)


@singledispatch
def describe_columns(source: Source, keys: list[int], columns: list[int]) -> Container:
    """Return the result of `describe`, for groups by the columns `keys`."""
    table = source.table
    with chosen_backend(4 * table.n_rows * table.n_columns, _WORK, table.gpu_data) as backend:
        layout = lay_out(table.n_rows, groups_of(table, keys, backend), backend)
        return report(table, keys, layout, _describe_all(table, columns, layout))


def _describe_all(table: Table, columns: list[int], layout: GroupLayout) -> list[Described]:
    if layout.backend == "cuda":
        batches = spans(len(columns), batch_width(table.n_rows, "cuda"))
        return fold(
            lambda some: _describe_on_gpu(table, columns[some], layout), operator.iadd, batches, 1
        )
    block, is_on_host = table.block(), table.gpu_data is None
    if np.ma.isMaskedArray(block) or not is_on_host:
        block = None
    is_row_major = is_on_host and block is not None and block.strides[0] > block.itemsize
    go_together = block is not None and block.dtype.kind == "f" and layout.grouping is None

    def describe_some(which: slice) -> list[Described]:
        chosen = columns[which]
        if go_together:
            return _describe_batch(table, chosen, _transposed(block, chosen, is_row_major), layout)
        numbers = _transposed(block, chosen, True) if is_row_major else _numbers(table, chosen)
        return [_describe(table, *each, layout) for each in zip(chosen, numbers, strict=True)]

    room = max(1, working_bytes("cpu") // (table.n_rows * _BYTES_A_ROW))  # in columns
    if table.n_rows > _LONG:
        width = min(_LINE, ceil_div(len(columns), thread_count()), room) if is_row_major else 1
    else:
        width = len(columns) if block is None else min(_BATCH_CELLS // table.n_rows, room)
    at_once = room // ceil_div(width, 4) if is_on_host else 1
    return fold(describe_some, operator.iadd, spans(len(columns), width), at_once)


def _describe_on_gpu(table: Table, columns: list[int], layout: GroupLayout) -> list[Described]:
    """Of these few columns, those with one type of numbers go together."""
    block, found = table.block(), {}
    alike: dict[np.dtype, dict[int, Array]] = defaultdict(dict)
    for j, values in zip(columns, _numbers(table, columns), strict=True):
        if values is None or not table.is_exact(j) or np.ma.isMaskedArray(values):
            found[j] = _describe(table, j, values, layout)
        else:
            alike[values.dtype][j] = values
    for own in alike.values():
        if block is not None and not np.ma.isMaskedArray(block):
            batch = to_backend(block[:, as_index(list(own))], "cuda").T.copy("C")
        else:
            batch = namespace(layout.sizes).stack([to_backend(x, "cuda") for x in own.values()])
        found.update(zip(own, _describe_batch(table, list(own), batch, layout), strict=True))
    return [found[j] for j in columns]


def _numbers(table: Table, columns: list[int]) -> Iterator[Array | None]:
    return (table.values(j) if table.kind(j) == "numeric" else None for j in columns)


def _transposed(block: Array, columns: list[int], in_tiles: bool) -> Array:
    """Return a copy. By tiles, each row of a row-major table is fetched from memory once."""
    out = namespace(block).empty((len(columns), len(block)), block.dtype)
    which = as_index(columns)
    for rows in spans(len(block), _TILE if in_tiles else len(block)):
        out[:, rows] = block[rows, which].T
    return out


def _summary(table: Table, layout: GroupLayout, values: Array, missing: Array | None) -> Summary:
    """Return the summary of a column, on the table's own device."""
    missing = to_backend(missing, layout.backend) if missing is not None and missing.any() else None
    return _beside(table, summarise(layout, to_backend(values, layout.backend), missing))


def _beside(table: Table, found: Summary) -> Summary:
    if table.gpu_data is None:
        return Summary._make(to_host_together(*found))
    return Summary._make(to_backend(part, "cuda") for part in found)


def _describe(table: Table, j: int, values: Array | None, layout: GroupLayout) -> Described:
    if values is None:
        return _describe_varied_text(table, j, layout) or _describe_labels(table, j, layout)
    missing = None
    if isinstance(values, np.ma.MaskedArray):
        values, missing = values.data, np.ma.getmaskarray(values)
    counts, measures, picks = _summary(table, layout, values, missing)
    if values.dtype.kind == "f":
        _require_finite(table, [j], picks)
        if not table.is_exact(j) and counts.any():  # decimals and the like, which floats round
            exact = _describe_labels(table, j, layout)
            if any(label != float(label) for label in cells.objects(exact.labels)):
                return exact._replace(measures=measures, is_numeric=True)
    return Described(j, counts, measures, picks.astype(bool) if values.dtype == bool else picks)


def _describe_batch(
    table: Table, columns: list[int], batch: Array, layout: GroupLayout
) -> list[Described]:
    """The batch has a row for each column, and is used up."""
    if layout.grouping is None:
        found = summarise_each(batch)
    elif len(columns) == 1:
        found = summarise(layout, batch[0])
    else:  # as one long column
        grouping = layout.grouping.repeated(len(columns))
        found = summarise(lay_out(batch.size, grouping, layout.backend), batch.ravel())
    counts, measures, picks = (x.reshape(len(x), len(columns), -1) for x in _beside(table, found))
    if batch.dtype.kind == "f":
        _require_finite(table, columns, picks)
    parts = counts, measures, picks.astype(bool) if batch.dtype == bool else picks
    return list(map(Described, columns, *(part.swapaxes(0, 1) for part in parts)))


def _require_finite(table: Table, columns: list[int], picks: Array) -> None:
    if (are_infinite := namespace(picks).isinf(picks)).any():
        first = int(are_infinite.reshape(len(picks), len(columns), -1).any(axis=(0, 2)).argmax())
        raise ValueError(f"{table.label(columns[first])} has infinite values")


def _describe_varied_text(table: Table, j: int, layout: GroupLayout) -> Described | None:
    """The frame's library counts many distinct texts faster than they can be coded. Else None."""
    if table.n_rows < 8 * _SAMPLE or table.kind(j) != "text":
        return None
    if (text := table.text_column(j)) is None or text.sample(_SAMPLE)[1] < _SAMPLE // 4:
        return None
    if layout.grouping is None:
        groups, found, labels = text.counts()
    else:
        groups, found, labels = text.counts_by(to_host(layout.grouping.codes))
    n_groups = len(layout.sizes)
    counts, picks = np.zeros((2, n_groups), np.int64), np.zeros((3, n_groups), np.int64)
    counts[:, groups], picks[:, groups] = found, np.arange(1, len(labels) + 1).reshape(3, -1)
    return Described(j, counts, np.full((6, n_groups), np.nan), picks, labels, is_numeric=False)


def _describe_labels(table: Table, j: int, layout: GroupLayout) -> Described:
    codes, labels = ranked(table, j, layout.backend)
    counts, measures, picks = _summary(table, layout, codes, codes == 0)
    measures[...] = np.nan
    return Described(j, counts, measures, picks, labels, is_numeric=False)
