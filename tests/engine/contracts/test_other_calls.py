"""The rules, for the names that take columns or several tables, and for the pictures."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import cuprep
from tests.engine.containers import LIBRARIES, NAMES, frame, library_of, values_of
from tests.engine.public_names import OTHER_CALLS, PUBLIC

A = [3, 1, 2, 1, 3, 3, 2, 1, 1, 3, 2, 3]
B = [3, 1, 1, 1, 3, 2, 2, 1, 3, 3, 2, 3]

ON_COLUMNS = {
    "contingency_table": lambda a, b: cuprep.contingency_table(a, b).counts,
    "chi2_test": lambda a, b: cuprep.chi2_test(a, b).expected,
    "g_mean": cuprep.g_mean,
    "f_measure": lambda a, b: cuprep.f_measure(a, b, average=None),
    "class_balance": lambda a, b: cuprep.class_balance(a)["share"],
    "entropy": lambda a, b: cuprep.entropy(a),
    "histogram": lambda a, b: cuprep.histogram(a, 2).counts,
    "duplicate_groups": lambda a, b: cuprep.duplicate_groups({"left": a, "right": b}, 5),
}
ON_TABLES = [name for name in OTHER_CALLS if name not in ON_COLUMNS]
NEED_NUMBERS = ["histogram", "duplicate_groups"]
NEED_EVERY_CELL = ["g_mean", "f_measure", "duplicate_groups"]


def chunked(values, dtype=None):
    whole = pa.array(values, dtype)
    return pa.chunked_array([whole[:5], whole[5:5], whole[5:]])


def read_only(values):
    array = np.array(values)
    array.flags.writeable = False
    return array


COLUMNS = {
    "list": list,
    "tuple": tuple,
    "read-only": read_only,
    "strided": lambda x: np.repeat(x[::-1], 2)[::-2],
    "objects": lambda x: np.array(x, object),
    "one column": lambda x: np.array(x)[:, None],
    "pandas": pd.Series,
    "pandas frame": lambda x: pd.DataFrame({"x": x}),
    "pandas index": pd.Index,
    "pandas array": pd.array,
    "nullable": lambda x: pd.Series(pd.array(x)),
    "pandas over Arrow": lambda x: pd.Series(pd.arrays.ArrowExtensionArray(chunked(x))),
    "polars": pl.Series,
    "polars in chunks": lambda x: pl.from_arrow(chunked(x), rechunk=False),
    "arrow": pa.array,
    "arrow in chunks": chunked,
}
CATEGORIES = {
    "categorical": pd.Categorical,
    "unused category": lambda x: pd.Series(x, dtype="category").cat.add_categories([99]),
    "dictionary": lambda x: chunked(x).dictionary_encode(),
}
TEXT = {
    "views": lambda x: chunked(x, pa.string_view()),
    "polars categories": lambda x: pl.Series(x, dtype=pl.Categorical),
    "exported categories": lambda x: pa.chunked_array(pl.Series(x, dtype=pl.Categorical)),
}
each_call = pytest.mark.parametrize("name", ON_COLUMNS)
each_library = pytest.mark.parametrize("library", LIBRARIES)


def containers(name):
    return COLUMNS | ({} if name in NEED_NUMBERS else CATEGORIES)


def as_text(values):
    return [x and f"class {x}" for x in values]


@each_call
def test_every_kind_of_column_gives_the_same(backend, name):
    call = ON_COLUMNS[name]
    with cuprep.config_context(backend="cpu"):
        expected = call(A, B)
    for kind, make in containers(name).items():
        assert_allclose(call(make(A), make(B)), expected, err_msg=kind)
        assert_allclose(call(make(A), B), expected, err_msg=kind)
    for kind, make in ({} if name in NEED_NUMBERS else containers(name) | TEXT).items():
        assert_allclose(call(make(as_text(A)), make(as_text(B))), expected, err_msg=kind)


@each_call
def test_columns_stay_on_their_device_unchanged(backend, name):
    a, b = backend.put(np.array(A)), backend.put(np.array(B))
    with cuprep.trace() as calls:
        result = ON_COLUMNS[name](a, b)
    assert {call.backend for call in calls} <= {backend.traced}
    if name in {"f_measure", "class_balance"}:  # a number for each class, worked out on the host
        assert type(result) is np.ndarray
    elif not np.isscalar(result):
        assert type(result) is type(a)
        result = backend.get(result)
    assert_allclose(result, ON_COLUMNS[name](A, B))
    assert (backend.get(a).tolist(), backend.get(b).tolist()) == (A, B)


@each_call
def test_every_kind_of_gap_is_skipped_or_refused(name):
    call, b = ON_COLUMNS[name], [*B, 1]
    gapped = {kind: make([*A, None]) for kind, make in containers(name).items()}
    gapped |= {repr(gap): [*A, gap] for gap in (np.nan, pd.NA, pd.NaT)}
    if name not in NEED_NUMBERS:
        gapped["NaN in a dictionary"] = chunked([*A, np.nan]).dictionary_encode()
    gapped["masked"] = np.ma.masked_equal([*A, 0], 0)
    for kind, a in gapped.items():
        if name in NEED_EVERY_CELL:
            with pytest.raises(ValueError, match=r"missing|positions"):
                call(a, b)
        elif name == "class_balance":  # which counts them in a last row
            assert_allclose(call(a, b), np.array([4, 3, 5, 1]) / 13, err_msg=kind)
        else:
            assert_allclose(call(a, b), call(A, B), err_msg=kind)


@pytest.mark.parametrize("name", [name for name in ON_COLUMNS if name != "duplicate_groups"])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [([], "empty"), (np.ones((12, 2)), r"\(12, 2\)"), (np.array(A) * 1j, "[Cc]omplex")],
)
def test_what_is_no_column_is_refused(name, bad, cause):
    with pytest.raises(ValueError, match=cause):
        ON_COLUMNS[name](bad, B)


@pytest.mark.parametrize(
    "name", ["contingency_table", "chi2_test", "g_mean", "f_measure", "duplicate_groups"]
)
def test_columns_of_two_lengths_are_refused(name):
    with pytest.raises(ValueError, match=r"12.*11"):
        ON_COLUMNS[name](A, B[1:])


@pytest.mark.parametrize("make", [list, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize(("cells", "cause"), [([1.0, np.inf], "infinite"), (["a", "b"], "text")])
def test_a_column_with_no_name_is_named_by_its_position(make, cells, cause):
    with pytest.raises(ValueError, match=f"column 0 .*{cause}"):
        cuprep.histogram(make(cells))


@each_library
@pytest.mark.parametrize("name", ON_TABLES)
def test_calls_on_tables_take_every_frame(backend, rng, name, library):
    X, y = PUBLIC[0].data(rng)
    table = frame(library, X)
    result = OTHER_CALLS[name](table, y)
    assert isinstance(result, np.ndarray) or library_of(result) == library
    assert_array_equal(values_of(result), OTHER_CALLS[name](X, y))
    assert_array_equal(values_of(table), X)


@pytest.mark.parametrize("name", ["integrate", "fill_cells"])
def test_tables_keep_their_device_and_float_type(backend, rng, name):
    X, y = PUBLIC[0].data(rng, dtype=np.float32)
    placed = backend.put(X.copy())
    result = OTHER_CALLS[name](placed, y)
    assert (type(result), result.dtype) == (type(placed), np.float32)
    result[:] = 0
    assert_array_equal(backend.get(placed), X)


@pytest.mark.parametrize("name", ON_TABLES)
@pytest.mark.parametrize(
    ("bad", "cause"),
    [(np.ones((0, 4)), "empty"), (np.ones((8, 3, 2)), "2-D"), (np.eye(8) * 1j, "[Cc]omplex")],
)
def test_what_is_no_table_is_refused(name, bad, cause):
    with pytest.raises(ValueError, match=cause):
        OTHER_CALLS[name](bad, np.arange(len(bad)) % 2)


LISTINGS = {
    "describe": cuprep.describe,
    "missing_cells": cuprep.missing_cells,
    "near_duplicates": cuprep.near_duplicates,
    "match_schemas": lambda X: cuprep.match_schemas(X, X),
    "drift": lambda X: cuprep.drift(X, X),
    "conflicts": lambda X: cuprep.integrate([X, X]).conflicts,
    "explain": lambda X: cuprep.AutoPreprocessor().fit(X).explain(),
    "class_balance": lambda X: cuprep.class_balance(X[:, 0] if type(X) is np.ndarray else X["age"]),
}


@pytest.mark.parametrize("name", LISTINGS)
def test_a_result_that_is_a_table_is_a_frame_or_a_dict_of_columns(rng, name):
    X = PUBLIC[0].data(rng)[0].round()
    columns = LISTINGS[name](X)
    assert type(columns) is dict
    assert {type(column) for column in columns.values()} == {np.ndarray}
    (n_rows,) = set(map(len, columns.values()))
    for library in LIBRARIES:
        result = LISTINGS[name](table := frame(library, X))
        assert type(result) is type(table)
        assert result.shape[1] == len(columns)
        assert name == "match_schemas" or {len(result[key]) for key in columns} == {n_rows}


PICTURES = {
    name: lambda X, y, name=name: getattr(cuprep.plot, name)(X)
    for name in ("histograms", "boxplots", "missing", "correlation", "scree", "outliers")
} | {
    "projection": lambda X, y: cuprep.plot.projection(X, y),
    "class_balance": lambda X, y: cuprep.plot.class_balance(y),
    "cuts": lambda X, y: cuprep.plot.cuts(cuprep.TreeDiscretizer().fit(X, y), X, y),
    "dendrogram": lambda X, y: cuprep.plot.dendrogram(cuprep.FuzzyClustering().fit(X)),
}


@pytest.mark.parametrize("name", PICTURES)
def test_a_picture_is_the_same_for_every_container(rng, name):
    pytest.importorskip("matplotlib").use("agg")
    pyplot = pytest.importorskip("matplotlib.pyplot")

    def extents(X, y):
        figure = PICTURES[name](X, y)
        pyplot.close(figure)
        return [ax.dataLim.get_points().round(6) for ax in figure.axes]

    assert set(PICTURES) == set(cuprep.plot.__all__)
    X, y = PUBLIC[0].data(rng)
    X = X[:, :2]
    expected = extents(read_only(X), read_only(y))
    nullable = pd.DataFrame(X, columns=NAMES[:2], dtype="Float64")
    assert_equal(extents(nullable, pd.Categorical(y)), expected)
    assert_equal(extents(frame("polars", X), pl.Series(y)), expected)
    assert_equal(extents(frame("pyarrow", X), chunked(y)), expected)
