"""Steps 1 and 2: each object as standardised numbers, or as its similarities to the others."""

from typing import NamedTuple

import numpy as np

from cuprep.data import Table
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense
from cuprep_kernels.spanning_tree import BLOCK_CELLS

METHODS = ("minmax", "zscore", "max")

_AT_THE_MEAN = 1e-12  # a smaller z-score is rounding, which must not give a row a direction


class Indicators(NamedTuple):
    """They are `rows + origin`, kept apart so that large integers keep their differences."""

    rows: Array  # float64, and not the caller's
    origin: np.ndarray


def standardise(X: Matrix, summary: Moments, method: str | None) -> Indicators:
    """Return a scaled copy of X. A constant column becomes 0, or under "max" its sign."""
    rows, origin, xp = dense(X).astype(np.float64), X.origin, X.xp
    if method is None:
        return Indicators(rows, origin)
    is_constant = summary.is_constant
    if is_constant.any():
        rows[...] = xp.where(xp.asarray(is_constant), xp.asarray(summary.low), rows)
    if method == "max":
        largest = np.maximum(np.abs(summary.low + origin), np.abs(summary.high + origin))
        largest[largest == 0] = 1
        rows /= xp.asarray(largest)
        return Indicators(rows, origin / largest)
    if method == "minmax":
        rows -= xp.asarray(summary.low)
        rows /= xp.asarray(np.where(is_constant, 1, summary.high - summary.low))
    else:
        rows -= xp.asarray(summary.shift)
        rows -= xp.asarray(summary.offset)
        rows /= xp.asarray(np.where(is_constant, np.inf, np.sqrt(summary.squares / len(rows))))
        rows *= xp.abs(rows) > _AT_THE_MEAN
    return Indicators(rows, np.zeros_like(origin))


def read_similarities(table: Table, X: Matrix, summary: Moments) -> Array:
    """Return X made symmetric. Within rounding, it must be so, reflexive and in [0, 1]."""
    xp, slack, me = X.xp, 1e-6 if X.dtype == np.float32 else 1e-9, "a precomputed similarity matrix"
    if X.n_rows != X.n_columns:
        raise ValueError(f"{me} must be square, not {X.n_rows} x {X.n_columns}")
    low, high = summary.low + X.origin, summary.high + X.origin
    if (outside := (low < -slack) | (high > 1 + slack)).any():
        j = int(outside.argmax())
        value = low[j] if low[j] < -slack else high[j]
        raise ValueError(f"{me} must lie between 0 and 1, and {table.label(j)} has {value:.10g}")
    S, is_exact = dense(X), True
    for rows in spans(len(S), 1 + BLOCK_CELLS // len(S)):
        differences = xp.abs(S[rows] - S[:, rows].T)
        if (worst := float(differences.max())) > slack:
            i, j = divmod(int(differences.argmax()) + rows.start * len(S), len(S))
            raise ValueError(
                f"{me} must be symmetric, and it has {float(S[i, j]):.10g} at ({i}, {j}) "
                f"but {float(S[j, i]):.10g} at ({j}, {i})"
            )
        is_exact &= worst == 0
    j = int(xp.diagonal(S).argmin())
    if (value := float(S[j, j])) < 1 - slack:
        raise ValueError(f"{me} must have 1 on its diagonal, and {table.label(j)} has {value:.10g}")
    return S if is_exact else xp.maximum(S, S.T)
