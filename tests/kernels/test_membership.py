"""The membership op against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep_kernels.membership import memberships, pull
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from tests.reference.clustering import squared_distances
from tests.reference.cmeans import log_memberships, next_centres, objective


def check(backend, X, centres, m):
    matrix = Matrix.of(backend.put(X))
    found, shares = pull(matrix, centres, m), backend.get(memberships(matrix, centres, m))
    assert_allclose(centres + found.steps, next_centres(X, centres, m), atol=1e-9)
    assert found.objective == pytest.approx(objective(X, centres, m), rel=1e-11, abs=0)
    assert shares.dtype == X.dtype
    expected = np.exp(log_memberships(X, centres, m))
    assert_allclose(shares, expected, rtol=max(np.finfo(X.dtype).eps, 1e-11), atol=1e-37)


@pytest.mark.parametrize(("dtype", "order"), [(np.float32, "C"), (np.float64, "F")])
@pytest.mark.parametrize(
    ("n_rows", "width", "k"), [(1, 1, 1), (65, 1, 5), (200, 19, 11), (70, 75, 3)]
)
def test_shapes_and_layouts(backend, rng, dtype, order, n_rows, width, k):
    X = np.asarray(rng.normal(size=(n_rows, width)), dtype, order)
    check(backend, X, rng.normal(size=(k, width)), 2.0)


def test_a_wide_chunk_in_pieces(rng):
    X = rng.normal(size=(301, 3600))
    centres = X[:2] / 2
    steps = pull(Matrix.of(X), centres, 2.0).steps
    assert_allclose(centres + steps, next_centres(X, centres, 2.0), atol=1e-9)


@pytest.mark.parametrize("m", [1.001, 1.01, 1.5, 3.0, 10.0, 5000.0])
def test_any_fuzziness(backend, rng, m):
    check(backend, rng.normal(size=(150, 3)), rng.normal(size=(4, 3)), m)


@given(
    X=arrays(np.float64, (20, 2), elements=st.integers(-1, 1)),
    m=st.sampled_from([1.01, 2.0, 10.0, 5000.0]),
)
def test_a_row_belongs_to_the_centres_that_it_sits_on(backend, X, m):
    matrix, is_on = Matrix.of(backend.put(X)), squared_distances(X, X[:4]) == 0
    shares, sits = backend.get(memberships(matrix, X[:4], m)), is_on.any(axis=1)
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(shares[sits], is_on[sits] / is_on[sits].sum(axis=1, keepdims=True))
    assert np.isfinite(pull(matrix, X[:4], m).steps).all()


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("call", [pull, memberships])
def test_a_bad_cell_is_an_error(backend, rng, call, value):
    X = rng.normal(size=(50, 3))
    X[37, 1] = value
    with pytest.raises(NotFiniteError):
        call(Matrix.of(backend.put(X)), X[:5], 1.5)


def test_threads_change_no_bit(rng):
    X, steps = Matrix.of(rng.normal(size=(300_000, 4))), []
    for n_threads in (1, 3):
        with cuprep.config_context(n_threads=n_threads):
            steps.append(pull(X, X.data[:3], 2.0).steps)
    assert_array_equal(*steps)
