from dataclasses import replace

import numpy as np
import pytest
from sklearn import decomposition

import cuprep
from bench.harness import limits, plain, references
from bench.harness.arrays import as_array
from bench.harness.contenders import Work
from bench.harness.libraries import cp, sklearnex_decomposition, torch
from bench.harness.targets import Faster


def n_components(X):
    return min(8, X.shape[1])


def pca_reference(X):
    """The projected columns must be uncorrelated, with the largest eigenvalues as variances."""
    eigenvalues = np.linalg.eigvalsh(references.mean_and_covariance(X)[1])
    expected = np.diag(eigenvalues[::-1][: n_components(X)])

    def error(projected):
        found = references.mean_and_covariance(as_array(projected))[1]
        return references.covariance_error(found, expected)

    return error


def plain_pca(xp, X):
    centred, covariance = plain.centred_and_covariance(X)
    vectors = xp.linalg.eigh(covariance)[1]
    return centred @ xp.fliplr(vectors[:, -n_components(X) :])


PCA = Work(
    "PCA(8)",
    lambda X: cuprep.PCA(n_components(X)).fit_transform(X),
    pca_reference,
    peers={
        "scikit-learn": lambda X: decomposition.PCA(n_components(X)).fit_transform(X),
        "sklearnex": lambda X: sklearnex_decomposition.PCA(n_components(X)).fit_transform(X),
    },
    limit=limits.column_products,
)


def test_pca(compare, tables):
    compare(PCA, tables.measurements(2_000_000, 64), Faster(2, "scikit-learn"))


def test_pca_widely(sweep, tables):
    sweep(PCA, tables.measurements, 2_000_000, 64)


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(20_000_000, 64), (2_000_000, 1024)], ids=["narrow", "wide"])
def test_pca_on_gpu(compare, tables, shape):
    peers = {
        "CuPy": lambda X: plain_pca(cp, X),
        "PyTorch": lambda X: plain_pca(torch, torch.from_dlpack(X)),
    }
    work = replace(PCA, peers=peers, limit=limits.device_traffic(passes=2))
    compare(work, tables.measurements(*shape), Faster(2, "PyTorch"))
