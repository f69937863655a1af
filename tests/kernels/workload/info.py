import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(200, 3)).astype(dtype)
    X[:100, :2], X[::7, 2] = [1e9, np.nan], np.nan
    cuprep.correlation(X)
    cuprep.correlation(X, "spearman")
