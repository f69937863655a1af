"""X and y from one shuffled Dask frame stay paired."""

import dask.dataframe as dd
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import SMOTE, LinearDiscriminantAnalysis, contingency_table, drop_duplicates, sample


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
