"""Fuzzy similarities and their closure, as textbooks write them."""

import numpy as np
from scipy.spatial.distance import cdist

DISTANCES = {"euclidean": "euclidean", "manhattan": "cityblock", "chebyshev": "chebyshev"}
RATIOS = {
    "max_min": np.maximum,
    "arithmetic_min": lambda a, b: (a + b) / 2,
    "geometric_min": lambda a, b: np.sqrt(a * b),
}
NAMES = [*DISTANCES, "cosine", "correlation", *RATIOS]


def similarities(X, name):
    a, b = X[:, None], X[None]
    if name in DISTANCES:
        d = cdist(X, X, DISTANCES[name])
        return 1 - d / (d.max() or 1)
    if name in RATIOS:
        bottom = RATIOS[name](a, b).sum(axis=2)
        S = np.minimum(a, b).sum(axis=2) / np.where(bottom > 0, bottom, 1)
    else:
        flat = np.ptp(X, axis=1) == 0 if name == "correlation" else ~X.any(axis=1)
        S = np.where(flat[:, None] | flat, 0.5, 1 - cdist(X, X, name) / 2)
        S[np.ix_(flat, flat)] = 1
    return np.where((a == b).all(axis=2), 1, S)


def closure(S):
    for k in range(len(S)):
        S = np.maximum(S, np.minimum(S[:, k, None], S[k]))
    return S
