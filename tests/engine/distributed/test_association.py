import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cuprep import correlation, covariance
from tests.engine.distributed.partitioned import in_memory, partitioned, passes


def rows(case):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4))
    if case == "timestamps":
        return (X * 1e4).astype(np.int64) + 2**60
    if case == "far float32":
        return (X + 1e5).astype(np.float32)
    if case in ("gaps", "far pair"):
        X[rng.random(X.shape) < 0.1] = X[:100, 0] = np.nan
    if case == "far pair":
        X[:70, 1] += np.repeat([-1e9, 1e9], [50, 20])
    return X


@pytest.mark.parametrize(
    ("collection", "function", "case"),
    [
        ("array", correlation, "plain"),
        ("frame", covariance, "timestamps"),
        ("frame", correlation, "far float32"),
        ("array", covariance, "gaps"),
        ("frame", correlation, "gaps"),
        ("frame", covariance, "far pair"),
        ("array", correlation, "far pair"),
    ],
)
def test_results_are_those_in_memory(backend, collection, function, case):
    X = in_memory(collection, rows(case))
    with passes() as made:
        found = function(partitioned(X))
    expected = function(X)
    assert len(made) == (4 if case == "far pair" else 2)
    assert type(found) is type(expected)
    assert np.asarray(found).dtype == np.asarray(expected).dtype
    assert_allclose(found, expected, rtol=1e-4 if "far" in case else 1e-9)


@pytest.mark.parametrize("columns", ["numeric", ["c", "a"]])
def test_columns_of_a_mixed_frame(columns):
    X = pd.DataFrame(rows("gaps"), columns=list("abcd")).assign(e="word")
    pd.testing.assert_frame_equal(
        covariance(partitioned(X), columns=columns), covariance(X, columns=columns)
    )


def test_refusals_read_nothing():
    X = pd.DataFrame(rows("plain"), columns=list("abcd"))
    with passes() as made, pytest.raises(ValueError, match="'e' holds text"):
        covariance(partitioned(X.assign(e="word")))
    assert not made
