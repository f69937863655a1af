"""Local densities and outlier factors: Breunig, Kriegel, Ng and Sander (2000).

Equal rows are one location with a count. A neighbourhood is every other row within the
k-distance, so ties never depend on row order.
"""

import operator
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from cuprep_kernels.factorize import require_few_enough
from cuprep_kernels.neighbors import build_tree, embed, neighborhoods, sums_within
from cuprep_kernels.neighbors.block_sums import Around, Sites, sites_across
from cuprep_kernels.neighbors.blocks import Block, Run, as_block, at_once, cut, joined_if_small
from cuprep_kernels.neighbors.copies import locations, without_rounding
from cuprep_kernels.neighbors.exact import COSINE
from cuprep_kernels.neighbors.tree import Tree
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.graph import Graph
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.partitions import PartedMatrix
from cuprep_kernels.runtime.transfer import dense, to_host


class Locations(NamedTuple):
    counts: Array
    radii: Array  # k-distances
    densities: Array


def factors_of(
    points: Array, k: int, metric: int, dtype: np.dtype
) -> tuple[Array, Array, Locations]:
    """Each embedded row's factor, the first row at each location, and the locations."""
    xp, points = namespace(points), points if metric == COSINE else without_rounding(points)
    firsts, codes = locations(points, metric, dtype)
    counts = xp.bincount(codes, weights=xp.ones(len(codes)))  # CuPy's lean path
    tree = build_tree(points if len(firsts) == len(points) else points[firsts], len(firsts))
    near = neighborhoods(tree, counts, None, k, metric)
    sums = sums_within(tree, near, counts, near.radii)
    densities = _densities(sums, near.radii)
    around = sums_within(tree, near, counts * densities, near.radii)
    return _own(sums, around, densities)[codes], firsts, Locations(counts, near.radii, densities)


def new_factors(tree: Tree, known: Locations, rows: Array, k: int, metric: int) -> Array:
    """The factors of rows that are not part of the table."""
    near = neighborhoods(tree, known.counts, rows, k, metric)
    sums = sums_within(tree, near, known.counts, known.radii)
    return _new(sums, sums_within(tree, near, known.counts * known.densities, known.radii))


def _densities(sums: Array, radii: Array) -> Array:
    """Each sum takes in the row itself, once, which is no neighbour of its own."""
    return (sums[0] - 1) / (sums[1] - radii)


def _own(sums: Array, around: Array, densities: Array) -> Array:
    return (around[0] - densities) / (sums[0] - 1) / densities


def _new(sums: Array, around: Array) -> Array:
    return around[0] / sums[0] * (sums[1] / sums[0])


def factors_across(run: Run, blocks: Sequence[Any], k: int, metric: int) -> tuple[list, list]:
    """Each block's rows' factors. Also, block by block, the locations' ids and `Locations`."""
    sites = sites_across(run, blocks, metric)

    def each(function: Any, *columns: Sequence[Any]) -> list[Any]:
        return [run(function, *arguments) for arguments in zip(*columns, strict=True)]

    queries, owned = each(operator.attrgetter("block"), sites), each(Sites.owned, sites)
    counts = each(Sites.of_owned, sites, each(operator.attrgetter("counts"), sites))
    near = [Around(run, block, owned, counts, k, metric, i) for i, block in enumerate(queries)]
    radii = [block.radii for block in near]
    floors = each(Sites.of_owned, sites, radii)
    sums = [block.sums(counts, floors) for block in near]
    densities = each(_densities, sums, radii)
    owned_densities = each(Sites.of_owned, sites, densities)
    weights = each(operator.mul, counts, owned_densities)
    factors = each(_own, sums, [block.sums(weights, floors) for block in near], densities)
    by_row = each(operator.getitem, factors, each(operator.attrgetter("codes"), sites))
    return by_row, [each(operator.attrgetter("ids"), owned), counts, floors, owned_densities]


def streamed_factors(points: np.ndarray, k: int, metric: int) -> tuple[Array, Array, Locations]:
    """Each host row's factor, the first row at each location, and the locations."""
    factors, known = factors_across(at_once, cut(points, k), k, metric)
    firsts, *parts = map(np.concatenate, known)
    return np.concatenate(factors), firsts, Locations(*parts)


def streamed_new_factors(
    points: np.ndarray, known: Locations, rows: np.ndarray, k: int, metric: int
) -> np.ndarray:
    """`new_factors` for host rows, where `points` has a row for each location."""
    blocks, factors = cut(points, k), []
    counts, radii, densities = ([part[block.ids] for block in blocks] for part in known)
    weights = list(map(operator.mul, counts, densities))
    for queries in cut(rows, k):
        near = Around(at_once, queries, blocks, counts, k, metric)
        factors.append(_new(near.sums(counts, radii), near.sums(weights, radii)))
    return np.concatenate(factors)


def as_scores(factors: Array, dtype: np.dtype) -> Array:
    """A factor beyond the type's range, as beside a fill value of 1e37, stays finite."""
    return (-namespace(factors).minimum(factors, float(np.finfo(dtype).max))).astype(dtype)


def blocks_of(table: Any, metric: int) -> tuple[list[Any], PartedMatrix]:
    """A Dask table's delayed blocks, after one pass that checks and counts its rows."""
    with table.numbers() as X:
        summary = table.summary(X, for_squares=False)
        embed(np.stack([summary.low, summary.high]), X.origin, metric)  # for its check of sizes
        require_few_enough(X.n_rows)
        blocks = X.partitions.lazily(partial(_embedded_block, metric), X.starts)
    return list(compress(blocks, X.sizes)), X


def scores_across(blocks: list[Any], X: PartedMatrix, k: int, metric: int) -> np.ndarray:
    """The scores of the rows in delayed blocks, in one pass."""
    later = Graph()
    blocks = joined_if_small(later, blocks, filter(None, X.sizes))
    factors, _ = factors_across(later, blocks, k, metric)
    return later.delayed(later(_joined_scores, X.dtype, *factors))[0].compute()


def _joined_scores(dtype: np.dtype, *factors: np.ndarray) -> np.ndarray:
    return as_scores(np.concatenate(factors), dtype)


def _embedded_block(metric: int, X: Matrix, start: int) -> Block:
    points = embed(dense(X), X.origin, metric, are_queries=True)
    return as_block(to_host(points), np.arange(start, start + X.n_rows))
