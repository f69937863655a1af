"""The samplers that make up new rows. Draws differ, so each reference checks what must hold."""

import math
from functools import partial

import numpy as np
from scipy import stats
from sklearn import neighbors

import cuprep
from bench.harness import references
from bench.harness.arguments import classes, codes
from bench.harness.arrays import as_array, library, namespace
from bench.harness.contenders import Work
from bench.harness.libraries import imblearn_over_sampling, sklearnex_neighbors
from bench.harness.subjects import Subject

K, M = 5, 10
CATEGORICAL = [0, 1]


def imbalanced(X):
    return X, classes(X, (0.95, 0.05))


def with_categories(X):
    mixed = X.copy()
    mixed[:, CATEGORICAL] = codes(X[:, CATEGORICAL])
    return mixed, imbalanced(X)[1]


def resample(module, name, X, y, **options):
    if module is not cuprep and library(X) == "polars":
        X, y = X.to_numpy(), y.to_numpy()
    return getattr(module, name)(random_state=0, **options).fit_resample(X, y)


def of_new_rows(X, y, count, error):
    """Asks `error` about `count` new rows, if the old ones come first and the classes are level."""

    def check(resampled):
        rows, labels = map(as_array, resampled)
        is_level = len(rows) == len(labels) == 2 * int(labels.sum()) == 2 * int((y == 0).sum())
        if not (is_level and (rows[: len(X) : 97] == X[::97]).all()):
            return math.inf
        return error(rows[len(X) :: (len(rows) - len(X)) // count + 1])

    return check


def is_on_a_segment(search, point):
    """From a row to one of its K nearest, or to a row as near.

    Any row that is nearer to the point than the segment's end is nearer to its start too, so the
    end is among the point's nearest.
    """
    rows, xp = search.rows, namespace(search.rows)
    for end in search.nearest(point, K + 2)[0].tolist():
        spans, offset = rows - rows[end], point - rows[end]
        squares = xp.maximum((spans * spans).sum(axis=1), 1e-300)
        gaps = spans * xp.clip(spans @ offset / squares, 0, 1)[:, None] - offset
        fits = xp.linalg.norm(gaps, axis=1) <= 1e-6 * (xp.linalg.norm(point) + xp.sqrt(squares))
        starts = fits.nonzero()[0]
        for start in starts[squares[starts].argsort()].tolist():
            reach = search.nearest(rows[start], K + 1)[1][-1]
            if math.sqrt(squares[start]) <= reach * (1 + 1e-9) + 1e-100:
                return True
    return False


def smote_reference(X, y):
    """The error is the share of new rows that lie on no permitted segment."""
    search = references.BruteSearch(X[y.nonzero()[0]])
    return of_new_rows(X, y, 16, lambda new: np.mean([not is_on_a_segment(search, p) for p in new]))


def interpolator(name, **counts):
    """imbalanced-learn takes a faster search in place of each count of neighbours."""

    def with_sklearnex(X, y):
        kind = sklearnex_neighbors.NearestNeighbors
        searches = {option: kind(n_neighbors=count + 1) for option, count in counts.items()}
        return resample(imblearn_over_sampling, name, X, y, **searches)

    peers = {
        "imbalanced-learn": partial(resample, imblearn_over_sampling, name, **counts),
        "imbalanced-learn with sklearnex": with_sklearnex,
    }
    return Work(name, partial(resample, cuprep, name, **counts), smote_reference, peers)


SMOTE = interpolator("SMOTE", k_neighbors=K)
BORDERLINE = interpolator("BorderlineSMOTE", k_neighbors=K, m_neighbors=M)
ADASYN = interpolator("ADASYN", n_neighbors=K)


def smotenc_reference(X, y):
    """The error is the share of new cells that the minority could not give."""
    minority = X[y == 1]

    def error(new):
        possible = (new >= minority.min(axis=0)) & (new <= minority.max(axis=0))
        for j in CATEGORICAL:
            possible[:, j] = np.isin(new[:, j], minority[:, j])
        return 1 - possible.mean()

    return of_new_rows(X, y, 1000, error)


def smotenc(module, X, y):
    return resample(module, "SMOTENC", X, y, categorical_features=CATEGORICAL)


SMOTENC = Work(
    "SMOTENC",
    partial(smotenc, cuprep),
    smotenc_reference,
    peers={"imbalanced-learn": partial(smotenc, imblearn_over_sampling)},
)


def gaussian_rows(module, minority, count):
    rng = np.random.default_rng(0)
    nearest = module.NearestNeighbors(n_neighbors=K).fit(minority).kneighbors()[1]
    spacing = np.sqrt(np.square(minority[nearest] - minority[:, None]).mean(axis=1))
    seeds = rng.integers(len(minority), size=count)
    noise = rng.standard_normal((count, minority.shape[1]), minority.dtype)
    return minority[seeds] + noise * spacing[seeds]


def gaussian(module, X, y):
    X, y = np.asarray(X), np.asarray(y)
    new = gaussian_rows(module, X[y == 1], len(y) - 2 * y.sum())
    return np.concatenate([X, new]), np.concatenate([y, np.ones(len(new), y.dtype)])


def gaussian_reference(X, y):
    """Kolmogorov's distance from a plain sampler, in how far new rows lie from the nearest old."""
    search = references.BruteSearch(X[y == 1])

    def strays(new):
        return [search.distances(row).min() for row in new]

    expected = strays(gaussian_rows(neighbors, search.rows, 400))
    return of_new_rows(X, y, 400, lambda new: stats.ks_2samp(strays(new), expected).statistic)


GAUSSIAN = Work(
    "GaussianOverSampler",
    partial(resample, cuprep, "GaussianOverSampler"),
    gaussian_reference,
    peers={
        "NumPy with scikit-learn": partial(gaussian, neighbors),
        "NumPy with sklearnex": partial(gaussian, sklearnex_neighbors),
    },
    tolerance=0.2,  # chance gives up to about 0.15 between samples this small
)

SUBJECTS = [
    *(
        Subject(work.name, work, arguments, rows, namesake="imbalanced-learn", searches=True)
        for work, arguments, rows in [
            (SMOTE, imbalanced, 20_000),
            (BORDERLINE, imbalanced, 8_000),
            (ADASYN, imbalanced, 8_000),
            (SMOTENC, with_categories, 10_000),
        ]
    ),
    Subject(GAUSSIAN.name, GAUSSIAN, imbalanced, 20_000, searches=True),
]
