"""A long table is screened on a sample and written in blocks, with the answers of a short one."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cuprep import AutoPreprocessor

N = 150_000


@pytest.fixture
def long(rng):
    plan, gaps = rng.integers(3, size=N), rng.random(N) < 0.1
    columns = {
        "height": rng.normal(170, 10, N),
        "income": np.where(gaps, np.nan, rng.lognormal(10, 1.5, N)),
        "visits": rng.poisson(40, N),
        "plan": np.array(["free", "team", "firm"])[plan],
    }
    return pd.DataFrame(columns)


REPEATS = {
    "another unit": lambda X: X.height / 2.54,
    "a copy with gaps": lambda X: X.income,
    "a code": lambda X: X.plan.map({"free": 7, "team": 100, "firm": 31}),
    "a price for each label": lambda X: X.plan.map({"free": 0.5, "team": 9.99, "firm": 4.25}),
    "nearly a copy": lambda X: X.height + np.arange(N) % 7,
}


@pytest.mark.parametrize("repeat", REPEATS)
def test_the_same_columns_are_dropped(long, repeat):
    X = long.assign(extra=REPEATS[repeat](long))
    whole, start = (AutoPreprocessor().fit(rows) for rows in (X, X[:5000]))
    assert set(whole.get_feature_names_out()) == set(start.get_feature_names_out())


def test_each_row_gets_the_features_that_it_gets_alone(long, rng):
    fitted, rows = AutoPreprocessor().fit(long), np.r_[rng.choice(N, 200), N - 1]
    assert_allclose(fitted.transform(long).iloc[rows], fitted.transform(long.iloc[rows]))
