import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(90, 5)).astype(dtype)
    for table in (X, np.asfortranarray(X)):
        cuprep.LinearDiscriminantAnalysis().fit(table, np.arange(90) % 3).predict_proba(table)
