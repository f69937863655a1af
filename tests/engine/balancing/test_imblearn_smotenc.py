"""SMOTENC stands in for imbalanced-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import OneHotEncoder

import cuprep

metrics = pytest.importorskip("imblearn.metrics")
over_sampling = pytest.importorskip("imblearn.over_sampling")
pipeline = pytest.importorskip("imblearn.pipeline")


@pytest.fixture
def bank(shared_data):
    X = pd.read_csv(shared_data / "bank.csv", sep=";")
    y, numbers = (X.pop("y") == "yes").astype(int), X.select_dtypes("number")
    X[numbers.columns] = (numbers - numbers.mean()) / numbers.std()
    return X.astype(dict.fromkeys(X.columns.difference(numbers.columns), "category")), y


def test_the_same_arguments_and_attributes(bank):
    ours, theirs = cuprep.SMOTENC("auto"), over_sampling.SMOTENC("auto")
    assert ours.get_params() == theirs.get_params()
    assert ours.fit_resample(*bank)[0].dtypes.equals(theirs.fit_resample(*bank)[0].dtypes)
    assert ours.median_std_ == pytest.approx(theirs.median_std_)
    for name in ("categorical_features_", "continuous_features_", "sampling_strategy_"):
        np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))


def test_as_good_a_g_mean_on_bank(bank):
    categories = list(bank[0].select_dtypes("category"))
    encoder = make_column_transformer((OneHotEncoder(), categories), remainder="passthrough")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)

    def g_mean(model, X, y):
        return metrics.geometric_mean_score(y, model.predict(X))

    def score(sampler):
        model = pipeline.make_pipeline(sampler, encoder, LogisticRegression(max_iter=1000))
        return cross_val_score(model, *bank, cv=folds, scoring=g_mean, error_score="raise")

    ours, theirs = (
        np.mean([score(library.SMOTENC("auto", random_state=seed)) for seed in range(5)])
        for library in (cuprep, over_sampling)
    )
    assert ours >= theirs - 0.01
