"""Results do not depend on the back end, the threads or the chunks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cuprep
from tests.engine.containers import frame, values_of
from tests.engine.public_names import each_name

# A GPU's threads add to float64 totals in whatever order they arrive. docs/gpu.md states this.
ATOMICS_TOLERANCE = 1e-12


def assert_within(share, result, expected):
    """The share is of the largest expected value."""
    largest = np.nanmax(np.abs(np.asarray(expected, float)), initial=0)
    assert_allclose(result, expected, rtol=0, atol=share * largest)


def run_with(entry, X, y, **settings):
    with cuprep.config_context(**settings):
        return entry.run(X, y)


@each_name()
def test_every_op_runs_on_the_chosen_back_end_and_agrees_with_the_cpu(backend, rng, entry):
    X, y = entry.data(rng, 301)
    with cuprep.trace() as calls:
        result = entry.run(X, y)
    assert {call.backend for call in calls} == ({backend.traced} if entry.runs_ops else set())
    assert_allclose(result, run_with(entry, X, y, backend="cpu"), rtol=1e-9, atol=1e-9)


@each_name()
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.rotates("dtype")
def test_the_thread_count_changes_no_bit(rng, entry, dtype):
    X, y = entry.data(rng, 10_000 if entry.searches else 300_000, dtype)
    expected = run_with(entry, X, y, backend="cpu", n_threads=1)
    for n_threads in (2, 5):
        assert_array_equal(run_with(entry, X, y, backend="cpu", n_threads=n_threads), expected)


@each_name()
@pytest.mark.parametrize("container", ["host", "device", "pandas"])
def test_a_small_memory_limit_changes_only_rounding(backend, rng, entry, container):
    X, y = entry.data(
        rng,
        401
        if entry.searches and backend.emulated
        else 1501
        if entry.searches and backend.is_plain
        else 5003,
    )
    if entry.skips_missing:
        X[: len(X) // 2, 1] = np.nan  # whole chunks have nothing in this column
    expected = run_with(entry, X, y, backend="cpu")
    if container == "pandas":
        result = values_of(run_with(entry, frame("pandas", X), y, memory_limit=50_000))
    else:
        placed = backend.put(X) if container == "device" else X
        result = backend.get(run_with(entry, placed, y, memory_limit=50_000))
    assert_allclose(result, expected, rtol=1e-9, atol=1e-9)


@each_name()
def test_calls_from_several_threads_at_once(rng, entry):
    jobs = [entry.data(rng, 2000 if entry.searches else 50_000) for _ in range(4)]

    def run(job):
        return run_with(entry, *job, backend="cpu")

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(run, jobs))
    for job, result in zip(jobs, results, strict=True):
        assert_allclose(result, run(job), rtol=1e-9, atol=1e-9)


@each_name(lambda entry: entry.use)
def test_a_second_fit_forgets_the_first(backend, rng, entry):
    X, y = entry.data(rng)
    refitted = entry.fit(frame("pandas", X[:30, :3] * 7)).fit(X, y)
    assert not hasattr(refitted, "feature_names_in_")
    is_real_gpu = backend.name == "cuda" and not backend.emulated
    tolerance = ATOMICS_TOLERANCE if is_real_gpu else 0
    assert_within(tolerance, entry.use(refitted, X), entry.use(entry.fit(X), X))


@each_name()
def test_the_order_of_a_gpus_threads_changes_only_the_last_digits(virtual_gpu, rng, entry):
    X, y = entry.data(rng, 301)
    results = []
    for reverse in (False, True):
        virtual_gpu.set_thread_order(reverse=reverse)
        results.append(entry.run(X, y))
    assert_within(ATOMICS_TOLERANCE, *results)
