from dataclasses import replace

import numpy as np
import pytest
from sklearn import preprocessing

import cuprep
from bench.harness import limits, plain, references
from bench.harness.arrays import as_array, to_host
from bench.harness.contenders import Work
from bench.harness.libraries import cp, pl, torch
from bench.harness.targets import LIMIT, Faster, Lean, Within


def z_score_reference(X):
    mean, covariance = references.mean_and_covariance(X)
    deviations = np.sqrt(covariance.diagonal() * (len(X) - 1) / len(X))
    sample = slice(None, None, len(X) // 1000 + 1)
    expected = (to_host(X[sample]) - mean) / deviations
    return lambda found: np.abs(to_host(as_array(found)[sample]) - expected).max()


def polars_z_scores(frame):
    return frame.select((pl.all() - pl.all().mean()) / pl.all().std(ddof=0))


def cupy_z_scores(X):
    centred = X - plain.column_means(X)
    centred /= cp.sqrt(plain.column_means(centred * centred))
    return centred


def torch_z_scores(X):
    X = torch.from_dlpack(X)
    deviations, mean = torch.std_mean(X, dim=0, correction=0)
    return (X - mean).div_(deviations)


STANDARD_SCALER = Work(
    "StandardScaler",
    lambda X: cuprep.StandardScaler().fit_transform(X),
    z_score_reference,
    peers={"scikit-learn": lambda X: preprocessing.StandardScaler().fit_transform(X)},
    limit=limits.copy,
)


def test_standard_scaler(compare, tables):
    compare(STANDARD_SCALER, tables.measurements(2_000_000, 64), Faster(10, "scikit-learn"), Lean())


def test_standard_scaler_beside_polars(compare, tables):
    pytest.importorskip("polars")
    work = replace(STANDARD_SCALER, peers={"polars": polars_z_scores})
    compare(work, tables.measurements(2_000_000, 64), Faster(1, "polars"), Lean(), form="polars")


def test_standard_scaler_widely(sweep, tables):
    sweep(STANDARD_SCALER, tables.measurements, 2_000_000, 64)


@pytest.mark.gpu
def test_standard_scaler_on_gpu(compare, tables):
    peers = {"CuPy": cupy_z_scores, "PyTorch": torch_z_scores}
    work = replace(STANDARD_SCALER, peers=peers, limit=limits.device_traffic(passes=3))
    compare(work, tables.measurements(20_000_000, 64), Within(1 / 0.85, LIMIT), Faster(2))


@pytest.mark.gpu
@pytest.mark.parametrize("rows", [100_000, 4_000_000])
def test_standard_scaler_from_host(from_host, tables, rows):
    target = Within(1.25, LIMIT, who="cuprep cuda")
    from_host(STANDARD_SCALER, tables.measurements(rows, 64), target, and_back=True)
