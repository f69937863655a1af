import numpy as np

from cuprep_kernels.interpolate import Cloud, normals
from cuprep_kernels.runtime.arrays import Array, backend_of, namespace
from cuprep_kernels.runtime.memory import in_blocks
from cuprep_kernels.runtime.sparse import SparseMatrix
from cuprep_kernels.sparse.pairing import aligned


def fill(rows: Array, starts: Array, ends: Array, shares: Array, out: Array) -> None:
    for some in in_blocks(len(out), out.shape[1], backend_of(out)):
        a, b = rows[starts[some]], rows[ends[some]]
        out[some] = a + shares[some, None] * (b.astype(np.float64) - a)


def sparse_segments(rows: SparseMatrix, starts: Array, ends: Array, shares: Array) -> SparseMatrix:
    cells, (a, b) = aligned(rows[starts], rows[ends])
    return cells.holding((a + shares[cells.row_of_cell] * (b - a)).astype(rows.dtype))


def fill_around(cloud: Cloud, out: Array) -> None:
    xp, width = namespace(out), out.shape[1]
    for some in in_blocks(len(out), out.shape[1], backend_of(out)):
        counters = xp.arange(some.start * width, some.stop * width).reshape(-1, width)
        normal, seeds = normals(cloud.quantiles, cloud.key, counters), cloud.seeds[some]
        out[some] = xp.clip(cloud.rows[seeds] + normal * cloud.widths[seeds], *cloud.bounds.T)
