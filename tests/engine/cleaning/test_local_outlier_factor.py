import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors as sklearn_neighbors

from cuprep import LocalOutlierFactor, OutlierRemover, config_context
from tests.engine.containers import col, frame
from tests.reference import hard_tables, neighbors

each_metric = pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])


def scores_of(X, k, **arguments):
    return -LocalOutlierFactor(k, **arguments).fit(X).negative_outlier_factor_


def fit_both(backend, X, **arguments):
    ours = LocalOutlierFactor(**arguments).fit(backend.put(X))
    return ours, sklearn_neighbors.LocalOutlierFactor(**arguments).fit(X)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"n_neighbors": 1},
        {"n_neighbors": 70, "contamination": 0.1},
        {"p": 1, "contamination": 0.5},
        {"metric": "cosine"},
    ],
    ids=str,
)
def test_agrees_with_scikit_learn(backend, rng, arguments):
    X = rng.standard_t(3, size=(130, 5))
    ours, theirs = fit_both(backend, X, **arguments)
    assert type(ours.negative_outlier_factor_) is np.ndarray
    assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_, rtol=1e-6)
    assert ours.offset_ == pytest.approx(theirs.offset_)
    for name in ("n_neighbors_", "n_samples_fit_", "n_features_in_", "effective_metric_"):
        assert getattr(ours, name) == getattr(theirs, name), name
    placed = backend.put(X)
    labels = ours.fit_predict(placed)
    assert type(labels) is type(placed)
    assert_array_equal(backend.get(labels), theirs.fit_predict(X))


@each_metric
@pytest.mark.parametrize("contamination", ["auto", 0.2])
def test_novelty_agrees_with_scikit_learn(backend, rng, metric, contamination):
    X, queries = rng.normal(size=(120, 6)), rng.normal(0.5, 2, size=(45, 6))
    queries[:5] = X[:5]
    ours, theirs = fit_both(backend, X, metric=metric, contamination=contamination, novelty=True)
    placed = backend.put(queries)
    for name in ("score_samples", "decision_function", "predict"):
        found = getattr(ours, name)(placed)
        assert type(found) is type(placed)
        assert_allclose(backend.get(found), getattr(theirs, name)(queries), atol=1e-6)


@each_metric
@pytest.mark.parametrize("new_rows", [False, True])
def test_neighbour_lists_and_graphs_agree_with_scikit_learn(backend, rng, metric, new_rows):
    ours, theirs = fit_both(backend, rng.normal(size=(90, 7)), n_neighbors=4, metric=metric)
    queries = rng.normal(size=(11, 7)) if new_rows else None
    for k in (None, 9):
        for found, expected in zip(
            ours.kneighbors(queries, k), theirs.kneighbors(queries, k), strict=True
        ):
            assert_allclose(backend.get(found), expected, rtol=1e-9)
    positions = backend.get(ours.kneighbors(queries, return_distance=False))
    assert_array_equal(positions, theirs.kneighbors(queries, return_distance=False))
    for mode in ("connectivity", "distance"):
        graph = ours.kneighbors_graph(queries, mode=mode)
        assert graph.format == "csr"
        assert_allclose(graph.toarray(), theirs.kneighbors_graph(queries, mode=mode).toarray())


@pytest.mark.parametrize(("n_columns", "k"), [(1, 5), (2, 33), (3, 149), (17, 8), (130, 20)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_shapes(backend, rng, n_columns, k, dtype):
    X = rng.normal(size=(150, n_columns)).astype(dtype)
    assert_allclose(scores_of(backend.put(X), k), neighbors.local_outlier_factor(X, k), rtol=1e-6)


@pytest.mark.parametrize(
    ("table", "metric"),
    [
        *[(table, "euclidean") for table in hard_tables.FOR_NEIGHBORS],
        *[(table, "manhattan") for table in (hard_tables.sentinel_1e37, *hard_tables.WITH_TIES)],
        (hard_tables.huge_float32, "cosine"),
        (hard_tables.shifted_float32, "cosine"),
        (hard_tables.half_the_rows_equal, "cosine"),
        (hard_tables.one_hot, "cosine"),
        (hard_tables.all_rows_equal, "cosine"),
    ],
)
@pytest.mark.rotates("backend")
def test_scores_on_hard_tables(backend, rng, table, metric):
    X = table(rng, 260 if backend.emulated else 1500)
    expected = neighbors.local_outlier_factor(X, 10, metric)
    assert_allclose(scores_of(backend.put(X), 10, metric=metric), expected, rtol=1e-5)


@pytest.mark.parametrize("table", hard_tables.FOR_NEIGHBORS)
@pytest.mark.rotates("backend")
def test_neighbours_on_hard_tables_are_exact(backend, rng, table):
    X = table(rng, 200 if backend.emulated else 1200)
    distances, positions = map(backend.get, LocalOutlierFactor(10).fit(X).kneighbors())
    expected, expected_positions = neighbors.kneighbors(X, 10)
    assert_allclose(distances, expected, rtol=1e-6)
    remeasured = [neighbors.distances(X[near], row) for row, near in zip(X, positions, strict=True)]
    assert_allclose(remeasured, expected, rtol=1e-12)
    if table in hard_tables.WITH_TIES:
        assert_array_equal(positions, expected_positions)


@pytest.mark.parametrize("table", [hard_tables.one_hot, hard_tables.tight_far_clusters])
@pytest.mark.rotates("backend")
def test_hard_tables_in_many_chunks(backend, rng, table):
    X = table(rng, 260 if backend.emulated else 1000)
    with config_context(memory_limit=50_000):
        assert_allclose(scores_of(X, 10), neighbors.local_outlier_factor(X, 10), rtol=1e-5)


@pytest.mark.parametrize(
    ("values", "k", "expected"),
    [
        ([0, 1, 3, 7, 20], 2, [0.916667, 1.2, 0.916667, 1.833333, 4.5]),
        ([4, 4, 4, 4, 4.5, 5.5, 7, 50], 3, [1] * 5 + [0.907407, 0.907407, 16.009259]),
        ([2, 4, 5, 7] * 50 + [900], 20, [1] * 200 + [446.5]),
        (range(1, 8), 3, [1.067901] * 2 + [1.013393, 0.873016, 1.013393] + [1.067901] * 2),
        ([5] * 6, 3, [1] * 6),
        ([0, 0, 0, 0, 0, 2], 3, [1] * 6),
        ([1, 2], 1, [1, 1]),
    ],
    ids=["plain", "copies", "ratings", "ties", "all-equal", "fewer-locations-than-k", "two-rows"],
)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1.7e9), (0.1, 0), (1e-20, 0)])
def test_worked_examples_in_any_order_and_unit(backend, rng, values, k, expected, scale, offset):
    X = col(values) * scale + offset
    for order in (np.arange(len(X)), rng.permutation(len(X))):
        assert_allclose(scores_of(X[order], k), np.array(expected)[order], rtol=1e-5)


@pytest.mark.parametrize(("n_copies", "is_flagged"), [(25, True), (30, True), (31, False)])
def test_a_repeated_error_is_an_outlier_up_to_a_hundredth_of_the_rows(
    backend, rng, n_copies, is_flagged
):
    X = col([*rng.normal(170, 10, 3000 - n_copies).round(), *[9999] * n_copies])
    model = LocalOutlierFactor(novelty=True).fit(backend.put(X))
    scores = -model.negative_outlier_factor_[-n_copies:]
    assert (scores > 1000).all() if is_flagged else (scores == 1).all()
    assert_allclose(-model.score_samples([[9999.0]]), scores[0])


@each_metric
@pytest.mark.parametrize("k", [1, 3])
def test_common_and_rare_copies_follow_the_definition(backend, rng, metric, k):
    X = hard_tables.copies_of_every_count(rng, 600)
    queries = np.vstack([np.unique(X, axis=0), rng.normal(size=(20, 3))])
    model = LocalOutlierFactor(k, metric=metric, novelty=True).fit(backend.put(X))
    assert_allclose(-model.negative_outlier_factor_, neighbors.local_outlier_factor(X, k, metric))
    expected = neighbors.local_outlier_factor(X, k, metric, queries)
    assert_allclose(-model.score_samples(queries), expected)


@pytest.mark.parametrize("width", [3, 70])
def test_rows_that_differ_by_rounding_are_copies(backend, rng, width):
    X = rng.normal(size=(60, width))
    X[40:] = X[0] = 1 / np.arange(1, width + 1)
    noisy = X.copy()
    noisy[40:] += np.spacing(X[40:]) * rng.integers(-2, 3, (20, width))
    expected = neighbors.local_outlier_factor(X, 5)
    assert_allclose(scores_of(backend.put(noisy), 5), expected)
    kept = [OutlierRemover(n_neighbors=5).fit(rows).sample_indices_ for rows in (noisy, X)]
    assert_array_equal(*kept)
    if backend.name == "cpu":
        parted = pytest.importorskip("dask.array").from_array(noisy, chunks=(25, width))
        assert_allclose(scores_of(parted, 5), expected)


def test_a_long_run_of_close_values_is_not_one_value(backend, rng):
    X = col(rng.integers(1, 3, 50).cumsum() * 1.0)
    assert_allclose(scores_of(backend.put(X + 1e15), 4), neighbors.local_outlier_factor(X, 4))


def test_cosine_with_zero_rows_and_parallel_rows(backend, rng):
    X = rng.normal(size=(40, 3))
    X[[3, 17]] = 0
    X[20:26] = X[0] * col([2, 4, 8, 0.5, 0.25, 16])
    model = LocalOutlierFactor(4, metric="cosine").fit(X)
    expected = neighbors.local_outlier_factor(X, 4, "cosine")
    assert_allclose(-model.negative_outlier_factor_, expected, rtol=1e-6)
    assert_allclose(backend.get(model.kneighbors()[0])[3], [0, 1, 1, 1], atol=1e-12)


@pytest.mark.parametrize("table", [hard_tables.shifted_float32, hard_tables.tight_far_clusters])
def test_new_rows_far_from_the_origin(backend, rng, table):
    X, queries = np.split(table(rng, 240), [200])
    theirs = sklearn_neighbors.LocalOutlierFactor(5, novelty=True, algorithm="kd_tree")
    expected = theirs.fit(X.astype(np.float64)).score_samples(queries.astype(np.float64))
    found = LocalOutlierFactor(5, novelty=True).fit(X).score_samples(queries)
    assert_allclose(found, expected, rtol=1e-5)


def test_new_rows_among_copies_and_ties(backend, rng):
    X, queries = col([4, 4, 4, 4, 4.5, 5.5, 7, 50]), col([4, 4.25, 5, 500])
    model = LocalOutlierFactor(3, novelty=True)
    scores = model.fit(X).score_samples(queries)
    assert_array_equal(model.predict(queries), [1, 1, 1, -1])
    assert_allclose(model.fit(rng.permutation(X)).score_samples(queries), scores)


@pytest.mark.parametrize(("n_features", "n_levels"), [(20, 4), (3, 50), (2, 40)])
def test_ties_that_outgrow_the_usual_lists(rng, n_features, n_levels):
    X = np.eye(n_levels)[rng.integers(n_levels, size=(800, n_features))].reshape(800, -1)
    expected = neighbors.local_outlier_factor(X, 4)
    for dtype in (np.float32, np.float64):
        assert_allclose(scores_of(X.astype(dtype), 4), expected, rtol=1e-6)


def test_memory_does_not_grow_with_the_ties():
    X = np.vstack([np.eye(40)[i] + np.eye(40)[j] for i in range(40) for j in range(i)] * 8)
    with config_context(backend="cpu", memory_limit=4_000_000):
        scores_of(X, 10)  # compiling allocates too
        tracemalloc.start()
        try:
            scores = scores_of(X, 10)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert_allclose(scores, 1)
    assert peak < len(X) * 615 * 8  # the distances alone to each row's 615 neighbours


def test_more_neighbours_than_rows(backend, rng):
    X = rng.normal(size=(8, 2))
    with pytest.warns(UserWarning, match="n_neighbors"):
        model = LocalOutlierFactor(20).fit(X)
    assert model.n_neighbors_ == 7
    assert_allclose(-model.negative_outlier_factor_, neighbors.local_outlier_factor(X, 7))
    with pytest.raises(ValueError, match="n_neighbors"):
        model.kneighbors(n_neighbors=8)


def test_novelty_decides_which_methods_exist():
    methods = {"fit_predict", "predict", "decision_function", "score_samples"}
    for novelty, expected in [(False, {"fit_predict"}), (True, methods - {"fit_predict"})]:
        assert {m for m in methods if hasattr(LocalOutlierFactor(novelty=novelty), m)} == expected


def test_predictions_for_a_frame_are_an_array(rng):
    X = rng.normal(size=(30, 4))
    labels = LocalOutlierFactor(5).fit_predict(frame("pandas", X))
    assert type(labels) is np.ndarray
    assert_array_equal(labels, LocalOutlierFactor(5).fit_predict(X))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_neighbors", 0),
        ("n_neighbors", 2.5),
        ("metric", "chebyshev"),
        ("metric", "precomputed"),
        ("p", 3),
        ("metric_params", {"w": [1, 2]}),
        ("contamination", 0.6),
        ("contamination", "some"),
        ("algorithm", "guess"),
        ("leaf_size", 0),
        ("novelty", "yes"),
    ],
)
def test_bad_or_unsupported_arguments(rng, name, value):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        LocalOutlierFactor(**{name: value}).fit(rng.normal(size=(30, 2)))
