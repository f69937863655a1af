import warnings

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning

import cuprep
from bench.harness.contenders import Work
from bench.harness.targets import Faster

N_CENTRES, N_ROUNDS, N_UNITS = 64, 20, 16
N_FUZZY, N_FUZZY_ROUNDS = 8, 10


def in_rounds(kind, X):
    starts = np.asarray(X[:N_CENTRES])
    return kind(N_CENTRES, init=starts, max_iter=N_ROUNDS, tol=0).fit(X)


def centres(model):
    return model.weights_ if hasattr(model, "weights_") else model.cluster_centers_


def looseness(peer):
    """By what share an answer's inertia exceeds that of a peer's, on a sample of the rows."""

    def reference(X):
        rows = X[:: len(X) // 50_000 + 1].astype(np.float64)

        def inertia(model):
            points = centres(model).astype(np.float64)
            scores = (points**2).sum(axis=1) - 2 * rows @ points.T
            return scores.min(axis=1).sum() + (rows**2).sum()

        expected = inertia(peer(X))
        return lambda model: max(inertia(model) / expected - 1, 0)

    return reference


def their_kmeans(X):
    return in_rounds(cluster.KMeans, X)


def their_online_kmeans(X):
    return cluster.MiniBatchKMeans(N_UNITS, random_state=0).fit(X)


def our_cmeans(X):
    starts = X[:N_FUZZY]
    model = cuprep.FuzzyCMeans(N_FUZZY, init=starts, max_iter=N_FUZZY_ROUNDS, tol=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X).membership_


def plain_cmeans(X):
    """The textbook's rounds on whole arrays, as scikit-fuzzy has them."""
    rows = np.asarray(X, np.float64)

    def memberships(points):
        shares = np.fmax(cdist(points, rows), np.finfo(float).eps) ** -2.0
        return shares / shares.sum(axis=0)

    shares = memberships(rows[:N_FUZZY])
    for _ in range(N_FUZZY_ROUNDS):
        weights = shares**2
        shares = memberships(weights @ rows / weights.sum(axis=1, keepdims=True))
    return shares.T


def membership_error(X):
    expected = plain_cmeans(X)
    return lambda found: np.abs(found - expected).max()


CMEANS = Work("FuzzyCMeans(8), 10 rounds", our_cmeans, membership_error, {"NumPy": plain_cmeans})

KMEANS = Work(
    "KMeans(64), 20 rounds",
    lambda X: in_rounds(cuprep.KMeans, X),
    looseness(their_kmeans),
    peers={"scikit-learn": their_kmeans},
    tolerance=1e-3,  # the peer's float32 sums send it down a slightly different path
)

KOHONEN = Work(
    "KohonenNetwork(16)",
    lambda X: cuprep.KohonenNetwork(N_UNITS, random_state=0).fit(X),
    looseness(their_online_kmeans),
    peers={"scikit-learn MiniBatchKMeans": their_online_kmeans},
    tolerance=1e-2,
)


def test_kmeans(compare, tables):
    compare(KMEANS, tables.noise(1_000_000, 32), Faster(2, "scikit-learn"))


def test_kmeans_widely(sweep, tables):
    sweep(KMEANS, tables.noise, 1_000_000, 32)


def test_fuzzy_cmeans(compare, tables):
    compare(CMEANS, tables.clusters(500_000, 16, N_FUZZY), Faster(2))


def test_fuzzy_cmeans_widely(sweep, tables):
    sweep(CMEANS, tables.noise, 200_000, 16)


def test_kohonen_network(compare, tables):
    compare(KOHONEN, tables.measurements(1_000_000, 32), Faster(2))
