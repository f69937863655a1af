"""What a new process pays before its first result."""

import os
import subprocess
import sys

import pytest

from bench.harness.records import Case, Result
from bench.harness.targets import Under

FIRST_CALLS = {
    "StandardScaler": "StandardScaler().fit_transform(X)",
    "MinMaxScaler": "MinMaxScaler().fit_transform(X)",
    "RobustScaler": "RobustScaler().fit_transform(X)",
    "KBinsDiscretizer": "KBinsDiscretizer().fit_transform(X)",
    "EntropyDiscretizer": "EntropyDiscretizer().fit_transform(X, y)",
    "OneHotEncoder": "OneHotEncoder().fit_transform(codes)",
    "KMeans": "KMeans().fit(X)",
    "KohonenNetwork": "KohonenNetwork(8).fit(X)",
    "covariance": "covariance(X)",
    "PCA": "PCA(8).fit_transform(X)",
    "LocalOutlierFactor": "LocalOutlierFactor().fit(X)",
    "SimpleImputer": "SimpleImputer(strategy='median').fit_transform(gaps)",
    "KNNImputer": "KNNImputer().fit_transform(gaps)",
    "ModelImputer": "ModelImputer().fit_transform(gaps)",
    "duplicated": "duplicated(codes)",
    "describe": "describe(X)",
    "RedundancyFilter": "RedundancyFilter().fit(X)",
    "LinearDiscriminantAnalysis": "LinearDiscriminantAnalysis().fit_transform(X, y)",
    "FuzzyCMeans": "FuzzyCMeans(3).fit(X[:, :3])",
    "FuzzyClustering": "FuzzyClustering().fit(X)",
    "SMOTE": "SMOTE().fit_resample(X, y)",
    "SMOTENC": "SMOTENC([0]).fit_resample(numpy.c_[codes[:, 1], X], y)",
    "chi2_test": "chi2_test(y, y)",
    "chi2_matrix": "chi2_matrix(codes)",
}

SETUP = """
import numba, numpy, scipy.linalg, sklearn.base
from cuprep import {name}
rng = numpy.random.default_rng(0)
X = rng.standard_normal((5000, 32), numpy.float32)
gaps = numpy.where(X > 2, numpy.nan, X)
codes = rng.integers(10, size=X.shape)
y = (codes[:, 0] == 0).astype(int)
"""


def seconds_in_a_new_process(statement, setup="", **variables):
    script = f"import timeit; print(timeit.timeit({statement!r}, {setup!r}, number=1))"
    variables |= {"PYTHONPATH": os.pathsep.join(sys.path), "CUPREP_BACKEND": "cpu"}
    command = [sys.executable, "-c", script]
    return float(subprocess.check_output(command, env=os.environ | variables))


def test_import(compare):
    seconds = min(seconds_in_a_new_process("import cuprep") for _ in range(5))
    result = Result("cuprep", "subject", seconds)
    compare.conclude(
        Case(compare.area, "import cuprep", "new process", results=[result]), Under(0.1)
    )


@pytest.mark.parametrize("name", FIRST_CALLS)
def test_first_call(compare, tmp_path, name):
    setup = SETUP.format(name=name)
    seconds = seconds_in_a_new_process(FIRST_CALLS[name], setup, NUMBA_CACHE_DIR=str(tmp_path))
    result = Result("cuprep", "subject", seconds)
    table = "5k x 32, first call, empty Numba cache"
    compare.conclude(Case(compare.area, name, table, results=[result]), Under(5))
