"""Codes for equal values and equal rows. Zeros of either sign are equal, and so are all NaNs."""

import threading
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.runtime.arrays import Array, is_on_gpu, namespace
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.pool import fold
from cuprep_kernels.runtime.running import is_plain
from cuprep_kernels.runtime.transfer import to_host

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
    xp = namespace(rows)
    require_few_enough(len(rows))
    leaders = kernels.first_equal(xp.ascontiguousarray(rows))
    firsts = xp.flatnonzero(leaders == xp.arange(len(rows), dtype=np.int32))
    numbers = xp.empty(len(rows), np.int32)
    numbers[firsts] = xp.arange(len(firsts), dtype=np.int32)
    return RowSets(firsts, numbers[leaders])


@op
def code_columns(kernels: ModuleType, X: Array) -> Coded:
    """Return the codes and labels of each column of a 2-D array of any numeric type."""
    if is_plain():
        return kernels.code_columns(X)
    xp, (n_rows, width) = namespace(X), X.shape
    first = to_host(X[0]).astype(np.float64)
    bases = np.where(np.abs(first) <= 2.0**52, first, 0).astype(np.int64) - _REACH - 1
    codes, seen = xp.empty((width, n_rows), np.uint8), xp.zeros((width, 256), np.uint8)
    kernels.code_in_window(X, xp.asarray(bases), codes, seen)
    seen = to_host(seen)
    seen[:, 0] = 0
    kernels.translate(codes, xp.asarray(seen.cumsum(axis=1, dtype=np.uint8)))
    labels = [(s.nonzero()[0] + base).astype(X.dtype) for s, base in zip(seen, bases, strict=True)]
    lock = threading.Lock()

    def code_by_hash(j: int) -> None:
        nonlocal codes
        column, labels[j] = _in_order(X[:, j], kernels.group_values(X[:, j]))
        with lock:
            codes = codes.astype(np.promote_types(codes.dtype, column.dtype), copy=False)
            codes[j] = column

    if others := np.flatnonzero(seen[:, OUTSIDE]).tolist():
        at_once = 1 if is_on_gpu(X) or n_rows < _LONG else _COLUMNS_AT_ONCE
        fold(code_by_hash, lambda *_: None, others, at_once)
    return Coded(codes, labels)


def _in_order(column: Array, groups: RowSets) -> tuple[Array, np.ndarray]:
    """Return a column's codes and sorted labels."""
    xp, values = namespace(column), column[groups.firsts]
    order = xp.argsort(values)  # NaN sorts last
    labels = to_host(values[order])
    labels = labels[labels == labels] + 0
    ranks = xp.zeros(len(order), np.uint8 if len(labels) < 256 else np.int32)
    ranks[order[: len(labels)]] = xp.arange(1, len(labels) + 1, dtype=ranks.dtype)
    return ranks.take(groups.codes), labels
