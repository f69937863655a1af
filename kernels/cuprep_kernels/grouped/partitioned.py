"""Group quantiles over Dask partitions. Small groups are shuffled, and large ones stay put."""

import functools
import operator
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.order import quantiles
from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartitionedMatrix, Partitions, as_task
from cuprep_kernels.runtime.placement import placed
from cuprep_kernels.runtime.transfer import dense, to_host

if TYPE_CHECKING:
    from dask.delayed import Delayed

_TASK_CELLS = 2**23  # that meet in one task, roughly; a group with more rows is searched in place
_WORK = 64

_Batch = tuple[np.ndarray, slice]  # some groups, and some columns
_Piece = tuple[np.ndarray, np.ndarray]  # cells, and each row's place among a batch's groups


def quantiles_by_group(
    X: PartitionedMatrix,
    codes: list["Delayed"],
    n_groups: int,
    shares: np.ndarray,
    local: Callable[..., np.ndarray],
) -> np.ndarray:
    """Return the quantiles by share, group and column.

    `local(matrix, codes, n_groups)` gives the quantiles of rows that are in memory.
    """
    import dask

    sizes = X.partitions.reduce(
        lambda _, own: np.bincount(own, minlength=n_groups), operator.add, codes
    )
    out = np.full((len(shares), n_groups, X.n_columns), np.nan)
    for group in np.flatnonzero(sizes > _TASK_CELLS).tolist():
        out[:, group] = quantiles(*_only_group(X, codes, group), shares)
    plan = _plan(sizes, X.n_columns)
    cut = _of_nonempty(X, X.partitions.lazily(functools.partial(_cut, plan, n_groups), codes))
    local_quantiles, pick = (
        dask.delayed(as_task(functools.partial(_local_quantiles, local))),
        dask.delayed(operator.getitem),
    )
    tasks = [
        local_quantiles(len(plan[i][0]), *(pick(each, i) for each in cut)) for i in range(len(plan))
    ]
    for (groups, columns), found in zip(plan, dask.compute(*tasks), strict=True):
        out[:, groups, columns] = found
    return out


def _of_nonempty(X: PartitionedMatrix, results: list["Delayed"]) -> list["Delayed"]:
    return [result for result, size in zip(results, X.sizes, strict=True) if size]


def _placed(values: np.ndarray) -> AbstractContextManager[Matrix]:
    return placed(Matrix.of(values), _WORK)


def _only_group(X: PartitionedMatrix, codes: list["Delayed"], group: int) -> tuple[Any, Moments]:
    """Return x with NaN in the rows of all other groups, and its moments."""

    def blank(part: Matrix, own: np.ndarray) -> np.ndarray:
        return np.where((own == group)[:, None], to_host(dense(part)), np.nan)

    partitions = Partitions(_of_nonempty(X, X.partitions.lazily(blank, codes)), _placed)
    alone = replace(X, partitions=partitions, sizes=tuple(filter(None, X.sizes)))
    return alone, partitions.reduce(moments, Moments.merge)


def _plan(sizes: np.ndarray, n_columns: int) -> list[_Batch]:
    small = np.flatnonzero((sizes > 0) & (sizes <= _TASK_CELLS))
    batch = sizes[small].cumsum() // _TASK_CELLS
    return [
        (groups, columns)
        for groups in np.split(small, np.flatnonzero(np.diff(batch)) + 1)
        if len(groups)
        for columns in spans(n_columns, max(1, _TASK_CELLS // int(sizes[groups].sum())))
    ]


def _cut(plan: list[_Batch], n_groups: int, part: Matrix, codes: np.ndarray) -> list[_Piece]:
    values, pieces = to_host(dense(part)), []
    for groups, columns in plan:
        if not columns.start:  # the first batch of these groups
            places = np.full(n_groups, -1, np.int32)
            places[groups] = np.arange(len(groups))
            rows = np.flatnonzero(places[codes] >= 0)
            own = places[codes[rows]]
        pieces.append((values[rows, columns], own))
    return pieces


def _local_quantiles(
    local: Callable[..., np.ndarray], n_groups: int, *pieces: _Piece
) -> np.ndarray:
    values, codes = map(np.concatenate, zip(*pieces, strict=True))
    with _placed(values) as X:
        return local(X, X.xp.asarray(codes), n_groups)
