import math
from dataclasses import replace

import pytest

from bench.harness import limits, plain
from bench.harness.libraries import cp, torch
from bench.harness.targets import LIMIT, Faster, Lean, Within
from bench.works.scalers import (
    DECIMAL_SCALER,
    MAX_ABS_SCALER,
    MEAN_ABS_DEV_SCALER,
    MIN_MAX_SCALER,
    ROBUST_SCALER,
    STANDARD_SCALER,
    polars_z_scores,
)


def cupy_z_scores(X):
    centred = X - plain.column_means(X)
    centred /= cp.sqrt(plain.column_means(centred * centred))
    return centred


def torch_z_scores(X):
    X = torch.from_dlpack(X)
    deviations, mean = torch.std_mean(X, dim=0, correction=0)
    return (X - mean).div_(deviations)


def cupy_min_max_scores(X):
    shifted = X - X.min(axis=0)
    shifted /= shifted.max(axis=0)
    return shifted


def torch_min_max_scores(X):
    X = torch.from_dlpack(X)
    low, high = torch.aminmax(X, dim=0)
    return (X - low).div_(high - low)


def torch_robust_scores(X):
    """`torch.quantile` refuses large tables, and sorts as this does."""
    X = torch.from_dlpack(X)
    places = [k * (len(X) - 1) / 4 for k in (1, 2, 3)]
    around = [[math.floor(place), math.ceil(place)] for place in places]
    pairs = torch.stack([column.sort().values[torch.tensor(around)] for column in X.T], dim=2)
    lower, median, upper = (
        torch.lerp(*pair, place % 1) for pair, place in zip(pairs, places, strict=True)
    )
    return (X - median).div_(upper - lower)


def test_standard_scaler(compare, tables):
    compare(STANDARD_SCALER, tables.measurements(2_000_000, 64), Faster(10, "scikit-learn"), Lean())


def test_standard_scaler_beside_polars(compare, tables):
    pytest.importorskip("polars")
    work = replace(STANDARD_SCALER, peers={"polars": polars_z_scores})
    compare(work, tables.measurements(2_000_000, 64), Faster(1, "polars"), Lean(), form="polars")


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


def test_min_max_scaler(compare, tables):
    compare(MIN_MAX_SCALER, tables.measurements(2_000_000, 64), Faster(4, "scikit-learn"), Lean())


@pytest.mark.parametrize(
    "work", [MAX_ABS_SCALER, MEAN_ABS_DEV_SCALER, DECIMAL_SCALER], ids=lambda work: work.name
)
def test_other_scalers(compare, tables, work):
    compare(work, tables.measurements(1_000_000, 32), Faster(2), Lean())


def test_robust_scaler(compare, tables):
    compare(ROBUST_SCALER, tables.measurements(1_000_000, 32), Faster(10, "scikit-learn"), Lean())


@pytest.mark.gpu
def test_min_max_scaler_on_gpu(compare, tables):
    peers = {"CuPy": cupy_min_max_scores, "PyTorch": torch_min_max_scores}
    work = replace(MIN_MAX_SCALER, peers=peers, limit=limits.device_traffic(passes=3))
    compare(work, tables.measurements(20_000_000, 64), Within(1 / 0.85, LIMIT), Faster(2))


@pytest.mark.gpu
def test_robust_scaler_on_gpu(compare, tables):
    """The fewest passes are two to select, and a read and a write to scale."""
    peers = {"PyTorch": torch_robust_scores}
    work = replace(ROBUST_SCALER, peers=peers, limit=limits.device_traffic(passes=4))
    compare(work, tables.measurements(20_000_000, 64), Within(1 / 0.85, LIMIT), Faster(2))
