"""New rows on the segments between given rows."""

from typing import Any

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.jit import shared


@shared
def between(start: float, end: float, share: float) -> float:
    return start + share * (np.float64(end) - start)


@op
def interpolate(kernels: Any, rows: Array, starts: Array, ends: Array, shares: Array) -> Array:
    """Row `i` lies `shares[i]` of the way from `rows[starts[i]]` to `rows[ends[i]]`."""
    out = namespace(rows).empty((len(starts), rows.shape[1]), rows.dtype)
    kernels.fill(rows, starts, ends, shares, out)
    return out
