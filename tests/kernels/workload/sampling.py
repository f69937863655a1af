import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(600, 2)).astype(dtype)
    cuprep.histogram(X[:, 0])
    cuprep.sample(X, 50, random_state=0)
    cuprep.sample(X, 50, stratify=X[:, 0] > 0.5, random_state=0)
    cuprep.ReservoirSampler(50, random_state=0).fit(X)
