import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuprep_kernels.eigh.krylov import leading
from cuprep_kernels.moments import moments
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.scatter.implicit import scatter_times

SIZE = 240


def iterated(rng, values, count, n_steps=SIZE // 4 - 1):
    axes = np.linalg.qr(rng.normal(size=(SIZE, len(values))))[0]
    matrix = (axes * values) @ axes.T
    return matrix, leading(lambda rows: rows @ matrix, SIZE, matrix.dtype, count, n_steps)


@pytest.mark.parametrize(
    "values",
    [
        np.linspace(3, 1, SIZE),
        np.geomspace(1e6, 1e-9, SIZE),
        np.r_[9, 9, 9, 8, 8, np.linspace(5, 0, 200)],
        np.arange(10.0, 0, -1),
    ],
    ids=["flat", "steep", "repeated", "low rank"],
)
def test_the_largest_values_and_their_vectors(rng, values):
    matrix, (found, vectors) = iterated(rng, values, 6)
    assert_allclose(found, values[:6], rtol=1e-10)
    assert_allclose(vectors @ matrix / found[:, None], vectors, atol=1e-9)
    assert_allclose(vectors @ vectors.T, np.eye(6), atol=1e-12)


def test_a_value_with_more_copies_than_a_block_finds_is_not_answered(rng):
    assert iterated(rng, np.r_[[9] * 6, np.linspace(5, 0, 200)], 6)[1] is None


def test_too_few_steps_give_no_answer(rng):
    assert iterated(rng, np.linspace(3, 1, SIZE), 6, n_steps=12)[1] is None


@pytest.mark.parametrize(("stored", "summed"), [("f4", "f4"), ("f4", "f8"), ("f8", "f8")])
def test_products_with_a_scatter_that_is_never_formed(backend, rng, stored, summed):
    for shape, order in [((1101, 37), "C"), ((5, 64), "F")]:
        X = np.asarray(rng.normal(1e5, size=shape), stored, order)
        numbers = Matrix.of(backend.put(X))
        vectors = rng.normal(size=(4, shape[1])).astype(summed)
        centred = X - X.mean(axis=0, dtype=np.float64)
        expected = vectors @ centred.T @ centred
        found = scatter_times(numbers, moments(numbers), np.dtype(summed))(vectors)
        tolerance = 2e-6 if summed == "f4" else 1e-11
        assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())
