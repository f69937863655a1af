"""Each code replaced by its entry in its column's table."""

from types import ModuleType

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.dispatch import op


@op
def lookup(kernels: ModuleType, codes: Array, tables: list[np.ndarray]) -> Array:
    """Return `out[j, i] = tables[j][codes[j, i]]`, for tables of numbers of up to 64 bits."""
    xp, entries = namespace(codes), np.concatenate(tables)
    starts = np.cumsum([0, *map(len, tables[:-1])])
    out = xp.empty(codes.shape, entries.dtype)
    bits = f"u{entries.itemsize}"  # one compiled kernel serves all types of a width
    kernels.fill(
        xp.ascontiguousarray(codes),
        xp.asarray(entries.view(bits)),
        xp.asarray(starts),
        out.view(bits),
    )
    return out
