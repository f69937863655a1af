"""`python -m cuprep warm`: fill the kernel cache, by running the usual calls on all cores."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np

import cuprep
from cuprep.cli.check import CASES, CheckData
from cuprep.cli.messy import customers
from cuprep_kernels.runtime.cache_files import holds_kernels_of
from cuprep_kernels.runtime.compiler import why_no_numba
from cuprep_kernels.runtime.settings import thread_count

_ROWS, _SEARCHED_ROWS = 60_000, 4_000  # enough for the kernels that only long tables take


def _by_columns(data: CheckData) -> None:
    for X in (data.X, np.asfortranarray(data.X)):
        cuprep.PCA(2).fit_transform(cuprep.MinMaxScaler().fit_transform(X))
        cuprep.LinearDiscriminantAnalysis().fit(X, data.y).predict(X)
        cuprep.SimpleImputer(strategy="median").fit_transform(X)


def _searches(data: CheckData) -> None:
    for width in (3, 16, 64):
        X = np.random.default_rng(0).normal(size=(_SEARCHED_ROWS, width)).astype(data.X.dtype)
        cuprep.LocalOutlierFactor(novelty=True).fit(X).predict(X[:100])
        for y in (data.y, data.y > 0):
            cuprep.SMOTE(random_state=0).fit_resample(X, y[: len(X)])


def _messy(data: CheckData) -> None:
    _, X, y = customers(_SEARCHED_ROWS)
    cuprep.AutoPreprocessor().fit_transform(data.incomplete)
    cuprep.report(data.incomplete)
    cuprep.report(np.column_stack([cuprep.AutoPreprocessor().fit_transform(X), y]))


# The slowest to compile go first, so that the cores finish together.
_USUAL_OPS = "assign order affine bucketize summary repeats lookup indicators contingency fill"
JOBS: dict[str, Callable[[CheckData], object]] = {
    "neighbours": _searches,
    "scaling and projections": _by_columns,
    "donors": lambda data: cuprep.KNNImputer().fit_transform(data.incomplete[:_SEARCHED_ROWS]),
    **{op: CASES[op] for op in _USUAL_OPS.split()},
    "AutoPreprocessor and report": _messy,
}


def _compile(job: tuple[str, str]) -> str:
    name, dtype = job
    with cuprep.config_context(backend="numba", progress=False):
        JOBS[name](CheckData(dtype, "cpu", _ROWS))
    return f"  {name}, {dtype}"


def run_warm() -> int:
    """Print a line for each job, and give the exit status."""
    if reason := why_no_numba():
        print(f"There is nothing to compile with, because {reason}. cuprep runs on NumPy here.")
        return 1
    jobs, start = list(product(JOBS, ("float64", "float32"))), time.perf_counter()
    print("Compiling the usual CPU kernels.", flush=True)
    with ProcessPoolExecutor(thread_count(), multiprocessing.get_context("spawn")) as pool:
        for line in pool.map(_compile, jobs):
            print(line, flush=True)
    if not holds_kernels_of("moments"):
        print("No kernel was kept. Set NUMBA_CACHE_DIR to a folder that can be written to.")
        return 1
    print(f"The cache is warm, after {time.perf_counter() - start:.0f} s.")
    return 0
