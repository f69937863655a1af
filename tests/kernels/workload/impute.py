import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(300, 4)).astype(dtype)
    X[::7, 1:], X[:, 0] = np.nan, X[:, 0].round()
    cuprep.SimpleImputer(strategy="auto").fit_transform(X)
    cuprep.GroupImputer(0).fit_transform(X)
