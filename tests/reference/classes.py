import numpy as np


def means_and_scatter(X, codes, n_classes):
    X = X.astype(np.longdouble)
    means = np.array([X[codes == k].mean(axis=0) for k in range(n_classes)])
    centred = (X - means[codes]).astype(np.float64)
    return means.astype(np.float64), centred.T @ centred
