"""The state of a search for donors."""

from typing import NamedTuple

from cuprep_kernels.neighbors.exact import EUCLIDEAN, Lists, filter_limit
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import shared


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
def limit_for(distance: float, queries: Array) -> float:
    return filter_limit(distance, queries, EUCLIDEAN) / queries.shape[1]
