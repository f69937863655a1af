"""Threads and processes give the same results, never hang, and share the cores."""

import importlib
import multiprocessing
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import cuprep
from cuprep_kernels.runtime import pool
from cuprep_kernels.runtime.blas import single_threaded_blas
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.settings import thread_count
from tests.engine.public_names import PUBLIC, each_name

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="forks")

PATIENCE = 120  # seconds, after which a worker counts as hung
BY_NAME = {entry.name: entry for entry in PUBLIC}
FEW = ["StandardScaler", "PCA"]


def results_of(names, n_rows=300):
    entries = [BY_NAME[name] for name in names]
    with cuprep.config_context(backend="cpu", n_threads=2):
        return [entry.run(*entry.data(np.random.default_rng(0), n_rows)) for entry in entries]


def assert_same(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert_allclose(result, wanted, rtol=1e-9, atol=1e-9)


def in_a_child(method, function, *arguments):
    with multiprocessing.get_context(method).Pool(1) as workers:
        return workers.apply_async(function, arguments).get(PATIENCE)


@each_name(lambda entry: entry.use)
def test_one_fitted_estimator_serves_many_threads(rng, entry):
    jobs = [entry.data(rng, 100 if entry.searches else 5000)[0] for _ in range(4)]
    start = threading.Barrier(len(jobs))

    def use(X):
        start.wait(PATIENCE)
        with cuprep.config_context(backend="cpu", n_threads=2, memory_limit=200_000):
            return [entry.use(fitted, X) for _ in range(2)]

    fitted = entry.fit(entry.data(rng)[0])
    saved = pickle.dumps(fitted)
    with ThreadPoolExecutor(len(jobs)) as threads:
        results = list(threads.map(use, jobs))
    for X, result in zip(jobs, results, strict=True):
        assert_same(result, [entry.use(pickle.loads(saved), X)] * 2)


@needs_fork
def test_every_name_gives_the_same_in_a_forked_child():
    expected = results_of(BY_NAME)
    assert_same(in_a_child("fork", results_of, list(BY_NAME)), expected)


@pytest.mark.parametrize("how", ["spawn", "loky", "threading"])
def test_other_workers_give_the_same(how):
    expected = results_of(FEW)
    if how == "spawn":
        results = [in_a_child(how, results_of, FEW)]
    else:
        parallel = joblib.Parallel(2, backend=how, timeout=PATIENCE)
        results = parallel(joblib.delayed(results_of)(FEW) for _ in range(2))
    for result in results:
        assert_same(result, expected)


@needs_fork
def test_a_fork_while_another_thread_is_at_work():
    def work():
        while not stop.is_set():
            results_of(FEW, 200_000)

    expected, stop = results_of(FEW, 200_000), threading.Event()
    with ThreadPoolExecutor(1) as threads:
        busy = threads.submit(work)
        try:
            for _ in range(2):
                assert_same(in_a_child("fork", results_of, FEW, 200_000), expected)
        finally:
            stop.set()
        busy.result()


def takes_the_compiler():
    with global_compiler_lock:
        return True


@needs_fork
def test_a_fork_while_another_thread_compiles():
    def compile_slowly():
        with global_compiler_lock:
            started.set()
            time.sleep(0.3)

    started = threading.Event()
    with ThreadPoolExecutor(1) as threads:
        threads.submit(compile_slowly)
        started.wait(PATIENCE)
        assert in_a_child("fork", takes_the_compiler)
        assert threads.submit(takes_the_compiler).result(PATIENCE)


def imports(name):
    return importlib.import_module(name).IS_WHOLE


@needs_fork
def test_a_fork_while_another_thread_loads_kernels(tmp_path, monkeypatch):
    (tmp_path / "cuprep_slow.py").write_text("import time\ntime.sleep(0.3)\nIS_WHOLE = True\n")
    monkeypatch.syspath_prepend(tmp_path)
    with ThreadPoolExecutor(1) as threads:
        loading = threads.submit(imports, "cuprep_slow")
        while "cuprep_slow" not in sys.modules and not loading.done():
            time.sleep(0.001)
        assert in_a_child("fork", imports, "cuprep_slow")
    del sys.modules["cuprep_slow"]


def threads_in_use():
    """cuprep's own, and those of BLAS during a call and after it."""

    def of_blas():
        return max(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")

    with cuprep.config_context(backend="cpu"), threadpool_limits(2):
        with chosen_backend(0, 0, None):
            during = of_blas()
        return thread_count(), during, of_blas()


@needs_fork
@pytest.mark.parametrize(("share", "expected"), [("", (1, 1, 2)), ("2", (2, 2, 2))])
def test_a_worker_takes_one_core_unless_it_is_given_more(monkeypatch, share, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", share)
    with single_threaded_blas():  # the child must not inherit this
        assert in_a_child("fork", threads_in_use) == expected


def test_callers_from_many_threads_share_the_cores():
    """Once three callers are at work on three cores, each helper finishes its item and stops."""
    all_at_work, late_helpers = threading.Barrier(3), []
    crowded, release = threading.Event(), threading.Barrier(3)

    def call(_):
        me, is_first = threading.get_ident(), True

        def task(item):
            nonlocal is_first
            if threading.get_ident() != me:
                late_helpers.append(crowded.is_set())
                crowded.wait(PATIENCE)
            elif is_first:
                is_first = False
                all_at_work.wait(PATIENCE)
                crowded.set()
                time.sleep(0.05)
                counts.append(sum(late_helpers))
                release.wait(PATIENCE)
            return [item]

        with cuprep.config_context(n_threads=3):
            return pool.fold(task, list.__add__, range(50))

    counts = []
    with ThreadPoolExecutor(3) as threads:
        assert_array_equal(list(threads.map(call, range(3))), [range(50)] * 3)
    assert max(counts) <= 2  # one that had a core already may have been slow to start
