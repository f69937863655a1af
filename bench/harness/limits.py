"""Hardware limits: the plainest call that moves as many bytes, or does as many products."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from bench.harness.arrays import blocks
from bench.harness.contenders import Contender, Limit
from bench.harness.libraries import cp, cupyx, torch
from bench.harness.machines import N_THREADS

_POOL = ThreadPoolExecutor(N_THREADS)


def read(X: np.ndarray) -> tuple[str, Contender]:
    return "read", Contender(lambda: _on_all_cores(np.max, np.array_split(X, N_THREADS)))


def copy(X: np.ndarray) -> tuple[str, Contender]:
    """Into a fresh array, since a result's page faults are part of its cost."""

    def run() -> np.ndarray:
        out = np.empty_like(X)
        _on_all_cores(np.copyto, np.array_split(out, N_THREADS), np.array_split(X, N_THREADS))
        return out

    return "copy", Contender(run)


def column_products(X: np.ndarray) -> tuple[str, Contender]:
    """`X.T @ X`, with nothing centred."""
    return "product", Contender(_threaded_blas(lambda part: part.T @ part, blocks(X, 2**20)))


def row_products(X: np.ndarray) -> tuple[str, Contender]:
    """One triangle of `X @ X.T`, from the time of some tiles that stay in the cache."""
    tile, repeats = X[:512], 200
    other = tile.T.copy()

    def multiply(out: np.ndarray) -> None:
        for _ in range(repeats):
            np.matmul(tile, other, out=out)

    outs = np.empty((N_THREADS, len(tile), len(tile)), X.dtype)
    scale = len(X) ** 2 / 2 / (outs.size * repeats)
    return "product", Contender(_threaded_blas(multiply, outs), scale)


def device_traffic(passes: int) -> Limit:
    """So many reads or writes of the table, at the rate of a copy, which is one of each."""

    def limit(X: Any) -> tuple[str, Contender]:
        def run() -> None:
            cp.empty_like(X).data.copy_from_device_async(X.data, X.nbytes)

        return f"{passes}-pass copy", Contender(run, passes / 2)

    return limit


def device_products(count: Callable[[int, int], float]) -> Limit:
    """`count(rows, columns)` multiply-adds, at the rate of a large float16 matrix product."""

    def limit(X: Any) -> tuple[str, Contender]:
        side = 8192
        square = cp.random.default_rng(0).standard_normal(size=(side, side)).astype(np.float16)

        def run() -> Any:
            tensor = torch.from_dlpack(square)
            return tensor @ tensor

        return "float16 product", Contender(run, count(*X.shape) / side**3)

    return limit


def pinned_copy(*, and_back: bool) -> Limit:
    """An upload from page-locked memory, and a download too where the result is a table."""

    def limit(X: np.ndarray) -> tuple[str, Contender]:
        host, device = cupyx.empty_pinned(X.shape, X.dtype), cp.empty(X.shape, X.dtype)

        def run() -> None:
            device.set(host)
            if and_back:
                device.get(out=host)

        return "pinned copy", Contender(run)

    return limit


def _on_all_cores(function: Callable[..., Any], *parts: Iterable[Any]) -> None:
    list(_POOL.map(function, *parts))


def _threaded_blas(function: Callable[[Any], Any], parts: Iterable[Any]) -> Callable[[], None]:
    controller, run = ThreadpoolController(), partial(_on_all_cores, function, list(parts))
    return controller.wrap(limits=1, user_api="blas")(run)
