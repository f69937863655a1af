import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(60, 3)).astype(dtype)
    cuprep.duplicated(X.round())
    cuprep.AutoPreprocessor().fit_transform(X)
    cuprep.BinSmoother(3).fit_transform(X)
    cuprep.OutlierRemover("zscore").fit(X)
