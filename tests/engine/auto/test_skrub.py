"""A model fed by AutoPreprocessor is as good as one in skrub's `tabular_pipeline`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

from cuprep import AutoPreprocessor

SETS = {  # the file, its separator, whether it has a header, and the target
    "adult": ("adult.data.gz", ",", False, 14),
    "titanic": ("titanic.csv", ",", True, 1),
    "bank": ("bank.csv", ";", True, 16),
    "penguins": ("penguins_raw.csv", ",", True, 13),
}


def mean_auc(pipeline, X, y, folds):
    scores = []
    for train, test in folds:
        fitted = clone(pipeline).fit(rows(X, train), y[train])
        scores.append(roc_auc_score(y[test], fitted.decision_function(rows(X, test))))
    return np.mean(scores)


def rows(X, which):
    return X.iloc[which] if isinstance(X, pd.DataFrame) else X[which]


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
    frames = [
        table.drop(columns=table.columns[target]).iloc[known],
        columnar.drop(columnar.columns[target])[known],
    ]
    splitters = [StratifiedKFold(5, shuffle=True, random_state=seed) for seed in range(5)]
    folds = [fold for splitter in splitters for fold in splitter.split(y, y)]
    model = LogisticRegression(max_iter=1000)
    theirs = mean_auc(skrub.tabular_pipeline(model), frames[0], y, folds)
    ours = [mean_auc(make_pipeline(AutoPreprocessor(), model), X, y, folds) for X in frames]
    print(f"{name}: skrub {theirs:.4f}, pandas {ours[0]:.4f}, polars {ours[1]:.4f}")
    assert min(ours) >= theirs - 0.005
