import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import Winsorizer

OUTWARDS = np.array([[-1], [1]])


def tukey(X, fold):
    quartiles = np.nanquantile(X, [0.25, 0.75], axis=0)
    return quartiles + OUTWARDS * fold * np.diff(quartiles, axis=0)


BOUNDS = {
    "iqr": tukey,
    "quantile": lambda X, fold: np.nanquantile(X, [fold, 1 - fold], axis=0),
    "zscore": lambda X, fold: np.nanmean(X, axis=0) + OUTWARDS * fold * np.nanstd(X, axis=0),
}


@pytest.mark.parametrize(("method", "usual"), [("iqr", 1.5), ("quantile", 0.05), ("zscore", 3)])
@pytest.mark.parametrize(("fold", "order"), [(None, "C"), (0.3, "F")])
def test_winsorizer_clips_to_the_textbook_bounds(backend, rng, method, usual, fold, order):
    X = np.asarray(rng.standard_t(2, (200, 3)) + 1e6, order=order)
    X[::9, 1] = np.nan
    step, bounds = Winsorizer(method, fold), BOUNDS[method](X, fold or usual)
    assert_allclose(step.fit_transform(X), X.clip(*bounds), 0, 1e-8)
    assert_allclose([step.lower_, step.upper_], bounds, 0, 1e-8)
    narrow = step.transform(X.astype(np.float32))
    assert narrow.dtype == np.float32
    assert not ((narrow < step.lower_) | (narrow > step.upper_)).any()


@pytest.mark.parametrize("method", ["iqr", "quantile"])
def test_winsorizer_flattens_no_column_of_mostly_one_value(backend, method):
    X = np.zeros((400, 4))
    X[:8, 0], X[:12, 1], X[:, 3] = 1, [*range(1, 12), 1e9], np.nan
    step = Winsorizer(method)
    result = step.fit_transform(X)
    assert 11 < result[11, 1] < 200
    assert_array_equal(np.delete(result, 11, 0), np.delete(X, 11, 0))
    assert_array_equal(step.upper_[2:], np.inf)


def test_winsorizer_of_large_integers(backend):
    X = 2**60 + 1024 * np.array([[0], [1], [2], [3], [99]])
    step, expected = Winsorizer(), 2.0**60 + 1024 * np.array([[0], [1], [2], [3], [6]])
    assert_array_equal(step.fit_transform(X), expected)
    assert_array_equal(step.transform(X), expected)


def test_winsorizer_follows_edited_bounds_or_refuses_them():
    step = Winsorizer().fit([[1], [2], [3]])
    step.lower_, step.upper_ = -np.inf, [2]
    assert_array_equal(step.transform([[-9], [9]]), [[-9], [2]])
    step.lower_ = 3
    with pytest.raises(ValueError, match="lower_ must be at most upper_"):
        step.transform([[0]])
    with pytest.raises(ValueError, match="fold is a tail's share"):
        Winsorizer("quantile", 1.5).fit([[1], [2]])
