import numpy as np

from cuprep_kernels.indicators import indicators
from cuprep_kernels.lookup import lookup
from cuprep_kernels.runtime import gpu


def run(dtype):
    codes = gpu.current().xp.asarray(np.random.default_rng(0).integers(0, 4, (3, 300), np.uint8))
    lookup(codes, [np.arange(4, dtype=dtype)] * 3)
    for sparse in (False, True):
        indicators(codes, [3, 3, 3], dtype, sparse)
