import numpy as np
from sklearn import preprocessing

import cuprep
from bench.harness import limits, references
from bench.harness.arrays import as_array, to_host
from bench.harness.contenders import Work
from bench.harness.libraries import pl
from bench.harness.subjects import Subject


def z_score_reference(X):
    mean, covariance = references.mean_and_covariance(X)
    deviations = np.sqrt(covariance.diagonal() * (len(X) - 1) / len(X))
    sample = slice(None, None, len(X) // 1000 + 1)
    expected = (to_host(X[sample]) - mean) / deviations
    return lambda found: np.abs(to_host(as_array(found)[sample]) - expected).max()


def polars_z_scores(frame):
    return frame.select((pl.all() - pl.all().mean()) / pl.all().std(ddof=0))


STANDARD_SCALER = Work(
    "StandardScaler",
    lambda X: cuprep.StandardScaler().fit_transform(X),
    z_score_reference,
    peers={"scikit-learn": lambda X: preprocessing.StandardScaler().fit_transform(X)},
    limit=limits.copy,
)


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


SUBJECTS = [
    *(
        Subject(work.name, work, namesake="scikit-learn", column_wise=True)
        for work in (STANDARD_SCALER, MIN_MAX_SCALER, MAX_ABS_SCALER, ROBUST_SCALER)
    ),
    *(Subject(work.name, work, column_wise=True) for work in (MEAN_ABS_DEV_SCALER, DECIMAL_SCALER)),
]
