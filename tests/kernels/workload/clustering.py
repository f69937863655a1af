import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(150, 35)).astype(dtype)
    for table in (X, np.asfortranarray(X[:, :5])):
        cuprep.KMeans(17, init=table[:17], max_iter=1).fit_transform(table)
        cuprep.KMeans(3, init=table[:3], max_iter=1).fit(table)
