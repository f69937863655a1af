"""A model fed by AutoPreprocessor is as good as one in skrub's `tabular_pipeline`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from cuprep import AutoPreprocessor

SETS = {  # the file, its separator, whether it has a header, and the target
    "adult": ("adult.data.gz", ",", False, 14),
    "titanic": ("titanic.csv", ",", True, 1),
    "bank": ("bank.csv", ";", True, 16),
    "penguins": ("penguins_raw.csv", ",", True, 13),
}


def features(steps, train, test):
    return np.asarray(steps.fit_transform(train)), np.asarray(steps.transform(test))


@pytest.mark.filterwarnings("ignore:::skrub", "ignore:::sklearn")
@pytest.mark.parametrize("name", SETS)
def test_auc_is_within_half_a_point_of_skrub(shared_data, name):
    skrub = pytest.importorskip("skrub")
    file, separator, has_header, target = SETS[name]
    table = pd.read_csv(shared_data / file, sep=separator, header=0 if has_header else None)
    table = table.rename(columns=str)
    columnar = pl.read_csv(shared_data / file, separator=separator, has_header=has_header)
    known = np.flatnonzero(table.iloc[:, target].notna())
    y = pd.factorize(table.iloc[known, target])[0]
    table = table.drop(columns=table.columns[target]).iloc[known]
    columnar = columnar.drop(columnar.columns[target])[known]
    model = LogisticRegression(solver="newton-cholesky")
    scores = []
    for seed in range(5):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(y, y):
            parts = table.iloc[train], table.iloc[test]
            theirs = features(skrub.tabular_pipeline(model)[:-1], *parts)
            ours = features(AutoPreprocessor(), *parts)
            from_polars = features(AutoPreprocessor(), columnar[train], columnar[test])
            for found, expected in zip(from_polars, ours, strict=True):
                assert found.shape == expected.shape
                assert np.abs(found - expected).max() < 1e-9  # so the model scores the same
            decisions = [model.fit(a, y[train]).decision_function(b) for a, b in (theirs, ours)]
            scores.append([roc_auc_score(y[test], each) for each in decisions])
    their_auc, our_auc = np.mean(scores, axis=0)
    print(f"{name}: skrub {their_auc:.4f}, cuprep {our_auc:.4f}")
    assert our_auc >= their_auc - 0.005
