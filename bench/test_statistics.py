from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import mutual_info_score

import cuprep
from bench.harness import limits, plain
from bench.harness.arrays import as_array, to_host
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd, pl, torch
from bench.harness.targets import LIMIT, Faster, Within
from bench.works.association import COVARIANCE
from bench.works.nominal import CHI2_MATRIX


def test_covariance(compare, tables):
    compare(COVARIANCE, tables.measurements(2_000_000, 64), Faster(2, "sklearnex"))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("shape", "limit"),
    [
        ((20_000_000, 64), limits.device_traffic(passes=1)),
        ((2_000_000, 1024), limits.device_products(lambda n, p: n * p * p / 2)),
    ],
    ids=["narrow", "wide"],
)
def test_covariance_on_gpu(compare, tables, shape, limit):
    peers = {
        "CuPy": lambda X: plain.centred_and_covariance(X)[1],
        "PyTorch": lambda X: plain.centred_and_covariance(torch.from_dlpack(X))[1],
    }
    work = replace(COVARIANCE, peers=peers, limit=limit)
    compare(work, tables.measurements(*shape), Faster(2, "PyTorch"))


@pytest.mark.gpu
@pytest.mark.parametrize("rows", [100_000, 4_000_000])
def test_covariance_from_host(from_host, tables, rows):
    from_host(COVARIANCE, tables.measurements(rows, 64), Within(1.25, LIMIT, who="cuprep cuda"))


def test_chi2_matrix(compare, tables):
    compare(CHI2_MATRIX, tables.codes(1_000_000, 20), Faster(4, "bincount"))


@pytest.mark.gpu
def test_chi2_matrix_on_gpu(compare, tables):
    work = replace(CHI2_MATRIX, limit=limits.device_traffic(passes=1))
    compare(work, tables.codes(50_000_000, 20), Faster(10, "bincount"))


def polars_spearman(X):
    table = X if isinstance(X, pl.DataFrame) else pl.DataFrame(np.asarray(X), orient="row")
    return table.select(pl.all().rank()).corr()


def pandas_spearman(X):
    return pd.DataFrame(np.asarray(X)).corr("spearman").to_numpy()


def spearman_reference(X):
    expected = pandas_spearman(to_host(X[:, :3]))
    return lambda found: np.abs(to_host(as_array(found))[:3, :3] - expected).max()


def on_a_share(call, one_in):
    """A slow peer does only the first rows."""
    return Contender(lambda *data: call(*(x[: len(x) // one_in] for x in data)), scale=one_in)


SPEARMAN = Work(
    "correlation, spearman",
    lambda X: cuprep.correlation(X, "spearman"),
    spearman_reference,
    peers={
        "SciPy": lambda X: stats.spearmanr(np.asarray(X)).statistic,
        "pandas": pandas_spearman,
        "polars": polars_spearman,
    },
    limit=limits.read,
)


def test_spearman(compare, tables):
    compare(SPEARMAN, tables.measurements(100_000, 16))


def test_spearman_with_gaps(compare, tables):
    X = tables.measurements(100_000, 16)
    X[tables.codes(100_000, 16) == 0] = np.nan
    compare(replace(SPEARMAN, peers={"pandas": on_a_share(pandas_spearman, 20)}), X, note="gaps")


def scored_gains(X, y):
    return np.array([mutual_info_score(x, y) for x in X.T]) / np.log(2)


def gain_reference(X, y):
    """The error is that of the first column."""
    (expected,) = scored_gains(X[:, :1], y)
    return lambda found: abs(float(found[0]) - expected)


def test_information_gain_of_categories(compare, tables):
    X = tables.codes(200_000, 16)
    work = Work(
        "information_gain, nominal",
        lambda X, y: cuprep.information_gain(X, y, range(X.shape[1])),
        gain_reference,
        peers={"scikit-learn": on_a_share(scored_gains, 5)},
        limit=limits.read,
    )
    compare(work, (X, (X[:, 0] + X[:, 1]) // 4))
