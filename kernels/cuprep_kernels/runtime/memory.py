"""How much memory work may use, and the refusal of results that cannot fit."""

import functools
import math
import os
from collections.abc import Callable

from cuprep_kernels.runtime import cgroups, gpu
from cuprep_kernels.runtime.arrays import spans
from cuprep_kernels.runtime.settings import setting

_DEFAULT_HOST_LIMIT = 10**9
_ALWAYS_FITS = 2**26  # asking a GPU for its free memory is slow next to small work
_BLOCK_CELLS = {"cpu": 2**16, "cuda": 2**23}  # these stay in a core's cache, or fill a GPU
_BYTES_A_CELL = 128
_PRODUCT_CELLS = 2**26  # enough that a tile takes a GPU far longer than its launches


def working_bytes(backend: str) -> int:
    """Return the `memory_limit` setting, or its default on this back end."""
    if limit := setting("memory_limit"):
        return int(min(limit, 2**62))
    if backend == "cuda":
        return gpu.current().free_bytes // 3
    return int(min(_DEFAULT_HOST_LIMIT, _host_bytes() / 3))


def loadable_bytes(is_lone_column: bool) -> float:
    """Return how much of a table that is not in memory may be loaded."""
    limit = None if is_lone_column else setting("memory_limit")
    return limit or _host_bytes() / (8 if is_lone_column else 3)  # work takes copies of either


def is_within_limit(n_bytes: int, backend: str) -> bool:
    if n_bytes <= _ALWAYS_FITS and not setting("memory_limit"):
        return True
    return n_bytes <= working_bytes(backend)


def in_blocks(n_items: int, cells_each: int, backend: str) -> list[slice]:
    """Split work of a plain form into blocks, of which it may hold several float64 copies."""
    cells = _BLOCK_CELLS[backend]
    if not is_within_limit(min(n_items * cells_each, cells) * _BYTES_A_CELL, backend):
        cells = working_bytes(backend) // _BYTES_A_CELL
    return spans(n_items, max(1, cells // max(1, cells_each)))


def in_product_tiles(n_items: int, cells_each: int) -> list[slice]:
    """Split a float32 matrix product on a GPU into tiles, of at most a quarter of the limit."""
    cells = _PRODUCT_CELLS
    if not is_within_limit(min(n_items * cells_each, cells) * 16, "cuda"):
        cells = working_bytes("cuda") // 16
    return spans(n_items, max(1, cells // cells_each))


def require_room(what: str, n_bytes: int, backend: str = "cpu", copies: int = 1) -> None:
    """Refuse a result of `n_bytes`, if the `copies` of it that the work needs cannot fit."""
    if n_bytes * copies <= _ALWAYS_FITS:
        return
    room = gpu.current().free_bytes if backend == "cuda" else _host_bytes()
    if n_bytes * copies > room:
        total = f" ({format_bytes(n_bytes * copies)} while it is computed)" * (copies > 1)
        where = "the GPU has {} free" if backend == "cuda" else "this machine has {}"
        raise MemoryError(
            f"{what} needs {format_bytes(n_bytes)} of memory{total}, "
            f"and {where.format(format_bytes(room))}"
        )


def _gpu_has_room(n_bytes: int) -> bool:
    if n_bytes > _ALWAYS_FITS:
        return n_bytes <= gpu.current().free_bytes
    try:
        gpu.current().xp.empty(n_bytes, "u1")  # quicker than asking, as it comes from the pool
    except MemoryError:
        return False
    return True


def fits_on_gpu(n_bytes: int) -> bool:
    """Return whether a table may be sent whole.

    It must leave room for a result and for the work.
    """
    return is_within_limit(n_bytes, "cuda") and _gpu_has_room(3 * n_bytes)


def in_pieces_that_fit(
    work: Callable[[list[slice]], object], pieces: list[slice], rows_done: Callable[[], int]
) -> None:
    """Call `work(pieces)`, halving the remaining pieces whenever the GPU runs out of memory.

    Any `MemoryError` counts, because CuPy's sorts raise the plain one.
    """
    step, n_rows = pieces[0].stop, pieces[-1].stop
    while True:
        try:
            work(pieces)
            return
        except MemoryError as error:  # leaving this block frees what the failed piece held
            if step == 1:
                raise MemoryError(
                    "the GPU has too little free memory for this step, even one row at a time: "
                    'free some, or use config_context(backend="cpu")'
                ) from error
        step, done = (step + 1) // 2, rows_done()
        pieces = [slice(done + s.start, done + s.stop) for s in spans(n_rows - done, step)]


def format_bytes(n_bytes: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if n_bytes < 999.5:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1000
    return f"{n_bytes:,.0f} PB"


@functools.cache
def _host_bytes() -> float:
    """Return physical memory, or a container's share of it."""
    if not hasattr(os, "sysconf"):  # Windows refuses a large allocation by itself
        return math.inf
    return min(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), cgroups.memory_bytes())
