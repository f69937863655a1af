"""Codes for equal values and equal rows. Zeros of either sign are equal, and so are all NaNs."""

import threading
from itertools import pairwise
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace, spans
from cuprep_kernels.runtime.by_column import as_index, batch_width
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.running import is_plain
from cuprep_kernels.runtime.together import to_host_together

MAX_ROWS = 2**31 - 1  # positions and codes are 32-bit

# Whole numbers near a column's first value, as most nominal columns hold, need no hashing.
# Their code in this window is 1 to 254. Code 0 is for a missing cell.
OUTSIDE = 255
_REACH = 126

_LONG = 2**14  # rows from which hashing a column is worth a thread
_COLUMNS_AT_ONCE = 8  # each may need a hash table as large as itself


class RowSets(NamedTuple):
    """Sets of equal rows, in the order in which they first appear."""

    firsts: Array  # each group's first row
    codes: Array  # each row's group


class Coded(NamedTuple):
    """Columns as codes: 0 where missing, else 1 + the position in that column's labels."""

    codes: Array  # one row for each column
    labels: list[np.ndarray]  # sorted


def require_few_enough(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise ValueError(f"this step takes at most {MAX_ROWS:,} rows, and got {n_rows:,}")


@op
def group_rows(kernels: ModuleType, rows: Array) -> RowSets:
    require_few_enough(len(rows))
    return sets_of(kernels.first_equal(namespace(rows).ascontiguousarray(rows)))


def sets_of(leaders: Array) -> RowSets:
    """Return the sets of rows, given the first row that equals each."""
    xp = namespace(leaders)
    firsts = xp.flatnonzero(leaders == xp.arange(len(leaders), dtype=np.int32))
    numbers = xp.empty(len(leaders), np.int32)
    numbers[firsts] = xp.arange(len(firsts), dtype=np.int32)
    return RowSets(firsts, numbers[leaders])


@op
def code_columns(kernels: ModuleType, X: Array) -> Coded:
    """Return the codes and labels of each column of a 2-D array of any numeric type."""
    if is_plain():
        return kernels.code_columns(X)
    xp, (n_rows, width) = namespace(X), X.shape
    first = X[0].astype(np.float64)
    bases = xp.where(xp.abs(first) <= 2.0**52, first, 0).astype(np.int64) - _REACH - 1
    codes, seen = xp.empty((width, n_rows), np.uint8), xp.zeros((width, 256), np.uint8)
    kernels.code_in_window(X, bases, codes, seen)
    bases, seen = to_host_together(bases, seen)
    seen[:, 0] = 0
    kernels.translate(codes, xp.asarray(seen.cumsum(axis=1, dtype=np.uint8)))
    labels = [(s.nonzero()[0] + base).astype(X.dtype) for s, base in zip(seen, bases, strict=True)]
    lock = threading.Lock()

    def code_by_hash(columns: list[int]) -> None:
        nonlocal codes
        which = as_index(columns)
        cells = X[:, which].T.reshape(-1)
        found, own = _in_order(cells, kernels.group_values(cells, len(columns)), len(columns))
        with lock:
            codes = codes.astype(np.promote_types(codes.dtype, found.dtype), copy=False)
            codes[which] = found
        for j, each in zip(columns, own, strict=True):
            labels[j] = each

    if others := np.flatnonzero(seen[:, OUTSIDE]).tolist():
        step = batch_width(n_rows, "cuda") if is_on_gpu(X) else 1  # a small hash table is quicker
        batches = [others[some] for some in spans(len(others), step)]
        at_once = 1 if is_on_gpu(X) or n_rows < _LONG else _COLUMNS_AT_ONCE
        fold(code_by_hash, lambda *_: None, batches, at_once)
    return Coded(codes, labels)


def _in_order(cells: Array, groups: RowSets, width: int) -> Coded:
    """Code `width` columns that lie one after the other, and share no group."""
    xp, values, n_rows = namespace(cells), cells[groups.firsts], len(cells) // width
    order, places = xp.argsort(values), xp.arange(1, len(values) + 1, dtype=np.int32)  # NaN is last
    starts: Array = [0]
    if width > 1:
        owners = groups.firsts // n_rows
        starts = xp.searchsorted(owners, xp.arange(width))
        order, places = order[xp.argsort(owners[order], kind="stable")], places - starts[owners]
    distinct, starts = to_host_together(values := values[order], starts)
    parts = (distinct[start:stop] for start, stop in pairwise([*starts, len(distinct)]))
    labels = [each[each == each] + 0 for each in parts]
    ranks = xp.empty(len(order), np.uint8 if max(map(len, labels)) < 256 else np.int32)
    ranks[order] = places * (values == values)
    return Coded(ranks.take(groups.codes).reshape(width, n_rows), labels)
