import math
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


def scaler_work(name, centre_and_scale, peers):
    """`centre_and_scale` takes a float64 column. Three columns are checked."""

    def reference(X):
        rows, checked = (
            slice(None, None, len(X) // 1000 + 1),
            sorted({0, X.shape[1] // 2, X.shape[1] - 1}),
        )
        columns = to_host(X[:, checked]).astype(np.float64)
        centre, scale = np.transpose([centre_and_scale(column) for column in columns.T])
        expected = (columns[rows] - centre) / scale
        return lambda found: np.abs(to_host(as_array(found)[rows])[:, checked] - expected).max()

    kind = getattr(cuprep, name)
    return Work(name, lambda X: kind().fit_transform(X), reference, peers, limits.copy)


def namesake(name):
    return {"scikit-learn": lambda X: getattr(preprocessing, name)().fit_transform(X)}


def median_and_quartile_range(column):
    lower, median, upper = np.percentile(column, [25, 50, 75])
    return median, upper - lower


def numpy_mean_abs_dev_scores(X):
    centred = X - X.mean(axis=0, dtype=np.float64).astype(X.dtype)
    centred /= np.abs(centred).mean(axis=0, dtype=np.float64).astype(X.dtype)
    return centred


def numpy_decimal_scores(X):
    return X / 10 ** np.maximum(np.floor(np.log10(np.abs(X).max(axis=0))) + 1, 0)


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


MIN_MAX_SCALER = scaler_work(
    "MinMaxScaler", lambda x: (x.min(), np.ptp(x)), namesake("MinMaxScaler")
)
MAX_ABS_SCALER = scaler_work("MaxAbsScaler", lambda x: (0, abs(x).max()), namesake("MaxAbsScaler"))
ROBUST_SCALER = scaler_work("RobustScaler", median_and_quartile_range, namesake("RobustScaler"))
MEAN_ABS_DEV_SCALER = scaler_work(
    "MeanAbsDevScaler",
    lambda x: (x.mean(), abs(x - x.mean()).mean()),
    {"NumPy": numpy_mean_abs_dev_scores},
)
DECIMAL_SCALER = scaler_work(
    "DecimalScaler",
    lambda x: (0, min(10.0**k for k in range(39) if 10**k > abs(x).max())),
    {"NumPy": numpy_decimal_scores},
)


def test_min_max_scaler(compare, tables):
    compare(MIN_MAX_SCALER, tables.measurements(2_000_000, 64), Faster(4, "scikit-learn"), Lean())


@pytest.mark.parametrize(
    "work", [MAX_ABS_SCALER, MEAN_ABS_DEV_SCALER, DECIMAL_SCALER], ids=lambda work: work.name
)
def test_other_scalers(compare, tables, work):
    compare(work, tables.measurements(1_000_000, 32), Faster(2), Lean())


def test_robust_scaler(compare, tables):
    compare(ROBUST_SCALER, tables.measurements(1_000_000, 32), Faster(10, "scikit-learn"), Lean())


def test_robust_scaler_widely(sweep, tables):
    sweep(ROBUST_SCALER, tables.measurements, 250_000, 32)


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
