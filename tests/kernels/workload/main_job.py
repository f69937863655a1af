from unittest import mock

import numpy as np

import cuprep


def run(dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1100, 13)).astype(dtype)
    cuprep.StandardScaler().fit_transform(X)
    cuprep.PCA(3).fit_transform(
        rng.normal(size=(1100, 70)).astype(dtype) * np.arange(70, dtype=dtype)
    )
    cuprep.SMOTE(random_state=0).fit_resample(X, np.arange(len(X)) % 9 == 0)
    cuprep.chi2_matrix(X[:, :3].round())
    cuprep.chi2_matrix(X[:, :2].round(2))
    cuprep.LocalOutlierFactor(30, novelty=True).fit(X[:300, :5].round()).predict(X[300:340, :5])
    with mock.patch("cuprep_kernels.neighbors.cuda_sweep.LEAST_ROWS", 256):
        for width in (20, 64, 70, 128):
            cuprep.LocalOutlierFactor(5).fit(rng.normal(size=(333, width)).astype(dtype))
