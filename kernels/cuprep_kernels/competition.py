"""Kohonen's training rule. Each step needs the last, so it is a host loop and not an op."""

import numpy as np

from cuprep_kernels.runtime.jit import cpu_kernel


@cpu_kernel
def compete(
    rows: np.ndarray, weights: np.ndarray, wins: np.ndarray, rate: float, done: int, n_steps: int
) -> None:
    """Show the rows to the layer in turn, as the steps after the first `done` of `n_steps`.

    The conscience multiplies a unit's squared distance by its number of wins (after Ahalt and
    others, 1990), which suits data of any scale. It fades out as the rate falls.
    """
    for i in range(len(rows)):
        left = 1 - (done + i) / n_steps
        fair_share = 1 + (done + i) / len(weights)
        winner, least = 0, np.inf
        for unit in range(len(weights)):
            squares = 0.0
            for j in range(rows.shape[1]):
                squares += (rows[i, j] - weights[unit, j]) ** 2
            score = squares * (1 - left + wins[unit] * (left / fair_share))
            if score < least:
                winner, least = unit, score
        wins[winner] += 1
        for j in range(rows.shape[1]):
            weights[winner, j] += rate * left**3 * (rows[i, j] - weights[winner, j])
