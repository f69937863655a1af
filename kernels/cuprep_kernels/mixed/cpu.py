"""Each row walks the tree alone, and meets all the rows of a leaf at once."""

import numpy as np

from cuprep_kernels.mixed import Space
from cuprep_kernels.mixed.exact import clear, next_leaf, squared_distance, winner
from cuprep_kernels.neighbors.exact import Lists, insert
from cuprep_kernels.neighbors.tree import LEAF
from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import lowest_bit
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import over_rows


@cpu_helper
def _add_term(
    gap: simd.Vector, total: simd.Vector, is_number: bool, penalty: simd.Vector, zero: simd.Vector
) -> simd.Vector:
    if is_number:
        return simd.multiply_add(gap, gap, total)
    return simd.add(total, simd.where_less(zero, simd.absolute(gap), penalty, zero))


@cpu_helper
def _survivors(space: Space, place: int, leaf: int, limit: float) -> int:
    """Return a bit for each row of the leaf that may be within `limit`, whatever the rounding."""
    leaves, rows, lanes = space.leaves, space.tree.rows, simd.lanes(space.leaves)
    zero, penalty, width = simd.zeros(leaves), simd.splat(space.penalty), leaves.shape[1]
    most, bits = simd.splat(limit * (1 + width * 2.0**-50) + 2.0**-1000), 0
    for top in range(0, LEAF, 2 * lanes):
        a = b = zero
        for j in range(width):
            x = simd.broadcast(rows, place * rows.shape[1] + j)
            cell, is_number = (leaf * width + j) * LEAF + top, j < space.n_numbers
            gap_a = simd.subtract(simd.load(leaves, cell), x)
            gap_b = simd.subtract(simd.load(leaves, cell + lanes), x)
            a = _add_term(gap_a, a, is_number, penalty, zero)
            b = _add_term(gap_b, b, is_number, penalty, zero)
        bits |= (simd.at_most(a, most) | simd.at_most(b, most) << lanes) << top
    return bits & (1 << min(LEAF, len(space.tree.ids) - leaf * LEAF)) - 1


@cpu_kernel
def _fill_lists(start: int, stop: int, space: Space, lists: Lists) -> None:
    ids = space.tree.ids
    for place in range(start, stop):
        squares, rows = lists.distances[ids[place]], lists.rows[ids[place]]
        clear(squares, rows)
        leaf, step = place // LEAF, 0
        while leaf >= 0:
            bits = _survivors(space, place, leaf, squares[-1])
            while bits:
                other = leaf * LEAF + lowest_bit(bits)
                bits &= bits - 1
                insert(squares, rows, squared_distance(space, place, other), ids[other])
            leaf, step = next_leaf(space, place, step, squares[-1])


def fill_lists(space: Space, lists: Lists) -> None:
    n_rows = len(lists.rows)
    over_rows(_fill_lists, n_rows, LEAF * space.leaves.shape[1], space, lists)


@cpu_kernel
def _fill_winners(
    start: int, stop: int, codes: Array, neighbors: Array, seeds: Array, key: int, out: Array
) -> None:
    for i in range(start, stop):
        for j in range(len(codes)):
            out[j, i] = winner(codes[j], neighbors[seeds[i]], key, j * len(seeds) + i)


def fill_winners(codes: Array, neighbors: Array, seeds: Array, key: int, out: np.ndarray) -> None:
    cost = len(codes) * neighbors.shape[1]
    over_rows(_fill_winners, len(seeds), cost, codes, neighbors, seeds, key, out)
