"""The kernel of `competition`."""

import numpy as np

from cuprep_kernels.runtime import simd
from cuprep_kernels.runtime.compiler import cpu_helper
from cuprep_kernels.runtime.jit import cpu_kernel


@cpu_helper
def _squared_distance(row: np.ndarray, point: np.ndarray) -> float:
    lanes, total = simd.lanes(point), 0.0
    whole = len(row) // lanes * lanes
    if whole:
        squares = simd.zeros(point)
        for j in range(0, whole, lanes):
            gaps = simd.subtract(simd.load(row, j), simd.load(point, j))
            squares = simd.multiply_add(gaps, gaps, squares)
        total = simd.total(squares)
    for j in range(whole, len(row)):
        total += (row[np.uint64(j)] - point[np.uint64(j)]) ** 2
    return total


@cpu_kernel
def compete(
    rows: np.ndarray, weights: np.ndarray, wins: np.ndarray, rate: float, done: int, n_steps: int
) -> None:
    for i in range(len(rows)):
        left = 1 - (done + i) / n_steps
        fair_share = 1 + (done + i) / len(weights)
        row, winner, least = rows[i], 0, np.inf
        for unit in range(len(weights)):
            squares = _squared_distance(row, weights[unit])
            score = squares * (1 - left + wins[unit] * (left / fair_share))
            if score < least:
                winner, least = unit, score
        wins[winner] += 1
        moved, share = weights[winner], rate * left**3
        for j in range(len(row)):
            moved[j] += share * (row[j] - moved[j])
