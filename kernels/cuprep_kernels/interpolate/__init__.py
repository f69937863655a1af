"""New rows on the segments between given rows, or around them."""

import functools
from statistics import NormalDist
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.random import draw
from cuprep_kernels.random.plain import draws
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import for_sparse, op
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.sparse.pairing import aligned

_N_STEPS = 2**14


class Cloud(NamedTuple):
    """The arguments of `jitter`, and the table that it draws from."""

    rows: Array
    seeds: Array
    widths: Array
    bounds: Array
    key: int
    quantiles: Array


@shared
def between(start: float, end: float, share: float) -> float:
    return start + share * (np.float64(end) - start)


@op
def interpolate(
    kernels: ModuleType, rows: Array, starts: Array, ends: Array, shares: Array
) -> Array:
    """Return rows, of which `i` lies `shares[i]` of the way from row `starts[i]` to `ends[i]`."""
    out = namespace(rows).empty((len(starts), rows.shape[1]), rows.dtype)
    kernels.fill(rows, starts, ends, shares, out)
    return out


@op
def _sparse_segments(
    kernels: ModuleType, starts: Array, ends: Array, shares: Array, rows: SparseMatrix
) -> SparseMatrix:
    """A new row stores the columns that either of its ends does."""
    return kernels.sparse_segments(rows, starts, ends, shares)


for_sparse(interpolate)(lambda X, starts, ends, shares: _sparse_segments(starts, ends, shares, X))


@functools.cache
def _normal_quantiles() -> np.ndarray:
    """Return normal quantiles, evenly spaced in probability, out to four standard deviations."""
    levels = (np.arange(_N_STEPS + 1) + 0.5) / (_N_STEPS + 1)
    return np.array(list(map(NormalDist().inv_cdf, levels.tolist())))


@shared
def jittered(cloud: Cloud, seed: int, j: int, counter: int) -> float:
    """Return one cell of a new row.

    Reading a normal draw off a table is several times faster than a logarithm.
    """
    place = draw(cloud.key, counter) * _N_STEPS
    step = np.int64(place)
    normal = between(cloud.quantiles[step], cloud.quantiles[step + 1], place - step)
    value = cloud.rows[seed, j] + normal * cloud.widths[seed, j]
    return min(max(value, cloud.bounds[j, 0]), cloud.bounds[j, 1])


def spacing(rows: Array, neighbors: Array, scale: float) -> Array:
    """Return `scale` times each cell's root mean square difference from its row's neighbours."""
    xp, k = namespace(rows), neighbors.shape[1]
    if isinstance(rows, SparseMatrix):
        cells, (own, *others) = aligned(rows, *(rows[neighbors[:, rank]] for rank in range(k)))
        return cells.holding(xp.sqrt(sum((other - own) ** 2 for other in others) / k) * scale)
    squares = xp.zeros(rows.shape)
    for rank in range(k):
        gaps = rows[neighbors[:, rank]].astype(np.float64, copy=False) - rows
        gaps *= gaps
        squares += gaps
    return xp.sqrt(squares / k) * scale


@op
def jitter(
    kernels: ModuleType, rows: Array, seeds: Array, widths: Array, bounds: Array, key: int
) -> Array:
    """Return new rows, each drawn from a normal distribution around a seed row.

    Row `i` has the means `rows[seeds[i]]` and the standard deviations `widths[seeds[i]]`. Column
    `j` is then held between the two `bounds[j]`.
    """
    out = namespace(rows).empty((len(seeds), rows.shape[1]), rows.dtype)
    quantiles = namespace(rows).asarray(_normal_quantiles())
    kernels.fill_around(Cloud(rows, seeds, widths, bounds, key, quantiles), out)
    return out


def normals(quantiles: Array, key: int, counters: Array) -> Array:
    """Return the draw that `jittered` makes for each of these counters."""
    places = draws(key, counters) * _N_STEPS
    steps = places.astype(np.int64)
    return quantiles[steps] + (places - steps) * (quantiles[steps + 1] - quantiles[steps])


@for_sparse(jitter)
def _(rows: SparseMatrix, seeds: Array, widths: SparseMatrix, bounds: Array, key: int) -> Array:
    xp, (cells, (centres, deviations)) = rows.xp, aligned(rows[seeds], widths[seeds])
    counters = cells.row_of_cell * rows.n_columns + cells.indices
    values = centres + normals(xp.asarray(_normal_quantiles()), key, counters) * deviations
    return cells.holding(xp.clip(values, *bounds[cells.indices].T).astype(rows.dtype))
