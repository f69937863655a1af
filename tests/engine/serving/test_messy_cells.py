"""One row of messy cells gives what a batch does, through `AutoPreprocessor` and `ValueCleaner`."""

import datetime
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cuprep as cp
from cuprep.parsing import lone
from tests.engine.serving.tables import run_onnx

DATE_FORMS = [
    "%Y-%m-%d",
    "%d/%m/%Y %H:%M",
    "%m/%d/%y",
    "%a, %d %b %Y %I:%M:%S %p",
    "%Y-%m-%dT%H:%M:%S.%f+05:30",
    "%Y%m%d",
]
NUMBER_FORMS = ["${:,.2f}", "{:.1f} kg", "{:.0f}%", "({:.3f})", "{:.2e}", "{!r}", "{:.0f}k"]
WORDS = ["red", "green", "blue", "slow", "fast", "old", "new", "car", "bus", "tram"]


def messy(rng, n_rows):
    start, offsets = pd.Timestamp("1985"), rng.uniform(0, 1.2e9, n_rows).round(3)
    times, amounts = start + pd.to_timedelta(offsets, "s"), rng.lognormal(3, 2, n_rows)
    columns = {
        f"day {k}": times[rng.permutation(n_rows)].strftime(x) for k, x in enumerate(DATE_FORMS)
    }
    for k, form in enumerate(NUMBER_FORMS):
        columns[f"amount {k}"] = list(map(form.format, rng.permutation(amounts).tolist()))
    columns |= {
        "when": times,
        "wait": pd.to_timedelta(rng.integers(0, 9000, n_rows), "s"),
        "clock": times.strftime("%H:%M"),
        "plain": amounts,
        "rooms": rng.integers(1, 5, n_rows),
        "flag": rng.random(n_rows) < 0.5,
        "answer": rng.choice(["yes", "No", "Y", "n", "?"], n_rows),
        "city": rng.choice(["Paris", " paris", "Oslo", "Rome ", "n/a"], n_rows),
        "zip": rng.choice([1010, 2020, 3030], n_rows),
        "shop": [f"shop {k}" for k in rng.zipf(1.3, n_rows) % 70],
        "note": [" ".join(rng.choice(WORDS, 6)) for _ in range(n_rows)],
        "row id": np.arange(n_rows),
    }
    return pd.DataFrame(columns).astype(object).mask(rng.random((n_rows, len(columns))) < 0.04)


ODD = [None, pd.NA, "", "n/a", " PARIS ", "12", "0.50", "1,234.5", "007", 3, 2.0, 0.25, True, "x"]
ODD += ["2021-02-30", "2021-02-28", "31/01/2020 24:10", "1010", datetime.date(2020, 5, 1), "\uff11"]


@pytest.fixture(scope="module")
def tables():
    rng = np.random.default_rng(0)
    return messy(rng, 300).infer_objects(), messy(rng, 40).to_dict("records")


def test_auto_preprocessor(tables, monkeypatch):
    frame, rows = tables
    auto = cp.AutoPreprocessor(errors="missing", max_categories=8).fit(frame)
    rows = [*rows, *(dict.fromkeys(frame, cell) for cell in ODD), {}]
    expected = [auto.transform([row])[0] for row in rows[40:]]
    expected = np.vstack([auto.transform(rows[:40]), expected])
    monkeypatch.setattr(cp.AutoPreprocessor, "_apply", None)  # so that no row goes by a batch
    assert_allclose(list(map(auto.transform_one, rows)), expected, 1e-9, 1e-9)


def test_a_new_cell_of_a_known_shape_is_read_by_its_digits(tables, monkeypatch):
    frame = tables[0][["day 1", "amount 0"]]
    auto, row = (
        cp.AutoPreprocessor().fit(frame),
        {"day 1": "02/03/2001 07:08", "amount 0": "$34.56"},
    )
    auto.transform_one({"day 1": "21/11/1999 10:00", "amount 0": "$12.00"})
    monkeypatch.setattr(lone, "_read_all", None)
    assert_allclose(auto.transform_one(row), auto.transform([row])[0], 1e-12)


def test_an_unreadable_cell_warns_or_raises_with_its_column(tables):
    auto = cp.AutoPreprocessor().fit(tables[0][["amount 0", "answer"]])
    for _ in range(2):
        with pytest.warns(UserWarning, match="'amount 0' has unreadable cells"):
            auto.transform_one({"amount 0": "soon"})
    for row in ({"amount 0": "soon"}, {"answer": "perhaps"}):
        with pytest.raises(ValueError, match=f"{next(iter(row))}' has cells that cannot be read"):
            auto.set_params(errors="raise").transform_one(row)


def test_value_cleaner(tables, monkeypatch):
    names = ["amount 0", "amount 2", "plain", "rooms", "city", "day 0"]
    frame, rows = tables[0][names], tables[1][:15]
    with warnings.catch_warnings(action="ignore"):
        cleaner = cp.ValueCleaner(replace={"rooms": {4: None}}).fit(frame)
    expected = pd.DataFrame(cleaner.transform(rows))
    with pytest.raises(ValueError, match="column 'amount 0' is fitted for numbers"):
        cleaner.transform_one({"amount 0": "soon"})
    monkeypatch.setattr(cp.ValueCleaner, "_apply", None)
    result = pd.DataFrame(list(map(cleaner.transform_one, rows)))
    assert (result.isna() == expected.isna()).all(axis=None)
    assert ((result == expected) | result.isna()).all(axis=None)


def test_onnx_takes_the_columns_that_need_no_parsing(tables):
    pytest.importorskip("onnx")
    frame, rows = tables
    auto = cp.AutoPreprocessor().fit(frame[["plain", "rooms", "flag", "zip"]])
    rows = [*rows, {"plain": 1e9, "rooms": 2.5, "zip": 7}]
    assert_allclose(run_onnx(cp.to_onnx(auto), rows)[0], auto.transform(rows), 1e-9, 1e-9)
    for name in ("amount 0", "city", "when", "note"):
        with pytest.raises(ValueError, match=f"AutoPreprocessor parses .* column '{name}'"):
            cp.to_onnx(cp.AutoPreprocessor().fit(frame[["plain", name]]))
