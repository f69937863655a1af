import numpy as np

import cuprep
from bench.harness.contenders import Work
from bench.harness.targets import Under
from bench.works.clustering import scaled

N_CHECKED = 200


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


BEST_CUT = Work("FuzzyClustering()", lambda X: cuprep.FuzzyClustering().fit(X), first_link_error)


def test_fuzzy_clustering_of_many_rows(compare, tables):
    compare(BEST_CUT, tables.clusters(100_000, 8), Under(5))
