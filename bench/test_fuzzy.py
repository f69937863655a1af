import numpy as np
from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

import cuprep
from bench.harness.contenders import Work
from bench.harness.targets import Faster, Under

N_CLASSES, N_CHECKED = 8, 200


def scaled(X):
    return minmax_scale(np.asarray(X, np.float64))


def scikit_learn(X):
    return AgglomerativeClustering(N_CLASSES, linkage="single").fit_predict(scaled(X))


def scipy(X):
    return hierarchy.fcluster(hierarchy.linkage(scaled(X)), N_CLASSES, "maxclust")


def disagreement(X):
    expected = scikit_learn(X)
    return lambda labels: 1 - adjusted_rand_score(expected, labels)


def first_link_error(X):
    """A row first merges at the distance of its nearest row. Heights have a unit of their own."""
    rows = scaled(X)
    asked = np.arange(0, len(rows), len(rows) // N_CHECKED + 1)
    nearest = np.sqrt([np.partition(((rows - rows[i]) ** 2).sum(axis=1), 1)[1] for i in asked])

    def error(model):
        heights = np.empty(2 * len(rows))
        heights[model.linkage_[:, :2].astype(int)] = model.linkage_[:, 2:3]
        return np.abs(heights[asked] / heights[asked].max() - nearest / nearest.max()).max()

    return error


CLASSES = Work(
    "FuzzyClustering(n_clusters=8)",
    lambda X: cuprep.FuzzyClustering(n_clusters=N_CLASSES).fit_predict(X),
    disagreement,
    peers={"scikit-learn": scikit_learn, "SciPy": scipy},
)

BEST_CUT = Work("FuzzyClustering()", lambda X: cuprep.FuzzyClustering().fit(X), first_link_error)


def test_fuzzy_clustering(compare, tables):
    compare(CLASSES, tables.clusters(8_000, 8, N_CLASSES), Faster(2))


def test_fuzzy_clustering_widely(sweep, tables):
    sweep(CLASSES, tables.noise, 12_000, 8)


def test_fuzzy_clustering_of_many_rows(compare, tables):
    compare(BEST_CUT, tables.clusters(100_000, 8), Under(5))
