"""Training a Kohonen layer."""

import numpy as np

from cuprep_kernels import random
from cuprep_kernels.competition import compete
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import to_host

LEARNING_RATE = 0.1


def trained_weights(X: Matrix, n_units: int, key: int) -> np.ndarray:
    rows = to_host(X.data[random.integers(X.data, key, 20_000, X.n_rows)]).astype(np.float64)
    weights = rows[:n_units].copy()
    compete(rows, weights, np.ones(n_units), LEARNING_RATE, 0, len(rows))
    return weights
