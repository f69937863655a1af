import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import config_context
from cuprep_kernels.grouped import Grouping
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.scatter.classes import class_scatter
from tests.reference.classes import means_and_scatter


def gathered(backend, X, codes, n_classes):
    return class_scatter(Matrix.of(backend.put(X)), Grouping(backend.put(codes), n_classes))


def check(found, X, codes, n_classes):
    means, within = means_and_scatter(X, codes, n_classes)
    assert_array_equal(found.counts, np.bincount(codes))
    rounding = np.finfo(float).eps * np.sqrt(within.max())  # of a sum: eps * spread * sqrt(n)
    assert_allclose(found.means + found.origin, means, rtol=1e-14, atol=4 * rounding)
    assert_allclose(found.within, within, rtol=0, atol=1e-12 * within.max())


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize(("shape", "k"), [((131, 1), 2), ((150, 19), 40), ((12, 200), 3)])
def test_classes_far_apart(backend, rng, shape, k, dtype, order):
    codes = rng.permutation(shape[0]) % k
    X = (rng.normal(size=shape) * 9 + 1e6 * codes[:, None]).astype(dtype, order=order)
    check(gathered(backend, X, codes, k), X, codes, k)


def test_pieces_merge_though_some_lack_a_class(backend, rng):
    codes = np.arange(90) // 30
    X = rng.normal(size=(90, 3)) + 1e9 * codes[:, None]
    a, b, c = (gathered(backend, X[s], codes[s], 3) for s in np.split(np.arange(90), [20, 50]))
    check(a.merge(b).merge(c), X, codes, 3)
    check(c.merge(a.merge(b)), X, codes, 3)
    with config_context(memory_limit=2000):
        whole = gathered(backend, X, codes, 3)
    check(whole, X, codes, 3)
    assert_allclose(whole.within + whole.between, np.cov(X.T) * 89)


@pytest.mark.parametrize("n_classes", [2, 1000])
def test_threads_change_nothing(rng, n_classes):
    X, codes = rng.normal(size=(70_000, 33)), np.arange(70_000) % n_classes
    with config_context(n_threads=1):
        alone = class_scatter(Matrix.of(X), Grouping(codes, n_classes))
    check(alone, X, codes, n_classes)
    assert_array_equal(class_scatter(Matrix.of(X), Grouping(codes, n_classes)).within, alone.within)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_cells_are_refused(backend, bad):
    with pytest.raises(NotFiniteError):
        gathered(backend, np.array([[1.0], [bad], [2], [3]]), np.array([0, 0, 0, 1]), 2)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("shape", "k"), [((4500, 3), 300), ((2100, 35), 3)])
def test_long_float32_tables(backend, rng, shape, k, order):
    codes = rng.permutation(shape[0]) % k
    X = (rng.normal(size=shape) + 100 * codes[:, None]).astype(np.float32, order=order)
    X[:, 1] = 1e30 * codes
    found = gathered(backend, X, codes, k)
    assert not found.within[1].any()
    X[:, 1] = codes
    check(gathered(backend, X, codes, k), X, codes, k)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("row", [1, 2])  # the second is its class's anchor
def test_bad_float32_cells_are_refused(backend, bad, row):
    X = np.arange(8, dtype=np.float32).reshape(4, 2)
    X[row, 1] = bad
    with pytest.raises(NotFiniteError):
        gathered(backend, X, np.array([0, 0, 0, 1]), 2)
