from dataclasses import replace

import numpy as np
import pytest
from sklearn import preprocessing

import cuprep
from bench.harness.arrays import as_array, to_host
from bench.harness.contenders import Work
from bench.harness.libraries import pd, pl
from bench.harness.targets import Faster

SAMPLE = 1000
WORDS = np.array([f"level {i}" for i in range(10)], object)
CUTS, BANDS = [-10, -1, 0, 5], [0, 1, 2, 3, 4]


def ranks(X):
    """Of the last rows' cells among their columns' distinct values."""
    levels = [np.unique(column) for column in X.T]
    found = [np.searchsorted(each, x) for each, x in zip(levels, X[-SAMPLE:].T, strict=True)]
    return found, list(map(len, levels))


def one_hot_reference(X):
    expected = np.hstack([np.eye(size)[codes] for codes, size in zip(*ranks(X), strict=True)])

    def error(found):
        last = found[-SAMPLE:].toarray() if hasattr(found, "tocsr") else as_array(found[-SAMPLE:])
        return np.abs(last - expected).max()

    return error


def ordinal_reference(X):
    expected = np.column_stack(ranks(X)[0])
    return lambda found: np.abs(to_host(found)[-SAMPLE:] - expected).max()


def band_reference(X):
    expected = np.digitize(X[-SAMPLE:], CUTS)
    return lambda found: np.abs(to_host(found)[-SAMPLE:] - expected).max()


def bands(X):
    levels = {j: [(CUTS, BANDS)] for j in range(X.shape[1])}
    return cuprep.ConceptHierarchy(levels).fit_transform(X)


ONE_HOT = Work(
    "OneHotEncoder",
    lambda X: cuprep.OneHotEncoder().fit_transform(X),
    one_hot_reference,
    peers={"scikit-learn": lambda X: preprocessing.OneHotEncoder().fit_transform(X)},
)
ORDINAL = Work(
    "OrdinalEncoder",
    lambda X: cuprep.OrdinalEncoder().fit_transform(X),
    ordinal_reference,
    peers={"scikit-learn": lambda X: preprocessing.OrdinalEncoder().fit_transform(X)},
)


def test_one_hot(compare, tables):
    compare(ONE_HOT, tables.codes(1_000_000, 20), Faster(10, "scikit-learn"))


def test_one_hot_widely(sweep, tables):
    sweep(ONE_HOT, tables.codes, 1_000_000, 20)


def test_dense_one_hot(compare, tables):
    options = {"sparse_output": False, "dtype": np.float32}
    work = replace(
        ONE_HOT,
        call=lambda X: cuprep.OneHotEncoder(**options).fit_transform(X),
        peers={"scikit-learn": lambda X: preprocessing.OneHotEncoder(**options).fit_transform(X)},
    )
    compare(work, tables.codes(250_000, 20), note="dense")


def test_one_hot_of_text(compare, tables):
    """The frames are made beforehand, so each contender ignores the codes that it is given."""
    pytest.importorskip("polars")
    X = tables.codes(250_000, 8)
    text = pd.DataFrame(WORDS[X]).rename(columns=str)
    columnar = pl.from_pandas(text)
    peers = {
        "scikit-learn": lambda _: preprocessing.OneHotEncoder().fit_transform(text),
        "polars (dense)": lambda _: columnar.to_dummies(),
    }
    work = replace(ONE_HOT, call=lambda _: ONE_HOT.call(text), peers=peers)
    compare(work, X, note="as text")


def test_ordinal(compare, tables):
    compare(ORDINAL, tables.codes(1_000_000, 20))


def test_concept_hierarchy(compare, tables):
    peers = {"NumPy": lambda X: np.float32(BANDS)[np.digitize(X, CUTS)]}
    work = Work("ConceptHierarchy", bands, band_reference, peers)
    compare(work, tables.measurements(1_000_000, 8))
