"""The search block against block: over Dask partitions, and streamed through a GPU."""

from unittest import mock

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from cuprep import SMOTE, LocalOutlierFactor, config_context
from cuprep.distributed import smote
from cuprep_kernels.neighbors import blocks
from cuprep_kernels.neighbors.exact import EUCLIDEAN
from tests.engine.distributed.partitioned import each_collection, in_memory, partitioned, passes
from tests.reference import hard_tables, neighbors


def tied(rng, n_rows=150):
    """A lattice, with one row that has more copies than any list holds."""
    X = rng.integers(-2, 3, (n_rows, 3)).astype(float)
    X[::7] = X[0]
    return X


@pytest.fixture(autouse=True)
def _no_joined_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "LEAST_ROWS", 1)


def scores(X, k=5, **options):
    return LocalOutlierFactor(k, **options).fit(X).negative_outlier_factor_


@each_collection
def test_lof_has_the_very_scores_and_lazy_labels(rng, collection):
    X = rng.normal(size=(150, 3))
    X[::11] = X[1]
    X, expected = in_memory(collection, X), LocalOutlierFactor(5, contamination=0.1)
    model = LocalOutlierFactor(5, contamination=0.1)
    with passes() as made:
        labels = model.fit_predict(partitioned(X))
    assert len(made) == 2
    assert isinstance(labels, da.Array)
    assert_array_equal(labels.compute(), expected.fit_predict(X))
    assert_array_equal(model.negative_outlier_factor_, expected.negative_outlier_factor_)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_lof_counts_ties_and_copies_across_partitions(rng, metric):
    X = tied(rng)
    assert_allclose(scores(partitioned(X), metric=metric), scores(X, metric=metric), rtol=1e-13)


def test_lof_tells_rare_copies_from_common_ones_across_partitions(rng):
    X = hard_tables.copies_of_every_count(rng, 600)
    assert_allclose(-scores(partitioned(X), 3), neighbors.local_outlier_factor(X, 3))


def test_small_partitions_are_searched_together(rng, monkeypatch):
    monkeypatch.setattr(blocks, "LEAST_ROWS", 40)
    X, y = tied(rng), np.arange(150) % 3 == 0
    many = da.from_array(X, (4, 3))
    with mock.patch.object(blocks, "_merged_with", wraps=blocks._merged_with) as meetings:
        assert_allclose(scores(many), scores(X), rtol=1e-13)
    assert meetings.call_count == 4**2
    found, expected = (SMOTE(random_state=1).fit_resample(rows, y)[0] for rows in (many, X))
    assert_array_equal(found.compute(), expected)


def test_lof_with_fewer_locations_than_neighbours_and_large_integers(rng):
    for X in np.ones((20, 2)), rng.integers(0, 2, (20, 2)) + 2**60:
        assert_array_equal(scores(partitioned(X)), scores(X))


def test_lof_refuses_what_needs_the_rows(rng):
    X = tied(rng, 30)
    with pytest.raises(TypeError, match="kneighbors"):
        LocalOutlierFactor().fit(partitioned(X)).kneighbors(X)
    X[20, 1] = np.nan
    with pytest.raises(ValueError, match="column 1 has missing"):
        LocalOutlierFactor().fit(partitioned(X))


@pytest.mark.parametrize("method", ["predict", "decision_function", "score_samples"])
def test_lof_scores_new_partitions_lazily(rng, method):
    new = rng.normal(size=(30, 3))
    call = getattr(LocalOutlierFactor(5, novelty=True).fit(tied(rng)), method)
    with passes() as made:
        result = call(partitioned(new))
    assert not made
    assert_array_equal(result.compute(), call(new))
    assert_array_equal(call(X=partitioned(new)).compute(), call(new))
    assert not hasattr(LocalOutlierFactor(), method)


def test_smote_gives_the_same_array(rng, monkeypatch):
    monkeypatch.setattr(smote, "_LEAST_ROWS", 1)
    X, y = tied(rng), rng.choice(3, 150, p=[0.1, 0.8, 0.1])
    expected = SMOTE(random_state=1).fit_resample(X, y)
    for target in y, partitioned(y), da.from_array(y, chunks=40):
        with passes() as made:
            found = SMOTE(random_state=1).fit_resample(partitioned(X), target)
        assert len(made) == 2
        for ours, theirs in zip(found, expected, strict=True):
            assert ours.shape == theirs.shape
            assert_array_equal(ours.compute(), theirs, strict=True)


@pytest.mark.parametrize("labels", [object, "category"])
def test_smote_keeps_a_frames_types(rng, labels):
    y = pd.Series(rng.choice(["z", "b", "m"], 90, p=[0.2, 0.6, 0.2]), name="y", dtype=labels)
    times = 2**60 * (y == "m").to_numpy() + 2**55 + rng.integers(0, 10**5, 90)
    X = pd.DataFrame({"t": times, "x": rng.random(90, "f4"), "on": rng.random(90) < 0.5})
    X.index = y.index = rng.permutation(90)
    rows, target = SMOTE(random_state=1).fit_resample(partitioned(X), partitioned(y))
    expected = SMOTE(random_state=1).fit_resample(X, y)
    pd.testing.assert_frame_equal(rows.compute(), expected[0], check_exact=True)
    pd.testing.assert_series_equal(target.compute(), expected[1])
    assert_array_equal(cuprep.duplicated(rows).compute(), cuprep.duplicated(expected[0]))


def test_smote_refuses_a_small_class_at_once(rng):
    with pytest.raises(ValueError, match="class 1 has 2 row"):
        SMOTE().fit_resample(partitioned(tied(rng, 30)), np.arange(30) // 28)


def test_smote_refuses_a_target_of_identifiers(rng):
    with pytest.raises(ValueError, match="y is continuous"):
        SMOTE().fit_resample(partitioned(tied(rng)), np.arange(150))


def test_blocks_out_of_reach_are_not_searched():
    ids = np.arange(100).reshape(5, 20)
    apart = [blocks.as_block((row + 1000.0 * i)[:, None], row) for i, row in enumerate(ids)]
    with cuprep.trace() as calls:
        blocks.others_across(blocks.at_once, apart, 3, EUCLIDEAN)
    assert len(calls) == 5


@pytest.fixture
def small_gpu(virtual_gpu, monkeypatch):
    """Settings under which 150 rows take three blocks. No search may be given more."""
    monkeypatch.setattr(blocks, "LEAST_ROWS", 50)
    search, sizes = blocks.nearest, []

    def spy(X, queries, *arguments):
        assert not isinstance(X, np.ndarray)
        sizes.append(max(len(X), len(queries)))
        return search(X, queries, *arguments)

    monkeypatch.setattr(blocks, "nearest", spy)
    with config_context(memory_limit=1000):
        yield
    assert max(sizes) == 50


def on_cpu(function):
    with config_context(backend="cpu", memory_limit=10**9):
        return function()


def test_lof_streams(rng, small_gpu):
    X, new = tied(rng), tied(rng, 60) / 2

    def results():
        model = LocalOutlierFactor(5, novelty=True).fit(X)
        found = *model.kneighbors(), *model.kneighbors(new)
        return model.negative_outlier_factor_, model.score_samples(new), *found

    for ours, theirs in zip(results(), on_cpu(results), strict=True):
        assert_allclose(ours, theirs, rtol=1e-13)


def test_lof_streams_rare_and_common_copies(rng, small_gpu):
    X = rng.permutation(np.repeat(rng.normal(size=(12, 2)), [1, 2, 3, 60] * 3, axis=0))
    X = np.vstack([X, [[9, 9]] * 2, rng.normal(size=(37, 2))])
    model, new = LocalOutlierFactor(1, novelty=True).fit(X), np.unique(X, axis=0)
    assert_allclose(-model.negative_outlier_factor_, neighbors.local_outlier_factor(X, 1))
    assert_allclose(-model.score_samples(new), neighbors.local_outlier_factor(X, 1, queries=new))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SMOTE", {}),
        ("ADASYN", {}),
        ("BorderlineSMOTE", {"kind": "borderline-2"}),
        ("GaussianOverSampler", {}),
    ],
)
def test_samplers_stream(rng, small_gpu, name, options):
    X, y = tied(rng), np.arange(150) % 5 < 2
    sampler = getattr(cuprep, name)(random_state=0, **options)
    expected = on_cpu(lambda: sampler.fit_resample(X, y))
    assert_array_equal(sampler.fit_resample(X, y)[0], expected[0])


def test_the_imputer_streams(rng, virtual_gpu):
    X = rng.normal(size=(100, 3))
    X[::17, 1] = np.nan
    expected = on_cpu(lambda: cuprep.KNNImputer().fit_transform(X))
    with config_context(memory_limit=2000):
        assert_allclose(cuprep.KNNImputer().fit_transform(X), expected, rtol=1e-13)
