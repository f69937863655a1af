"""Holds BLAS to one thread while the pool's threads call it."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

# The limit is process-wide. Only the first of overlapping callers sets it, because the second
# would record a single thread as the value to restore.
_lock = threading.Lock()
_holders = 0
_lowered: list[tuple[Any, int]] = []  # each library, and the threads that it had


@functools.cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _restore() -> None:
    while _lowered:
        library, n_threads = _lowered.pop()
        library.set_num_threads(n_threads)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    global _holders
    with _lock:
        for library in () if _holders else _libraries():
            if (n_threads := library.num_threads) != 1:
                _lowered.append((library, n_threads))
                library.set_num_threads(1)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _restore()


def _release_after_fork() -> None:
    global _lock, _holders
    _restore()
    _lock, _holders = threading.Lock(), 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_after_fork)
