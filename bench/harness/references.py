"""Plain float64 computations that answers are checked against, on NumPy or CuPy arrays."""

import functools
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


def outlier_factors(X: Any, rows: np.ndarray, k: int) -> np.ndarray:
    """LOF of some rows (Breunig et al., 2000). Rows may repeat, but distances must not tie."""
    if namespace(X) is np:
        X, places, copies = np.unique(X, axis=0, return_inverse=True, return_counts=True)
        rows = places[rows]
    else:  # CuPy's unique is too slow, so tables on the device must have distinct rows
        copies = np.ones(len(X), int)
    search = BruteSearch(X)

    @functools.cache
    def neighbourhood(place: int) -> tuple[list[int], np.ndarray, np.ndarray]:
        places, distances = search.nearest(search.rows[place], k + 1)
        weights = copies[places] - (places == place)
        size = k + 1 if copies[place] > k else np.searchsorted(weights.cumsum(), k) + 1
        return places[:size].tolist(), distances[:size], weights[:size]

    def density(place: int) -> float:
        places, distances, weights = neighbourhood(place)
        k_distances = [neighbourhood(other)[1][-1] for other in places]
        return 1 / np.average(np.maximum(distances, k_distances), weights=weights)

    def factor(place: int) -> float:
        places, _, weights = neighbourhood(place)
        return np.average([density(other) for other in places], weights=weights) / density(place)

    return np.array([factor(place) for place in rows.tolist()])


def distance_to_a_segment(search: BruteSearch, point: Any, k: int) -> float:
    """How far the point lies from the segments that join rows to their k nearest neighbours."""
    rows, xp = search.rows, namespace(search.rows)
    best = np.inf
    for start in search.nearest(point, 32)[0].tolist():
        spans, offset = rows - rows[start], point - rows[start]
        along = xp.clip(spans @ offset / xp.maximum((spans * spans).sum(axis=1), 1e-300), 0, 1)
        gaps = xp.linalg.norm(spans * along[:, None] - offset, axis=1)
        end = int(gaps.argmin())
        if any(a in search.nearest(rows[b], k + 1)[0] for a, b in [(start, end), (end, start)]):
            best = min(best, float(gaps[end]))
        if best < 1e-6:
            break
    return best
