"""New rows on the segments between given rows, or around them."""

import functools
from statistics import NormalDist
from types import ModuleType
from typing import NamedTuple

import numpy as np

from cuprep_kernels.random import draw
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import op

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


def spacing(rows: Array, neighbors: Array) -> Array:
    """Return each cell's root mean square difference from its row's neighbours in that column."""
    xp, k = namespace(rows), neighbors.shape[1]
    squares = xp.zeros(rows.shape)
    for rank in range(k):
        gaps = rows[neighbors[:, rank]].astype(np.float64, copy=False) - rows
        gaps *= gaps
        squares += gaps
    return xp.sqrt(squares / k)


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
