import numpy as np

import cuprep


def run(dtype):
    cuprep.shrink(np.random.default_rng(0).normal(size=(300, 4)).astype(dtype), 0.01)
