"""How far each row passes the limits of `OutlierRemover("lof")`, as a ratio: 1 is at a limit."""

import numpy as np

from cuprep.cleaning import fences
from cuprep.cleaning.density import factors_of
from cuprep_kernels.moments import Moments
from cuprep_kernels.neighbors import METRICS
from cuprep_kernels.neighbors.copies import without_rounding
from cuprep_kernels.order import quantiles
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense

_LEAST_LIMIT = 2.0
_REACH = 3.5  # times as far above 1 as the factors of ordinary rows go
_FEW = 10  # at most one row in so many is an outlier
_GROSS = 10.0  # times the limit
_FARTHEST = 1e30  # scaled cells stop here, so that float32 holds them


def excesses(
    X: Matrix, summary: Moments, is_judged: np.ndarray, k: int, threshold: float | None
) -> Array:
    """Complete rows are judged by their factor, and any cell that has no part in one by fences.

    A filled missing cell could itself make a row look strange, so none is filled.
    """
    xp, quartiles = X.xp, quantiles(X, summary, [0.25, 0.5, 0.75])
    is_scored = is_judged & fences.has_spread(*quartiles[::2]) & (2 * summary.n_values >= X.n_rows)
    found, is_whole = xp.zeros(X.n_rows), xp.ones(X.n_rows, bool)
    if is_scored.any():
        rows = _scaled(_cells(X, is_scored), quartiles[:, is_scored])
        is_whole = (rows == rows).all(axis=1)
        if len(whole := rows[is_whole]) > 2:
            k = min(k, 2 * len(whole) // 3)
            factors = factors_of(whole, k, METRICS["euclidean"], X.dtype)[0]
            found[is_whole] = factors / (threshold or _greatest_factor(factors))
    is_fenced = is_judged & (~is_scored | (not is_whole.all()))
    if not is_fenced.any():
        return found
    low, high = xp.asarray(fences.around_quartiles(X, summary, is_fenced, None)[:, is_fenced])
    cells, stays = _cells(X, is_fenced), is_whole & (found <= 1)
    has_factors = xp.asarray(is_scored[is_fenced])
    if len(kept := cells[stays]):
        low = xp.where(has_factors, xp.minimum(low, kept.min(axis=0)), low)
        high = xp.where(has_factors, xp.maximum(high, kept.max(axis=0)), high)
    outside = xp.flatnonzero(((cells < low) | (cells > high)).any(axis=1))
    found[outside] = xp.maximum(found[outside], _beyond(cells[outside], low, high))
    return found


def the_farthest(found: Array) -> Array:
    """Which rows pass a limit, up to a tenth of the rows. Rows that tie at the last place stay.

    Under ten rows a tenth is none, and one goes only if it is far past its limit.
    """
    least = 1.0 if len(found) >= _FEW else _GROSS
    return found > max(least, _greatest_but(found, max(len(found) // _FEW, 1)))


def _greatest_factor(factors: Array) -> float:
    """Where many factors are high, as in a long tail, a high one says less."""
    ordinary = _greatest_but(factors, max((len(factors) + _FEW // 2) // _FEW, 1))
    return max(_LEAST_LIMIT, 1 + _REACH * (ordinary - 1))


def _greatest_but(values: Array, n_left_out: int) -> float:
    return float(namespace(values).sort(values)[max(len(values) - 1 - n_left_out, 0)])


def _cells(X: Matrix, columns: np.ndarray) -> Array:
    return dense(X) if columns.all() else dense(X)[:, X.xp.asarray(np.flatnonzero(columns))]


def _scaled(cells: Array, quartiles: np.ndarray) -> Array:
    xp = namespace(cells)
    low, middle, high = xp.asarray(quartiles)
    with np.errstate(over="ignore"):  # centring would make rounding look like a difference
        rows = (without_rounding(cells) - middle) / (high - low)
    return xp.ascontiguousarray(rows.clip(-_FARTHEST, _FARTHEST), cells.dtype)


def _beyond(cells: Array, low: Array, high: Array) -> Array:
    """Return 1 plus each row's greatest distance outside the fences, in half their span."""
    xp = namespace(cells)
    with np.errstate(over="ignore", invalid="ignore"):
        shares = xp.maximum(low - cells, cells - high) / (high / 2 - low / 2)
    return 1 + xp.where(shares > 0, shares, 0.0).max(axis=1)
