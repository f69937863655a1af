import math
from functools import partial

import numpy as np
from scipy import sparse, special
from sklearn import preprocessing
from sklearn.tree import DecisionTreeClassifier

import cuprep
from bench.harness import limits
from bench.harness.arguments import classes
from bench.harness.arrays import as_array, to_host
from bench.harness.contenders import Contender, Work
from bench.harness.subjects import Subject

N_BINS = 5


def quantile_edges(X):
    return np.quantile(X, np.linspace(0, 1, N_BINS + 1), axis=0, method="averaged_inverted_cdf")


def numpy_one_hot_bins(X):
    X = np.asarray(X)
    places = np.tile(np.arange(X.shape[1], dtype=np.int32) * N_BINS, (len(X), 1))
    for cuts in quantile_edges(X)[1:-1]:
        places += cuts <= X
    starts = np.arange(0, X.size + 1, X.shape[1], dtype=np.int32)
    return sparse.csr_array((np.ones(X.size, X.dtype), places.ravel(), starts))


def one_hot_bins_reference(X):
    """Of the first column. Where ties make edges meet, that value must have a bin of its own."""
    x = X[:, 0].astype(np.float64)
    edges = quantile_edges(x)
    tied = edges[1:][np.diff(edges) == 0]

    def error(found):
        bins = found.indices[found.indptr[:-1]]
        if not len(tied):
            return (bins != np.searchsorted(edges[1:-1], x, "right")).mean()
        rises = (np.diff(bins[x.argsort()]) >= 0).all()
        are_alone = all(((bins == bins[x == value][0]) == (x == value)).all() for value in tied)
        return float(not (rises and are_alone))

    return error


KBINS = Work(
    "KBinsDiscretizer",
    lambda X: cuprep.KBinsDiscretizer(N_BINS).fit_transform(X),
    one_hot_bins_reference,
    peers={
        "scikit-learn": lambda X: preprocessing.KBinsDiscretizer(
            N_BINS, quantile_method="averaged_inverted_cdf", subsample=None
        ).fit_transform(X),
        "NumPy": numpy_one_hot_bins,
    },
    limit=limits.copy,
)


def first_column_in_bins(find_cuts):
    """The error is the share of that column's cells that are in another bin."""

    def reference(X, *rest):
        x = to_host(X[:, 0]).astype(np.float64)
        expected = np.searchsorted(find_cuts(x, *rest), x, "right")
        return lambda found: (to_host(as_array(found)[:, 0]) != expected).mean()

    return reference


def tree_cuts(x, y):
    tree = DecisionTreeClassifier(max_leaf_nodes=8).fit(x[:, None], y).tree_
    return np.sort(tree.threshold[tree.feature == 0])


def class_counts(x, y):
    """The midpoints between distinct values, and each class's count of each value."""
    values, places = np.unique(x, return_inverse=True)
    counts = np.bincount(y * len(values) + places, minlength=(y.max() + 1) * len(values))
    return (values[:-1].astype(np.float64) + values[1:]) / 2, counts.reshape(-1, len(values))


def naive_cuts(x, y):
    midpoints, counts = class_counts(x, y)
    return midpoints[np.count_nonzero(counts[:, :-1] + counts[:, 1:], axis=0) > 1]


def semi_naive_cuts(x, y):
    midpoints, counts = class_counts(x, y)
    leads = counts == counts.max(axis=0)
    below, above = leads[:, :-1], leads[:, 1:]
    return midpoints[(below & ~above).any(axis=0) & (above & ~below).any(axis=0)]


def bits(counts):
    """The entropy of the classes, times the number of rows."""
    return (special.entr(counts).sum(axis=0) - special.entr(counts.sum(axis=0))) / math.log(2)


def mdl_split(midpoints, counts):
    if not len(midpoints):
        return []
    whole, below = counts.sum(axis=1), counts[:, :-1].cumsum(axis=1)
    gains = bits(whole) - bits(below) - bits(whole[:, None] - below)
    best = gains.argmax()
    parts = whole, below[:, best], whole - below[:, best]
    before, *after = (np.count_nonzero(part) * bits(part) / part.sum() for part in parts)
    cost = math.log2((whole.sum() - 1) * (3 ** np.count_nonzero(whole) - 2)) - before + sum(after)
    if gains[best] <= max(cost, 1e-9):
        return []
    lower = mdl_split(midpoints[:best], counts[:, : best + 1])
    return [*lower, midpoints[best], *mdl_split(midpoints[best + 1 :], counts[:, best + 1 :])]


def mdl_cuts(x, y):
    return mdl_split(*class_counts(x, y))


def column_by_column(find_cuts):
    """Beyond eight columns, it is timed on an evenly spaced share of them."""

    def chosen(X):
        width = X.shape[1]
        return range(0, width, max(8, width // 16) if width > 8 else 1)

    def call(X, y):
        columns = (np.ascontiguousarray(getattr(X, "iloc", X)[:, j]) for j in chosen(X))
        return [np.searchsorted(find_cuts(x, np.asarray(y)), x, "right") for x in columns]

    return Contender(call, scale=lambda X: X.shape[1] / len(chosen(X)))


def supervised(name, peer, find_cuts):
    work = Work(
        name,
        lambda X, y: getattr(cuprep, name)().fit_transform(X, y),
        first_column_in_bins(find_cuts),
        peers={peer: column_by_column(find_cuts)},
    )
    return Subject(name, work, lambda X: (X, three_classes(X)))


three_classes = partial(classes, shares=(0.3, 0.4, 0.3))

SUBJECTS = [
    Subject(KBINS.name, KBINS, namesake="scikit-learn", column_wise=True),
    supervised("EntropyDiscretizer", "NumPy", mdl_cuts),
    supervised("TreeDiscretizer", "scikit-learn, a tree a column", tree_cuts),
    supervised("NaiveDiscretizer", "NumPy", naive_cuts),
    supervised("SemiNaiveDiscretizer", "NumPy", semi_naive_cuts),
]
