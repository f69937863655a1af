import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist

import cuprep
from cuprep_kernels.spanning_tree import cpu, spanning_tree, spanning_tree_of_matrix
from cuprep_kernels.spanning_tree.search import LARGEST, PRODUCT_RATIO, SQUARES, SUM, SUM_RATIO

KINDS = {"sqeuclidean": SQUARES, "cityblock": SUM, "chebyshev": LARGEST}


@pytest.mark.parametrize("metric", KINDS)
@pytest.mark.parametrize("shape", [(1100, 3), (75, 41)])
def test_gaps_are_those_of_single_linkage(backend, rng, metric, shape):
    X = rng.normal(size=shape) + 20 * rng.integers(3, size=(shape[0], 1))
    left, right, gaps = spanning_tree(backend.put(X), KINDS[metric], relative=True)
    d = cdist(X, X, metric)
    assert_allclose(gaps, d[left, right] / d.max())
    assert_allclose(np.sort(gaps), linkage(pdist(X, metric))[:, 2] / d.max())


@pytest.mark.parametrize("kind", [*KINDS.values(), SUM_RATIO, PRODUCT_RATIO])
def test_a_wide_table_gets_the_tree_that_a_walk_finds(rng, monkeypatch, kind):
    X = rng.integers(3, size=(90, 40)) / 10
    X[7], X[60:] = 0, X[:30]
    of_matrix = spanning_tree(X, kind)
    monkeypatch.setattr(cpu, "all_gaps", lambda *_: None)
    assert_array_equal(of_matrix, spanning_tree(X, kind))


def test_the_matrix_of_gaps_keeps_to_the_memory_limit(rng):
    X = rng.normal(size=(400, 50))
    assert cpu.all_gaps(X, SQUARES).nbytes > 2**20
    with cuprep.config_context(memory_limit=2**20):
        assert cpu.all_gaps(X, SQUARES) is None


def test_ties_give_one_tree_from_rows_and_from_their_matrix(backend, rng):
    X = rng.permutation(np.unique(rng.integers(12, size=(900, 3)), axis=0)).astype(float)
    of_rows = spanning_tree(backend.put(X), SUM)
    of_matrix = spanning_tree_of_matrix(backend.put(-cdist(X, X, "cityblock")))
    assert_array_equal(of_rows, of_matrix)
