"""A pipeline gives what its steps give one by one, with fewer passes and copies."""

import warnings
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing
from sklearn.base import clone

import cuprep as c
from tests.engine.containers import LIBRARIES, frame, library_of, names_of, values_of

FILLS = [
    c.SimpleImputer(),
    c.SimpleImputer(strategy="median"),
    c.SimpleImputer(strategy="most_frequent", columns="numeric"),
    c.SimpleImputer(strategy="constant", fill_value=0.1),
    c.SimpleImputer(add_indicator=True),
    c.KNNImputer(),
]
SCALINGS = [
    c.StandardScaler(),
    c.StandardScaler(with_mean=False),
    c.MinMaxScaler((-1, 3)),
    c.MinMaxScaler(clip=True),
    c.MaxAbsScaler(),
    c.RobustScaler(),
    c.MeanAbsDevScaler(),
    c.DecimalScaler(),
    preprocessing.FunctionTransformer(lambda X: np.arctan(values_of(X))),
]
LATER = [
    *SCALINGS,
    c.SimpleImputer(),
    c.PCA(2),
    c.PCA(2, whiten=True),
    c.RandomUnderSampler(random_state=0),
    c.RandomOverSampler(random_state=0),
    c.SMOTE(random_state=0),
    preprocessing.StandardScaler(),
]
LAST = [c.KMeans(2, random_state=0), c.LinearDiscriminantAnalysis(), c.PCA(1), "passthrough"]


def some(steps, most):
    return st.lists(st.sampled_from(steps), max_size=most)


def has_defined_axes(steps):
    """Components that are whitened or scaled vary equally in every direction: any axis would do."""
    places = [k for k, step in enumerate(steps) if isinstance(step, c.PCA)]
    return all(b == a + 1 and not steps[a].whiten for a, b in pairwise(places))


chains = st.tuples(
    some(SCALINGS, 1), st.sampled_from(FILLS), some(LATER, 3), st.sampled_from(LAST)
).map(lambda x: [*x[0], x[1], *x[2], x[3]])


def table(rng, n_rows=90, dtype=np.float64):
    """The columns are related, so that their principal axes are well apart after any scaling."""
    y = (np.arange(n_rows) % 3 == 0).astype(np.int64)
    X = rng.normal(size=(n_rows, 4)).cumsum(axis=1) * [8, 4, 2, 1] + 5 + 9 * y[:, None]
    X[:, 1:][rng.random((n_rows, 3)) < 0.1] = np.nan
    return X.astype(dtype), y


def one_by_one(steps, X, y, new):
    for step in steps:
        if hasattr(step, "fit_resample"):
            X, y = step.fit_resample(X, y)
        elif step != "passthrough":
            X, new = step.fit_transform(X, y), step.transform(new)
    return X, new


def fresh(steps):
    return [clone(step, safe=False) for step in steps]


def stages_of(pipeline):
    return [names for names, *_ in pipeline._stages]


@settings(max_examples=60)
@given(
    steps=chains.filter(has_defined_axes),
    library=st.sampled_from(["C", "F", *LIBRARIES]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_a_random_chain_gives_what_its_steps_give(backend, steps, library, dtype):
    rng = np.random.default_rng(0)
    (X, y), (new, _) = table(rng, dtype=dtype), table(rng, 20, dtype)
    X, new = (
        frame(library, x) if library in LIBRARIES else np.asarray(x, order=library)
        for x in (X, new)
    )
    pipeline, tolerance = c.make_pipeline(*fresh(steps)), 2e-3 if dtype == np.float32 else 1e-8
    found = pipeline.fit_transform(X, y), pipeline.transform(new)
    for result, expected in zip(found, one_by_one(fresh(steps), X, y, new), strict=True):
        assert library_of(result) == library_of(expected)
        assert isinstance(result, np.ndarray) or names_of(result) == names_of(expected)
        assert values_of(result).dtype == values_of(expected).dtype
        assert_allclose(values_of(result), values_of(expected), tolerance, tolerance)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(9000, 12), (300, 200), (30, 80)])
def test_a_chain_is_fused_at_any_shape(backend, rng, shape, order):
    X = np.asarray(rng.normal(size=shape).cumsum(axis=1) + 1000, np.float32, order)
    X[rng.random(shape) < 0.05] = np.nan
    steps = [c.SimpleImputer(), c.StandardScaler(), c.PCA(2)]
    pipeline = c.make_pipeline(*fresh(steps))
    with c.config_context(memory_limit=10**6), c.trace() as calls:
        result = pipeline.fit_transform(X)
    assert [call.op for call in calls if call.op in ("moments", "fill", "affine")] == ["moments"]
    assert_allclose(result, one_by_one(steps, X, None, X)[0], atol=2e-3)
    assert_allclose(pipeline[1].var_, steps[1].var_, rtol=1e-9)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_mixed_frame_keeps_its_types(backend, library):
    X = frame(
        library,
        {
            "count": [1, None, 4, 4],
            "same": np.array([0.1, np.nan, 0.1, 0.1], np.float32),
            "town": ["a", "b", None, "a"],
            "whole": [True, False, True, True],
        },
    )
    fill = c.SimpleImputer(strategy="constant", fill_value=0.1, columns=["count", "same"])
    steps = [fill, c.StandardScaler(columns="numeric"), c.OrdinalEncoder(columns="text")]
    pipeline = c.make_pipeline(*fresh(steps))
    result, expected = pipeline.fit_transform(X), one_by_one(steps, X, None, X)[0]
    assert stages_of(pipeline) == [["simpleimputer", "standardscaler"], ["ordinalencoder"]]
    assert_array_equal(np.asarray(result["same"]), np.zeros(4, np.float32), strict=True)
    assert_allclose(values_of(result), values_of(expected), 1e-12)


@pytest.mark.parametrize(
    "steps",
    [
        [c.SimpleImputer(), c.StandardScaler(columns=[0])],
        [c.SimpleImputer(columns=[1, 2, 3]), c.MinMaxScaler(columns=[0]), c.PCA(2)],
        [
            c.SimpleImputer(),
            c.MinMaxScaler(clip=True, columns=[0]),
            c.MaxAbsScaler(columns=[0]),
            c.PCA(2),
        ],
        [c.SimpleImputer(), c.StandardScaler(), c.KBinsDiscretizer(encode="ordinal", columns=[1])],
        [c.SimpleImputer(missing_values=5.0), c.StandardScaler()],
    ],
)
def test_a_column_that_the_next_step_skips_is_still_written(backend, rng, steps):
    X, y = table(rng)
    X[0, 0] = 5
    result = c.make_pipeline(*fresh(steps)).fit_transform(X)
    assert_allclose(result, one_by_one(fresh(steps), X, y, X)[0], atol=1e-9)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
@pytest.mark.parametrize("fill", ["mean", "constant"])
def test_large_integers_stay_exact(backend, library, fill):
    X = frame(library, {"time": [2**60 + step for step in (0, 4, 8)], "x": [1.0, None, 2.0]})
    pipeline = c.make_pipeline(c.SimpleImputer(strategy=fill), c.MinMaxScaler())
    for result in (pipeline.fit_transform(X), pipeline.transform(X)):
        assert np.asarray(result["time"]).tolist() == [0, 0.5, 1]


@pytest.mark.parametrize("size", [1e-36, 1e36])
def test_extreme_float32_is_projected_rightly(backend, rng, size):
    X = (table(rng)[0] * size).astype(np.float32)
    steps = [c.SimpleImputer(), c.StandardScaler(), c.PCA(2)]
    result = c.make_pipeline(*fresh(steps)).fit_transform(X)
    assert_allclose(result, one_by_one(steps, X, None, X)[0], atol=1e-4)


def test_a_range_is_met_exactly(backend, rng):
    pipeline = c.make_pipeline(c.SimpleImputer(), c.StandardScaler(), c.MinMaxScaler())
    result = pipeline.fit_transform(table(rng)[0])
    assert (result.min(axis=0).tolist(), result.max(axis=0).tolist()) == ([0] * 4, [1] * 4)


def test_it_follows_an_edit_of_a_fitted_step(backend):
    pipeline = c.make_pipeline(c.SimpleImputer(), c.StandardScaler()).fit([[0.0], [np.nan], [6.0]])
    pipeline[0].statistics_, pipeline[1].scale_ = np.array([7.0]), np.array([2.0])
    assert pipeline.transform([[np.nan]]).tolist() == [[2.0]]


def test_a_subclass_runs_its_own_methods():
    class Doubled(c.StandardScaler):
        def transform(self, X):
            return 2 * super().transform(X)

    pipeline = c.make_pipeline(c.SimpleImputer(), Doubled(), c.PCA(1))
    assert_allclose(pipeline.fit_transform([[1.0], [3.0]]), [[-2], [2]])


@pytest.mark.parametrize("library", ["numpy", *LIBRARIES])
def test_data_crosses_the_bus_once_each_way(virtual_gpu, rng, library):
    X, _ = table(rng, 4000)
    given = X if library == "numpy" else frame(library, X)
    steps = (
        c.SimpleImputer(),
        c.RobustScaler(),
        c.MinMaxScaler(clip=True),
        c.PCA(3),
        c.MaxAbsScaler(),
    )
    pipeline = c.make_pipeline(*steps).fit(given)
    assert len(stages_of(pipeline)) == 1
    virtual_gpu.counts.reset()
    result = values_of(pipeline.transform(given))
    assert X.nbytes <= virtual_gpu.counts.upload_bytes < 1.02 * X.nbytes
    assert result.nbytes <= virtual_gpu.counts.download_bytes < 1.02 * result.nbytes


def test_auto_chooses_once_from_the_work_of_all_steps(virtual_gpu, rng, monkeypatch, capsys):
    monkeypatch.setattr(
        "cuprep_kernels.runtime.placement._pays_to_move", lambda load, _: load.work > 100
    )
    X, steps = table(rng)[0], [c.SimpleImputer(), c.StandardScaler(), c.PCA(2)]
    with c.config_context(backend="auto"):
        with c.trace() as alone:
            one_by_one(fresh(steps), X, None, X)
        with c.trace() as together:
            pipeline = c.make_pipeline(*steps).fit(X)
    assert ({x.backend for x in alone}, {x.backend for x in together}) == ({"cpu"}, {"cuda"})
    pipeline.explain()
    assert "on the GPU: the work repays the copy" in capsys.readouterr().out


def test_a_step_warns_once(backend):
    pipeline = c.make_pipeline(c.SimpleImputer(), c.StandardScaler())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert pipeline.fit_transform([[np.nan, 1.0], [np.nan, 3.0]]).tolist() == [[-1.0], [1.0]]
    assert len(caught) == 1
