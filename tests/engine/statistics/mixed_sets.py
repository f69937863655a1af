"""The public data sets with mixed columns."""

import pandas as pd
import pytest

_FILES = {
    "adult": ("adult.data.gz", {"header": None, "skipinitialspace": True, "na_values": "?"}),
    "bank": ("bank.csv", {"sep": ";"}),
    "titanic": ("titanic.csv", {}),
}
NAMES = list(_FILES)


def read(folder, name):
    file, options = _FILES[name]
    return pd.read_csv(folder / file, **options).rename(columns=str)


def in_library(library, table):
    if library == "pandas":
        return table
    arrow = pytest.importorskip("pyarrow").Table.from_pandas(table, preserve_index=False)
    return arrow if library == "pyarrow" else pytest.importorskip("polars").from_arrow(arrow)
