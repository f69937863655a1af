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

import cuprep
from cuprep_kernels.runtime import pool, progress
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


@pytest.mark.parametrize("before", ["", "work()"], ids=["first call", "later call"])
def test_a_thread_that_outlives_the_main_one_gets_its_result(before):
    code = f"""
import threading, numpy as np, cuprep
cuprep.set_config(backend="cpu", n_threads=4)
def work():
    return cuprep.StandardScaler().fit(np.tile([[1.0], [3.0]], (10**6, 4))).mean_.tolist()
{before}
threading.Thread(target=lambda: (threading.main_thread().join(), print(work()))).start()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"{[2.0] * 4}\n"


def test_the_caller_does_all_the_work_where_no_thread_can_start(monkeypatch):
    """The executor has queued the call by the time that it fails, so another thread may run it."""
    queued = []

    def refuse(*call):
        queued.append(threading.Thread(target=call[0], args=call[1:]))
        queued[-1].start()
        raise RuntimeError("can't start new thread")

    def task(_):
        queued[0].join()
        return [threading.get_ident()]

    monkeypatch.setattr(pool._executor, "submit", refuse)
    assert fold(task, operator.add, range(9)) == [threading.get_ident()] * 9
