import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cuprep import PCA
from tests.engine.distributed.partitioned import each_collection, in_memory, partitioned, passes


def rows(n_rows=200, width=5):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, width)) @ rng.normal(size=(width, width))


def assert_same_fit(found, expected, rtol=1e-7):
    assert (found.n_samples_, found.n_components_) == (expected.n_samples_, expected.n_components_)
    assert found.components_.dtype == expected.components_.dtype
    assert_allclose(found.explained_variance_, expected.explained_variance_, rtol=rtol)
    assert_allclose(found.components_, expected.components_, atol=100 * rtol)
    assert_allclose(found.mean_, expected.mean_, rtol=rtol)
    assert_allclose(found.noise_variance_, expected.noise_variance_, rtol=rtol)


@pytest.mark.parametrize(
    ("collection", "n_components"),
    [("array", None), ("frame", 2), ("array", 0.9), ("frame", "mle")],
)
def test_a_fit_is_one_pass(backend, collection, n_components):
    X = in_memory(collection, rows())
    with passes() as made:
        found = PCA(n_components).fit(partitioned(X))
    assert len(made) == 1
    assert_same_fit(found, PCA(n_components).fit(X))


HARD = {
    "scales": rows() * [1e-3, 1e3, 1, 1e-2, 10],
    "collinear": rows() @ (np.ones((5, 5)) + 1e-6 * np.eye(5)),
    "far float32": (rows() + 1e5).astype(np.float32),
    "timestamps": (rows() * 1e4).astype(np.int64) + 2**60,
    "wide": rows(12, 30),
}


@pytest.mark.parametrize("case", HARD)
def test_hard_tables_keep_their_accuracy(case):
    X = HARD[case]
    found, expected = PCA(5).fit(partitioned(X)), PCA(5).fit(X)
    assert_same_fit(found, expected, rtol=1e-5)
    scale = np.sqrt(expected.explained_variance_[0])
    assert_allclose(
        found.transform(partitioned(X)).compute(), expected.transform(X), atol=1e-5 * scale
    )


@each_collection
def test_fitted_methods_are_lazy(collection):
    X = in_memory(collection, rows())
    pca = PCA(3, whiten=True).fit(X)
    with passes() as made:
        scores, likelihoods = pca.transform(partitioned(X)), pca.score_samples(partitioned(X))
        back = pca.inverse_transform(scores)
        assert not made
        assert pca.score(partitioned(X)) == pytest.approx(pca.score(X))
        assert len(made) == 1
    assert_allclose(back.compute(), pca.inverse_transform(pca.transform(X)))
    assert_allclose(likelihoods.compute(), pca.score_samples(X))


def test_batches_may_be_collections():
    X = rows()
    pca = PCA(3).fit(partitioned(X[:50])).partial_fit(X[50:90]).partial_fit(partitioned(X[90:]))
    assert_same_fit(pca, PCA(3).fit(X))


def test_nullable_columns_are_projected():
    X = pd.DataFrame((rows() * 100).round()).astype("Int64").add_prefix("c")
    assert_allclose(PCA(2).fit_transform(partitioned(X)).compute(), PCA(2).fit_transform(X))


def test_bad_tables_are_refused():
    X = pd.DataFrame(rows(), columns=list("abcde"))
    with pytest.raises(ValueError, match="at least 2 rows"):
        PCA().fit(dd.from_pandas(X[:1]))
    with passes() as made, pytest.raises(ValueError, match="'f' holds text"):
        PCA().fit(partitioned(X.assign(f="word")))
    assert not made
    X.loc[150, "c"] = np.nan
    with pytest.raises(ValueError, match="'c' has missing"):
        PCA().fit(partitioned(X))
