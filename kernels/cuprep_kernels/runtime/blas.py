"""Holds BLAS to one thread while the pool's threads call it."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

# The limit is process-wide. Overlapping callers share one limiter, because the second of two
# would record a single thread as the value to restore.
_lock = threading.Lock()
_holders = 0
_limiter: Any = None


@functools.cache
def _controller() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    global _holders, _limiter
    with _lock:
        if not _holders:
            _limiter = _controller().limit(limits=1)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limiter.restore_original_limits()


def _release_after_fork() -> None:
    global _lock, _holders
    if _holders:
        _limiter.restore_original_limits()
    _lock, _holders = threading.Lock(), 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_after_fork)
