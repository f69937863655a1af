"""X and y from one shuffled Dask frame stay paired, and what could not stay so is refused."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import (
    SMOTE,
    LinearDiscriminantAnalysis,
    StandardScaler,
    contingency_table,
    drop_duplicates,
    duplicated,
    sample,
)


@pytest.fixture(params=["set_index", "merge"])
def shuffled(request, rng):
    """Each row's `x` rounds to its `y`, and many rows share a key."""
    y = rng.choice(3, 300, p=[0.2, 0.6, 0.2])
    rows = pd.DataFrame({"key": rng.integers(9, size=300), "x": y + rng.random(300) / 9, "y": y})
    lazy = dd.from_pandas(rows, npartitions=4)
    if request.param == "set_index":
        return lazy.set_index("key", divisions=[0, 3, 6, 9])
    return lazy.merge(dd.from_pandas(pd.DataFrame({"key": range(9)}), npartitions=4), on="key")


def test_a_fit(shuffled):
    X, y = shuffled[["x"]], shuffled["y"]
    for model in (
        LinearDiscriminantAnalysis().fit(X, y),
        LinearDiscriminantAnalysis().partial_fit(X, y),
    ):
        assert_allclose(model.means_.round().ravel(), [0, 1, 2])
    assert model.score(X, y, sample_weight=y + 1) == 1


def test_a_contingency_table(shuffled):
    counts = contingency_table(shuffled["y"], shuffled["x"].round()).counts
    assert counts.trace() == counts.sum() == 300


def test_results_that_are_computed_apart(shuffled):
    X, y = shuffled[["x"]], shuffled["y"]
    for rows, labels in (
        SMOTE(random_state=0).fit_resample(X, y),
        drop_duplicates(X, y=y),
        sample(X, 50, stratify=y, y=y, random_state=0),
    ):
        assert_array_equal(rows.compute()["x"].round(), labels.compute())


def lda(X, y):
    return LinearDiscriminantAnalysis().fit(X, y)


def columns_of_one_array(frame):
    both = frame[["x", "y"]].to_dask_array()
    return both[:, :1], both[:, 1]


# Each gives True if the rows were matched rightly.
BY_POSITION = {
    "y in memory": lambda X, y, f: lda(X, y.compute()).score(X, y) == 1,
    "an array as X": lambda X, y, f: lda(X.values, y).score(X.values, y) == 1,
    "an array as y": lambda X, y, f: lda(X, y.values).score(X, y) == 1,
    "two arrays": lambda X, y, f: lda(X.values, y.values).score(X.values, y.values) == 1,
    "y cut again": lambda X, y, f: lda(X, y.repartition(npartitions=2)).score(X, y) == 1,
    "weights": lambda X, y, f: lda(X, y).score(X, y.clip(1), (y > 0).compute()) == 1,
    "a table": lambda X, y, f: contingency_table(y.compute(), y).counts.trace() == 300,
    "predict": lambda X, y, f: are_paired(lda(X, y).predict(X), y),
    "duplicated": lambda X, y, f: duplicated(y).compute().tolist() == [*y.compute().duplicated()],
    "SMOTE": lambda X, y, f: are_paired(*SMOTE().fit_resample(*columns_of_one_array(f))),
    "sample": lambda X, y, f: are_paired(*sample(X, 50, y=y.compute())),
    "drop_duplicates": lambda X, y, f: are_paired(*drop_duplicates(X, y=y.values)),
}


def are_paired(X, y):
    return np.array_equal(np.ravel(X.compute()).round(), y.compute())


@pytest.mark.parametrize("case", BY_POSITION)
def test_a_match_by_position_is_refused_until_the_frame_is_persisted(shuffled, case):
    with pytest.raises(ValueError, match=r"would not match the rows of X.*persist\(\)"):
        BY_POSITION[case](shuffled[["x"]], shuffled["y"], shuffled)
    kept = shuffled.persist()
    assert BY_POSITION[case](kept[["x"]], kept["y"], kept)


@pytest.mark.parametrize("method", ["disk", "p2p"])
def test_each_shuffle_that_changes_the_order_is_noticed(shuffled, method):
    chosen = dask.config.set({"dataframe.shuffle.method": method})
    with chosen, pytest.raises(ValueError, match="y would not match"):
        lda(shuffled[["x"]], np.arange(300) % 2)


def test_a_fit_takes_columns_of_one_array_and_a_transformed_frame(shuffled):
    scaled = StandardScaler(with_mean=False, with_std=False).fit_transform(shuffled[["x"]])
    for X, y in (columns_of_one_array(shuffled), (scaled, shuffled["y"])):
        assert_allclose(lda(X, y).means_.round().ravel(), [0, 1, 2])


def test_the_rows_that_cuprep_itself_moves_keep_their_order(shuffled):
    X, y = drop_duplicates(shuffled[["x"]], y=shuffled["y"])
    assert_array_equal(lda(X, y.compute()).predict(X), y.compute())
