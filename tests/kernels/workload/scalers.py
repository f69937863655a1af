import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(2500, 11)).astype(dtype)
    X[::2, :3] = X[::2, :3].round()
    for scaler in (
        cuprep.MinMaxScaler(clip=True),
        cuprep.MeanAbsDevScaler(),
        cuprep.RobustScaler(),
    ):
        scaler.fit_transform(X)
    cuprep.DecimalScaler().fit_transform(X)
