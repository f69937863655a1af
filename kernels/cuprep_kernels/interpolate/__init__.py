"""New rows on the segments between given rows, or around them."""

import math
from typing import Any, NamedTuple

import numpy as np

from cuprep_kernels.random import draw, word
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.jit import shared


class Cloud(NamedTuple):
    """The arguments of `jitter`."""

    rows: Array
    seeds: Array
    widths: Array
    bounds: Array
    key: int


@shared
def between(start: float, end: float, share: float) -> float:
    return start + share * (np.float64(end) - start)


@op
def interpolate(kernels: Any, rows: Array, starts: Array, ends: Array, shares: Array) -> Array:
    """Row `i` lies `shares[i]` of the way from `rows[starts[i]]` to `rows[ends[i]]`."""
    out = namespace(rows).empty((len(starts), rows.shape[1]), rows.dtype)
    kernels.fill(rows, starts, ends, shares, out)
    return out


@shared
def normal_pair(key: int, counter: int) -> tuple[float, float]:
    """Two independent standard normal draws, by Marsaglia's polar method."""
    stream, turn = np.int64(word(key, counter) >> np.uint64(1)), 0
    while True:
        u, v = 2 * draw(stream, turn) - 1, 2 * draw(stream, turn + 1) - 1
        square = u * u + v * v
        if 0 < square < 1:
            stretch = math.sqrt(-2 * math.log(square) / square)
            return u * stretch, v * stretch
        turn += 2


@shared
def jitter_pair(cloud: Cloud, i: int, j: int, out: Array) -> None:
    """Write cell `j` of row `i`, and the next if there is one."""
    seed, width = cloud.seeds[i], out.shape[1]
    normal, spare = normal_pair(cloud.key, i * width + j)
    for column in range(j, min(j + 2, width)):
        value = cloud.rows[seed, column] + normal * cloud.widths[seed, column]
        out[i, column] = min(max(value, cloud.bounds[column, 0]), cloud.bounds[column, 1])
        normal = spare


def spacing(rows: Array, neighbors: Array) -> Array:
    """For each cell, the root mean square difference from that column of the row's neighbours."""
    xp, k = namespace(rows), neighbors.shape[1]
    squares = xp.zeros(rows.shape)
    for rank in range(k):
        gaps = rows[neighbors[:, rank]].astype(np.float64, copy=False) - rows
        squares += gaps * gaps / k
    return xp.sqrt(squares)


@op
def jitter(kernels: Any, rows: Array, seeds: Array, widths: Array, bounds: Array, key: int) -> Array:
    """Row `i` is normal around `rows[seeds[i]]`, with standard deviations `widths[seeds[i]]`.

    Column `j` is then held between the two `bounds[j]`.
    """
    out = namespace(rows).empty((len(seeds), rows.shape[1]), rows.dtype)
    kernels.fill_around(Cloud(rows, seeds, widths, bounds, key), out)
    return out
