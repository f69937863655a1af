"""A column keeps its type in a batch in which all its cells are missing."""

import numpy as np
import pyarrow as pa
import pytest

import cuprep
from tests.engine.sources.kinds import SOURCES, assert_same, collected, in_memory

ROWS = np.arange(100)
COLUMNS = {"booleans": ROWS % 3 == 0, "bytes": (ROWS % 7).astype("i1"), "large": 2**60 + ROWS % 7}
each_library = pytest.mark.parametrize("kind", ["file", "LazyFrame"])


@each_library
@pytest.mark.parametrize("blank", [ROWS < 40, ROWS >= 60], ids=["first", "last"])
@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("strategy", ["auto", "most_frequent"])
def test_fills_have_the_type_that_they_have_in_memory(tmp_path, kind, blank, name, strategy):
    table = pa.table({name: pa.array(COLUMNS[name], mask=blank)})
    fill = cuprep.SimpleImputer(strategy=strategy).fit_transform
    found = collected(fill(SOURCES[kind](table, tmp_path)))
    assert pa.table(found).equals(pa.table(fill(in_memory(kind, table))))


@each_library
def test_booleans_that_start_late_are_not_cut_as_numbers(tmp_path, kind):
    table = pa.table({"flag": pa.array(ROWS % 3 == 0, mask=ROWS < 40)})
    expected = cuprep.information_gain(table, y := ROWS % 7 < 3)
    assert expected[0] > 0
    assert_same(cuprep.information_gain(SOURCES[kind](table, tmp_path), y), expected)


@each_library
@pytest.mark.parametrize("imputer", [cuprep.SimpleImputer, cuprep.KNNImputer])
def test_booleans_may_be_filled_with_fractions(tmp_path, kind, imputer):
    table = pa.table({"flag": pa.array(COLUMNS["booleans"], mask=ROWS >= 60), "x": np.sin(ROWS)})
    found = collected(imputer().fit_transform(SOURCES[kind](table, tmp_path)))
    expected = imputer().fit_transform(in_memory(kind, table))
    assert pa.table(found).schema == pa.table(expected).schema
    assert_same(found, expected)
