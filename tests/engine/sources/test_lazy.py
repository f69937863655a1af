"""Queries, streams, and the lazy results that the caller's own library writes."""

import gc
import subprocess
import sys
import tempfile
import threading
from itertools import count

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.linear_model import LogisticRegression

import cuprep
from tests.engine.sources.kinds import SOURCES, assert_same, each_source, file, in_memory, stream


@pytest.fixture
def table(rng):
    late = np.arange(120) > 70
    return pa.table(
        {
            "size": rng.lognormal(size=120),
            "count": pa.array(rng.integers(9, size=120), mask=late & (rng.random(120) < 0.3)),
            "tree": np.where(late, rng.choice(["oak", "elm", "ash"], 120), "oak"),
        }
    )


def job():
    numbers = cuprep.make_pipeline(cuprep.SimpleImputer(strategy="median"), cuprep.StandardScaler())
    parts = (numbers, ["count", "size"]), (cuprep.OneHotEncoder(sparse_output=False), ["tree"])
    return cuprep.make_pipeline(cuprep.make_column_transformer(*parts), cuprep.MinMaxScaler())


@each_source("stream")
def test_a_whole_job_gives_what_it_gives_in_memory(table, tmp_path, kind):
    expected = job().fit_transform(in_memory(kind, table))
    found = job().fit_transform(SOURCES[kind](table, tmp_path))
    lazy = {"LazyFrame": "LazyFrame", "polars query": "LazyFrame", "Dask": "DataFrame"}
    assert type(found).__name__ == lazy.get(kind, "RecordBatchReader")
    assert_same(found, expected)


@each_source("stream")
def test_a_model_is_fitted_and_predicts(table, tmp_path, kind):
    labelled = table.append_column("tall", [table["size"].to_numpy() > 1])
    models = [cuprep.make_pipeline(job(), LogisticRegression()) for _ in range(2)]
    rows, given = in_memory(kind, labelled), SOURCES[kind](labelled, tmp_path)
    expected = models[0].fit(rows, "tall").predict_proba(rows)
    assert_same(models[1].fit(given, "tall").predict_proba(given), expected, 1e-6)
    assert models[1].score(given, "tall") == models[0].score(rows, "tall")


def test_whole_numbers_become_floats_if_a_later_batch_may_need_them(table, tmp_path):
    imputer = cuprep.SimpleImputer(columns=["count"])
    assert_same(imputer.fit_transform(file(table, tmp_path)), imputer.fit_transform(table))


def test_what_is_no_frame_comes_in_memory(table, tmp_path):
    path = file(table.select(["tree"]), tmp_path)
    assert_same(
        cuprep.OneHotEncoder().fit_transform(path),
        cuprep.OneHotEncoder().fit_transform(table.select(["tree"])),
    )
    assert cuprep.OrdinalEncoder().set_output(transform="pandas").fit_transform(path).shape == (
        120,
        1,
    )


QUERIES = {
    "filter": lambda x: x.filter(pl.col("size") > 0),
    "head": lambda x: x.head(30),
    "select": lambda x: x.select("tree", "size"),
    "count": lambda x: x.select(pl.len()),
    "head and filter": lambda x: x.head(50).filter(pl.col("size") > 0).select("count"),
    "filter and head": lambda x: x.filter(pl.col("size") > 0).head(30),
}


@pytest.mark.parametrize("query", QUERIES)
def test_a_lazy_frame_takes_further_queries(table, query):
    frame, scaler = pl.from_arrow(table), cuprep.StandardScaler(columns=["size"])
    lazy = scaler.fit_transform(frame.lazy())
    assert_same(QUERIES[query](lazy), QUERIES[query](scaler.transform(frame)))


def test_a_query_runs_once_and_leaves_no_file(table, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    runs = count(1)
    changing = pl.col("size").map_batches(lambda x: x * next(runs), pl.Float64)
    result = cuprep.RobustScaler().fit_transform(pl.from_arrow(table).lazy().select(changing))
    assert result.collect()["size"].median() == pytest.approx(0)
    assert next(runs) == 2
    assert list(tmp_path.iterdir())
    del result
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_polars_still_refuses_to_write_over_the_input(table, tmp_path):
    if int(pl.__version__.partition(".")[0]) < 2:
        pytest.skip("this polars does not look for its input among its outputs")
    path = file(table, tmp_path)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="also reads"):
        job().fit_transform(pl.scan_parquet(path)).sink_parquet(path)
    assert pq.read_table(path).equals(table)


def test_duckdb_writes_the_result_through_a_cursor(table, tmp_path):
    connection = pytest.importorskip("duckdb").connect()
    relation = connection.read_parquet(file(table, tmp_path))
    connection.cursor().from_arrow(job().fit_transform(relation)).write_parquet(
        str(tmp_path / "out")
    )
    assert_same(pq.read_table(tmp_path / "out"), job().fit_transform(table))
    assert relation.count("*").fetchall() == [(120,)]


def test_a_later_fit_or_setting_does_not_change_a_lazy_result(table):
    fitted = job().fit(table)
    expected, result = fitted.transform(table), fitted.transform(stream(table))
    fitted.fit(table[:30])
    assert_same(result, expected)


def test_ctrl_c_waits_for_no_read_and_undoes_the_fit(table, monkeypatch):
    is_over = threading.Event()

    def batches():
        yield from table.select(["size"]).to_batches(30)[:1]
        is_over.wait(60)

    def interrupt(X):
        raise KeyboardInterrupt

    monkeypatch.setattr("cuprep.data.sources.partitioned.moments", interrupt)
    scaler = cuprep.StandardScaler()
    with pytest.raises(KeyboardInterrupt):
        scaler.fit(pa.RecordBatchReader.from_batches(table.select(["size"]).schema, batches()))
    assert any(thread.name.startswith("cuprep reader") for thread in threading.enumerate())
    is_over.set()
    assert not hasattr(scaler, "n_features_in_")


@pytest.mark.parametrize("is_query", [False, True])
def test_a_read_that_polars_abandons_is_an_error(tmp_path, is_query):
    rows = pa.table({"a": np.arange(2000.0)})
    frame = pl.scan_parquet(path := file(rows, tmp_path))
    frame = frame.filter(pl.col("a") >= 0) if is_query else frame
    result = cuprep.StandardScaler().fit(rows).transform(frame)
    open(path, "w").close()
    errors = pl.exceptions
    with pytest.raises((ValueError, OSError, errors.PolarsError, errors.PanicException)):
        result.collect()


@pytest.mark.parametrize("other", ["to_days(i::int) AS wait", "2 * i AS a"])
def test_a_query_may_give_columns_that_parquet_cannot_hold(other):
    connection = pytest.importorskip("duckdb").connect()
    query = connection.sql(f"SELECT sin(i) AS a, {other} FROM range(60) r(i)")
    scale = cuprep.RobustScaler(columns=["a"]).fit_transform
    assert scale(query).read_all().equals(scale(pa.table(query.project("*"))))


def test_a_pass_that_is_left_unfinished_ends_quietly_with_python():
    code = "from cuprep.data.sources.batches import ahead; next(kept := ahead(x for x in 'abc'))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""
    )
