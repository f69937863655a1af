from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kstest

from cuprep import SMOTE
from tests.engine.containers import LIBRARIES, cells, col, frame, series
from tests.reference import hard_tables, neighbors


def classes(rng, *counts):
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    return rng.normal(size=(len(y), 3)) + y[:, None], y


@pytest.mark.parametrize(
    ("counts", "strategy", "added"),
    [
        ((20, 40, 10), "auto", {0: 20, 2: 30}),
        ((20, 40, 10), "not majority", {0: 20, 2: 30}),
        ((20, 40, 10), "minority", {2: 30}),
        ((20, 40, 10), "not minority", {0: 20, 1: 0}),
        ((20, 40, 10), "all", {0: 20, 1: 0, 2: 30}),
        ((20, 40, 10), {2: 13, 1: 55}, {1: 15, 2: 3}),
        ((20, 40, 2), {0: 21, 2: 2}, {0: 1, 2: 0}),
        ((20, 40, 10), lambda y: {0: len(y)}, {0: 50}),
        ((10, 45), 0.5, {0: 12}),
        ((10, 45), 1.0, {0: 35}),
        ((10, 10), "auto", {1: 0}),
    ],
)
def test_sampling_strategies(backend, rng, counts, strategy, added):
    X, y = classes(rng, *counts)
    y = np.sort(y) if counts[0] == counts[1] else y  # of equal classes, 0 is then the majority
    sampler = SMOTE(sampling_strategy=strategy, random_state=0)
    rows, labels = map(backend.get, sampler.fit_resample(backend.put(X), backend.put(y)))
    assert sampler.sampling_strategy_ == added
    assert sampler.n_features_in_ == 3
    assert_array_equal(rows[: len(X)], X)
    assert_array_equal(labels[: len(X)], y)
    new_rows, new_labels = rows[len(X) :], labels[len(X) :]
    assert Counter(new_labels.tolist()) == +Counter(added)
    for label in +Counter(added):
        gaps, _ = neighbors.nearest_segment(new_rows[new_labels == label], X[y == label], 5)
        assert gaps.max() < 1e-12


def test_defaults():
    expected = {"sampling_strategy": "auto", "random_state": None, "k_neighbors": 5}
    assert expected.items() <= SMOTE().get_params().items()


@pytest.mark.parametrize("table", hard_tables.FOR_NEIGHBORS)
def test_new_rows_lie_between_true_neighbours_on_hard_tables(backend, rng, table):
    X = table(rng, 300)
    y = np.arange(300) % 3 == 0
    rows, _ = SMOTE(k_neighbors=2, random_state=0).fit_resample(backend.put(X), backend.put(y))
    new_rows = backend.get(rows)[300:]
    assert (new_rows.shape, new_rows.dtype) == ((100, X.shape[1]), X.dtype)
    gaps, _ = neighbors.nearest_segment(new_rows, X[y], 2)
    step = 0.5 if X.dtype.kind == "i" else 4 * np.spacing(np.abs(new_rows)).astype(np.float64)
    assert (gaps <= np.linalg.norm(np.broadcast_to(step, new_rows.shape), axis=1) + 1e-6).all()


def test_seeds_neighbours_and_positions_are_drawn_uniformly(backend):
    X = np.vstack([np.eye(4), np.full((5, 4), 9)])
    sampler = SMOTE(sampling_strategy={1: 6004}, k_neighbors=3, random_state=0)
    new_rows = sampler.fit_resample(X, [1] * 4 + [0] * 5)[0][9:]
    edges, counts = np.unique(new_rows > 0, axis=0, return_counts=True)
    assert_allclose(counts, [1000] * 6, rtol=0.12)
    for edge in edges:
        along = new_rows[((new_rows > 0) == edge).all(axis=1), edge.argmax()]
        assert kstest(along, "uniform").pvalue > 1e-4


@pytest.mark.parametrize(
    ("ends", "dtype", "tolerance"),
    [
        ([10, 20], "u1", 0.3),
        ([-100, 100], "i1", 6),
        ([0, 1], "i8", 0.05),
        ([0, 1], "bool", 0.05),
        ([2**62 + 1, 2**62 + 11], "i8", 0.3),
        ([2**64 - 11, 2**64 - 1], "u8", 0.3),
    ],
)
@pytest.mark.parametrize("container", ["array", *LIBRARIES])
def test_integers_neither_wrap_nor_truncate(backend, ends, dtype, tolerance, container):
    X, y = col(ends + [50] * 2002, dtype), np.array([1, 1] + [0] * 2002)
    table = backend.put(X) if container == "array" else frame(container, X)
    rows, _ = SMOTE(k_neighbors=1, random_state=0).fit_resample(table, y)
    found = backend.get(rows)[:, 0] if container == "array" else np.asarray(rows["age"])
    assert (len(found), found.dtype) == (4004, dtype)
    steps = [value - ends[0] for value in found[2004:].tolist()]
    assert 0 <= min(steps) <= max(steps) <= ends[1] - ends[0]
    assert np.mean(steps) == pytest.approx((ends[1] - ends[0]) / 2, abs=tolerance)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_mixed_frame_keeps_its_types_and_each_row_one_position(backend, library):
    x = np.array([0, 100] + [7] * 50)
    columns = {"f8": x.astype("f8"), "f4": x.astype("f4"), "i2": x.astype("i2"), "bool": x > 50}
    rows, _ = SMOTE(k_neighbors=1, random_state=0).fit_resample(frame(library, columns), x != 7)
    found = {name: np.asarray(rows[name]) for name in columns}
    assert [values.dtype for values in found.values()] == list(columns)
    assert_allclose(found["f4"], found["f8"], atol=1e-4)
    assert_array_equal(found["i2"], found["f8"].round())
    assert_array_equal(found["bool"], found["f8"] > 50)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("names", [["no", "yes"], [7, -1], [False, True]], ids=str)
def test_labels_come_back_in_their_own_container(rng, library, names):
    X, y = classes(rng, 20, 8)
    given = series(library, [names[code] for code in y])
    _, labels = SMOTE(random_state=0).fit_resample(frame(library, X), given)
    assert type(labels) is type(given)
    assert np.asarray(labels).dtype == np.asarray(given).dtype
    assert cells(labels) == cells(given) + [names[1]] * 12


@pytest.mark.parametrize("dtype", ["i1", "f4", "bool", "U3", object])
def test_an_array_of_labels_keeps_its_type(backend, rng, dtype):
    X, y = classes(rng, 20, 8)
    y = y.astype(str).astype(object) if dtype is object else y.astype(dtype)
    _, labels = SMOTE(random_state=0).fit_resample(X, y)
    assert labels.dtype == y.dtype
    assert sorted(Counter(labels.tolist()).values()) == [20, 20]


def test_lists_give_arrays(rng):
    X, y = classes(rng, 20, 8)
    rows, labels = SMOTE().fit_resample(X.tolist(), y.tolist())
    assert type(rows) is type(labels) is np.ndarray


def test_pandas_gets_a_fresh_index_and_keeps_categories(rng):
    X, y = classes(rng, 20, 8)
    index = [f"row {i}" for i in range(28)]
    given = pd.Series(pd.Categorical.from_codes(y, ["low", "high", "unused"]), index, name="risk")
    sampler = SMOTE(random_state=0)
    rows, labels = sampler.fit_resample(frame("pandas", X).set_axis(index), given)
    pd.testing.assert_index_equal(rows.index, pd.RangeIndex(40), exact=True)
    pd.testing.assert_index_equal(labels.index, rows.index, exact=True)
    assert (labels.name, labels.dtype) == ("risk", given.dtype)
    assert sampler.sampling_strategy_ == {"high": 12}
    assert list(sampler.feature_names_in_) == list(rows.columns)


def test_random_state(backend, rng):
    X, y = classes(rng, 20, 8)

    def draw(random_state):
        return SMOTE(random_state=random_state).fit_resample(X, y)[0]

    assert_array_equal(draw(1), draw(1))
    assert_array_equal(draw(np.random.RandomState(1)), draw(np.random.RandomState(1)))
    assert not np.array_equal(draw(1), draw(2))
    assert not np.array_equal(draw(None), draw(None))


def test_classes_do_not_share_their_draws(backend):
    X, y = col([0, 1, 0, 1] + [5] * 50), [0, 0, 1, 1] + [2] * 50
    rows, labels = SMOTE(k_neighbors=1, random_state=0).fit_resample(X, y)
    assert not np.allclose(rows[labels == 0], rows[labels == 1])


@pytest.mark.parametrize(
    ("counts", "arguments", "named"),
    [
        ((20, 5), {}, "k_neighbors"),
        ((20, 8), {"k_neighbors": 0}, "k_neighbors"),
        ((20, 8), {"k_neighbors": 1.5}, "k_neighbors"),
        ((20, 8), {"random_state": "seed"}, "random_state"),
        ((20,), {}, "class"),
        ((20, 8, 8), {"sampling_strategy": 0.5}, "sampling_strategy"),
        *[
            ((20, 8), {"sampling_strategy": strategy}, "sampling_strategy")
            for strategy in ("majority", "most", 0.0, 0.2, 1.5, [1], {1: 7}, {1: -1}, {5: 30})
        ],
    ],
    ids=str,
)
def test_bad_arguments(rng, counts, arguments, named):
    with pytest.raises(ValueError, match=named):
        SMOTE(**arguments).fit_resample(*classes(rng, *counts))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda y: y[:-1], "27"),
        (lambda y: np.r_[y[:-1], np.nan], "missing|NaN"),
        (lambda y: y + np.linspace(0, 0.5, len(y)), "continuous"),
    ],
    ids=["short", "missing", "continuous"],
)
def test_bad_labels(rng, spoil, cause):
    X, y = classes(rng, 20, 8)
    with pytest.raises(ValueError, match=cause):
        SMOTE().fit_resample(X, spoil(y))


def test_more_rows_than_fit_in_memory_are_refused_with_their_size(backend, rng):
    with pytest.raises(MemoryError, match=r"\d [GT]B"):
        SMOTE(sampling_strategy={1: 10**12}).fit_resample(*classes(rng, 20, 8))
