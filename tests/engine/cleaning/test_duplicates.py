import datetime
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cuprep
from cuprep.data import equality
from cuprep_kernels.runtime.transfer import to_backend, to_host
from tests.engine.containers import LIBRARIES, cells, col, frame, library_of, series
from tests.reference import rows as reference

pd = pytest.importorskip("pandas")
nan = np.nan
KEEPS = ["first", "last", False]
each_library = pytest.mark.parametrize("library", LIBRARIES)


def mixed(rng, n, n_numbers):
    def drawn(*values):
        return [values[i] for i in rng.integers(0, len(values), n)]

    return {
        "number": drawn(None, *np.arange(n_numbers) / 2),
        "text": drawn("a", "", None),
        "flag": drawn(True, False),
        "day": drawn(datetime.datetime(2020, 1, 1), None),
    }


@given(
    st.lists(st.tuples(*[st.sampled_from([0.0, -0.0, 1.0, nan])] * 2), min_size=1, max_size=30),
    st.sampled_from(KEEPS),
    st.none() | st.integers(1, 40),
)
def test_it_follows_the_definition_in_pieces_of_any_size(backend, rows, keep, window):
    with cuprep.config_context(memory_limit=400):
        marks = cuprep.duplicated(np.array(rows), keep=keep, window=window)
    assert marks.tolist() == reference.duplicated(rows, keep, window)


@each_library
@pytest.mark.parametrize(("n_numbers", "window"), [(2, None), (2, 30), (500, None), (10**5, 3)])
def test_mixed_frames(backend, rng, monkeypatch, library, n_numbers, window):
    monkeypatch.setattr(equality, "_LONG", 10)
    columns = mixed(rng, 200, n_numbers)
    X, rows = frame(library, columns), list(zip(*columns.values(), strict=True))
    for keep in KEEPS:
        with cuprep.config_context(memory_limit=8000):
            marks = cuprep.duplicated(X, keep=keep, window=window)
        assert marks.tolist() == reference.duplicated(rows, keep, window)


@each_library
def test_large_integers_beside_floats(backend, library):
    X = frame(library, {"id": [2**53, 2**53 + 1, 2**53], "w": [0.5] * 3})
    assert cuprep.duplicated(X).tolist() == [False, False, True]
    assert cuprep.duplicated(X, subset="w").tolist() == [False, True, True]


@each_library
@pytest.mark.parametrize("values", [[0, None, 0, None], ["a\0b", "a\0c", "a\0b", "a\0c"]])
def test_a_lone_column(backend, library, values):
    assert cuprep.duplicated(series(library, values)).tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    "X",
    [
        col([0.0, -0.0, nan, -nan]),
        col([0.0, -0.0, nan, -nan], ">f4"),
        col(["a", "a", None, nan], object),
        col(["a", "a", "b", "b"], str),
        col(["2020", "2020", "NaT", "NaT"], "M8[ns]"),
        np.ma.MaskedArray(col([0, 0, 1, 2], int), col([0, 0, 1, 1], bool)),
        [[2**53 + 1, 0.5], [2**53 + 1, 0.5], [2**53, 0.5], [2**53, 0.5]],
        pd.DataFrame({"a": pd.array([0, 0, None, None], "Int64"), "b": pd.Categorical([1] * 4)}),
        pd.DataFrame({"a": pd.Series(["a\0b", "a\0b", "a\0c", "a\0c"], dtype=object)}),
        pd.DataFrame({"a": pd.to_datetime([1, 1, 2, 2], utc=True)}),
    ],
)
def test_cells_of_every_sort(backend, X):
    assert cuprep.duplicated(X).tolist() == [False, True, False, True]


@pytest.mark.parametrize("share", [1, 10])
def test_polars_text_that_agrees_wherever_numbers_do(backend, rng, monkeypatch, share):
    monkeypatch.setattr(equality, "_LONG", 10)
    x = rng.integers(0, 300 // share, 200)
    X = frame("polars", {"x": x, "text": x.astype(str)})
    assert cuprep.duplicated(X).tolist() == reference.duplicated(x[:, None])


def test_polars_hashes_are_confirmed(monkeypatch):
    pl = pytest.importorskip("polars")
    monkeypatch.setattr(pl.Series, "hash", lambda self: pl.Series([0] * len(self)))
    assert cuprep.duplicated(pl.DataFrame({"a": list("aba")})).tolist() == [False, False, True]


@pytest.mark.parametrize("order", "CF")
def test_an_array_stays_on_its_device(backend, rng, order):
    X = np.array(rng.integers(0, 4, (50, 4)), "f4", order=order)
    given = to_backend(X, backend.name)
    marks, kept = cuprep.duplicated(given, [2, 0]), cuprep.drop_duplicates(given, [2, 0])
    assert type(marks) is type(kept) is type(given)
    assert to_host(marks).tolist() == reference.duplicated(X[:, [2, 0]])
    assert (to_host(kept) == X[~to_host(marks)]).all()


@each_library
def test_y_loses_the_same_rows(backend, library):
    X = frame(library, {"a": ["u", "v", "u"]})
    kept, y = cuprep.drop_duplicates(X, keep="last", y=series(library, [1, 2, 3]))
    assert (library_of(kept), cells(kept["a"]), cells(y)) == (library, ["v", "u"], [2, 3])


def test_pandas_keeps_its_index_and_repeated_labels():
    X = pd.DataFrame([[1, "a"], [1, "a"], [1, "b"]], index=[7, 7, 3], columns=[0, 0])
    pd.testing.assert_frame_equal(cuprep.drop_duplicates(X, subset=0), X.iloc[[0, 2]])


def test_every_row_may_go():
    assert cuprep.drop_duplicates([[1], [1]], keep=False).shape == (0, 1)


def test_a_window_bounds_memory(rng):
    X = rng.integers(0, 50, (400_000, 2))
    cuprep.duplicated(X[:9])
    tracemalloc.start()
    with cuprep.config_context(backend="cpu", memory_limit=10**6):
        cuprep.duplicated(X, window=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6 + len(X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"keep": True}, "keep must be"),
        ({"window": 0}, "window must be"),
        ({"subset": ["b"]}, "subset names 'b'"),
        ({"subset": []}, "subset is empty"),
        ({"y": [1]}, "y has 1"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        cuprep.drop_duplicates(pd.DataFrame({"a": [1, 2]}), **arguments)


def test_a_cell_that_cannot_be_hashed_is_named():
    with pytest.raises(TypeError, match="column 'a'"):
        cuprep.duplicated(pd.DataFrame({"a": [[1], [1]]}))


@pytest.mark.parametrize(("name", "count"), [("adult.data.gz", 24), ("mammography.csv.gz", 3334)])
def test_public_data(backend, shared_data, name, count):
    X = pd.read_csv(shared_data / name, header=None)
    marks = cuprep.duplicated(X)
    assert marks.sum() == count
    assert (marks == X.duplicated()).all()


def test_an_arrow_column_of_lists_is_named():
    X = pytest.importorskip("pyarrow").table({"tags": [[1], [1]]})
    with pytest.raises(TypeError, match="column 'tags' holds a value that cannot be compared"):
        cuprep.duplicated(X)


@pytest.mark.parametrize("odd_rows", [slice(0), slice(20_001, 20_002), slice(1, None, 3)])
def test_long_polars_text_is_compared_in_every_row(odd_rows):
    numbers, text = np.arange(40_000) % 50, np.full(40_000, "a")
    text[odd_rows] = "b"
    columns = {"number": numbers, "text": text.tolist()}
    marks = cuprep.duplicated(pytest.importorskip("polars").DataFrame(columns))
    assert (marks == pd.DataFrame(columns).duplicated()).all()
