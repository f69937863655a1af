"""Every public name gives, on every kind of source, what it gives in memory."""

import runpy
from pathlib import Path

import dask
import numpy as np
import pytest
from sklearn.covariance import LedoitWolf

import cuprep
from tests.engine.catalogue import ROW_BY_ROW
from tests.engine.containers import frame
from tests.engine.public_names import OTHER_CALLS, PUBLIC, Name, each_name
from tests.engine.sources.kinds import SOURCES, assert_same, each_source, in_memory, stream

OTHERS = [Name(name, run, nominal=True) for name, run in OTHER_CALLS.items()]
ENTRIES = [*PUBLIC, *OTHERS]
ON_MERGED_RESULTS = {"eigh", "random"}
WAY_OF = runpy.run_path(str(Path(__file__).parents[3] / "docs" / "build_reference.py"))["way_of"]
READS_X_TWICE = {"KohonenNetwork", "FuzzyCMeans", "match_schemas", "integrate", "drift"}


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def table_for(entry, rng):
    X, y = entry.data(rng)
    if entry.skips_missing:
        X[rng.random(X.shape) < 0.1] = np.nan
        X[20:50, 3] = np.nan  # a whole batch
    columns = frame("pandas", X)
    return frame("pyarrow", {name: columns[name] for name in columns}), y


@each_source()
@pytest.mark.parametrize("entry", ENTRIES, ids=[entry.name for entry in ENTRIES])
def test_the_result_is_that_in_memory(rng, tmp_path, entry, kind):
    if kind == "stream" and entry.name in READS_X_TWICE:
        pytest.skip("this call passes X twice")
    table, y = table_for(entry, rng)
    expected, given = entry.run(in_memory(kind, table), y), SOURCES[kind](table, tmp_path)
    try:
        found = entry.run(given, y)
    except TypeError as error:
        if kind != "stream" or "can be read only once" not in str(error):
            raise
        assert given.read_all().equals(table)  # it was refused unread
    else:
        assert_same(found, expected)


@pytest.mark.parametrize("kind", ["LazyFrame", "stream", "Dask"])
@each_name(lambda entry: entry.use)
@pytest.mark.rotates("kind")
def test_a_fitted_estimator_takes_any_source(rng, tmp_path, entry, kind):
    table, y = table_for(entry, rng)
    fitted = entry.make().fit(rows := in_memory(kind, table), y)
    for method in [x for x in ROW_BY_ROW if hasattr(fitted, x) and x != "inverse_transform"]:
        given = SOURCES[kind](table, tmp_path)
        assert_same(getattr(fitted, method)(given), getattr(fitted, method)(rows))


@each_name(lambda entry: entry.use)
def test_a_stream_is_fitted_or_refused_unread(rng, entry):
    table, y = table_for(entry, rng)
    estimator, given = entry.make(), stream(table)
    needs_passes = getattr(estimator, "_reads", "passes") == "passes"
    if needs_passes and not getattr(estimator, "_fits_in_one_pass", False):
        with pytest.raises(TypeError, match="can be read only once"):
            estimator.fit(given, y)
        assert given.read_all().equals(table)
    else:
        expected = entry.use(entry.make().fit(table, y), table)
        assert_same(entry.use(estimator.fit(given, y), table), expected)


@pytest.mark.parametrize("kind", ["memory", "DuckDB", "Dask"])
@each_name(lambda entry: entry.use)
@pytest.mark.rotates("kind")
def test_y_may_name_a_column(rng, tmp_path, entry, kind):
    table, y = table_for(entry, rng)
    rows, labelled = in_memory(kind, table), table.add_column(1, "label", [y])
    given = labelled if kind == "memory" else SOURCES[kind](labelled, tmp_path)
    fitted, expected = entry.make().fit(given, "label"), entry.use(entry.make().fit(rows, y), rows)
    assert fitted.n_features_in_ == 4
    assert_same(entry.use(fitted, given), expected)
    assert_same(entry.use(fitted, rows), expected)


NEED_THEIR_ROWS = {
    "spearman": lambda X, y: cuprep.correlation(X, "spearman"),
    "callable strategy": lambda X, y: cuprep.SimpleImputer(strategy=np.max).fit_transform(X),
    "group medians": lambda X, y: cuprep.GroupImputer("age", strategy="median").fit_transform(X),
    "k-means bins": lambda X, y: (
        cuprep.KBinsDiscretizer(2, strategy="kmeans", subsample=None).fit(X).bin_edges_[1]
    ),
    "callable init": lambda X, y: (
        cuprep.KMeans(2, init=lambda rows, k, random_state: rows[:k]).fit(X).labels_
    ),
    "covariance_estimator": lambda X, y: (
        cuprep.LinearDiscriminantAnalysis("lsqr", covariance_estimator=LedoitWolf()).fit(X, y).coef_
    ),
}


@pytest.mark.parametrize("kind", ["folder", "Dask"])
@pytest.mark.parametrize("call", NEED_THEIR_ROWS)
def test_arguments_that_need_the_rows_load_them(rng, tmp_path, call, kind):
    table, y = table_for(
        Name(call, None, nominal=call == "group medians", skips_missing=call == "group medians"),
        rng,
    )
    run = NEED_THEIR_ROWS[call]
    assert_same(run(SOURCES[kind](table, tmp_path), y), run(in_memory(kind, table), y))


@each_name(lambda entry: WAY_OF(entry.name))
def test_the_manual_says_truly_which_names_load_their_rows(rng, tmp_path, entry, monkeypatch):
    table, y = table_for(entry, rng)
    monkeypatch.setattr("cuprep.data.sources.scan.loadable_bytes", lambda is_lone: 1000)
    path = SOURCES["file"](table, tmp_path)
    try:
        entry.make().fit(path, y) if entry.use or entry.name == "ReservoirSampler" else entry.run(
            path, y
        )
    except MemoryError:
        assert WAY_OF(entry.name) == "rows"
    else:
        assert WAY_OF(entry.name) != "rows"


@each_name(lambda entry: getattr(getattr(cuprep, entry.name), "_reads", None) == "passes")
def test_batches_stream_through_the_gpu(virtual_gpu, rng, tmp_path, entry):
    table, y = table_for(entry, rng)
    with cuprep.config_context(backend="numpy"):
        expected = entry.run(table, y)
    with cuprep.trace() as calls:
        assert_same(entry.run(SOURCES["folder"](table, tmp_path), y), expected)
    backends = [call.backend for call in calls if call.op not in ON_MERGED_RESULTS]
    assert set(backends) - {"cpu"} == (set() if entry.name == "ReservoirSampler" else {"cuda"})
    # KMeans seeds on a sample, which lies on the host.
    assert backends.count("cpu") == (2 if entry.name == "KMeans" else 0)
