from functools import partial

from sklearn import cluster

import cuprep
from bench.harness.contenders import Work
from bench.harness.targets import Faster
from bench.works.clustering import looseness

N_CENTRES, N_ROUNDS = 64, 20


def in_rounds(library, X):
    return library.KMeans(N_CENTRES, init=X[:N_CENTRES], max_iter=N_ROUNDS, tol=0).fit(X)


def test_kmeans(compare, tables):
    theirs = partial(in_rounds, cluster)
    work = Work(
        "KMeans(64), 20 rounds",
        partial(in_rounds, cuprep),
        looseness(theirs),
        peers={"scikit-learn": theirs},
        tolerance=1e-3,  # the peer's float32 sums send it down a slightly different path
    )
    compare(work, tables.noise(1_000_000, 32), Faster(2, "scikit-learn"))
