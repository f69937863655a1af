"""A thread walks the tree for each row. A warp's rows share a leaf, so they walk much alike."""

from cuprep_kernels.mixed import Space
from cuprep_kernels.mixed.exact import clear, next_leaf, squared_distance, winner
from cuprep_kernels.neighbors.exact import Lists, insert
from cuprep_kernels.neighbors.tree import LEAF
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, spans
from cuprep_kernels.runtime.jit import gpu_kernel
from cuprep_kernels.runtime.progress import Progress

cuda = gpu.import_cuda()

_LAUNCH_ROWS = 2**18  # so that Ctrl-C is heard


@gpu_kernel
def _fill_lists(start: int, stop: int, space: Space, lists: Lists) -> None:
    ids, place, last = space.tree.ids, start + cuda.grid(1), lists.rows.shape[1] - 1
    if place >= stop:
        return
    squares, rows = lists.distances[ids[place]], lists.rows[ids[place]]
    clear(squares, rows)
    leaf, step = place // LEAF, 0
    while leaf >= 0:
        for other in range(leaf * LEAF, min(leaf * LEAF + LEAF, len(ids))):
            insert(squares, rows, squared_distance(space, place, other), ids[other])
        leaf, step = next_leaf(space, place, step, squares[last])


def fill_lists(space: Space, lists: Lists) -> None:
    with Progress(len(lists.rows)) as progress:
        for rows in spans(len(lists.rows), _LAUNCH_ROWS):
            count = rows.stop - rows.start
            gpu.launch_each(_fill_lists, count, rows.start, rows.stop, space, lists)
            gpu.synchronize()
            progress.reach(rows.stop)


@gpu_kernel
def _fill_winners(codes: Array, neighbors: Array, seeds: Array, key: int, out: Array) -> None:
    j, i = divmod(cuda.grid(1), len(seeds))
    if j < len(codes):
        out[j, i] = winner(codes[j], neighbors[seeds[i]], key, cuda.grid(1))


def fill_winners(codes: Array, neighbors: Array, seeds: Array, key: int, out: Array) -> None:
    gpu.launch_each(_fill_winners, out.size, codes, neighbors, seeds, key, out)
