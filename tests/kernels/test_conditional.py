import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import config_context
from cuprep_kernels.conditional.bayes import LikelihoodRatios, fill_by_bayes
from cuprep_kernels.conditional.gaussian import Gaussian, expected_scatter, fill_by_gaussian
from cuprep_kernels.conditional.trees import Trees, fill_by_trees
from cuprep_kernels.runtime.matrix import Matrix
from tests.reference.conditional import gaussian_moments

NAN = np.nan


@pytest.mark.parametrize("order", "CF")
def test_a_gaussian_gives_conditional_moments_for_every_pattern(backend, rng, order):
    mixing, mean = rng.normal(size=(5, 5)), rng.normal(size=5)
    covariance = mixing @ mixing.T + np.eye(5)
    X = rng.normal(size=(32, 5))
    X[(np.arange(32)[:, None] >> np.arange(5)) % 2 == 1] = NAN
    plain = np.arange(5), np.zeros(5, int), mean, np.ones(5)
    model = Gaussian(
        *plain, np.linalg.inv(covariance), np.zeros(5), *np.outer([-99.0, 99], np.ones(5))
    )
    rows, spreads = zip(*(gaussian_moments(row, mean, covariance) for row in X), strict=True)
    matrix, centred = Matrix.of(backend.put(np.asarray(X, order=order))), np.array(rows) - mean
    assert_allclose(backend.get(fill_by_gaussian(matrix, model)), rows, atol=1e-12)
    totals, products = expected_scatter(matrix, model)
    assert_allclose(totals, centred.sum(axis=0))
    assert_allclose(products, centred.T @ centred + sum(spreads))


def test_a_missing_value_takes_both_branches_of_a_tree(backend):
    model = Trees(
        root=np.array([0, 1]),
        n_outputs=np.array([1, 1]),
        column=np.array([-1, 0, -1, -1]),
        low=np.array([0, 5.0, 0, 0]),
        high=np.full(4, np.inf),
        right=np.array([0, 3, 1, 2]),
        share=np.array([0, 0.25, 0, 0]),
        outputs=np.array([9.0, 10, 50]),
    )
    X = np.array([[5, NAN], [6, NAN], [NAN, NAN], [1, 2]])
    found = backend.get(fill_by_trees(Matrix.of(backend.put(X)), model))
    assert_array_equal(found, [[5, 10], [6, 50], [9, 20], [1, 2]])


def test_bayes_gives_a_number_its_mean_and_a_category_its_mode(backend):
    support = np.zeros((4, 4), np.float32)
    support[2, :2], support[1, 2:] = np.log([3, 1]), np.log([1, 4])
    prior, mean = np.log([1, 1, 2, 1]), np.array([0, 8, NAN, NAN])
    model, cuts = LikelihoodRatios(np.array([0, 2, 4]), prior, support, mean), [np.array([0.5])] * 2
    X = np.array([[NAN, 0], [7, NAN], [NAN, NAN]])
    found = backend.get(fill_by_bayes(Matrix.of(backend.put(X)), cuts, model))
    assert_allclose(found, [[2, 0], [7, 1], [4, 0]], rtol=1e-6)


def test_rows_with_many_missing_cells(backend, rng):
    mixing, X = rng.normal(size=(130, 130)), rng.normal(size=(6, 130))
    covariance, zeros = mixing @ mixing.T + np.eye(130), np.zeros(130)
    X[rng.random(X.shape) < np.linspace(0, 1, 6)[:, None]] = NAN
    plain = np.arange(130), zeros.astype(int), zeros, zeros + 1
    model = Gaussian(*plain, np.linalg.inv(covariance), zeros, zeros - np.inf, zeros + np.inf)
    rows, spreads = zip(*(gaussian_moments(row, zeros, covariance) for row in X), strict=True)
    matrix = Matrix.of(backend.put(X))
    assert_allclose(backend.get(fill_by_gaussian(matrix, model)), rows, atol=1e-9)
    expected = np.transpose(rows) @ rows + sum(spreads)
    assert_allclose(expected_scatter(matrix, model)[1], expected, atol=1e-9)


def test_the_terms_of_a_category_with_many_levels_are_held_for_few_rows(monkeypatch):
    monkeypatch.setattr("cuprep_kernels.conditional.gaussian._TERM_CELLS", {"cpu": 2**12})
    zeros, levels = np.zeros(64), np.arange(1, 65)
    bonus = np.where(levels == 7, 9.0, 0.0)
    model = Gaussian(levels * 0, levels, zeros, zeros + 1, np.eye(64), bonus, zeros, zeros)
    X = np.where(np.arange(2000)[:, None] % 20, NAN, 3.0)
    with config_context(backend="numba"):
        fill_by_gaussian(Matrix.of(X[:20]), model)
        tracemalloc.start()
        try:
            filled = fill_by_gaussian(Matrix.of(X), model)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert_array_equal(filled, np.nan_to_num(X, nan=7))
    assert peak < 8 * 64 * len(X) / 2
