import numpy as np
from sklearn import preprocessing

import cuprep
from bench.harness import limits, references
from bench.harness.arrays import to_host
from bench.harness.checks import close_to, some_columns, some_rows
from bench.harness.contenders import Work
from bench.harness.libraries import pl
from bench.harness.peers import in_numpy, in_pandas, in_polars
from bench.harness.subjects import Subject


def scaler_work(name, reference, by_numpy, by_pandas, by_polars):
    kind, namesake = getattr(cuprep, name), getattr(preprocessing, name, None)
    peers = {"scikit-learn": lambda X: namesake().fit_transform(X)} if namesake else {}
    peers |= {
        "NumPy": in_numpy(by_numpy),
        "pandas": in_pandas(by_pandas),
        "polars": in_polars(by_polars),
    }
    return Work(name, lambda X: kind().fit_transform(X), reference, peers, limits.copy)


def scaled_by(centre_and_scale):
    """`centre_and_scale` takes a float64 column. Three columns are checked."""

    def reference(X):
        rows, checked = some_rows(X), some_columns(X)
        columns = to_host(X[:, checked]).astype(np.float64)
        centre, scale = np.transpose([centre_and_scale(column) for column in columns.T])
        return close_to((columns[rows] - centre) / scale, rows, checked)

    return reference


def column_means(X):
    """Summed in float64, since float32 sums down a long column lose digits."""
    return X.mean(axis=0, dtype=np.float64).astype(X.dtype)


def z_score_reference(X):
    mean, covariance = references.mean_and_covariance(X)
    deviations = np.sqrt(covariance.diagonal() * (len(X) - 1) / len(X))
    return close_to((to_host(X[some_rows(X)]) - mean) / deviations, some_rows(X))


def numpy_z_scores(X):
    centred = X - column_means(X)
    centred /= np.sqrt(column_means(centred * centred))
    return centred


def polars_z_scores(frame):
    return frame.select((pl.all() - pl.all().mean()) / pl.all().std(ddof=0))


STANDARD_SCALER = scaler_work(
    "StandardScaler",
    z_score_reference,
    numpy_z_scores,
    lambda frame: (frame - frame.mean()) / frame.std(ddof=0),
    polars_z_scores,
)


def min_max_scores(X):
    """For NumPy and pandas alike."""
    shifted = X - X.min(axis=0)
    shifted /= shifted.max(axis=0)
    return shifted


def polars_min_max_scores(frame):
    x = pl.all()
    return frame.select((x - x.min()) / (x.max() - x.min()))


MIN_MAX_SCALER = scaler_work(
    "MinMaxScaler",
    scaled_by(lambda x: (x.min(), np.ptp(x))),
    min_max_scores,
    min_max_scores,
    polars_min_max_scores,
)


def max_abs_scores(X):
    return X / abs(X).max(axis=0)


MAX_ABS_SCALER = scaler_work(
    "MaxAbsScaler",
    scaled_by(lambda x: (0, abs(x).max())),
    max_abs_scores,
    max_abs_scores,
    lambda frame: frame.select(pl.all() / pl.all().abs().max()),
)


def median_and_quartile_range(X):
    lower, median, upper = np.quantile(X, [0.25, 0.5, 0.75], axis=0).astype(X.dtype)
    return median, upper - lower


def numpy_robust_scores(X):
    median, spread = median_and_quartile_range(np.asfortranarray(X))
    return (X - median) / spread


def pandas_robust_scores(frame):
    lower, median, upper = frame.quantile([0.25, 0.5, 0.75]).to_numpy(frame.dtypes.iloc[0])
    return (frame - median) / (upper - lower)


def polars_robust_scores(frame):
    x = pl.all()
    spread = x.quantile(0.75, "linear") - x.quantile(0.25, "linear")
    return frame.select((x - x.median()) / spread)


ROBUST_SCALER = scaler_work(
    "RobustScaler",
    scaled_by(median_and_quartile_range),
    numpy_robust_scores,
    pandas_robust_scores,
    polars_robust_scores,
)


def numpy_mean_abs_dev_scores(X):
    centred = X - column_means(X)
    centred /= column_means(np.abs(centred))
    return centred


def pandas_mean_abs_dev_scores(frame):
    centred = frame - frame.mean()
    return centred / centred.abs().mean()


def polars_mean_abs_dev_scores(frame):
    x = pl.all()
    return frame.select(x - x.mean()).select(x / x.abs().mean())


MEAN_ABS_DEV_SCALER = scaler_work(
    "MeanAbsDevScaler",
    scaled_by(lambda x: (x.mean(), abs(x - x.mean()).mean())),
    numpy_mean_abs_dev_scores,
    pandas_mean_abs_dev_scores,
    polars_mean_abs_dev_scores,
)


def decimal_scores(X):
    return X / 10 ** np.maximum(np.floor(np.log10(abs(X).max(axis=0))) + 1, 0)


def polars_decimal_scores(frame):
    digits = (pl.all().abs().max().log10().floor() + 1).clip(0)
    return frame.select(pl.all() / 10**digits)


DECIMAL_SCALER = scaler_work(
    "DecimalScaler",
    scaled_by(lambda x: (0, min(10.0**k for k in range(39) if 10**k > abs(x).max()))),
    decimal_scores,
    decimal_scores,
    polars_decimal_scores,
)

SUBJECTS = [
    *(
        Subject(work.name, work, namesake="scikit-learn", column_wise=True)
        for work in (STANDARD_SCALER, MIN_MAX_SCALER, MAX_ABS_SCALER, ROBUST_SCALER)
    ),
    *(Subject(work.name, work, column_wise=True) for work in (MEAN_ABS_DEV_SCALER, DECIMAL_SCALER)),
]
