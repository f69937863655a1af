"""Each thread has one query.

A warp's queries lie close together, so mostly read the same leaves.
"""

import numpy as np

from cuprep_kernels.neighbors.exact import NO_ROW
from cuprep_kernels.neighbors.tree import LEAF
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.gpu import import_cuda, launch_each
from cuprep_kernels.runtime.jit import gpu_kernel
from cuprep_kernels.spanning_tree.search import Asked, EdgeSearch
from cuprep_kernels.spanning_tree.walk import add_column, gap_of, next_leaf, offer

cuda = import_cuda()


@gpu_kernel
def _answer(search: EdgeSearch, asked: Asked) -> None:
    i = cuda.grid(1)
    if i >= len(asked.places):
        return
    point, home, owner = asked.points[i], asked.places[i] // LEAF, search.owners[asked.places[i]]
    best, partner, step = asked.gaps[i], np.int64(NO_ROW), np.int64(0)
    while True:
        step = next_leaf(search, point, home, owner, best, step)
        if step < 0:
            break
        leaf = home ^ step
        for row in range(LEAF):
            top = bottom = 0.0
            for j in range(len(point)):
                b = search.leaves[leaf, j, row]
                top, bottom = add_column(search.kind, point[j], b, b, top, bottom)
            gap = search.sign * gap_of(search.kind, top, bottom)
            best, partner = offer(search, leaf * LEAF + row, owner, gap, best, partner)
        step += 1
    asked.gaps[i], asked.partners[i] = best, partner


def all_gaps(rows: Array, kind: int) -> None:
    """Return None: however wide the rows, the walks keep the whole device at work."""


def answer(search: EdgeSearch, asked: Asked) -> None:
    launch_each(_answer, len(asked.places), search, asked, block=64)
