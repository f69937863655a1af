"""`AutoPreprocessor` decides on any source as it does in memory."""

import datetime

import numpy as np
import pyarrow as pa
import pytest
from sklearn.preprocessing import TargetEncoder

import cuprep
from cuprep.accumulators import gather
from cuprep.accumulators.census import Censuses
from cuprep.data.sources import open_source
from tests.engine.sources.kinds import SOURCES, assert_same, file, in_memory

N = 400
some_sources = pytest.mark.parametrize("kind", ["folder", "LazyFrame", "DuckDB", "Dask"])


@pytest.fixture(autouse=True)
def _short_samples(monkeypatch):
    monkeypatch.setattr("cuprep.data.sources.scan.MOST_ROWS", 90)
    monkeypatch.setattr("cuprep.auto.survey.SAMPLE_ROWS", 100)
    monkeypatch.setattr("cuprep.auto.survey._FEW_CELLS", 30)


@pytest.fixture
def messy(rng):
    plan, height, rows = rng.integers(3, size=N), rng.normal(170, 10, N), np.arange(N)
    days = [
        datetime.date(2020, 1, 1) + datetime.timedelta(int(x)) for x in rng.integers(900, size=N)
    ]
    prices = [f"${x:,.2f}" for x in rng.lognormal(6, 1, N)]
    return pa.table(
        {
            "id": rows + 1,
            "height": height,
            "inches": height / 2.54,
            "income": pa.array(rng.lognormal(10, 1.5, N), mask=rng.random(N) < 0.1),
            "age": np.where(rng.random(N) < 0.05, 9999, rng.integers(18, 90, N)),
            "stars": pa.array(rng.integers(1, 6, N), mask=rows < 100),
            "plan": np.array(["free", "Team", "firm"])[plan],
            "plan code": plan + 4,
            "city": np.where(
                rows == N - 1, "Oslo", rng.choice(["Paris", " paris", "Rome", "n/a"], N)
            ),
            "price": np.where((rows >= 180) & (rows < 270), "ask", prices),
            "joined": days,
            "written": [f"{x:%d/%m/%Y}" for x in days[::-1]],
            "member": rng.random(N) < 0.3,
            "zip": rng.integers(10_000, 10_080, N),
            "note": [" ".join(rng.choice(["red", "old", "big", "new", "tin"], 5)) for _ in rows],
            "stamp": 2**60 + rng.integers(1000, size=N),
            "same": np.full(N, 2.5),
            "place": rng.normal(size=(N, 2)).tolist(),
        }
    )


@pytest.mark.parametrize("most_loaded", [2**24, 0])
@some_sources
def test_the_fit_is_that_in_memory(messy, tmp_path, kind, most_loaded, monkeypatch):
    monkeypatch.setattr("cuprep.auto.repeats.MOST_LOADED", most_loaded)
    expected, found = cuprep.AutoPreprocessor(), cuprep.AutoPreprocessor()
    result = expected.fit_transform(in_memory(kind, messy))
    assert_same(found.fit_transform(SOURCES[kind](messy, tmp_path)), result)
    assert_same(found.explain(), expected.explain())
    assert found.categories_ == expected.categories_
    assert {"inches", "plan code", "id", "same"}.isdisjoint(found.get_feature_names_out())


@pytest.mark.parametrize("kind", ["folder", "Dask"])
def test_the_same_columns_are_redundant(messy, tmp_path, kind):
    income, height = (messy[name].to_numpy() for name in ("income", "height"))
    table = messy.drop(["place"]).append_column("sum", [income + height])
    fits = [
        cuprep.RedundancyFilter().fit(X)
        for X in (SOURCES[kind](table, tmp_path), in_memory(kind, table))
    ]
    assert fits[0].dropped_ == fits[1].dropped_
    assert set(fits[0].dropped_) == {"inches", "plan code", "same", "sum"}


def test_a_copy_that_one_late_row_breaks_is_kept(rng, tmp_path, monkeypatch):
    monkeypatch.setattr("cuprep.auto.repeats.MOST_LOADED", 0)
    x = rng.normal(size=N)
    table = pa.table({"x": x, "nearly": np.where(np.arange(N) == N - 1, 9, x)})
    assert (
        cuprep.AutoPreprocessor().fit(file(table, tmp_path)).get_feature_names_out()[1] == "nearly"
    )


def test_a_column_of_too_many_values_is_judged_on_a_share_of_its_rows(rng, tmp_path, monkeypatch):
    monkeypatch.setattr("cuprep.auto.survey.MOST_CELLS", 100)
    shop = np.where(rng.random(N) < 0.7, "web", [f"shop {x}" for x in rng.integers(500, size=N)])
    table = pa.table({"token": [f"t{x:x}z" for x in rng.integers(2**60, size=N)], "shop": shop})
    path = file(table, tmp_path)
    with open_source(path) as source:
        n_rows, (tokens, shops) = gather(Censuses([0, 1], 100), source)
    assert n_rows == N
    assert 25 < len(tokens.counts) <= 100
    assert shops.counts.max() / shops.counts.sum() == pytest.approx(0.7, abs=0.1)
    assert cuprep.AutoPreprocessor().fit(path).kinds_ == {"token": "identifier", "shop": "category"}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_cross_fitted_override_leaks_no_more_than_in_memory(messy, tmp_path):
    table, y = messy.select(["zip", "height"]), messy["income"].fill_null(0).to_numpy()
    auto = cuprep.AutoPreprocessor({"zip": TargetEncoder(shuffle=False)})
    assert_same(auto.fit_transform(file(table, tmp_path), y), auto.fit_transform(table, y))
