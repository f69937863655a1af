import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).integers(9, size=(90, 4)).astype(dtype)
    cuprep.SMOTENC([1, 2], random_state=0).fit_resample(X, np.arange(90) < 40)
