"""Makes a fork wait while another thread loads or compiles kernels.

The child has only the thread that forked. It would wait for ever for a lock that another held.
"""

import importlib
import os
import sys
import threading
from typing import Any

_PACKAGES = ("cuprep", "numba", "llvmlite")


class _Held(threading.local):
    compiler_lock: Any = None


_held = _Held()


def _being_imported() -> set[str]:
    return {
        name
        for name, module in sys.modules.copy().items()
        if name.startswith(_PACKAGES)
        and getattr(getattr(module, "__spec__", None), "_initializing", False)
    }


def _hold() -> None:
    """Wait for other threads' imports, and take Numba's compiler lock.

    An import may need the compiler, so none is awaited with the lock in hand.
    """
    awaited: set[str] = set()
    while True:
        for name in _being_imported():
            awaited.add(name)
            importlib.import_module(name)  # returns once the other thread is done with it
        module = sys.modules.get("numba.core.compiler_lock")
        if lock := getattr(module, "global_compiler_lock", None):
            lock.acquire()
            _held.compiler_lock = lock
        if _being_imported() <= awaited:
            return
        _release()


def _release() -> None:
    lock, _held.compiler_lock = _held.compiler_lock, None
    if lock:
        lock.release()


def guard_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_release)
