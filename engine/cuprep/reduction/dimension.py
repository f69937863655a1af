"""Choosing the number of principal components from their variances."""

import numpy as np
from scipy.special import gammaln


def by_share(squares: np.ndarray, share: float) -> int:
    """The fewest that explain more than this share of the variance."""
    explained = np.cumsum(squares)
    count = np.searchsorted(explained, share * explained[-1], side="right") + 1
    return int(min(count, len(squares))) if explained[-1] else 1


def by_evidence(squares: np.ndarray, n_rows: int) -> int:
    """Minka's choice ("Automatic choice of dimensionality for PCA", 2000, equation 30)."""
    variances, width = squares / max(squares[0], 1e-300), len(squares)
    ranks = [k for k in range(1, width) if variances[k - 1] > 1e-15]
    with np.errstate(divide="ignore"):  # tied variances
        return max(
            ranks, key=lambda k: _log_evidence(variances, k, n_rows), default=min(width - 1, 1)
        )


def _log_evidence(variances: np.ndarray, k: int, n: int) -> float:
    width, kept = len(variances), variances[:k]
    noise = max(variances[k:].mean(), 1e-15)
    n_angles = width * k - k * (k + 1) / 2
    halves = (width - np.arange(k)) / 2
    prior = (gammaln(halves) - halves * np.log(np.pi)).sum() - k * np.log(2)
    likelihood = -n / 2 * (np.log(kept).sum() + (width - k) * np.log(noise))
    modelled = np.append(kept, np.full(width - k, noise))
    i, j = np.triu_indices(k, 1, width)
    curvature = np.log(n * (variances[i] - variances[j]) * abs(1 / modelled[j] - 1 / modelled[i]))
    volume = (n_angles + k) / 2 * np.log(2 * np.pi) - curvature.sum() / 2 - k / 2 * np.log(n)
    return prior + likelihood + volume
