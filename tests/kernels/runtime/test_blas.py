"""BLAS has one thread while the pool calls it, and is then left as it was found."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import cuprep
from cuprep_kernels.runtime import blas
from cuprep_kernels.runtime.blas import single_threaded_blas


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def three_threads():
    """The limit is set by a thread that has ended, so no living one controls OpenBLAS."""
    cuprep.PCA()  # loads SciPy's BLAS beside NumPy's
    blas._libraries.cache_clear()
    with ThreadPoolExecutor(1) as thread:
        limits = thread.submit(threadpool_limits, 3, "blas").result()
    yield
    with ThreadPoolExecutor(1) as thread:
        thread.submit(limits.restore_original_limits).result()


def fit(X):
    with cuprep.config_context(backend="cpu"):
        cuprep.PCA(2).fit(X)


def overlap(threads_now):
    """Return what each of two threads sees, where the first to start is also the first to end."""
    first, second = single_threaded_blas(), single_threaded_blas()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        during = other.submit(threads_now).result()
        other.submit(second.__exit__, None, None, None).result()
        return during, threads_now(), other.submit(threads_now).result()


def test_the_last_of_overlapping_callers_restores_the_limit():
    assert overlap(blas_threads) == ({1}, {3}, {3})


def test_each_caller_restores_a_limit_that_is_its_own(monkeypatch):
    class PerThread(threading.local):
        internal_api, num_threads = "mkl", 8

        def set_num_threads(self, n_threads):
            self.num_threads = n_threads

    library = PerThread()
    monkeypatch.setattr(blas, "_libraries", lambda: [library])
    assert overlap(lambda: library.num_threads) == (1, 8, 8)


def test_fits_in_four_threads_leave_the_limit_as_it_was(rng):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(fit, [rng.normal(size=(500, 40))] * 40))
        assert blas_threads() == {3}


def test_another_thread_can_set_a_limit_after_a_fit(rng):
    def limited():
        with threadpool_limits(2, "blas"):
            return blas_threads()

    fit(rng.normal(size=(500, 40)))
    with ThreadPoolExecutor(1) as other:
        assert other.submit(limited).result() == {2}
    assert blas_threads() == {3}


def test_a_limit_that_another_thread_holds_is_lowered_and_restored():
    def held():
        with single_threaded_blas():
            return blas_threads()

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        assert (other.submit(held).result(), blas_threads()) == ({1}, {2})
