"""The routes that only some cards, or only some tables, take."""

from unittest import mock

import numpy as np

import cuprep
from cuprep_kernels.runtime.gpu import Gpu


def run(dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5)).astype(dtype)
    X[:, 0] = X[:, 1]
    for is_slow in (True, False):
        with mock.patch.object(Gpu, "has_slow_float64", is_slow):
            cuprep.MeanAbsDevScaler().fit(X)
            cuprep.PCA().fit(X)
            cuprep.LinearDiscriminantAnalysis().fit(np.tile(X, (2, 13)), np.arange(120) % 2)
    for scaler in (cuprep.MinMaxScaler(clip=True), cuprep.DecimalScaler()):
        scaler.fit_transform(X * dtype(1e30))
