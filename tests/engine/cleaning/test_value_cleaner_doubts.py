"""Text that reads two ways is settled by its column, or refused with the argument that would."""

from datetime import date, datetime

import pandas as pd
import pytest

from cuprep import ValueCleaner
from tests.engine.cleaning.test_value_cleaner import clean, later
from tests.engine.containers import LIBRARIES

each_library = pytest.mark.parametrize("library", LIBRARIES)


@each_library
@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["12%", "15", "14%"], [0.12, 0.15, 0.14]),
        (["12%", "0.15", "14%"], [0.12, 0.15, 0.14]),
        (["12%", "15", "0.13", "14%", "0", "11%"], [0.12, 0.15, 0.13, 0.14, 0, 0.11]),
        (["12", "15%", "14"], [12, 15, 14]),
        (["0.12", "15%", "0.14"], [0.12, 0.15, 0.14]),
        (["0.05", "0.09%", "0.07"], [0.05, 0.09, 0.07]),
        (["$5", "10%"], ["$5", "10%"]),
    ],
)
def test_percentages_and_bare_numbers_end_on_one_scale(library, typed, expected):
    assert clean(typed, library) == later(typed, typed, library) == expected


@each_library
def test_a_percent_sign_that_comes_or_goes_after_fit(library):
    percents = ["1%", "12%", "39%"]
    assert later(percents, ["20"], library) == later(percents, [20], library) == [0.2]
    assert later(percents, [0.2], library) == [0.2]
    assert later(["1", "39"], ["20%"], library) == later([1, 39], ["20%"], library) == [20]
    assert later([0.1, 0.39], ["20%"], library) == [0.2]


@pytest.mark.parametrize("typed", [["0.2%", "50%", "0.3"], ["12 %", "1234.5"]])
def test_a_bare_number_that_fits_both_scales_or_neither_is_refused(typed):
    with pytest.raises(ValueError, match=f"'x' mixes percentages.*'{typed[-1]}'.*replace"):
        clean(typed)
    assert clean(typed, errors="missing")[-1] is None


def test_a_replaced_number_is_no_percentage():
    assert clean(["12%", "-999", "15"], replace={"x": {-999: None}}) == [0.12, None, 0.15]


def test_the_stray_percent_signs_of_beers(shared_data):
    dirty, tidy = (
        pd.read_csv(shared_data / "dirty" / "beers" / f"{name}.csv", usecols=["abv"])
        for name in ("dirty", "clean")
    )
    pd.testing.assert_frame_equal(ValueCleaner().fit_transform(dirty), tidy)


@each_library
@pytest.mark.parametrize(
    "form", ["23/08/{}", "23.08.{}", "23-08-{}", "23/08/{} 00:00", "23-Aug-{}"]
)
def test_a_year_that_may_come_first(library, form):
    typed = [form.format(day) for day in range(27, 31)]
    with pytest.raises(ValueError, match=r"'x' holds .*yearfirst=True.*dayfirst=True"):
        clean(typed, library)
    assert clean(typed, library, yearfirst=True) == [datetime(2023, 8, x) for x in range(27, 31)]
    assert clean(typed, library, dayfirst=True)[0] == datetime(2027, 8, 23)


def test_a_year_comes_last_where_that_keeps_the_dates_together():
    assert clean(["13/08/23", "28/08/23"]) == [datetime(2023, 8, 13), datetime(2023, 8, 28)]


@each_library
@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("date_of_birth", [1954, 1961, 1987]),
        ("DOB", [1935, 2005]),
        ("hired", [1954, 1961, 1987]),
        ("hired", [1954, 1961]),
        ("x", [1954, 1987, 2005, 2020]),
        ("x", list(range(1925, 1995, 5))),
        ("x", [1999, date.today().year + 5]),
        ("maturity_date", [2054, 2061]),
    ],
)
def test_two_digits_of_a_year_lie_in_the_likely_century(library, name, years):
    for form in ("23/08/{:02}", "23 Aug {:02}"):
        typed = [form.format(year % 100) for year in years]
        assert [x.year for x in clean(typed, library, name, dayfirst=True)] == years


def test_birthdays_need_no_argument():
    typed = ["23/08/54", "14/02/61", "30/11/87"]
    assert [x.year for x in clean(typed, name="date_of_birth")] == [1954, 1961, 1987]


def test_short_years_after_a_fit_on_full_ones():
    assert later(["1940-01-01", "1990-01-01"], ["23/08/54"]) == [datetime(1954, 8, 23)]


@each_library
@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("sort_code", ["20-11-45", "30-10-12"]),
        ("Part No", ["20/11/45", "30/10/12"]),
        ("x", ["1990-", "2001", "1985-"]),
        ("x", ["(1990)", "2001"]),
    ],
)
def test_codes_and_open_years_stay_text(library, name, typed):
    assert clean(typed, library, name) == typed


def test_a_time_may_come_before_its_date():
    assert clean(["07:05 AM 13 March 2018", "19:05, 2018-03-13"]) == [
        datetime(2018, 3, 13, 7, 5),
        datetime(2018, 3, 13, 19, 5),
    ]


@pytest.mark.parametrize("years", [[25, 31, 87], [24, 25, 22, 90, 87, 95, 31]])
def test_nobody_is_born_far_over_a_century_ago(years):
    X = pd.DataFrame({"date_of_birth": [f"{x % 9 + 13}/08/{x}" for x in years]})
    found = ValueCleaner().fit_transform(X)["date_of_birth"].dt.year
    assert found.tolist() == [1900 + x for x in years]


@pytest.mark.parametrize(
    "typed",
    [[f"{y}/{m:02}/{day}" for y in range(19, 24) for m in range(1, 13)] for day in ("01", "15")]
    + [[f"{y}/12/31" for y in range(15, 25)]],
)
def test_a_run_of_periods_may_have_its_year_first(typed):
    with pytest.raises(ValueError, match="yearfirst"):
        ValueCleaner().fit(pd.DataFrame({"day": typed}))


@pytest.mark.parametrize("as_text", [True, False])
def test_a_short_year_after_iso_dates_is_not_guessed(as_text):
    days = pd.date_range("2020", periods=30)
    X, new = pd.DataFrame({"x": days.strftime("%F") if as_text else days}), {"x": ["20-01-25"]}
    with pytest.raises(ValueError, match="20-01-25"):
        ValueCleaner().fit(X).transform(pd.DataFrame(new))
    found = ValueCleaner(yearfirst=True).fit(X).transform(pd.DataFrame(new))
    assert found["x"][0] == datetime(2020, 1, 25)


@pytest.mark.parametrize("name", ["bank_sort", "account"])
def test_more_names_of_sort_codes(name):
    X = pd.DataFrame({name: ["20-11-45", "30-10-12"]})
    assert ValueCleaner().fit_transform(X).equals(X)
