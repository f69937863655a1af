"""One column's least-squares fit on others, from their scatter matrix."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from cuprep.algorithms.least_squares import COLLINEAR

_HEAD_START = 1e-8  # of each column on the next, so that rounding picks no pivot among equals


def least_squares(
    products: np.ndarray, is_constant: np.ndarray, groups: np.ndarray, target: int
) -> tuple[np.ndarray, float]:
    """A slope for each column, and R^2, by a pivoted Cholesky factor of the correlations.

    The predictors enter a row of `groups` at a time, and in it the least explained first. One
    that is constant, or that those before it determine, has a slope of 0.
    """
    varies = ~is_constant & (products.diagonal() > 0)
    scales = varies / np.sqrt(np.where(varies, products.diagonal(), 1.0))
    scales *= 1 - _HEAD_START * np.arange(len(scales))
    order = np.append(groups, target)
    left = products.take(order, axis=0).take(order, axis=1)
    left *= scales[order]
    left *= scales[order, None]
    total, width, steps = left[-1, -1], groups.shape[1], []
    for start in range(0, groups.size, width):
        own, later, left = left[:width, :width], left[:width, width:], left[width:, width:]
        if own.diagonal().max() > COLLINEAR:
            factor, pivots, rank, _ = lapack.dpstrf(own.T, tol=COLLINEAR)
            factor, pivots = factor[:rank, :rank], pivots[:rank] - 1
            along = solve_triangular(factor, later[pivots], trans="T", check_finite=False)
            left = left - along.T @ along
            steps.append((start, pivots, factor, along))
    slopes = np.append(np.zeros(groups.size), -1.0)
    for start, pivots, factor, along in reversed(steps):
        owed = -along @ slopes[start + width :]
        slopes[start + pivots] = solve_triangular(factor, owed, check_finite=False)
    result = np.zeros(len(products))
    if not total:
        return result, 1.0
    result[order[:-1]] = slopes[:-1] * scales[order[:-1]] / scales[target]
    return result, 1 - max(float(left[0, 0] / total), 0.0)
