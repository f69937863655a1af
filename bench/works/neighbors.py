"""The neighbour search, and the samplers that drop rows by their neighbours."""

import math
from functools import partial

import numpy as np
from sklearn import neighbors

import cuprep
from bench.harness.arrays import as_array, library, to_host
from bench.harness.contenders import Work
from bench.harness.libraries import imblearn_combine, imblearn_under_sampling, sklearnex_neighbors
from bench.harness.references import BruteSearch
from bench.harness.subjects import Subject
from bench.works.balancing import imbalanced

K, ROWS = 10, 8000


def some_of(n_rows):
    return range(0, n_rows, n_rows // 24 + 1)


def distances_by(module, X):
    return module.NearestNeighbors(n_neighbors=K).fit(X).kneighbors(X)[0]


def search_reference(X):
    search, rows = BruteSearch(X), list(some_of(len(X)))
    expected = np.array([search.nearest(search.rows[i], K)[1] for i in rows])
    return lambda found: np.abs(to_host(found)[rows] - expected).max() / (expected.max() or 1)


SEARCH = Work(
    "NearestNeighbors",
    partial(distances_by, cuprep),
    search_reference,
    peers={
        "scikit-learn": partial(distances_by, neighbors),
        "sklearnex": partial(distances_by, sklearnex_neighbors),
    },
)


def is_wrong(name, X, y, kept):
    """Judge some rows of the larger class, and some that went, by the definition."""
    search, y = BruteSearch(X), to_host(y)

    def nearest(i, k):
        order = np.argsort(to_host(search.distances(search.rows[i])), kind="stable")
        return order[order != i][:k]

    def stays(i):
        if name == "TomekLinks":
            (j,) = nearest(i, 1)
            return y[j] == y[i] or nearest(j, 1)[0] != i
        return (y[nearest(i, 3)] == y[i]).all()

    rows = [*some_of(len(y)), *np.setdiff1d(np.arange(len(y)), kept)[:8]]
    return any((y[i] == 1 or stays(i)) != (i in kept) for i in rows)


def resampled(module, name, X, y, **options):
    if module is not cuprep and library(X) == "polars":
        X, y = X.to_numpy(), y.to_numpy()
    sampler = getattr(module, name)(**options)
    return *sampler.fit_resample(X, y), getattr(sampler, "sample_indices_", None)


def cleaner(name):
    def reference(X, y):
        return lambda found: float(is_wrong(name, X, y, found[2]))

    peers = {"imbalanced-learn": partial(resampled, imblearn_under_sampling, name)}
    return Work(name, partial(resampled, cuprep, name), reference, peers)


def combination(name, second):
    """Draws differ, so the error is that of the number of rows, in standard deviations."""

    def reference(X, y):
        grown = cuprep.SMOTE(random_state=1).fit_resample(X, y)
        n_kept = len(getattr(cuprep, second)(sampling_strategy="all").fit_resample(*grown)[1])
        return lambda found: abs(len(as_array(found[1])) - n_kept) / math.sqrt(n_kept)

    peers = {"imbalanced-learn": partial(resampled, imblearn_combine, name, random_state=0)}
    call = partial(resampled, cuprep, name, random_state=0)
    return Work(name, call, reference, peers, tolerance=3)


SAMPLERS = [
    cleaner("TomekLinks"),
    cleaner("EditedNearestNeighbours"),
    combination("SMOTEENN", "EditedNearestNeighbours"),
    combination("SMOTETomek", "TomekLinks"),
]
SUBJECTS = [
    Subject(SEARCH.name, SEARCH, rows=ROWS, namesake="scikit-learn", searches=True),
    *(
        Subject(work.name, work, imbalanced, ROWS, namesake="imbalanced-learn", searches=True)
        for work in SAMPLERS
    ),
]
