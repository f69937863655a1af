import importlib
import math
import warnings
from functools import partial

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

import cuprep
from bench.harness.arrays import blocks
from bench.harness.contenders import Work
from bench.harness.subjects import Subject

N_CLUSTERS, N_ROUNDS, N_FUZZY_ROUNDS = 8, 20, 10


def centres(model):
    points = model.weights_ if hasattr(model, "weights_") else model.cluster_centers_
    return points.astype(np.float64)


def inertia(model, X):
    points, total = centres(model), 0
    for block in blocks(X, 2**16):
        rows = block.astype(np.float64)
        scores = (points**2).sum(axis=1, keepdims=True) - 2 * points @ rows.T
        total += scores.min(axis=0).sum() + np.vdot(rows, rows)
    return total


def looseness(peer):
    """By what share an answer's inertia exceeds a peer's. Labels must be the nearest centres."""

    def reference(X):
        expected, sample = inertia(peer(X), X), slice(None, None, len(X) // 1000 + 1)

        def error(model):
            distances = cdist(X[sample], centres(model))
            own = np.take_along_axis(distances, model.labels_[sample, None], axis=1)[:, 0]
            if not np.allclose(own, distances.min(axis=1), rtol=1e-4):
                return math.inf
            return max(inertia(model, X) / expected - 1, 0)

        return error

    return reference


def kmeans(module, X):
    """The rounds are capped: on a table with no clusters, their number is a matter of luck."""
    kind = importlib.import_module(module).KMeans
    return kind(N_CLUSTERS, max_iter=N_ROUNDS, random_state=0).fit(X)


def online_kmeans(X):
    return cluster.MiniBatchKMeans(N_CLUSTERS, random_state=0).fit(X)


KMEANS = Work(
    "KMeans",
    partial(kmeans, "cuprep"),
    looseness(partial(kmeans, "sklearn.cluster")),
    peers={
        "scikit-learn": partial(kmeans, "sklearn.cluster"),
        "sklearnex": partial(kmeans, "sklearnex.cluster"),
    },
    tolerance=0.1,  # other starts lead to another local minimum
)
KOHONEN = Work(
    "KohonenNetwork",
    lambda X: cuprep.KohonenNetwork(N_CLUSTERS, random_state=0).fit(X),
    looseness(online_kmeans),
    peers={"scikit-learn MiniBatchKMeans": online_kmeans},
    tolerance=KMEANS.tolerance,
)


def cmeans(X):
    """From the same starts as its peer, for as many rounds."""
    starts = np.asarray(X[:N_CLUSTERS])
    model = cuprep.FuzzyCMeans(N_CLUSTERS, init=starts, max_iter=N_FUZZY_ROUNDS, tol=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X).membership_


def numpy_cmeans(X):
    """The textbook's rounds on whole arrays, with distances from a matrix product."""
    rows = np.asarray(X, np.float64)
    norms = np.einsum("ij,ij->i", rows, rows)

    def memberships(points):
        shares = -2 * points @ rows.T
        shares += norms
        shares += (points**2).sum(axis=1, keepdims=True)
        np.reciprocal(shares.clip(1e-30, out=shares), out=shares)
        shares /= shares.sum(axis=0)
        return shares

    shares = memberships(rows[:N_CLUSTERS])
    for _ in range(N_FUZZY_ROUNDS):
        weights = np.square(shares, out=shares)
        shares = memberships(weights @ rows / weights.sum(axis=1, keepdims=True))
    return shares.T


def membership_error(X):
    expected = numpy_cmeans(X)
    return lambda found: np.abs(found - expected).max()


CMEANS = Work("FuzzyCMeans", cmeans, membership_error, {"NumPy": numpy_cmeans})


def scaled(X):
    return minmax_scale(np.asarray(X, np.float64))


def scikit_learn_classes(X):
    return cluster.AgglomerativeClustering(N_CLUSTERS, linkage="single").fit_predict(scaled(X))


def scipy_classes(X):
    """Heights are rounded so that the cut splits no tie."""
    return hierarchy.fcluster(hierarchy.linkage(scaled(X)).round(9), N_CLUSTERS, "maxclust")


def disagreement(X):
    expected = scipy_classes(X)
    return lambda labels: 1 - adjusted_rand_score(expected, labels)


CLASSES = Work(
    "FuzzyClustering",
    lambda X: cuprep.FuzzyClustering(n_clusters=N_CLUSTERS).fit_predict(X),
    disagreement,
    peers={"scikit-learn": scikit_learn_classes, "SciPy": scipy_classes},
)

SUBJECTS = [
    Subject(KMEANS.name, KMEANS, namesake="scikit-learn"),
    Subject(KOHONEN.name, KOHONEN),
    Subject(CMEANS.name, CMEANS),
    Subject(CLASSES.name, CLASSES, rows=1000, searches=True),
]
