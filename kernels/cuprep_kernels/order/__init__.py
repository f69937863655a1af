"""Exact order statistics and quantiles of each column, by selection. NaN is skipped.

One pass counts the cells in each bucket of a column, which tells the bucket that holds each
wanted rank. The next collects those buckets' few cells, and only they are sorted. A common
value has a bucket to itself, and needs no second pass. Any other bucket too full to collect is
counted again in finer buckets, until it is small or holds a single value.

On the CPU, a few ranks of long columns first try the single pass of `cpu_brackets`.
"""

from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from cuprep_kernels.moments import Moments
from cuprep_kernels.order import partitioned
from cuprep_kernels.order.definitions import interpolate, neighbouring_ranks
from cuprep_kernels.order.search import select
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.dispatch import across, op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.partitions import PartitionedMatrix
from cuprep_kernels.runtime.pool import for_each
from cuprep_kernels.runtime.running import is_plain
from cuprep_kernels.runtime.transfer import dense, to_host

# Up to so many rows, in all or for each rank, sorting is quicker than setting up the buckets.
SHORT_ROWS = 2048
ROWS_A_RANK = 64

_LEAST_SAMPLE = 255
_SORTED_CELLS = {"cpu": 2**18, "cuda": 2**22}
_COLUMNS_AT_ONCE = 256


def _sorted_columns(X: Matrix) -> Array:
    return X.xp.sort(dense(X).T, axis=1)


def _by_sorting(X: Matrix, ranks: np.ndarray) -> np.ndarray:
    values = np.empty(ranks.shape)

    def read_off(which: slice) -> None:
        ordered = _sorted_columns(X.columns(which))
        values[:, which] = to_host(
            ordered[X.xp.arange(len(ordered)), X.xp.asarray(ranks[:, which])]
        )

    cells = min(_SORTED_CELLS[X.backend], working_bytes(X.backend) // 64)
    groups = spans(X.n_columns, max(1, cells // X.n_rows))
    if X.backend == "cpu":
        for_each(read_off, groups)
    else:
        for which in groups:
            read_off(which)
    return values


def _sample_step(n_rows: int, ranks: np.ndarray) -> int:
    return n_rows // max(_LEAST_SAMPLE, 4 * len(ranks)) | 1


def _in_range(ranks: np.ndarray, summary: Moments) -> np.ndarray:
    return np.clip(ranks, 0, np.maximum(summary.n_values.astype(np.int64) - 1, 0))


def _by_brackets(X: Matrix, summary: Moments, ranks: np.ndarray) -> np.ndarray | None:
    from cuprep_kernels.order.cpu_brackets import by_brackets  # which imports Numba

    return by_brackets(X, summary, ranks)


def _by_selection(
    kernels: ModuleType, X: Matrix, summary: Moments, ranks: np.ndarray
) -> np.ndarray:
    values = np.empty(ranks.shape)
    step = _sample_step(X.n_rows, ranks)
    for which in spans(X.n_columns, _COLUMNS_AT_ONCE):
        part, moments = X.columns(which), Moments._make(field[which] for field in summary)
        found = _by_brackets(part, moments, ranks[:, which]) if X.backend == "cpu" else None
        if found is None:
            sample = to_host(_sorted_columns(part.rows(slice(None, None, step))))
            room = min(X.n_rows, working_bytes(X.backend) * X.n_rows // part.nbytes)
            found = select(kernels, part, moments, sample, ranks[:, which], room // kernels.THRIFT)
        values[:, which] = found
    return values


@op
def order_statistics(
    kernels: ModuleType, X: Matrix, summary: Moments, ranks: np.ndarray
) -> np.ndarray:
    """Return the values at `ranks`, which count from 0 among each column's non-missing values.

    `ranks` and the result are host arrays with a column for each of X's, and `summary` is
    `moments(X)`. Values are float64, relative to X's origin, and NaN for an empty column.
    """
    ranks = _in_range(ranks, summary)
    is_short = is_plain() or X.n_rows <= max(SHORT_ROWS, ROWS_A_RANK * len(ranks))
    values = _by_sorting(X, ranks) if is_short else _by_selection(kernels, X, summary, ranks)
    return values + 0.0  # the two zeros tie, so row order would otherwise choose the sign


@across(order_statistics)
def _(X: PartitionedMatrix, summary: Moments, ranks: np.ndarray) -> np.ndarray:
    """Select in three passes: a sample, the counts and the candidates.

    A crowded bucket adds a pass or two. Each partition sends about 10 kB of counts a column. The
    client gets a few hundred rows as the sample, and at most 2**23 candidates a pass, however long
    the table is.
    """
    ranks, step = _in_range(ranks, summary), _sample_step(X.n_rows, ranks)
    sample = np.sort(partitioned.rows_at(X, np.arange(0, X.n_rows, step)).T, axis=1)
    if step == 1:
        return sample[np.arange(X.n_columns), ranks].astype(np.float64) + 0.0
    return select(partitioned, X, summary, sample, ranks, partitioned.room(X)) + 0.0


def quantiles(X: Matrix, summary: Moments, shares: ArrayLike, method: str = "linear") -> np.ndarray:
    """Return a row of quantiles for each share in [0, 1], by any method of `np.quantile`."""
    shares = np.asarray(shares, np.float64).reshape(-1, 1)
    lower, upper, weight = neighbouring_ranks(summary.n_values, shares, method)
    values = order_statistics(X, summary, np.concatenate([lower, upper]))
    return interpolate(values[: len(shares)], values[len(shares) :], weight)
