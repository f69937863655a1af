"""affine, project and scatter."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import config_context
from cuprep_kernels.affine import Ends, affine, divide
from cuprep_kernels.moments import moments
from cuprep_kernels.project import project
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.placement import placed
from cuprep_kernels.scatter import rotated_scatter, scatter
from tests.kernels.inputs import each_float, each_layout, each_shape, matrix

TOLERANCE = {np.float32: 2e-6, np.float64: 1e-13}


@each_shape
@each_layout
@each_float
def test_affine(backend, rng, shape, layout, dtype):
    X = rng.normal(1e4, 1, shape).astype(dtype)
    X[0, 0] = np.nan
    centre, scale, offset = rng.normal([[1e4], [0], [0]], 1, (3, shape[1]))
    with matrix(backend, X, layout) as numbers:
        found = backend.get(affine(numbers, centre, scale, offset))
    assert found.dtype == dtype
    assert_allclose(found, (X - centre) * scale + offset, TOLERANCE[dtype], 1e-14)


@pytest.mark.parametrize("width", [1, 8, 19, 40, 70])
@each_shape
@pytest.mark.parametrize("layout", ["rows", "columns"])
@each_float
def test_project(backend, rng, shape, layout, dtype, width):
    X = rng.normal(1e4, 1, shape).astype(dtype)
    centre, weights = rng.normal(1e4, 1, shape[1]), rng.normal(size=(shape[1], width))
    with matrix(backend, X, layout) as numbers:
        found = backend.get(project(numbers, centre, weights))
    expected = (X - centre) @ weights
    assert found.dtype == dtype
    assert_allclose(found, expected, rtol=0, atol=TOLERANCE[dtype] * np.abs(expected).max())


@each_layout
@pytest.mark.parametrize("cell", [(0, 0), (1030, 36)])
def test_infinity_is_noticed_in_any_cell(backend, layout, cell):
    X = np.ones((1031, 37), np.float32)
    X[cell] = np.inf
    with matrix(backend, X, layout) as numbers:
        with pytest.raises(NotFiniteError):
            affine(numbers, 0.0)
        with pytest.raises(NotFiniteError):
            project(numbers, 0.0, np.zeros((37, 2)))


def check_scatter(backend, X, layout="rows", precise=False):
    with matrix(backend, X, layout) as numbers:
        found = backend.get(scatter(numbers, moments(numbers), precise=precise))
    centred = X - X.mean(axis=0, dtype=np.longdouble)
    expected = (centred.T @ centred).astype(float)
    size = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert (
        np.abs(found - expected) <= TOLERANCE[np.float64 if precise else X.dtype.type] * size
    ).all()
    assert_array_equal(found, found.T)


@each_shape
@each_layout
@pytest.mark.parametrize(("dtype", "precise"), [("f4", False), ("f4", True), ("f8", False)])
def test_scatter(backend, rng, shape, layout, dtype, precise):
    X = rng.normal(1e3, 1, shape) + rng.normal(size=(shape[0], 1))
    check_scatter(backend, X.astype(dtype), layout, precise)


def test_float32_scatter_neither_overflows_nor_underflows(backend, rng):
    X = rng.normal(size=(300, 1)) + rng.normal(size=(300, 12))
    check_scatter(backend, (X * np.logspace(-30, 36, 12)).astype(np.float32))


def test_long_float32_sums_do_not_drift(backend, rng):
    """Every product is the same, so that rounding errors add up instead of cancelling."""
    signs = np.resize([1, -1], 30_000 if backend.emulated else 600_000)
    check_scatter(backend, np.outer(signs, rng.uniform(1, 2, 10)).astype(np.float32))


def test_scatter_without_tensor_cores(virtual_gpu, rng):
    virtual_gpu.set_compute_capability("75")
    check_scatter(virtual_gpu, rng.normal(1e3, 1, (2500, 40)).astype(np.float32))


@pytest.mark.parametrize("shape", [(50, 1), (1, 3), (2049, 3)])
@pytest.mark.parametrize("limit", [2**30, 2048 * 3 * 32])
def test_converted_columns_of_one_row_or_one_column_keep_their_layout(backend, rng, shape, limit):
    X, weights = rng.integers(100, size=shape).astype(np.int32), rng.normal(size=(shape[1], 2))
    with config_context(memory_limit=limit), placed(Matrix.of(tuple(X.T.copy()))) as columns:
        assert_allclose(
            backend.get(project(columns, np.ones(shape[1]), weights)), (X - 1) @ weights
        )
        assert_allclose(backend.get(affine(columns, np.ones(shape[1]), 2.0)), 2 * (X - 1))


@each_float
def test_long_rows_on_few_axes(backend, rng, dtype):
    for n_rows, n_columns, width in [
        (7, 64, 1),
        (1, 131, 2),
        (10, 200, 3),
        (33, 259, 4),
        (5, 150, 7),
    ]:
        X = rng.normal(1e4, 1, (n_rows, n_columns)).astype(dtype)
        centre, weights = rng.normal(1e4, 1, n_columns), rng.normal(size=(n_columns, width))
        with matrix(backend, X, "rows") as numbers:
            found = backend.get(project(numbers, centre, weights))
        assert_allclose(found, (X - centre) @ weights, rtol=0, atol=30 * TOLERANCE[dtype])
        X[-1, -1] = np.nan
        with matrix(backend, X, "rows") as numbers, pytest.raises(NotFiniteError):
            project(numbers, centre, weights)


@pytest.mark.parametrize("size", [1e-42, 1e-30, 1e-12, 1, 1e12, 1e37])
@pytest.mark.parametrize("mean", [0, 1, 1e6])
def test_float32_results_are_rounded_once(backend, rng, size, mean):
    size = min(size, 1e37 / max(mean, 1))
    X = (rng.normal(mean, 1, (300, 4)) * size).astype(np.float32)
    centre, offset = X.mean(axis=0, dtype=float), np.array([0, 0, 1, -1e-3])
    scale, numbers = rng.uniform(-2, 2, 4) / size, Matrix.of(backend.put(X))
    expected = ((X - centre) * scale + offset).astype(np.float32)
    assert_array_equal(backend.get(affine(numbers, centre, scale, offset)), expected)
    expected = (X / np.float64(size * 7)).astype(np.float32)
    assert_array_equal(backend.get(divide(numbers, 0.0, size * 7)), expected)


def test_clipping_takes_in_an_overflow_but_not_infinity(backend):
    most = np.finfo(float).max
    X, ends = np.array([[3e38], [-3e38], [1e-4]], np.float32), Ends(0, -most, 0, 1, 1, most)
    found = affine(Matrix.of(backend.put(X)), 0.0, 1024.0, 0.0, Ends._make(map(float, ends)))
    assert_array_equal(backend.get(found), [[1], [0], 1024 * X[2]])
    X[0] = np.inf
    with pytest.raises(NotFiniteError):
        affine(Matrix.of(backend.put(X)), 0.0, 1024.0, 0.0, Ends._make(map(float, ends)))


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("shape", [(4500, 2), (1100, 7), (2100, 33), (300, 70)])
def test_precise_float32_scatter_at_any_scale(backend, rng, layout, shape):
    X = rng.standard_t(2, shape) + rng.normal(size=(shape[0], 1))
    X *= np.logspace(-42, 30, shape[1])
    X[:, -1] = np.sign(X[:, -1]) * rng.uniform(3e38, 3.4e38, shape[0]) * (X[:, 0] > -1e-42)
    check_scatter(backend, X.astype(np.float32), layout, precise=True)


def test_long_precise_sums_do_not_drift(backend, rng):
    X = np.outer(np.resize([1, -1, -1], 3000), rng.uniform(1, 2, 20) * np.logspace(0, 3, 20))
    check_scatter(backend, X.astype(np.float32), precise=True)


@pytest.mark.parametrize("size", [1, 1e30])
def test_rotated_columns_cancel_before_they_are_squared(backend, rng, size):
    """The third column is the others' sum but for its rounding, and the fourth is a copy."""
    X = (rng.normal(5, 1, (500, 2)) @ [[1, 0, 1, 1, 0], [0, 1, 1, 0, 0]] * size).astype(np.float32)
    centred = X - X.mean(axis=0, dtype=np.longdouble)
    basis = np.linalg.svd(centred.astype(float), full_matrices=False)[2].T
    with matrix(backend, X, "rows") as numbers:
        found = backend.get(rotated_scatter(numbers, moments(numbers), backend.put(basis)))
    expected = np.square(centred @ basis).sum(axis=0).astype(float)
    assert 1e-17 < expected[2] / expected[0] < 1e-12
    assert_allclose(found.diagonal(), expected, rtol=1e-6, atol=1e-27 * expected[0])
