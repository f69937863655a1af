"""The search on tensor cores, for queries that the tree does not help.

Rows are centred, scaled and rounded to float16. Products of these only *filter*: a pair is
dropped only if it must lie beyond the query's current k-distance, and the rest are measured
exactly. The rows are shuffled and met in stages, each as large as all before it, so a stage
leaves a query about k candidates. A query with too many is handed back unfinished.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numba import float32, uint32

from cuprep_kernels.neighbors.exact import COSINE, MANHATTAN, NO_ROW, Lists, Queries, insert
from cuprep_kernels.neighbors.tree import LEAF, Tree
from cuprep_kernels.neighbors.walking import measure
from cuprep_kernels.random import uniform
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, ceil_div, namespace, spans
from cuprep_kernels.runtime.intrinsics import load_four, lowest_bit
from cuprep_kernels.runtime.jit import gpu_helper, gpu_kernel
from cuprep_kernels.runtime.progress import Progress
from cuprep_kernels.runtime.tensor import multiply_float16

if TYPE_CHECKING:
    from numba.cuda.dispatcher import CUDADispatcher

cuda = gpu.import_cuda()

LEAST_ROWS = 2**13
_SLAB = 32  # columns that one 16-byte load by each thread brings in
_QUERIES = 64  # for each warp, as four tiles of 16
_POINTS = 32  # a stage starts at a multiple of this
_LARGEST = 60_000.0  # in float16
_TYPICAL = 16.0
_LAUNCH_CELLS = 2**47


class PackedRows(NamedTuple):
    words: Array  # (slab, row, 16), each holding two float16
    starts: Array  # minus half of each row's squared length; -inf for padding


class Candidates(NamedTuple):
    thresholds: Array  # the least score that a query lets by
    counts: Array
    rows: Array  # (place, query)


def leaves_worth_walking(tree: Tree, lists: Lists, metric: int) -> int | None:
    """Return how many leaves a walk may visit before a sweep is cheaper, or None if it never is."""
    n_rows, width, length = len(tree.ids), tree.boxes.shape[2], lists.rows.shape[1]
    if metric == MANHATTAN or n_rows < max(LEAST_ROWS, 16 * length):
        return None
    if not gpu.current().has_tensor_cores:
        return None
    share = (max(width, _SLAB) + 16) / (width + 4) / 256
    return max(2 * ceil_div(length, LEAF), int(share * n_rows / LEAF))


def _pack(rows: Array, centre: Array, scale: float) -> PackedRows:
    """Return the rows centred, scaled and clipped, in float16.

    Clipping moves no two rows apart, so distances between packed rows remain lower bounds.
    """
    xp, (n_rows, width) = namespace(rows), rows.shape
    shape = ceil_div(n_rows, _QUERIES) * _QUERIES, ceil_div(width, _SLAB) * _SLAB
    halves, starts = xp.zeros(shape, np.float16), xp.full(shape[0], -np.inf, np.float32)
    for part in spans(n_rows, ceil_div(2**25, width)):
        halves[part, :width] = xp.clip((rows[part] - centre) * scale, -_LARGEST, _LARGEST)
        wide = halves[part].astype(np.float32)
        starts[part] = -0.5 * (wide * wide).sum(axis=1, dtype=np.float64)
    words = halves.view(np.uint32).reshape(shape[0], -1, _SLAB // 2).transpose(1, 0, 2)
    return PackedRows(xp.ascontiguousarray(words), starts)


@gpu_helper
def _threshold(radius: float, start: float, width: int) -> float:
    """Return the least that `a·b - |b|²/2` can be, for packed rows within `radius` of each other.

    Rounding to float16 moves a row by at most 2**-11 of its length, plus 2**-25 in each column
    that underflows. A float32 sum of products errs by at most 2**-22 of its terms for each one.
    """
    lengths = (2 * math.sqrt(-2.0 * start) + radius) * 1.002 + 2.0**-22 * math.sqrt(width)
    reach = radius * (1 + 1e-9) + 1.001 * 2.0**-11 * lengths + 2.0**-24 * math.sqrt(width)
    return -start - 0.5 * (reach * reach + (width + 8) * 2.0**-22 * lengths * lengths)


def _filter_kernel(resident: int, n_tiles: int) -> "CUDADispatcher":
    """Return a filter kernel.

    Queries of `resident` slabs stay in registers. With 0, they are read again for each step.
    """
    n_held = max(resident, 1)

    def _filter(
        queries: PackedRows,
        points: PackedRows,
        start: int,
        stop: int,
        share: int,
        found: Candidates,
    ) -> None:
        first = cuda.grid(1) // 32 * _QUERIES
        if first >= len(queries.starts):
            return
        lane, n_slabs = cuda.laneid, resident if resident else len(queries.words)
        held = cuda.local.array((n_held, 8, 4), uint32)
        thresholds, sums = cuda.local.array(8, float32), cuda.local.array((n_tiles, 4, 4), float32)
        for i in range(8):
            thresholds[i] = found.thresholds[first + 8 * i + lane // 4]
        for slab in range(resident):
            _load_queries(queries.words, slab, first, held[slab])
        start += cuda.blockIdx.y * share
        for top in range(start, min(start + share, stop), 8 * n_tiles):
            for tile in range(n_tiles):
                for part in range(2):
                    base = points.starts[uint32(top + 8 * tile + lane % 4 * 2 + part)]
                    for i in range(4):
                        sums[tile, i, part] = sums[tile, i, part + 2] = base
            for slab in range(n_slabs):
                if not resident:
                    _load_queries(queries.words, slab, first, held[0])
                for tile in range(n_tiles):
                    row = slab * points.words.shape[1] + top + 8 * tile
                    b = load_four(points.words, row * 16 + lane * 4)
                    _multiply(held[slab if resident else 0], b, sums[tile])
            hit = False
            for tile in range(n_tiles):
                hit |= _any_pass(sums[tile], thresholds)
            if hit:
                passed = 0
                for tile in range(n_tiles):
                    passed |= _passes(sums[tile], thresholds) << 16 * tile
                _record(passed, first, top, found)

    _filter.__qualname__ = f"_filter_{resident}"
    return gpu_kernel(_filter)


@gpu_helper
def _load_queries(words: Array, slab: int, first: int, out: Array) -> None:
    for i in range(8):
        row = slab * words.shape[1] + first + 8 * i
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = load_four(words, row * 16 + cuda.laneid * 4)


@gpu_helper
def _multiply(a: Array, b: tuple, sums: Array) -> None:
    """Add `a @ b` to the sums. A thread may hold any columns, as long as both sides agree."""
    for w in range(0, 4, 2):
        for i in range(4):
            rows = a[2 * i, w], a[2 * i + 1, w], a[2 * i, w + 1], a[2 * i + 1, w + 1]
            c = multiply_float16(
                rows, (b[w], b[w + 1]), (sums[i, 0], sums[i, 1], sums[i, 2], sums[i, 3])
            )
            sums[i, 0], sums[i, 1], sums[i, 2], sums[i, 3] = c


@gpu_helper
def _any_pass(sums: Array, thresholds: Array) -> bool:
    hit = False
    for bit in range(16):
        hit |= sums[bit // 4, bit % 4] >= thresholds[bit // 2]
    return hit


@gpu_helper
def _passes(sums: Array, thresholds: Array) -> int:
    bits = 0
    for bit in range(16):
        bits |= (sums[bit // 4, bit % 4] >= thresholds[bit // 2]) << bit
    return bits


@gpu_helper
def _record(passed: int, first: int, top: int, found: Candidates) -> None:
    while passed:
        tile, bit = divmod(lowest_bit(passed), 16)
        passed &= passed - 1
        query = first + bit // 2 * 8 + cuda.laneid // 4
        if found.counts[query] <= len(found.rows):
            place = cuda.atomic.add(found.counts, query, 1)
            if place < len(found.rows):
                found.rows[place, query] = top + 8 * tile + cuda.laneid % 4 * 2 + bit % 2


_filter_any, _filter_32, _filter_64 = (_filter_kernel(*form) for form in ((0, 4), (1, 2), (2, 2)))
_filter_128 = _filter_kernel(4, 2)
_FILTERS = {1: _filter_32, 2: _filter_64, 4: _filter_128}


@gpu_kernel
def _refine(
    tree: Tree,
    shuffle: Array,
    queries: Queries,
    starts: Array,
    found: Candidates,
    lists: Lists,
    radii: Array,
    scale: float,
    metric: int,
) -> None:
    """Measure a stage's candidates, and tighten each query's threshold for the next."""
    query = cuda.grid(1)
    if query >= len(queries.ids):
        return
    if found.counts[query] > len(found.rows):
        found.thresholds[query] = math.inf
        return
    distances, rows = lists.distances[queries.ids[query]], lists.rows[queries.ids[query]]
    for place in range(found.counts[query]):
        if found.rows[place, query] < len(shuffle):
            row = shuffle[found.rows[place, query]]
            distance = measure(queries.rows, query, tree.rows, row, metric)
            insert(distances, rows, distance, tree.ids[row])
    radius = min(radii[query], distances[len(distances) - 1])
    radius = math.sqrt(2 * radius) if metric == COSINE else radius
    found.thresholds[query] = _threshold(radius * scale, starts[query], tree.rows.shape[1])
    found.counts[query] = 0


def _frame(rows: Array) -> tuple[Array, float]:
    """Return a sample's medians, and a power of two that brings a typical row near `_TYPICAL`."""
    xp, sample = namespace(rows), rows[:1023]
    centre = xp.sort(sample, axis=0)[len(sample) // 2]
    typical = float(xp.sort(xp.abs(sample - centre).max(axis=1))[len(sample) * 3 // 4])
    return centre, _TYPICAL * 2.0 ** min(max(-math.frexp(typical)[1], -100), 100)


def _stages(n_rows: int, n_seen: int, largest: int) -> list[slice]:
    stages, done = [], 0
    while done < n_rows:
        size = ceil_div(min(max(done, n_seen), largest), _POINTS) * _POINTS
        stages.append(slice(done, min(done + size, n_rows)))
        done += size
    return stages


def sweep(tree: Tree, queries: Queries, lists: Lists, metric: int, n_seen: int) -> Array:
    """Redo lists that hold the best of `n_seen` rows. Returns which queries are unfinished."""
    xp, n_queries = namespace(tree.ids), len(queries.ids)
    shuffle = xp.argsort(uniform(tree.ids, 0, len(tree.ids))).astype(np.int32)
    centre, scale = _frame(tree.rows[shuffle[:1023]])
    points = _pack(xp.take(tree.rows, shuffle, axis=0), centre, scale)
    packed = _pack(queries.rows[:n_queries], centre, scale)
    radii = lists.distances[queries.ids, -1]
    lists.distances[queries.ids], lists.rows[queries.ids] = np.inf, NO_ROW

    n_padded, capacity = len(packed.starts), 3 * lists.rows.shape[1] + 48
    found = Candidates(
        xp.full(n_padded, np.inf, np.float32),
        xp.zeros(n_padded, np.int32),
        xp.empty((capacity, n_padded), np.int32),
    )
    refine = tree, shuffle, queries, packed.starts, found, lists, radii, scale, metric
    kernel, n_blocks = (
        _FILTERS.get(len(points.words), _filter_any),
        ceil_div(n_padded, 4 * _QUERIES),
    )
    n_shares = ceil_div(24 * gpu.current().n_multiprocessors, n_blocks)
    gpu.launch_each(_refine, n_queries, *refine)
    with Progress(len(shuffle)) as progress:
        for stage in _stages(len(shuffle), n_seen, _LAUNCH_CELLS // packed.words.size // 2):
            share = ceil_div(stage.stop - stage.start, n_shares * 8 * _POINTS) * 8 * _POINTS
            grid = n_blocks, ceil_div(stage.stop - stage.start, share)
            gpu.launch(kernel, grid, 128, packed, points, stage.start, stage.stop, share, found)
            gpu.launch_each(_refine, n_queries, *refine)
            gpu.synchronize()
            progress.reach(stage.stop)
    return found.counts[:n_queries]
