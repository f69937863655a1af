"""Local densities and outlier factors: Breunig, Kriegel, Ng and Sander (2000).

Equal rows are one location with a count. A neighbourhood is every other row within the
k-distance, so ties never depend on row order.
"""

from typing import NamedTuple

from cuprep_kernels.neighbors import neighborhoods, sums_within
from cuprep_kernels.neighbors.tree import Tree
from cuprep_kernels.runtime.arrays import Array


class Locations(NamedTuple):
    counts: Array
    radii: Array  # k-distances
    densities: Array


def own_factors(tree: Tree, counts: Array, k: int, metric: int) -> tuple[Array, Locations]:
    """The factor of each of the tree's locations."""
    near = neighborhoods(tree, counts, None, k, metric)
    # Each sum takes in the row itself, once, which is no neighbour of its own.
    size, reach = sums_within(tree, near, counts, near.radii)
    densities = (size - 1) / (reach - near.radii)
    around = sums_within(tree, near, counts * densities, near.radii)[0] - densities
    return around / (size - 1) / densities, Locations(counts, near.radii, densities)


def new_factors(tree: Tree, known: Locations, rows: Array, k: int, metric: int) -> Array:
    """The factors of rows that are not part of the table."""
    near = neighborhoods(tree, known.counts, rows, k, metric)
    size, reach = sums_within(tree, near, known.counts, known.radii)
    around = sums_within(tree, near, known.counts * known.densities, known.radii)[0]
    return around / size * (reach / size)
