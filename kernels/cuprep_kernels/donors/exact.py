"""What happens to a donor that the filter could not rule out. Both back ends run this code."""

import math

import numpy as np

from cuprep_kernels.donors.search import DonorSearch, limit_for
from cuprep_kernels.neighbors.exact import insert
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import cpu_helper, shared
from cuprep_kernels.runtime.intrinsics import fused_multiply_add


@shared
def measure(queries: Array, query: int, tile: Array, lane: int) -> float:
    """Return the distance over the columns that both rows have, scaled up to all columns."""
    total, count = 0.0, 0
    for j in range(len(tile)):
        gap = np.float64(queries[query, j]) - np.float64(tile[j, lane])
        is_common = not math.isnan(gap)
        gap = gap if is_common else np.float64(0)
        total, count = fused_multiply_add(gap, gap, total), count + is_common
    return math.sqrt(total / count * len(tile))


@shared
def offer(search: DonorSearch, query: int, tile: Array, lane: int, row: int) -> None:
    """Offer a donor to each of the query's cells that it can fill. Donors come in row order."""
    admit(search, query, tile, lane, row, measure(search.queries, query, tile, lane))


@cpu_helper
def admit(
    search: DonorSearch, query: int, tile: Array, lane: int, row: int, distance: float
) -> None:
    """Work as `offer` does, for a donor that is measured."""
    widest = -1.0
    for cell in range(search.starts[query], search.starts[query + 1]):
        distances = search.lists.distances[cell]
        if distance < distances[-1] and not math.isnan(tile[search.columns[cell], lane]):
            insert(distances, search.lists.rows[cell], distance, row)
            limit = min(limit_for(distances[-1], search.queries), search.limits[cell])
            search.limits[cell] = limit if distances[-1] > 0 else -1.0
        widest = max(widest, search.limits[cell])
    search.widest[query] = widest


def fill_tiles(tiles: Array, rows: Array) -> Array:
    """Store the rows in tiles of a few each, by columns. Rows of NaN fill the last."""
    (n_rows, width), lanes = rows.shape, tiles.shape[2]
    whole, rest = divmod(n_rows, lanes)
    tiles[:whole] = rows[: whole * lanes].reshape(whole, lanes, width).transpose(0, 2, 1)
    if rest:
        tiles[whole] = np.nan
        tiles[whole, :, :rest] = rows[whole * lanes :].T
    return tiles
