import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import discriminant_analysis
from sklearn.covariance import OAS
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from cuprep import LinearDiscriminantAnalysis as LDA
from tests.engine.containers import LIBRARIES, frame, values_of
from tests.reference.classes import means_and_scatter

each_solver = pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
MERGEABLE = [
    {},
    {"n_components": 1, "store_covariance": True, "priors": [0.2, 0.5, 0.3]},
    *[
        {"solver": solver, "shrinkage": shrinkage, "priors": priors}
        for solver in ("lsqr", "eigen")
        for shrinkage, priors in [(None, None), (0.3, [0.2, 0.5, 0.3]), ("auto", None)]
    ],
]
ARRAYS = "classes_ priors_ means_ coef_ intercept_ covariance_ xbar_ explained_variance_ratio_"


def classes(rng, n_rows=60, n_columns=4, n_classes=3):
    y = rng.permutation(n_rows) % (n_classes + 1) % n_classes
    mixing = np.eye(n_columns) + rng.normal(size=(n_columns, n_columns)) / 3
    X = rng.normal(size=(n_rows, n_columns)) @ mixing + rng.normal(size=(n_classes, n_columns))[y]
    return X + 5, y


def check_alike(backend, ours, theirs, X):
    close = {"rtol": 1e-7, "atol": 1e-8}
    for name in ARRAYS.split():
        assert hasattr(ours, name) == hasattr(theirs, name), name
        if hasattr(theirs, name):
            assert_allclose(getattr(ours, name), getattr(theirs, name), **close, err_msg=name)
    for name in ("predict", "predict_proba", "decision_function"):
        found = backend.get(getattr(ours, name)(backend.put(X)))
        assert_allclose(found, getattr(theirs, name)(X), **close, err_msg=name)
    if ours.solver != "lsqr":
        assert ours.scalings_.shape == theirs.scalings_.shape
        found, expected = backend.get(ours.transform(backend.put(X))), theirs.transform(X)
        assert_allclose(found * np.sign(found[0] * expected[0]), expected, **close)


@pytest.mark.parametrize(
    "options", [*MERGEABLE, {"solver": "eigen", "covariance_estimator": OAS()}], ids=str
)
def test_agrees_with_scikit_learn(backend, rng, options):
    X, y = classes(rng)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(**options).fit(X, y)
    ours = LDA(**options).fit(backend.put(X), backend.put(y))
    check_alike(backend, pickle.loads(pickle.dumps(ours)), theirs, X)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-8)


@pytest.mark.parametrize("options", [{}, {"solver": "eigen", "shrinkage": "auto"}], ids=str)
def test_wide_tables_agree_too(backend, rng, options):
    X, y = classes(rng, 32, 30)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(**options).fit(X[:24], y[:24])
    check_alike(backend, LDA(**options).fit(X[:24], y[:24]), theirs, X)


def test_a_very_wide_table_needs_no_matrix_of_columns(rng):
    y = np.arange(24) % 2
    X = rng.normal(size=(24, 100_000)) + 3 * y[:, None]
    assert_array_equal(LDA().fit(X[:12], y[:12]).predict(X), y)


def test_r_on_iris(backend, shared_data):
    iris = np.loadtxt(shared_data / "iris_fisher.csv", delimiter=",", skiprows=1)
    lda, to_r = LDA().fit(iris[:, :4], iris[:, 4]), np.sqrt(147 / 150) * np.array([-1, 1])
    first = [0.8293776, 1.5344731, -2.2012117, -2.8104603]
    second = [0.02410215, 2.16452123, -0.93192121, 2.83918785]
    assert_allclose((lda.scalings_ * to_r).T, [first, second], atol=1e-7)
    assert_allclose(lda.explained_variance_ratio_, [0.9912, 0.0088], atol=5e-5)
    assert_allclose(lda.transform(iris[:1, :4]) * to_r, [[8.061800, 0.3004206]], atol=1e-6)


@each_solver
def test_two_classes_give_fishers_direction(backend, rng, solver):
    X, y = classes(rng, n_classes=2)
    means, within = means_and_scatter(X, y, 2)
    fisher = np.linalg.solve(within / len(X), means[1] - means[0])
    assert_allclose(LDA(solver).fit(X, y).coef_, [fisher])


STEP, NOISE = np.repeat([2.0, 7], 3), np.tile([1.0, 2, 3], 2)
SINGULAR = [[STEP], [STEP, NOISE], [STEP + NOISE] * 2, [NOISE, NOISE + STEP / 50]]


@each_solver
@pytest.mark.parametrize("columns", SINGULAR)
def test_singular_scatter(backend, solver, columns):
    X, y = np.transpose(columns), [0, 0, 0, 1, 1, 1]
    assert LDA(solver).fit(X, y).predict(X).tolist() == y


@each_solver
def test_a_column_that_marks_one_class_leaves_the_others_apart(rng, solver):
    y = np.arange(90) % 3
    X = np.c_[y == 0, rng.normal(size=90) + 20 * (y == 1), np.full(90, 0.1)].astype(np.float32)
    assert_array_equal(LDA(solver).fit(X, y).predict(X), y)


@each_solver
def test_a_far_class_does_not_blur_the_near_ones(backend, rng, solver):
    y = np.arange(60) % 3
    X = rng.normal(size=(60, 2)) + np.array([[1e10, 3e9], [0, 0], [0, 20]])[y]
    assert_array_equal(LDA(solver).fit(X, y).predict(X), y)


def test_equal_means_leave_the_priors_to_decide(backend):
    lda = LDA(priors=[0.25, 0.75]).fit([[3, 1], [3, 2], [3, 1], [3, 2]], [0, 0, 1, 1])
    assert_allclose(lda.predict_proba([[0, 9]]), [[0.25, 0.75]])
    assert LDA("eigen").fit(np.ones((5, 2)), [0, 0, 1, 1, 1]).predict([[1, 1]]) == [1]


@each_solver
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * [1e-6, 1, 1e6, 1e3],
        lambda X: (X + 1e6).astype(np.float32),
        lambda X: X.astype(np.int64) + 2**62,
        lambda X: np.c_[X, X[:, 0] + X[:, 1]],
    ],
    ids=["scales", "float32", "int64", "collinear"],
)
def test_units_and_origins_change_nothing(backend, rng, solver, change):
    X, y = classes(rng, 40)
    X = (X * 10).round()
    found = LDA(solver).fit(change(X), y).predict_proba(change(X))
    assert_allclose(found, LDA(solver).fit(X, y).predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("options", MERGEABLE, ids=str)
def test_partial_fit_gives_one_fit(backend, rng, options):
    X, y = classes(rng)
    lda = LDA(**options)
    for rows in np.split(np.argsort(-y), [1, 10, 40]):
        lda.partial_fit(X[rows], y[rows])
    check_alike(backend, lda, LDA(**options).fit(X, y), X)


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 99), st.integers(20, 59))
def test_order_and_batches_change_nothing(seed, cut):
    rng = np.random.default_rng(seed)
    X, y = classes(rng)
    order = np.r_[:cut][::-1]
    lda = LDA().fit(X[order], y[order]).partial_fit(X[cut:], y[cut:])
    assert_allclose(lda.transform(X), LDA().fit(X, y).transform(X), atol=1e-9)


def test_partial_fit_waits_for_a_second_class():
    lda = LDA().partial_fit([[1], [2]], ["b", "b"], classes=["a", "b"])
    with pytest.raises(NotFittedError, match="only one class"):
        lda.predict([[1]])
    with pytest.raises(ValueError, match="'c', which is not among classes"):
        lda.partial_fit([[5]], ["c"])
    assert lda.partial_fit([[9]], ["a"]).predict([[0], [8]]).tolist() == ["b", "a"]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("options", [{}, {"solver": "eigen", "shrinkage": "auto"}], ids=str)
def test_frames(backend, rng, library, options):
    X, y = classes(rng)
    found = LDA(**options).fit_transform(frame(library, X), np.array(["a", "b", "c"])[y])
    assert_allclose(values_of(found), LDA(**options).fit_transform(X, y), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [1, 1, 1, 1], "only one class"),
        ({}, [0, 1, 2, 3], "more than the number of classes"),
        ({"n_components": 2}, [0, 0, 1, 1], "n_components cannot be larger"),
        ({"priors": [1.0]}, [0, 0, 1, 1], "priors has 1 entries"),
        ({"priors": [2, -1]}, [0, 0, 1, 1], "non-negative"),
    ],
)
def test_what_cannot_be_fitted_is_refused(options, y, message):
    lda = LDA(**options)
    with pytest.raises(ValueError, match=message):
        lda.fit([[1, 2], [2, 1], [5, 7], [6, 9]], y)
    assert vars(lda) == vars(LDA(**options))


@pytest.mark.parametrize("shape", [(700, 600), (100, 3000)])
def test_a_wide_fit_keeps_neither_scatter_nor_rows(rng, shape):
    X, y = rng.normal(size=shape), np.arange(shape[0]) % 2
    lda = LDA().fit(X, y)
    assert len(pickle.dumps(lda)) < 200 * shape[1]
    with pytest.raises(ValueError, match="start with partial_fit"):
        lda.partial_fit(X, y)


def test_wide_batches_are_refused_before_they_merge(rng):
    X, y = rng.normal(size=(4, 300_000)), [0, 0, 1, 1]
    lda = LDA().partial_fit(X, y)
    with pytest.raises(MemoryError, match="300,000 by 300,000 columns"):
        lda.partial_fit(X, y)


def test_check_estimator():
    check_estimator(LDA(), on_skip=None)


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_dates_as_labels_are_scored(backend, zone):
    X, days = [[1], [2], [8], [9]], pd.date_range("2020-01-01", periods=3, tz=zone)
    lda = LDA().fit(X, pd.Series(days[[0, 0, 1, 1]]))
    y = pd.Series(days[[0, 1, 1, 2]])
    assert b"pandas" not in pickle.dumps(lda)
    assert lda.score(X, y) == lda.score(X, pl.from_pandas(y)) == 0.5
    assert lda.score(X, y, sample_weight=[1, 2, 3, 10]) == 0.25


def test_a_score_refuses_labels_and_weights_that_cannot_count():
    X, y = [[1], [2], [8], [9]], [0, 0, 1, 1]
    lda = LDA().fit(X, y)
    with pytest.raises(ValueError, match="both as text"):
        lda.score(X, list("0011"))
    for weights in ([1, 1, 1], [1, np.nan, 1, 1], [0, 0, 0, 0]):
        with pytest.raises(ValueError, match="sample_weight"):
            lda.score(X, y, weights)


def test_a_narrow_batch_of_labels_changes_no_earlier_one():
    lda = LDA().partial_fit([[1], [2]], np.array([300, 300]))
    assert lda.partial_fit([[8], [9]], np.array([1, 1], np.int8)).classes_.tolist() == [1, 300]


@pytest.mark.parametrize("gap", [0, 1e-1, 1e-4, 1e-9])
def test_a_wide_table_with_nearly_equal_rows_is_whitened(backend, rng, gap):
    X, y = rng.normal(size=(20, 50)), np.arange(20) % 2
    X[2] = X[0] + gap * rng.normal(size=50)
    X += 3 * y[:, None]
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(tol=1e-6).fit(X, y)
    assert_allclose(LDA(tol=1e-6).fit(backend.put(X), y).coef_, theirs.coef_, rtol=1e-5)


@pytest.mark.parametrize("solver", ["lsqr", "eigen"])
def test_automatic_shrinkage_of_a_table_too_wide_to_keep_its_squares(backend, rng, solver):
    X, y = classes(rng, 90, 160)
    X[:, 3], X[y == 1, 4] = 2.0, 7.0
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(solver, "auto").fit(X, y)
    ours = LDA(solver, "auto").fit(backend.put(X), y)
    assert_allclose(ours.covariance_, theirs.covariance_, atol=1e-10)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)
