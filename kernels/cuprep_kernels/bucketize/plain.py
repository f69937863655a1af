import numpy as np

from cuprep_kernels.bucketize import COUNT, HIGH, LOW, SUM, no_totals
from cuprep_kernels.runtime.arrays import Array, Flag, namespace
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.rounding import store, unflushed


def _bins(values: Array, cuts: Array, start: int, count: int) -> Array:
    return namespace(values).searchsorted(unflushed(cuts[start : start + count]), values, "right")


def fill(chunk: Matrix, cuts: Array, ranges: Array, out: Array) -> Flag:
    cells = chunk.cells
    for j, (start, count) in enumerate(ranges.tolist()):
        out[:, j] = _bins(cells[:, j], cuts, start, count)
    out[chunk.xp.isnan(cells)] = np.nan
    return chunk.xp.isinf(cells).any()


def number(bins: Array, codes: Array) -> None:
    codes[...] = namespace(bins).fmax(bins + 1, 0).astype(codes.dtype).T


def tally(chunk: Matrix, cuts: Array, ranges: Array, anchors: Array) -> Array:
    xp, cells, bins = chunk.xp, chunk.cells, chunk.xp.empty(chunk.shape)
    fill(chunk, cuts, ranges, bins)
    present, totals = ~xp.isnan(cells), no_totals(xp, len(anchors))
    places = (bins + (ranges[:, 0] + xp.arange(len(ranges))))[present].astype(np.int64)
    values = cells[present].astype(np.float64)
    xp.add.at(totals[:, COUNT], places, 1.0)
    xp.add.at(totals[:, SUM], places, values - anchors[places])
    xp.minimum.at(totals[:, LOW], places, values)
    xp.maximum.at(totals[:, HIGH], places, values)
    return totals


def substitute(chunk: Matrix, starts: Array, entries: Array, out: Array) -> None:
    xp, cells = chunk.xp, chunk.cells
    values = unflushed(entries)[starts + xp.fmax(out, 0).astype(np.int64)]
    store(xp.where(xp.isfinite(cells) & ~xp.isnan(values), values, cells), out)


def mark(chunk: Matrix, low: Array, high: Array, out: Array) -> None:
    cells = chunk.cells
    out[...] = ((cells < unflushed(low)) | (cells > unflushed(high))).any(axis=1)


def count(chunk: Matrix, edges: Array, scale: float) -> Array:
    bins = _bins(chunk.cells[:, 0], edges, 0, len(edges))
    return chunk.xp.bincount(bins, minlength=len(edges) + 1)[1:-1]
