import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(70, 5)).astype(dtype)
    X[X > 1] = np.nan
    cuprep.KNNImputer().fit_transform(X)
    cuprep.KNNImputer().fit_transform(np.tile(X, 3))
