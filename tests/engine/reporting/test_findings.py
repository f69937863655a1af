import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from cuprep import report
from cuprep.reporting.findings import examine
from tests.engine.reporting.messy import READERS, adult, messy


def by_label(found):
    return {column.label: column for column in found.columns.values()}


def strengths(found):
    labels, pairs = found.associations
    return {(labels[pair.left], labels[pair.right]): pair.value for pair in pairs}


def test_titanic_agrees_with_pandas(shared_data):
    X = pd.read_csv(shared_data / "titanic.csv")
    found = examine(X, "Survived")
    columns = by_label(found)
    assert found.missing == X.isna().sum().tolist()
    assert found.incomplete_rows == len(X) - len(X.dropna())
    assert found.classes == [(0, 549), (1, 342)]
    assert columns["Age"].figures == pytest.approx(
        X.Age.agg(list(columns["Age"].figures)).to_dict()
    )
    assert sum(count for *_, count in columns["Age"].bins) == 714
    assert columns["Embarked"].top == list(X.Embarked.value_counts().items())
    assert columns["PassengerId"].kind == "identifier"
    assert strengths(found)["Age", "Fare"] == pytest.approx(X.Age.corr(X.Fare))
    statistic = chi2_contingency(pd.crosstab(X.Survived, X.Sex), correction=False).statistic
    assert strengths(found)["Survived", "Sex"] == pytest.approx(np.sqrt((statistic - 1) / 890))


def test_adult_has_its_published_counts(shared_data):
    found = examine(adult(shared_data), "income")
    assert (found.n_rows - found.incomplete_rows, found.duplicates) == (30_162, 24)
    assert found.classes == [("<=50K", 24_720), (">50K", 7_841)]
    gains = adult(shared_data)["capital-gain"]
    low, q1, q3, high = gains[gains > 0].quantile([0.1, 0.25, 0.75, 0.9])
    fence = max(q3 + 1.5 * (q3 - q1), 2 * high - low)  # beyond Tukey's, and clear of the bulk
    assert by_label(found)["capital-gain"].outliers == (gains > fence).sum() == 166


def test_a_column_of_mostly_zeros_is_judged_by_its_other_values(backend):
    X = np.zeros((200, 1))
    X[:30, 0], X[30], X[31] = 100 + np.arange(30) % 12, 99_999, np.nan
    assert examine(backend.put(X), None).columns[0].outliers == 1
    page = report(backend.put(X))
    assert "judged by themselves: <code>0</code>" in page.html
    assert "OutlierRemover" not in page.code  # which would drop nothing


def test_a_strong_association_says_which_rows_it_rests_on():
    rows = np.arange(90)
    town = np.where(rows < 30, np.array(["Rome", "Oslo", "Milan"])[rows % 3], None)
    X = pd.DataFrame({"town": town, "land": np.where(rows % 3 == 1, "Norway", "Italy")})
    words = "goes almost perfectly with <code>town</code>, in the 30 rows that have both."
    assert f"{words}</li>" in report(X).html
    assert f"{words} It may give the target away" in report(X, "town").html


def test_a_lone_value_among_gaps_is_not_called_two():
    assert "two values" not in report(pd.DataFrame({"flag": ["set", None] * 6})).html


@pytest.mark.parametrize("library", READERS)
def test_a_messy_file_is_read(library):
    found = examine(messy(library), "won")
    columns = by_label(found)
    assert [columns[x].kind for x in ("age", "price", "empty", "seen")] == [
        *("number", "number", "empty", "date")
    ]
    assert (columns["age"].missing, columns["ratio"].missing, columns["ratio"].outliers) == (
        6,
        1,
        1,
    )
    assert columns["city"].top[0] == ("Paris", 42)
    assert (found.infinite, list(found.refusals), found.duplicates) == ({2: 1}, [5], 3)
    assert found.classes == [("no", 50), ("yes", 12)]


def test_the_page_says_what_it_found():
    page = report(messy().assign(tags=[[1, 2]] * 63), "won").html
    for words in (
        "Markers read as missing: 7 cells",
        "Text read as numbers",
        "Infinity counted as missing: 1 cell in <code>ratio",
        "<code>day</code> stays text, as it holds",
        "not summarised: <code>tags",
        "No values at all: <code>empty",
        "One value in every row: <code>same",
        "The classes are unbalanced",
    ):
        assert words in page


def test_back_ends_agree(backend, rng):
    X = rng.normal(size=(40, 3))
    X[:, 2], X[0, 0], X[1, 0], X[2, 1] = np.arange(40) % 2, np.nan, 99, np.inf
    found = examine(backend.put(X), 2)
    assert (found.missing, found.columns[0].outliers) == ([1, 1, 0], 1)
    assert found.classes == [(0, 20), (1, 20)]
    assert found.columns[0].figures["median"] == pytest.approx(np.nanmedian(X[:, 0]))
    assert strengths(found)[0, 1] == pytest.approx(np.corrcoef(X[[1, *range(3, 40)]].T)[0, 1])


def test_row_order_changes_nothing():
    X = messy()
    assert report(X[::-1], "won", sample_rows=0).html == report(X, "won", sample_rows=0).html


def test_unrelated_categories_are_not_associated(rng):
    X = pd.DataFrame(rng.choice([f"kind {x}" for x in "abcdefghijkl"], (200, 6)))
    assert np.median(list(strengths(examine(X, None)).values())) < 0.08  # 0.23 if uncorrected


def test_each_bin_of_dates_spans_as_many_days():
    days = pd.date_range("2021-03-01", periods=28).repeat(3)
    assert [count for *_, count in examine(days.to_frame(), None).columns[0].bins] == [6] * 14


def test_large_integers_are_not_rounded():
    column = examine(pd.DataFrame({"n": 2**60 + np.arange(40) % 12}), "n").target
    assert (column.distinct, column.figures["max"]) == (12, 2**60 + 11)


def test_a_target_of_values_is_like_a_named_one():
    X = messy()
    named, apart = examine(X, "won"), examine(X.drop(columns="won"), X.won.tolist())
    assert apart.classes == named.classes
    assert apart.associations.pairs == named.associations.pairs


@pytest.mark.parametrize("values", [np.arange(63) % 4 / 3, np.arange(63) % 15])
def test_amounts_are_not_classes(values):
    assert examine(messy(), values).classes == []


@pytest.mark.parametrize(
    ("target", "message"),
    [("lost", "no such column"), ([1, 2], "target has 2"), ("age", "2 columns have that name")],
)
def test_a_bad_target_is_refused(target, message):
    with pytest.raises(ValueError, match=message):
        report(messy().rename(columns={"price": "age"}), target)


def test_a_wide_table_is_cut_with_a_note(rng):
    X = rng.normal(size=(20, 130))
    X[0, 120] = np.nan
    page = report(X, 129).html
    assert "29 more are left out" in page
    assert "no room for 77 later columns" in page
    assert "Gaps in 1 row" in page
    assert "of the column, in the columns above." in page


def test_times_of_day_and_amounts_with_a_unit_are_no_identifiers():
    X = pd.DataFrame(
        {
            "start": [f"{i // 60:02}:{i % 60:02}" for i in range(0, 700, 7)],
            "load": [f"{50 + i / 4}kg" for i in range(100)],
        }
    )
    assert [column.kind for column in examine(X, None).columns.values()] == ["text", "text"]
