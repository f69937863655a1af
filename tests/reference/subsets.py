"""Subset scores from their definitions, and tables on which greedy search goes wrong."""

from itertools import combinations

import numpy as np


def scatters(X, y):
    """The residual and the total scatter. Floats are a quantity, and anything else classes."""
    X = X - X.mean(axis=0)
    design = np.c_[np.ones(len(y)), y] if y.dtype.kind == "f" else y[:, None] == np.unique(y)
    residuals = X - design @ np.linalg.lstsq(design * 1.0, X)[0]
    return residuals.T @ residuals, X.T @ X


def lambdas(X, y, subsets):
    """Wilks' lambda, which for a quantity is 1 - R^2."""
    subsets = np.array(subsets)
    within, total = (m[subsets[:, :, None], subsets[:, None]] for m in scatters(X, y))
    return np.linalg.det(within) / np.linalg.det(total)


def best_of(X, y, subsets):
    return sorted(subsets[lambdas(X, y, subsets).argmin()])


def exhaustive(X, y, k):
    return best_of(X, y, list(combinations(range(X.shape[1]), k)))


def forward(X, y, k):
    kept = []
    while len(kept) < k:
        kept = best_of(X, y, [[*kept, j] for j in range(X.shape[1]) if j not in kept])
    return kept


def backward(X, y, k):
    kept = list(range(X.shape[1]))
    while len(kept) > k:
        kept = best_of(X, y, list(combinations(kept, len(kept) - 1)))
    return kept


def suppressors(rng, X):
    """Two pairs whose differences are the signal, and four columns that hint at it."""
    parts = rng.normal(size=(len(X), 2))
    X[:, 2:4] = 10 * X[:, :2] - parts
    X[:, :2] *= 10
    X[:, 4:8] = parts.sum(axis=1, keepdims=True) + 2 * X[:, 4:8]
    return parts.sum(axis=1)


def decoys(rng, X):
    """Six columns that each come close to the sum of four."""
    signal = X[:, :4].sum(axis=1)
    X[:, 4:10] += signal[:, None]
    return signal


def pair_beside_two(rng, X):
    """Two plain terms and a pair, with decoys for the whole."""
    part = X[:, 3].copy()
    X[:, 2] *= 10
    X[:, 3] = X[:, 2] - part
    signal = X[:, 0] + X[:, 1] + part
    X[:, 4:8] = signal[:, None] + 1.5 * X[:, 4:8]
    return signal


def totals(rng, X):
    """Four totals of four parts each, and decoys. Backward search drops totals for their parts."""
    parts = X[:, 4:20].reshape(len(X), 4, 4).sum(axis=2) / 2
    X[:, :4] = parts + 0.05 * X[:, :4]
    X[:, 20:24] += parts.sum(axis=1, keepdims=True)
    return parts.sum(axis=1)


def factors(rng, X):
    """All columns are mixtures of six factors, so many sets of four come close."""
    X[:] = rng.normal(size=(len(X), 6)) @ rng.normal(size=(6, 40)) + 0.1 * X
    return X[:, :4] @ rng.normal(size=4)


def bands(rng, X):
    """A smooth spectrum, in which the signal is a contrast of four bands."""
    places = np.arange(40)
    X[:] = X @ np.exp(-(((places[:, None] - places) / 4) ** 2)) + 0.01 * rng.normal(size=X.shape)
    return X[:, [12, 15, 19, 22]] @ [1, -1, 1, -1]


def trap(build, n_classes, seed=0, n_rows=1000):
    """40 columns in a random order. With no classes, `y` is a quantity."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 40))
    y = build(rng, X) + 0.2 * rng.normal(size=n_rows)
    if n_classes:
        y = np.quantile(y, np.arange(1, n_classes) / n_classes).searchsorted(y)
    return X[:, rng.permutation(40)], y
