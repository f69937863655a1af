import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(150, 3)).astype(dtype)
    cuprep.FuzzyCMeans(3, 1.5, init=X[:3], tol=1).fit(X)
