"""Conditional values and least squares, a row at a time and from their definitions."""

import numpy as np


def gaussian_moments(row, mean, covariance):
    """The row with its conditional means, and the covariance of its errors."""
    gaps = np.isnan(row)
    slopes = np.linalg.solve(covariance[np.ix_(~gaps, ~gaps)], covariance[np.ix_(~gaps, gaps)])
    filled, spread = row.astype(float), np.zeros_like(covariance)
    filled[gaps] = mean[gaps] + (row[~gaps] - mean[~gaps]) @ slopes
    spread[np.ix_(gaps, gaps)] = (covariance[gaps][:, gaps]) - covariance[gaps][:, ~gaps] @ slopes
    return filled, spread


def polynomial_fit(predictors, target, degree):
    scaled = (predictors - predictors.mean(axis=0)) / predictors.std(axis=0).clip(1e-300)
    terms = np.column_stack([np.ones(len(target)), *(scaled ** (k + 1) for k in range(degree))])
    return terms @ np.linalg.lstsq(terms, target, rcond=1e-10)[0]
