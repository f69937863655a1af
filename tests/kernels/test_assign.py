"""The assignment op against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep_kernels.assign import assign, distances, require_finite
from cuprep_kernels.assign import nearest as label
from cuprep_kernels.assign import squared_distances as all_squares
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from tests.reference.clustering import nearest, squared_distances

each_type = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def measure(X, centres):
    squares, overflowed = all_squares(X, centres)
    require_finite(overflowed)
    return squares


def check(backend, X, centres):
    matrix, expected = Matrix.of(backend.put(X)), squared_distances(X, centres)
    found, labels = assign(matrix, centres), nearest(X, centres)
    assert_array_equal(backend.get(found.labels), labels)
    assert_allclose(backend.get(found.squares), expected.min(axis=1), rtol=1e-12)
    assert found.inertia == pytest.approx(expected.min(axis=1).sum(), rel=1e-12)
    assert_array_equal(found.counts, np.bincount(labels, minlength=len(centres)))
    for c, anchor in enumerate(found.anchors):
        terms = X[labels == c] - anchor
        assert (abs(found.sums[c] - terms.sum(axis=0)) <= 1e-12 * abs(terms).sum(axis=0)).all()
    assert_array_equal(backend.get(label(matrix, centres)), labels)
    assert_allclose(backend.get(measure(matrix, centres)), expected.T, rtol=1e-12)
    rtol = 4 * np.finfo(X.dtype).eps
    assert_allclose(backend.get(distances(matrix, centres)), np.sqrt(expected), rtol=rtol)


@each_type
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("n_rows", "width", "k"),
    [(1, 1, 1), (33, 1, 5), (129, 3, 2), (200, 17, 17), (131, 32, 64), (70, 70, 35), (49, 531, 3)],
)
def test_shapes_and_layouts(backend, rng, dtype, order, n_rows, width, k):
    X = np.asarray(rng.normal(size=(n_rows, width)), dtype, order)
    check(backend, X, rng.normal(size=(k, width)))


@pytest.mark.parametrize("order", "CF")
def test_a_wide_chunk_in_pieces(rng, order):
    X = np.asarray(rng.normal(size=(301, 3600)), np.float32, order)
    centres, results = X[0] + 1e-4 * rng.normal(size=(3, 3600)), []
    for n_threads in (1, 3):
        with cuprep.config_context(n_threads=n_threads):
            results.append(assign(Matrix.of(X), centres))
    assert_array_equal(results[0].sums, results[1].sums)
    assert_array_equal(results[1].labels, nearest(X, centres))
    assert_allclose(results[1].sums.sum(axis=0), (X - results[1].anchors[results[1].labels]).sum(0))
    assert_allclose(distances(Matrix.of(X), centres) ** 2, squared_distances(X, centres), rtol=1e-6)


@each_type
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (1e-30, 0), (1e30, 0), (1e-3, -1e3)])
def test_any_scale_and_offset(backend, rng, dtype, scale, offset):
    X = (rng.normal(size=(300, 6)) * scale + offset).astype(dtype)
    check(backend, X, rng.normal(size=(9, 6)) * scale + offset)


@each_type
@pytest.mark.parametrize("far", [1e5, 1e12, -1e37])
def test_tight_clusters_far_apart(backend, rng, dtype, far):
    X = rng.normal(size=(300, 5)).astype(dtype)
    X[::3, 0] = far
    check(backend, X, X[:12].astype(np.float64))


def test_rows_far_beyond_the_centres(backend, rng):
    X = (rng.normal(size=(100, 1)) * 1e-25).astype(np.float32)
    X[:2, 0] = -1e30, -3e38
    check(backend, X, np.array([[-2e-25], [0], [1e-25]]))


def test_near_ties_are_settled_in_float64(backend, rng):
    centres = rng.normal(size=(2, 20))
    X = centres.mean(axis=0) + rng.normal(size=(200, 20)) * 1e-10
    check(backend, X, np.vstack([centres, centres + 30]))


@given(
    X=arrays(np.float32, (40, 3), elements=st.integers(-3, 3)),
    centres=arrays(np.float64, (6, 3), elements=st.integers(-3, 3)),
)
def test_ties_go_to_the_lower_centre(backend, X, centres):
    check(backend, X, centres)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e200])
@pytest.mark.parametrize("call", [assign, label, distances, measure])
def test_a_bad_cell_is_an_error(backend, rng, call, value):
    X = rng.normal(size=(50, 3))
    X[37, 1] = value
    with pytest.raises(NotFiniteError):
        call(Matrix.of(backend.put(X)), X[:5])


@each_type
@pytest.mark.parametrize("order", "CF")
def test_cells_beside_the_table_are_not_part_of_it(rng, dtype, order):
    for n_rows, width in [(15, 2), (32, 15), (47, 64), (64, 65), (33, 129), (17, 1030)]:
        cells = np.full(n_rows * width + 64, np.nan, dtype)
        X = cells[32:-32].reshape((n_rows, width), order=order)
        X[...] = rng.normal(size=X.shape)
        centres = rng.normal(size=(5, width))
        assert_array_equal(label(Matrix.of(X), centres), nearest(X, centres))
        assert_allclose(measure(Matrix.of(X), centres).T, squared_distances(X, centres), rtol=1e-12)
        X[-1, -1] = np.inf
        with pytest.raises(NotFiniteError):
            label(Matrix.of(X), centres)


def test_threads_change_no_bit(rng):
    X = Matrix.of(rng.normal(size=(300_000, 4)))
    results = []
    for n_threads in (1, 3):
        with cuprep.config_context(n_threads=n_threads):
            results.append(assign(X, X.data[:7]))
    assert_array_equal(results[0].sums, results[1].sums)
    assert_array_equal(results[0].labels, nearest(X.data, X.data[:7]))
    assert results[0].inertia == results[1].inertia


@each_type
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 3), (1, 1e6), (1e-30, 0), (1e30, 0)])
def test_many_centres_at_any_scale_with_near_ties(backend, rng, dtype, scale, offset):
    """A GPU scores these by a matrix product, of the rows as they lie or of a centred copy."""
    centres = rng.normal(size=(40, 6))
    between = centres[rng.integers(40, size=(2, 150))].mean(axis=0)
    X = np.vstack([between + rng.normal(size=between.shape) * 1e-7, rng.normal(size=(50, 6))])
    check(backend, (X * scale + offset).astype(dtype), centres * scale + offset)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_a_bad_cell_is_an_error_among_many_centres(backend, rng, value):
    X = rng.normal(size=(50, 3))
    X[37, 1] = value
    with pytest.raises(NotFiniteError):
        assign(Matrix.of(backend.put(X)), X[:20])


def test_tiles_of_products_keep_to_the_memory_limit(virtual_gpu, rng):
    X, centres = rng.normal(size=(2100, 4)).astype(np.float32), rng.normal(size=(100, 4))
    matrix = Matrix.of(virtual_gpu.put(X))
    heap = virtual_gpu.limit_memory(2**30)
    with cuprep.config_context(memory_limit=100_000):
        found = assign(matrix, centres)
    assert heap.peak < 100_000  # all the scores take 840,000 bytes
    assert_array_equal(virtual_gpu.get(found.labels), nearest(X, centres))


def test_labels_that_share_a_bucket_are_summed_apart(virtual_gpu, rng):
    X = rng.permutation(np.tile(np.arange(2100, dtype=np.float32), 2))[:, None]
    found = assign(Matrix.of(virtual_gpu.put(X)), np.arange(2100.0)[:, None] + 0.25)
    assert_array_equal(found.counts, 2)
    assert_array_equal(found.sums, -0.5)


def test_the_farthest_rows_come_first_and_of_equals_the_later(backend):
    X = np.array([[1.0], [-3], [2], [3], [0]])
    found = assign(Matrix.of(backend.put(X)), np.zeros((1, 1)))
    assert backend.get(found.farthest(3)).tolist() == [3, 1, 2]
