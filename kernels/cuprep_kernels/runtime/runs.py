"""One form in which CPU kernels read row-major arrays, column-major arrays and frames.

A *run* is a contiguous stretch of memory that holds `width` columns, interleaved. A row-major
array is one run of all its columns. Anything columnar has a run of width 1 for each column.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from cuprep_kernels.runtime.arrays import Array, read_only
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.intrinsics import Lowering, Operands
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.simd import prefetch

_PERIOD = 256
_ONE_RUN = np.zeros(1, np.int64)


class Runs(NamedTuple):
    first: np.ndarray  # valid only while the caller holds on to the data
    offsets: Array  # of each run from the first, in bytes
    width: int

    @property
    def period(self) -> int:
        """The length of an inner loop: a multiple of the width that vectorises, however small."""
        rows = min(max(1, _PERIOD // self.width), len(self.first) // self.width)
        return self.width * (rows if rows < 16 else rows // 16 * 16)


def runs_of(chunk: Matrix) -> Runs:
    """Return the runs of a matrix that is ready."""
    if isinstance(chunk.data, tuple):
        return Runs(read_only(chunk.data[0]), chunk.offsets, 1)
    return runs_of_array(chunk.data, chunk.order)


def runs_of_array(data: np.ndarray, order: str) -> Runs:
    if order == "C":
        return Runs(read_only(data.reshape(-1, copy=False)), _ONE_RUN, data.shape[1])
    return Runs(read_only(data[:, 0]), np.arange(data.shape[1]) * data.strides[1], 1)


@intrinsic
def run(typing: Context, runs: types.BaseNamedTuple, r: types.Integer) -> Lowering:
    """Return run number `r`, as an array."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Operands
    ) -> ir.Value:
        first, offsets = (
            context.make_array(runs[i])(context, builder, builder.extract_value(args[0], i))
            for i in range(2)
        )
        offset = builder.load(builder.gep(offsets.data, [args[1]]))
        address = builder.gep(builder.bitcast(first.data, cgutils.voidptr_t), [offset])
        first.data = builder.bitcast(address, first.data.type)
        return first._getvalue()

    return runs[0].copy(readonly=False)(runs, types.int64), generate


@cpu_helper
def prefetch_rows(runs: Runs, start: int, n_rows: int, part: int, n_parts: int) -> None:
    """Prefetch one part of the rows that come next, so that memory works while the core does."""
    if runs.width > 1:
        share = n_rows * runs.width // n_parts + 1
        first, last, low = 0, 1, start * runs.width + part * share
    else:
        share, n_runs = n_rows, len(runs.offsets)
        first, last, low = part * n_runs // n_parts, (part + 1) * n_runs // n_parts, start
    for r in range(first, last):
        for i in range(low, low + share, 64 // runs.first.itemsize):
            prefetch(run(runs, r), i)
