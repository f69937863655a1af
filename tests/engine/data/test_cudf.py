"""cuDF frames, through a stand-in that has only the few calls that cuprep makes of cuDF."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import cuprep
from tests.engine.containers import frame
from tests.engine.public_names import OTHER_CALLS, PUBLIC, each_name


class Series:
    def __init__(self, held):
        self.held, self.ndim, self.shape = held, held.ndim, held.shape

    def __len__(self):
        return len(self.held)

    def __array__(self, dtype=None, copy=None):
        return self.held.to_numpy(dtype)

    @property
    def dtype(self):
        return self.held.dtype

    @property
    def null_count(self):
        return self.held.isna().sum()

    def to_pandas(self, nullable=False):
        is_rounded = self.dtype == "Int64" and not nullable
        return self.held.astype(float) if is_rounded else self.held.copy()


class DataFrame:
    __init__, __len__ = Series.__init__, Series.__len__

    @property
    def columns(self):
        return self.held.columns

    def __getitem__(self, name):
        return Series(self.held[name])

    def to_pandas(self):
        return self.held.astype({x: float for x in self.columns if self[x].dtype == "Int64"})


def from_pandas(data):
    return (Series if data.ndim == 1 else DataFrame)(data)


@pytest.fixture(autouse=True)
def _cudf(monkeypatch):
    module = SimpleNamespace(DataFrame=DataFrame, Series=Series, Index=Series)
    module.from_pandas = from_pandas
    monkeypatch.setitem(sys.modules, "cudf", module)


def assert_same(result, expected):
    if isinstance(expected, pd.DataFrame):
        assert type(result) is DataFrame
        pd.testing.assert_frame_equal(result.held, expected)
    else:
        assert_array_equal(result, expected, strict=True)


def table_for(entry, rng):
    X, y = entry.data(rng)
    table = frame("pandas", X).set_axis(np.arange(len(X))[::-1])
    if entry.takes_text and entry.skips_missing:
        table["kind"] = ["oak", None, "elm", "oak"] * 15
    return table, pd.Series(y, table.index)


@each_name(lambda entry: entry.name != "ReservoirSampler")
def test_a_cudf_frame_gives_a_cudf_frame_with_its_names_and_index(rng, entry):
    table, y = table_for(entry, rng)
    assert_same(entry.run(DataFrame(table), Series(y)), entry.run(table, y))


@pytest.mark.parametrize("name", [name for name in OTHER_CALLS if name != "duplicate_groups"])
def test_other_calls(rng, name):
    table, y = table_for(PUBLIC[0], rng)
    assert_same(OTHER_CALLS[name](DataFrame(table), Series(y)), OTHER_CALLS[name](table, y))


@pytest.mark.parametrize("name", ["describe", "missing_cells", "near_duplicates", "class_balance"])
def test_results_that_are_tables(name):
    table = pd.DataFrame({"a": [1.0, 1, 2, None]})
    assert_same(getattr(cuprep, name)(DataFrame(table)), getattr(cuprep, name)(table))


def test_long_integers_beside_nulls_and_y_in_its_own_library():
    table = pd.DataFrame({"id": pd.array([2**60, 2**60 + 1, None, 2**60])})
    X, y = cuprep.drop_duplicates(DataFrame(table), y=pd.Series([0, 1, 2, 3]))
    assert_same(X, table[:3])
    assert type(y) is pd.Series
    assert type(cuprep.drop_missing(table, y=DataFrame(table)["id"])[1]) is Series


def test_tables_from_fitted_state_need_no_cudf(rng):
    table, _ = table_for(PUBLIC[0], rng)
    for read in (
        lambda X: cuprep.ReservoirSampler(9, 0).fit(X).sample_,
        lambda X: cuprep.AutoPreprocessor().fit(X).explain(),
    ):
        pd.testing.assert_frame_equal(read(DataFrame(table)), read(table))


def test_set_output_wins():
    scaler = cuprep.MaxAbsScaler().set_output(transform="pandas")
    result = scaler.fit_transform(DataFrame(pd.DataFrame({"a": [1.0, 2]}, [5, 7])))
    assert result.to_dict() == {"a": {5: 0.5, 7: 1}}
