"""A centre as a public attribute plus what rounding it loses, such as a timestamp's last digits."""

import numpy as np

from cuprep_kernels.moments import Moments
from cuprep_kernels.runtime.matrix import Matrix


def split_mean(summary: Moments, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    rounded = (summary.origin + summary.mean).astype(dtype)
    return rounded, summary.mean_less(rounded - summary.origin)


def split(relative: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Any other centre, from its distance to the origin."""
    rounded = origin + relative
    return rounded, relative - (rounded - origin)


def centre_for(X: Matrix, rounded: np.ndarray | float, residue: np.ndarray | float) -> np.ndarray:
    """The centre relative to X's origin, as ops take it."""
    return (rounded - X.origin) + residue
