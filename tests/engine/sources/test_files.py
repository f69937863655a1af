"""Parquet files as people save them, and the errors that name a bad one."""

import os

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import cuprep
from cuprep.data.sources.parquet import ParquetScan
from tests.engine.sources.kinds import assert_same, file, folder


@pytest.fixture
def table(rng):
    columns = {"a": rng.normal(size=90), "b": rng.integers(9, size=90)}
    return pa.table(columns | {"c": rng.choice(["oak", "elm", "ash"], 90)})


@pytest.fixture
def columns_read(monkeypatch):
    """The columns of each pass, after the first few rows have told their types."""
    passes, read = [], ParquetScan._pieces

    def spy(self, columns, n_rows):
        if n_rows > 5:
            passes.append(columns and sorted(columns))
        return read(self, columns, n_rows)

    monkeypatch.setattr(ParquetScan, "_pieces", spy)
    return passes


def fit(X):
    return cuprep.StandardScaler(columns="numeric").fit(X)


@pytest.mark.parametrize("pattern", ["", "/**/*", "/**/*.parquet", "/year=*/*.parquet"])
def test_a_partitioned_folder_has_its_keys_as_columns(table, tmp_path, pattern):
    root, years = tmp_path / "run=7" / "data", np.arange(90) // 30 + 2022
    pq.write_to_dataset(table.append_column("year", [years]), root, ["year"])
    (root / "_SUCCESS").touch()
    fitted = fit(f"{root}{pattern}")
    assert fitted.feature_names_in_.tolist() == ["a", "b", "c", "year"]
    assert fitted.mean_[-1] == 2023


def test_polars_keeps_the_keys_in_its_files_too(table, tmp_path):
    frame = pl.from_arrow(table).sort("b", maintain_order=True)
    frame.write_parquet(tmp_path, partition_by="b")
    assert cuprep.drop_missing(tmp_path).read_all().to_pydict() == frame.to_dict(as_series=False)


def test_a_filtered_dataset_gives_only_its_rows(table, tmp_path):
    chosen = ds.dataset(folder(table, tmp_path)).filter(ds.field("b") > 4)
    assert_same(fit(chosen).mean_, fit(chosen.to_table()).mean_)


def test_files_that_pandas_saved_one_by_one_are_one_table(tmp_path):
    first = pd.DataFrame({"n": [1, 2], "s": [None, None]}, index=[7, 3])
    second = pd.DataFrame({"s": ["a", "b"], "n": [np.nan, 4.5]})
    for k, each in enumerate([first, second]):
        each.to_parquet(tmp_path / f"{k}.parquet")
    filled = cuprep.SimpleImputer(strategy="most_frequent").fit_transform(tmp_path).read_all()
    assert filled.to_pydict() == {"n": [1, 2, 1, 4.5], "s": ["a", "a", "a", "b"]}


DAMAGE = {
    "lacks the columns \\['a'\\]": lambda table, path: pq.write_table(table.drop(["a"]), path),
    "has the columns \\['d'\\]": lambda x, path: pq.write_table(x.append_column("d", x[0]), path),
    "'a' is string": lambda x, path: pq.write_table(x.set_column(0, "a", x["c"]), path),
    "cannot be read as Parquet": lambda table, path: path.write_bytes(b"PAR1 and no more"),
    "cannot be read as Parquet.*0 bytes": lambda table, path: path.write_bytes(b""),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_bad_file_is_named(table, tmp_path, message):
    path = folder(table, tmp_path) / "part4.parquet"
    DAMAGE[message](table, path)
    with pytest.raises(ValueError, match=message) as caught:
        fit(path.parent)
    assert str(path) in str(caught.value)


def test_a_file_with_damaged_pages_is_named(table, tmp_path):
    path = folder(table, tmp_path) / "part5.parquet"
    contents = path.read_bytes()
    path.write_bytes(contents[:4] + b"\xff" * 200 + contents[204:])
    with pytest.raises(ValueError, match=r"part5\.parquet' cannot be read"):
        fit(path.parent)


@pytest.mark.parametrize("change", [os.remove, lambda path: os.utime(path, (0, 0))])
def test_a_file_that_changes_between_passes_is_named(table, tmp_path, change):
    path = folder(table, tmp_path) / "part5.parquet"
    result = cuprep.StandardScaler(columns="numeric").fit_transform(path.parent)
    change(path)
    with pytest.raises(ValueError, match=r"part5\.parquet' changed"):
        result.read_all()


def test_a_path_with_nothing_to_read_says_so(table, tmp_path):
    with pytest.raises(FileNotFoundError, match="has no files"):
        fit(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"no file matches .*\*\.parquet"):
        fit(f"{tmp_path}/*.parquet")
    with pytest.raises(ValueError, match=r"pl\.scan_csv.*duckdb\.read_csv"):
        fit(tmp_path / "rows.csv.gz")
    with pytest.raises(ValueError, match="no rows"):
        fit(file(table[:0], tmp_path))


def test_a_pass_reads_only_the_columns_that_it_needs(table, tmp_path, columns_read):
    path = file(table, tmp_path)
    cuprep.StandardScaler(columns=["b"]).fit(path)
    cuprep.OrdinalEncoder(columns="text").fit(path)
    assert columns_read == [[1], [2]]
    steps = [
        cuprep.AutoPreprocessor({"b": "drop"}),
        cuprep.make_pipeline(cuprep.make_column_transformer((cuprep.MinMaxScaler(), ["b"]))),
    ]
    for step, needed in zip(steps, ([0, 2], [1]), strict=True):
        expected = step.fit_transform(table)
        columns_read.clear()
        assert_same(step.transform(path), expected)
        assert columns_read == [needed]


def test_rows_that_do_not_fit_are_refused_unread(table, tmp_path, columns_read):
    path, message = (
        file(table.drop(["c"]), tmp_path),
        r"about 1\.\d+ kB.*1 kB.*memory_limit.*sample",
    )
    with cuprep.config_context(memory_limit=1000), pytest.raises(MemoryError, match=message):
        cuprep.LocalOutlierFactor().fit(path)
    assert not columns_read


@pytest.mark.parametrize("n_rows", [90, 12_000])
def test_a_report_describes_all_rows_or_says_that_it_drew_some(
    table, tmp_path, n_rows, monkeypatch
):
    monkeypatch.setattr("cuprep.data.sources.scan.MOST_ROWS", 5000)
    table = table.take(np.arange(n_rows) % 90)
    names = {"X": file(table, tmp_path)}
    with cuprep.config_context(memory_limit=10**6):
        page = cuprep.report(names["X"], "c")
    assert repr(page) == f"<report on {n_rows:,} rows and 3 columns>"
    assert ("Rows drawn for this page" in page.html) == (n_rows > 90)
    exec(page.code, names)
    assert 90 <= len(names["features"]) < 12_000


def test_large_integers_stay_exact_beside_a_batch_of_nulls(tmp_path):
    rows = np.arange(90)
    table = pa.table({"ns": pa.array(2**60 + rows**2, mask=(rows > 20) & (rows < 50))})
    assert_same(
        cuprep.RobustScaler().fit_transform(file(table, tmp_path)),
        cuprep.RobustScaler().fit_transform(table),
    )


def test_y_in_memory_must_have_a_value_for_each_row(table, tmp_path):
    with pytest.raises(ValueError, match="X has 90 rows, and y has 89"):
        cuprep.LinearDiscriminantAnalysis().fit(
            file(table.drop(["c"]), tmp_path), np.arange(89) % 2
        )


def test_a_long_pass_shows_its_progress(table, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("cuprep_kernels.runtime.progress.DELAY_SECONDS", 0)
    with cuprep.config_context(progress=True):
        fit(file(table, tmp_path))
    assert "cuprep" in capsys.readouterr().err


def test_files_may_have_more_categories_than_the_codes_of_one_can_number(tmp_path):
    labels = [f"{letter}{k}" for letter in "xy" for k in range(100)]
    for k in range(2):
        part = pd.DataFrame({"shop": pd.Categorical(labels[100 * k : 100 * (k + 1)])})
        part.to_parquet(tmp_path / f"{k}.parquet")
    encode = cuprep.OrdinalEncoder().fit_transform
    assert_same(encode(tmp_path), encode(pa.table({"shop": labels})))


def test_repeated_column_names(tmp_path):
    pq.write_table(pa.table([[1.0], [2.0]], names=["a", "a"]), path := tmp_path / "twice.parquet")
    with pytest.raises(ValueError, match=r"twice\.parquet' has several columns named 'a'"):
        cuprep.StandardScaler().fit(path)


@pytest.mark.parametrize(
    "opened", [pq.ParquetFile, pq.ParquetDataset, lambda path: ds.dataset(path).scanner()]
)
def test_pyarrows_other_readers_are_told_what_to_pass(table, tmp_path, opened):
    with pytest.raises(TypeError, match="pass its path"):
        cuprep.describe(opened(file(table, tmp_path)))


def test_a_table_and_its_target_from_one_duckdb_connection():
    connection = pytest.importorskip("duckdb").connect()
    X, y = (connection.sql(f"select {x} from range(9)") for x in ("range::double", "range // 5"))
    assert cuprep.LinearDiscriminantAnalysis().fit(X, y).means_.tolist() == [[2], [6.5]]
