"""Rows drawn around given ones."""

import numpy as np

import cuprep


def run(dtype):
    X = np.random.default_rng(0).normal(size=(40, 3)).astype(dtype)
    cuprep.GaussianOverSampler(random_state=0).fit_resample(X, np.arange(40) < 10)
