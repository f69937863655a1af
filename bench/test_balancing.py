import math
from dataclasses import replace

import numpy as np
import pytest

import cuprep
from bench.harness import limits, plain, references
from bench.harness.arrays import as_array, library
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import cp, imblearn_over_sampling, torch
from bench.harness.targets import LIMIT, Faster, Within

K = 5


def imblearn_smote(X, y):
    X = X.to_numpy() if library(X) == "polars" else X
    return imblearn_over_sampling.SMOTE(k_neighbors=K, random_state=0).fit_resample(X, y)


def smote_reference(X, y):
    """Draws differ, so the error is how far sampled new rows lie from a permitted segment."""
    search = references.BruteSearch(X[y.nonzero()[0]])
    majority = len(X) - len(search.rows)

    def error(resampled):
        rows, labels = map(as_array, resampled)
        balanced = len(rows) == len(labels) == 2 * int(labels.sum()) == 2 * majority
        if not (balanced and (rows[: len(X) : 97] == X[::97]).all()):
            return math.inf
        sample = np.linspace(len(X), len(rows) - 1, 16, dtype=int).tolist()
        return max(references.distance_to_a_segment(search, rows[row], K) for row in sample)

    return error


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


SMOTE = Work(
    "SMOTE",
    lambda X, y: cuprep.SMOTE(k_neighbors=K, random_state=0).fit_resample(X, y),
    smote_reference,
    peers={"imbalanced-learn": imblearn_smote},
)


def test_smote(compare, tables):
    work = replace(SMOTE, limit=limits.copy)
    compare(work, tables.imbalanced(400_000, 32), Faster(3, "imbalanced-learn"), note="5% minority")


def test_smote_widely(sweep, tables):
    sweep(SMOTE, tables.imbalanced, 1_000_000, 4)


@pytest.mark.parametrize("name", ["BorderlineSMOTE", "ADASYN"])
def test_seeds_at_the_border(compare, tables, name):
    def through(module):
        return lambda X, y: getattr(module, name)(random_state=0).fit_resample(X, y)

    peer = Contender(
        through(imblearn_over_sampling), remark=lambda result: f"{len(result[1])} rows"
    )
    work = Work(name, through(cuprep), smote_reference, peers={"imbalanced-learn": peer})
    compare(work, tables.imbalanced(80_000, 32), Faster(3, "imbalanced-learn"), note="5% minority")


def gaussian_reference(X, y):
    """The error in the new rows' variance, as a share of what the neighbours' spacing implies."""
    search = references.BruteSearch(X[y.nonzero()[0]])
    rows = search.rows
    gaps = [rows[search.nearest(row, K + 1)[0][1:]] - row for row in rows[:: len(rows) // 200 + 1]]
    expected = rows.var(axis=0).mean() + np.square(gaps).mean()
    return lambda result: abs(as_array(result[0])[len(X) :].var(axis=0).mean() / expected - 1)


def test_gaussian(compare, tables):
    """imbalanced-learn has no namesake, and its SMOTE does the same search."""
    work = Work(
        "GaussianOverSampler",
        lambda X, y: cuprep.GaussianOverSampler(random_state=0).fit_resample(X, y),
        gaussian_reference,
        peers={"imbalanced-learn": Contender(imblearn_smote, remark=lambda _: "SMOTE")},
        tolerance=0.1,
    )
    compare(work, tables.imbalanced(200_000, 32), Faster(3, "imbalanced-learn"), note="5% minority")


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
