"""Kohonen's training rule. Each step needs the last, so it is a host loop and not an op."""

import numpy as np

from cuprep_kernels.runtime.forms import takes_kernels


def compete(
    rows: np.ndarray, weights: np.ndarray, wins: np.ndarray, rate: float, done: int, n_steps: int
) -> None:
    """Show the rows to the layer in turn, as the steps after the first `done` of `n_steps`.

    The conscience multiplies a unit's squared distance by its number of wins (after Ahalt and
    others, 1990), which suits data of any scale. It fades out as the rate falls.
    """
    if takes_kernels("cpu", plain_seconds=np.inf):  # even a small table takes 20,000 steps
        from cuprep_kernels.assign import cpu_competition

        cpu_competition.compete(rows, weights, wins, rate, done, n_steps)
        return
    for step, row in enumerate(rows, done):
        left, fair_share, gaps = 1 - step / n_steps, 1 + step / len(weights), row - weights
        winner = ((gaps * gaps).sum(axis=1) * (1 - left + wins * (left / fair_share))).argmin()
        wins[winner] += 1
        weights[winner] += rate * (left * left * left) * gaps[winner]
