"""Local densities and outlier factors: Breunig, Kriegel, Ng and Sander (2000).

Equal rows are one location with a count. A neighbourhood is every other row within the
k-distance, so ties never depend on row order.

A row with k or more copies takes its k-distance from the k-th nearest row that is not a copy.
If its location is common, its neighbourhood is its copies, and its factor is 1. If it is rare, as
a repeated error is, its neighbourhood is the rows within that distance that are not copies.
"""

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cuprep_kernels.neighbors import at_queries, build_tree, neighborhoods, sums_within
from cuprep_kernels.neighbors.block_sums import Around, Sites, sites_across
from cuprep_kernels.neighbors.blocks import Run, at_once, cut
from cuprep_kernels.neighbors.copies import locations, without_rounding
from cuprep_kernels.neighbors.exact import COSINE
from cuprep_kernels.neighbors.tree import Tree
from cuprep_kernels.runtime.arrays import Array, namespace

_RARE = 100  # a rare location holds at most one row in so many


class Locations(NamedTuple):
    counts: Array
    radii: Array  # k-distances
    densities: Array


def factors_of(
    points: Array, k: int, metric: int, dtype: np.dtype
) -> tuple[Array, Array, Locations]:
    """Return each embedded row's factor, the first row at each location, and the locations."""
    xp, points = namespace(points), points if metric == COSINE else without_rounding(points)
    firsts, codes = locations(points, metric, dtype)
    counts = xp.bincount(codes, weights=xp.ones(len(codes)))  # CuPy's lean path
    tree = build_tree(points if len(firsts) == len(points) else points[firsts], len(firsts))
    near = neighborhoods(tree, counts, None, k, metric)
    rule = _Copies(k + 1, len(points))
    sums = sums_within(tree, near, counts, near.radii)
    densities = rule.densities(sums, counts, near.radii)
    around = sums_within(tree, near, counts * densities, near.radii)
    factors = rule.factors(sums, around, counts, densities)
    return factors[codes], firsts, Locations(counts, near.radii, densities)


def new_factors(tree: Tree, known: Locations, rows: Array, k: int, metric: int) -> Array:
    """Return the factors of rows that are not part of the table."""
    near = neighborhoods(tree, known.counts, rows, k, metric)
    sums = sums_within(tree, near, known.counts, known.radii)
    around = sums_within(tree, near, known.counts * known.densities, known.radii)
    equal = Locations(*(at_queries(near.lists, part) for part in known))
    return _Copies(k, int(known.counts.sum())).new_factors(sums, around, equal)


class _Copies(NamedTuple):
    """The rule for copies, applied to sums that take in all the rows at a query's own location."""

    least: int  # rows at a query's location that give it k copies
    n_rows: int

    def densities(self, sums: Array, counts: Array, radii: Array) -> Array:
        xp, is_common, own = namespace(sums), *self._split(counts, 1.0)
        return xp.where(is_common, 1 / radii, (sums[0] - own) / (sums[1] - own * radii))

    def factors(self, sums: Array, around: Array, counts: Array, densities: Array) -> Array:
        xp, is_common, own = namespace(sums), *self._split(counts, 1.0)
        return xp.where(is_common, 1.0, (around[0] - own * densities) / (sums[0] - own) / densities)

    def new_factors(self, sums: Array, around: Array, equal: Locations) -> Array:
        """`equal` is the location that each query lies at, with zeros where there is none."""
        xp, is_common, own = namespace(sums), *self._split(equal.counts, 0.0)
        size = sums[0] - own
        mean_density = (around[0] - own * equal.densities) / size
        return xp.where(is_common, 1.0, mean_density * ((sums[1] - own * equal.radii) / size))

    def _split(self, counts: Array, itself: float) -> tuple[Array, Array]:
        """Which locations are common, and how many rows at each of the rest are no neighbours."""
        has_copies, is_rare = counts >= self.least, _RARE * counts <= self.n_rows
        return has_copies & ~is_rare, namespace(counts).where(has_copies & is_rare, counts, itself)


def factors_across(
    run: Run, blocks: Sequence[object], n_rows: int, k: int, metric: int
) -> tuple[list, list]:
    """Return, block by block, the rows' factors, and the locations' ids and `Locations`."""
    sites, rule = sites_across(run, blocks, metric), _Copies(k + 1, n_rows)

    def each(function: Callable, *columns: Sequence) -> list:
        return [run(function, *arguments) for arguments in zip(*columns, strict=True)]

    queries, owned = each(operator.attrgetter("block"), sites), each(Sites.owned, sites)
    pooled = each(operator.attrgetter("counts"), sites)
    counts = each(Sites.of_owned, sites, pooled)
    near = [Around(run, block, owned, counts, k, metric, i) for i, block in enumerate(queries)]
    radii = [block.radii for block in near]
    floors = each(Sites.of_owned, sites, radii)
    sums = [block.sums(counts, floors) for block in near]
    densities = each(rule.densities, sums, pooled, radii)
    owned_densities = each(Sites.of_owned, sites, densities)
    weights = each(operator.mul, counts, owned_densities)
    around = [block.sums(weights, floors) for block in near]
    factors = each(rule.factors, sums, around, pooled, densities)
    by_row = each(operator.getitem, factors, each(operator.attrgetter("codes"), sites))
    return by_row, [each(operator.attrgetter("ids"), owned), counts, floors, owned_densities]


def streamed_factors(points: np.ndarray, k: int, metric: int) -> tuple[Array, Array, Locations]:
    """Return each host row's factor, the first row at each location, and the locations."""
    factors, known = factors_across(at_once, cut(points, k), len(points), k, metric)
    firsts, *parts = map(np.concatenate, known)
    return np.concatenate(factors), firsts, Locations(*parts)


def streamed_new_factors(
    points: np.ndarray, known: Locations, rows: np.ndarray, k: int, metric: int
) -> np.ndarray:
    """`new_factors` for host rows, where `points` has a row for each location."""
    blocks, factors, rule = cut(points, k), [], _Copies(k, int(known.counts.sum()))
    counts, radii, densities = ([part[block.ids] for block in blocks] for part in known)
    weights = list(map(operator.mul, counts, densities))
    for queries in cut(rows, k):
        near = Around(at_once, queries, blocks, counts, k, metric)
        sums, around = near.sums(counts, radii), near.sums(weights, radii)
        equal = Locations(*map(near.at_queries, (counts, radii, densities)))
        factors.append(rule.new_factors(sums, around, equal))
    return np.concatenate(factors)


def as_scores(factors: Array, dtype: np.dtype) -> Array:
    """A factor beyond the type's range, as beside a fill value of 1e37, stays finite."""
    return (-namespace(factors).minimum(factors, float(np.finfo(dtype).max))).astype(dtype)
