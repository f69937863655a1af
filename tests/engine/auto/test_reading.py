"""Cells as people write them reach the model as their values, and the rest never in silence."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cuprep import AutoPreprocessor
from tests.engine.containers import LIBRARIES, frame, values_of

ROWS = np.arange(24)
KILOS = [f"{x} kg" for x in range(50, 90)]
CLOCK = [f"{hour:02}:30" for hour in range(24)]
DAYS = [f"2020-01-{day:02}" for day in range(1, 29)]
PERCENTS = [f"{x}%" for x in range(1, 40)]
DAY_FIRST = [f"{day:02}/01/2020" for day in range(1, 29)]
MONTHS = pd.date_range("2022-01-01", periods=24, freq="MS")
QUARTERS = pd.date_range("2018-01-01", periods=24, freq="QS")
WEEKS = pd.date_range("2020-11-02", periods=24, freq="7D")
MOMENTS = pd.date_range("2018-03-13 07:05", periods=24, freq="1501min")


def fitted(cells, library="pandas", name="x", **options):
    return AutoPreprocessor(**options).fit(frame(library, {name: cells}))


def features(auto, cells, library="pandas"):
    return values_of(auto.transform(frame(library, {"x": cells})))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("cells", "later", "usual"),
    [
        *[(KILOS, x, "88 kg") for x in ("88", "88 kgs", 88, 88.0, "88KG", " 88 kilos", "~88 kg")],
        *[(CLOCK, x, "20:30") for x in ("8:30 PM", "8:30pm", "8:30 p.m.", "20:30:00")],
        (CLOCK, datetime.time(20, 30), "20:30"),
        (CLOCK, "12:30 AM", "00:30"),
        *[(DAYS, x, "2020-01-25") for x in (20200125, "20200125", 20200125.0, 43855, "43855")],
        *[(DAYS, x, "2020-01-25") for x in ("25 Jan 2020", datetime.date(2020, 1, 25))],
        *[(PERCENTS, x, "20%") for x in (20, "20", 0.2, "0.2", "20 percent")],
        (PERCENTS, 45, "45%"),
        (list(range(1, 40)), "20%", 20),
        ([x / 100 for x in range(1, 40)], "20%", 0.2),
        (list(range(18, 90)), "90+", 90),
        ([f"{x}K" for x in range(100, 900, 25)], "1.5M", "1500K"),
        ([f"{x}K" for x in range(100, 900, 25)], 250_000, "250K"),
        ([f"${x}" for x in range(100, 9000, 125)], "$1.2k", "$1200"),
        ([f"{x} kg" if x % 2 else f"{x}00 g" for x in range(1, 30)], "2 lb", "0.90718474 kg"),
        ([datetime.timedelta(hours=x) for x in range(30)], "02:00:00", datetime.timedelta(hours=2)),
        ([x % 2 * 1000 for x in range(30)], "1,000.0", 1000),
        (["0%", "100%"] * 10, "100 %", "100%"),
    ],
    ids=lambda x: ascii(x[0] if isinstance(x, list) else x),
)
def test_another_way_to_write_a_cell_gives_the_same_features(library, cells, later, usual):
    auto = fitted(cells, library)
    auto.set_params(errors="raise")
    assert_allclose(features(auto, [later], library), features(auto, [usual], library), atol=1e-9)


@pytest.mark.parametrize(
    ("cells", "later"),
    [
        (DAY_FIRST, "01/25/2020"),
        (DAYS, 1_579_910_400_000),
        (DAYS, 12345),
        (DAYS, "03/04/2020"),
        (KILOS, "88 lb"),
        (KILOS, 88_000),
        (CLOCK, 830),
        (list(range(100, 140)), "812 mi"),
        (list(range(100, 140)), datetime.date(2020, 1, 1)),
        ([f"{x / 10}%" for x in range(1, 500, 7)], 0.3),
        ([f"{x}K" for x in range(100, 900, 25)], "250"),
        (["yes", "no"] * 9, "maybe"),
        ([0, 1] * 9, 2),
    ],
    ids=lambda x: ascii(x[0] if isinstance(x, list) else x),
)
def test_an_unreadable_cell_is_missing_and_named(cells, later):
    auto = fitted(cells)
    with pytest.warns(UserWarning, match=rf"column 'x' has unreadable.* 2 of 2 \(such as '{later}"):
        found = features(auto, [later, None, later])
    assert_allclose(found, found[[1, 1, 1]])
    assert_allclose(features(auto.set_params(errors="missing"), [later] * 20), found[[1] * 20])
    with pytest.raises(ValueError, match=rf"column 'x'.*{later}.*errors="):
        features(auto.set_params(errors="raise"), [later])


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_feed_that_changes_its_format_is_refused(library, rng):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=500), "D")
    miles = rng.integers(100, 3000, 500).tolist()
    X = {"day": list(days.strftime("%Y-%m-%d")), "distance": miles}
    auto = AutoPreprocessor().fit(frame(library, X))
    changes = {
        "day": [int(day.timestamp() * 1000) for day in days],
        "distance": [f"{x} mi" for x in miles],
    }
    for name, cells in changes.items():
        with pytest.raises(ValueError, match=f"column '{name}'.* 500 of 500"):
            auto.transform(frame(library, X | {name: cells}))


def test_most_of_ten_cells_or_more_must_be_unreadable_to_raise():
    auto = fitted(KILOS)
    for cells in (["lost"] * 9, ["lost", "70 kg"] * 10):
        with pytest.warns(UserWarning, match="unreadable"):
            features(auto, cells)
    with pytest.raises(ValueError, match="10 of 10"):
        features(auto, ["lost"] * 10 + [None] * 30)


def test_cells_that_fit_saw_are_no_news():
    auto = fitted([*KILOS, *["unknown"] * 30])
    assert features(auto, ["unknown"] * 12 + KILOS[:8])[:, 1].tolist() == [1] * 12 + [0] * 8
    with pytest.warns(UserWarning, match=r"1 of 2 \(such as 'lost'\)"):
        features(auto, ["unknown", "lost"])
    with pytest.raises(ValueError, match="'unknown'"):
        fitted([*KILOS, "unknown"], errors="raise")


@pytest.mark.parametrize("errors", ["auto", "raise"])
@pytest.mark.parametrize("labels", ["ab", "abcdef"])
def test_many_unseen_labels_warn_and_never_raise(errors, labels):
    auto = fitted([f"town {x}" for x in labels * 50], errors=errors)
    features(auto, ["town a"] * 99 + ["Nice"])
    with pytest.warns(UserWarning, match=r"'x' has far more unseen labels.*40 of 50.*'Nice'"):
        features(auto, ["town a"] * 10 + ["Nice"] * 40)


def test_a_long_tail_of_labels_predicts_unseen_ones(rng):
    shops = [f"shop {x}" for x in rng.zipf(1.3, 4000)]
    auto = fitted(shops[:2000])
    assert len(set(shops[2000:]) - set(shops[:2000])) > 100
    assert len(features(auto, shops[2000:])) == 2000


@given(st.lists(st.sampled_from([*PERCENTS[:3], "20", "0.2", "7", "500", "x", None]), min_size=1))
def test_a_rows_values_never_depend_on_its_batch(cells):
    auto = fitted(PERCENTS, errors="missing")
    assert_allclose(features(auto, cells), [features(auto, [cell])[0] for cell in cells])


def _assert_follows(cells, truth, kind, name="x", library="pandas"):
    X, auto = frame(library, {name: list(cells)}), AutoPreprocessor()
    result, truth = values_of(auto.fit_transform(X)), np.array(truth, float)
    assert auto.kinds_ == {name: kind}
    is_known = ~np.isnan(truth)
    assert np.corrcoef(result[is_known, 0], truth[is_known])[0, 1] == pytest.approx(1, abs=1e-12)
    assert_allclose(values_of(auto.transform(X)), result, atol=1e-12)


def _serials(days):
    return [str((x - pd.Timestamp("1899-12-30")).days) for x in days]


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    ("cells", "times"),
    [
        *[(MONTHS.strftime(x), MONTHS) for x in ("%Y-%m", "%Y %b", "%B %Y", "%m/%Y", "%b-%y")],
        (MONTHS.strftime("%YM%m"), MONTHS),
        *[
            ([form.format(x.year, x.quarter) for x in QUARTERS], QUARTERS)
            for form in ("{}Q{}", "{} Q{}", "{}-q{}", "Q{1} {0}")
        ],
        (WEEKS.strftime("%G-W%V"), WEEKS),
        ([*WEEKS[:18].strftime("%Y-%m-%d"), *_serials(WEEKS[18:])], WEEKS),
        ([*WEEKS[:2].strftime("%Y-%m-%d"), *_serials(WEEKS[2:])], WEEKS),
        ([*WEEKS[:12].strftime("%Y-%m-%d"), *WEEKS[12:].strftime("%Y%m%d")], WEEKS),
        (MOMENTS.strftime("%I:%M %p %d %B %Y"), MOMENTS),
        ((WEEKS - pd.DateOffset(years=33)).strftime("%y/%m/%d"), WEEKS - pd.DateOffset(years=33)),
    ],
    ids=lambda x: str(x[-1])[:20],
)
def test_dates_in_other_forms_are_dates(library, cells, times):
    _assert_follows(cells, [x.timestamp() for x in times], "date", library=library)


def test_a_spreadsheets_dates_and_day_numbers_as_objects():
    cells = [*WEEKS[:18].to_pydatetime(), *map(int, _serials(WEEKS[18:]))]
    _assert_follows(cells, ROWS, "date")


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    ("cells", "truth"),
    [
        ([f"{(i + 11) % 12 + 1}:10 {'ap'[i // 12]}.m." for i in ROWS], ROWS),
        ([f"{18 + i}:15" for i in ROWS], ROWS),
        ([f"{48 + i}:30" if i < 12 else f"1:{i - 12:02}:30" for i in ROWS], ROWS),
        ([f"{x}K" if x < 1000 else f"{x / 1000}M" for x in 100 + 60 * ROWS], ROWS),
        ([f"{x}" if x < 1000 else f"{x / 1000}k" for x in 100 + 250 * ROWS], ROWS),
        ([*(f"{50 + i}kg" for i in ROWS[1:]), "unknown"], [*ROWS[1:], None]),
        ([f"{12 + i}.0 {['oz', 'ounce', 'OZ.', 'oz. Silo Can'][i % 4]}" for i in ROWS], ROWS),
        (["12.0 oz", "12.0 ounce", "16.0 oz", "19.2 ounce"] * 6, [12, 12, 16, 19.2] * 6),
        ([f"{x} g" if x < 1000 else f"{x / 1000} kg" for x in 100 + 100 * ROWS], ROWS),
        ([f"{x // 12}'{x % 12}\"" for x in 55 + ROWS], ROWS),
        ([f"{x // 60}h {x % 60:02}m" if x > 59 else f"{x} min" for x in 7 * ROWS], ROWS),
        ([f"{x},5 m2" for x in 40 + ROWS], ROWS),
        ([*(str(x) for x in range(18, 90)), "90+"], range(18, 91)),
        (["<1", *(str(x) for x in range(2, 30))], range(1, 30)),
        ([*(str(x) for x in range(1, 30)), "6 months"], [*range(1, 30), None]),
        ([f"{x}%" if x % 3 else str(x) for x in 5 + ROWS], ROWS),
        ([f"Day {i}" for i in ROWS], ROWS),
        (
            [str(i) if i % 2 else "refused" for i in range(60)],
            np.where(np.arange(60) % 2, np.arange(60), np.nan),
        ),
    ],
    ids=lambda x: ascii(x[-1]),
)
def test_amounts_in_other_forms_are_numbers(library, cells, truth):
    _assert_follows(cells, list(truth), "number", library=library)


@pytest.mark.parametrize(
    "name",
    ["lines_of_code", "temperature", "nTokens", "uv_index", "orders_per_id", "distance", "x"],
)
@pytest.mark.parametrize("values", [ROWS, np.arange(1, 101), ROWS**2 + 7])
def test_distinct_whole_numbers_are_measurements(backend, name, values):
    _assert_follows(values.tolist(), values, "number", name)


@pytest.mark.parametrize("name", ["id", "rownames", "Unnamed: 0", "patient", "No.", "row_index"])
def test_row_numbers_go_by_their_name(name):
    X = pd.DataFrame({name: ROWS + 1, "year": ROWS + 1990})
    assert list(AutoPreprocessor().fit_transform(X)) == ["year"]


def test_only_exact_relations_go(backend, rng):
    before = rng.normal(size=24)
    X = pd.DataFrame({"n": ROWS, "year": 1990 + ROWS, "before": before})
    X["after"], X["doubled"] = before + 0.014 * rng.normal(size=24), 2 * before
    assert X.before.corr(X.after) > 0.9998
    assert list(AutoPreprocessor().fit_transform(X)) == ["n", "year", "before", "after"]


def test_measurements_in_a_form_that_is_not_read_are_kept_as_text():
    assert fitted([f"{100 + i}/{60 + i % 7}" for i in ROWS]).kinds_ == {"x": "text"}


def test_few_values_and_codes_stay_labels():
    for cells in (["1", "2", "3+"] * 8, ["7a", "6m", "8a"] * 8, ["1990-", "2001", "1985-"] * 8):
        assert fitted(cells).kinds_ == {"x": "category"}
    assert fitted(["< 20 yrs", "> 20 yrs"] * 8).kinds_ == {"x": "boolean"}


@pytest.mark.parametrize("name", ["rownames", "Unnamed: 0", "index"])
def test_a_saved_index_of_years_is_kept(name):
    assert fitted((1990 + ROWS).tolist(), name=name).kinds_ == {name: "number"}


@pytest.mark.parametrize("n_sentinels", [1, 100, 600])
@pytest.mark.parametrize(
    ("ordinary", "sentinel"),
    [
        (list(pd.date_range("2020-01-01", periods=300).strftime("%Y-%m-%d")), "9999-12-31"),
        (np.linspace(150, 190, 300).tolist(), 1e9),
        (np.linspace(150, 190, 300).tolist(), -9999.0),
    ],
)
def test_a_sentinel_does_not_flatten_the_other_values(backend, ordinary, sentinel, n_sentinels):
    cells = ordinary + [sentinel] * n_sentinels
    scores = features(fitted(cells), cells)[:, 0]
    assert scores[:300].std() > 0.9
    assert (np.diff(scores[:300]) > 0).all()
    assert 4 < abs(scores[-1]) < 8


def test_scores_are_bounded_and_stay_in_order(backend):
    auto = AutoPreprocessor().fit(backend.put(np.array([[0.0]] * 198 + [[100], [150]])))
    later = np.array([[-1e6], [-800], [0], [10], [100], [150], [800], [1e6]])
    scores = backend.get(auto.transform(backend.put(later)))
    assert np.abs(scores).max() < 8
    assert (np.diff(scores[:, 0]) > 0).all()


@pytest.mark.parametrize("library", LIBRARIES)
def test_lists_in_cells_are_not_lost(library, rng):
    vectors = rng.normal(size=(24, 2))
    tags = [["red", "big"] if i % 2 else ["blue"] for i in ROWS]
    X = frame(library, {"v": vectors.tolist(), "tags": tags})
    auto = AutoPreprocessor().fit(X)
    result, names = values_of(auto.transform(X)), auto.get_feature_names_out().tolist()
    assert_allclose(result[:, :2], (vectors - vectors.mean(axis=0)) / vectors.std(axis=0))
    assert result[:, names.index("tags_has_red")].tolist() == (ROWS % 2).tolist()


def test_dirty_beers_give_the_features_of_clean_ones(shared_data):
    dirty, clean = (
        pd.read_csv(shared_data / "dirty" / "beers" / f"{name}.csv", usecols=["ounces", "abv"])
        for name in ("dirty", "clean")
    )
    found, expected = (AutoPreprocessor().fit_transform(X) for X in (dirty, clean))
    assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_boosting_libraries_take_the_names(library):
    towns = ["Salem, OR", "Salem OR", "Salem_OR", 'a "b": [c]', "{d}", "<50K", "e\tf"]
    X = pd.DataFrame({"town": towns * 6, "pay [$]": np.arange(42) / 7})
    result = AutoPreprocessor().fit_transform(X)
    assert len(set(result)) == 8
    module = pytest.importorskip(library)
    model = module.LGBMRegressor(verbose=-1) if library == "lightgbm" else module.XGBRegressor()
    assert (
        len(model.set_params(n_estimators=1, n_jobs=1).fit(result, np.arange(42)).predict(result))
        == 42
    )


@pytest.mark.parametrize(
    ("cells", "later"),
    [
        (pd.to_timedelta(ROWS + 1, "D"), [5]),
        ([f"{i}:15" for i in range(18, 42)], ["0:30:15"]),
        (DAYS, ["20-01-25"]),
        (MONTHS, ["22-03-25"]),
    ],
    ids=["duration", "minutes or hours", "short year", "short year after typed dates"],
)
def test_a_cell_whose_unit_or_order_is_in_doubt_is_unreadable(cells, later):
    with pytest.warns(UserWarning, match="column 'x'"):
        fitted(cells).transform(pd.DataFrame({"x": later}))


@pytest.mark.parametrize(
    "form", ["%Y%m%dT%H%M%SZ", "%Y%m%d_%H%M%S", "%F-%H.%M.%S", "%F_%H-%M-%S", "%Y%m%d-%H%M"]
)
def test_timestamps_as_in_the_names_of_files(form):
    found, expected = (pd.DataFrame({"x": x}) for x in (MOMENTS.strftime(form), MOMENTS))
    assert_allclose(*(AutoPreprocessor().fit_transform(X) for X in (found, expected)), atol=1e-9)


@pytest.mark.parametrize(
    "write", [lambda x: f"PT{x // 60}M{x % 60}S", "Rs.{}".format, "Rp{}".format]
)
def test_more_amounts_that_look_like_codes(write):
    found, expected = (pd.DataFrame({"x": list(map(f, 100 + 7 * ROWS))}) for f in (write, int))
    assert_allclose(*(AutoPreprocessor().fit_transform(X) for X in (found, expected)), atol=1e-9)


def test_a_word_that_ends_in_a_fraction_is_no_identifier():
    assert fitted([f"N40.{x}" for x in range(100, 200)]).kinds_ == {"x": "text"}
