import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import LinearDiscriminantAnalysis as LDA
from tests.engine.distributed.partitioned import in_memory, partitioned, passes

Y = np.repeat([7, 2, 5], [30, 90, 80])  # so that no partition has every class
X = np.random.default_rng(0).normal(size=(200, 4)) + Y[:, None] * [0.3, 0.1, 0, -0.2]


@pytest.mark.parametrize(
    ("collection", "options", "n_passes"),
    [
        ("frame", {}, 1),
        ("array", {"solver": "lsqr", "shrinkage": 0.2}, 1),
        ("frame", {"solver": "eigen", "shrinkage": "auto"}, 2),
        ("array", {"solver": "eigen", "priors": [0.5, 0.2, 0.3]}, 2),
    ],
)
def test_the_fit_is_that_in_memory(backend, collection, options, n_passes):
    rows, y = in_memory(collection, X), in_memory(collection, Y)
    with passes() as made:
        found = LDA(**options).fit(partitioned(rows), partitioned(y))
    expected = LDA(**options).fit(rows, y)
    assert len(made) == n_passes + (collection == "frame")
    assert_array_equal(found.classes_, expected.classes_)
    for name in ("means_", "priors_", "coef_", "intercept_"):
        assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-9)


WORDS = np.array(["", "", "two", "", "", "five", "", "seventeen"])[Y]
TARGETS = {
    "in memory": Y,
    "cut otherwise": da.from_array(Y, chunks=33),
    "text": partitioned(pd.Series(WORDS)),
    "categories": partitioned(
        pd.Series(pd.Categorical(WORDS, ["two", "none", "seventeen", "five"]))
    ),
}


@pytest.mark.parametrize(
    ("collection", "target"), list(zip(["frame", "array"] * 2, TARGETS, strict=True))
)
def test_predictions_are_lazy_and_scores_are_sums(collection, target):
    rows, y = in_memory(collection, X), TARGETS[target]
    held = y.compute() if hasattr(y, "compute") else y
    found, expected = LDA().fit(partitioned(rows), y), LDA().fit(rows, held)
    assert_array_equal(found.classes_, expected.classes_)
    with passes() as made:
        labels, shares = found.predict(partitioned(rows)), found.predict_proba(partitioned(rows))
    assert not made
    assert_array_equal(labels.compute(), expected.predict(rows))
    assert_allclose(shares.compute(), expected.predict_proba(rows))
    for weights in (None, np.arange(200) // 50):
        score = found.score(partitioned(rows), y, weights)
        assert score == pytest.approx(expected.score(rows, held, weights))


@pytest.mark.parametrize("shrinkage", [None, "auto"])
def test_batches_of_timestamps(shrinkage):
    rows = (X * 1e4).astype(np.int64) + 2**60
    found, expected = LDA("eigen", shrinkage), LDA("eigen", shrinkage).fit(rows, Y)
    for batch in (slice(0, 60), slice(60, None)):
        found.partial_fit(partitioned(rows[batch]), Y[batch])
    assert_allclose(found.predict_proba(rows), expected.predict_proba(rows), atol=1e-9)


def test_refusals():
    with passes() as made, pytest.raises(ValueError, match="requires y"):
        LDA().fit(partitioned(X), None)
    assert not made
    for y in (np.arange(200), Y / 2):
        with pytest.raises(ValueError, match="continuous"):
            LDA().fit(partitioned(X), y)
