"""Nominal columns that name rows and describe nothing."""

import numpy as np

from cuprep_kernels.contingency import level_counts
from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host

_FEW_LABELS = 100
_LONG = 2**14  # rows


def code_counts(codes: Array, n_labels: int = 0) -> np.ndarray:
    """The rows with each code of one `Coded` column, on the host. Missing cells come first."""
    if 0 < n_labels <= _FEW_LABELS and len(codes) > _LONG:
        counts = to_host(level_counts(codes, n_labels))
        return np.append(len(codes) - counts.sum(), counts)
    xp = namespace(codes)
    weights = None if xp is np else xp.ones(len(codes))  # without them CuPy needs far more memory
    return to_host(xp.bincount(codes, weights, n_labels + 1)).astype(np.int64, copy=False)


def is_identifier(counts: np.ndarray) -> bool:
    """Whether a column with these `code_counts` has more labels than half its values, rounded up.

    Missing cells are left out, so a sparse column is judged by the values that it has.
    """
    return bool(2 * np.count_nonzero(counts[1:]) > counts[1:].sum() + 1)
