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


def own_residue(rounded: np.ndarray, residue: np.ndarray) -> np.ndarray:
    """Zero wherever the user has put another centre, which cannot have lost so much."""
    if rounded.shape != residue.shape or rounded.dtype.kind != "f":
        return np.zeros(rounded.shape)
    return np.where(np.abs(residue) <= np.spacing(np.abs(rounded)), residue, 0.0)


def without_cells(summary: Moments) -> Moments:
    """Moments that are safe to save: about the mean, and with a range that is a little too wide."""
    mean = summary.mean
    low, high = widened(summary.low, summary.high, mean, ~summary.is_constant)
    return summary._replace(shift=mean, offset=summary.mean_less(mean), low=low, high=high)


def widened(
    low: np.ndarray, high: np.ndarray, mean: np.ndarray, varies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Ends that lie up to an eighth further from the mean, and so are no cells."""
    with np.errstate(invalid="ignore", over="ignore"):
        fractions, exponents = np.frexp(np.abs([mean - low, high - mean]))
        below, above = np.ldexp((np.floor(16 * fractions) + 1) / 16, exponents)
        varies = varies & np.isfinite(below + above + np.abs(mean))
        return np.where(varies, mean - below, low), np.where(varies, mean + above, high)
