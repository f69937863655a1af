import numpy as np

import cuprep


def run(dtype):
    cuprep.FuzzyClustering().fit(np.random.default_rng(0).normal(size=(70, 3)).astype(dtype))
