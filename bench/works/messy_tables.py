"""The names that take a table as it comes from a file, with untidy text."""

import numpy as np
from sklearn import compose, impute, linear_model, pipeline, preprocessing

import cuprep
from bench.harness.arguments import codes, with_gaps
from bench.harness.checks import cell_error, some_columns, some_rows
from bench.harness.contenders import Work
from bench.harness.libraries import pd, pl
from bench.harness.peers import as_pandas, in_polars, on_first_columns
from bench.harness.subjects import Subject

CITIES = np.array([" Paris", "Paris", "Rome ", "Oslo", "New  York", "Lima", "Cairo", "?"], object)
AMOUNTS = np.array([f"{1000 + 12.34 * k:,.2f}" for k in range(1000)], object)
ROWS = 10_000
NO_FLOATS = {"float64": "a table with text holds Python objects"}


def as_cities(X):
    return CITIES[codes(X, len(CITIES))]


def as_text(X):
    """Cities and amounts by turns."""
    text = AMOUNTS[codes(X, len(AMOUNTS))]
    text[:, ::2] = as_cities(X[:, ::2])
    return text


def cleaned_reference(X):
    rows, checked = some_rows(X), sorted({1, *some_columns(X)})
    meanings = {text: float(text.replace(",", "")) for text in AMOUNTS}
    meanings |= {text: " ".join(text.split()) for text in CITIES} | {"?": None}
    expected = np.vectorize(meanings.get, [object])(X[rows, checked])

    def error(found):
        cells = as_pandas(found).iloc[rows, checked].to_numpy(object)
        return (np.where(pd.isna(cells), None, cells) != expected).mean()

    return error


def pandas_cleaned(X):
    """Each distinct value is cleaned once. The kinds of the columns are given."""
    columns = {}
    for j, (name, cells) in enumerate(as_pandas(X).items()):
        places, text = pd.factorize(cells)
        text = text.str.strip()
        text = text.where(text != "?")
        if j % 2:
            columns[name] = text.str.replace(",", "").astype(float).take(places)
        else:
            columns[name] = text.str.replace(r"\s+", " ", regex=True).take(places)
    return pd.DataFrame(columns, copy=False)


def polars_cleaned(frame):
    cities, amounts = (
        pl.col(frame.columns[j::2]).str.strip_chars().replace("?", None) for j in (0, 1)
    )
    return frame.with_columns(
        cities.str.replace_all(r"\s+", " "),
        amounts.str.replace_all(",", "", literal=True).cast(pl.Float64),
    )


VALUE_CLEANER = Work(
    "ValueCleaner",
    lambda X: cuprep.ValueCleaner().fit_transform(X),
    cleaned_reference,
    peers={
        "pandas, told the types and formats": on_first_columns(pandas_cleaned, 100),
        "polars, told the types and formats": in_polars(polars_cleaned),
    },
    tolerance=0,
)


def as_mixed(X):
    """Numbers with gaps, and cities in every fourth column."""
    table = with_gaps(X).astype(object)
    table[:, 1::4] = as_cities(X[:, 1::4])
    return table


def prepared(X):
    auto = cuprep.AutoPreprocessor()
    return auto.fit_transform(X), auto


def prepared_reference(X):
    """The features of the first two columns are checked, and no cell may be missing."""
    x = X[:, 0].astype(np.float64)
    gaps = np.isnan(x)
    skew = np.mean(((x[~gaps] - np.nanmean(x)) / np.nanstd(x)) ** 3)
    x[gaps] = np.nanmean(x) if abs(skew) <= 0.5 else np.nanmedian(x)
    in_paris = (X[:, 1] == " Paris") | (X[:, 1] == "Paris")
    expected = {"x0": (x - x.mean()) / x.std(), "x0_missing": gaps, "x1_Paris": in_paris}

    def error(found):
        cells, names = np.asarray(found[0]), list(found[1].get_feature_names_out())
        checked = cells[:, [names.index(name) for name in expected]]
        return cell_error(checked, np.column_stack(list(expected.values()))) + np.isnan(cells).sum()

    return error


def tidied(X):
    """A pandas frame, its columns of text tidied as categories."""
    frame = as_pandas(X).infer_objects()
    for name in frame.select_dtypes(exclude="number"):
        tidy = frame[name].astype("category").map(lambda text: " ".join(text.split()))
        frame[name] = tidy.where(tidy != "?").astype("category")
    return frame


def scikit_learn_prepared(X):
    """A pipeline written for this table: it judges no kinds, and looks for no redundancy."""
    numbers = pipeline.make_pipeline(
        impute.SimpleImputer(add_indicator=True), preprocessing.StandardScaler()
    )
    labels = preprocessing.OneHotEncoder(sparse_output=False)
    steps = compose.make_column_transformer(
        (numbers, compose.make_column_selector(dtype_include="number")), remainder=labels
    )
    return steps.fit_transform(tidied(X))


def skrub_prepared(X):
    """It too finds each column's kind, and then fills, encodes and scales."""
    import skrub

    steps = skrub.tabular_pipeline(linear_model.LogisticRegression())[:-1]
    return steps.fit_transform(as_pandas(X).infer_objects())


AUTO_PREPROCESSOR = Work(
    "AutoPreprocessor",
    prepared,
    prepared_reference,
    peers={
        "skrub": on_first_columns(skrub_prepared, 16),
        "scikit-learn, told the kinds": on_first_columns(scikit_learn_prepared, 100),
    },
)


def gaps_reference(X):
    expected = f"Gaps in {((X != X) | (X == '?')).any(axis=1).sum():,} rows"
    return lambda page: float(expected not in page.html)


def pandas_report(X):
    """The page's main figures as plain tables, for as many columns as the page shows."""
    frame = tidied(X)
    shown = frame.iloc[:, :100]
    numbers, labels = shown.select_dtypes("number"), shown.select_dtypes("category")
    summary = numbers.describe()
    low, high = summary.loc["25%"], summary.loc["75%"]
    is_outlying = numbers.lt(2.5 * low - 1.5 * high) | numbers.gt(2.5 * high - 1.5 * low)
    gaps = frame.isna()
    figures = [
        summary,
        labels.describe(),
        numbers.apply(lambda x: np.histogram(x.dropna(), 20)[0]),
        numbers.iloc[:, :24].corr(),
        gaps.sum(),
        is_outlying.sum(),
        [gaps.any(axis=1).sum(), frame.duplicated().sum()],
    ]
    return "".join(pd.DataFrame(figure).to_html() for figure in figures)


REPORT = Work(
    "report",
    lambda X: cuprep.report(X),
    gaps_reference,
    peers={"pandas, plain tables and no charts": pandas_report},
    tolerance=0,
)

SUBJECTS = [
    Subject("ValueCleaner", VALUE_CLEANER, as_text, ROWS, without=NO_FLOATS),
    Subject("AutoPreprocessor", AUTO_PREPROCESSOR, as_mixed, ROWS, without=NO_FLOATS),
    Subject("report", REPORT, as_mixed, ROWS, without=NO_FLOATS),
]
