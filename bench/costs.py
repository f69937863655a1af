"""Each public step's CPU time on one thread, beside the cost that it declares to `"auto"`.

`python -m bench.costs [name ...]` prints both, and exits with 1 if they differ more than threefold.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import cuprep
from bench.harness.tables import Tables
from cuprep.base.estimator import Estimator
from cuprep.base.selector import Selector
from cuprep_kernels.runtime.placement import CORE_RATE, STAGING_WORK

TOLERANCE = 3
WIDTHS = 8, 64
_ENOUGH_SECONDS, _MOST_RUNS = 0.3, 5


def _with_gaps(X: np.ndarray) -> np.ndarray:
    """One cell in twenty is missing, in all columns but the first, which holds groups."""
    X = np.where(np.random.default_rng(1).random(X.shape) < 0.05, np.float32("nan"), X)
    X[:, 0] = np.arange(len(X)) % 10
    return X


def _nominal(X: np.ndarray) -> np.ndarray:
    return np.rint(X / X.std(axis=0))


def _first_nominal(X: np.ndarray) -> np.ndarray:
    return np.c_[_nominal(X[:, :1]), X[:, 1:]]


def _clustered(X: np.ndarray) -> np.ndarray:
    """In plain noise of many columns, all fuzzy centres would meet."""
    return X + (np.arange(len(X), dtype=X.dtype) % 8 * 10)[:, None]


class Trial(NamedTuple):
    """A step, and the float32 table that it is timed on."""

    step: Estimator
    cells: Callable[[np.ndarray], np.ndarray] = np.asarray
    n_cells: int = 2**22


SEEDED = {"random_state": 0}
FEW, FEWER = 2**20, 2**18  # cells, for slow steps
TRIALS = [
    *(
        Trial(getattr(cuprep, f"{kind}Scaler")())
        for kind in ("Standard", "MinMax", "MaxAbs", "Robust", "MeanAbsDev", "Decimal")
    ),
    Trial(cuprep.QuantileTransformer(**SEEDED)),
    Trial(cuprep.PowerTransformer(), n_cells=FEW),
    Trial(cuprep.Normalizer()),
    *(Trial(cuprep.Winsorizer(method)) for method in ("iqr", "zscore")),
    *(
        Trial(cuprep.SimpleImputer(strategy=strategy), _with_gaps)
        for strategy in ("mean", "median", "most_frequent", "constant", "auto")
    ),
    *(
        Trial(cuprep.GroupImputer(0, strategy=strategy), _with_gaps, FEW)
        for strategy in ("mean", "median")
    ),
    Trial(cuprep.KNNImputer(), _with_gaps, FEWER // 2),
    Trial(cuprep.ModelImputer(), _with_gaps, FEWER),
    Trial(cuprep.SequenceImputer(), _with_gaps, FEW),
    Trial(cuprep.BinSmoother(10), n_cells=FEW),
    Trial(cuprep.RegressionSmoother(0)),
    Trial(cuprep.LocalOutlierFactor(novelty=True), n_cells=FEWER),
    Trial(cuprep.NearestNeighbors(), n_cells=FEWER),
    Trial(cuprep.OutlierRemover(), n_cells=FEWER),
    Trial(cuprep.OutlierRemover("iqr")),
    Trial(cuprep.ValueCleaner()),
    Trial(cuprep.RedundancyFilter(), n_cells=FEW),
    Trial(cuprep.PCA(4)),
    Trial(cuprep.LinearDiscriminantAnalysis()),
    Trial(cuprep.InformationGainSelector(4), n_cells=FEW),
    Trial(cuprep.ForestSelector(4, **SEEDED), n_cells=FEWER // 4),
    Trial(cuprep.SubsetSelector(4), n_cells=FEW),
    Trial(cuprep.VarianceThreshold()),
    Trial(cuprep.SelectKBest(k=4)),
    Trial(cuprep.RegressionReducer()),
    Trial(cuprep.ReservoirSampler(1000, 0)),
    *(
        Trial(cuprep.KBinsDiscretizer(encode="ordinal", strategy=strategy), n_cells=FEW)
        for strategy in ("quantile", "uniform", "kmeans")
    ),
    *(
        Trial(getattr(cuprep, f"{kind}Discretizer")(), n_cells=FEW)
        for kind in ("Entropy", "Tree", "Naive", "SemiNaive")
    ),
    Trial(cuprep.ConceptHierarchy({0: [([0], [10, 20])]})),
    Trial(cuprep.OneHotEncoder(), _nominal, FEW),
    Trial(cuprep.OrdinalEncoder(), _nominal),
    Trial(cuprep.TargetEncoder(), _nominal, FEW),
    *(Trial(cuprep.KMeans(k, max_iter=20, **SEEDED), n_cells=FEW) for k in (8, 64)),
    Trial(cuprep.KohonenNetwork(8, **SEEDED), n_cells=FEW),
    Trial(cuprep.FuzzyCMeans(8, max_iter=20, tol=0, **SEEDED), _clustered, FEW),
    Trial(cuprep.FuzzyClustering(), n_cells=FEWER // 4),
    Trial(cuprep.SMOTE(**SEEDED), n_cells=FEW),
    Trial(cuprep.SMOTENC([0], **SEEDED), _first_nominal, FEWER),
    Trial(cuprep.BorderlineSMOTE(**SEEDED), n_cells=FEWER),
    Trial(cuprep.ADASYN(**SEEDED), n_cells=FEWER),
    Trial(cuprep.GaussianOverSampler(**SEEDED), n_cells=FEW),
    Trial(cuprep.RandomOverSampler(**SEEDED)),
    Trial(cuprep.RandomUnderSampler(**SEEDED)),
    Trial(cuprep.TomekLinks(), n_cells=FEWER),
    Trial(cuprep.EditedNearestNeighbours(), n_cells=FEWER),
    Trial(cuprep.SMOTEENN(**SEEDED), n_cells=FEWER),
    Trial(cuprep.SMOTETomek(**SEEDED), n_cells=FEWER),
    Trial(cuprep.AutoPreprocessor(), _with_gaps, FEW),
]


class Cost(NamedTuple):
    """In multiply-adds a cell."""

    call: str
    shape: tuple[int, ...]
    measured: float
    declared: float

    @property
    def is_close(self) -> bool:
        return 1 / TOLERANCE <= self.declared / self.measured <= TOLERANCE

    def __str__(self) -> str:
        table, verdict = "{:,} x {}".format(*self.shape), "" if self.is_close else "  too far"
        return f"{self.call:78} {table:>12} {self.measured:10,.0f} {self.declared:10,.0f}{verdict}"


def _seconds(call: Callable[[], object]) -> float:
    """The least CPU time of some runs after the first. Other processes hardly add to it."""
    call()
    times: list[float] = []
    while len(times) < _MOST_RUNS and sum(times) < _ENOUGH_SECONDS:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def _calls(step: Any, X: np.ndarray, y: np.ndarray) -> Iterator[partial[object]]:
    """The fit that a `Pipeline` would run, and then any use of it that reads the cells."""
    fit = next(name for name in ("fit_resample", "fit_transform", "fit") if hasattr(step, name))
    yield partial(getattr(step, fit), X, y)
    if use := next((name for name in ("transform", "predict") if hasattr(step, name)), None):
        repeats = max(1, FEW // X.size) if isinstance(step, Selector) else 1  # or it is too quick
        yield partial(getattr(step, use), np.tile(X, (repeats, 1)))


def costs(trial: Trial) -> list[Cost]:
    """One row in five is of the smaller class, which the first column tells of."""
    found, name = [], " ".join(repr(trial.step).split())
    settings = cuprep.config_context(backend="numba", n_threads=1, progress=False)
    with settings, threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for width in WIDTHS:
            X = Tables(np, 1).measurements(trial.n_cells // width, width)
            noisy = X[:, 0] + 4 * np.random.default_rng(2).normal(size=len(X))
            y = (noisy > np.quantile(noisy, 0.8)).astype(np.int64)
            for call in _calls(trial.step, trial.cells(X), y):
                method, given = call.func.__name__, call.args[0]
                measured = _seconds(call) * CORE_RATE / given.size
                declared = trial.step._work(*given.shape, method.startswith("fit"))
                found.append(Cost(f"{name}.{method}", given.shape, measured, declared))
    return found


def staging_cost() -> Cost:
    """The host's part in a trip to the GPU: a copy into a buffer, and one into a new array."""
    X = Tables(np, 1).noise(2**18, 16)
    buffer = np.empty_like(X)
    seconds = _seconds(lambda: (np.copyto(buffer, X), buffer.copy()))
    return Cost("staging", X.shape, seconds * CORE_RATE / X.size, STAGING_WORK)


def _untried() -> list[str]:
    public = (getattr(cuprep, name) for name in cuprep.__all__)
    steps = {each for each in public if isinstance(each, type) and issubclass(each, Estimator)}
    return sorted(step.__name__ for step in steps - {type(trial.step) for trial in TRIALS})


def main(names: list[str]) -> int:
    print(f"{'multiply-adds a cell':78} {'table':>12} {'measured':>10} {'declared':>10}")
    print(staging := staging_cost())
    are_close = staging.is_close
    if untried := _untried():
        print(f"no trial for {', '.join(untried)}")
    for trial in TRIALS:
        for cost in costs(trial) if not names or type(trial.step).__name__ in names else ():
            print(cost, flush=True)
            are_close &= cost.is_close
    return 0 if are_close and not untried else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
