import pickle
import tracemalloc
from collections import Counter
from math import comb

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

from cuprep import ReservoirSampler, config_context, sample
from cuprep.data import as_table
from tests.engine.containers import LIBRARIES, cells, frame, series
from tests.engine.contracts.test_pickles import globals_in

each_library = pytest.mark.parametrize("library", LIBRARIES)
ROWS = np.arange(2000).reshape(1000, 2)


def fed(chunks, n=20, seed=0):
    reservoir = ReservoirSampler(n, seed)
    for chunk in chunks:
        reservoir.partial_fit(chunk)
    return reservoir


@pytest.mark.parametrize(
    ("draw", "n_outcomes"),
    [
        (lambda seed: sample(ROWS[:5], 2, random_state=seed), 5 * 4),
        (lambda seed: sample(ROWS[:5], 2, replace=True, random_state=seed), 5 * 5),
        (lambda seed: sample(ROWS[:6], 2, stratify=[0, 1] * 3, random_state=seed), 2 * 3 * 3),
        (lambda seed: sample(ROWS[:6], 1, stratify=[0, 1, 1, 2, 2, 2], random_state=seed), 6),
        (lambda seed: fed([ROWS[:3], ROWS[3:6]], 1, seed).sample_, 6),
        (lambda seed: fed([ROWS[:3], ROWS[3:6]], 2, seed).sample_, comb(6, 2)),
    ],
)
def test_rows_and_pairs_are_uniform(draw, n_outcomes):
    counts = Counter(draw(seed).tobytes() for seed in range(800))
    assert len(counts) == n_outcomes
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("stratified", [False, True])
def test_back_ends_draw_alike_and_y_follows(backend, replace, stratified):
    def run(put):
        strata = put(ROWS[:, 0] % 7) if stratified else None
        return sample(put(ROWS), None, 0.3, replace, strata, 1, y=put(ROWS[:, 1]))

    X, y = map(backend.get, run(backend.put))
    assert_array_equal(X[:, 1], y)
    assert len(y) == 300
    assert (len(set(y)) < 300) == replace
    with config_context(backend="cpu"):
        assert_array_equal(X, run(np.asarray)[0])


@each_library
def test_strata_by_name_with_a_missing_one(backend, library):
    table = frame(library, {"kind": ["a"] * 60 + ["b"] * 30 + [None] * 10, "id": np.arange(100)})
    drawn = sample(table, 20, stratify="kind", random_state=0)
    assert np.histogram(cells(drawn["id"]), [0, 60, 90, 100])[0].tolist() == [12, 6, 2]


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(0, 300), st.integers(0, 99))
def test_each_stratum_is_within_a_row_of_its_share(labels, n, seed):
    drawn = sample(labels, n, replace=n > len(labels), stratify=labels, random_state=seed)
    shares = np.bincount(labels, minlength=10) * n / len(labels)
    assert len(drawn) == n
    assert (abs(np.bincount(drawn, minlength=10) - shares) < 1).all()


@each_library
def test_a_lone_column(library):
    column = series(library, list("abcdef"))
    drawn = sample(column, fraction=1, random_state=0)
    assert type(drawn) is type(column)
    assert sorted(cells(drawn)) == list("abcdef") != cells(drawn)
    assert len(sample(column, 0)) == 0


@pytest.mark.parametrize(("order", "offset"), [("C", 0), ("F", 0), ("C", 1)])
def test_a_memory_map_is_not_copied(tmp_path, order, offset):
    X = np.memmap(tmp_path / "rows", "f8", "w+", offset, (10**6, 4), order)
    sample(X, 100)
    tracemalloc.start()
    sample(X, 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000


def test_the_chunks_of_an_arrow_table_are_not_joined():
    ids = np.arange(100_000)
    whole = pa.table({"id": ids, "kind": pa.array((ids % 7).astype(str)).dictionary_encode()})
    table = pa.concat_tables([whole[:0], whole[:10], whole[10:60_000], whole[:0], whole[60_000:]])
    pool, before = pa.default_memory_pool(), pa.default_memory_pool().total_bytes_allocated()
    X, y = sample(table, 500, replace=True, random_state=0, y=table["id"])
    assert pool.total_bytes_allocated() - before < table.nbytes / 10
    expected = sample(ids, 500, replace=True, random_state=0)
    assert X.to_pydict() == whole.take(expected).to_pydict()
    assert_array_equal(y, expected)


def test_the_cost_does_not_follow_the_rows():
    assert sample(np.broadcast_to(1.0, (10**15, 2)), 5).shape == (5, 2)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda X: X[::2, ::-1]])
def test_many_rows_are_taken_on_threads(rng, layout):
    X, rows = layout(rng.random((500, 3))), rng.integers(-250, 250, 140_000)
    assert_array_equal(as_table(X).take(rows).native, X[rows])
    table = pd.DataFrame(X, index=np.arange(len(X)) % 7, columns=[1, 1, "a"])
    pd.testing.assert_frame_equal(as_table(table).take(rows).native, table.take(rows))
    with pytest.raises(IndexError):
        as_table(X).take(rows + 500)


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({}, "either n or fraction"),
        ({"n": 1, "fraction": 0.5}, "either n or fraction"),
        ({"n": 1001}, "n=1001 .* 1,000 rows"),
        ({"fraction": 1.0001}, "replace=True"),
        ({"n": 0.5}, "n must"),
        ({"n": 1, "stratify": "a"}, "no such column"),
        ({"n": 1, "stratify": [1, 2]}, "stratify has 2"),
        ({"n": 1, "y": [1, 2]}, "y has 2"),
    ],
)
def test_bad_arguments(options, phrase):
    with pytest.raises(ValueError, match=phrase):
        sample(ROWS, **options)


def test_a_sample_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="TB"):
        sample(ROWS, 10**12, replace=True)


@pytest.mark.parametrize("n", [1, 150, 5000])
@pytest.mark.parametrize("n_chunks", [3, 140])
def test_any_chunking_gives_the_same_reservoir(backend, n, n_chunks):
    reservoir = fed(map(backend.put, [ROWS[:0], *np.array_split(ROWS, n_chunks)]), n)
    with config_context(backend="cpu"):
        expected = ReservoirSampler(n, 0).fit(ROWS).sample_
    assert len(expected) == min(n, 1000)
    assert_array_equal(backend.get(reservoir.sample_), expected)
    assert_array_equal(ROWS[reservoir.sample_indices_], expected)


def mixed():
    times = pd.date_range("2020-03-28", periods=60, freq="h")
    columns = {
        "id": pd.array([None, *range(2**60, 2**60 + 59)], "Int64"),
        "text": ["a", None, "c"] * 20,
        "size": pd.Categorical(["s", "l", None] * 20, ["s", "l"], ordered=True),
        "flag": [True, False] * 30,
        "zoned": times.tz_localize("UTC").tz_convert("Europe/Paris"),
    }
    return pd.DataFrame(columns, pd.Index(times.to_numpy(), name="when"))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_mixed_stream_is_saved_midway_as_plain_state(convert):
    table = convert(mixed())
    saved = pickle.dumps(fed([table[:15], table[15:30]]))
    assert {module.split(".")[0] for module, _ in globals_in(saved)} == {"numpy", "cuprep"}
    reservoir = pickle.loads(saved).partial_fit(table[30:])
    expected = as_table(table).take(fed([table]).sample_indices_).native
    assert reservoir.sample_.equals(expected)


@each_library
def test_types_may_drift(library):
    chunks = [{"a": [2**60 + 1], "b": [1], "c": [None]}, {"a": [np.nan], "b": [2.5], "c": ["x"]}]
    result = fed(frame(library, chunk) for chunk in chunks).sample_
    assert cells(result["a"])[0] == 2**60 + 1
    assert cells(result["b"]) == [1, 2.5]
    assert cells(result["c"])[1] == "x"


def test_numbers_that_meet_text():
    assert fed([[[1]], [[2.5]], [["x"]]]).sample_.tolist() == [[1], [2.5], ["x"]]
    assert fed([[["a"]], [["long"]]]).sample_.tolist() == [["a"], ["long"]]
    assert fed(pd.DataFrame({"a": [x]}) for x in (1, "x")).sample_["a"].tolist() == [1, "x"]
    with pytest.warns(UserWarning, match="'a' is kept as text"):
        assert fed(pl.DataFrame({"a": [x]}) for x in (1, "x")).sample_["a"].to_list() == ["1", "x"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: x[:, None],
        lambda x: pd.DataFrame(x, copy=False),
        lambda x: pl.DataFrame({"a": x}),
        lambda x: pa.table({"a": x}),
    ],
)
def test_a_buffer_may_be_filled_again(wrap):
    buffer = np.ones(5)
    reservoir = fed([wrap(buffer)])
    buffer[:] = 0
    assert np.asarray(reservoir.sample_).sum() == 5


def test_polars_text_does_not_keep_its_chunk_alive():
    chunk = pl.DataFrame({"text": [f"{i:0100}" for i in range(10_000)]})
    held = pa.table(fed([chunk]).sample_)
    assert held.get_total_buffer_size() < 10_000


def test_an_empty_list_is_a_chunk_of_no_rows():
    assert fed([[], [[1]], []]).sample_.tolist() == [[1]]


def test_a_refused_chunk_changes_nothing():
    reservoir = fed([ROWS])
    with pytest.raises(ValueError, match="1 features"):
        reservoir.partial_fit(ROWS[:, :1])
    with pytest.raises(TypeError, match="began with numpy"):
        reservoir.partial_fit(pd.DataFrame(ROWS))
    with pytest.raises(ValueError, match="n was 20"):
        reservoir.set_params(n=5).partial_fit(ROWS)
    assert_array_equal(reservoir.sample_, fed([ROWS]).sample_)


def test_scikit_learns_checks():
    check_estimator(ReservoirSampler(5), on_skip=None)
