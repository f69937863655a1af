"""Short frames are read and built in other ways than long ones, and must give the same."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cuprep
from cuprep.data import as_table
from cuprep.data.gather import gathered
from tests.engine.containers import cells, frame, names_of

TYPES = {"floats": ["f4"] * 20, "integers": ["i8"] * 20, "mixed": ["f4", "i2", "f8"] * 10}


def numbers(library, types):
    rng = np.random.default_rng(0)
    columns = {f"x{j}": rng.integers(50, size=40).astype(dtype) for j, dtype in enumerate(types)}
    if library == "polars":
        floats = {name: x for name, x in columns.items() if x.dtype.kind == "f"}
        for column in list(floats.values())[::2]:
            column[::7] = np.nan
        return frame(library, columns).fill_nan(None)
    return frame(library, columns)


def results(X):
    table, y = as_table(X), np.arange(40) % 4 == 0
    whole = cuprep.SimpleImputer().fit_transform(X)
    yield from (whole, cuprep.drop_missing(X), cuprep.missing_cells(X))
    yield cuprep.drop_missing(X, subset=["x4", "x0"])
    yield cuprep.SimpleImputer(add_indicator=True).fit_transform(X)
    yield cuprep.SimpleImputer(missing_values=3).fit_transform(whole)
    yield cuprep.MinMaxScaler().fit_transform(X)
    yield cuprep.MinMaxScaler(columns=["x4", "x2"]).fit_transform(X)
    yield cuprep.SMOTE(random_state=0).fit_resample(whole, y)[0]
    yield table.assemble([3, 0, 9], ["a", "", "c"])


@pytest.mark.parametrize("types", TYPES)
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_gives_the_same_whether_it_counts_as_short_or_long(library, types, monkeypatch):
    X = numbers(library, TYPES[types])
    short = list(results(X))
    monkeypatch.setattr("cuprep.data.table._SHORT", 0)
    for found, expected in zip(short, results(X), strict=True):
        assert names_of(found) == names_of(expected)
        assert list(found.dtypes) == list(expected.dtypes)
        for name in names_of(found):
            assert cells(found[name]) == cells(expected[name])


@pytest.mark.parametrize("library", ["numpy", "pandas", "polars"])
def test_a_short_table_is_not_copied_beyond_the_memory_limit(library):
    columns = dict(enumerate(np.random.default_rng(0).random((200, 4000))))
    X = np.array(list(columns.values())).T
    if library != "numpy":
        X = frame(library, {str(j): column.copy() for j, column in columns.items()})
    if library == "pandas":
        X["0"] = columns[1]  # so that it is not one block
    scaler = cuprep.StandardScaler(columns=range(150) if library == "numpy" else None)
    with cuprep.config_context(backend="cpu", memory_limit=2**20):
        assert not as_table(X).is_short
        scaler.fit(X)
        tracemalloc.start()
        try:
            scaler.fit(X)
            assert tracemalloc.get_traced_memory()[1] < 2**20
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("count", [0, 5, 700])
@pytest.mark.parametrize("order", "CF")
def test_rows_of_a_wide_array_are_gathered(order, count):
    rng = np.random.default_rng(0)
    X, rows = np.asarray(rng.random((300, 500)), order=order), rng.integers(-300, 300, count)
    assert_array_equal(gathered(X, rows), X[rows])
