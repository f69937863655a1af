from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from sklearn import neighbors
from sklearn.metrics import pairwise_distances

import cuprep
from bench.harness.contenders import Work
from bench.harness.targets import Faster
from bench.works.balancing import SMOTE
from bench.works.neighbors import SAMPLERS, K

N_QUERIES = 3000


def documents(tables, rows, n_words=50_000, length=60):
    """Weights of words, of which a few are in most rows and most are rare."""
    weights, y = tables.imbalanced(rows, length)
    words = (20 * np.random.default_rng(0).pareto(0.5, weights.size) % n_words).astype(np.int32)
    cells = np.arange(len(y)).repeat(length), words
    return scipy.sparse.csr_matrix((abs(weights).ravel(), cells), (len(y), n_words)), y


def search(metric, method, **options):
    """The answer is a graph of distances. Some of its rows are checked against all distances."""

    def call(module, X):
        fitted = module.NearestNeighbors(metric=metric, **options).fit(X)
        return getattr(fitted, method)(X[:N_QUERIES], mode="distance")

    def reference(X):
        true = np.sort(pairwise_distances(X[:9].astype(float), X.astype(float), metric))
        lists = [row[row <= options["radius"]] if "radius" in options else row[:K] for row in true]

        def error(graph):
            found = np.concatenate([np.sort(graph[[i]].data) for i in range(9)])
            return np.abs(found - np.concatenate(lists)).max()

        return error

    peers = {"scikit-learn": partial(call, neighbors)}
    return Work(f"NearestNeighbors.{method}", partial(call, cuprep), reference, peers)


@pytest.mark.parametrize("work", SAMPLERS, ids=lambda work: work.name)
def test_cleaning_by_neighbours(compare, tables, work):
    compare(work, tables.imbalanced(30_000, 16), Faster(3, "imbalanced-learn"), note="5% minority")


def test_embeddings(compare, tables):
    work = search("cosine", "kneighbors_graph", n_neighbors=K)
    compare(work, tables.noise(60_000, 384), note="cosine, 3,000 queries")


def test_radius(compare, tables):
    work = search("euclidean", "radius_neighbors_graph", radius=0.1)
    compare(work, tables.noise(500_000, 3), note="3,000 queries")


def test_sparse_search(compare, tables):
    work = search("cosine", "kneighbors_graph", n_neighbors=K)
    compare(work, documents(tables, 50_000)[0], note="sparse, cosine, 3,000 queries")


def test_sparse_smote(compare, tables):
    def reference(X, y):
        """On a fixed few of the columns, each new cell lies within the minority's range."""
        minority = X[y == 1][:, :500].toarray()

        def error(found):
            new = found[0][len(y) :: 50, :500].toarray()
            is_level = 2 * found[1].sum() == found[0].shape[0]
            return 1 - is_level * ((new >= minority.min(0)) & (new <= minority.max(0))).mean()

        return error

    peers = {"imbalanced-learn": SMOTE.peers["imbalanced-learn"]}
    work = replace(SMOTE, reference=reference, peers=peers)
    compare(work, documents(tables, 100_000), Faster(3), note="sparse, 5% minority")
