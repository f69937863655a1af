import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.feature_selection import VarianceThreshold
from sklearn.utils import estimator_checks

from cuprep import RedundancyFilter, config_context
from tests.engine.containers import LIBRARIES, cells, frame, library_of, names_of

pd = pytest.importorskip("pandas")


def dropped(backend, *columns, dtype=float, **arguments):
    X = np.column_stack(columns).astype(dtype)
    found = [RedundancyFilter(**arguments).fit(backend.put(x)).dropped_ for x in (X, X[::-1])]
    assert found[0] == found[1]
    return list(found[0])


def dropped_names(**columns):
    return list(RedundancyFilter().fit(pd.DataFrame(columns)).dropped_)


def with_gaps(values, rows):
    values = values.copy()
    values[rows] = np.nan
    return values


@pytest.fixture
def abc(rng):
    return rng.normal(size=(3, 400))


def test_constants(backend):
    assert dropped(backend, [1, 1, 1], [1, np.nan, 1], [np.nan] * 3, [0, 0, 1e-20]) == [0, 2]
    assert dropped_names(a=["x", "x"], b=["x", None], c=[2**62, 2**62 + 1]) == ["a"]
    assert dropped(backend, [1], [2]) == []


def test_the_later_of_two_numbers_beyond_the_threshold(backend, abc):
    a, b, c = abc
    near = 0.3 * b - a
    r = -np.corrcoef(a, near)[0, 1]
    assert dropped(backend, a, c, near, threshold=r - 1e-6) == [2]
    assert dropped(backend, a, c, near, threshold=r + 1e-6) == []
    assert dropped(backend, a, near, 3 * a + 1, threshold=1) == [2]


def test_a_dropped_column_causes_no_drop(backend, abc):
    a, b, _ = abc
    assert dropped(backend, a, a + 0.25 * b, a + 0.5 * b) == [1]
    assert dropped(backend, a, b, a + b, a + b + 0.01 * abc[2]) == [2]


def test_too_little_data(backend, rng, abc):
    assert dropped(backend, [1, 2, 3], [2, 4, 6], [5, 1, 4]) == []
    assert dropped(backend, *rng.normal(size=(200, 8))) == []
    a, b, _ = abc
    assert dropped(backend, with_gaps(a, slice(202, None)), with_gaps(b, slice(200))) == []
    assert dropped(backend, a, with_gaps(b, slice(2, None))) == []
    assert dropped_names(a=list("xxyy"), b=list("ppqq")) == []


@pytest.mark.parametrize("n_rows", [5, 6, 7, 8, 10, 20, 100])
def test_small_plain_tables(backend, rng, n_rows):
    a, x, y = np.arange(n_rows), *rng.normal(size=(2, n_rows))
    b = np.resize([5, 3, 8, 0, 9, 2, 7], n_rows)
    assert dropped(backend, a, 2 * a, 0 * a, b, a + b, a[::-1]) == [1, 2, 4, 5]
    assert dropped(backend, x, a, y, x + y, 2 * y) == [3, 4]
    assert dropped(backend, a, 2 * a + 0.01 * x) == dropped(backend, x, x + 0.001 * y) == [1]


@pytest.mark.parametrize("n_rows", [12, 20, 100])
def test_small_tables_of_categories(n_rows):
    for n_labels in (2, 3):
        code = np.arange(n_rows) % n_labels
        city, land = np.array(list("xyz"))[code], np.array(list("qpr"))[code]
        assert dropped_names(city=city, land=land, code=code + 1) == ["land", "code"]
        assert dropped_names(code=code, city=city, twice=2 * code)[0] == "city"
        assert dropped_names(city=city, price=np.array([20, 35, 90])[code]) == []


@pytest.mark.parametrize("n_rows", [5, 6, 8])
def test_flags_that_agree_in_a_few_rows_may_do_so_by_chance(n_rows):
    flags = np.arange(n_rows) % 2
    assert dropped_names(a=flags, b=flags) == []
    assert dropped_names(a=flags.astype(str), b=flags.astype(str)) == []


def test_five_rows_have_no_outliers_to_speak_of(backend):
    a, b = np.array([[1, 10, 11, 12, 25], [7, 40, 2, 9, 8]])
    assert dropped(backend, a, b, 2 * a, a + b) == [2, 3]


def test_other_categories_do_not_hide_twins_in_a_small_table():
    columns = {"a": "xyzxyz", "b": "pqpqpq", "c": "ppqppq", "d": "uvwuvw"}
    assert dropped_names(**{name: list(2 * text) for name, text in columns.items()}) == ["d"]


def test_a_count_is_a_number_unless_named_as_an_identifier(rng):
    rows = np.arange(100)
    trend = 2 * rows + rng.normal(0, 5, 100)
    assert dropped_names(x=rows, trend=trend) == ["trend"]
    assert dropped_names(row_id=rows, trend=trend) == dropped_names(trend=trend, UserId=rows) == []


@pytest.mark.parametrize("name", ["id", "rownames", "Unnamed: 0"])
def test_a_row_number_stands_only_for_another(backend, name):
    rows = np.arange(24)
    columns = {name: rows, "year": 2000 + rows, "row_no": rows + 1, "age": 30 + rows}
    assert dropped_names(**columns) == ["row_no", "age"]


def test_more_columns_than_rows(backend, rng):
    X = rng.normal(size=(300, 130))
    assert dropped(backend, *X, X[0] + X[110], -X[250]) == [300, 301]


def test_rare_flags(backend):
    rows = np.arange(2000)
    assert dropped(backend, rows == 5, rows == 5, rows == 6, (rows == 5) | (rows == 6)) == []
    assert dropped(backend, rows < 20, rows >= 20) == [1]


@pytest.mark.parametrize("n_rows", [1, 40, 360])
@pytest.mark.parametrize("sentinel", [-999, 1e9, 3e38])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_shared_outliers_and_sentinels(backend, abc, n_rows, sentinel, dtype):
    abc[:, :n_rows] = sentinel
    assert dropped(backend, *abc, abc[1], dtype=dtype) == [3]


def test_values_in_another_columns_gaps_are_kept(backend, abc):
    a, b, _ = abc
    assert dropped(backend, with_gaps(a, 0), a) == []
    assert dropped(backend, a, with_gaps(a, 0)) == [1]
    assert dropped(backend, with_gaps(a, 0), b, a + b) == []
    text = np.where(a > 0, "up", "down")
    assert dropped_names(a=np.where(a > 0, "up", None), b=text) == []


def test_row_numbers_beside_sorted_data(backend, rng):
    rows, values = np.arange(300), np.sort(rng.uniform(size=300))
    assert dropped(backend, rows, values) == dropped(backend, values, rows) == []
    assert dropped(backend, np.sort(rng.permutation(900)[:300]), values) == []
    assert dropped(backend, rows, rows + 1) == [1]


@pytest.mark.parametrize(("dtype", "offset"), [("f4", 0), ("f4", 1e3), ("f8", 0), ("f8", 1e9)])
def test_exact_combinations(backend, rng, abc, dtype, offset):
    a, b, c = (abc + offset).astype(dtype)
    total = a - 0.7 * b + 5
    assert dropped(backend, a, c, b, total, dtype=dtype) == [3]
    assert dropped(backend, a, c, b, total + 0.005 * rng.normal(size=400), dtype=dtype) == []
    total[7] += 0.02
    assert dropped(backend, a, c, b, total, dtype=dtype) == []


def test_coarse_float32_is_no_combination(backend, abc):
    assert dropped(backend, *(abc + 1e6), dtype="f4") == []


def test_combinations_with_gaps(backend, abc):
    a, b, c = map(with_gaps, abc, [slice(20), slice(10, 30), slice(25, None)])
    assert dropped(backend, c, a, b, a + b) == [3]


def test_a_small_memory_limit_changes_nothing(backend, abc):
    a, b = abc[0], with_gaps(abc[1], slice(9))
    X = pd.DataFrame({"a": a, "b": pd.array(b), "c": a + b, "d": -a, "e": (abc[2] * 9).astype(int)})
    with config_context(memory_limit=4000):
        assert list(RedundancyFilter().fit(X).dropped_) == ["c", "d"]


def test_large_integers(backend, rng):
    a, b = rng.integers(0, 100, (2, 200))
    assert dropped(backend, a + 2**62, b - 2**61, a + b, dtype="i8") == [2]


def test_each_one_hot_group_loses_its_last_column(backend, rng):
    groups = [np.eye(k)[rng.integers(0, k, 300)] for k in (4, 2, 3)]
    assert dropped(backend, *groups) == [3, 5, 8]


def test_categories_must_determine_each_other(backend, rng):
    codes = rng.permutation(np.arange(6000) % 2000)
    columns = codes, codes // 2, rng.permutation(codes), rng.permutation(2000)[codes]
    assert dropped(backend, *columns, categorical=range(4)) == [3]


def test_dates_are_categories(rng):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 50, 400), "D")
    later = days + pd.to_timedelta(rng.integers(0, 3, 400), "D")
    assert dropped_names(day=days, later=later, text=days.astype(str), end=days[0]) == [
        "text",
        "end",
    ]


def test_titanic(backend, shared_data):
    X = pd.read_csv(shared_data / "titanic.csv")
    X = X.assign(ticket=X.Ticket, cabin=X.Cabin, name=X.Name, sex=X.Sex.str[0])
    assert RedundancyFilter().fit(X.assign(family=X.SibSp + X.Parch + 1)).dropped_ == {
        "sex": "the same categories as column 'Sex'",
        "family": "a linear combination of column 'SibSp', column 'Parch'",
    }


def test_adults_years_of_education_are_a_code(shared_data):
    X = pd.read_csv(shared_data / "adult.data.gz", header=None)
    assert list(RedundancyFilter().fit(X).dropped_) == [4]
    assert list(RedundancyFilter(categorical=[4]).fit(X).dropped_) == [4]


@pytest.mark.parametrize("library", LIBRARIES)
def test_frames(backend, library, abc):
    text = ["up" if x > 0 else "down" for x in abc[1]]
    columns = {"a": abc[0].astype("f4"), "b": 2 * abc[0], "c": text, "d": text}
    X = frame(library, columns | {"e": np.arange(400) + 2**60})
    fitted = pickle.loads(pickle.dumps(RedundancyFilter().fit(X)))
    assert fitted.dropped_["b"] == "correlated with column 'a' (r = 1.000)"
    out = fitted.transform(X)
    assert library_of(out) == library
    assert names_of(out) == list(fitted.get_feature_names_out()) == ["a", "c", "e"]
    back = fitted.inverse_transform(out)
    assert [cells(back[name]) for name in "ace"] == [cells(X[name]) for name in "ace"]
    assert cells(back["b"]) == [0] * 400
    for chosen in ("pandas", "polars"):
        out = fitted.set_output(transform=chosen).transform(X)
        assert (library_of(out), cells(out["e"])) == (chosen, cells(X["e"]))
    assert fitted.set_output(transform="default").transform(X).shape == (400, 3)
    with pytest.warns(UserWarning, match="keeps no column"):
        assert RedundancyFilter().fit_transform(frame(library, {"a": [1, 1]})).shape[1] == 0


def test_pandas_index_types_and_repeated_labels():
    X = pd.DataFrame({0: pd.Categorical(["x", "y"]), 1: 5, 2: pd.array([1, None])}, index=[7, 7])
    X.columns = ["a", "a", "b"]
    fitted = RedundancyFilter().fit(X)
    assert fitted.dropped_ == {1: "constant"}
    pd.testing.assert_frame_equal(fitted.transform(X), X.iloc[:, [0, 2]])


def test_selects_as_scikit_learn_does(backend):
    X = np.array([[0, 2, 0, 3], [0, 1, 4, 3], [0, 1, 1, 3]], np.int16)
    ours, theirs = RedundancyFilter().fit(backend.put(X)), VarianceThreshold().fit(X)
    out, expected = ours.transform(backend.put(X)), theirs.transform(X)
    assert type(out) is type(backend.put(X))
    assert_array_equal(backend.get(out), expected, strict=True)
    back = backend.get(ours.inverse_transform(out))
    assert_array_equal(back, theirs.inverse_transform(expected), strict=True)
    assert_array_equal(ours.get_support(indices=True), theirs.get_support(indices=True))


def test_bad_input():
    with pytest.raises(ValueError, match="threshold must be"):
        RedundancyFilter(1.5).fit([[1], [2]])
    with pytest.raises(ValueError, match="column 'b' has infinite"):
        dropped_names(a=["x", "y"], b=[1, np.inf])


@given(st.integers(0, 999), st.integers(4, 60), st.integers(1, 30))
def test_exact_drops_keep_the_rank(seed, n_rows, n_columns):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 3, (n_rows, 6)) @ rng.integers(-1, 2, (6, n_columns))
    kept = X[:, RedundancyFilter(1).fit(X).get_support()]
    ranks = [np.linalg.matrix_rank(np.column_stack([x, np.ones(n_rows)])) for x in (X, kept)]
    assert ranks[0] == ranks[1]


@pytest.mark.filterwarnings("ignore:.*keeps no column:UserWarning")
def test_check_estimator():
    results = estimator_checks.check_estimator(RedundancyFilter(), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_many_strong_pairs_are_each_judged_without_their_outliers(rng):
    X = np.tile(rng.normal(size=(200, 90)), 2) + 0.01 * rng.normal(size=(200, 180))
    for j in range(0, 90, 3):
        X[:, j + 90] = rng.normal(size=200)
        X[j, [j, j + 90]] = 999
    assert list(RedundancyFilter().fit(X).dropped_) == [j for j in range(90, 180) if j % 3]
