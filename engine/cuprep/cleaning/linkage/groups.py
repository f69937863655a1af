"""From pairs of duplicates to one label for each thing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cuprep.base.arguments import integer
from cuprep.data import Table, as_column, as_table
from cuprep.data.adapters.numpy import ArrayTable, as_array
from cuprep.data.cells import unmasked
from cuprep.data.selection import find_column
from cuprep.data.types import Container
from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.memory import require_room
from cuprep_kernels.runtime.transfer import to_host

_SIDES = ("left", "right")
_ROW_BYTES = 40
_LEAST_SHARED = 0.4
_PAIRS_AT_ONCE = 2**16


def duplicate_groups(pairs: Any, n_rows: int) -> Container:
    """Give one label to all rows that a chain of pairs connects.

    Parameters
    ----------
    pairs : table
        Row positions in the columns `left` and `right`, as from `near_duplicates`, or an array
        of two columns.
    n_rows : int
        The number of rows in the table that the pairs are from.

    Returns
    -------
    array of shape (n_rows,)
        Labels from 0, in order of first appearance. A row in no pair has a label of its own.

    Examples
    --------
    >>> from cuprep import duplicate_groups
    >>> duplicate_groups([(0, 3), (3, 4)], 5)
    array([0, 1, 2, 0, 0])
    """
    integer(0).check("n_rows", n_rows)
    require_room("the labels", _ROW_BYTES * int(n_rows))
    sides = _sides(pairs)
    if not sides:
        return _unpaired(pairs, n_rows)
    left, right = (
        _positions(*side, name, n_rows) for side, name in zip(sides, _SIDES, strict=True)
    )
    if len(left) != len(right):
        raise ValueError(f"pairs has {len(left):,} rows in left, and {len(right):,} in right")
    graph = coo_array((np.ones(len(left)), (left, right)), shape=(n_rows, n_rows))
    labels = connected_components(graph, directed=False)[1]
    return sides[0][0].array(labels.astype(np.int64))


def with_bridges_lowered(a: np.ndarray, b: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Records of one thing have the same partners, so a pair that shares few joins two things.

    Its score is then at most that share, of the record that has fewer partners.
    """
    n, ends = max(a.max(initial=0), b.max(initial=0)) + 1, np.stack([a, b])[:, scores >= 0.5]
    n_partners = np.bincount(ends.ravel(), minlength=n)
    fewer, scores = np.minimum(n_partners[a], n_partners[b]), scores.copy()
    if len(crowded := np.flatnonzero(_LEAST_SHARED * fewer > 1)):
        graph = coo_array((np.ones(ends.size, bool), (ends.ravel(), ends[::-1].ravel()))).tocsr()
        for at in (crowded[span] for span in spans(len(crowded), _PAIRS_AT_ONCE)):
            shared = (graph[a[at]].multiply(graph[b[at]]).sum(axis=1) + 1) / fewer[at]
            scores[at] = np.minimum(scores[at], np.where(shared < _LEAST_SHARED, shared, 1))
    return scores


def _sides(pairs: Any) -> list[tuple[Table, int]]:
    """The table and column of each side, or nothing if there are no pairs."""
    if isinstance(pairs, Mapping):
        if not all(side in pairs for side in _SIDES):
            raise ValueError(f"pairs must have the columns left and right, and has {list(pairs)}")
        if not any(len(pairs[side]) for side in _SIDES):
            return []
        return [(as_column(pairs[side], side), 0) for side in _SIDES]
    if hasattr(pairs, "__len__") and not len(pairs):
        return []
    table = as_table(pairs)
    if table.names is not None:
        return [(table, find_column(table, side, "a table of pairs")[0]) for side in _SIDES]
    if table.n_columns != 2:
        raise ValueError(f"an array of pairs must have two columns, and has {table.n_columns}")
    return [(table, 0), (table, 1)]


def _positions(table: Table, j: int, name: str, n_rows: int) -> np.ndarray:
    values = to_host(unmasked(table.values(j))) if table.kind(j) == "numeric" else None
    is_fraction = values is not None and values.dtype.kind == "f" and values != np.floor(values)
    if values is None or values.dtype == bool or np.any(is_fraction):
        raise ValueError(f"{name} must hold row positions: whole numbers, with none missing")
    if values.min() < 0 or values.max() >= n_rows:
        outside = values[(values < 0) | (values >= n_rows)]
        raise ValueError(f"{name} holds row {outside[0]}, and n_rows is {n_rows:,}")
    return values.astype(np.int32 if n_rows < 2**31 else np.int64)  # SciPy's own, if it fits


def _unpaired(pairs: Any, n_rows: int) -> Container:
    """A label for each row, on the device that the empty pairs are on."""
    source, labels = pairs["left"] if isinstance(pairs, Mapping) else pairs, np.arange(n_rows)
    if not hasattr(source, "__cuda_array_interface__"):
        return labels
    return ArrayTable(as_array(source, "pairs"), source).array(labels)
