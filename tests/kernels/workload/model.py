import numpy as np

import cuprep


def run(dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)).astype(dtype)
    X[rng.random(X.shape) < 0.1] = np.nan
    for model in ("linear", "tree", "bayes"):
        cuprep.ModelImputer(model).fit_transform(X)
