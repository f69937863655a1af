"""`sample_weight`: whole numbers equal repeated rows, and fractions agree with scikit-learn."""

import numpy as np
import pytest
import scipy.sparse
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, preprocessing
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import cuprep
from tests.engine.containers import frame

STARTS = np.arange(12.0).reshape(3, 4) / 6 - 1
CASES = [
    ("StandardScaler", {}, ["mean_", "var_", "n_samples_seen_"]),
    ("KMeans", {"n_clusters": 3, "init": STARTS}, ["cluster_centers_", "inertia_"]),
    ("KBinsDiscretizer", {}, ["bin_edges_"]),
    ("KBinsDiscretizer", {"quantile_method": "inverted_cdf"}, ["bin_edges_"]),
    ("KBinsDiscretizer", {"strategy": "uniform"}, ["bin_edges_"]),
    ("KBinsDiscretizer", {"strategy": "kmeans", "n_bins": 3}, ["bin_edges_"]),
]
each_case = pytest.mark.parametrize(("name", "options", "attributes"), CASES, ids=str)


def assert_same_fit(found, expected, attributes):
    for name in attributes:
        flat = (np.hstack(np.atleast_1d(getattr(x, name)).tolist()) for x in (found, expected))
        assert_allclose(*flat, atol=1e-12, err_msg=name)


@each_case
def test_whole_weights_equal_repeated_rows(backend, rng, name, options, attributes):
    X, weights = rng.normal(size=(90, 4)), rng.integers(0, 4, 90)
    X[weights == 0] *= 1e6
    step = getattr(cuprep, name)(**options)
    found = clone(step).fit(X, sample_weight=weights)
    assert_same_fit(found, step.fit(X.repeat(weights, axis=0)), attributes)


@each_case
def test_fractions_agree_with_scikit_learn(backend, rng, name, options, attributes):
    X, weights = np.asfortranarray(rng.normal(size=(90, 4))), rng.random(90) / 1000
    theirs = getattr(cluster if name == "KMeans" else preprocessing, name)(**options)
    found = getattr(cuprep, name)(**options).fit(X, None, weights)
    assert_same_fit(found, theirs.fit(X, sample_weight=weights), attributes)


@given(st.integers(0, 2**32 - 1), st.sampled_from([3, 40, 20_000]), st.integers(1, 70))
@pytest.mark.filterwarnings("ignore:column")
def test_ties_missing_cells_and_any_width(cpu_kernels, seed, n_rows, width):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(n_rows, width if n_rows < 100 else 1 + width % 3)).round(seed % 4) + 1e6
    X[1:][rng.random(X[1:].shape) < 0.1] = np.nan
    weights = np.r_[1, rng.integers(0, 3, n_rows - 1)]
    for name, options, attributes in CASES[0], CASES[2], CASES[3]:
        step = getattr(cuprep, name)(**options)
        found = clone(step).fit(X, sample_weight=weights)
        assert_same_fit(found, step.fit(X.repeat(weights, axis=0)), attributes)


@pytest.mark.parametrize("case", [("StandardScaler", {"with_mean": False}, CASES[0][2]), CASES[1]])
def test_sparse_rows_with_weights(backend, rng, case):
    X, weights = rng.normal(size=(90, 4)) * (rng.random((90, 4)) < 0.5), rng.random(90).round(1)
    X[:, 0] = 0.3
    step = getattr(cuprep, case[0])(**case[1])
    found = clone(step).fit(scipy.sparse.csr_array(X), sample_weight=weights)
    assert_same_fit(found, step.fit(X, sample_weight=weights), case[2])
    assert_allclose(found.transform(X), step.transform(X))


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("n_rows", [60, 17_000])
def test_no_centre_starts_on_a_row_of_no_weight(rng, init, n_rows):
    X, weights = rng.normal(size=(n_rows, 2)), np.arange(n_rows) % 2
    X[weights == 0] += 1000
    model = cuprep.KMeans(4, init=init, n_init=1, max_iter=1, random_state=0)
    assert len(model.fit_predict(X, sample_weight=weights)) == n_rows
    assert np.abs(model.cluster_centers_).max() < 10


def test_an_empty_cluster_takes_a_far_row_that_has_weight(backend):
    model = cuprep.KMeans(2, init=[[1.0], [-50.0]])
    model.fit([[0.0], [1.0], [9.0], [99.0]], sample_weight=[0.3, 0.1, 0.2, 0])
    assert_allclose(model.cluster_centers_, [[0.25], [9]])


def test_a_subsample_is_drawn_by_weight(backend):
    X = np.arange(1000.0)[:, None]
    bins = cuprep.KBinsDiscretizer(2, subsample=500, random_state=0)
    assert_allclose(bins.fit(X, sample_weight=X[:, 0] < 100).bin_edges_[0], [0, 50, 99], atol=8)


@each_case
def test_files_with_weights(tmp_path, rng, name, options, attributes):
    X, weights = frame("pandas", rng.normal(size=(90, 4))), rng.random(90)
    X.to_parquet(path := tmp_path / "rows.parquet")
    step = getattr(cuprep, name)(**options)
    found = clone(step).fit(path, sample_weight=weights)
    assert_same_fit(found, step.fit(X, sample_weight=weights), attributes)


def test_partial_fit_with_weights(backend, rng):
    X, weights, scaler = rng.normal(size=(90, 4)), rng.random(90), cuprep.StandardScaler()
    scaler.partial_fit(X[:50], None, weights[:50]).partial_fit(X[50:])
    expected = cuprep.StandardScaler().fit(X, None, np.r_[weights[:50], np.ones(40)])
    assert_same_fit(scaler, expected, CASES[0][2])


@pytest.mark.parametrize("name", ["StandardScaler", "KMeans", "KBinsDiscretizer"])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.zeros(20), "not zero"),
        (np.r_[-1, np.ones(19)], "at least 0"),
        (np.r_[np.nan, np.ones(19)], "finite"),
        (np.ones(19), "20 rows, and sample_weight has 19"),
        (np.ones((20, 2)), "sample_weight must be one column"),
    ],
)
def test_bad_weights(rng, name, weights, message):
    with pytest.raises(ValueError, match=message):
        getattr(cuprep, name)().fit(rng.normal(size=(20, 2)), sample_weight=weights)


@pytest.mark.parametrize("build", [make_pipeline, cuprep.make_pipeline])
def test_weights_are_routed_as_requested(rng, build):
    X, y, weights = rng.normal(size=(60, 4)), rng.normal(size=60), rng.random(60) ** 4

    def predictions(scaler, is_requested):
        scaler = scaler().set_fit_request(sample_weight=is_requested)
        job = build(scaler, Ridge(30).set_fit_request(sample_weight=True))
        return cross_val_predict(job, X, y, cv=2, params={"sample_weight": weights})

    with sklearn.config_context(enable_metadata_routing=True):
        found = predictions(cuprep.StandardScaler, True)
        assert_allclose(found, predictions(preprocessing.StandardScaler, True))
        assert not np.allclose(found, predictions(cuprep.StandardScaler, False))
        with pytest.raises(ValueError, match="not explicitly set"):
            predictions(cuprep.StandardScaler, None)


def test_one_number_weighs_all_rows(rng):
    scaler = cuprep.StandardScaler().fit(X := rng.normal(size=(9, 2)), sample_weight=2)
    assert_array_equal(scaler.n_samples_seen_, 18)
    assert_allclose(scaler.var_, X.var(axis=0))
