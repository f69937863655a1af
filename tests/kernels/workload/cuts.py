import numpy as np

import cuprep
from cuprep_kernels.bucketize import bucketize
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.placement import placed


def run(dtype):
    X = np.random.default_rng(0).normal(size=(1100, 3)).astype(dtype)
    with placed(Matrix.of(X)) as numbers:
        bucketize(numbers, [np.linspace(-2, 2, count) for count in (0, 4, 40)])
    y = (X[:, 0] > 0) ^ (X[:, 1] > 1)
    cuprep.EntropyDiscretizer().fit(X, y)
    cuprep.SemiNaiveDiscretizer().fit(X.round(1), y)
    cuprep.TreeDiscretizer(3).fit(X, X[:, 0] + X[:, 1])
    cuprep.KBinsDiscretizer(3, strategy="kmeans").fit(X)
