"""`partial_fit` over any split gives the result of one fit."""

from itertools import pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import cuprep
from tests.engine.containers import frame, values_of
from tests.engine.public_names import PUBLIC

N_ROWS = 90
MAKERS = {
    entry.name: (entry, entry.make)
    for entry in PUBLIC
    if entry.make and hasattr(entry.make(), "partial_fit")
} | {
    entry.name: (entry, lambda name=entry.name: getattr(cuprep, name)(0))
    for entry in PUBLIC
    if entry.name in ("GroupImputer", "RegressionSmoother")
}
FROM_ONE_ROW = "a row at a time, at first"
SPLITS = {
    "uneven": [31, 33, 80],
    "empty chunks": [0, 0, 40, 40, N_ROWS],
    "a row at a time, later": [20, 21, 22, 23, 89],
    FROM_ONE_ROW: [1, 2, 3, 4, 5],
}


def result_of(fitted, X):
    return fitted.transform(X) if hasattr(fitted, "transform") else fitted.sample_


def fed(estimator, X, y, cuts):
    for start, stop in pairwise([0, *cuts, N_ROWS]):
        assert estimator.partial_fit(X[start:stop], y[start:stop]) is estimator
    return estimator


def data_for(entry, rng):
    X, y = entry.data(rng, N_ROWS)
    if entry.name == "RegressionSmoother":  # its first chunk settles the predictors
        X[10:35, 1] = np.nan
    elif entry.skips_missing:
        X[:35, 1] = np.nan  # the first chunks have nothing in this column
    return X, y


@pytest.mark.parametrize(
    ("name", "split"), [each for each in product(MAKERS, SPLITS) if each != ("PCA", FROM_ONE_ROW)]
)
def test_any_split_gives_the_result_of_one_fit(backend, rng, name, split):
    entry, make = MAKERS[name]
    X, y = data_for(entry, rng)
    with cuprep.config_context(backend="cpu"):
        expected = result_of(make().fit(X, y), X)
    fitted = fed(make(), backend.put(X), y, SPLITS[split])
    assert_allclose(backend.get(result_of(fitted, X)), expected, rtol=1e-8, atol=1e-8)


def test_pca_waits_for_a_second_row(rng):
    X, pca = rng.normal(size=(N_ROWS, 4)), cuprep.PCA()
    with pytest.raises(NotFittedError, match="PCA"):
        pca.partial_fit(X[:1]).transform(X)
    assert_allclose(fed(pca, X[1:], X[1:], [2, 3, 4]).components_, cuprep.PCA().fit(X).components_)


def test_a_predictor_that_turns_up_late_is_not_ignored(rng):
    X = rng.normal(size=(N_ROWS, 4))
    X[:35, 1] = np.nan
    smoother = cuprep.RegressionSmoother(0).partial_fit(X[:30])
    with pytest.raises(ValueError, match="name the predictors"):
        smoother.partial_fit(X[30:])


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("name", [name for name, (entry, _) in MAKERS.items() if entry.make])
def test_frames_with_no_rows_change_nothing(rng, name, library):
    entry, make = MAKERS[name]
    X, y = data_for(entry, rng)
    X = frame(library, X)
    expected = values_of(result_of(make().fit(X, y), X))
    result = result_of(fed(make(), X, y, SPLITS["empty chunks"]), X)
    assert_allclose(values_of(result), expected, rtol=1e-8, atol=1e-8)
