import numpy as np
from scipy import stats
from sklearn import preprocessing

import cuprep
from bench.harness import limits
from bench.harness.arrays import as_array, to_host
from bench.harness.checks import close_to, some_columns, some_rows
from bench.harness.contenders import Work
from bench.harness.libraries import pl
from bench.harness.peers import in_numpy, in_polars, on_first_columns
from bench.harness.subjects import Subject

_SLOW_COLUMNS = 16


def by_column(expected):
    """`expected` takes a whole float64 column. Three columns are checked."""

    def reference(X):
        rows, checked = some_rows(X), some_columns(X)
        columns = to_host(X[:, checked]).astype(np.float64).T
        return close_to(np.transpose([expected(column)[rows] for column in columns]), rows, checked)

    return reference


def namesake(name, **options):
    def call(X):
        return getattr(preprocessing, name)(**options).fit_transform(X)

    return on_first_columns(call, _SLOW_COLUMNS) if name == "PowerTransformer" else call


def shares_reference(distribution):
    """A share must lie among its value's ranks, but for the error of the subsample."""

    def reference(X):
        rows, checked = some_rows(X), some_columns(X)
        columns = to_host(X[:, checked])
        low, high = (stats.rankdata(columns, end, axis=0)[rows] / len(X) for end in ("min", "max"))

        def error(found):
            found = to_host(as_array(found)[rows])[:, checked]
            shares = stats.norm.cdf(found) if distribution == "normal" else found
            return np.abs(shares - shares.clip(low, high)).max()

        return error

    return reference


def quantile_work(distribution):
    options = {"output_distribution": distribution, "random_state": 0}
    return Work(
        "QuantileTransformer" if distribution == "uniform" else "QuantileTransformer, normal",
        lambda X: cuprep.QuantileTransformer(**options).fit_transform(X),
        shares_reference(distribution),
        {"scikit-learn": namesake("QuantileTransformer", **options)},
        limits.copy,
        tolerance=0.03,
    )


QUANTILES, NORMAL_SCORES = quantile_work("uniform"), quantile_work("normal")

POWER = Work(
    "PowerTransformer",
    lambda X: cuprep.PowerTransformer().fit_transform(X),
    by_column(lambda x: stats.zscore(stats.yeojohnson(x)[0])),
    {"scikit-learn": namesake("PowerTransformer")},
    limits.copy,
    tolerance=1e-4,
)


def unit_rows(X):
    return X / np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]


NORMALIZER = Work(
    "Normalizer",
    lambda X: cuprep.Normalizer().fit_transform(X),
    lambda X: close_to(
        preprocessing.normalize(to_host(X[some_rows(X)]).astype(np.float64)), some_rows(X)
    ),
    {"scikit-learn": namesake("Normalizer"), "NumPy": in_numpy(unit_rows)},
    limits.copy,
)


def clipped_tails(X):
    return X.clip(*np.quantile(np.asfortranarray(X), [0.05, 0.95], axis=0).astype(X.dtype))


def polars_clipped_tails(frame):
    x = pl.all()
    return frame.select(x.clip(x.quantile(0.05, "linear"), x.quantile(0.95, "linear")))


WINSORIZER = Work(
    "Winsorizer",
    lambda X: cuprep.Winsorizer("quantile").fit_transform(X),
    by_column(clipped_tails),
    {"NumPy": in_numpy(clipped_tails), "polars": in_polars(polars_clipped_tails)},
    limits.copy,
)

SUBJECTS = [
    *(
        Subject(work.name, work, namesake="scikit-learn", column_wise=True)
        for work in (QUANTILES, POWER, NORMALIZER)
    ),
    Subject(WINSORIZER.name, WINSORIZER, column_wise=True),
]
