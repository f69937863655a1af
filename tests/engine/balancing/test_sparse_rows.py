"""Searches and samplers give sparse rows the answers of the same rows dense."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.base import clone

import cuprep
from cuprep import LocalOutlierFactor, NearestNeighbors
from cuprep_kernels.runtime.sparse import sparse_library

SEEDED = {"random_state": 0}
SAMPLERS = [
    cuprep.SMOTE(**SEEDED),
    cuprep.SMOTE(k_neighbors=neighbors.NearestNeighbors(n_neighbors=3), **SEEDED),
    cuprep.SMOTENC([5, 1], **SEEDED),
    cuprep.BorderlineSMOTE(kind="borderline-2", **SEEDED),
    cuprep.ADASYN(**SEEDED),
    cuprep.GaussianOverSampler(**SEEDED),
    cuprep.RandomOverSampler(**SEEDED),
    cuprep.RandomUnderSampler(**SEEDED),
    cuprep.TomekLinks(),
    cuprep.SMOTEENN(**SEEDED),
]


def labelled(rng):
    X = rng.normal(size=(50, 9)) * (rng.random((50, 9)) < 0.6)
    X[:, [1, 5]] = X[:, [1, 5]].round()
    return X, np.arange(50) % 4 // 3


def stored(backend, X):
    return sparse_library(backend.name).csr_matrix(scipy.sparse.csr_matrix(X))


def tenths(seed, n_rows, density):
    """Empty rows, copies, and near-ties that only the same arithmetic orders in the same way."""
    rng = np.random.default_rng(seed)
    return rng.integers(-2, 4, (n_rows, 9)) / 10 * (rng.random((n_rows, 9)) < density)


@settings(max_examples=8)
@given(st.integers(0, 99), st.sampled_from([0, 0.1, 0.6]), st.sampled_from(["l1", "l2"]))
def test_neighbours_have_the_bits_of_the_dense_search(backend, seed, density, metric):
    X, new = np.split(tenths(seed, 50, density), [40])
    search = NearestNeighbors(metric=metric, radius=0.3)
    found, expected = clone(search).fit(stored(backend, X)), search.fit(X)
    assert_array_equal(found.kneighbors(), expected.kneighbors())
    for fitted, queries in [(found, new), (expected, scipy.sparse.coo_array(new))]:
        assert_array_equal(fitted.kneighbors(queries, 40), expected.kneighbors(new, 40))
    graphs = (each.radius_neighbors_graph(mode="distance") for each in (found, expected))
    assert_array_equal(*((graph.indices, graph.data) for graph in graphs))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_outlier_factors_among_copies_and_ties(backend, metric):
    X, new = np.split(tenths(0, 90, 0.2), [80])
    X[:8], X[3] = X[9] + 0.7, X[9] + 0.1 * 7
    model = LocalOutlierFactor(3, metric=metric, novelty=True)
    found, expected = clone(model).fit(stored(backend, X)), model.fit(X)
    assert_allclose(found.negative_outlier_factor_, expected.negative_outlier_factor_)
    scores = pickle.loads(pickle.dumps(found)).score_samples(stored(backend, new))
    assert_allclose(backend.get(scores), expected.score_samples(new))


def test_a_stored_column_far_from_zero(backend, rng):
    X = labelled(rng)[0] + np.eye(9)[0] * 1e12
    found, expected = (NearestNeighbors().fit(x).kneighbors() for x in (stored(backend, X), X))
    assert_array_equal(found, expected)


@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
def test_a_sampler_gives_the_rows_that_it_would_dense(backend, rng, sampler):
    X, y = labelled(rng)
    rows, labels = clone(sampler).fit_resample(given := stored(backend, X), y)
    expected = clone(sampler).fit_resample(X, y)
    assert type(rows) is type(given)
    assert_allclose(backend.get(rows.toarray()), expected[0], atol=1e-15)
    assert_array_equal(labels, expected[1])


@pytest.mark.parametrize("sampler", [SAMPLERS[i] for i in (0, 2, 5, 6, 9)], ids=repr)
@pytest.mark.parametrize(("kind", "dtype"), [("csc_array", "f4"), ("csr_matrix", "i2")])
def test_the_format_and_the_type_stay(rng, sampler, kind, dtype):
    X, y = labelled(rng)
    X = (100 * X).astype(dtype)
    rows, _ = clone(sampler).fit_resample(getattr(scipy.sparse, kind)(X), y)
    assert (type(rows).__name__, rows.dtype) == (kind, dtype)
    assert_allclose(rows.toarray(), clone(sampler).fit_resample(X, y)[0], rtol=1e-6)


def test_smotenc_gives_an_estimator_its_own_distance(backend, rng):
    (X, y), search = labelled(rng), neighbors.NearestNeighbors(n_neighbors=6)
    found, expected = (cuprep.SMOTENC([1, 5], k_neighbors=k, **SEEDED) for k in (search, 5))
    assert_array_equal(found.fit_resample(X, y)[0], expected.fit_resample(X, y)[0])


@pytest.mark.parametrize("step", [*SAMPLERS[3:], LocalOutlierFactor(metric="cosine")], ids=repr)
@pytest.mark.filterwarnings("ignore:no row of class")
def test_memory_follows_the_stored_cells(rng, step):
    X, y = scipy.sparse.random_array((200, 50_000), density=2e-4, rng=rng), np.arange(200) % 4 // 3
    tracemalloc.start()
    with cuprep.config_context(backend="numpy"):
        getattr(clone(step), "fit_resample" if hasattr(step, "fit_resample") else "fit")(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # a quarter of the table, were it dense


@pytest.mark.parametrize(
    "step", [cuprep.RandomOverSampler(shrinkage=1), NearestNeighbors(metric="correlation")]
)
def test_what_would_fill_the_zeros_is_refused(step):
    with pytest.raises(TypeError, match=r"X is sparse.*toarray"):
        step.fit(scipy.sparse.eye_array(3), [0, 0, 1])


@pytest.mark.parametrize("step", [SAMPLERS[0], NearestNeighbors(), LocalOutlierFactor()], ids=repr)
def test_a_bad_cell_is_named(rng, step):
    X, y = labelled(rng)
    X[7, 2] = np.nan
    with pytest.raises(ValueError, match="column 2 has missing"):
        clone(step).fit(scipy.sparse.csr_array(X), y)
