import itertools

import numpy as np
import scipy.linalg

import cuprep
from bench.harness import limits
from bench.harness.arrays import as_array
from bench.harness.contenders import Work
from bench.harness.libraries import pd, pl
from bench.harness.peers import in_pandas, in_polars, on_arrays
from bench.harness.subjects import Subject

N_BINS = 10
N_CHUNKS = 20
MAX_ERROR = 0.05


def histogram_reference(x):
    expected = np.histogram(x, N_BINS)[0]
    return lambda found: np.abs(found[0] - expected).max()


HISTOGRAM = Work(
    "histogram",
    lambda x: cuprep.histogram(x),
    histogram_reference,
    peers={
        "NumPy": lambda x: np.histogram(np.asarray(x), N_BINS),
        "polars": in_polars(lambda x: x.hist(bin_count=N_BINS)),
    },
    limit=limits.read,
)


def sorted_hashes(table):
    """One for each row, from its first columns."""
    bits = np.ascontiguousarray(as_array(table)[:, :4], np.float32).view(np.uint32)
    return np.sort(bits @ np.random.default_rng(0).integers(2**63, size=len(bits.T), dtype="u8"))


def rows_reference(count):
    """The error is the number of rows by which a sample misses `count(X)` different rows of `X`."""

    def reference(X):
        known = sorted_hashes(X)

        def error(found):
            rows, copies = np.unique(sorted_hashes(found), return_counts=True)
            available = known.searchsorted(rows, "right") - known.searchsorted(rows)
            return abs(len(found) - count(X)) + np.maximum(copies - available, 0).sum()

        return error

    return reference


def tenth(X):
    return len(X) // 10


def numpy_sample(X):
    rows = np.random.default_rng(0).choice(len(X), tenth(X), replace=False)
    return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]


SAMPLE = Work(
    "sample",
    lambda X: cuprep.sample(X, tenth(X), random_state=0),
    rows_reference(tenth),
    peers={
        "NumPy": on_arrays(numpy_sample),
        "pandas": in_pandas(lambda X: X.sample(tenth(X), random_state=np.random.default_rng(0))),
        "polars": in_polars(lambda X: X.sample(tenth(X), shuffle=True, seed=0)),
    },
)


def hundredth(X):
    return len(X) // 100


def chunks(X, start=0):
    bounds = np.linspace(start, len(X), N_CHUNKS + 1).astype(int).tolist()
    return (X[low:high] for low, high in itertools.pairwise(bounds))


def reservoir(X):
    sampler = cuprep.ReservoirSampler(hundredth(X), random_state=0)
    for chunk in chunks(X):
        sampler.partial_fit(chunk)
    return sampler.sample_


def numpy_reservoir(X):
    """Algorithm R, a chunk at a time."""
    n, rng = hundredth(X), np.random.default_rng(0)
    held, seen = np.asarray(X[:n]).copy(), n
    for chunk in chunks(X, n):
        slots = (rng.random(len(chunk)) * np.arange(seen + 1, seen + len(chunk) + 1)).astype(int)
        enters = np.flatnonzero(slots < n)
        held[slots[enters]] = np.asarray(chunk)[enters]
        seen += len(chunk)
    return held


RESERVOIR = Work(
    "ReservoirSampler",
    reservoir,
    rows_reference(hundredth),
    {"NumPy, to an array": numpy_reservoir},
)


def with_sums(X):
    """Every fourth column is the sum of the two before it."""
    X = X.copy()
    X[:, 2::4] = X[:, :-2:4] + X[:, 1:-1:4]
    return X


def pivoted_cholesky(X):
    """The kept columns, and the others' coefficients in units of their deviations."""
    correlations = np.corrcoef(np.asarray(X), rowvar=False)
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(correlations, tol=MAX_ERROR**2)
    return order[:rank] - 1, scipy.linalg.solve_triangular(*np.hsplit(factor[:rank], [rank]))


def reducer_reference(X):
    """Dropped columns must be rebuilt well, and a tall table must lose a column for each sum."""
    n_sums = len(range(2, X.shape[1], 4)) if len(X) > X.shape[1] else 0

    def error(fitted):
        rebuilt = X[:, fitted.predictors_] @ fitted.coef_.T + fitted.intercept_
        dropped = X[:, fitted.dropped_].astype(np.float64)
        errors = np.sqrt(np.mean((rebuilt - dropped) ** 2, axis=0)) / dropped.std(axis=0)
        return max(errors.max(initial=0) - MAX_ERROR, n_sums - len(fitted.dropped_), 0)

    return error


REDUCER = Work(
    "RegressionReducer",
    lambda X: cuprep.RegressionReducer().fit(X),
    reducer_reference,
    peers={"pivoted Cholesky": pivoted_cholesky},
    limit=limits.column_products,
)


def whole_numbers(X):
    """Integers as wide as the table's floats."""
    return np.rint(X).astype(f"i{X.itemsize}")


def numpy_downcast(X):
    low, high = X.min(), X.max()
    return X.astype(np.min_scalar_type(high if low >= 0 else min(low, -high - 1)))


def pandas_downcast(X):
    def smaller(column):
        kind = {"i": "integer", "f": "float"}.get(column.dtype.kind)
        return pd.to_numeric(column, downcast=kind) if kind else column.astype("category")

    return pd.DataFrame({name: smaller(column) for name, column in X.items()})


def polars_downcast(X):
    return pl.DataFrame(
        [x.cast(pl.Categorical) if x.dtype == pl.String else x.shrink_dtype() for x in X]
    )


def shrink_reference(X):
    def error(found):
        cells = as_array(found)
        return float(cells.itemsize >= X.itemsize or not np.array_equal(cells, X))

    return error


SHRINK = Work(
    "shrink",
    lambda X: cuprep.shrink(X),
    shrink_reference,
    peers={
        "NumPy": on_arrays(numpy_downcast),
        "pandas": in_pandas(pandas_downcast),
        "polars": in_polars(polars_downcast),
    },
    limit=limits.read,
)

SUBJECTS = [
    Subject(
        HISTOGRAM.name,
        HISTOGRAM,
        lambda X: X[:, 0],
        without=dict.fromkeys(["3 columns", "2,000 columns"], "it takes one column"),
    ),
    *(Subject(work.name, work) for work in (SAMPLE, RESERVOIR)),
    Subject(REDUCER.name, REDUCER, with_sums),
    Subject(SHRINK.name, SHRINK, whole_numbers),
]
