"""Choosing the number of principal components from their variances."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from scipy.special import gammaln

Chooser = Callable[[np.ndarray], int]


def count(wanted: float | str | None, n_rows: int, n_columns: int) -> int | Chooser:
    """Return how many components are kept, or a function of their variances that says so."""
    if wanted is None:
        return min(n_rows, n_columns)
    if isinstance(wanted, str):
        if n_rows < n_columns:
            raise ValueError("n_components='mle' needs at least as many rows as columns")
        return lambda squares: by_evidence(squares, n_rows)
    if not isinstance(wanted, Integral):
        return lambda squares: by_share(squares, wanted)
    if int(wanted) > min(n_rows, n_columns):
        raise ValueError(
            f"n_components={wanted} is more than a table of {n_rows:,} rows and "
            f"{n_columns:,} columns has (n_samples={n_rows}, n_features={n_columns})"
        )
    return int(wanted)


def least_rows(wanted: float | str | None, n_columns: int) -> int:
    """Return the fewest rows that `count` takes. It is 0 where no number of them would do."""
    if isinstance(wanted, Integral):
        return max(int(wanted), 2) if int(wanted) <= n_columns else 0
    return max(n_columns, 2) if wanted == "mle" else 2


def by_share(squares: np.ndarray, share: float) -> int:
    """Return the fewest components that explain more than this share of the variance."""
    explained = np.cumsum(squares)
    n_kept = np.searchsorted(explained, share * explained[-1], side="right") + 1
    return int(min(n_kept, len(squares))) if explained[-1] else 1


def by_evidence(squares: np.ndarray, n_rows: int) -> int:
    """Return Minka's choice ("Automatic choice of dimensionality for PCA", 2000, equation 30)."""
    variances, width = squares / max(squares[0], 1e-300), len(squares)
    ranks = [k for k in range(1, width) if variances[k - 1] > 1e-15]
    with np.errstate(divide="ignore"):  # tied variances
        return max(
            ranks, key=lambda k: _log_evidence(variances, k, n_rows), default=min(width - 1, 1)
        )


def _log_evidence(variances: np.ndarray, k: int, n: int) -> float:
    width, kept = len(variances), variances[:k]
    noise = max(variances[k:].sum() / (width - k), 1e-15)
    n_angles = width * k - k * (k + 1) / 2
    halves = (width - np.arange(k)) / 2
    prior = (gammaln(halves) - halves * np.log(np.pi)).sum() - k * np.log(2)
    likelihood = -n / 2 * (np.log(kept).sum() + (width - k) * np.log(noise))
    precisions = 1 / np.concatenate([kept, np.full(width - k, noise)])
    pairs = (kept[:, None] - variances) * abs(precisions - precisions[:k, None])
    curvature = np.log(n * pairs[np.arange(k)[:, None] < np.arange(width)])
    volume = (n_angles + k) / 2 * np.log(2 * np.pi) - curvature.sum() / 2 - k / 2 * np.log(n)
    return prior + likelihood + volume
