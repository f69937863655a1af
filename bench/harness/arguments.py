"""A name's data, made from a table of numbers so that its order, ties and repeats carry over."""

import numpy as np


def _scrambled(X: np.ndarray) -> np.ndarray:
    """A 32-bit hash of each cell's row, by which equal rows stay equal."""
    bits = np.ascontiguousarray(X, np.float32).view(np.uint32)
    odd = np.random.default_rng(0).integers(2**31, size=(2, X.shape[1]), dtype=np.uint32) * 2 + 1
    rows = (bits ^ (bits >> 15)) @ odd[0]
    return (rows ^ (rows >> 13))[:, None] * odd[1]


def with_gaps(X: np.ndarray) -> np.ndarray:
    """A tenth of the cells are missing."""
    return np.where(_scrambled(X) < 2**32 // 10, np.nan, X)


def codes(X: np.ndarray, levels: int = 10) -> np.ndarray:
    """Each column in equal-width bins, as int32."""
    low, span = X.min(axis=0), np.ptp(X, axis=0)
    return np.minimum((X - low) / span * levels, levels - 1).astype(np.int32)


def classes(X: np.ndarray, shares: tuple[float, ...] = (0.5, 0.5)) -> np.ndarray:
    """Labels in the given shares, which the first two columns tell of, with some noise."""
    first = X[:, :2].astype(np.float64)
    score = (first / first.std(axis=0)).sum(axis=1) + np.random.default_rng(0).normal(size=len(X))
    return np.searchsorted(np.quantile(score, np.cumsum(shares)[:-1]), score).astype(np.int32)
