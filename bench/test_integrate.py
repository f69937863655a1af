from functools import partial

import numpy as np
import pytest

import cuprep
from bench.harness.arrays import as_array, library
from bench.harness.contenders import Work
from bench.harness.libraries import pd, pl


def two_sources(tables, n_rows, n_columns, spread=1):
    """Shuffled halves that share half their keys, in column 0. They have gaps and conflicts."""
    X, rng = tables.noise(n_rows, n_columns), np.random.default_rng(0)
    half = len(X) // 2
    X[:, 0] = np.arange(len(X)) * spread
    first = X[rng.permutation(half)]
    later = X[half // 2 + rng.permutation(len(X) - half)]
    first[::10, 1:] = np.nan
    later[::100, 1:] += 1
    return np.concatenate([first, later])


def halves(X):
    rows = getattr(X, "iloc", X)
    return rows[: len(X) // 2], rows[len(X) // 2 :]


def in_pandas(X):
    return X if library(X) == "pandas" else pd.DataFrame(as_array(X), copy=False)


def in_polars(X):
    return X if library(X) == "polars" else pl.DataFrame(as_array(X))


def merge(X, how):
    key = X.columns[0] if hasattr(X, "columns") else 0
    return cuprep.integrate(halves(X), on=key, how=how).table


def pandas_merge(X, how):
    first, later = halves(in_pandas(X))
    key, *names = first.columns
    later = later.set_axis([key, *(f"{name}_later" for name in names)], axis=1)
    both = first.merge(later, how, key, validate="m:1" if how == "left" else "1:1")
    conflicts = []
    for name in names:
        kept, other = both[name], both.pop(f"{name}_later")
        rows = kept.notna() & other.notna() & (kept != other)
        conflicts.append((kept[rows], other[rows]))
        both[name] = kept.fillna(other)
    return both


def polars_merge(X, how):
    first, later = halves(in_polars(X).fill_nan(None))
    key, *names = first.columns
    how, counts = ("left", "m:1") if how == "left" else ("full", "1:1")
    both = first.join(later, key, how, validate=counts, coalesce=True, maintain_order="left_right")
    pairs = [(pl.col(name), pl.col(f"{name}_right")) for name in names]
    conflicts = [both.lazy().select(key, a, b).filter(a != b) for a, b in pairs]
    return pl.collect_all([both.lazy().select(key, *map(pl.coalesce, pairs)), *conflicts])[0]


def differs_from(expected):
    """pandas sorts an outer merge, so rows are compared in the order of their keys."""

    def in_order(table):
        X = as_array(table)
        return X[np.argsort(X[:, 0], kind="stable")]

    expected = in_order(expected)
    return lambda found: float(not np.array_equal(in_order(found), expected, equal_nan=True))


def merging(how, peers=("pandas", "polars")):
    calls = {"pandas": pandas_merge, "polars": polars_merge}
    return Work(
        "integrate",
        partial(merge, how=how),
        lambda X: differs_from(pandas_merge(X, how)),
        peers={name: partial(calls[name], how=how) for name in peers},
        tolerance=0,
    )


def test_merge_widely(sweep, tables):
    sweep(merging("outer"), partial(two_sources, tables), 600_000, 8)


@pytest.mark.parametrize("form", ["pandas", "polars"])
@pytest.mark.parametrize("how", ["outer", "left"])
def test_merge(compare, tables, how, form):
    compare(merging(how, [form]), two_sources(tables, 600_000, 8, 16), note=how, form=form)


@pytest.mark.parametrize("form", ["pandas", "polars"])
def test_stack(compare, tables, form):
    X = tables.noise(1_000_000, 8)
    concat = {"pandas": pd, "polars": pl}[form].concat
    work = Work(
        "integrate",
        lambda X: cuprep.integrate(halves(X)).table,
        differs_from,
        peers={form: lambda X: concat(halves(X))},
        tolerance=0,
    )
    compare(work, X, note="stack", form=form)
