"""What happens to a donor that the filter could not rule out. Both back ends run this code."""

import math
from typing import NamedTuple

import numpy as np

from cuprep_kernels.neighbors.exact import EUCLIDEAN, Lists, filter_limit, insert
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.intrinsics import fused_multiply_add
from cuprep_kernels.runtime.jit import shared


class DonorSearch(NamedTuple):
    """Rows with missing cells, and the best donors so far for each of those cells.

    A limit is the largest mean squared difference that the filter lets by, or negative if no
    later donor can be nearer.
    """

    queries: Array
    starts: Array  # each query's first cell, and then the number of cells
    columns: Array  # of each cell
    lists: Lists
    limits: Array  # of each cell
    widest: Array  # the largest limit among each query's cells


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
def limit_for(distance: float, queries: Array) -> float:
    return filter_limit(distance, queries, EUCLIDEAN) / queries.shape[1]


@shared
def offer(search: DonorSearch, query: int, tile: Array, lane: int, row: int) -> None:
    """Offer a donor to each of the query's cells that it can fill. Donors come in row order."""
    distance, widest = measure(search.queries, query, tile, lane), -1.0
    for cell in range(search.starts[query], search.starts[query + 1]):
        distances = search.lists.distances[cell]
        if distance < distances[-1] and not math.isnan(tile[search.columns[cell], lane]):
            insert(distances, search.lists.rows[cell], distance, row)
            limit = min(limit_for(distances[-1], search.queries), search.limits[cell])
            search.limits[cell] = limit if distances[-1] > 0 else -1.0
        widest = max(widest, search.limits[cell])
    search.widest[query] = widest
