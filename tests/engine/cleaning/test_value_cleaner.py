import pickle
from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils import estimator_checks

from cuprep import ValueCleaner
from tests.engine.containers import LIBRARIES, cells, col, frame, library_of

pd = pytest.importorskip("pandas")

MARCH_4 = datetime(2020, 3, 4)


@pytest.fixture(params=LIBRARIES)
def library(request):
    return request.param


def listed(column):
    return [None if pd.isna(cell) else cell for cell in cells(column)]


def clean(values, library="pandas", name="x", **options):
    return listed(ValueCleaner(**options).fit_transform(frame(library, {name: values}))[name])


def later(fitted, values, library="pandas", **options):
    cleaner = ValueCleaner(**options).fit(frame(library, {"x": fitted}))
    return listed(cleaner.transform(frame(library, {"x": values}))["x"])


CLEANED = [
    ([" New\xa0 York\t", "New York", "NEW YORK", None], ["New York"] * 3 + [None]),
    (["Cafe\u0301", "\ufeffCafé"], ["Café"] * 2),
    (["PARIS", "paris", "paris", "Paris"], ["paris"] * 4),
    (["PARIS", "paris", "Paris"], ["Paris"] * 3),
    (["yes", "Yes", "yes", "no", "no", "NO", "NA"], ["yes"] * 3 + ["no"] * 3 + [None]),
    (["red", "", " ? ", "n/a", "N/A", "nan", "null", "NULL", "NA"], ["red"] + [None] * 8),
    (["?", ""], [None, None]),
    (["MALE", "FEMALE", "NA"], ["MALE", "FEMALE", None]),
    (["TRUE", "FALSE", "NA"], ["TRUE", "FALSE", None]),
    (["04-03-20", "25-12-99"], [MARCH_4, datetime(1999, 12, 25)]),
    (["1", "None", "-", "Null", "2"], [1, None, None, None, 2]),
    (["1,234.5", "1,234", "12,34,567", "1'000", "2 000"], [1234.5, 1234, 1234567, 1000, 2000]),
    (["1.234,5", "1.234", "1\u202f000,25", ",5"], [1234.5, 1234, 1000.25, 0.5]),
    (["7.25-", "\uff11\uff12\uff0e\uff15"], [-7.25, 12.5]),
    (["1.5", "2,5"], [1.5, 2.5]),
    (["0.125", "1.250"], [0.125, 1.25]),
    (["12 %", "0.7%", "\u22125%"], [0.12, 0.007, -0.05]),
    (["$1,200.50", "($30)", "-$2", "$ (4)", "5"], [1200.5, -30, -2, -4, 5]),
    (["1e5", "2.5E-3", "+4", "1e-300", "-inf"], [1e5, 0.0025, 4, 1e-300, -np.inf]),
    (["1.10", "2.50", "3.25"], [1.1, 2.5, 3.25]),
    (
        ["2020-03-04", "4 March 2020", "MAR 4, 2020", "04-mar-20", "Wed, 4th Mar 2020"],
        [MARCH_4] * 5,
    ),
    (["04/03/2020", "13.3.20", "-", None], [MARCH_4, datetime(2020, 3, 13), None, None]),
    (["3/4/2020", "3/13/69"], [MARCH_4, datetime(1969, 3, 13)]),
    (
        ["2020-03-04 12:05 AM", "2020-03-04T13:00:01.25", "4. März 2020 12pm"],
        [
            MARCH_4.replace(minute=5),
            datetime(2020, 3, 4, 13, 0, 1, 250000),
            MARCH_4.replace(hour=12),
        ],
    ),
    (
        ["2020-03-04T05:30+05:30", "2020-03-04 00:00:00Z", "March 3, 2020 7:00 PM EST"],
        [MARCH_4.replace(tzinfo=UTC)] * 3,
    ),
    (["20200304", "20200305"], [20200304, 20200305]),
]


@pytest.mark.parametrize(("typed", "expected"), CLEANED, ids=lambda x: ascii(x[0]))
def test_cleans(library, typed, expected):
    assert clean(typed, library) == expected
    assert clean(typed[::-1], library) == expected[::-1]


@pytest.mark.parametrize(("typed", "expected"), CLEANED, ids=lambda x: ascii(x[0]))
def test_a_row_alone_gets_the_same_result(library, typed, expected):
    cleaner = pickle.loads(pickle.dumps(ValueCleaner().fit(frame(library, {"x": typed}))))
    alone = [listed(cleaner.transform(frame(library, {"x": [x]}))["x"])[0] for x in typed]
    assert alone == expected


@pytest.mark.parametrize(
    "typed",
    [
        ["mW", "MW", "MW", "mWh", "MWh", "Mbps", "MBps"],
        ["aB3x9", "Ab3X9", "ab3x9", "ab3x9"],
        [*(f"Name {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"), "NAME A"],
        ["Maße", "Masse", "Masse"],
        ["Null", "Smith", "Nan"],
        ["NA", "US", "DE"],
        ["None", "Mild", "-"],
        ["02134", "90210"],
        ["+14155552671", "+442071838750"],
        ["415-555-2671", "415.555.2672"],
        ["1.9", "1.10", "1.11"],
        ["1.2.10", "3.10.12"],
        ["192.168.100.200", "10.100.200.250"],
        ["12345678901234567890", "1"],
        ["9007199254740993", "1"],
        ["0.12345678901234567890123", "1"],
        ["1e999", "1"],
        ["MARCH1", "SEPT2", "DEC1"],
        ["March", "May"],
        ["1E5", "2B7"],
        ["1E5", "123", "456"],
        ["(1)", "(2)"],
        ["2", "2-", "3"],
        ["$5", "€5"],
        ["1,2,3", "4"],
        ["2021-02-29", "2021-02-28"],
        ["2020-03-04 00:00:00.123456789"],
        ["a\0", "1\0"],
    ],
    ids=lambda x: ascii(x[0]),
)
def test_leaves_alone(library, typed):
    cleaner = ValueCleaner()
    assert listed(cleaner.fit_transform(frame(library, {"x": typed}))["x"]) == typed
    assert cleaner.types_ == {"x": "text"}
    assert [change["change"] for change in cleaner.changes_] == ["case kept"] * ("mW" in typed)


def test_names_of_columns_protect_codes():
    assert clean(["90210", "10001"], name="Zip code") == ["90210", "10001"]
    assert clean(["abcd", "ABCD", "abcd"], name="userID") == ["abcd", "ABCD", "abcd"]
    assert clean(["NULL", "SMITH"], name="last_name") == ["NULL", "SMITH"]


@pytest.mark.parametrize(
    ("typed", "options", "message"),
    [
        (["1,234", "5"], {}, "'x' holds '1,234'.*pass decimal="),
        (["1.234"], {}, "'x' holds '1.234'.*pass decimal="),
        (["20-01-02", "21-12-25"], {}, "'x' holds '20-01-02', whose year may come first"),
        (["03/04/2020"], {}, "'x' holds '03/04/2020'.*pass dayfirst="),
        (["03/04/2020", "13/04/2020", "04/13/2020"], {}, "disagree on dayfirst"),
        (["03/04/2020", "04/13/2020"], {"dayfirst": True}, "contradicts dayfirst=True"),
        (["2020-03-04 10:00Z", "2020-03-04 10:00"], {}, "'x' mixes.*time zone"),
        (["1", "one"], {"types": {"x": "number"}}, "'x' is fitted for numbers.*'one'"),
        ([1, 2], {"types": {"x": "date"}}, "no text to read"),
        (["a"], {"replace": {"y": {}}}, "replace names 'y'"),
        (["a"], {"replace": {"x": "b"}}, "replace must be"),
        ([1.0], {"replace": {"x": {np.nan: 0}}}, "use an imputer"),
        (["a"], {"errors": "ignore"}, "errors must be"),
    ],
)
def test_refusals_leave_it_unfitted(typed, options, message):
    cleaner = ValueCleaner(**options)
    with pytest.raises(ValueError, match=message):
        cleaner.fit(pd.DataFrame({"x": typed}))
    assert not hasattr(cleaner, "n_features_in_")


def test_arguments_settle_it():
    assert clean(["1,234"], decimal=",") == [1.234]
    assert clean(["1,234"], decimal={"x": "."}) == [1234]
    assert (
        clean(["04/03/2020"], dayfirst=True) == clean(["03/04/2020"], dayfirst=False) == [MARCH_4]
    )
    assert clean(["04-03-20"], dayfirst=True) == [MARCH_4]
    assert clean([" 1,234"], types={"x": "text"}) == ["1,234"]
    assert clean([" 1"], types={"x": "other"}) == [" 1"]
    assert clean(["007", "x"], types={"x": "number"}, errors="missing") == [7, None]


def test_the_fit_holds(library):
    assert later(["1,5"], ["1,234"], library) == [1.234]
    assert later(["13/03/2020"], ["04/03/2020"], library) == [MARCH_4]
    assert later(["Paris"], ["PARIS", "PARIS", "ROME", "12"], library)[1:] == [
        "Paris",
        "ROME",
        "12",
    ]
    assert later(["NA", "US"], ["NA"], library) == ["NA"]
    assert later([1.5], ["2.5", "?"], library) == [2.5, None]
    assert later(["1"], ["2.5"], library) == [2.5]


@pytest.mark.parametrize(
    ("fitted", "cell"),
    [
        ("1.5", "abc"),
        ("1.5", "1,5"),
        ("1", "1,234"),
        ("1", "007"),
        ("$1", "€1"),
        ("13/03/2020", "03/13/2020"),
        ("2020-03-04", "2020-03-04 10:00Z"),
        ("2020-03-04", 5),
    ],
)
def test_a_cell_that_breaks_the_type(library, fitted, cell):
    with pytest.raises(ValueError, match=f"column 'x'.*'{cell}'"):
        later([fitted], [cell], library)
    assert later([fitted], [cell], library, errors="missing") == [None]


@pytest.mark.parametrize(
    ("typed", "replace", "expected"),
    [
        (["M", " F", "unknown"], {"M": "F", "F": "M", "unknown": None}, ["F", "M", None]),
        (["NA", "Europe"], {"NA": "NA"}, ["NA", "Europe"]),
        (["1", "two", "-999,0"], {"two": 2, -999: None}, [1, 2, None]),
        ([1, -999, 3], {-999: None}, [1, None, 3]),
        ([2**60 + 1, 0], {0: 1}, [2**60 + 1, 1]),
        ([1.5, None, 9.0], {9: 0}, [1.5, None, 0]),
        ([1, 2], {1: "low", 2: "high"}, ["low", "high"]),
        ([MARCH_4, datetime(1900, 1, 1)], {date(1900, 1, 1): None}, [MARCH_4, None]),
        (
            [MARCH_4.replace(tzinfo=UTC), datetime(1970, 1, 1, tzinfo=UTC)],
            {datetime(1970, 1, 1, tzinfo=UTC): None},
            [MARCH_4.replace(tzinfo=UTC), None],
        ),
    ],
)
def test_replace(library, typed, replace, expected):
    assert clean(typed, library, replace={"x": replace}) == expected
    assert later(typed, typed, library, replace={"x": replace}) == expected


def test_mixed_objects():
    assert clean([1.234, "2,5", 3, None, "?"]) == [1.234, 2.5, 3, None, None]
    assert clean([date(2020, 3, 4), "4 Mar 2020"]) == [MARCH_4] * 2
    assert list(map(repr, clean([1, True, " a"]))) == ["1", "True", "'a'"]
    assert clean([2**60 + 1, "2"]) == [2**60 + 1, "2"]


def test_frames_keep_their_index_labels_and_types():
    X = pd.DataFrame(
        {
            0: pd.Categorical(["low ", "high", "low"], ["low", "low ", "high"], ordered=True),
            1: pd.Categorical([" red", "red", "?"]),
            2: pd.array([" a", None, "b"], "string"),
            3: ["1", "2", "3"],
            4: pd.Categorical([1, 2, 1]),
            5: pd.Series([" a", "b", "c"], dtype=object),
        }
    ).set_axis([7, 7, 2])
    before, cleaner = X.copy(), ValueCleaner()
    out = cleaner.fit_transform(X)
    pd.testing.assert_frame_equal(X, before)
    assert out.index.tolist() == [7, 7, 2]
    assert list(map(str, out.dtypes)) == [
        "category",
        "category",
        "string",
        "int64",
        "category",
        "object",
    ]
    assert out[0].cat.categories.tolist() == ["low", "high"]
    assert list(cleaner.types_.values()) == ["text", "text", "text", "number", "other", "text"]


def test_changes_and_types(library):
    columns = {"a": ["Rome", " Rome", "ROME", "?"], "b": ["1", "2", "2", "-"], "c": [MARCH_4] * 4}
    cleaner = ValueCleaner()
    assert library_of(cleaner.fit_transform(frame(library, columns))) == library
    assert cleaner.types_ == {"a": "text", "b": "number", "c": "date"}
    assert [tuple(change.values()) for change in cleaner.changes_] == [
        ("a", "missing", 1, [("?", None)]),
        ("a", "spacing", 1, [(" Rome", "Rome")]),
        ("a", "case", 1, [("ROME", "Rome")]),
        ("b", "missing", 1, [("-", None)]),
        ("b", "number", 3, [("1", 1), ("2", 2)]),
    ]


def test_many_distinct_values_leave_a_small_fit(rng):
    values = rng.integers(-(10**8), 10**8, 20_000) / 100
    cleaner = ValueCleaner()
    out = cleaner.fit_transform(col([f"{x:,.2f}" for x in values], object))
    np.testing.assert_array_equal(out[:, 0], values)
    assert len(pickle.dumps(cleaner)) < 2000


def test_integer_arrays_stay_on_their_device(backend):
    X, cleaner = backend.put(np.int64([[1, 9], [2, 9]])), ValueCleaner({1: {9: 0}})
    out = cleaner.fit_transform(X)
    assert (type(out), backend.get(out).tolist()) == (type(X), [[1, 0], [2, 0]])
    assert cleaner.changes_ == [
        {"column": 1, "change": "replaced", "count": 2, "examples": [(9, 0)]}
    ]


def test_numeric_arrays_stay_on_their_device(backend):
    X = np.float32([[1, -999], [0.1, 4]])
    out = ValueCleaner({0: {0.1: 2}, 1: {-999: None}}).fit_transform(backend.put(X))
    assert (type(out), out.dtype) == (type(backend.put(X)), np.float32)
    np.testing.assert_array_equal(backend.get(out), [[1, np.nan], [2, 4]])
    np.testing.assert_array_equal(backend.get(ValueCleaner().fit_transform(out))[1], [2, 4])


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False), min_size=1)
)
def test_floats_are_read_exactly(values):
    assert clean([f"{x:.18e}" for x in values], decimal=".") == values
    assert clean([f"{x:.16e}".replace(".", ",") for x in values], decimal=",") == values


@given(st.lists(st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1)), min_size=1))
def test_times_are_read_exactly(times):
    for form in ("%d/%m/%Y %H:%M:%S.%f", "%A, %B %d, %Y %I:%M:%S.%f %p"):
        assert clean([time.strftime(form) for time in times], dayfirst=True) == times


@given(st.lists(st.text("aAbB \t\xa0e\u0301?"), min_size=1))
def test_cleaning_twice_changes_nothing_more(texts):
    once = clean(texts)
    assert later(texts, once) == once


def test_check_estimator(backend):
    results = estimator_checks.check_estimator(ValueCleaner(), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_adult(shared_data):
    out = ValueCleaner().fit_transform(pd.read_csv(shared_data / "adult.data.gz", header=None))
    assert (len(out.dropna()), out.duplicated().sum()) == (30_162, 24)


def test_penguins_typed_carelessly(shared_data):
    tidy = pd.read_csv(shared_data / "penguins.csv")
    typed = tidy.map(lambda x: "N/A" if pd.isna(x) else f" {x}\xa0".replace(".", ","))
    typed.iloc[::5] = typed.iloc[::5].map(str.swapcase)
    pd.testing.assert_frame_equal(ValueCleaner().fit_transform(typed), tidy)


def test_long_columns_of_distinct_cells(library, rng):
    amounts = (rng.permutation(20_000) * 1001 / 100).tolist()
    times = (np.datetime64("2001-01-01", "s") + rng.permutation(20_000) * 9973).tolist()
    names = [f"Zoë {i}" for i in range(20_000)]
    typed = {
        "amount": [None, "n/a", *(f"{x:,.2f}\xa0€" for x in amounts)],
        "time": ["?", None, *(f"{time:%d %b %Y %H:%M:%S}" for time in times)],
        "name": ["", None, *(f" {name}" for name in names)],
        "zero": ["\0", "a\0b", *names],
    }
    cleaner = ValueCleaner()
    out = cleaner.fit_transform(frame(library, typed))
    for name, expected in {"amount": amounts, "time": times, "name": names}.items():
        assert listed(out[name]) == [None, None, *expected]
    assert listed(out["zero"]) == typed["zero"]
    assert [change["count"] for change in cleaner.changes_] == [1, 20_000] * 3
    assert cleaner.changes_[1]["examples"][1] == ("10.01\xa0€", 10.01)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_categories_stay_categories(library):
    pl = pytest.importorskip("polars")
    typed = [" low", "high", "low", "?"]
    order = pl.Enum(["low", " low", "high", "?"])
    X = pl.DataFrame({"a": typed, "b": typed}, {"a": pl.Categorical, "b": order})
    out = ValueCleaner().fit_transform(X if library == "polars" else X.to_arrow())
    assert cells(out["a"]) == cells(out["b"]) == ["low", "high", "low", None]
    assert all(dtype != pl.String for dtype in pl.DataFrame(out).dtypes)


def test_a_chosen_output():
    X = pd.DataFrame({"n": ["1,5", "?"], "t": ["2020-03-04 00:00Z", None]})
    out = ValueCleaner().set_output(transform="polars").fit_transform(X)
    assert out.rows() == [(1.5, MARCH_4.replace(tzinfo=UTC)), (None, None)]


def test_names_the_cell_that_keeps_a_column_text():
    with pytest.warns(UserWarning, match="'x' stays text, because '5O' is no number"):
        cleaner = ValueCleaner().fit(pd.DataFrame({"x": ["1", "2", "3", "4", "5O"]}))
    assert cleaner.changes_ == [
        {"column": "x", "change": "kept as text", "count": 1, "examples": [("5O", "5O")]}
    ]


@pytest.mark.parametrize("empty", [[np.nan], [None], ["n/a"]])
def test_a_column_that_is_empty_in_fit_takes_anything(library, empty):
    assert clean(empty, library) == [None]
    assert later(empty, [" a", "?"], library) == ["a", None]
    assert later(empty, [1.5], library) == [1.5]
    assert later(empty, ["2020-03-04"], library, types={"x": "date"}) == [MARCH_4]
    assert later(empty, ["1,5"], library, types={"x": "number"}) == [1.5]


def test_text_that_a_file_reader_converted(library):
    assert later(["A1", "12"], [12, 2**60 + 1], library) == ["12", str(2**60 + 1)]
    assert later(["A1", "12"], [7, None], library) == ["7", None]
    assert later(["A1"], [2**60 + 1, None], "polars") == [str(2**60 + 1), None]
    assert later(["A1", "12"], [12.0, None, 1.5], library) == ["12", None, "1.5"]
    assert later(["true", "false", "maybe"], [True, False], library) == ["true", "false"]
    assert later(["02134", "A"], [np.nan], library) == [None]
    assert later(["1", "-9"], [-9, 2], library, replace={"x": {"-9": None}}) == [None, 2]
    assert later(["a", "0"], [0], library, replace={"x": {"0": "zero"}}) == ["zero"]
    for padded in ("02134", "1.10", "+49301"):
        with pytest.raises(ValueError, match=r"'x' is fitted for text.*load it as text"):
            later([padded, "A"], [2134], library)


def test_dates_in_fit_and_text_later(library):
    zoned = MARCH_4.replace(tzinfo=UTC)
    assert later([MARCH_4], ["4 Mar 2020"], library) == [MARCH_4]
    assert later([zoned], ["2020-03-04T01:00+01:00"], library) == [zoned]
    assert later(["2020-03-04T00:00Z"], [zoned], library) == [zoned]
    with pytest.raises(ValueError, match="'x' is fitted for dates with a time zone"):
        later(["2020-03-04T00:00Z"], [MARCH_4], library)


def test_raw_penguins_in_other_case(shared_data):
    path, columns = shared_data / "penguins_raw.csv", ["studyName", "Island", "Sex"]
    typed = pd.read_csv(path, usecols=columns, keep_default_na=False)
    typed.iloc[::7] = typed.iloc[::7].map(str.lower)
    expected = pd.read_csv(path, usecols=columns)
    pd.testing.assert_frame_equal(ValueCleaner().fit_transform(typed), expected)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *[(cell, "a b") for cell in ("a b", " a b", "a b ", "a  b", "a\tb", "a\xa0b")],
        *[("null", None), ("", None), ("e\u0301", "é")],
    ],
    ids=ascii,
)
def test_one_untidy_cell_among_many_names(cell, expected):
    names = [f"Name {i}" for i in range(17_000)]
    assert clean([cell, *names], "polars") == [expected, *names]


def test_names_the_spellings_that_it_keeps_apart():
    cleaner = ValueCleaner().fit(pd.DataFrame({"x": ["S", "S", "s", "C"]}))
    assert cleaner.changes_ == [
        {"column": "x", "change": "case kept", "count": 3, "examples": [("S", "S"), ("s", "s")]}
    ]
