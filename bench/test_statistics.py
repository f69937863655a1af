import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import mutual_info_classif
from sklearn.metrics import mutual_info_score

import cuprep
from bench.harness import limits, plain, references
from bench.harness.arrays import as_array, columns, namespace, to_host
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd, pl, sklearnex_covariance, torch
from bench.harness.targets import LIMIT, Faster, Within


def normalised(covariance):
    deviations = np.sqrt(covariance.diagonal())
    return covariance / np.outer(deviations, deviations)


def covariance_reference(X):
    expected = references.mean_and_covariance(X)[1]
    return lambda found: references.covariance_error(found, expected)


def correlation_reference(X):
    expected = normalised(references.mean_and_covariance(X)[1])
    return lambda found: references.covariance_error(found, expected)


def numpy_covariance(X):
    X = np.asarray(X)
    return np.cov(X, rowvar=False, dtype=X.dtype)


def intel_covariance(X):
    fitted = sklearnex_covariance.EmpiricalCovariance(store_precision=False).fit(X)
    return fitted.covariance_ * (len(X) / (len(X) - 1))


COVARIANCE = Work(
    "covariance",
    lambda X: cuprep.covariance(X),
    covariance_reference,
    peers={"NumPy": numpy_covariance, "sklearnex": intel_covariance},
    limit=limits.column_products,
)
CORRELATION = Work(
    "correlation",
    lambda X: cuprep.correlation(X),
    correlation_reference,
    peers={
        "NumPy": lambda X: normalised(numpy_covariance(X)),
        "sklearnex": lambda X: normalised(intel_covariance(X)),
    },
    limit=limits.column_products,
)


def test_covariance(compare, tables):
    compare(COVARIANCE, tables.measurements(2_000_000, 64), Faster(2, "sklearnex"))


def test_covariance_widely(sweep, tables):
    sweep(COVARIANCE, tables.measurements, 2_000_000, 64)


def test_correlation(compare, tables):
    compare(CORRELATION, tables.measurements(2_000_000, 64))


def test_correlation_widely(sweep, tables):
    sweep(CORRELATION, tables.measurements, 2_000_000, 64)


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


def bincount_tables(X):
    """The contingency table of each pair of columns that hold small codes."""
    X = as_array(X)
    xp = namespace(X)
    codes = xp.ascontiguousarray(X.T, dtype=np.int32)
    levels = int(codes.max()) + 1
    pairs = itertools.combinations(codes, 2)
    counts = [xp.bincount(a * levels + b, minlength=levels**2) for a, b in pairs]
    return to_host(xp.stack(counts)).reshape(-1, levels, levels)


def bincount_chi2(X):
    """The statistic of each pair, in the upper triangle of a matrix."""
    counts = bincount_tables(X)
    expected = counts.sum(axis=2, keepdims=True) * (counts.sum(axis=1, keepdims=True) / len(X))
    terms = (counts - expected) ** 2 / np.where(expected > 0, expected, 1)
    matrix = np.zeros((X.shape[1], X.shape[1]))
    matrix[np.triu_indices_from(matrix, 1)] = terms.sum(axis=(1, 2))
    return matrix


def scipy_chi2(X):
    counts = stats.contingency.crosstab(*map(np.asarray, columns(X))).count
    return stats.chi2_contingency(counts, correction=False).statistic


def counts_reference(X):
    expected = bincount_tables(X)[0]
    return lambda found: np.abs(to_host(found) - expected).max()


def chi2_test_reference(X):
    expected = bincount_chi2(X)[0, 1]
    return lambda found: abs(found / expected - 1)


def chi2_matrix_reference(X):
    pairs = np.triu_indices(X.shape[1], 1)
    expected = bincount_chi2(X)[pairs]
    return lambda found: np.abs(to_host(found)[pairs] / expected - 1).max()


CONTINGENCY_TABLE = Work(
    "contingency_table",
    lambda X: cuprep.contingency_table(*columns(X)).counts,
    counts_reference,
    peers={
        "pandas": lambda X: pd.crosstab(*map(np.asarray, columns(X))),
        "bincount": lambda X: bincount_tables(X)[0],
    },
    limit=limits.read,
    tolerance=0,
)
CHI2_TEST = Work(
    "chi2_test",
    lambda X: cuprep.chi2_test(*columns(X)).statistic,
    chi2_test_reference,
    peers={"SciPy": scipy_chi2, "bincount": lambda X: bincount_chi2(X)[0, 1]},
    limit=limits.read,
    tolerance=1e-9,
)
CHI2_MATRIX = Work(
    "chi2_matrix",
    lambda X: cuprep.chi2_matrix(X).statistic,
    chi2_matrix_reference,
    peers={"bincount": bincount_chi2},
    limit=limits.read,
    tolerance=1e-9,
)


def test_contingency_table(compare, tables):
    compare(CONTINGENCY_TABLE, tables.codes(2_000_000, 2))


def test_chi2_test(compare, tables):
    compare(CHI2_TEST, tables.codes(2_000_000, 2))


def test_chi2_test_widely(sweep, tables):
    sweep(CHI2_TEST, lambda rows, _: tables.codes(rows, 2), 2_000_000, 2)


def test_chi2_matrix(compare, tables):
    compare(CHI2_MATRIX, tables.codes(1_000_000, 20), Faster(4, "bincount"))


def test_chi2_matrix_widely(sweep, tables):
    sweep(CHI2_MATRIX, tables.codes, 1_000_000, 20)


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
    compare(SPEARMAN, tables.measurements(200_000, 16))


def test_spearman_widely(sweep, tables):
    sweep(SPEARMAN, tables.measurements, 200_000, 16)


def test_spearman_with_gaps(compare, tables):
    X = tables.measurements(200_000, 16)
    X[tables.codes(200_000, 16) == 0] = np.nan
    compare(replace(SPEARMAN, peers={"pandas": on_a_share(pandas_spearman, 20)}), X, note="gaps")


def scipy_entropy(X):
    return stats.entropy(np.unique(X, return_counts=True)[1], base=2)


def entropy_reference(X):
    expected = scipy_entropy(to_host(X))
    return lambda found: abs(found - expected)


def scored_gains(X, y):
    return np.array([mutual_info_score(x, y) for x in X.T]) / np.log(2)


def gain_reference(to_levels):
    """The error is that of the first column."""

    def reference(X, y):
        x, y = to_host(X[:, :1]), to_host(y)
        (expected,) = scored_gains(to_levels(x, y), y)
        return lambda found: abs(float(found[0]) - expected)

    return reference


def test_entropy(compare, tables):
    work = Work("entropy", cuprep.entropy, entropy_reference, {"SciPy": scipy_entropy}, limits.read)
    compare(work, tables.codes(5_000_000, 1))


def test_information_gain_of_categories(compare, tables):
    X = tables.codes(500_000, 16)
    work = Work(
        "information_gain, nominal",
        lambda X, y: cuprep.information_gain(X, y, range(X.shape[1])),
        gain_reference(lambda x, _: x),
        peers={"scikit-learn": on_a_share(scored_gains, 5)},
        limit=limits.read,
    )
    compare(work, (X, (X[:, 0] + X[:, 1]) // 4))


def test_information_gain_of_numbers(compare, tables):
    X = tables.noise(500_000, 16)
    work = Work(
        "information_gain, numeric",
        cuprep.information_gain,
        gain_reference(lambda x, y: cuprep.EntropyDiscretizer().fit_transform(x, y).astype(int)),
        peers={"scikit-learn": on_a_share(mutual_info_classif, 100)},
        limit=limits.read,
    )
    compare(work, (X, (X[:, 0] + X[:, 1] > 0).astype(np.int32)))
