"""The search, block against block, for rows that no one device holds.

Every step is a pure function of host arrays that chooses its own back end. It is called through
a `Run`: `at_once` streams host blocks through a GPU, and a `Graph` hands the steps to Dask.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cuprep_kernels.factorize import require_few_enough
from cuprep_kernels.neighbors import nearest, search_work, without_selves
from cuprep_kernels.neighbors.exact import EUCLIDEAN, MANHATTAN, NO_ROW, Lists
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.dispatch import form_module
from cuprep_kernels.runtime.forms import takes_kernels
from cuprep_kernels.runtime.memory import is_within_limit, require_room, working_bytes
from cuprep_kernels.runtime.placement import chosen_backend
from cuprep_kernels.runtime.transfer import to_backend, to_host

Result = TypeVar("Result")

Run = Callable[..., Any]
"""`run(function, *arguments)` gives the result, or a stand-in that later runs take for it."""

LEAST_ROWS, _MOST_ROWS = 2**11, 2**24  # in a block that is cut or joined


def at_once(function: Callable[..., Result], *arguments: object) -> Result:
    return function(*arguments)


class Block(NamedTuple):
    points: np.ndarray
    ids: np.ndarray  # ascending positions among the rows of all blocks
    box: np.ndarray  # each column's least and greatest value


def as_block(points: np.ndarray, ids: np.ndarray) -> Block:
    box = np.array([points.min(axis=0, initial=np.inf), points.max(axis=0, initial=-np.inf)], "f8")
    return Block(points, ids.astype(np.int32), box)


def _row_bytes(width: int, dtype: np.dtype, k: int) -> int:
    return width * dtype.itemsize + 12 * k


def fits_gpu(shape: tuple[int, int], dtype: np.dtype, k: int) -> bool:
    """Return whether these rows, each with a list of `k` neighbours, fit `memory_limit`."""
    n_rows, width = shape
    return n_rows <= LEAST_ROWS or is_within_limit(n_rows * _row_bytes(width, dtype, k), "cuda")


def cut(points: np.ndarray, k: int) -> list[Block]:
    """Split host rows into blocks, any two of which the GPU can search."""
    require_few_enough(len(points))
    fitting = working_bytes("cuda") // (2 * _row_bytes(points.shape[1], points.dtype, k))
    pieces = spans(len(points), min(max(fitting, LEAST_ROWS), _MOST_ROWS))
    return [as_block(points[rows], np.arange(rows.start, rows.stop)) for rows in pieces]


def joined_if_small(run: Run, blocks: Sequence[object], sizes: Iterable[int]) -> list[Any]:
    """Join consecutive small blocks. Each pair of blocks costs a few steps, however small."""
    groups: list[list[object]] = []
    n_rows = LEAST_ROWS
    for block, size in zip(blocks, sizes, strict=True):
        if n_rows >= LEAST_ROWS:
            groups.append([])
            n_rows = 0
        groups[-1].append(block)
        n_rows += size
    return [run(_concatenated, *group) if len(group) > 1 else group[0] for group in groups]


def _concatenated(*blocks: Block) -> Block:
    points, ids, _ = zip(*blocks, strict=True)
    return as_block(np.concatenate(points), np.concatenate(ids))


@contextmanager
def on_device(points: np.ndarray, queries: np.ndarray, *more: np.ndarray) -> Iterator[list[Array]]:
    """Yield the arrays on the back end that suits this search."""
    with chosen_backend(queries.nbytes, search_work(*points.shape), None) as backend:
        yield [to_backend(array, backend) for array in (points, queries, *more)]


def within_reach(block: Block, queries: np.ndarray, limits: np.ndarray, metric: int) -> np.ndarray:
    """Return the queries that are no farther from the block's box than their limits."""
    if not len(block.ids):
        return np.empty(0, np.intp)
    gaps = np.maximum(block.box[0] - queries, queries - block.box[1]).clip(min=0)
    least = gaps.sum(axis=1) if metric == MANHATTAN else np.einsum("ij,ij->i", gaps, gaps)
    if metric != MANHATTAN:
        least = np.sqrt(least) if metric == EUCLIDEAN else least / 2
    return np.flatnonzero(least * (1 - 1e-9) - 1e-150 <= limits)  # whatever the rounding


def lists_across(
    run: Run,
    queries: object,
    blocks: Sequence[object],
    k: int,
    metric: int,
    home: int = 0,
) -> Any:
    """Return the `k` nearest rows, by id, for a block of queries. Places left over hold `NO_ROW`.

    The blocks from `home` outwards come first: in sorted rows, they rule out most of the rest.
    """
    lists = run(_empty_lists, queries, k)
    for j in sorted(range(len(blocks)), key=lambda j: abs(j - home)):
        lists = run(_merged_with, lists, queries, blocks[j], metric)
    return lists


def others_across(run: Run, blocks: Sequence[object], k: int, metric: int) -> list[Any]:
    """Return, for each block, the lists of the `k` other rows nearest to each of its own."""
    return [
        run(_others, lists_across(run, block, blocks, k + 1, metric, i), block)
        for i, block in enumerate(blocks)
    ]


def streamed_nearest(X: np.ndarray, queries: np.ndarray | None, k: int, metric: int) -> Lists:
    """Return what `nearest` would, for host rows that pass through the GPU two blocks at a time."""
    n_queries, blocks = len(X if queries is None else queries), cut(X, k)
    what = f"a list of {k:,} neighbours for each of {n_queries:,} rows"
    require_room(what, 12 * n_queries * k, copies=2)
    if queries is None:
        found = others_across(at_once, blocks, k, metric)
    else:
        found = [lists_across(at_once, each, blocks, k, metric) for each in cut(queries, k)]
    return Lists(*map(np.concatenate, zip(*found, strict=True)))


def _empty_lists(queries: Block, k: int) -> Lists:
    shape = len(queries.ids), k
    return Lists(np.full(shape, np.inf), np.full(shape, NO_ROW, np.int32))


def _others(lists: Lists, block: Block) -> Lists:
    return without_selves(lists, block.ids)


def _merged_with(lists: Lists, queries: Block, block: Block, metric: int) -> Lists:
    """Return the lists with one more block's rows merged in."""
    near = within_reach(block, queries.points, lists.distances[:, -1], metric)
    if not len(near):
        return lists
    k = min(lists.rows.shape[1], len(block.ids))
    with on_device(block.points, queries.points[near]) as (points, asking):
        distances, rows = map(to_host, nearest(points, asking, k, metric))
    merged = Lists(lists.distances.copy(), lists.rows.copy())
    on_host = form_module("neighbors", "cpu" if takes_kernels("cpu", rows.size) else "plain")
    on_host.merge(merged, near, Lists(distances, block.ids[rows]))
    return merged


def looked_up(
    run: Run,
    wanted: object,
    ids: Sequence[object],
    values: Sequence[object],
) -> Any:
    """Return the value of each `wanted` id, where each block has `values` for its `ids`."""
    return run(_placed, wanted, *(run(_picked, wanted, *b) for b in zip(ids, values, strict=True)))


def _picked(wanted: np.ndarray, ids: np.ndarray, values: np.ndarray) -> tuple[Array, Array]:
    wanted = wanted.ravel()
    places = np.flatnonzero((wanted >= ids[0]) & (wanted <= ids[-1]) if len(ids) else [])
    return places, values[np.searchsorted(ids, wanted[places])]


def _placed(wanted: np.ndarray, *pieces: tuple[Array, Array]) -> np.ndarray:
    like = pieces[0][1]
    out = np.empty((wanted.size, *like.shape[1:]), like.dtype)
    for places, values in pieces:
        out[places] = values
    return out.reshape(*wanted.shape, *like.shape[1:])
