import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(100, 2)).round().astype(dtype)
    cuprep.describe(X, by=0)
