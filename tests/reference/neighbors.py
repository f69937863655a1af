"""Nearest rows, the local outlier factor and SMOTE's segments, one row at a time in float64."""

import numpy as np

TIE = 1 + 1e-12


def distances(X, row, metric="euclidean"):
    """From `row` to each row of `X`."""
    X, row = np.asarray(X, np.float64), np.asarray(row, np.float64)
    if metric == "euclidean":
        return np.sqrt(((X - row) ** 2).sum(axis=1))
    if metric == "manhattan":
        return np.abs(X - row).sum(axis=1)
    # 1 - cos is half the squared chord between the unit vectors, which does not cancel.
    half_chord = ((_unit(X) - _unit(row)) ** 2).sum(axis=1) / 2
    return np.where(X.any(axis=1) != row.any(), 1.0, half_chord)


def _unit(X):
    length = np.linalg.norm(X, axis=-1, keepdims=True)
    return X / np.where(length == 0, 1, length)


def _to_others(X, i, metric):
    found = distances(X, X[i], metric)
    found[i] = np.inf
    return found


def kneighbors(X, k, metric="euclidean"):
    """Distances and positions of each row's k nearest other rows; ties go to the earlier row."""
    X = np.asarray(X, np.float64)
    found = np.array([_to_others(X, i, metric) for i in range(len(X))])
    nearest = np.argsort(found, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(found, nearest, axis=1), nearest


def local_outlier_factor(X, k, metric="euclidean", queries=None):
    """Breunig, Kriegel, Ng and Sander (2000), where every tied row is a neighbour.

    With `queries`, the factors of those new rows.
    """
    X = np.asarray(X, np.float64)
    fitted = [_neighbourhood(_to_others(X, i, metric), k, 1) for i in range(len(X))]
    k_distance = np.array([radius for radius, _, _ in fitted])

    def density(members, found):
        return 1 / np.maximum(k_distance[members], found).mean()

    densities = np.array([density(members, found) for _, members, found in fitted])
    if queries is not None:
        fitted = [_neighbourhood(distances(X, row, metric), k, 0) for row in queries]
    return np.array([densities[m].mean() / density(m, d) if d.any() else 1.0 for _, m, d in fitted])


def _neighbourhood(found, k, itself):
    """A row's k-distance, its neighbours and their distances, from its distance to each row.

    With k or more copies, the k-distance is that of the k-th row that is not a copy, or the
    farthest. The neighbours are then the copies, or if those are at most 1% of the rows, the rest.
    """
    is_copy = found == 0
    if is_copy.sum() < k:
        radius = np.sort(found)[k - 1]
        members = found <= radius * TIE
    else:
        apart = np.sort(found[~is_copy & (found < np.inf)])[:k]
        radius = apart[-1] if len(apart) else 1.0
        is_rare = 100 * (is_copy.sum() + itself) <= len(found)
        members = ~is_copy & (found <= radius * TIE) if is_rare else is_copy
    return radius, np.flatnonzero(members), found[members]


def nearest_segment(points, X, k):
    """For each point, the closest segment from a row of `X` to one of its k nearest rows.

    Gives the distance to that segment, and how far along it the point lies, from 0 to 1.
    """
    X = np.asarray(X, np.float64)
    found = np.array([_to_others(X, i, "euclidean") for i in range(len(X))])
    start, end = np.nonzero(found <= np.sort(found, axis=1)[:, [k - 1]] * TIE)
    step = X[end] - X[start]
    squared_length = (step**2).sum(axis=1)
    squared_length[squared_length == 0] = 1

    result = np.empty((2, len(points)))
    for i, point in enumerate(np.asarray(points, np.float64)):
        offset = point - X[start]
        along = np.clip((offset * step).sum(axis=1) / squared_length, 0, 1)
        gap = np.linalg.norm(offset - along[:, None] * step, axis=1)
        result[:, i] = gap.min(), along[gap.argmin()]
    return result
