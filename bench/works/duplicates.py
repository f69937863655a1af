import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

import cuprep
from bench.harness.arguments import codes
from bench.harness.arrays import library
from bench.harness.checks import equal_to
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pl
from bench.harness.peers import in_numpy, in_pandas
from bench.harness.subjects import Subject

ONE_IN = 20


def with_copies(X):
    """One row in twenty repeats the row before."""
    X = X.copy()
    X[1::ONE_IN] = X[:-1:ONE_IN]
    return X


def is_repeat(X):
    """Adding zero makes -0.0 the same bytes as 0.0."""
    whole_rows = np.ascontiguousarray(X + 0).view(f"V{X.itemsize * X.shape[1]}")[:, 0]
    marks = np.ones(len(X), bool)
    marks[np.unique(whole_rows, return_index=True)[1]] = False
    return marks


def as_polars(X):
    return X if library(X) == "polars" else pl.DataFrame(np.asarray(X), orient="row")


def polars_duplicated(X):
    return as_polars(X).select(~pl.struct(pl.all()).is_first_distinct()).to_series()


DUPLICATED = Work(
    "duplicated",
    lambda X: cuprep.duplicated(X),
    lambda X: equal_to(is_repeat(X)),
    peers={
        "pandas": in_pandas(lambda frame: frame.duplicated()),
        "polars": polars_duplicated,
    },
    tolerance=0,
)
DROP_DUPLICATES = Work(
    "drop_duplicates",
    lambda X: cuprep.drop_duplicates(X),
    lambda X: equal_to(X[~is_repeat(X)]),
    peers={
        "pandas": in_pandas(lambda frame: frame.drop_duplicates()),
        "polars": lambda X: as_polars(X).unique(keep="first", maintain_order=True),
    },
    tolerance=0,
)


def with_near_copies(X):
    """The copies have a small error in their last column."""
    X = with_copies(X)
    X[1::ONE_IN, -1] += 1e-3
    return X


def near_copies_reference(X):
    """The share of copies not linked to their row, or of pairs that differ in most columns."""

    def error(found):
        pairs = np.column_stack([found["left"], found["right"]])
        groups, (left, right) = scipy_groups(pairs, len(X)), pairs[:: len(pairs) // 1000 + 1].T
        missed = groups[1::ONE_IN] != groups[:-1:ONE_IN]
        return max(missed.mean(), ((X[left] != X[right]).mean(axis=1) > 0.5).mean())

    return error


def numpy_sorted_neighbourhood(X, window=10):
    """Rows near each other in the order of a column, whose cells are nearly all close."""
    scores, found = X / X.std(axis=0), []
    tie_break = np.argsort(scores.sum(axis=1))
    for key in scores.T[:8]:
        order = tie_break[np.argsort(key[tie_break], kind="stable")]
        rows = np.ascontiguousarray(scores[order].T)
        for step in range(1, window + 1):
            is_close = np.abs(rows[:, step:] - rows[:, :-step]) < 0.01
            at = np.flatnonzero(is_close.sum(axis=0, dtype=np.uint16) >= 0.8 * len(rows))
            found.append(np.sort([order[at], order[at + step]], axis=0).T @ [len(X), 1])
    return np.divmod(np.unique(np.concatenate(found)), len(X))


NEAR_DUPLICATES = Work(
    "near_duplicates",
    lambda X: cuprep.near_duplicates(X),
    near_copies_reference,
    peers={"NumPy, a fixed tolerance and no scores": in_numpy(numpy_sorted_neighbourhood)},
    tolerance=0.05,
)


def with_retyped(X):
    """The same rows from last to first, with a small error in their last column."""
    again = X[::-1].copy()
    again[:, -1] += 1e-3
    return X, again


def links_reference(left, right):
    """The share of rows that are not linked to their copy, or to a row equal to that."""

    def error(found):
        a, b = np.asarray(found["left"]), np.asarray(found["right"])
        return 1 - (left[a, :-1] == right[b, :-1]).all(axis=1).sum() / len(left)

    return error


def nearest_rows(left, right):
    distances, rows = KDTree(right / left.std(axis=0)).query(left / left.std(axis=0))
    return {"left": np.arange(len(left)), "right": rows, "score": -distances}


LINK_RECORDS = Work(
    "link_records",
    lambda left, right: cuprep.link_records(left, right),
    links_reference,
    peers={"SciPy, the nearest row unchecked": Contender(nearest_rows, only=("numpy",))},
    tolerance=0.05,
)


def as_pairs(X):
    """The first two columns as positions among twice as many rows."""
    return codes(X[:, :2], 2 * len(X)), 2 * len(X)


def groups_of(pairs, n_rows):
    if library(pairs) != "numpy":
        left, right = pairs.columns
        pairs = {"left": pairs[left], "right": pairs[right]}
    return cuprep.duplicate_groups(pairs, n_rows)


def scipy_groups(pairs, n_rows):
    links = sparse.coo_array((np.ones(len(pairs)), tuple(np.asarray(pairs).T)), (n_rows, n_rows))
    return connected_components(links, directed=False)[1]


def groups_by_lowest_row(pairs, n_rows):
    lowest = np.arange(n_rows)
    while len(pairs := pairs[lowest[pairs[:, 0]] != lowest[pairs[:, 1]]]):
        left, right = lowest[pairs.T]
        np.minimum.at(lowest, np.maximum(left, right), np.minimum(left, right))
        while (lowest[lowest] != lowest).any():
            lowest = lowest[lowest]
    return np.unique(lowest, return_inverse=True)[1]


DUPLICATE_GROUPS = Work(
    "duplicate_groups",
    groups_of,
    lambda pairs, n_rows: equal_to(groups_by_lowest_row(pairs, n_rows)),
    peers={"SciPy": scipy_groups},
    tolerance=0,
)

SUBJECTS = [
    Subject("duplicated", DUPLICATED, with_copies),
    Subject("drop_duplicates", DROP_DUPLICATES, with_copies),
    Subject("near_duplicates", NEAR_DUPLICATES, with_near_copies, rows=5000),
    Subject("link_records", LINK_RECORDS, with_retyped, rows=2500),
    Subject(
        "duplicate_groups",
        DUPLICATE_GROUPS,
        as_pairs,
        without=dict.fromkeys(["3 columns", "2,000 columns"], "pairs have two columns"),
    ),
]
