"""Small generated tables, full of ties, copies, gaps and constant columns."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

import cuprep
from tests.reference import contingency, moments, neighbors


def tables(gaps=False):
    cell = st.sampled_from([0, 1, 2, -3, 0.5, 40] + [np.nan] * gaps)
    shape = st.tuples(st.integers(4, 24), st.integers(1, 4))
    return arrays(np.float64, shape, elements=cell, fill=st.nothing())


@given(X=tables(gaps=True), cuts=st.sets(st.integers(1, 23), max_size=3))
def test_any_split_into_partial_fits_standardizes(backend, X, cuts):
    X[-1] = 1  # no column is empty
    scaler = cuprep.StandardScaler()
    for piece in np.split(X, sorted(cut for cut in cuts if cut < len(X))):
        scaler.partial_fit(piece)
    assert_allclose(scaler.transform(X), moments.standardized(X), atol=1e-10)


@given(X=tables(gaps=True), offset=st.sampled_from([0, 1.7e9]))
def test_pairwise_statistics_ignore_an_offset(backend, X, offset):
    assert_allclose(cuprep.covariance(X + offset), moments.covariance(X), atol=1e-9)
    assert_allclose(cuprep.correlation(X + offset), moments.correlation(X), atol=1e-9)


@given(X=tables())
def test_pca_is_a_rotation_to_uncorrelated_columns(backend, X):
    pca = cuprep.PCA()
    scores = pca.fit_transform(X)
    assert_allclose(moments.covariance(scores), np.diag(pca.explained_variance_), atol=1e-9)
    assert_allclose(pca.inverse_transform(scores), X, atol=1e-9)
    assert (np.diff(pca.explained_variance_, append=0) <= 0).all()


@given(X=tables(), k=st.integers(1, 3), metric=st.sampled_from(["euclidean", "manhattan"]))
def test_outlier_scores_follow_the_definition(backend, X, k, metric):
    found = -cuprep.LocalOutlierFactor(k, metric=metric).fit(X).negative_outlier_factor_
    assert_allclose(found, neighbors.local_outlier_factor(X, k, metric), rtol=1e-9)


@given(X=tables(), k=st.integers(1, 3), seed=st.integers(0, 2**32 - 1))
def test_new_rows_lie_between_neighbours(backend, X, k, seed):
    sampler = cuprep.SMOTE(sampling_strategy={0: len(X) + 10}, k_neighbors=k, random_state=seed)
    rows, _ = sampler.fit_resample(np.vstack([X, X[0] + 0.1]), [0] * len(X) + [1])
    assert neighbors.nearest_segment(rows[-10:], X, k)[0].max() < 1e-12


@given(X=tables(gaps=True), correction=st.booleans())
def test_chi_square_follows_the_definition(backend, X, correction):
    X[0] = 1  # one pair is complete
    a, b = X[:, 0], X[:, -1]
    expected = contingency.chi2_test(contingency.contingency_table(a, b)[0], correction)
    result = cuprep.chi2_test(a, b, correction=correction)
    for name in ("statistic", "pvalue", "dof"):
        assert_allclose(getattr(result, name), expected[name], atol=1e-7, err_msg=name)
