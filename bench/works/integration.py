import warnings
from difflib import SequenceMatcher

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import cuprep
from bench.harness.arguments import with_gaps
from bench.harness.arrays import as_array, library
from bench.harness.contenders import Contender, Work
from bench.harness.libraries import pd, pl
from bench.harness.subjects import Subject


def scipy_matches(left, right):
    """The best assignment by names, and by the quantiles and shared values of 4,096 rows."""
    width, step = left.shape[1], len(left) // 4096 + 1
    ordered = np.sort(np.hstack([left[::step], right[::step]]).T)
    outlines = ordered[:, np.linspace(0, ordered.shape[1] - 1, 32).astype(int)]
    distances = cdist(outlines[:width], outlines[width:], "cityblock")
    is_new = np.diff(ordered, prepend=-np.inf) > 0
    sizes, values = is_new.sum(axis=1), np.unique(ordered[is_new], return_inverse=True)[1]
    holds = csr_array((np.ones(len(values)), values, np.append(0, sizes.cumsum())))
    shared = (holds[:width] @ holds[width:].T).toarray()
    scores = shared / (sizes[:width, None] + sizes[width:] - shared) + 1 / (1 + distances)
    if hasattr(left, "columns"):
        scores += [
            [SequenceMatcher(None, a, b).ratio() for b in right.columns] for a in left.columns
        ]
    return linear_sum_assignment(scores, maximize=True)


def copies_reference(left, right):
    """No match may be wrong. Columns that look alike may stay unmatched, but not most of them."""

    def error(found):
        is_right = np.asarray(found["left"]) == np.asarray(found["right"])
        return float(not is_right.all() or len(is_right) < left.shape[1] / 2)

    return error


MATCH_SCHEMAS = Work(
    "match_schemas",
    lambda left, right: cuprep.match_schemas(left, right),
    copies_reference,
    peers={"SciPy, pairing every column unchecked": scipy_matches},
)


def two_sources(X):
    """Tables that share half their keys, in column 0. They have gaps and conflicts.

    A key is the rank of its first cell, and the later table is in the order of the last column.
    """
    third = len(X) // 3
    keyed = X.copy()
    keyed[X[:, 0].argsort(), 0] = np.arange(len(X))
    first, later = keyed[:-third].copy(), keyed[third + X[third:, -1].argsort()]
    first[:, 1:] = with_gaps(first[:, 1:])
    later[::100, 1:] += 1
    return first, later


def merge(first, later, how="outer"):
    key = first.columns[0] if hasattr(first, "columns") else 0
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the planted conflicts
        return cuprep.integrate([first, later], on=key, how=how).table


def pandas_merge(first, later, how="outer"):
    """Gives the table and the conflicts."""
    first, later = (
        X if library(X) == "pandas" else pd.DataFrame(as_array(X), copy=False)
        for X in (first, later)
    )
    key, width = first.columns[0], first.shape[1]
    both = first.merge(later, how, key, validate="m:1" if how == "left" else "1:1")
    kept, other = both.iloc[:, 1:width].to_numpy(), both.iloc[:, width:].to_numpy()
    gaps = np.isnan(kept)
    cells = np.nonzero(~gaps & ~np.isnan(other) & (kept != other))
    table = pd.DataFrame(np.where(gaps, other, kept), columns=first.columns[1:], copy=False)
    table.insert(0, key, both[key])
    return table, (*cells, kept[cells], other[cells])


def polars_merge(first, later, how="outer"):
    """Gives the table and the conflicts."""
    first, later = (
        X if library(X) == "polars" else pl.DataFrame(as_array(X), orient="row").fill_nan(None)
        for X in (first, later)
    )
    key, *names = first.columns
    how, counts = ("left", "m:1") if how == "left" else ("full", "1:1")
    both = first.join(later, key, how, validate=counts, coalesce=True, maintain_order="left_right")
    pairs = [(pl.col(name), pl.col(f"{name}_right")) for name in names]
    conflicts = both.select(pl.struct(a, b, key).filter(a != b).implode() for a, b in pairs)
    return both.select(key, *map(pl.coalesce, pairs)), conflicts


def differs_from(expected):
    """pandas sorts an outer merge, so rows are compared in the order of their keys."""

    def in_order(table):
        X = as_array(table[0] if isinstance(table, tuple) else table)
        return X[X[:, 0].argsort(kind="stable")[:: len(X) // 10_000 + 1]]

    expected = in_order(expected)
    return lambda found: float(not np.array_equal(in_order(found), expected, equal_nan=True))


INTEGRATE = Work(
    "integrate",
    merge,
    lambda *sources: differs_from(pandas_merge(*sources)),
    peers={
        "pandas": Contender(pandas_merge, only=("numpy", "pandas")),
        "polars": Contender(polars_merge, only=("numpy", "polars")),
    },
    tolerance=0,
)


SUBJECTS = [
    Subject(MATCH_SCHEMAS.name, MATCH_SCHEMAS, lambda X: (X, X.copy())),
    Subject(INTEGRATE.name, INTEGRATE, two_sources),
]
