"""Real but uncommon column types, and values at the ends of their type's range."""

import tracemalloc
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import ColumnTransformer

import cuprep
from tests.engine.containers import LIBRARIES, cells, col, frame, library_of
from tests.engine.public_names import each_name

TOP = 2**63 - 1


@pytest.mark.parametrize("step", [1, -1])
def test_a_huge_integer_anywhere_leaves_small_ones_exact(backend, step):
    X = col([TOP, 1, 2, 3, 5, 8, 13, 200], np.int64)[::step]
    scaled = cuprep.StandardScaler().fit([[1], [3]]).transform(X)
    assert_allclose(scaled, X - 2.0)
    found, expected = (cuprep.LocalOutlierFactor(2).fit(rows) for rows in (X, X.astype(float)))
    assert_allclose(found.negative_outlier_factor_, expected.negative_outlier_factor_)


@pytest.mark.parametrize("minority", [[2**62, 0, 1, 2], [0, TOP, TOP, TOP]])
def test_smote_keeps_integers_in_range(backend, minority):
    X, y = col(minority + [7] * 200, np.int64), [1] * 4 + [0] * 200
    new = cuprep.SMOTE(k_neighbors=1, random_state=0).fit_resample(X, y)[0][204:, 0]
    assert new.min() >= 0
    assert set(minority[1:]) <= set(new.tolist())


def polars_series(values, name, *units):
    polars = pytest.importorskip("polars")
    return polars.Series(values).cast(getattr(polars, name)(*units))


NEAR = [1_700_000_000_000_000_000 + i for i in (2, 1, 2)]
NOMINAL = {
    "arrow timestamps": lambda: pa.array(NEAR, pa.timestamp("ns")),
    "arrow times": lambda: pa.array([2, 1, 2], pa.time64("ns")),
    "arrow dictionary": lambda: pa.array([10, 2, 10]).dictionary_encode(),
    "arrow views": lambda: pa.array(["b", "a", "b"], pa.string_view()),
    "arrow decimals": lambda: pa.array([Decimal(x) for x in NEAR]),
    "polars timestamps": lambda: polars_series(NEAR, "Datetime", "ns"),
    "polars durations": lambda: polars_series(NEAR, "Duration", "ns"),
    "polars 128-bit": lambda: polars_series(NEAR, "Int128"),
    "pandas decimals": lambda: pd.Series([Decimal(x) for x in NEAR]),
    "UUIDs": lambda: [uuid.UUID(int=x) for x in NEAR],
    "tuples": lambda: pd.Series([(2, 0), (1, 0), (2, 0)]),
    "long integers": lambda: [2**70 + x for x in (2, 1, 2)],
    "long doubles": lambda: np.array([2, 1, 2], np.longdouble),
}


@pytest.mark.parametrize("kind", NOMINAL)
def test_labels_of_any_type_stay_apart(backend, kind):
    assert cuprep.contingency_table(NOMINAL[kind](), [0, 1, 0]).counts.tolist() == [[0, 1], [2, 0]]


def test_series_with_different_indexes_are_not_paired():
    a = pd.Series([1, 1, 2])
    with pytest.raises(ValueError, match="different indexes"):
        cuprep.contingency_table(a, a[::-1])


@pytest.mark.parametrize("output", ["pandas", "polars"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_set_output_leaves_other_columns_as_they_are(library, output):
    pytest.importorskip(output)
    table = frame(library, {"a": [1.0, 3.0], "id": [2**60 + 1, 2**60 + 2], "note": ["x", "y"]})
    result = cuprep.StandardScaler(columns=["a"]).set_output(transform=output).fit_transform(table)
    assert library_of(result) == output
    assert [cells(result[name]) for name in ("a", "id")] == [[-1, 1], [2**60 + 1, 2**60 + 2]]
    assert np.asarray(result["a"]).dtype == np.float64


def test_a_nullable_column_goes_through_a_column_transformer():
    table = pd.DataFrame({"a": pd.array([1, None, 3], dtype="Int64")})
    result = ColumnTransformer([("scale", cuprep.StandardScaler(), ["a"])]).fit_transform(table)
    assert_array_equal(result, col([-1, np.nan, 1]))


def test_an_empty_column_of_dates_is_not_numeric():
    table = pd.DataFrame({"a": [1.0, 3.0], "when": pd.to_datetime([None, None])})
    assert cuprep.StandardScaler(columns="numeric").fit_transform(table)["when"].dtype.kind == "M"


def test_smote_takes_arrow_columns_that_cannot_be_null():
    table = pa.table({"a": [0.0, 1, 5, 6, 7]}, pa.schema([pa.field("a", pa.float64(), False)]))
    assert cuprep.SMOTE(k_neighbors=1).fit_resample(table, [1, 1, 0, 0, 0])[0].num_rows == 6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_parallel_rows_are_copies_for_the_cosine(backend, rng, dtype):
    others, direction = rng.uniform(size=(10, 3)), [0.3, 0.7, 0.11]
    scores = [
        cuprep.LocalOutlierFactor(3, metric="cosine")
        .fit(np.vstack([np.outer(lengths, direction), others]).astype(dtype))
        .negative_outlier_factor_
        for lengths in (rng.uniform(1, 9, 40), np.ones(40))
    ]
    assert_allclose(*scores, rtol=1e-4)


def test_rare_flags_with_many_gaps(backend, rng):
    X = (rng.random((400, 30)) < 0.05) * 0.3 + 0.1
    X[rng.random(X.shape) < 0.8] = np.nan
    assert_allclose(cuprep.covariance(X), pd.DataFrame(X).cov(), atol=1e-15)


def test_scoring_wide_rows_builds_no_square_matrix(rng):
    X = rng.normal(size=(20, 6000))
    pca = cuprep.PCA(3).fit(X)
    pca.score(X[:1])
    tracemalloc.start()
    pca.score(X[:1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_inverse_pca_restores_labels_and_minds_their_order(rng):
    labels = pd.MultiIndex.from_product([["a", "b"], [1, 2]])
    pca = cuprep.PCA(2)
    scores = pca.fit_transform(pd.DataFrame(rng.normal(size=(9, 4)), columns=labels))
    pd.testing.assert_index_equal(pca.inverse_transform(scores).columns, labels)
    with pytest.raises(ValueError, match="order"):
        pca.inverse_transform(scores[["pca1", "pca0"]])


def test_an_arrow_table_from_pandas_goes_back_to_pandas():
    table = pa.table(pd.DataFrame({"n": pd.array([1, 2, 4], "Int64"), "kind": list("abc")}))
    scaled = cuprep.MaxAbsScaler(columns="numeric").fit_transform(table)
    assert scaled.to_pandas()["n"].tolist() == [0.25, 0.5, 1]


@each_name()
@pytest.mark.parametrize("dtypes", [[">f8"] * 4, [">f4", ">i4", "<f8", ">f8"]])
def test_a_big_endian_frame_gives_the_same(rng, entry, dtypes):
    X, y = entry.data(rng)
    swapped = {name: x.astype(dtype) for name, x, dtype in zip("abcd", X.T, dtypes, strict=True)}
    native = {name: x.astype(x.dtype.newbyteorder("=")) for name, x in swapped.items()}
    given = pd.DataFrame(swapped, index=np.arange(60, dtype=">i8"))
    before = given.dtypes.tolist()
    found = entry.run(given, y.astype(">i8"))
    assert_array_equal(np.asarray(found), np.asarray(entry.run(pd.DataFrame(native), y)))
    assert given.dtypes.tolist() == before


@each_name(lambda entry: entry.takes_text)
@pytest.mark.parametrize("odd", ["\udce9", "\0"])
def test_any_character_is_a_character(rng, entry, odd):
    X, y = entry.data(rng)

    def result(letter):
        texts = pd.Series([f"word{letter}{'xyz'[i % 3]}" for i in range(60)], dtype=object)
        found = np.asarray(entry.run(pd.DataFrame(X[:, :3], columns=[*"abc"]).assign(d=texts), y))
        return [x.replace(letter, "~") if isinstance(x, str) else x for x in found.ravel().tolist()]

    np.testing.assert_equal(result(odd), result("~"))


def test_a_lone_surrogate_reaches_results_and_pages(tmp_path):
    X = pd.DataFrame({"word": pd.Series(["caf\udce9", "tea"] * 5, dtype=object), "n": range(10)})
    encoder = cuprep.OrdinalEncoder()
    assert encoder.inverse_transform(encoder.fit_transform(X))["word"][0] == "caf\udce9"
    assert cuprep.class_balance(X["word"])["label"][0] == "caf\udce9"
    assert cuprep.integrate([X, X.assign(word="milk")]).table["word"][0] == "caf\udce9"
    cuprep.report(X).save(tmp_path / "page.html")
    assert "caf\\udce9" in (tmp_path / "page.html").read_text()
    with pytest.raises(ValueError, match="column 'word'"):
        cuprep.integrate([frame("polars", {"word": ["milk"]}), X])


@pytest.mark.parametrize(
    "step",
    [
        cuprep.StandardScaler(columns=[0]),
        cuprep.OrdinalEncoder(columns=[0]),
        cuprep.OneHotEncoder(columns=[0], sparse_output=False),
        cuprep.KBinsDiscretizer(2, columns=[0], encode="onehot-dense"),
    ],
    ids=lambda step: type(step).__name__,
)
def test_large_integers_pass_through_an_array_whole(backend, step):
    X = np.array([[0, 2**53 + 1], [1, 7]])
    assert step.fit_transform(backend.put(X))[:, -1].tolist() == [2**53 + 1, 7]


def test_a_sparse_result_refuses_to_round_what_passes_through(backend):
    X = backend.put(np.array([[0, 2**53 + 1], [1, 7]]))
    with pytest.raises(ValueError, match=r"column 1 passes through.*round"):
        cuprep.OneHotEncoder(columns=[0]).fit_transform(X)
