"""Exact order statistics and quantiles of each column, by selection. NaN is skipped.

One pass counts the cells in each bucket of a column, which tells the bucket that holds each
wanted rank. The next collects those buckets' few cells, and only they are sorted. A bucket too
full to collect is counted again in finer buckets, until it is small or holds a single value.
"""

from typing import Any

import numpy as np

from cuprep_kernels.moments import Moments
from cuprep_kernels.order.definitions import interpolate, neighbouring_ranks
from cuprep_kernels.order.search import select
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.transfer import dense, to_host

SHORT_ROWS = 2048  # up to here, sorting is quicker than setting up the buckets

_SAMPLE_ROWS = 255
_SORTED_CELLS = 2**18
_COLUMNS_AT_ONCE = 256


def _sorted_columns(X: Matrix) -> Array:
    return X.xp.sort(dense(X).T, axis=1)


@op
def order_statistics(kernels: Any, X: Matrix, summary: Moments, ranks: np.ndarray) -> np.ndarray:
    """The values at `ranks`, which count from 0 among each column's non-missing values.

    `ranks` and the result are host arrays with a column for each of X's, and `summary` is
    `moments(X)`. Values are float64, relative to X's origin, and NaN for an empty column.
    """
    ranks = np.clip(ranks, 0, np.maximum(summary.n_values.astype(np.int64) - 1, 0))
    values, is_short = np.empty(ranks.shape), X.n_rows <= SHORT_ROWS
    width = min(_SORTED_CELLS, working_bytes("cpu") // 32) // X.n_rows if is_short else 0
    for which in spans(X.n_columns, max(1, width) if is_short else _COLUMNS_AT_ONCE):
        part, wanted = X.columns(which), ranks[:, which]
        if is_short:
            places = X.xp.arange(part.n_columns), X.xp.asarray(wanted)
            values[:, which] = to_host(_sorted_columns(part)[places])
        else:
            sample = _sorted_columns(part.rows(slice(None, None, X.n_rows // _SAMPLE_ROWS | 1)))
            moments = Moments._make(field[which] for field in summary)
            values[:, which] = select(kernels, part, moments, to_host(sample), wanted)
    return values + 0.0  # the two zeros tie, so row order would otherwise choose the sign


def quantiles(X: Matrix, summary: Moments, shares: Any, method: str = "linear") -> np.ndarray:
    """A row of `order_statistics` for each share in [0, 1], by any method of `np.quantile`."""
    shares = np.asarray(shares, np.float64).reshape(-1, 1)
    lower, upper, weight = neighbouring_ranks(summary.n_values, shares, method)
    values = order_statistics(X, summary, np.concatenate([lower, upper]))
    return interpolate(values[: len(shares)], values[len(shares) :], weight)
