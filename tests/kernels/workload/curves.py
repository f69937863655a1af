import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(200, 5)).astype(dtype)
    for step in (
        cuprep.QuantileTransformer(n_quantiles=9),
        cuprep.PowerTransformer(),
        cuprep.Normalizer(),
        cuprep.Winsorizer("zscore"),
    ):
        step.fit_transform(X)
