"""The samplers that drop rows by their neighbours, and what all samplers take besides numbers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn import neighbors
from sklearn.utils.estimator_checks import check_estimator

import cuprep
from cuprep import SMOTEENN, EditedNearestNeighbours, SMOTETomek, TomekLinks
from tests.reference.neighbors import kneighbors

SHARES = st.sampled_from([(0.4, 0.35, 0.25), (0.1, 0.8, 0.1)])
CLEANED = st.sampled_from([[0, 1, 2], [1], [0, 2], []])
NEW = [TomekLinks, EditedNearestNeighbours, SMOTEENN, SMOTETomek]


def with_ties(seed, shares):
    rng = np.random.default_rng(seed)
    return rng.integers(9, size=(60, 2)), np.r_[0:3, rng.choice(3, 57, p=shares)]


def kept_by(sampler, backend, X, y):
    rows, labels = map(backend.get, sampler.fit_resample(backend.put(X), backend.put(y)))
    assert_array_equal(rows, X[sampler.sample_indices_])
    assert_array_equal(labels, y[sampler.sample_indices_])
    return sampler.sample_indices_.tolist()


@given(st.integers(0, 99), SHARES, CLEANED)
def test_tomek_links_follow_the_definition(backend, seed, shares, cleaned):
    X, y = with_ties(seed, shares)
    near = kneighbors(X, 1)[1][:, 0]
    goes = [near[j] == i and y[j] != y[i] and y[i] in cleaned for i, j in enumerate(near)]
    kept = kept_by(TomekLinks(sampling_strategy=cleaned), backend, X, y)
    assert kept == [i for i in range(60) if not goes[i]]
    assert TomekLinks.is_tomek(y, near, cleaned).tolist() == goes


@given(st.integers(0, 99), SHARES, CLEANED, st.sampled_from(["all", "mode"]))
def test_edited_neighbours_follow_the_definition(backend, seed, shares, cleaned, kind):
    X, y = with_ties(seed, shares)
    around = y[kneighbors(X, 4)[1]]

    def stays(i):
        votes = np.bincount(around[i], minlength=3)
        return y[i] not in cleaned or (
            votes[y[i]] == 4 if kind == "all" else votes.argmax() == y[i]
        )

    sampler = EditedNearestNeighbours(sampling_strategy=cleaned, n_neighbors=4, kind_sel=kind)
    assert kept_by(sampler, backend, X, y) == list(filter(stays, y.argsort(kind="stable")))


@pytest.mark.parametrize(
    ("both", "second"), [(SMOTETomek, TomekLinks), (SMOTEENN, EditedNearestNeighbours)]
)
def test_a_combination_is_its_two_steps(backend, rng, both, second):
    X = pd.DataFrame(rng.normal(size=(60, 2)), index=np.arange(60)[::-1]).astype({0: "f4"})
    y = pd.Series(np.where(np.arange(60) % 4, "usual", "rare"), X.index)
    grown = cuprep.SMOTE(random_state=3).fit_resample(X, y)
    expected = second(sampling_strategy="all").fit_resample(*grown)
    for found, part in zip(both(random_state=3).fit_resample(X, y), expected, strict=True):
        assert found.equals(part.reset_index(drop=True))


@pytest.mark.parametrize("kind", NEW)
def test_check_estimator(kind):
    check_estimator(kind(), on_skip=None)


@pytest.mark.parametrize("kind", [cuprep.NearestNeighbors, neighbors.NearestNeighbors])
@pytest.mark.parametrize(
    ("name", "argument"),
    [
        ("SMOTE", "k_neighbors"),
        ("BorderlineSMOTE", "m_neighbors"),
        ("ADASYN", "n_neighbors"),
        ("EditedNearestNeighbours", "n_neighbors"),
    ],
)
def test_an_estimator_finds_the_neighbours(backend, rng, name, argument, kind):
    X, y = backend.put(rng.normal(size=(60, 3))), np.arange(60) % 3 // 2

    def rows(value):
        seed = {"random_state": 0} if name != "EditedNearestNeighbours" else {}
        sampler = getattr(cuprep, name)(**{argument: value}, **seed)
        return backend.get(sampler.fit_resample(X, y)[0])

    assert_array_equal(rows(search := kind(n_neighbors=4)), rows(3))
    assert not hasattr(search, "n_features_in_")
    assert not np.array_equal(rows(kind(n_neighbors=4, metric="cosine")), rows(3))


@pytest.mark.parametrize("kind", [cuprep.SMOTE, cuprep.RandomUnderSampler, SMOTEENN])
def test_one_hot_labels(backend, rng, kind):
    X, y = rng.normal(size=(60, 2)), np.arange(60) % 5 % 3
    rows, labels = kind(random_state=0).fit_resample(X, y)
    found = kind(random_state=0).fit_resample(X, backend.put(np.eye(3, dtype=int)[y]))
    assert_array_equal(found[0], rows)
    assert_array_equal(backend.get(found[1]), np.eye(3)[labels])
    with pytest.raises(ValueError, match="Multilabel"):
        kind().fit(X, np.eye(3)[y] + np.eye(3)[y - 1])


@pytest.mark.parametrize("name", ["SMOTE", "ADASYN", "GaussianOverSampler", "SMOTETomek"])
def test_text_points_to_smotenc(name):
    X = pd.DataFrame({"age": range(4), "job": list("abab")})
    with pytest.raises(ValueError, match=f"column 'job' holds text .* {name} needs .* SMOTENC"):
        getattr(cuprep, name)().fit_resample(X, [0, 0, 0, 1])
