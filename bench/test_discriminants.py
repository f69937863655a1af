from dataclasses import replace

import numpy as np
import pytest
from sklearn import discriminant_analysis

import cuprep
from bench.harness import limits, references
from bench.harness.arrays import as_array
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import torch
from bench.harness.targets import Faster
from cuprep_kernels.runtime.arrays import namespace

N_CLASSES = 5
PEER_SHARE = 4  # scikit-learn's time is linear in the rows


def labelled(tables, rows, columns):
    X = tables.measurements(rows, columns)
    y = namespace(X).arange(len(X), dtype=np.int32) % N_CLASSES
    X[:, 0] += 8 * y
    return X, y


def pooled_reference(X, y):
    X = as_array(X)
    parts = [X[k::N_CLASSES] for k in range(N_CLASSES)]
    sums = sum(references.mean_and_covariance(part)[1] * (len(part) - 1) for part in parts)
    return lambda covariance: references.covariance_error(as_array(covariance), sums / len(X))


def scikit_learn(X, y):
    return discriminant_analysis.LinearDiscriminantAnalysis("eigen").fit(X, y).covariance_


def on_a_share(X, y):
    return scikit_learn(X[: len(X) // PEER_SHARE], y[: len(X) // PEER_SHARE])


def torch_lda(X, y):
    X, y = torch.from_dlpack(X), torch.from_dlpack(y).long()
    members = torch.nn.functional.one_hot(y, N_CLASSES).to(X.dtype)
    means = members.T @ X / members.sum(dim=0)[:, None]
    centred = X - means[y]
    covariance = centred.T @ centred / len(X)
    torch.linalg.eigh(covariance)
    return covariance


EIGEN_FIT = Work(
    "LinearDiscriminantAnalysis",
    lambda X, y: cuprep.LinearDiscriminantAnalysis("eigen").fit(X, y).covariance_,
    pooled_reference,
    peers={"scikit-learn": scikit_learn},
    limit=limits.column_products,
)


def test_lda(compare, tables):
    peer = Contender(on_a_share, PEER_SHARE, lambda _: "a quarter of the rows")
    work = replace(EIGEN_FIT, peers={"scikit-learn": peer})
    compare(work, labelled(tables, 2_000_000, 64), Faster(10, "scikit-learn"))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(20_000_000, 64), (2_000_000, 1024)], ids=["narrow", "wide"])
def test_lda_on_gpu(compare, tables, shape):
    work = replace(EIGEN_FIT, peers={"PyTorch": torch_lda}, limit=limits.device_traffic(passes=1))
    compare(work, labelled(tables, *shape), Faster(2, "PyTorch"))
