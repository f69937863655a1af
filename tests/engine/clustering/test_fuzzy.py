"""Clustering by a fuzzy equivalence relation."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn import preprocessing
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score
from sklearn.utils.estimator_checks import check_estimator

from cuprep import FuzzyClustering, config_context
from cuprep_kernels.runtime import memory
from tests.engine.containers import col
from tests.reference.fuzzy_closure import NAMES, closure, similarities


def tenths(rows):
    return np.array([[int(digit, 11) for digit in row] for row in rows.split()]) / 10


UNITS = np.array([[5, 5, 3, 2], [2, 3, 4, 5], [5, 5, 2, 3], [1, 5, 3, 1], [2, 4, 5, 1]])
TEXTBOOK = {
    "environmental units": (
        1 - 0.1 * cdist(UNITS, UNITS, "cityblock"),
        tenths("a4855 4a444 84a55 545a6 5456a"),
        {1: "01234", 0.8: "01023", 0.6: "01022", 0.5: "01000", 0.4: "00000"},
    ),
    "bacteria": (
        tenths("a8012 8a409 04a00 100a5 2905a"),
        tenths("a8458 8a459 44a44 554a5 8945a"),
        {1: "01234", 0.9: "01231", 0.8: "00120", 0.5: "00100", 0.4: "00000"},
    ),
}


@pytest.mark.parametrize("name", TEXTBOOK)
def test_textbook_closures_and_cuts(backend, name):
    S, expected, cuts = TEXTBOOK[name]
    model = pickle.loads(pickle.dumps(FuzzyClustering("precomputed").fit(backend.put(S))))
    assert_allclose(model.equivalence_matrix(), expected)
    assert_allclose(model.levels_, list(cuts))
    assert {level: "".join(map(str, model.cut(level))) for level in cuts} == cuts
    assert model.f_statistics_[3] == pytest.approx(calinski_harabasz_score(S, model.labels_))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("tied", [False, True])
def test_the_closure_is_the_naive_one_in_any_row_order(backend, rng, name, tied):
    X = rng.integers(4, size=(150, 4)) * 1.0 if tied else rng.exponential(size=(150, 5))
    X[:2] = 0
    model = FuzzyClustering(name, None).fit(X)
    assert_allclose(model.equivalence_matrix(), closure(similarities(X, name)), atol=1e-12)
    order = rng.permutation(len(X))
    shuffled = FuzzyClustering(name, None).fit(X[order])
    assert_array_equal(shuffled.levels_, model.levels_)
    assert adjusted_rand_score(shuffled.labels_, model.labels_[order]) == 1


@pytest.mark.parametrize("name", NAMES)
def test_back_ends_agree(backend, rng, name):
    X = np.column_stack([rng.integers(5, size=(90, 4)), np.ones(90)])
    model = FuzzyClustering(name)
    labels = model.fit_predict(X)
    with config_context(backend="cpu"):
        expected = FuzzyClustering(name).fit(X)
    assert isinstance(labels, np.ndarray)
    assert_array_equal(labels, expected.labels_)
    assert_allclose(model.levels_, expected.levels_, rtol=1e-14)


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 2)),
    st.sampled_from(NAMES),
)
def test_each_level_cuts_the_naive_closure(backend, X, name):
    model, expected = FuzzyClustering(name, None).fit(X), closure(similarities(X, name))
    for level, count in zip(model.levels_, model.class_counts_, strict=True):
        labels = model.cut(level)
        assert_array_equal(labels[:, None] == labels, expected >= level - 1e-9)
        assert labels.max() + 1 == count


@pytest.mark.parametrize("name", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("method", "scale"),
    [
        ("minmax", preprocessing.minmax_scale),
        ("zscore", preprocessing.scale),
        ("max", preprocessing.maxabs_scale),
    ],
)
def test_standardisation_and_the_f_statistic(backend, method, scale, name):
    X = np.column_stack([load_iris().data - 3, np.full(150, 7)])
    model, Z = FuzzyClustering(name, method).fit(X), scale(X)
    assert_allclose(model.equivalence_matrix(), closure(similarities(Z, name)))
    is_candidate = (model.class_counts_ >= 2) & (model.class_counts_ <= 12)
    levels = model.levels_[is_candidate]
    scores = [calinski_harabasz_score(Z, model.cut(level)) for level in levels]
    assert_allclose(model.f_statistics_[is_candidate], scores)
    assert_array_equal(model.labels_, model.cut(levels[np.argmax(scores)]))


def test_the_linkage_is_scipys(backend, rng):
    X = rng.normal(size=(200, 6))
    model = FuzzyClustering(standardize=None, n_clusters=5)
    labels = backend.get(model.fit_predict(backend.put(X)))
    expected = hierarchy.linkage(pdist(X) / pdist(X).max())
    assert_allclose(model.linkage_, expected)
    assert adjusted_rand_score(labels, hierarchy.fcluster(expected, 5, "maxclust")) == 1


@pytest.mark.parametrize(
    ("values", "labels"),
    [([3], [0]), ([0, 1, 9], [0, 0, 1]), ([2] * 9, [0] * 9), ([0, 1, 2, 3], [0, 1, 2, 3])],
)
def test_without_a_candidate_it_takes_the_coarsest_split(backend, values, labels):
    assert FuzzyClustering().fit(col(values)).labels_.tolist() == labels


def test_ties_that_skip_n_clusters_give_fewer(backend):
    with pytest.warns(UserWarning, match="no cut has 3 classes.*has 2"):
        model = FuzzyClustering(n_clusters=3).fit(col([0, 1, 7, 8]))
    assert model.labels_.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("method", ["minmax", "zscore", "max", None])
def test_large_integers_keep_their_differences(backend, method):
    model = FuzzyClustering(standardize=method).fit(np.array([[0], [1], [6], [8]]) + 2**60)
    assert_allclose(model.levels_, [1, 0.875, 0.75, 0.375])


@pytest.mark.parametrize(
    ("arguments", "X", "message"),
    [
        (["max_min", None], pd.DataFrame({"a": [1, 2], "b": [1, -1]}), "negative.*column 'b'"),
        (["geometric_min", "zscore"], [[1], [2]], "negative.*minmax"),
        (["precomputed"], [[1, 0.2], [0.3, 1]], r"symmetric.*0.2 at \(0, 1\)"),
        (["precomputed"], [[1, 2], [2, 1]], "between 0 and 1"),
        (["precomputed"], [[0, 1], [1, 0]], "diagonal"),
        (["precomputed"], [[1, 0]], "square"),
        (["precomputed", "zscore"], [[1]], "needs indicators"),
        (["cosine", None, 0.5, 2], [[1], [2]], "not both"),
        (["cosine", None, 1.5], [[1], [2]], "level must be"),
        (["cosine", None, None, 3], [[1], [2]], "at least 3 rows"),
        ([], [[1], [np.nan]], "column 0 has missing"),
    ],
)
def test_bad_input(backend, arguments, X, message):
    with pytest.raises(ValueError, match=message):
        FuzzyClustering(*arguments).fit(X)


@pytest.mark.parametrize("backend", ["cpu"], indirect=True)
def test_memory_is_linear_and_a_matrix_too_large_is_refused(backend, rng, monkeypatch):
    X = rng.normal(size=(20_000, 8))
    FuzzyClustering().fit(X[:50])
    tracemalloc.start()
    model = FuzzyClustering().fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * len(X)
    monkeypatch.setattr(memory, "_host_bytes", lambda: 10**9)
    with pytest.raises(MemoryError, match=r"20,000 rows needs 3\.2 GB"):
        model.equivalence_matrix()


def test_it_passes_scikit_learns_checks():
    check_estimator(FuzzyClustering(), on_skip=None)
