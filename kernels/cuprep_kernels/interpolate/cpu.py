import numpy as np

from cuprep_kernels.interpolate import Cloud, between, jittered
from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.runtime.pool import over_rows
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.sparse.pairing import Parts, next_cells, parts_of

_DRAW_COST = 4  # in cells of a plain pass


@cpu_kernel
def _fill(
    start: int, stop: int, rows: Array, starts: Array, ends: Array, shares: Array, out: Array
) -> None:
    for i in range(start, stop):
        a, b, share, new = rows[starts[i]], rows[ends[i]], shares[i], out[i]
        for j in range(len(new)):
            new[j] = between(a[j], b[j], share)


def fill(rows: Array, starts: Array, ends: Array, shares: Array, out: np.ndarray) -> None:
    over_rows(_fill, *out.shape, read_only(rows), starts, ends, shares, out)


@cpu_kernel
def _merge_rows(
    start: int, stop: int, rows: Parts, starts: Array, ends: Array, shares: Array, out: Parts
) -> None:
    """Write the new rows, or if there is no room for cells yet, their lengths."""
    (values, indices, indptr), firsts = out, rows[2]
    for new in range(start, stop):
        i, i_stop = np.int64(firsts[starts[new]]), firsts[starts[new] + 1]
        j, j_stop = np.int64(firsts[ends[new]]), firsts[ends[new] + 1]
        place = np.uint64(indptr[new] if len(values) else 0)
        while i < i_stop or j < j_stop:
            column, a, b, i, j = next_cells(rows, i, i_stop, rows, j, j_stop)
            if len(values):
                values[place], indices[place] = between(a, b, shares[new]), column
            place += np.uint64(1)
        if not len(values):
            indptr[new + 1] = place


def sparse_segments(rows: SparseMatrix, starts: Array, ends: Array, shares: Array) -> SparseMatrix:
    indptr, cost = np.zeros(len(starts) + 1, np.int64), 1 + 8 * rows.size // len(rows)

    def merged(n_cells: int) -> Parts:
        out = np.empty(n_cells, rows.dtype), np.empty(n_cells, rows.indices.dtype), indptr
        over_rows(_merge_rows, len(starts), cost, parts_of(rows), starts, ends, shares, out)
        return out

    merged(0)
    values, indices, _ = merged(indptr.cumsum(out=indptr)[-1])
    return SparseMatrix(values, indices, indptr, rows.origin)


@cpu_kernel
def _fill_around(start: int, stop: int, cloud: Cloud, out: Array) -> None:
    for i in range(start, stop):
        seed, new = cloud.seeds[i], out[i]
        for j in range(len(new)):
            new[j] = jittered(cloud, seed, j, i * len(new) + j)


def fill_around(cloud: Cloud, out: np.ndarray) -> None:
    cloud = cloud._replace(rows=read_only(cloud.rows))
    over_rows(_fill_around, len(out), _DRAW_COST * out.shape[1], cloud, out)
