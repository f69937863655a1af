import pytest

from bench.harness.first_calls import seconds_in_a_new_process
from bench.harness.records import Case, Result
from bench.harness.targets import Under


def test_import(compare):
    seconds = min(seconds_in_a_new_process("import cuprep") for _ in range(5))
    result = Result("cuprep", "subject", seconds)
    compare.conclude(
        Case(compare.area, "import cuprep", "new process", results=[result]), Under(0.1)
    )


IMPORTS = """
import numpy as np, pandas as pd, scipy.linalg, sklearn.base
from cuprep import PCA, SMOTE, AutoPreprocessor, KMeans, LocalOutlierFactor, SimpleImputer
from cuprep import StandardScaler, report
rng = np.random.default_rng(0)
"""
SIX_STEPS = """
X = StandardScaler().fit_transform(SimpleImputer().fit_transform(X))
LocalOutlierFactor().fit_predict(X)
KMeans(random_state=0).fit(SMOTE(random_state=0).fit_resample(PCA(5).fit_transform(X), y)[0])
"""
NUMBERS = """
X, y = rng.normal(size=(1000, 20)), rng.random(1000) < 0.2
X[rng.random(X.shape) < 0.05] = np.nan
"""
MESSY = """
X = pd.DataFrame(rng.normal(size=(1500, 20))).add_prefix("number ")
for j in range(8):
    X[f"label {j}"] = rng.choice(["north", "South ", "south", "east", None], len(X))
X["day"], X["bill"] = pd.date_range("2020", periods=len(X)), X["number 0"].map("${:.2f}".format)
"""


@pytest.mark.parametrize(
    ("name", "table", "setup", "job", "seconds"),
    [
        ("impute, scale, LOF, PCA, SMOTE, KMeans", "1,000 x 20", NUMBERS, SIX_STEPS, 0.5),
        (
            "AutoPreprocessor and report",
            "1,500 x 30",
            MESSY,
            "AutoPreprocessor().fit_transform(X); report(X)",
            1.5,
        ),
    ],
    ids=["six steps", "messy"],
)
def test_empty_cache(compare, tmp_path, name, table, setup, job, seconds):
    taken = seconds_in_a_new_process(job, IMPORTS + setup, NUMBA_CACHE_DIR=str(tmp_path))
    result = Result("cuprep", "subject", taken)
    compare.conclude(
        Case(compare.area, name, f"{table}, empty cache", results=[result]), Under(seconds)
    )
