import numpy as np
from sklearn import preprocessing

import cuprep
from bench.harness import limits
from bench.harness.arguments import codes
from bench.harness.arrays import as_array
from bench.harness.contenders import Work
from bench.harness.libraries import pd, pl
from bench.harness.peers import in_pandas, in_polars
from bench.harness.subjects import Subject

SAMPLE = 1000
CUTS, BANDS = [-10, -1, 0, 5], [0, 1, 2, 3, 4]


def ranks(X):
    """Of the last rows' cells among their columns' distinct values."""
    levels = [np.unique(column) for column in X.T]
    found = [np.searchsorted(each, x) for each, x in zip(levels, X[-SAMPLE:].T, strict=True)]
    return found, list(map(len, levels))


def one_hot_reference(X):
    expected = np.hstack([np.eye(size)[rank] for rank, size in zip(*ranks(X), strict=True)])

    def error(found):
        last = found[-SAMPLE:].toarray() if hasattr(found, "tocsr") else as_array(found[-SAMPLE:])
        return np.abs(last - expected).max()

    return error


def ordinal_reference(X):
    expected = np.column_stack(ranks(X)[0])
    return lambda found: np.abs(as_array(found[-SAMPLE:]) - expected).max()


def band_reference(X):
    expected = np.digitize(X[-SAMPLE:], CUTS)
    return lambda found: np.abs(as_array(found[-SAMPLE:]) - expected).max()


def bands(X):
    levels = {name: [(CUTS, BANDS)] for name in getattr(X, "columns", range(X.shape[1]))}
    return cuprep.ConceptHierarchy(levels).fit_transform(X)


def polars_bands(frame):
    return frame.select(sum((pl.all() >= cut).cast(pl.Int8) for cut in CUTS).name.keep())


def pandas_ranks(frame):
    return pd.DataFrame({name: column.factorize(sort=True)[0] for name, column in frame.items()})


def categories(X):
    """Integers as wide as the table's floats."""
    return codes(X).astype(f"i{X.itemsize}", copy=False)


ONE_HOT = Work(
    "OneHotEncoder",
    lambda X: cuprep.OneHotEncoder().fit_transform(X),
    one_hot_reference,
    peers={
        "scikit-learn": lambda X: preprocessing.OneHotEncoder().fit_transform(X),
        "pandas (dense)": in_pandas(lambda X: pd.get_dummies(X, columns=X.columns)),
        "polars (dense)": in_polars(lambda X: X.to_dummies()),
    },
)
ORDINAL = Work(
    "OrdinalEncoder",
    lambda X: cuprep.OrdinalEncoder().fit_transform(X),
    ordinal_reference,
    peers={
        "scikit-learn": lambda X: preprocessing.OrdinalEncoder().fit_transform(X),
        "pandas": in_pandas(pandas_ranks),
        "polars": in_polars(lambda X: X.select(pl.all().rank("dense") - 1)),
    },
)
HIERARCHY = Work(
    "ConceptHierarchy",
    bands,
    band_reference,
    peers={
        "NumPy": lambda X: np.float32(BANDS)[np.digitize(X, CUTS)],
        "polars (numbers of bins, no labels)": in_polars(polars_bands),
    },
    limit=limits.copy,
)

SUBJECTS = [
    *(
        Subject(work.name, work, categories, namesake="scikit-learn", column_wise=True)
        for work in (ONE_HOT, ORDINAL)
    ),
    Subject(HIERARCHY.name, HIERARCHY, column_wise=True),
]
