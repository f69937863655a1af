"""A summary's measures from distinct values with their counts, which may lie on many workers."""

import numpy as np

from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.jit import cpu_kernel
from cuprep_kernels.summary import ROUNDING, between, conclude_moments, distance, unit_for

# The landmarks of a group: its least value, the two around each quartile, and its greatest.
LOW, MIDDLE, HIGH, N_LANDMARKS = 0, 4, 7, 8


def landmark_ranks(counts: np.ndarray) -> np.ndarray:
    """Return the ranks of the landmarks, with a row for each group."""
    quarters = (counts[:, None] - 1) * np.array([0, 1, 1, 2, 2, 3, 3, 4])
    return (quarters + np.array([0, 0, 3, 0, 3, 0, 3, 0])) // 4


@cpu_kernel
def _add_powers(groups: Array, values: Array, counts: Array, marks: Array, sums: Array) -> None:
    for i in range(len(values)):
        g = groups[i]
        d = distance(values[i], marks[g, MIDDLE], unit_for(marks[g, LOW], marks[g, HIGH]))
        sums[g, 0] += counts[i] * d
        sums[g, 1] += counts[i] * d * d
        sums[g, 2] += counts[i] * d * d * d


def power_sums(groups: Array, values: Array, counts: Array, marks: Array) -> np.ndarray:
    """Return what these values add to the three sums of each group that has a row of `marks`."""
    sums, dtype = np.zeros((len(marks), 3)), np.result_type(values, marks)
    _add_powers(groups, values.astype(dtype), counts, marks.astype(dtype), sums)
    return sums


@cpu_kernel
def _conclude(counts: Array, marks: Array, sums: Array, rounding: float, out: Array) -> None:
    for g in range(len(counts)):
        if counts[g]:
            low, high = marks[g, LOW], marks[g, HIGH]
            for k in range(1, 4):
                weight, unit = (counts[g] - 1) * k % 4 / 4, unit_for(low, high)
                out[1 + k, g] = between(marks[g, 2 * k - 1], marks[g, 2 * k], weight, unit) + 0.0
            powers = sums[g, 0], sums[g, 1], sums[g, 2]
            conclude_moments((low, marks[g, MIDDLE], high), counts[g], powers, rounding, out, g)


def measures_of(counts: Array, marks: Array, sums: Array) -> np.ndarray:
    """Return `Summary.measures`, from each group's count, landmarks and power sums."""
    out = np.full((6, len(counts)), np.nan)
    _conclude(counts, marks, sums, ROUNDING if marks.dtype.kind == "f" else 0.0, out)
    return out
