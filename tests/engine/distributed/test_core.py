import pickle

import dask
import dask.array as da
import dask.bag
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import cuprep
from cuprep.data import as_table
from cuprep.data.sources.dask import DaskTable, aligned_partitions
from tests.engine.catalogue import CATALOGUE
from tests.engine.distributed.partitioned import (
    borders,
    each_collection,
    in_memory,
    partitioned,
    passes,
)
from tests.engine.public_names import each_name

TARGETS = {
    "list": lambda y: y.tolist(),
    "array": lambda y: y,
    "series": pd.Series,
    "Dask array, cut alike": partitioned,
    "Dask series, cut alike": lambda y: partitioned(pd.Series(y)),
    "Dask array": lambda y: da.from_array(y, chunks=7),
    "Dask array of unknown length": lambda y: partitioned(y)[partitioned(y) >= 0],
    "Dask series": lambda y: dd.from_pandas(pd.Series(y), 3),
}


@each_collection
@pytest.mark.parametrize("kind", TARGETS)
def test_a_target_is_cut_like_the_table(rng, collection, kind):
    table, y = (
        DaskTable(partitioned(in_memory(collection, rng.normal(size=(50, 2))))),
        np.arange(50),
    )
    with passes() as computed:
        pieces = aligned_partitions(table, TARGETS[kind](y))
    assert len(computed) <= 1
    expected = np.split(y, borders(50)[1:-1])
    assert [list(piece) for piece in dask.compute(*pieces)] == [list(rows) for rows in expected]
    with pytest.raises(ValueError, match="X has 50 rows, and y has 49"):
        aligned_partitions(table, TARGETS[kind](y[1:]))


@pytest.mark.parametrize("others", [0, -(2**60), 2**60 - 10**6], ids=["small", "negative", "near"])
@pytest.mark.parametrize("name", ["StandardScaler", "MinMaxScaler"])
def test_large_integers_get_the_origin_that_they_have_in_memory(rng, name, others):
    X = rng.integers(3, 900, size=(50, 1)) + np.repeat([2**60, others], 25)[:, None]
    origins = []
    for table in (as_table(X), DaskTable(partitioned(X))):
        with table.numbers() as numbers:
            origins.append((numbers.origin, table.summary(numbers).low))
    assert_array_equal(*origins)
    make = getattr(cuprep, name)
    assert_allclose(
        make().fit_transform(partitioned(X)).compute(), make().fit_transform(X), atol=1e-12
    )


def test_columns_pass_through_whatever_dask_guesses_of_their_types(rng):
    X = pd.DataFrame({"x": rng.normal(size=50), "kind": pd.Categorical(list("ab") * 25)})
    X["count"] = np.r_[np.arange(48), 0.5, np.nan]
    guess = X.iloc[:0].astype({"count": int})
    guess = dd.utils.clear_known_categories(guess)
    lazy = partitioned(X).map_partitions(pd.DataFrame.copy, meta=guess, enforce_metadata=False)
    scaled = cuprep.StandardScaler(columns=["x"]).fit_transform(lazy).compute()
    assert scaled["kind"].tolist() == X["kind"].tolist()
    assert_array_equal(scaled["count"], X["count"])


def test_nullable_columns_need_no_missing_cells_to_be_allowed(rng):
    X = in_memory("frame", rng.normal(size=(50, 3))).astype("Float64")
    fitted = cuprep.PCA(2).fit(X)
    pd.testing.assert_frame_equal(fitted.transform(partitioned(X)).compute(), fitted.transform(X))


@pytest.mark.parametrize("output", [None, "pandas", "default"])
def test_a_pipeline_stays_lazy(rng, output):
    X = in_memory("frame", rng.normal(size=(50, 3)))
    steps = make_pipeline(cuprep.StandardScaler(), cuprep.MinMaxScaler())
    expected = steps.set_output(transform=output).fit_transform(X)
    with passes() as computed:
        result = steps.fit_transform(partitioned(X))
    assert len(computed) == 2
    assert type(result.compute()) is type(expected)
    assert_allclose(result.compute(), expected, atol=1e-12)


@pytest.mark.parametrize(("collection", "output"), [("array", "pandas"), ("frame", "polars")])
def test_an_output_that_dask_cannot_hold_is_refused(rng, collection, output):
    X = in_memory(collection, rng.normal(size=(50, 3)))
    fitted = cuprep.StandardScaler().fit(X).set_output(transform=output)
    with passes() as computed, pytest.raises(TypeError, match="leave set_output unset"):
        fitted.transform(partitioned(X))
    assert not computed
    before = fitted.mean_.copy()
    with pytest.raises(TypeError, match="leave set_output unset"):
        fitted.fit_transform(partitioned(X + 5))
    assert_array_equal(fitted.mean_, before)


def test_a_lazy_result_is_fixed_when_it_is_made(rng):
    X = rng.normal(size=(50, 3))
    scaler = cuprep.StandardScaler().fit(X)
    expected, lazy = scaler.transform(X), scaler.transform(partitioned(X))
    scaler.partial_fit(X + 5).set_output(transform="polars")
    with sklearn.config_context(transform_output="pandas"):
        assert_array_equal(lazy.compute(), expected)


def test_ctrl_c_in_a_later_pass_leaves_the_fit_as_it_was(rng):
    X = rng.normal(size=(50, 3))
    scaler = cuprep.MeanAbsDevScaler().fit(X)
    before, turns = pickle.dumps(scaler), iter([dask.get])

    def scheduler(graph, keys, **options):
        if get := next(turns, None):
            return get(graph, keys, **options)
        raise KeyboardInterrupt

    with dask.config.set(scheduler=scheduler), pytest.raises(KeyboardInterrupt):
        scaler.fit(partitioned(X[:, :2] + 5))
    assert pickle.dumps(scaler) == before


def test_the_graph_grows_in_step_with_the_partitions():
    X, sizes = da.ones((512, 2), chunks=(1, 2)), []

    def scheduler(graph, keys, **options):
        sizes.append(len(graph.__dask_graph__()))
        return dask.get(graph, keys, **options)

    with dask.config.set(scheduler=scheduler):
        cuprep.StandardScaler().fit(X)
    assert 512 < sum(sizes) < 2.2 * 512


def transforms(name):
    return hasattr(getattr(cuprep, name), "transform")


def test_a_conditional_method_stays_conditional():
    assert not hasattr(cuprep.LocalOutlierFactor(), "predict")
    assert not hasattr(cuprep.LocalOutlierFactor(novelty=True), "fit_predict")


@pytest.mark.parametrize("X", [dask.delayed(np.ones)((5, 2)), dask.bag.from_sequence([[1, 2]])])
def test_other_dask_collections_are_refused(X):
    with pytest.raises(TypeError, match="expected a Dask array or frame"):
        cuprep.StandardScaler().fit(X)


LEARN_TYPES_FROM_THE_FIRST_ROWS = {"AutoPreprocessor", "ColumnTransformer", "RegressionReducer"}


@each_name(lambda entry: "Dask" in CATALOGUE[entry.name].containers and transforms(entry.name))
def test_no_chosen_output_collects_a_result(rng, entry):
    X, y = (in_memory("frame", data) for data in entry.data(rng))
    fitted = (entry.make() if entry.make else cuprep.GroupImputer("age")).fit(X, y)
    with sklearn.config_context(transform_output="pandas"):
        expected = fitted.transform(X)
        with passes() as computed:
            lazy = fitted.transform(partitioned(X))
    assert bool(computed) == (entry.name in LEARN_TYPES_FROM_THE_FIRST_ROWS)
    pd.testing.assert_frame_equal(lazy.compute(), expected)
