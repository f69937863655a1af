"""Sparse input gives the answers of the same table dense, and stays sparse."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import cuprep
from cuprep_kernels.runtime.sparse import sparse_library
from tests.engine.containers import frame

BY_COLUMN = [
    cuprep.StandardScaler(with_mean=False),
    cuprep.StandardScaler(with_mean=False, columns=[4, 1]),
    cuprep.MaxAbsScaler(clip=True),
    cuprep.DecimalScaler(),
    cuprep.RobustScaler(with_centering=False),
    cuprep.SimpleImputer(add_indicator=True),
    cuprep.SimpleImputer(strategy="median", missing_values=2, columns=[0, 1, 5]),
    cuprep.SimpleImputer(strategy="most_frequent"),
    cuprep.SimpleImputer(strategy="constant", fill_value=7),
    cuprep.SimpleImputer(strategy=np.max),
]
BY_ROW = [
    cuprep.PCA(2, whiten=True),
    cuprep.PCA(0.9),
    cuprep.KMeans(3, random_state=0),
    cuprep.KMeans(3, init="random", n_init=2, random_state=0),
]


def table(rng, n_rows=60, has_missing=False):
    """Columns from nearly empty to full, with ties, both signs and one of zeros."""
    X = rng.integers(-3, 12, (n_rows, 7)) * (rng.random((n_rows, 7)) < np.linspace(0, 1.1, 7)[::-1])
    X = X + (0 if has_missing else rng.random(X.shape) * (X != 0))
    return np.where(rng.random(X.shape) < 0.1 * has_missing, np.nan, X)


def assert_same(result, expected):
    result = result.toarray() if hasattr(result, "toarray") else result
    assert_allclose(result.get() if hasattr(result, "get") else result, expected, atol=1e-9)


@pytest.mark.parametrize("step", BY_COLUMN + BY_ROW, ids=repr)
def test_the_answer_is_that_for_dense_input(backend, rng, step):
    X, new = (table(rng, n, step in BY_COLUMN) for n in (60, 9))
    dense, fitted = clone(step), clone(step)
    given = sparse_library(backend.name).csr_matrix(scipy.sparse.csr_matrix(X))
    result = fitted.fit_transform(given)
    assert (type(result) is type(given)) == (step in BY_COLUMN)
    assert_same(result, dense.fit_transform(X))
    assert_same(given, X)
    later = pickle.loads(pickle.dumps(fitted)).transform(scipy.sparse.csr_array(new))
    assert_same(later, dense.transform(new))


@given(st.integers(0, 2**32 - 1), st.integers(1, 12), st.sampled_from(BY_COLUMN))
@pytest.mark.filterwarnings("ignore:Skipping features")
def test_short_tables_with_empty_rows_and_columns(cpu_kernels, seed, n_rows, step):
    X = table(np.random.default_rng(seed), n_rows, has_missing=True)
    assert_same(clone(step).fit_transform(scipy.sparse.csr_array(X)), clone(step).fit_transform(X))


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("dtype", ["f4", "i1", "?"])
def test_formats_and_types(rng, kind, family, dtype):
    X = table(rng).astype(dtype)
    scaler = cuprep.MaxAbsScaler()
    result = scaler.fit_transform(getattr(scipy.sparse, f"{kind}_{family}")(X))
    assert type(result).__name__ == f"{'csc' if kind == 'csc' else 'csr'}_{family}"
    assert result.dtype == scaler.transform(X).dtype
    assert_allclose(scaler.inverse_transform(result).toarray(), X, rtol=1e-6)


def test_repeated_and_unsorted_cells_are_added_up_in_a_copy():
    X = scipy.sparse.csr_array(([1.0, 2.0, 3.0, 8.0], [1, 0, 1, 1], [0, 3, 4]), (2, 2))
    result = cuprep.MaxAbsScaler().fit_transform(X)
    assert_array_equal(result.toarray(), [[1, 0.5], [0, 1]])
    assert X.indices.tolist() == [1, 0, 1, 1]


def test_the_result_shares_no_memory_with_the_input(rng):
    X = scipy.sparse.csr_array(table(rng))
    result = cuprep.MaxAbsScaler().fit_transform(X)
    assert not np.shares_memory(result.indices, X.indices)
    assert not np.shares_memory(result.indptr, X.indptr)


@pytest.mark.parametrize("step", BY_ROW, ids=repr)
def test_a_stored_column_far_from_zero(backend, rng, step):
    X = table(rng) + np.eye(7)[0] * 1e9
    result = clone(step).fit_transform(scipy.sparse.csr_array(X))
    assert_allclose(result, clone(step).fit_transform(X), atol=1e-5)


def test_scores_and_predictions(backend, rng):
    X, weights = table(rng), rng.random(60)
    stored, pca, kmeans = scipy.sparse.csr_array(X), cuprep.PCA(2).fit(X), clone(BY_ROW[2]).fit(X)
    assert_allclose(pca.score_samples(stored), pca.score_samples(X))
    assert_array_equal(kmeans.predict(stored), kmeans.labels_)
    assert_allclose(kmeans.score(stored, None, weights), kmeans.score(X, None, weights))


@pytest.mark.parametrize(
    ("shape", "n_components"), [((400, 1100), 3), ((12, 40), None), ((50, 7), None)]
)
def test_each_route_to_principal_axes(backend, rng, shape, n_components):
    X = scipy.sparse.random_array(shape, density=0.2, rng=rng) * rng.gamma(1, size=shape[1])
    found, expected = (cuprep.PCA(n_components).fit(each) for each in (X, X.toarray()))
    assert_allclose(found.explained_variance_, expected.explained_variance_, atol=1e-12)
    assert_allclose(found.components_[:3], expected.components_[:3], atol=1e-6)


def test_equal_variances_of_a_wide_one_hot_table_are_all_found():
    labels = np.r_[np.arange(1200).repeat(2), np.arange(6).repeat(20)]
    found = cuprep.PCA(6).fit(X := cuprep.OneHotEncoder().fit_transform(labels[:, None]))
    expected = np.linalg.eigvalsh(np.cov(X.toarray().T))[::-1]
    assert_allclose(found.explained_variance_, expected[:6])


@pytest.mark.parametrize("step", [*BY_COLUMN[:-1], BY_ROW[0], BY_ROW[2]], ids=repr)
def test_memory_follows_the_stored_cells(rng, step):
    X = scipy.sparse.random_array((20_000, 20_000), density=5e-5, format="csr", rng=rng)
    X = X * rng.pareto(1, 20_000)
    tracemalloc.start()
    with cuprep.config_context(backend="numpy"):
        clone(step).fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32e6  # a hundredth of the table, were it dense


@pytest.mark.parametrize(
    ("step", "error", "message"),
    [
        (cuprep.StandardScaler(), ValueError, "with_mean=False"),
        (cuprep.RobustScaler(), ValueError, "with_centering=False"),
        (cuprep.SimpleImputer(missing_values=0), ValueError, "missing_values == 0"),
        (cuprep.MinMaxScaler(), TypeError, "sparse, and MinMaxScaler needs dense data"),
    ],
)
def test_what_would_fill_the_zeros_is_refused(rng, step, error, message):
    with pytest.raises(error, match=message):
        clone(step).fit(scipy.sparse.csr_array(table(rng)))


@pytest.mark.parametrize("step", [BY_COLUMN[0], BY_COLUMN[5], BY_ROW[0], BY_ROW[2]], ids=repr)
def test_a_bad_cell_is_named(backend, rng, step):
    X = table(rng)
    fitted = clone(step).fit(X)
    X[3, 2] = np.inf
    for method in (fitted.transform, fitted.fit):
        with pytest.raises(ValueError, match="column 2 has infinite"):
            method(scipy.sparse.csr_array(X))


@pytest.mark.parametrize("n_labels", [3, 30])
def test_a_pipeline_fits_however_many_labels_there_are(rng, n_labels):
    X, y = frame("pandas", rng.normal(size=(200, 4))), rng.integers(0, 2, 200)
    X["city"] = rng.integers(0, n_labels, 200).astype(str)

    def job(threshold):
        columns = cuprep.make_column_transformer(
            (cuprep.OneHotEncoder(), ["city"]), remainder="passthrough", sparse_threshold=threshold
        )
        steps = cuprep.SimpleImputer(), cuprep.MaxAbsScaler(), cuprep.PCA(3), LogisticRegression()
        return cuprep.make_pipeline(columns, *steps).fit(X, y)

    assert job(0.3)[0].sparse_output_ == (n_labels == 30)
    assert_allclose(job(0.3).predict_proba(X), job(0).predict_proba(X))
