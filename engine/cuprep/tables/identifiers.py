"""Nominal columns that name rows and describe nothing."""

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.transfer import to_host


def code_counts(codes: Array) -> np.ndarray:
    """The rows with each code of one `Coded` column, on the host. Missing cells come first."""
    xp = namespace(codes)
    weights = None if xp is np else xp.ones(len(codes))  # without them CuPy needs far more memory
    return to_host(xp.bincount(codes, weights)).astype(np.int64)


def is_identifier(counts: np.ndarray) -> bool:
    """Whether a column with these `code_counts` has a label for every second value, and more.

    Missing cells are left out, so a sparse column is judged by the values that it has.
    """
    return bool(2 * np.count_nonzero(counts[1:]) > counts[1:].sum())
