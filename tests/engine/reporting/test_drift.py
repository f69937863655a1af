"""`drift`, and the report's reference and sample rows."""

import re
import tracemalloc

import dask
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from cuprep import config_context, drift, report
from tests.engine.sources.kinds import SOURCES

FIGURES = ["psi", "statistic", "p_value", "missing_reference", "missing_current", "unseen"]


def row(before, after, name="x", **options):
    return drift(pd.DataFrame({name: before}), pd.DataFrame({name: after}), **options).iloc[0]


def orders(rng, n, start=0):
    rows = start + np.arange(n)
    return pd.DataFrame(
        {
            "price": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n)),
            "city": rng.choice(["Oslo", "Rome", "Lima", None], n),
            "stars": rng.integers(1, 6, n),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rows, "h"),
            "order_id": rows // 2,
            "token": [f"t{i}x" for i in rows],
            "note": [f"we wrote to customer {i} today" for i in rows],
        }
    )


def test_numbers_agree_with_scipy(backend, rng):
    for n, m, digits in [(300, 200, 9), (900, 1, 9), (40, 700, 1), (500, 400, 0)]:
        a, b = (9 * rng.normal(size=n)).round(digits), (11 * rng.normal(size=m)).round(digits)
        holed = np.append(b, [np.nan, np.inf, -np.inf])
        found, expected = (
            drift(*(backend.put(x[:, None]) for x in (a, holed))),
            stats.ks_2samp(a, b),
        )
        assert_allclose(found["statistic"], expected.statistic)
        assert_allclose(found["p_value"], expected.pvalue)
        assert_allclose(found["missing_current"], 3 / (m + 3))


def test_labels_agree_with_scipy(backend, rng):
    a, b = rng.choice(4, 400), rng.choice(5, 300, p=[0.3, 0.3, 0.2, 0.1, 0.1])
    found = drift(backend.put(a[:, None]), backend.put(b[:, None]))
    expected = stats.chi2_contingency([np.bincount(x, minlength=5) for x in (a, b)])
    assert_allclose([*found["statistic"], *found["p_value"]], expected[:2])
    assert (found["unseen"][0], found["cause"][0]) == (np.mean(b == 4), "unseen")


@pytest.mark.parametrize("m", [300, 40_000])
def test_a_long_reference_is_near_scipy(rng, m):
    """Its rows come from two ranges by turns, which a sample at even steps would not show."""
    a, b = (rng.normal(size=n) + np.arange(n) % 2 * 50 for n in (16_384, m))
    b[1::2] += 0.03
    found, expected = row(a, b), stats.ks_2samp(a, b)
    assert expected.statistic - 0.001 < found.statistic <= expected.statistic + 1e-12
    size = round(len(a) * m / (len(a) + m))
    assert_allclose(found.p_value, stats.kstwo.sf(found.statistic, size), rtol=0.01)


def test_psi_is_that_of_the_references_tenths_or_labels(rng):
    def psi(p, q):
        return np.sum((q - p) * np.log(q / p))

    a, b = rng.normal(size=1000), rng.normal(0.4, size=800)
    edges = [-np.inf, *np.sort(a)[99:-1:100], np.inf]
    assert_allclose(row(a, b).psi, psi(0.1, np.histogram(b, edges)[0] / 800))
    found = row(np.repeat(["a", "b"], [50, 50]), np.repeat(["a", "b"], [20, 80]))
    assert_allclose(found.psi, psi(0.5, np.array([0.2, 0.8])))


def test_time_and_identifiers_move_on_without_drift(rng):
    found = drift(orders(rng, 600), orders(rng, 400, start=600))
    kinds = ["number", "category", "category", "date", "identifier", "identifier", "text"]
    assert (found["kind"].tolist(), found["drifted"].any()) == (kinds, False)
    assert found["statistic"][3] == 1
    days = pd.Series(pd.date_range("2024-01-01", periods=200))
    assert row(days, days - pd.Timedelta(days=150)).cause == "distribution"
    assert not row([days[0]] * 50, [days[1]] * 50).drifted
    assert not row(days[:100].astype(str), days[100:].astype(str)).drifted


CHANGES = {
    "shift": ("price", lambda x: x + 0.5, "distribution"),
    "unit": ("price", lambda x: x * 2.54, "distribution"),
    "sentinel": ("price", lambda x: x.mask(x.index % 20 == 0, -999), "unseen"),
    "new label": ("city", lambda x: x.mask(x.index % 20 == 0, "Bern"), "unseen"),
    "case": ("city", lambda x: x.str.upper(), "unseen"),
    "lost label": ("city", lambda x: x.replace("Oslo", "Rome"), "distribution"),
    "gaps": ("price", lambda x: x.mask(x.index % 4 == 0), "missing"),
    "empty": ("city", lambda x: np.nan, "missing"),
    "markers": ("note", lambda x: x.mask(x.index % 4 == 0, ""), "missing"),
    "words": ("price", lambda x: "cheap", "type"),
    "codes": ("city", lambda x: x.index % 3, "type"),
    "lists": ("stars", lambda x: [[each] for each in x], "type"),
    "numbers as text": ("price", lambda x: x.astype(str), ""),
    "integers as floats": ("stars", lambda x: x * 1.0, ""),
    "integers as text": ("stars", lambda x: x.astype(str), ""),
    "dates as text": ("when", lambda x: x.astype(str), ""),
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_change_is_found_with_its_cause(rng, case):
    name, change, cause = CHANGES[case]
    before, after = orders(rng, 600), orders(rng, 600)
    after[name] = change(after[name])
    found = row(before[name], after[name], name)
    assert (found.cause, found.drifted) == (cause, bool(cause))


def test_a_trivial_shift_of_a_large_table_is_no_drift(rng):
    a, b = rng.random((2, 60_000))
    for found in row(a, b + 0.02), row(a < 0.5, b < 0.52):
        assert (found.p_value < 1e-5, found.drifted) == (True, False)
    assert not row(np.where(a < 0.1, np.nan, a), np.where(b < 0.11, np.nan, b)).drifted
    assert row(a, b + 0.02, threshold=0).drifted
    assert not row(a, b + 0.02, threshold=0, alpha=1e-100).drifted


@pytest.mark.parametrize(("n", "m"), [(300, 1), (300, 8), (10, 300), (300, 300)])
def test_chance_is_no_drift(rng, n, m):
    def table(size):
        columns = {
            f"tail {j}": rng.zipf(1.5, size).astype(str).astype(object) + "a" for j in range(5)
        }
        columns |= {f"ties {j}": rng.poisson(0.3, size) / 2 for j in range(5)}
        return pd.DataFrame(columns | {f"wild {j}": rng.standard_cauchy(size) for j in range(5)})

    assert not drift(table(n), table(m))["drifted"].any()


def test_a_small_batch_shows_a_gross_change(rng):
    assert row(rng.normal(size=500), rng.normal(9, size=4)).drifted
    assert row(np.arange(5000) < 50, np.arange(60) < 20).drifted
    labels = np.array([f"shop {chr(65 + i)}" for i in range(25)])
    assert row(rng.choice(labels, 3000), labels[[0] * 20]).drifted


def test_ties_survive_rounding_and_large_integers_stay_exact(rng):
    tenths = rng.integers(1, 4, 500) / 10
    assert row(tenths, tenths.astype("f4")).statistic == 0
    assert row(tenths.astype("f4"), tenths).statistic == 0
    assert row(tenths, tenths + 0.1 - 0.1).statistic == 0
    assert row(2**62 + np.arange(100), 2**62 + np.arange(50, 150)).statistic == pytest.approx(0.5)


def test_columns_are_matched_by_name(rng):
    before = orders(rng, 100).iloc[:, :3].assign(blank=None)
    found = drift(before, before.assign(extra=1)[["blank", "extra", "stars", "price"]])
    assert found["column"].tolist() == [*before, "extra"]
    assert found["cause"].tolist() == ["", "absent", "", "", "new"]
    assert found["missing_current"].isna().tolist() == [False, True, False, False, False]
    assert row([None] * 50, np.arange(50)).cause == "missing"
    twice = pd.DataFrame(rng.normal([0, 9], size=(50, 2)), columns=["a", "a"])
    assert not drift(twice, twice)["drifted"].any()
    assert drift(twice, twice.to_numpy()[:, ::-1])["drifted"].all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"current": np.ones((3, 3))}, "2 columns and the current table has 3"),
        ({"current": np.ones((0, 2))}, "empty"),
        ({"alpha": 5}, "alpha must be"),
        ({"threshold": np.nan}, "threshold must be"),
    ],
)
def test_bad_input_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        drift(np.eye(2), **{"current": np.eye(2)} | options)


@pytest.mark.parametrize(
    "kinds", [("folder", "stream"), ("LazyFrame", "Dask"), ("Dask", "DuckDB"), ("DuckDB", "file")]
)
def test_any_two_sources_give_the_result_in_memory(rng, tmp_path, kinds):
    frames = orders(rng, 4200).iloc[:, :6], orders(rng, 300, 4200).assign(stars=5).iloc[:, ::-1]
    given = [SOURCES[kind](pa.table(x), tmp_path) for kind, x in zip(kinds, frames, strict=True)]
    with dask.config.set(scheduler="synchronous"), config_context(memory_limit=2**20):
        found, expected = pl.DataFrame(drift(*given)).to_pandas(), drift(*frames)
    assert expected["cause"].tolist() == ["", "", "distribution", "", "", "", "new"]
    assert found[["kind", "cause"]].equals(expected[["kind", "cause"]])
    assert_allclose(found[FIGURES], expected[FIGURES])


def test_memory_does_not_grow_with_a_file(rng, tmp_path):
    peaks = []
    for n_rows in (50_000, 50_000, 400_000):
        path = SOURCES["file"](pa.table({"x": rng.normal(size=n_rows)}), tmp_path)
        tracemalloc.start()
        with config_context(memory_limit=2**21, backend="numpy"):
            drift(path, path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 2**20


def text_of(page):
    return " ".join(re.sub("<[^>]*>", " ", page.html).split())


def test_the_report_shows_both_tables():
    before = pd.DataFrame({"x": np.arange(1, 101) / 2, "c": ["a", "b"] * 50, "gone": 1})
    after = pd.DataFrame({"c": ["a", "z"] * 20, "x": [50.0] * 30 + [None] * 10})
    text = text_of(report(pl.from_pandas(after), reference=before))
    assert "3 columns of 3 drifted from the reference, which has 100 rows." in text
    assert "gone absent" in text
    assert "a 50.0% 50.0% b 50.0% 0% (unseen) 0% 50.0%" in text
    assert "≤ 10 20.0% 0% 10 to 20 20.0% 0%" in text
    assert "&gt; 40 20.0% 75.0% (missing) 0% 25.0%" in text
    assert "No column has drifted" in text_of(report(before, reference=before))
    assert "Drift" not in text_of(report(before))


def test_a_drifted_column_of_a_wide_table_gets_a_card(rng, monkeypatch):
    monkeypatch.setattr("cuprep.reporting.findings.MOST_COLUMNS", 2)
    X = rng.normal(size=(50, 5))
    page = report(X + np.array([0, 0, 0, 9, 0]), reference=X)
    assert re.findall(r'data-name="(\d)"', page.html) == ["0", "1", "3"]


def test_sample_rows_are_raw_and_can_be_turned_off():
    X = pd.DataFrame({"age": ["31", "?", "40", "7", None], "w": np.float32([0.1, 2, 3, 4, np.nan])})
    assert "Sample rows age w 31 0.1 ? 2 40 3 7 4 missing missing" in text_of(report(X))
    assert "age w 31 0.1 missing missing Cells" in text_of(report(X, sample_rows=2))
    assert "Sample rows" not in text_of(report(X, sample_rows=0))
    with pytest.raises(ValueError, match="sample_rows must be"):
        report(X, sample_rows=-1)


def test_years_have_no_separator():
    text = text_of(report(pd.DataFrame({"year": range(1990, 2021), "n": range(10_000, 10_031)})))
    assert "1990 2020 mean 2005" in text
    assert "10,000 10,030" in text


def test_keys_that_recur_are_labels():
    stores = np.arange(6000) % 150
    assert row(stores, stores + 1000, "store_id").cause == "unseen"


@pytest.mark.parametrize("factor", [1 / 1000, 1 / 2.54])
def test_a_change_of_unit_shows_among_many_zeros(factor):
    amounts = np.r_[np.zeros(9200), np.linspace(1, 50, 800)]
    assert row(amounts, amounts * factor).cause == "distribution"
    assert not row(amounts[::2], amounts[1::2]).drifted


def test_dates_that_fall_back_to_a_default_have_not_moved_on():
    days = pd.date_range("1950", "2005", periods=2000)
    assert row(days, [pd.Timestamp("1990-01-01")] * 200).cause == "distribution"
    assert not row(days, days[-100:]).drifted
