"""Chooses between an op's plain form, which needs no compiler, and its kernels.

The two may round differently, so the choice depends on the settings and the table alone, and
never on what the kernel cache holds. The exception is `is_sooner_compiled`.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.cache_files import holds_kernels_of
from cuprep_kernels.runtime.compiler import why_no_numba
from cuprep_kernels.runtime.settings import setting

SMALL_TABLE = 2**17  # cells, up to which the plain forms are still ahead of scikit-learn
_LONGEST_PLAIN = 0.25  # seconds, for an op that does much work on each cell
# What a process spends in one op's plain form before it loads the kernels, or compiles them.
_SECONDS_TO_LOAD, _SECONDS_TO_COMPILE = 0.02, 5.0

_table_cells: ContextVar[float] = ContextVar("cuprep table", default=0)
_plain_seconds: dict[str, float] = {}


@contextmanager
def working_on(n_cells: float) -> Iterator[None]:
    """Make the ops in this block count as part of a job on so many cells.

    A large table's ops then keep to the kernels, even where they get one short column of it.
    """
    token = _table_cells.set(max(n_cells, _table_cells.get()))
    try:
        yield
    finally:
        _table_cells.reset(token)


def takes_kernels(backend: str, n_cells: int = 0, plain_seconds: float = 0.0) -> bool:
    """Return whether work on so many cells, which takes so long in plain form, is compiled."""
    chosen = setting("backend")
    if chosen == "numpy":
        return False
    if backend == "cuda":
        return not gpu.why_no_kernels()
    if chosen == "numba":
        if reason := why_no_numba():
            raise RuntimeError(f"the numba back end cannot run, because {reason}")
        return True
    is_small = max(n_cells, _table_cells.get()) <= SMALL_TABLE and plain_seconds <= _LONGEST_PLAIN
    return not is_small and not why_no_numba()


def is_sooner_compiled(name: str, plain_seconds: float) -> bool:
    """Return whether a step on a small host table should take an op's kernels after all.

    It depends on the cache and on earlier calls, so both forms of the step must give the same bits.
    """
    if setting("backend") == "numpy":
        return False
    spent = _plain_seconds[name] = _plain_seconds.get(name, 0.0) + plain_seconds
    if f"cuprep_kernels.{name}.cpu" in sys.modules:
        patience = 0.0
    else:
        patience = _SECONDS_TO_LOAD if holds_kernels_of(name) else _SECONDS_TO_COMPILE
    return spent > patience and not why_no_numba()
