import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn.pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.utils.estimator_checks import check_estimator

import cuprep
from cuprep import TargetEncoder
from cuprep.algorithms.folds import listed_folds, plain_folds, stratified_folds
from tests.engine.containers import LIBRARIES, frame, names_of, values_of
from tests.engine.distributed.partitioned import partitioned
from tests.engine.sources.kinds import SOURCES, assert_same, collected

FOLDS = KFold(5, shuffle=True, random_state=0)


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def noise(rng, n_rows=600):
    """Labels of about three rows each, which say nothing of y."""
    labels = rng.integers(0, n_rows // 3, n_rows).astype(float)
    return pd.DataFrame({"label": labels, "y": rng.normal(size=n_rows)})


class Subclass(TargetEncoder):
    def transform(self, X):
        return super().transform(X)


def in_columns(step):
    return cuprep.make_column_transformer((step, ["label"]))


ROUTES = {
    "alone": lambda step: step,
    "subclass": lambda step: Subclass(cv=FOLDS),
    "between fused steps": lambda step: cuprep.make_pipeline(
        cuprep.SimpleImputer(), cuprep.MaxAbsScaler(), step, cuprep.SimpleImputer(), cuprep.PCA()
    ),
    "columns": in_columns,
    "remainder": lambda step: cuprep.ColumnTransformer([], remainder=step),
    "nested": lambda step: cuprep.make_pipeline(in_columns(cuprep.make_pipeline(step))),
    "scikit-learn's pipeline": lambda step: in_columns(sklearn.pipeline.make_pipeline(step)),
}


@pytest.mark.parametrize("kind", ["memory", "folder", "Dask"])
@pytest.mark.parametrize("route", ROUTES)
def test_no_route_leaks_the_target(rng, tmp_path, route, kind):
    table = noise(rng)
    given = table if kind == "memory" else SOURCES[kind](pa.table(table), tmp_path)
    job = ROUTES[route](TargetEncoder(cv=FOLDS))
    crossed = values_of(collected(job.fit_transform(given, "y")))[:, 0]
    leaked = values_of(job.transform(table))[:, 0]
    assert abs(np.corrcoef(crossed, table["y"])[0, 1]) < 0.15
    assert abs(np.corrcoef(leaked, table["y"])[0, 1]) > 0.4


@pytest.mark.parametrize("route", ["alone", "columns", "between fused steps"])
def test_the_rows_of_a_shuffled_dask_frame_keep_their_targets(rng, route):
    table = noise(rng).assign(label=lambda x: x["label"] % 5, y=lambda x: x["label"] + 0.5)
    table = dd.from_pandas(table.assign(key=rng.permutation(600)), 6).shuffle("key")
    with dask.config.set(scheduler="threads"):
        result = ROUTES[route](TargetEncoder()).fit_transform(table[["label"]], table["y"])
    assert len(np.unique(values_of(result).round(9))) == 5


def test_a_row_s_own_target_leaves_no_trace(backend, rng):
    X, y = rng.integers(0, 6, (2000, 2)), rng.normal(size=2000)
    before = TargetEncoder(cv=FOLDS).fit_transform(X, y)
    y[-1] = 1e30
    assert_array_equal(TargetEncoder(cv=FOLDS).fit_transform(X, y)[-1], before[-1])


def test_an_offset_costs_no_digits(backend, rng):
    X, y = rng.integers(0, 30, (90, 2)), rng.integers(0, 99, 90) / 8
    near, far = (TargetEncoder(cv=FOLDS).fit_transform(X, y + shift) for shift in (0, 2**40))
    assert_allclose(far - 2**40, near, atol=2**-12)


@pytest.mark.parametrize("library", LIBRARIES)
def test_text_is_read_from_its_bytes_and_other_columns_pass_through(backend, rng, library):
    codes, y = rng.integers(0, 5, 3000), rng.choice(["a", "b", "c"], 3000)
    words = np.array(["ash", "elm", "oak", None, "yew"])[codes].tolist()
    X = frame(library, {"age": codes * 2, "tree": words})
    encoder = TargetEncoder([["oak", "elm", "ash", None]], smooth=0, columns="text").fit(X, y)
    with cuprep.trace() as calls:
        result = encoder.transform(X)
    hits = pd.get_dummies(y).astype(float)
    expected = np.where(codes[:, None] == 4, hits.mean(), hits.groupby(codes).transform("mean"))
    assert names_of(result) == ["age", "tree_a", "tree_b", "tree_c"]
    assert_allclose(values_of(result), np.c_[codes * 2, expected])
    assert "text" in {call.op for call in calls}


@pytest.mark.parametrize("y", [np.arange(60) // 20, np.arange(60) // 20 + (np.arange(60) > 55) / 2])
def test_batches_that_each_see_only_some_of_y_fit_as_one(rng, y):
    X = pd.DataFrame({"tree": rng.choice(["ash", "elm", None], 60), "plot": np.arange(60) // 9})
    fitted = TargetEncoder().fit(partitioned(X), partitioned(pd.Series(y)))
    assert_same(fitted.transform(partitioned(X)), TargetEncoder().fit(X, y).transform(X))


@pytest.mark.filterwarnings("ignore:.*populated class", "ignore:the rarest class")
def test_the_folds_are_scikit_learn_s(rng):
    for seed in range(30):
        y, count = rng.integers(0, 4, rng.integers(30, 60)) ** 2 % 7, int(rng.integers(2, 8))
        classes, options = np.unique(y, return_inverse=True)[1], (count, True, seed)
        ours = plain_folds(len(y), *options), stratified_folds(classes, *options)
        for found, kind in zip(ours, (KFold, StratifiedKFold), strict=True):
            splits = kind(count, shuffle=True, random_state=seed).split(y, y)
            assert_array_equal(found.of_row, listed_folds(splits, len(y)).of_row)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [0.5, np.nan, 1, 2], "y has missing"),
        ({}, ["a", None, "a", "b"], "y has missing"),
        ({}, [0.5, 1e200, 1, 2], "too large"),
        ({}, None, "requires y"),
        ({}, [0, 1, 2, 3], "target_type='continuous'"),
        ({"target_type": "continuous"}, list("abab"), "y must hold numbers"),
        ({"cv": [([0, 1, 2], [0, 1]), ([0, 1], [2, 3])]}, [0, 1, 0, 1], "validate on others"),
        ({"cv": [([0, 1], [2, 3])]}, [0, 1, 0, 1], "exactly once"),
    ],
)
def test_bad_input_leaves_it_unfitted(options, y, message):
    encoder = TargetEncoder(**{"cv": 2} | options)
    with pytest.raises(ValueError, match=message):
        encoder.fit_transform([[0], [0], [1], [1]], y)
    assert not hasattr(encoder, "encodings_")


def test_warnings():
    X = np.zeros((30, 1))
    with pytest.warns(UserWarning, match="30 classes in 30 rows"):
        TargetEncoder().fit(X, np.arange(30))
    with pytest.warns(FutureWarning, match="pass a splitter"):
        TargetEncoder(random_state=0).fit_transform(X, np.arange(30) % 2)


@pytest.mark.filterwarnings("ignore:the rarest class", "ignore:.*pass a splitter")
def test_check_estimator():
    results = check_estimator(TargetEncoder(cv=3), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
