from dataclasses import replace

import numpy as np
import pytest

import cuprep
from bench.harness import limits
from bench.harness.arrays import as_array, library, to_host
from bench.harness.contenders import Work

N_BINS = 10
N_CHUNKS = 20


def histogram_reference(X):
    expected = np.histogram(X[:, 0], N_BINS)[0]
    return lambda found: np.abs(found[0] - expected).max()


HISTOGRAM = Work(
    "histogram",
    lambda X: cuprep.histogram(X[:, 0], N_BINS),
    histogram_reference,
    {"NumPy": lambda X: np.histogram(X[:, 0], N_BINS)},
    limits.read,
)


def test_histogram(compare, tables):
    compare(HISTOGRAM, tables.measurements(20_000_000, 1))


def rows_of(table):
    cells = np.ascontiguousarray(to_host(as_array(table))[:, :4])
    return set(map(bytes, cells))


def rows_reference(count):
    """The error is the number of rows by which a sample misses `count` distinct rows of `X`."""

    def reference(X):
        def error(found):
            rows = rows_of(found)
            near = X[np.isin(X[:, 0], as_array(found)[:, 0])]
            return abs(len(found) - count(X)) + count(X) - len(rows & rows_of(near))

        return error

    return reference


def tenth(X):
    return len(X) // 10


def own_sample(X):
    if library(X) == "pandas":
        return X.sample(tenth(X), random_state=0)
    if library(X) == "polars":
        return X.sample(tenth(X), shuffle=True, seed=0)
    rows = np.random.default_rng(0).choice(len(X), tenth(X), replace=False)
    return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]


SAMPLE = Work(
    "sample",
    lambda X: cuprep.sample(X, tenth(X), random_state=0),
    rows_reference(tenth),
    {"the table's library": own_sample},
)


@pytest.mark.parametrize("form", [None, "pandas", "polars"])
def test_sample(compare, tables, form):
    pytest.importorskip(form or "numpy")
    work = replace(SAMPLE, peers={form or "NumPy": own_sample})
    compare(work, tables.measurements(2_000_000, 16), form=form)


def test_sample_widely(sweep, tables):
    sweep(SAMPLE, tables.measurements, 1_000_000, 16)


def hundredth(X):
    return len(X) // 100


def reservoir(X):
    sampler = cuprep.ReservoirSampler(hundredth(X), random_state=0)
    for chunk in np.array_split(X, N_CHUNKS):
        sampler.partial_fit(chunk)
    return sampler.sample_


def numpy_reservoir(X):
    """Algorithm R, a chunk at a time."""
    n, rng = hundredth(X), np.random.default_rng(0)
    held, seen = X[:n].copy(), n
    for chunk in np.array_split(X[n:], N_CHUNKS):
        slots = (rng.random(len(chunk)) * np.arange(seen + 1, seen + len(chunk) + 1)).astype(int)
        enters = np.flatnonzero(slots < n)
        held[slots[enters]] = chunk[enters]
        seen += len(chunk)
    return held


def test_reservoir_sampler(compare, tables):
    peers = {"NumPy": numpy_reservoir}
    work = Work("ReservoirSampler", reservoir, rows_reference(hundredth), peers)
    compare(work, tables.measurements(4_000_000, 16))
