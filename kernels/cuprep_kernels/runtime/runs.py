"""One form in which CPU kernels read row-major arrays, column-major arrays and frames.

A *run* is a contiguous stretch of memory that holds `width` columns, interleaved. A row-major
array is one run of all its columns. Anything columnar has a run of width 1 for each column.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cuprep_kernels.runtime.arrays import read_only

_PERIOD = 128
_ONE_RUN = np.zeros(1, np.int64)


class Runs(NamedTuple):
    first: np.ndarray  # valid only while the caller holds on to the data
    offsets: np.ndarray  # of each run from the first, in bytes
    width: int

    @property
    def period(self) -> int:
        """A multiple of the width. Inner loops of this length vectorise, however few columns."""
        rows = min(max(1, _PERIOD // self.width), len(self.first) // self.width)
        return self.width * (rows if rows < 16 else rows // 16 * 16)


def runs_of(data: np.ndarray | tuple[np.ndarray, ...], order: str) -> Runs:
    """The runs of a ready matrix's data, or of an array in the same order."""
    if isinstance(data, tuple):
        addresses = np.array([column.ctypes.data for column in data], np.int64)
        return Runs(read_only(data[0]), addresses - addresses[0], 1)
    if order == "C":
        return Runs(read_only(data.reshape(-1)), _ONE_RUN, data.shape[1])
    return Runs(read_only(data[:, 0]), np.arange(data.shape[1]) * data.strides[1], 1)


@intrinsic
def run(typing: Any, runs: Any, r: Any) -> Any:
    """Run number `r`, as an array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, offsets = (
            context.make_array(runs[i])(context, builder, builder.extract_value(args[0], i))
            for i in range(2)
        )
        offset = builder.load(builder.gep(offsets.data, [args[1]]))
        address = builder.gep(builder.bitcast(first.data, cgutils.voidptr_t), [offset])
        first.data = builder.bitcast(address, first.data.type)
        return first._getvalue()

    return runs[0].copy(readonly=False)(runs, types.int64), generate
