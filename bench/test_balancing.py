from dataclasses import replace

import numpy as np
import pytest

from bench.harness import limits, plain
from bench.harness.libraries import cp, torch
from bench.harness.targets import LIMIT, Faster, Within
from bench.works.balancing import SMOTE, K


def torch_smote(X, y):
    X, y = torch.from_dlpack(X), torch.from_dlpack(y)
    minority = X[y == 1]
    count = len(X) - 2 * len(minority)
    nearest = plain.torch_neighbors(minority, minority, K + 1)
    starts = torch.randint(len(minority), (count,), device=X.device)
    ends = nearest[starts, torch.randint(1, K + 1, (count,), device=X.device)]
    new = minority[starts].lerp_(minority[ends], torch.rand(count, 1, device=X.device))
    return torch.cat([X, new]), torch.cat([y, y.new_ones(count)])


def cupy_smote(X, y):
    """For a minority so small that all its distances fit in memory."""
    minority, rng = X[y.nonzero()[0]], cp.random.default_rng(0)
    count = len(X) - 2 * len(minority)
    nearest = cp.argsort((minority * minority).sum(axis=1) - 2 * minority @ minority.T, axis=1)
    starts = rng.integers(0, len(minority), size=count)
    ends = nearest[starts, rng.integers(1, K + 1, size=count)]
    new = minority[starts]
    new += (minority[ends] - new) * rng.random(size=(count, 1), dtype=np.float32)
    return cp.concatenate([X, new]), cp.concatenate([y, cp.ones(count, y.dtype)])


def test_smote(compare, tables):
    work = replace(SMOTE, limit=limits.copy)
    compare(work, tables.imbalanced(400_000, 32), Faster(3, "imbalanced-learn"), note="5% minority")


@pytest.mark.gpu
def test_smote_on_gpu(compare, tables):
    work = replace(SMOTE, peers={"PyTorch": torch_smote})
    compare(work, tables.imbalanced(2_000_000, 64), note="5% minority")


@pytest.mark.gpu
def test_smote_interpolation_on_gpu(compare, tables):
    """With so few rows to search, the job is to read the table and write twice as much."""
    peers = {"CuPy": cupy_smote, "PyTorch": torch_smote}
    work = replace(SMOTE, peers=peers, limit=limits.device_traffic(passes=3))
    data = tables.imbalanced(20_000_000, 64, one_in=10_000)
    compare(work, data, Within(1 / 0.85, LIMIT), Faster(2), note="0.01% minority")
