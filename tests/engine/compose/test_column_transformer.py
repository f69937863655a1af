import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import compose, impute, pipeline, preprocessing
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import cuprep as c
from tests.engine.containers import LIBRARIES, cells, frame, library_of, names_of

COLUMNS = {
    "age": [23.0, None, 35.0, 61.0] * 3,
    "town": ["Lyon", "Metz", "Lyon", "Nice"] * 3,
    "rooms": [1, 2, 3, 5] * 3,
    "note": ["big old", "old", "new", "big new"] * 3,
}


def ours(**options):
    numbers = c.make_pipeline(c.SimpleImputer(), c.StandardScaler())
    parts = (numbers, ["age"]), (c.OneHotEncoder(), ["town"]), ("drop", ["note"])
    return c.make_column_transformer(*parts, **options)


def theirs(**options):
    numbers = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    parts = (numbers, ["age"]), (preprocessing.OneHotEncoder(), ["town"]), ("drop", ["note"])
    return compose.make_column_transformer(*parts, **options)


def dense(result):
    return result.toarray() if sparse.issparse(result) else np.asarray(result)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"remainder": "passthrough"},
        {"remainder": preprocessing.MinMaxScaler(), "verbose_feature_names_out": False},
        {"remainder": "passthrough", "sparse_threshold": 1},
    ],
)
def test_it_gives_the_namesakes_numbers(backend, library, options):
    X, weights = frame(library, COLUMNS), {"transformer_weights": {"pipeline": 3, "remainder": 2}}
    found, expected = ours(**options).set_params(**weights), theirs(**options).set_params(**weights)
    wanted = expected.fit_transform(frame("pandas", COLUMNS))
    for result in (found.fit_transform(X), pickle.loads(pickle.dumps(found)).transform(X)):
        assert library_of(result) == ("scipy" if expected.sparse_output_ else library)
        assert_allclose(dense(result), dense(wanted), atol=1e-12)
        assert found.sparse_output_ or names_of(result) == list(expected.get_feature_names_out())
    assert found.output_indices_ == expected.output_indices_


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_set_output(library, output):
    model = ours(remainder="passthrough").set_params(onehotencoder__sparse_output=False)
    expected = clone(model).fit_transform(frame("pandas", COLUMNS))
    result = model.set_output(transform=output).fit_transform(frame(library, COLUMNS))
    assert library_of(result) == {"default": "numpy"}.get(output, output)
    assert output == "default" or names_of(result) == names_of(expected)
    assert_allclose(result, expected)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_any_librarys_steps_give_one_frame(library):
    model = c.make_column_transformer(
        (CountVectorizer(), "note"),
        (impute.SimpleImputer(strategy="most_frequent"), ["town"]),
        (preprocessing.FunctionTransformer(lambda X: -np.asarray(X)), ["rooms"]),
        ("passthrough", ["town", "age"]),
        sparse_threshold=0,
    )
    X = frame(library, COLUMNS)
    result = model.fit_transform(X.set_axis(range(12, 0, -1)) if library == "pandas" else X)
    assert cells(result["countvectorizer__old"]) == [1, 1, 0, 0] * 3
    assert (
        cells(result["simpleimputer__town"])
        == cells(result["passthrough__town"])
        == COLUMNS["town"]
    )
    assert cells(result["functiontransformer__functiontransformer0"]) == [-1, -2, -3, -5] * 3
    assert library != "pandas" or result.index.tolist() == list(range(12, 0, -1))


@pytest.mark.parametrize("threshold", [0, 1])
def test_an_array_stays_on_its_device(backend, rng, threshold):
    X = rng.integers(3, size=(30, 3)).astype(np.float64)
    parts = (c.OneHotEncoder(), [0]), (preprocessing.MinMaxScaler(), [1])
    options = {"remainder": "passthrough", "sparse_threshold": threshold}
    result = c.make_column_transformer(*parts, **options).fit_transform(backend.put(X))
    values = result.toarray() if threshold else result
    assert type(values) is type(backend.put(X))
    assert_allclose(
        backend.get(values), np.c_[np.eye(3)[X[:, 0].astype(int)], X[:, 1] / 2, X[:, 2]]
    )


def test_a_failed_fit_names_its_step_and_changes_nothing():
    X = frame("polars", COLUMNS)
    model = ours().fit(X)
    bad = frame("polars", {"more": [1] * 12} | COLUMNS | {"age": [np.inf] * 12})
    with pytest.raises(ValueError, match=r"^step 'pipeline': step 'simpleimputer': column 'age'"):
        model.fit(bad)
    assert model.n_features_in_ == 4
    assert model.transform(X).equals(ours().fit_transform(X))


def test_a_step_that_changes_the_rows_is_refused():
    inner = c.make_pipeline(c.RandomOverSampler(), c.MinMaxScaler())
    with pytest.raises(ValueError, match="step 'pipeline' gave 18 rows for 12"):
        c.make_column_transformer((inner, ["rooms"])).fit(
            frame("pandas", COLUMNS), [0, 0, 0, 1] * 3
        )


def test_it_is_searched_in_two_processes(capsys):
    X, y = frame("pandas", COLUMNS), [0, 1, 0, 1] * 3
    grid = {"columntransformer__pipeline__simpleimputer__strategy": ["mean", "median"]}
    search = GridSearchCV(c.make_pipeline(ours(), LogisticRegression()), grid, cv=3, n_jobs=2)
    assert search.fit(X, y).predict(X).tolist() == y
    assert ours(n_jobs=2).fit_transform(X).equals(ours().fit_transform(X))
    search.best_estimator_.explain()
    assert "columntransformer__onehotencoder" in capsys.readouterr().out
