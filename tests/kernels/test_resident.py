"""Fitted rows and trees stay on the card between calls, and nowhere else."""

import gc
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep

MODELS = {
    "lof": (lambda: cuprep.LocalOutlierFactor(5, novelty=True), "decision_function"),
    "knn": (lambda: cuprep.KNNImputer(n_neighbors=3), "transform"),
}


@pytest.fixture(params=MODELS)
def case(request, rng):
    """A model that was fitted on the host, its rows, some queries, and a way to ask it."""
    make, method = MODELS[request.param]
    X, queries = np.split(rng.normal(size=(308, 5)).astype(np.float32), [300])
    if request.param == "knn":
        queries[::2, 1] = np.nan
    with cuprep.config_context(backend="numpy"):
        model = make().fit(X)
    return model, X, queries, lambda model, rows: getattr(model, method)(rows)


def on_host(ask, model, queries):
    with cuprep.config_context(backend="numpy"):
        return ask(model, queries)


def test_a_second_call_uploads_no_rows_and_builds_no_tree(virtual_gpu, monkeypatch, case):
    model, X, queries, ask = case
    queries = virtual_gpu.put(queries)
    first = ask(model, queries).get()
    assert virtual_gpu.counts.upload_bytes > X.nbytes
    monkeypatch.delattr("cuprep_kernels.neighbors.grow")
    virtual_gpu.counts.reset()
    assert_array_equal(ask(model, queries).get(), first)
    assert virtual_gpu.counts.upload_bytes < len(X)


def test_donors_that_were_fitted_on_the_card_are_not_sent_back(virtual_gpu, rng):
    X = rng.normal(size=(300, 5))
    X[:9, 0] = np.nan
    X = virtual_gpu.put(X)
    virtual_gpu.counts.reset()
    cuprep.KNNImputer().fit_transform(X)
    assert virtual_gpu.counts.upload_bytes < len(X)


def test_a_pickle_is_the_same_after_a_call(virtual_gpu, case):
    model, _, queries, ask = case
    before = pickle.dumps(model)
    found = ask(model, queries)
    assert pickle.dumps(model) == before
    assert_array_equal(ask(pickle.loads(before), queries), found)


def test_edits_new_types_and_a_new_fit_are_followed(virtual_gpu, case):
    model, X, queries, ask = case
    first = ask(model, queries)
    model.n_neighbors = 2
    if hasattr(model, "offset_"):
        model.n_neighbors_, model.offset_ = 2, -3.0
    assert not np.allclose(ask(model, queries), first)
    for rows in (queries, queries.astype(float) + 1e-9):
        rtol = 8 * np.finfo(rows.dtype).eps
        assert_allclose(ask(model, rows), on_host(ask, model, rows), rtol=rtol)
    model.fit(X[::3] + 1)
    assert_allclose(ask(model, queries), on_host(ask, model, queries), rtol=1e-6)


def test_each_card_has_its_own_copy(virtual_gpu, case):
    model, _, queries, ask = case
    expected = on_host(ask, model, queries)
    for number in (0, 1, 0, 1):
        with virtual_gpu.xp.cuda.Device(number):
            rows = virtual_gpu.put(queries)
        found = ask(model, rows)
        assert found.device.id == number
        assert_allclose(found.get(), expected, rtol=1e-6)


def test_the_memory_goes_with_the_fit_and_keeps_to_the_limit(virtual_gpu, case):
    model, X, queries, ask = case
    heap = virtual_gpu.limit_memory(2**30)
    with cuprep.config_context(memory_limit=X.nbytes - 1):
        ask(model, queries)
    gc.collect()
    assert heap.used == 0
    ask(model, queries)
    assert heap.used >= X.nbytes
    with cuprep.config_context(backend="numpy"):
        model.fit(X)
    gc.collect()
    assert heap.used == 0
