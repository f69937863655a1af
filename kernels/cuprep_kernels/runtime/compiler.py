"""What can be said of Numba, and to it, before it is imported. Only kernels import it."""

import functools
import threading
from collections.abc import Callable
from typing import Any

_lock = threading.Lock()
_waiting: list[tuple[Callable[..., object], bool]] = []
_register: Callable[[Callable[..., object], bool], object] | None = None


@functools.cache
def why_no_numba() -> str | None:
    """Return why no kernel can be compiled, or None. This imports Numba."""
    try:
        import numba
    except (ImportError, OSError) as error:  # the second is llvmlite's, for its library
        return f"Numba does not load ({error})"
    return "NUMBA_DISABLE_JIT is set" if numba.config.DISABLE_JIT else None


def shared(function: Callable[..., object], inline: bool = False) -> Any:
    """Mark scalar logic that kernels of both back ends call, and that plain Python can run too."""
    with _lock:
        if _register is None:
            _waiting.append((function, inline))
        else:
            _register(function, inline)
    return function


def cpu_helper(function: Callable[..., object]) -> Any:
    """Mark part of a CPU kernel. A real call would copy every field of each array it passes."""
    return shared(function, inline=True)


def register_shared_by(register: Callable[[Callable[..., object], bool], object]) -> None:
    """Give Numba the functions that are marked, now and from now on."""
    global _register
    with _lock:
        _register = register
        while _waiting:
            register(*_waiting.pop())
