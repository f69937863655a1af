"""Plain float64 computations that answers are checked against, on NumPy or CuPy arrays."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from bench.harness.arrays import blocks, namespace, to_host


def mean_and_covariance(X: Any) -> tuple[np.ndarray, np.ndarray]:
    xp, n = namespace(X), len(X)
    origin = X[0].astype(np.float64)
    sums, products = 0, 0
    for block in blocks(X):
        shifted = block - origin
        sums, products = sums + xp.ones(len(block)) @ shifted, products + shifted.T @ shifted
    shift = to_host(sums) / n
    return to_host(origin) + shift, (to_host(products) - n * np.outer(shift, shift)) / (n - 1)


def covariance_error(found: Any, expected: np.ndarray) -> float:
    """The largest difference, in units of the two columns' deviations."""
    deviations = np.sqrt(expected.diagonal())
    return np.max(np.abs(to_host(found) - expected) / np.outer(deviations, deviations))


class BruteSearch:
    """Finds neighbours by measuring every row."""

    def __init__(self, X: Any) -> None:
        self._xp, self.rows = namespace(X), X.astype(np.float64)

    def distances(self, point: Any) -> Any:
        if self._xp is np:
            return cdist(point[None], self.rows)[0]
        # CuPy sums along short rows far faster as a product.
        return self._xp.sqrt(self._xp.square(self.rows - point) @ self._xp.ones(len(point)))

    def nearest(self, point: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions and distances of the nearest rows, closest first."""
        distances = self.distances(point)
        count = min(count, len(distances))
        positions = self._xp.argpartition(distances, count - 1)[:count]
        positions, distances = to_host(positions), to_host(distances[positions])
        order = np.argsort(distances)
        return positions[order], distances[order]
