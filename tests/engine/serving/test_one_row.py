"""What `transform_one` takes, what it refuses, and when it prepares again."""

import gc
import pickle
import subprocess
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import feature_extraction, linear_model, preprocessing
from sklearn.exceptions import NotFittedError

import cuprep as cp
from cuprep.data import records
from cuprep.serving import rows as executor
from tests.engine.public_names import each_name
from tests.engine.serving.tables import dense

FRAME = pd.DataFrame({"age": [20.0, None, 40.0, 60.0], "city": ["Oslo", "Rome", "Oslo", None]})
ROW = {"age": 30, "city": "Rome"}


@pytest.fixture
def job():
    return cp.make_pipeline(
        cp.SimpleImputer(strategy="auto"),
        cp.StandardScaler(columns="numeric"),
        cp.OneHotEncoder(columns="text"),
    ).fit(FRAME)


def assert_as_batch(fitted, row):
    assert_allclose(fitted.transform_one(row), dense(fitted.transform([row]))[0])


@each_name(lambda entry: entry.make and hasattr(entry.make(), "transform"))
def test_every_transformer(entry, rng):
    X, _ = entry.data(rng)
    fitted = entry.fit(X)
    assert_allclose(
        list(map(fitted.transform_one, X[:3])), dense(fitted.transform(X[:3])), 1e-9, 1e-9
    )


def test_the_forms_of_a_row(job):
    expected = dense(job.transform(pd.DataFrame([ROW])))[0]
    forms = [[30, "Rome"], (30.0, "Rome"), np.array([30, "Rome"], object), MappingProxyType(ROW)]
    for row in [ROW, *forms, pd.Series(ROW)[::-1], ROW | {"request": 17}]:
        assert_array_equal(job.transform_one(row), expected, strict=True)
    assert_array_equal(job.transform_one({}), job.transform_one({"age": 40, "city": "Oslo"}))


def test_text_and_large_integers_come_back_as_objects():
    imputer = cp.SimpleImputer(strategy="most_frequent").fit(FRAME)
    assert imputer.transform_one({"age": 2**60 + 1}).tolist() == [2**60 + 1, "Oslo"]


@pytest.mark.parametrize(
    ("row", "error", "message"),
    [
        ({"age": "30"}, ValueError, "simpleimputer.*column 'age' held numbers in fit"),
        ({"age": np.inf}, ValueError, "column 'age' has infinite values"),
        ({"age": 10**400}, ValueError, "column 'age'"),
        ({"age": [1, 2]}, (TypeError, ValueError), "column 'age'"),
        ({"city": "Paris"}, ValueError, r"unknown categories \['Paris'\] in column 'city'"),
        ({"Age": 30}, ValueError, r"has the keys \['Age'\], and none of the fitted columns"),
        ([30], ValueError, "the row has 1 cells, and fit saw 2"),
        (np.zeros(3, np.float32), ValueError, "the row has 3 cells"),
        (FRAME[:1], TypeError, "a row is a dict or a 1-D sequence"),
        ("ab", TypeError, "a row is a dict or a 1-D sequence"),
    ],
)
def test_a_bad_row(job, row, error, message):
    with pytest.raises(error, match=message):
        job.transform_one(row)


def test_warnings_and_refusals_are_a_batchs():
    with pytest.warns(UserWarning, match="unknown categories in column 'city'"):
        cp.OneHotEncoder(handle_unknown="warn").fit(FRAME[["city"]]).transform_one({"city": "?"})
    with pytest.raises(ValueError, match="column 1 has missing values"):
        cp.PCA(1).fit(np.eye(3)).transform_one([1, None, 3])
    with pytest.raises(ValueError, match="column 0 has values of 0 or less"):
        cp.PowerTransformer("box-cox").fit([[1.0], [2.0], [9.0]]).transform_one([0.0])
    for unfitted in (cp.PCA(), cp.make_pipeline(cp.PCA()), cp.ColumnTransformer([])):
        with pytest.raises(NotFittedError):
            unfitted.transform_one({"a": 1})


def test_dropped_columns_and_the_target_need_not_be_given():
    frame = FRAME.assign(note="text", label=[0, 1, 0, 1])
    chosen = cp.make_column_transformer((cp.MinMaxScaler(), ["age"])).fit(frame, "label")
    assert chosen.transform_one({"age": 30}).tolist() == [0.25]
    assert chosen.transform([{"age": 30, "label": 1}]).tolist() == [[0.25]]


def test_other_steps_go_by_a_batch_of_one_row():
    class Doubled(cp.MinMaxScaler):
        def transform(self, X):
            return 2 * super().transform(X)

    frame = pl.from_pandas(FRAME.assign(height=[1.0, 2.0, 3.0, 4.0]))
    for step in (cp.KNNImputer(n_neighbors=1), preprocessing.MinMaxScaler(), Doubled()):
        fitted = cp.make_column_transformer((step, ["age", "height"])).fit(frame)
        assert_allclose(
            fitted.transform_one(frame.row(2, named=True)), fitted.transform(frame).row(2)
        )
    labels = cp.make_column_transformer((preprocessing.OneHotEncoder(), ["city"]))
    assert labels.fit(FRAME.fillna(np.nan)).transform_one({"city": None}).tolist() == [0, 0, 1]
    counts = cp.make_pipeline(feature_extraction.DictVectorizer(sparse=False), cp.MaxAbsScaler())
    assert counts.fit([{"a": 2}, {"b": 4}]).transform_one({"b": 1}).tolist() == [0, 0.25]


def test_steps_that_were_fitted_apart_find_their_columns_by_name():
    frame = pd.DataFrame({"a": [0.0, 1.0], "b": [0.0, 10.0]})
    last = cp.make_column_transformer(("passthrough", ["a"])).fit(frame[["b", "a"]])
    assert cp.make_pipeline(cp.MaxAbsScaler().fit(frame), last).transform_one([1, 5]).tolist() == [
        1
    ]


def test_a_model_predicts_for_a_list_of_dicts(job):
    model = cp.make_pipeline(job, linear_model.LinearRegression()).fit(FRAME, [1, 2, 3, 4])
    assert_allclose(model.predict(FRAME.to_dict("records")), model.predict(FRAME))
    imputer = cp.SimpleImputer(strategy="auto").set_output(transform="polars").fit(FRAME)
    assert imputer.transform([{"age": 1.0}]).rows() == [(1.0, "Oslo")]


CHANGES = {
    "refit": lambda job: job.fit(FRAME.assign(age=FRAME.age * 3)),
    "refit of a step": lambda job: job[1].fit(FRAME.assign(age=FRAME.age * 3)),
    "partial_fit": lambda job: job[1].partial_fit(FRAME.assign(age=1.0)),
    "set_params": lambda job: job.set_params(standardscaler__with_mean=False),
    "assignment": lambda job: setattr(job[1], "scale_", np.array([2.0])),
    "edit of an array": lambda job: job[1].mean_.fill(7),
    "edit of a label": lambda job: job[2].categories_[0].__setitem__(slice(2), ["Rome", "Oslo"]),
    "edit of a list": lambda job: job[2].categories_.__setitem__(0, np.array(["Rome"], object)),
    "edit of steps": lambda job: job.steps.__setitem__(1, ("none", "passthrough")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_followed(job, change):
    outer = cp.make_pipeline(job)
    before = outer.transform_one(ROW)
    CHANGES[change](job)
    assert outer.transform_one(ROW).tolist() != before.tolist()
    assert_as_batch(outer, ROW)


def test_an_edit_of_a_large_array_raises():
    scaler = cp.StandardScaler().fit(np.eye(2, 600))
    scaler.transform_one(np.ones(600))
    with pytest.raises(ValueError, match="read-only"):
        scaler.mean_[0] = 1


def test_a_wide_array_goes_by_the_ops(rng):
    scaler = cp.MaxAbsScaler().fit(X := rng.normal(size=(3, 1001)).astype(np.float32))
    assert_array_equal(
        scaler.transform_one(X[0]), scaler.transform(X)[0].astype(float), strict=True
    )


@pytest.mark.parametrize("libraries", [["polars"], ["pyarrow"]])
def test_dicts_without_pandas(job, libraries, monkeypatch):
    expected = dense(job.transform([ROW, {}]))
    monkeypatch.setattr(records, "_LIBRARIES", libraries)
    assert_allclose(dense(job.transform([ROW, {}])), expected)


def test_it_is_prepared_once_and_apart_from_the_estimator(job, monkeypatch):
    saved = pickle.dumps(job)
    job.transform_one(ROW)
    monkeypatch.setattr(executor, "lowered", None)
    job.transform(FRAME)
    job.transform_one(ROW)
    assert pickle.dumps(job) == saved
    monkeypatch.undo()
    (loaded := pickle.loads(saved)).transform_one(ROW)
    alive = weakref.ref(loaded)
    del loaded
    gc.collect()
    assert alive() is None


def test_a_new_process_imports_neither_numba_nor_onnx(job):
    code = f"""
import pickle, sys
row = pickle.load(sys.stdin.buffer).transform_one({ROW})
print(row.tolist(), {{"numba", "onnx"}} & {{*sys.modules}})
"""
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(job), capture_output=True
    )
    assert done.stdout.decode().strip() == f"{job.transform_one(ROW).tolist()} set()", done.stderr


def test_eight_threads_get_equal_answers_in_flat_memory():
    def requests(start, stop):
        return [{"bill": f"${k}.25", "city": f"new {k}", "age": k} for k in range(start, stop)]

    frame = pd.DataFrame(requests(0, 60)).assign(city=["Oslo", "Rome", "Bern"] * 20)
    auto, rows = cp.AutoPreprocessor().fit(frame.assign(age=frame.age % 17)), requests(1000, 1500)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: np.array(list(map(auto.transform_one, rows))), range(8)))
    assert all((each == answers[0]).all() for each in answers)
    assert_allclose(answers[0], auto.set_params(errors="missing").transform(rows), 1e-12)
    rows = requests(2000, 5000)
    tracemalloc.start()
    try:
        assert all(len(auto.transform_one(row)) for row in rows)
        assert tracemalloc.get_traced_memory()[0] < 50_000
    finally:
        tracemalloc.stop()


def test_a_key_in_another_case_is_not_taken_for_a_missing_cell():
    imputer = cp.SimpleImputer().fit(pd.DataFrame({"trip_km": [1.0, 3.0], "fare": [2.0, 4.0]}))
    assert imputer.transform_one({"fare": 9, "driver": "Ann"}).tolist() == [2, 9]
    for call in (imputer.transform_one, lambda row: imputer.transform([row])):
        with pytest.raises(ValueError, match="'Trip km', and lacks the fitted column 'trip_km'"):
            call({"fare": 9, "Trip km": 5})


@pytest.mark.parametrize("cell", ["Infinity", "-inf", np.inf])
def test_infinity_is_refused_however_it_is_written(cell):
    auto = cp.AutoPreprocessor().fit(pd.DataFrame({"x": np.arange(100) * 1.5}))
    with pytest.raises(ValueError, match="'x' has infinite values"):
        auto.transform_one({"x": cell})


def test_a_series_is_read_by_its_integer_labels():
    scaler = cp.StandardScaler().fit(pd.DataFrame({1: [10.0, 30.0], 0: [100.0, 500.0]}))
    assert scaler.transform_one(pd.Series({0: 100.0, 1: 30.0})).tolist() == [1, -1]


def test_a_list_of_dicts_is_named_where_it_is_no_table():
    with pytest.raises(ValueError, match="a list of dicts: pass"):
        cp.StandardScaler().fit([{"x": 1.0}, {"x": 2.0}])
