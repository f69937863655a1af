"""The suggested code is run."""

import copy
import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cuprep import class_balance, report
from tests.engine.reporting.messy import AWKWARD, READERS, awkward, messy

ROWS = np.arange(40)
BASE = {"n": ROWS % 17 / 2, "won": ROWS % 5 == 0}
LISTS = BASE | {"tags": [[i] for i in range(40)], "parts": [{"a": i} for i in range(40)]}
DAYS = pd.date_range("2020-01-01", periods=40)
UNUSUAL = {
    "pandas lists": pd.DataFrame(LISTS | {"both": ["a", [1]] * 20}),
    "polars lists": pl.DataFrame(LISTS),
    "pyarrow lists": pa.table(LISTS),
    "times": pd.DataFrame(
        BASE
        | {
            "zoned": DAYS.tz_localize("UTC"),
            "span": DAYS - DAYS[0],
            "month": DAYS.to_period("M"),
            "date": DAYS.date,
            "clock": [datetime.time(i % 5) for i in range(40)],
        }
    ),
    "types": pd.DataFrame(
        BASE
        | {
            "mixed": [1, "a", None, 2.5] * 10,
            "nullable": pd.array([1, None, 2**60, 4] * 10, "Int64"),
            "flag": pd.array([True, None, False, True] * 10, "boolean"),
            "decimal": [decimal.Decimal(i % 14) / 4 for i in range(40)],
            "grade": pd.Categorical([1, 2, None, 2] * 10),
            "comma": ["1,234", "5"] * 20,
        }
    ),
}


def run(X, target=None):
    names = {"X": X, "y": target}
    exec(report(X, target).code, names)
    assert np.isfinite(np.asarray(names["features"], float)).all()
    return names


@pytest.mark.parametrize("library", READERS)
def test_the_steps_do_what_they_say(library):
    X = messy(library)
    before = copy.deepcopy(X)
    names = run(X, "won")
    assert names["X"].shape == (59, 8)
    assert len(names["inliers"]) == 58
    assert not np.isnan(np.asarray(names["filled"]["age"])).any()
    assert np.asarray(class_balance(names["y"])["count"]).tolist() == [47, 47]
    assert X.equals(before)


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_columns(name):
    assert len(run(UNUSUAL[name], "won")["features"]) >= 40


def test_a_stray_word_among_numbers_is_quoted():
    X = pd.DataFrame(BASE | {"stray": [*map(str, range(39)), "ten"]})
    assert "such as <code>&#x27;ten&#x27;</code>, in <code>stray" in report(X).html


def test_target_values_stay_beside_their_rows():
    X = messy()
    assert run(X, np.arange(63) % 60 / 2)["y"].tolist() == (np.arange(60) / 2).tolist()
    assert run(X, np.arange(63) / 2)["y"].tolist() == (np.arange(63) / 2).tolist()


def test_untidy_target_values_are_not_balanced():
    X = messy()
    page = report(X, X.pop("won"))
    assert "Make it a column" in page.html
    assert "sampler" not in page.code


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize(("file", "target"), [("titanic", "Survived"), ("penguins_raw", "Sex")])
def test_real_files(shared_data, read, file, target):
    names = run(read(shared_data / f"{file}.csv"), target)
    assert len(names["features"]) == len(names["y"]) == {"Survived": 891, "Sex": 333}[target]


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist])
def test_arrays_and_lists(convert):
    assert run(convert(messy().to_numpy(object)), -1)["X"].shape == (59, 8)


@pytest.mark.parametrize("target", AWKWARD[3:6])
def test_names_stay_text(target):
    assert list(run(awkward(), target)["X"]) == [x for x in awkward() if x != target]


@pytest.mark.parametrize(
    "labels",
    [[*"aabbccdd", "won"], [*DAYS[:8], "won"], [("a", i) for i in range(9)], list(range(9, 0, -1))],
    ids=["repeated", "dates", "pairs", "integers"],
)
def test_any_labels(labels):
    assert run(messy().set_axis(labels, axis=1), labels[-1])["X"].shape == (59, 8)


@pytest.mark.parametrize(
    "X",
    [
        [[1.5]],
        [[None, None]] * 3,
        pd.DataFrame({"only": [[1], [2]]}),
        pd.DataFrame({"huge": (ROWS - 20) * 8e306, "tiny": ROWS * 1e-300, "n": ROWS % 9}),
        pd.DataFrame({"narrow": 1 + ROWS % 12 * 2.0**-52, "n": ROWS % 9}),
    ],
    ids=["one cell", "no values", "only lists", "extremes", "narrow"],
)
def test_degenerate_tables_get_a_page_and_code_that_runs(X):
    page = pickle.loads(pickle.dumps(report(X)))
    exec(page.code, {"X": X})
    assert "Next steps" in page.html
