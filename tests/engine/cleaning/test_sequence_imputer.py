import datetime

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

import cuprep
from cuprep import SequenceImputer
from tests.engine.containers import LIBRARIES, cells, frame, values_of
from tests.engine.sources.kinds import SOURCES, in_memory

nan = np.nan
METHODS = ["linear", "forward"]


def readings(rng, n_rows=60):
    """Shuffled rows of some groups, at uneven times, with long gaps."""
    values = np.where(rng.random((n_rows, 2)) < 0.5, nan, rng.normal(size=(n_rows, 2)))
    keys = {"site": rng.integers(0, 3, n_rows), "kind": rng.integers(0, 2, n_rows)}
    times = rng.permutation(n_rows) ** 2
    return pd.DataFrame({"time": times, **keys, "a": values[:, 0], "b": values[:, 1]}, dtype=float)


def with_pandas(table, method, order_by, by, limit):
    result = table.copy()
    for _, rows in table.groupby(by or np.zeros(len(table))):
        rows = rows.sort_values(order_by) if order_by else rows
        values = rows[["a", "b"]].set_axis(rows[order_by] if order_by else range(len(rows)))
        line = values.interpolate("index", limit_area="inside")
        last = values.ffill(limit=limit)
        found = last if method == "forward" else line.where(last.notna())
        result.loc[rows.index, ["a", "b"]] = found.to_numpy()
    return result


@pytest.mark.parametrize("method", METHODS)
def test_it_agrees_with_pandas(backend, rng, method):
    for order_by in (None, "time"):
        for by, limit in [(None, None), (None, 1), ("site", 2), (["site", "kind"], None)]:
            table, options = readings(rng, rng.integers(1, 80)), (method, order_by, by, limit)
            result = SequenceImputer(*options).fit_transform(table)
            pd.testing.assert_frame_equal(result, with_pandas(table, *options))


def test_an_array_stays_on_its_device(backend, rng):
    table = readings(rng)
    result = SequenceImputer(order_by=0, by=1).fit_transform(backend.put(table.to_numpy()))
    assert_allclose(backend.get(result), with_pandas(table, "linear", "time", "site", None))


DAYS = [datetime.datetime(2024, 3, 1) + datetime.timedelta(n) for n in (4, 1, 0)]
CLOCKS = {
    "times": DAYS,
    "dates": [day.date() for day in DAYS],
    "zoned": [day.replace(tzinfo=datetime.UTC) for day in DAYS],
    "durations": [day - DAYS[1] for day in DAYS],
    "large integers": [2**62 + 4, 2**62 + 1, 2**62],
    "the widest integers": [3 * 2**61, -3 * 2**60, -3 * 2**61],
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_any_kind_of_time_spaces_the_rows(library):
    for name, times in CLOCKS.items():
        table = frame(library, {"at": times, "x": [50.0, None, 10.0]})
        result = SequenceImputer(order_by="at").fit_transform(table)
        assert cells(result["x"]) == [50, 20, 10], name
        assert result["at"].equals(table["at"])


@pytest.mark.parametrize("library", LIBRARIES)
def test_forward_keeps_every_type(backend, library):
    def table_of(rows):
        values = {"text": "ab", "long": [2**60, 2**60 + 1], "flag": [True, False], "x": [0.5, 2.0]}
        values |= {"day": CLOCKS["dates"], "zoned": CLOCKS["zoned"], "blank": [None, None]}
        table = pa.table({k: [i if i is None else x[i] for i in rows] for k, x in values.items()})
        table = table.append_column("kind", table["text"].dictionary_encode())
        if library == "pandas":
            return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        return in_memory("LazyFrame" if library == "polars" else "file", table)

    result = SequenceImputer("forward").fit_transform(table_of([None, 0, None, 1, None]))
    expected = table_of([None, 0, 0, 1, 1])
    assert pa.table(result).to_pydict() == pa.table(expected).to_pydict()
    assert len({tuple(pa.table(x).drop("blank").schema.types) for x in (result, expected)}) == 1


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_integers_stay_integers_if_the_line_allows(backend, library):
    columns = {"long": [2**60, None, 2**60 + 2], "half": [1, None, 2], "edge": [None, 1, 2]}
    result = SequenceImputer().fit_transform(frame(library, columns))
    assert [cells(result[name])[:2] for name in columns] == [
        [2**60, 2**60 + 1],
        [1, 1.5],
        [None, 1],
    ]


def test_tied_times_count_in_the_table_s_order(backend):
    X = np.array([[1, nan], [1, 2], [1, nan], [1, 6], [0, 8]])
    assert SequenceImputer(order_by=0).fit_transform(X)[:, 1].tolist() == [2, 2, 4, 6, 8]
    assert SequenceImputer("forward", 0).fit_transform(X)[:, 1].tolist() == [8, 2, 2, 6, 8]


def test_rows_with_no_group_fill_nothing(backend):
    table = pd.DataFrame({"site": [None, "a", None, "a", "b"], "x": [1, 2, nan, nan, nan]})
    result = SequenceImputer("forward", by="site").fit_transform(table)
    assert_array_equal(result["x"], [1, 2, nan, 2, nan])


@pytest.mark.parametrize(
    ("times", "x", "message"),
    [
        ([1, nan], [1, 2], "'at', which has missing"),
        ([DAYS[0], None], [1, 2], "'at', which has missing"),
        ([1, np.inf], [1, 2], "'at', which has infinite"),
        (["9 May", "10 May"], [1, 2], "'at', which must hold numbers, dates"),
        ([1, 2], ["a", None], "'x' holds text"),
        ([1, 2], [np.inf, nan], "'x' has infinite"),
    ],
)
def test_bad_columns_are_named(times, x, message):
    with pytest.raises(ValueError, match=message):
        SequenceImputer(order_by="at").fit_transform(pd.DataFrame({"at": times, "x": x}))


JOBS = {
    "alone": lambda step: step,
    "pipeline": lambda step: cuprep.make_pipeline(
        cuprep.MaxAbsScaler(), step, cuprep.MaxAbsScaler()
    ),
    "columns": lambda step: cuprep.make_column_transformer((cuprep.make_pipeline(step), ["a"])),
    "override": lambda step: cuprep.AutoPreprocessor(overrides={"a": step}),
}


@pytest.mark.parametrize("kind", ["folder", "Dask"])
@pytest.mark.parametrize("job", JOBS)
def test_a_gap_is_filled_across_batches(tmp_path, monkeypatch, job, kind):
    monkeypatch.setattr("cuprep.data.sources.scan.MOST_ROWS", 23)
    table = pa.table({"a": [0.0, *[None] * 58, 1.0]})
    step = JOBS[job](SequenceImputer())
    with dask.config.set(scheduler="synchronous"):
        for method in (step.fit_transform, step.transform):
            result = method(SOURCES[kind](table, tmp_path))
            assert_allclose(values_of(result)[:, 0], np.linspace(0, 1, 60), 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_check_estimator(method):
    results = check_estimator(SequenceImputer(method), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
