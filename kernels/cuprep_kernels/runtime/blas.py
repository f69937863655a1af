"""Holds BLAS to one thread while the pool's threads call it."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import LibController, ThreadpoolController

_Lowered = list[tuple[LibController, int]]  # each library, and the threads that it had

# Most libraries have one limit for the process, which the last of overlapping callers restores.
_lock = threading.Lock()
_holders = 0
_lowered: _Lowered = []


@functools.cache
def _libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _has_limit_per_thread(library: LibController) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _set_threads(library: LibController, n_threads: int) -> None:
    """From threadpoolctl 3.8 on, `set_num_threads` gives OpenBLAS to the first thread that calls
    it and ignores all others. This sets the limit from any thread, and claims nothing."""
    getattr(library, "_real_set_num_threads", library.set_num_threads)(n_threads)


def _restore(lowered: _Lowered) -> None:
    while lowered:
        library, n_threads = lowered.pop()
        if library.num_threads == 1:  # any other limit was set by someone else since
            _set_threads(library, n_threads)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    global _holders
    own: _Lowered = []
    with _lock:
        for library in _libraries():
            is_own = _has_limit_per_thread(library)
            if (is_own or not _holders) and (n_threads := library.num_threads) != 1:
                (own if is_own else _lowered).append((library, n_threads))
                _set_threads(library, 1)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _restore(own)
            _holders -= 1
            if not _holders:
                _restore(_lowered)


def _release_after_fork() -> None:
    global _lock, _holders
    _restore(_lowered)
    _lock, _holders = threading.Lock(), 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_after_fork)
