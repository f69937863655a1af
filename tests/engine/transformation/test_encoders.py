"""What OneHotEncoder and OrdinalEncoder share: which values are the same category."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.utils import estimator_checks

import cuprep
from cuprep import ConceptHierarchy, OneHotEncoder, OrdinalEncoder
from tests.engine.containers import LIBRARIES, cells, col, frame, library_of, names_of, values_of
from tests.engine.contracts.test_pickles import globals_in
from tests.reference import categories as reference

nan = np.nan
COLOURS = ["red", None, "blue"]
SIZES = ["high", "low", None, "medium"]
ORDER = ["low", "medium", "large", "high"]
ESTIMATORS = [
    OneHotEncoder(handle_unknown="ignore"),
    OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    ConceptHierarchy({0: [([0.5], [0, 1])]}),
]


def codes_of(X, **options):
    return values_of(
        OrdinalEncoder(encoded_missing_value=-1, **options).fit_transform(X)
    ).T.tolist()


def arrow_dictionary(values, order):
    indices = pa.array([None if x is None else order.index(x) for x in values], "int8")
    return pa.DictionaryArray.from_arrays(indices, order, ordered=True)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(backend, estimator):
    results = estimator_checks.check_estimator(estimator, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("estimator", ESTIMATORS[:3], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_column_names_and_set_output(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_none_and_nan_are_one_category(backend):
    X = col(["red", None, "blue", nan, pd.NA, pd.NaT], object)
    assert codes_of(X) == [[1, -1, 0, -1, -1, -1]]
    assert OneHotEncoder().fit(X).get_feature_names_out().tolist() == [
        "x0_blue",
        "x0_red",
        "x0_nan",
    ]


TEXT = {
    **{name: lambda values, name=name: frame(name, {"c": values}) for name in LIBRARIES},
    "object": lambda values: pd.DataFrame({"c": values}, dtype=object),
    "string": lambda values: pd.DataFrame({"c": values}, dtype="string"),
    "category": lambda values: pd.DataFrame({"c": values}, dtype="category"),
    "polars categorical": lambda values: pl.DataFrame({"c": values}, {"c": pl.Categorical}),
    "arrow dictionary": lambda values: pa.table({"c": pa.array(values).dictionary_encode()}),
    "arrow chunks": lambda values: pa.table(
        {"c": pa.chunked_array([values[:1], [], values[1:]], pa.string())}
    ),
}


@pytest.mark.parametrize("kind", TEXT)
def test_text_in_any_container_and_then_in_any_other(backend, kind):
    X = TEXT[kind](COLOURS)
    assert codes_of(X) == [[1, -1, 0]]
    encoder = OneHotEncoder().fit(X)
    for make in TEXT.values():
        found = encoder.transform(make([None, "red"]))
        assert found.toarray().tolist() == [[0, 0, 1], [0, 1, 0]]
    assert encoder.transform(TEXT[kind]([None])).toarray().tolist() == [[0, 0, 1]]


@pytest.mark.parametrize("kind", TEXT)
def test_a_label_that_comes_late(kind):
    assert codes_of(TEXT[kind](["b", None] * 2500 + ["a"])) == [[1, -1] * 2500 + [0]]


def test_zoned_times_are_plain_and_match_between_libraries():
    X = pd.DataFrame({"t": pd.to_datetime(["2024-06-01", "2024-01-01"]).tz_localize("Asia/Tokyo")})
    encoder = OrdinalEncoder().fit(X)
    assert b"pandas" not in pickle.dumps(encoder)
    for Q in (X, pl.from_pandas(X)):
        assert cells(encoder.transform(Q)["t"]) == [1, 0]


@pytest.mark.parametrize("dtype", ["U", "S"])
def test_long_arrays_of_fixed_width_text(rng, dtype):
    X = rng.choice(["a", "", "ab", "b"], (5000, 2)).astype(dtype)
    encoder = OrdinalEncoder().fit(X)
    assert_array_equal(encoder.transform(X)[:, 1], np.unique(X[:, 1], return_inverse=True)[1])
    assert_array_equal(encoder.inverse_transform(encoder.transform(X)), X, strict=True)


def test_zeros_and_nans_of_either_sign(backend):
    encoder = OneHotEncoder().fit(backend.put(col([0.0, -0.0, nan, -nan])))
    assert_array_equal(encoder.categories_[0], [0, nan])


@pytest.mark.parametrize("library", LIBRARIES)
def test_large_integers_stay_exact(backend, library):
    ids = [2**53, 2**53 + 1, 2**53]
    D = frame(library, {"id": ids, "w": [0.5] * 3})
    assert codes_of(D)[0] == [0, 1, 0]
    encoder = OneHotEncoder().fit(D)
    assert encoder.inverse_transform(encoder.transform(D))[:, 0].tolist() == ids
    encoder = OrdinalEncoder().fit(D)
    assert cells(encoder.inverse_transform(encoder.transform(D))["id"]) == ids


def test_large_integers_beside_floats_in_a_list():
    assert codes_of([[2**53 + 1, 0.5], [2**53, 0.5]])[0] == [1, 0]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("make", [bool, datetime.timedelta, Decimal])
def test_other_types_with_gaps_come_back(library, make):
    X = frame(library, {"c": [make(1), None, make(0)]})
    encoder = OrdinalEncoder().fit(X)
    first, gap, last = cells(encoder.inverse_transform(encoder.transform(X))["c"])
    assert (first, pd.isna(gap), last) == (make(1), True, make(0))
    assert isinstance(first, make)


def test_an_enum_passes_through():
    X = pl.DataFrame({"size": SIZES, "n": range(4)}, {"size": pl.Enum(ORDER), "n": pl.Int8})
    assert OrdinalEncoder(columns="numeric").fit_transform(X)["size"].dtype == pl.Enum(ORDER)


def test_large_integers_with_gaps(backend):
    ids = [2**62 + 1, None, 2**62]
    for D in (pl.DataFrame({"id": ids}), pd.DataFrame({"id": ids}, dtype="Int64")):
        encoder = OrdinalEncoder().fit(D)
        assert encoder.categories_[0][:2].tolist() == [2**62, 2**62 + 1]
        back = cells(encoder.inverse_transform(encoder.transform(D))["id"])
        assert (back[0], pd.isna(back[1]), back[2]) == (ids[0], True, ids[2])


@pytest.mark.parametrize("dtype", ["i1", "u8", "f4", "?", object])
def test_the_type_of_number_may_change(dtype):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    encoder.fit(col([-1, 1, 256, 2**53 + 1], "i8"))
    assert encoder.transform(col([1, 0], dtype)).tolist() == [[1], [-1]]
    assert encoder.transform(col([2**53, 1.5])).tolist() == [[-1], [-1]]
    assert encoder.transform(col([2**64 - 1], "u8")).tolist() == [[-1]]
    assert encoder.transform([["1"]]).tolist() == [[-1]]


@pytest.mark.parametrize("kind", [datetime.date, datetime.datetime])
@pytest.mark.parametrize("fitted_on", LIBRARIES)
def test_dates_match_between_libraries(fitted_on, kind):
    days = [kind(2024, 3, 1), None, kind(2020, 1, 1)]
    encoder = OrdinalEncoder(encoded_missing_value=-1).fit(frame(fitted_on, {"day": days}))
    for library in LIBRARIES:
        codes = encoder.transform(frame(library, {"day": days}))
        assert cells(codes["day"]) == [1, -1, 0]
        back = cells(encoder.inverse_transform(codes)["day"])
        assert (pd.Timestamp(back[0]), pd.isna(back[1])) == (pd.Timestamp(days[0]), True)


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"size": pd.Categorical(SIZES, ORDER, ordered=True)}),
        pd.DataFrame({"size": pd.Categorical([1, 9, None, 4], [9, 4, 2, 1], ordered=True)}),
        pl.DataFrame({"size": SIZES}, {"size": pl.Enum(ORDER)}),
        pa.table({"size": arrow_dictionary(SIZES, ORDER)}),
        pa.table({"size": arrow_dictionary(SIZES, ORDER)}).to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=library_of,
)
def test_an_ordered_type_keeps_its_order(backend, X):
    assert codes_of(X) == [[2, 0, -1, 1]]


def test_given_categories(backend):
    assert codes_of(col(SIZES, object), categories=[[*ORDER, None]]) == [[3, 0, -1, 1]]
    assert codes_of(col([0.1, 3], "f4"), categories=[[3, 0.1]]) == [[1, 0]]
    assert codes_of(col([1, 44], "u1"), categories=[[300, 1.5, 44, 1]]) == [[3, 2]]


def test_categories_follow_the_order_of_columns_as_given():
    X = pd.DataFrame({"a": ["x", "y"], "n": [5, 6], "b": ["p", "q"]})
    options = {"columns": ["b", "a"], "categories": [["p", "q"], ["y", "x"]]}
    assert codes_of(X, **options) == [[1, 0], [5, 6], [0, 1]]


@pytest.mark.parametrize("make", [OneHotEncoder, OrdinalEncoder])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categories": [["oak"]]}, "Shape mismatch"),
        ({"categories": [["oak"], [1]]}, r"unknown categories \['elm'\] in column 'kind' during"),
        ({"categories": [["oak", "oak"], [1]]}, "column 'kind' contain duplicate"),
        ({"categories": [[None, "oak"], [1]]}, "should be the last"),
        ({"categories": ["oak", [1]]}, "a list of values for column 'kind'"),
        ({"min_frequency": 1.5}, "min_frequency must be"),
        ({"dtype": str}, "dtype must be"),
        ({"columns": ["age"]}, "no such column"),
    ],
)
def test_a_failed_fit_says_why_and_changes_nothing(make, options, message):
    encoder = make().fit([[7]]).set_params(**options)
    before = pickle.dumps(encoder)
    with pytest.raises(ValueError, match=message):
        encoder.fit(pd.DataFrame({"kind": ["oak", "elm"], "n": [1, 1]}))
    assert pickle.dumps(encoder) == before


@pytest.mark.parametrize("make", [OneHotEncoder, OrdinalEncoder])
def test_bad_cells_name_their_column(backend, make):
    with pytest.raises(ValueError, match="column 2 has infinite values"):
        make(columns=[2]).fit(backend.put(np.array([[0, 0, -np.inf], [0, 0, 1]])))
    with pytest.raises(TypeError, match="column 'tags' holds a value that cannot be a category"):
        make().fit(pd.DataFrame({"tags": [["a"], ["b"]]}))
    with pytest.raises(ValueError, match=r"unknown categories \[3.0, nan\] in column 0"):
        make().fit(col([1, 2])).transform(backend.put(col([1, 3, nan])))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("make", [OneHotEncoder, OrdinalEncoder])
def test_pickles_are_plain(backend, make, library):
    X = frame(library, {"c": COLOURS, "n": [1, 2, 2]})
    saved = pickle.dumps(make(min_frequency=2).fit(X))
    foreign = {found for found in globals_in(saved) if not found[0].startswith("numpy")}
    assert foreign == {("cuprep", "_new")}
    assert pickle.loads(saved).transform(X).shape[0] == 3


@pytest.mark.parametrize("library", LIBRARIES)
def test_other_columns_pass_through_in_place(backend, library):
    X = frame(library, {"id": [2**62 + 1, 1, 2], "c": COLOURS, "note": ["a", "b", None]})
    if library == "pandas":
        X.index = [7, 7, 3]
    for encoder, names in [
        (OrdinalEncoder(columns=["c"]), ["c"]),
        (OneHotEncoder(columns=["c"], sparse_output=False), ["c_blue", "c_red", "c_nan"]),
    ]:
        out = encoder.fit_transform(X)
        assert names_of(out) == ["id", *names, "note"] == encoder.get_feature_names_out().tolist()
        assert out["id"].equals(X["id"])
        assert encoder.inverse_transform(out).equals(X)
        assert library_of(encoder.set_output(transform="polars").transform(X)) == "polars"


def test_threads_change_nothing(rng):
    X = pd.DataFrame(rng.choice(["a", "b", None], (20_000, 3)))
    with cuprep.config_context(n_threads=1):
        expected = codes_of(X)
    with cuprep.config_context(n_threads=3):
        assert codes_of(X) == expected


@given(
    st.one_of(
        st.lists(st.none() | values, min_size=1, max_size=12)
        for values in (st.text("ab é", max_size=2), st.integers(-(2**63), 2**63 - 1))
    ),
    st.sampled_from(["polars", "pyarrow"]),
)
def test_any_column_in_any_row_order(backend, column, library):
    X, backwards = frame(library, {"c": column}), frame(library, {"c": column[::-1]})
    assert codes_of(X) == [reference.ordinal(column, -1)]
    encoder = OneHotEncoder(sparse_output=False).fit(backwards)
    out = encoder.transform(X)
    assert values_of(out).tolist() == reference.one_hot(column)
    assert cells(encoder.inverse_transform(out)["c"]) == column
