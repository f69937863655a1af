"""cuDF frames, through the stand-in in `strict_cudf.py`."""

import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn.preprocessing
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_selector

import cuprep as c
from tests.engine.containers import frame
from tests.engine.data import strict_cudf as cudf
from tests.engine.public_names import OTHER_CALLS, PUBLIC, each_name
from tests.virtual_gpu import costs


@pytest.fixture(autouse=True)
def card(virtual_gpu, monkeypatch):
    """The ops take their plain form, as their kernels have no part in this."""
    monkeypatch.setitem(sys.modules, "cudf", cudf)
    virtual_gpu.lose_compiler(monkeypatch)
    with c.config_context(backend="auto"):
        yield virtual_gpu


def plain(dtype):
    return getattr(dtype, "numpy_dtype", dtype)


def assert_same(result, expected):
    """The stand-in holds integers with nulls in pandas' nullable types."""
    if isinstance(expected, pd.DataFrame):
        assert type(result) is cudf.DataFrame
        pd.testing.assert_frame_equal(result.held, expected, check_dtype=False, rtol=1e-6)
        for name, column in expected.items():
            assert plain(result[name].dtype).name == plain(column.dtype).name, name
    elif hasattr(expected, "tocsr"):
        assert_allclose(result.get().toarray(), expected.toarray())
    else:
        assert_allclose(result.get() if hasattr(result, "get") else result, expected, strict=True)


def table_for(entry, rng):
    X, y = entry.data(rng)
    table = frame("pandas", X).set_axis(np.arange(len(X))[::-1])
    if entry.takes_text and entry.skips_missing:
        table["kind"] = ["oak", None, "elm", "oak"] * 15
    return table, pd.Series(y, table.index)


def mixed(n_rows=48):
    """Each kind of column with nulls, under an index that repeats."""

    def cycled(*values, dtype=None):
        return pd.Series(list(values) * (n_rows // len(values)), dtype=dtype)

    columns = {
        "single": cycled(0.5, None, 2.5, 7, 1, 3, dtype="float32"),
        "double": cycled(1.5, 4, None, 9),
        "count": cycled(3, None, 3, 8, dtype="Int16"),
        "whole": cycled(5, 6, 9),
        "stamp": cycled(2**60, 2**60 + 1, 2**60 + 7),
        "flag": cycled(True, None, False, True, True, True, dtype="boolean"),
        "word": cycled("oak", None, "élm", "oak"),
        "size": cycled("S", "L", None, "L", dtype=pd.CategoricalDtype(["S", "M", "L"], True)),
        "day": cycled("2024-05-01", None, "2024-06-01", "2024-05-01", dtype="M8[ns]"),
    }
    return pd.DataFrame(columns).set_axis(np.arange(n_rows) // 2)


NUMBERS, WORDS = ["single", "double", "count", "whole", "stamp"], ["word", "size"]
CODED = ["count", "flag", "word", "size", "day"]
DENSE = {"sparse_output": False}


def prepared(*last):
    fill = c.SimpleImputer(strategy="auto")
    return c.make_pipeline(
        fill, c.OrdinalEncoder(columns=[*WORDS, "day"]), c.StandardScaler(), *last
    )


STEPS = {
    "scaler": c.StandardScaler(columns=NUMBERS),
    "robust scaler": c.RobustScaler(columns="numeric"),
    "mean": c.SimpleImputer(columns=NUMBERS, add_indicator=True),
    "mode": c.SimpleImputer(strategy="most_frequent", add_indicator=True),
    "new label": c.SimpleImputer(strategy="constant", columns=WORDS),
    "marker": c.SimpleImputer(missing_values="oak", strategy="most_frequent", columns=["word"]),
    "by group": c.GroupImputer("whole", strategy="auto", columns=["single", "count", *WORDS]),
    "ordinal": c.OrdinalEncoder(columns=CODED),
    "one-hot": c.OneHotEncoder(columns=CODED, dtype="uint8", **DENSE),
    "bins": c.KBinsDiscretizer(2, encode="ordinal", columns=["single", "count"]),
    "pipeline": prepared(c.PCA(2)),
    "columns": c.make_column_transformer(
        (c.MinMaxScaler(), make_column_selector(dtype_include="float")),
        (c.OneHotEncoder(**DENSE), WORDS),
        remainder="passthrough",
    ),
}
each_step = pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)


def traffic(card, run, make=mixed):
    """The bytes that cross the bus for each further row."""

    def prepare(n_rows):
        X, y = cudf.read(make(n_rows)), cudf.read(pd.Series(["a", "b", "b", "b"] * (n_rows // 4)))
        return n_rows, lambda: run(X, y)

    return costs.measure(card, prepare, 96).bus


@each_name(lambda entry: entry.name != "ReservoirSampler")
def test_a_cudf_frame_gives_a_cudf_frame_with_its_names_and_index(rng, entry):
    table, y = table_for(entry, rng)
    assert_same(entry.run(cudf.read(table), cudf.read(y)), entry.run(table, y))


@each_step
def test_each_kind_of_column_comes_out_as_from_pandas(step):
    table = mixed()
    given, expected = cudf.read(table), clone(step).fit_transform(table)
    assert_same((fitted := clone(step)).fit_transform(given), expected)
    assert_same(fitted.transform(given), expected)
    pd.testing.assert_frame_equal(given.held, table)


@each_step
def test_no_bytes_that_grow_with_the_rows_cross_the_bus(card, step):
    assert traffic(card, lambda X, y: clone(step).fit(X).transform(X)) == 0


@pytest.mark.parametrize("sampler", [c.SMOTE(), c.ADASYN(), c.GaussianOverSampler()], ids=str)
def test_samplers_stay_on_the_card(card, sampler):
    def numbers(n_rows):
        cells = np.random.default_rng(0).normal(size=(n_rows, 2))
        return pd.DataFrame(cells, columns=["a", "b"]).astype({"a": "float32"})

    job = c.make_pipeline(c.StandardScaler(), sampler)
    assert traffic(card, job.fit_resample, numbers) == 0


def test_a_sampler_of_any_cells_downloads_only_its_sample_indices(card):
    assert traffic(card, c.RandomOverSampler().fit_resample) == 1.5 * 8


def test_new_rows_keep_their_types():
    table, y = mixed()[["whole", "stamp", *WORDS]], pd.Series(["a", "b", "b", "b"] * 12)
    sampler = c.SMOTENC(WORDS, random_state=0)
    (X, labels), expected = (
        sampler.fit_resample(*map(cudf.read, (table, y))),
        sampler.fit_resample(table, y),
    )
    assert_same(X, expected[0])
    pd.testing.assert_series_equal(labels.held, expected[1])


def test_booleans_beside_nulls_are_still_categories():
    table, y = mixed()[["flag", "count"]], np.arange(48) % 6 == 2
    step = c.ForestSelector(1, n_estimators=2, random_state=0)
    assert_array_equal(clone(step).fit(cudf.read(table), y).scores_, step.fit(table, y).scores_)


def test_pandas_own_types_are_kept():
    table = mixed()[["count", "flag"]]
    result = c.SimpleImputer(strategy="most_frequent").fit_transform(cudf.from_pandas(table))
    assert result.dtypes.tolist() == table.dtypes.tolist()


def test_long_integers_beside_nulls_are_exact():
    table = pd.DataFrame({"id": pd.array([2**60, 2**60 + 2, None, 2**60])})
    for step in (c.MinMaxScaler(), c.OrdinalEncoder(), c.SimpleImputer(strategy="most_frequent")):
        result, expected = step.fit_transform(cudf.read(table)), step.fit_transform(table)
        assert_array_equal(*(x["id"].dropna().tolist() for x in (result.held, expected)))
        assert result["id"].null_count == expected["id"].isna().sum()


def test_decimals_are_numbers():
    prices = pd.array([Decimal("1.5"), None, Decimal(6)], pd.ArrowDtype(pa.decimal128(5, 2)))
    table, scaler = pd.DataFrame({"price": prices}), c.MaxAbsScaler()
    assert_same(scaler.fit_transform(cudf.read(table)), scaler.fit_transform(table))


def test_sparse_results_and_predictions_are_cupys(card):
    table = mixed()[["whole", "word"]]
    for step in (
        c.OneHotEncoder(),
        c.ColumnTransformer([("a", c.OneHotEncoder(), [0, 1])], sparse_threshold=1),
    ):
        assert_same(step.fit_transform(cudf.read(table)), step.fit_transform(table))
    numbers = cudf.read(table[["whole"]])
    assert type(c.KMeans(2).fit(numbers).predict(numbers)) is card.xp.ndarray


def test_weights_other_libraries_and_functions_in_a_column_transformer():
    table = mixed()[["whole", "double", "word"]]
    for key in (["double"], lambda X: X.columns[X.isna().any()][:1]):
        parts = [
            ("ours", c.MaxAbsScaler(), key),
            ("theirs", sklearn.preprocessing.MinMaxScaler(), ["whole"]),
            ("framed", sklearn.preprocessing.FunctionTransformer(np.negative), ["whole"]),
        ]
        step = c.ColumnTransformer(parts, transformer_weights={"ours": 2}, remainder="passthrough")
        assert_same(step.fit_transform(cudf.read(table)), step.fit_transform(table))


def test_a_column_transformer_that_drops_all_keeps_the_rows():
    step = c.make_column_transformer(("drop", ["word"]))
    assert step.fit_transform(cudf.read(mixed())).shape == (48, 0)


def test_errors_name_the_column():
    with pytest.raises(ValueError, match="column 'word' holds text"):
        c.StandardScaler().fit(cudf.read(mixed()))
    fitted = c.OrdinalEncoder().fit(mixed()[["word"]].dropna().head(1))
    with pytest.raises(ValueError, match=r"\['élm', nan\] in column 'word'"):
        fitted.transform(cudf.read(mixed()[["word"]]))


@pytest.mark.parametrize("cause", ["cpu", "spill", "stream"])
def test_pandas_reads_a_frame_that_cannot_be_read_in_place(card, monkeypatch, cause):
    monkeypatch.setitem(cudf.options, "spill", cause == "spill")
    monkeypatch.setattr(cudf.Series, "to_pylibcudf", lambda _: pytest.fail("read a buffer"))
    step, stream = STEPS["scaler"], card.xp.cuda.Stream(null=cause != "stream")
    with c.config_context(backend="cpu" if cause == "cpu" else "auto"), stream:
        result = clone(step).fit_transform(cudf.from_pandas(mixed()))
    assert_same(result, clone(step).fit_transform(mixed()))


@pytest.mark.parametrize("name", [name for name in OTHER_CALLS if name != "duplicate_groups"])
def test_other_calls(rng, name):
    table, y = table_for(PUBLIC[0], rng)
    assert_same(OTHER_CALLS[name](cudf.read(table), cudf.read(y)), OTHER_CALLS[name](table, y))


@pytest.mark.parametrize("name", ["describe", "missing_cells", "near_duplicates", "class_balance"])
def test_results_that_are_tables(name):
    table = pd.DataFrame({"a": [1.0, 1, 2, None]})
    assert_same(getattr(c, name)(cudf.read(table)), getattr(c, name)(table))


def test_long_integers_beside_nulls_and_y_in_its_own_library():
    table = pd.DataFrame({"id": pd.array([2**60, 2**60 + 1, None, 2**60])})
    X, y = c.drop_duplicates(cudf.read(table), y=pd.Series([0, 1, 2, 3]))
    pd.testing.assert_frame_equal(X.held, table[:3])
    assert type(y) is pd.Series
    assert type(c.drop_missing(table, y=cudf.read(table)["id"])[1]) is cudf.Series


def test_tables_from_fitted_state_need_no_cudf(rng):
    table, _ = table_for(PUBLIC[0], rng)
    for read in (
        lambda X: c.ReservoirSampler(9, 0).fit(X).partial_fit(X).sample_,
        lambda X: c.AutoPreprocessor().fit(X).explain(),
    ):
        pd.testing.assert_frame_equal(read(cudf.read(table)), read(table))


def test_set_output_wins(card):
    table, scaler = cudf.read(pd.DataFrame({"a": [1.0, 2]}, [5, 7])), c.MaxAbsScaler()
    result = scaler.set_output(transform="pandas").fit_transform(table)
    assert result.to_dict() == {"a": {5: 0.5, 7: 1}}
    assert scaler.set_output(transform="cupy").transform(table).tolist() == [[0.5], [1]]
    assert traffic(card, prepared().set_output(transform="cupy").fit_transform) == 0
