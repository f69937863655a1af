import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist

from cuprep_kernels.spanning_tree import spanning_tree, spanning_tree_of_matrix
from cuprep_kernels.spanning_tree.walk import LARGEST, SQUARES, SUM

KINDS = {"sqeuclidean": SQUARES, "cityblock": SUM, "chebyshev": LARGEST}


@pytest.mark.parametrize("metric", KINDS)
@pytest.mark.parametrize("shape", [(1100, 3), (75, 41)])
def test_gaps_are_those_of_single_linkage(backend, rng, metric, shape):
    X = rng.normal(size=shape) + 20 * rng.integers(3, size=(shape[0], 1))
    left, right, gaps = spanning_tree(backend.put(X), KINDS[metric], relative=True)
    d = cdist(X, X, metric)
    assert_allclose(gaps, d[left, right] / d.max())
    assert_allclose(np.sort(gaps), linkage(pdist(X, metric))[:, 2] / d.max())


def test_ties_give_one_tree_from_rows_and_from_their_matrix(backend, rng):
    X = rng.permutation(np.unique(rng.integers(12, size=(900, 3)), axis=0)).astype(float)
    of_rows = spanning_tree(backend.put(X), SUM)
    of_matrix = spanning_tree_of_matrix(backend.put(-cdist(X, X, "cityblock")))
    assert_array_equal(of_rows, of_matrix)
