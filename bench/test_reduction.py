from dataclasses import replace

import pytest

from bench.harness import limits, plain
from bench.harness.libraries import cp, torch
from bench.harness.targets import Faster
from bench.works.projections import PCA, n_components


def plain_pca(xp, X):
    centred, covariance = plain.centred_and_covariance(X)
    vectors = xp.linalg.eigh(covariance)[1]
    return centred @ xp.fliplr(vectors[:, -n_components(X) :])


def test_pca(compare, tables):
    compare(PCA, tables.measurements(2_000_000, 64), Faster(2, "scikit-learn"))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(20_000_000, 64), (2_000_000, 1024)], ids=["narrow", "wide"])
def test_pca_on_gpu(compare, tables, shape):
    peers = {
        "CuPy": lambda X: plain_pca(cp, X),
        "PyTorch": lambda X: plain_pca(torch, torch.from_dlpack(X)),
    }
    work = replace(PCA, peers=peers, limit=limits.device_traffic(passes=2))
    compare(work, tables.measurements(*shape), Faster(2, "PyTorch"))
