import multiprocessing
import operator
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import cuprep
from cuprep_kernels.runtime import progress
from cuprep_kernels.runtime.blas import single_threaded_blas
from cuprep_kernels.runtime.pool import fold, for_each


@pytest.fixture(autouse=True)
def four_threads():
    with cuprep.config_context(backend="cpu", n_threads=4):
        yield


def test_results_merge_in_order_whenever_they_finish():
    def task(i):
        time.sleep(0.002 * (i % 3))
        return [i]

    assert fold(task, operator.add, range(30)) == list(range(30))


def test_tasks_run_side_by_side_and_nested_ones_inline():
    together = threading.Barrier(4, timeout=20)

    def task(_):
        together.wait()
        return [fold(lambda _: {threading.get_ident()}, operator.or_, range(9))]

    assert [len(threads) for threads in fold(task, operator.add, range(4))] == [1] * 4


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_stops_the_rest(error):
    started = []

    def task(i):
        started.append(i)
        if i == 5:
            raise error
        time.sleep(0.001)

    with pytest.raises(error):
        for_each(task, range(10_000))
    assert len(started) < 5000


def test_overlapping_blas_limits_are_undone():
    def blas_threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before, first, second = blas_threads(), single_threaded_blas(), single_threaded_blas()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert set(blas_threads()) == {1}
    second.__exit__(None, None, None)
    assert blas_threads() == before


def job(_=None):
    X = np.random.default_rng(0).normal(size=(300_000, 4))
    with cuprep.config_context(backend="cpu", n_threads=4):
        return cuprep.covariance(X).tobytes()


def test_many_calling_threads():
    with ThreadPoolExecutor(6) as executor:
        assert set(executor.map(job, range(12))) == {job()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_gets_a_pool_of_its_own():
    expected, context = job(), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: os._exit(job() != expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(("setting", "shown"), [(True, True), (False, False), ("auto", False)])
def test_progress_shows_only_where_wanted(monkeypatch, capsys, setting, shown):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    with cuprep.config_context(progress=setting, n_threads=1):
        cuprep.StandardScaler().fit(np.ones((300_000, 4)))
    assert ("cuprep moments" in capsys.readouterr().err) == shown


def test_kernels_work_with_nowhere_to_cache_them():
    code = """
import numba.core.caching
numba.core.caching._CacheLocator.ensure_cache_path = lambda self: open("/", "w")
import cuprep
print(cuprep.StandardScaler().fit([[1.0], [3.0]]).mean_)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[2.]"
