"""`python -m cuprep check`: each op on the GPU beside the CPU, through small public calls."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import scipy.sparse

import cuprep
from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_backend, to_host
from cuprep_kernels.text import Chunk, learn

Case = Callable[["CheckData"], Array]

AGREES, DIFFERS, NO_GPU = 0, 1, 2  # exit statuses
# The largest difference allowed, as a share of the result's largest value.
TOLERANCES = {"float32": 1e-4, "float64": 1e-9}
_ROWS = 300  # more than one block of threads, and no multiple of a warp


class _Text:
    """A column for the `text` op, which a public call would reach only through pyarrow."""

    def __init__(self, cells: list[bytes], backend: str) -> None:
        self.cells, self.backend, self.size = cells, backend, len(cells)

    def chunks(self, with_views: bool) -> list[Chunk]:
        bounds, data = np.cumsum([0, *map(len, self.cells)]), b"".join(self.cells)
        return [Chunk(bounds, np.frombuffer(data, "u1"), bounds[:0], np.frombuffer(b"", "u1"), 0)]


class CheckData:
    """Four related columns in two classes; also with missing cells, and as a few levels."""

    def __init__(self, dtype: str, backend: str, n_rows: int = _ROWS) -> None:
        rng = np.random.default_rng(0)
        y = (np.arange(n_rows) % 4 == 0).astype(np.int64)
        X = rng.normal(size=(n_rows, 4)) @ np.triu(np.ones((4, 4))) * [8, 4, 2, 1] + 50
        X[:, 0] += 80 * y
        incomplete = np.where(rng.random(X.shape) < [0, 0.1, 0.1, 0.1], np.nan, X)
        self.y = to_backend(y, backend)
        self.X, self.incomplete, self.levels = (
            to_backend(table.astype(dtype), backend) for table in (X, incomplete, X.round() % 4)
        )
        self.sparse = scipy.sparse.csr_array(to_host(self.levels))
        self.centres = X[:2].astype(dtype)
        self.text = _Text([b"%d" % x * (x % 7) for x in X[:, 1].astype(int)], backend)


# For each op, a call whose result rests on it.
CASES: dict[str, Case] = {
    "moments": lambda s: cuprep.StandardScaler().fit(s.incomplete).var_,
    "affine": lambda s: cuprep.StandardScaler().fit_transform(s.incomplete),
    "curve": lambda s: cuprep.QuantileTransformer(n_quantiles=50).fit_transform(s.incomplete),
    "power": lambda s: cuprep.PowerTransformer().fit_transform(s.incomplete),
    "normalize": lambda s: cuprep.Normalizer().fit_transform(s.X),
    "features": lambda s: cuprep.AutoPreprocessor().fit_transform(s.incomplete),
    "scatter": lambda s: cuprep.covariance(s.X),
    "eigh": lambda s: cuprep.PCA(2).fit(s.X).components_,
    "project": lambda s: cuprep.PCA(2).fit_transform(s.X),
    "neighbors": lambda s: cuprep.LocalOutlierFactor(5).fit(s.X).negative_outlier_factor_,
    "factorize": lambda s: np.array(cuprep.OrdinalEncoder().fit(s.levels).categories_),
    "text": lambda s: learn(s.text)[0],
    "contingency": lambda s: cuprep.chi2_matrix(s.levels).statistic,
    "order": lambda s: cuprep.RobustScaler().fit(s.incomplete).scale_,
    "bucketize": lambda s: cuprep.KBinsDiscretizer(encode="ordinal").fit_transform(s.X),
    "tally": lambda s: cuprep.EntropyDiscretizer().fit_transform(s.X, s.y),
    "lookup": lambda s: cuprep.OrdinalEncoder().fit_transform(s.levels),
    "indicators": lambda s: cuprep.OneHotEncoder(sparse_output=False).fit_transform(s.levels),
    "assign": lambda s: cuprep.KMeans(2, init=s.centres).fit_transform(s.X),
    "grouped": lambda s: cuprep.GroupImputer(0).fit_transform(_first_as_class(s)),
    "fill": lambda s: cuprep.SimpleImputer().fit_transform(s.incomplete),
    "donors": lambda s: cuprep.KNNImputer().fit_transform(s.incomplete),
    "conditional": lambda s: cuprep.ModelImputer("linear").fit_transform(s.incomplete),
    "repeats": lambda s: cuprep.duplicated(s.levels),
    "ranks": lambda s: cuprep.correlation(s.incomplete, "spearman"),
    "summary": lambda s: cuprep.describe(s.incomplete)["median"],
    "membership": lambda s: cuprep.FuzzyCMeans(2, init=s.centres).fit(s.X).cluster_centers_,
    "spanning_tree": lambda s: cuprep.FuzzyClustering().fit_predict(s.X),
    "narrowing": lambda s: np.array([cuprep.shrink(s.X, x).itemsize for x in (1e-3, 1e-7)]),
    "mixed": lambda s: cuprep.SMOTENC([1], random_state=0).fit_resample(s.levels, s.y)[0],
    "interpolate": lambda s: cuprep.SMOTE(random_state=0).fit_resample(s.X, s.y)[0],
    "sparse": lambda s: cuprep.StandardScaler(with_mean=False).fit_transform(s.sparse).data,
    "random": lambda s: cuprep.sample(s.X, 50, random_state=0),
}


def _first_as_class(sample: CheckData) -> Array:
    table = sample.incomplete.copy()
    table[:, 0] = sample.y
    return table


def run_check() -> int:
    """Print a line for each op, and give the exit status."""
    found = gpu.usable()
    if isinstance(found, gpu.NoGpu):
        print(f"There is no GPU to check, because {found.reason}.")
        print("Nothing was compared. cuprep runs on the CPU here.")
        return NO_GPU
    print("Each op on the GPU beside the CPU. A first run compiles kernels, and takes minutes.")
    failed = []
    for op, case in CASES.items():
        agrees, remark = _verdict(op, case)
        print(f"  {op:<15}{'ok' if agrees else 'FAILED':<8}{remark}", flush=True)
        if not agrees:
            failed.append(op)
    if failed:
        print(f"{len(failed)} of {len(CASES)} ops failed: {', '.join(failed)}.")
        print("A fault in one op can fail those that use its result.")
        print("Set CUPREP_BACKEND=cpu to keep cuprep off this GPU.")
        return DIFFERS
    print(f"All {len(CASES)} ops agree with the CPU.")
    return AGREES


def _verdict(op: str, case: Case) -> tuple[bool, str]:
    remarks = []
    for dtype, tolerance in TOLERANCES.items():
        try:
            expected, result = _result(op, case, dtype, "cpu"), _result(op, case, dtype, "cuda")
        except Exception as error:  # the other ops still deserve their turn
            first_line = str(error).strip().partition("\n")[0]
            return False, f"{dtype}: {type(error).__name__}: {first_line}"
        share = _difference(result, expected)
        if share > tolerance:
            return False, f"{dtype} differs by {share:.0e}, and {tolerance:.0e} is allowed"
        remarks.append(f"{dtype} within {share:.0e}" if share else f"{dtype} equal")
    return True, ", ".join(remarks)


def _result(op: str, case: Case, dtype: str, backend: Literal["cpu", "cuda"]) -> np.ndarray:
    with cuprep.config_context(backend=backend, progress=False), cuprep.trace() as calls:
        result = case(CheckData(dtype, backend))
    if not any((call.op, call.backend) == (op, backend) for call in calls):
        raise RuntimeError(f"the op did not run on the {backend} back end")
    return np.asarray(to_host(result), np.float64)


def _difference(result: np.ndarray, expected: np.ndarray) -> float:
    """Return it as a share of the largest expected value, or infinity if other cells are NaN."""
    known = ~np.isnan(expected)
    if not np.array_equal(~np.isnan(result), known):
        return np.inf
    return float(np.abs(result - expected)[known].max() / (np.abs(expected[known]).max() or 1))
