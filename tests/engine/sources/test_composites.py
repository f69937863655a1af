"""Pipelines, column transformers and `set_output`, on tables that come in batches."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import Normalizer

import cuprep
from tests.engine.sources.kinds import SOURCES, assert_same, file, in_memory


@pytest.fixture
def table(rng):
    return pa.table({name: rng.normal(size=60) for name in "abc"})


@pytest.mark.parametrize("last", [cuprep.PCA(2), Normalizer()])
def test_a_pandas_result_numbers_its_rows_through_all_batches(table, tmp_path, last):
    job = cuprep.make_pipeline(cuprep.StandardScaler(), last).set_output(transform="pandas")
    path = file(table, tmp_path)
    assert list(job.fit_transform(path).index) == list(job.transform(path).index) == list(range(60))


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_column_transformer_gives_the_chosen_frame(table, tmp_path, is_nested):
    job = cuprep.make_column_transformer((cuprep.StandardScaler(), ["a"]), remainder="passthrough")
    job = cuprep.make_pipeline(job, cuprep.PCA(2)) if is_nested else job
    job.set_output(transform="pandas")
    assert_same(job.fit_transform(file(table, tmp_path)), job.fit_transform(table))


@pytest.mark.parametrize("kind", ["file", "Dask"])
def test_a_function_that_chooses_columns_sees_all_rows(table, tmp_path, kind):
    table = table.append_column("late", [[1.0] * 59 + [99.0]])
    job = cuprep.make_column_transformer(
        (cuprep.MinMaxScaler(), lambda X: [x for x in ("a", "late") if X[x].to_numpy().std()])
    )
    given, expected = SOURCES[kind](table, tmp_path), job.fit_transform(in_memory(kind, table))
    assert expected.shape[1] == 2
    assert_same(job.fit(given).transform(given), expected)
    assert_same(job.fit_transform(given), expected)


def test_a_pipeline_with_a_cache_fits_the_file_as_it_now_is(table, tmp_path):
    job = cuprep.make_pipeline(cuprep.MinMaxScaler(), cuprep.PCA(1), memory=str(tmp_path / "cache"))
    for rows in (table, table[:30]):
        pq.write_table(rows, path := tmp_path / "rows.parquet")
        assert_same(job.fit_transform(path, "c"), job.fit_transform(rows, "c"))


@pytest.mark.parametrize("kind", ["file", "Dask"])
def test_sparse_batches_reach_a_step_that_takes_them(table, tmp_path, kind):
    table = table.append_column("tree", [["oak", "elm", "ash"] * 20])
    given, encoder = SOURCES[kind](table, tmp_path), cuprep.OneHotEncoder(columns="text")
    job = cuprep.make_pipeline(encoder, cuprep.MaxAbsScaler(), cuprep.PCA(2))
    assert_allclose(job.fit_transform(given), job.fit_transform(table))
    assert_allclose(job.transform(given), job.transform(table))
    with pytest.raises(TypeError, match="sparse, and MinMaxScaler"):
        cuprep.make_pipeline(encoder, cuprep.MinMaxScaler()).fit(given)
