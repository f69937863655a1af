"""Cells that a step has no reason to change come out as they went in, whatever their type."""

import datetime
import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from tests.engine.containers import LIBRARIES, NAMES, cells, frame, library_of, names_of, values_of
from tests.engine.public_names import OTHER_CALLS, PUBLIC, Name, each_name

each_library = pytest.mark.parametrize("library", LIBRARIES)
LONG = [1, 2**60 + 1, 2**60 + 2, -(2**60) - 1]  # float64 rounds these, from any one origin
TEXT_TAKERS = {
    name: OTHER_CALLS[name] for name in ("report", "drift", "match_schemas", "integrate")
} | {entry.name: entry.run for entry in PUBLIC if entry.takes_text}


def takes_columns(entry):
    parameters = inspect.signature(getattr(cuprep, entry.name)).parameters
    return entry.use and "columns" in parameters


def others(n_rows):
    return {
        "note": np.resize(["x", None, "y"], n_rows).tolist(),
        "id": np.resize(LONG, n_rows),
        "when": np.resize([datetime.datetime(2020, 3, 4, 5), None], n_rows).tolist(),
    }


def listed(table):
    """Each column's cells, with None for any missing one."""
    return {
        name: [None if pd.isna(x) else x for x in cells(table[name])] for name in names_of(table)
    }


def test_every_column_wise_transformer_takes_columns():
    kinds = "Scaler", "Discretizer", "Encoder", "SimpleImputer", "BinSmoother"
    assert all(takes_columns(entry) for entry in PUBLIC if entry.name.endswith(kinds))


@each_name(takes_columns)
@each_library
def test_other_columns_pass_through_in_place(backend, rng, entry, library):
    X, y = entry.data(rng)
    if entry.skips_missing:
        X[3, 1] = np.nan
    note, *rest = others(len(X)).items()
    table = frame(library, dict([note, ("age", X[:, 0]), *rest, ("height", X[:, 1])]))
    fitted = entry.make().set_params(columns=["height", "age"])
    results = fitted.fit_transform(table, y), fitted.transform(table)
    for result, call in zip(results, (entry.run, entry.transformed), strict=True):
        names = names_of(result)
        assert names == fitted.get_feature_names_out().tolist()
        origins = [name.partition("_")[0] for name in names]
        assert list(dict.fromkeys(origins)) == names_of(table)
        new = [result[name] for name in names if name not in others(0)]
        assert_allclose(np.column_stack(new), call(X[:, :2], y), atol=1e-9)
        for name in others(0):
            assert result[name].equals(table[name])


@each_name(takes_columns)
@pytest.mark.parametrize("kind", ["pandas", "arrow", "pandas over Arrow"])
def test_categories_of_integers_are_not_numeric(rng, entry, kind):
    X, y = entry.data(rng)
    table = pa.table({"code": pa.array(y + 7).dictionary_encode(), "age": X[:, 0]})
    if kind != "arrow":
        table = table.to_pandas(types_mapper=None if kind == "pandas" else pd.ArrowDtype)
    result = entry.make().set_params(columns="numeric").fit_transform(table, y)
    assert result["code"].equals(table["code"])
    with pytest.raises(ValueError, match="'nothing'"):
        entry.make().set_params(columns=["nothing"]).fit(table, y)


def comparable(result):
    return result.tolist() if isinstance(result, np.ndarray) else listed(result)


@pytest.mark.parametrize("name", TEXT_TAKERS)
@pytest.mark.parametrize("labels", [["oak", None, "elm", "oak", "ash"], [7, None, 3, 7, 5]])
@pytest.mark.filterwarnings("ignore:.*keeps no column")
def test_every_type_of_text_and_category_gives_the_same(rng, name, labels):
    X, y = Name(name, TEXT_TAKERS[name], nominal=True).data(rng)
    labels = labels * 12
    base, coded = frame("pyarrow", X), pa.array(labels).dictionary_encode()
    columns = {"dictionary": pa.chunked_array([coded[:9], coded[9:]])}
    if isinstance(labels[0], str):
        columns["text"], columns["views"] = pa.array(labels), pa.array(labels, pa.string_view())
        columns["exported"] = pa.chunked_array(pl.Series(labels, dtype=pl.Categorical))
    tables = {kind: base.append_column("kind", column) for kind, column in columns.items()}
    categorical = tables["dictionary"].to_pandas()
    if "text" in tables:
        tables["polars"] = pl.from_arrow(tables["dictionary"])
        for dtype in ("string", "object"):
            tables[dtype] = categorical.astype({"kind": dtype})
    expected = comparable(TEXT_TAKERS[name](categorical, y))
    for kind, table in tables.items():
        np.testing.assert_equal(comparable(TEXT_TAKERS[name](table, y)), expected, err_msg=kind)


def test_a_few_rows_of_arrow_views_in_chunks():
    text = pa.array(map(str, range(500)), pa.string_view())
    table = pa.table({"n": range(500), "text": pa.chunked_array([text[:200], text[200:]])})
    drawn = cuprep.sample(table, 5, random_state=0)
    assert drawn.schema == table.schema
    assert cells(drawn["text"]) == list(map(str, cells(drawn["n"])))
    long = pa.concat_tables([table] * 10)
    assert cells(cuprep.match_schemas(long, long)["right"]) == ["n", "text"]


DROPPERS = {
    "drop_missing": lambda X, y: cuprep.drop_missing(X, y=y),
    "drop_duplicates": lambda X, y: cuprep.drop_duplicates(X, y=y),
    "sample": lambda X, y: cuprep.sample(X, 9, random_state=0, y=y),
}
TARGETS = {"numpy": np.array, "pandas": pd.Series, "polars": pl.Series, "pyarrow": pa.array}


@pytest.mark.parametrize("name", DROPPERS)
@each_library
def test_y_loses_the_same_rows_and_keeps_its_library(backend, name, library):
    ids = np.arange(30) % 20
    table = frame(library, {"n": ids} | others(30) | {"note": ["x", None] * 15})
    for kind, make in TARGETS.items():
        X, y = DROPPERS[name](table, make([f"row {i}" for i in ids]))
        assert (library_of(X), library_of(y)) == (library, kind)
        assert 0 < len(y) < 30
        assert np.asarray(y).tolist() == [f"row {i}" for i in cells(X["n"])]
        assert listed(X) == listed(DROPPERS[name](table, None))
    with pytest.raises(ValueError, match=r"30.*29"):
        DROPPERS[name](table, ids[1:])


@each_name(lambda entry: entry.gives == "rows" and entry.make and entry.name != "ReservoirSampler")
def test_a_sampler_gives_y_in_its_own_container(backend, rng, entry):
    X, y = entry.data(rng)
    _, expected = entry.make().fit_resample(X, y)
    names = np.array(["common", "rare"])
    views = {"views": lambda x: pa.array(x, pa.string_view()), "categories": pd.Categorical}
    for make in (TARGETS | views).values():
        given = make(names[y].tolist())
        rows, labels = entry.make().fit_resample(frame("pandas", X), given)
        assert library_of(labels) == library_of(given)
        assert len(rows) == len(labels)
        assert_array_equal(np.asarray(labels), names[expected])


def keeps_cells(entry):
    is_imputer = entry.name.endswith("Imputer")
    return entry.gives == "rows" or entry.selects or is_imputer or entry.name == "ValueCleaner"


@each_name(lambda entry: keeps_cells(entry) or entry.name == "shrink")
@pytest.mark.parametrize("library", ["numpy", *LIBRARIES])
@pytest.mark.filterwarnings("ignore:no row of class 1")
def test_integers_that_span_more_than_float64_holds_are_kept(backend, rng, entry, library):
    X, y = entry.data(rng, dtype=np.int64)
    X[:, 1] = np.resize(LONG, len(X)) + np.arange(len(X)) // 4
    X[:, 1] += 2**61 * y  # so that selectors keep it
    result = entry.run(X if library == "numpy" else frame(library, X), y)
    column = result[:, 1].tolist() if library == "numpy" else cells(result["height"])
    assert set(column[: len(X)]) <= set(X[:, 1].tolist())


@each_library
def test_such_integers_stay_apart_in_counts_and_ranks(backend, library):
    ranks = np.array([1, 2, 3, 0] * 5)
    table = frame(library, {"long": np.array(LONG * 5), "rank": ranks})
    summary = listed(cuprep.describe(frame(library, {"long": LONG + LONG[2:3]})))
    found = [summary[name][0] for name in ("distinct", "min", "max", "mode")]
    assert list(map(int, found)) == [4, LONG[3], LONG[2], LONG[2]]
    assert_allclose(values_of(cuprep.correlation(table, "spearman")), 1)
    assert cuprep.entropy(table["long"]) == 2
    assert_array_equal(cuprep.OrdinalEncoder().fit_transform(table)["long"], ranks)
    assert cuprep.duplicated(table, "long").sum() == 16
    assert_allclose(cuprep.information_gain(table, ranks, categorical=["long"])[0], 2)


@each_library
@pytest.mark.parametrize(
    "fill",
    [
        lambda X: cuprep.SimpleImputer(strategy="most_frequent").fit_transform(X),
        lambda X: cuprep.GroupImputer("age", "most_frequent").fit_transform(X),
        lambda X: cuprep.fill_cells(X, {"row": [5], "column": ["id"], "value": LONG[1:2]}),
    ],
    ids=["SimpleImputer", "GroupImputer", "fill_cells"],
)
def test_such_an_integer_is_filled_in_exactly(backend, library, fill):
    ids = [*LONG, LONG[1], None]
    column = pd.array(ids) if library == "pandas" else ids
    result = fill(frame(library, {NAMES[0]: [1.0] * 6, "id": column}))
    assert cells(result["id"]) == [*LONG, LONG[1], LONG[1]]
