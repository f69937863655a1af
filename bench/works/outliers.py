from functools import cache

import numpy as np
from sklearn import neighbors

import cuprep
from bench.harness.arrays import namespace, to_host
from bench.harness.contenders import Work
from bench.harness.libraries import sklearnex_neighbors
from bench.harness.references import BruteSearch
from bench.harness.subjects import Subject

K = 20
GREATEST_FACTOR = 2
ROWS = 5000


def outlier_factor(X):
    """A function that gives a row's LOF (Breunig et al., 2000), with ties and repeats."""
    xp = namespace(X)
    if xp is np:
        whole_rows = np.ascontiguousarray(X + 0).view(f"V{X.itemsize * X.shape[1]}")[:, 0]
        _, firsts, places, copies = np.unique(whole_rows, True, True, True)
        X = X[firsts]
    else:  # CuPy's unique is too slow, so tables on the device must have distinct rows
        places, copies = np.arange(len(X)), np.ones(len(X), int)
    search = BruteSearch(X)

    @cache
    def neighbourhood(place):
        distances, last = search.distances(search.rows[place]), min(K, len(X) - 1)
        near = xp.flatnonzero(distances <= xp.partition(distances, last)[last] * (1 + 1e-12))
        near = near[xp.argsort(distances[near])]
        near, distances = to_host(near), to_host(distances[near])
        weights = copies[near] - (near == place)
        if copies[place] > K:
            weights[near == place] = 0
        radius = distances[min(np.searchsorted(weights.cumsum(), K), len(near) - 1)]
        if copies[place] > max(K, len(places) / 100):
            return [place], np.array([radius]), np.ones(1)
        inside = distances <= radius * (1 + 1e-12)
        return near[inside].tolist(), distances[inside], weights[inside]

    def density(place):
        near, distances, weights = neighbourhood(place)
        radii = [neighbourhood(other)[1][-1] for other in near]
        return 1 / np.average(np.maximum(distances, radii), weights=weights)

    def factor(row):
        near, _, weights = neighbourhood(place := int(places[row]))
        return np.average([density(other) for other in near], weights=weights) / density(place)

    return factor


def lof_reference(X):
    """Four rows are checked: each score rests on some 400 neighbour lists."""
    rows = [0, 1, len(X) // 2 + 1, len(X) - 1]
    expected = list(map(outlier_factor(X), rows))
    return lambda found: np.abs(-to_host(found)[rows] / expected - 1).max()


def lof_from(module, **options):
    return lambda X: module.LocalOutlierFactor(K, **options).fit(X).negative_outlier_factor_


def scikit_learn_lof(X):
    """On all cores, unless starting them would take longer than the work."""
    return lof_from(neighbors, n_jobs=-1 if len(X) > 5000 else None)(X)


LOF = Work(
    "LocalOutlierFactor",
    lof_from(cuprep),
    lof_reference,
    peers={"scikit-learn": scikit_learn_lof, "sklearnex": lof_from(sklearnex_neighbors)},
)


def in_quartile_ranges(X):
    low, middle, high = np.quantile(X, [0.25, 0.5, 0.75], axis=0)
    return ((X - middle) / (high - low)).astype(X.dtype)


def removal_by(lof):
    def call(X):
        X = np.asarray(X)
        return X[lof(in_quartile_ranges(X)) >= -GREATEST_FACTOR]

    return call


def without_outliers(X):
    remover = cuprep.OutlierRemover(threshold=GREATEST_FACTOR)
    return remover.fit_resample(X)[0], remover.sample_indices_


def removal_reference(X):
    """The number judged wrongly, of the farthest row, the first to stay and the first to go."""
    scaled = in_quartile_ranges(X)
    factor, farthest = outlier_factor(scaled), np.abs(scaled).max(axis=1).argmax()

    def error(found):
        stayed, kept = found
        rows = [farthest, kept[0], *np.setdiff1d(np.arange(len(X)), kept)[:1]]
        wrong = sum((factor(row) <= GREATEST_FACTOR) != (row in kept) for row in rows)
        return wrong + (not np.array_equal(stayed, X[kept]))

    return error


OUTLIER_REMOVER = Work(
    "OutlierRemover",
    without_outliers,
    removal_reference,
    peers={name: removal_by(lof) for name, lof in LOF.peers.items()},
    tolerance=0,
)

SUBJECTS = [
    Subject("LocalOutlierFactor", LOF, rows=ROWS, namesake="scikit-learn", searches=True),
    Subject("OutlierRemover", OUTLIER_REMOVER, rows=ROWS, searches=True),
]
