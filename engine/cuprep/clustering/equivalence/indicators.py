"""Step 1: what describes each object. It is a row of numbers, or of similarities to the others."""

from typing import NamedTuple

import numpy as np

from cuprep.data import Table
from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense
from cuprep_kernels.spanning_tree import BLOCK_CELLS


class Indicators(NamedTuple):
    """They are `rows + origin`, kept apart so that large integers keep their differences."""

    rows: Array  # float64, and not the caller's
    origin: np.ndarray


def read_indicators(X: Matrix) -> Indicators:
    return Indicators(dense(X).astype(np.float64), X.origin)


def read_similarities(table: Table, X: Matrix, summary: Moments) -> Array:
    """A matrix that is in [0, 1], reflexive and symmetric to within rounding, made symmetric."""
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
