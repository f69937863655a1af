import numpy as np

from cuprep_kernels.factorize import Coded
from cuprep_kernels.repeats import Keys, repeated_rows
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host


def first_equal(rows: Array) -> Array:
    """Return the first row that equals each, by following its chain of repeats to the start."""
    later, earlier = repeated_rows(Keys([rows]))
    leaders = namespace(rows).arange(len(rows), dtype=np.int32)
    leaders[later] = earlier
    for _ in range(len(later).bit_length()):
        leaders = leaders[leaders]
    return leaders


def code_columns(X: Array) -> Coded:
    xp, labels = namespace(X), []
    codes = xp.empty(X.shape[::-1], np.int32)
    for j in range(X.shape[1]):
        column = xp.ascontiguousarray(X[:, j])
        present = column == column
        distinct = xp.unique(column[present])
        codes[j] = (xp.searchsorted(distinct, column) + 1) * present
        labels.append(to_host(distinct) + X.dtype.type(0))  # which makes -0 into 0
    return Coded(codes.astype(np.uint8) if max(map(len, labels)) < 256 else codes, labels)
