from dataclasses import replace

import numpy as np
import pytest
from sklearn import preprocessing

import cuprep
from bench.harness.libraries import pd, pl
from bench.harness.targets import Faster
from bench.works.encoders import ONE_HOT

WORDS = np.array([f"level {i}" for i in range(10)], object)


def test_one_hot(compare, tables):
    compare(ONE_HOT, tables.codes(1_000_000, 20), Faster(10, "scikit-learn"))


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
