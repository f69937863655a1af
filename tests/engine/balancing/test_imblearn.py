"""The samplers stand in for imbalanced-learn's."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale

import cuprep

over_sampling = pytest.importorskip("imblearn.over_sampling")
under_sampling = pytest.importorskip("imblearn.under_sampling")
metrics = pytest.importorskip("imblearn.metrics")
pipeline = pytest.importorskip("imblearn.pipeline")

NAMESAKES = [
    ("SMOTE", {}),
    ("BorderlineSMOTE", {"kind": "borderline-1"}),
    ("BorderlineSMOTE", {"kind": "borderline-2"}),
    ("ADASYN", {}),
]
each_namesake = pytest.mark.parametrize(("name", "arguments"), NAMESAKES, ids=str)


def ours_and_theirs(name, arguments):
    module = over_sampling if hasattr(over_sampling, name) else under_sampling
    return getattr(cuprep, name)(**arguments), getattr(module, name)(**arguments)


def imbalanced(*weights):
    return make_classification(
        203, 6, n_informative=4, n_classes=len(weights), weights=list(weights), random_state=0
    )


@each_namesake
def test_the_same_arguments_and_defaults(name, arguments):
    ours, theirs = ours_and_theirs(name, arguments)
    assert theirs.get_params().items() <= ours.get_params().items()


def test_the_same_rows_are_in_danger():
    X, y = imbalanced(0.3, 0.6, 0.1)
    ours, theirs = ours_and_theirs("BorderlineSMOTE", {})
    ours.fit_resample(X, y)
    theirs.fit_resample(X, y)
    np.testing.assert_equal(ours.in_danger_indices, theirs.in_danger_indices)


@pytest.mark.parametrize(
    ("weights", "strategy"),
    [
        *[
            ((0.3, 0.6, 0.1), strategy)
            for strategy in ("auto", "minority", "not minority", "not majority", "all", {2: 77})
        ],
        ((0.3, 0.6, 0.1), lambda y: {0: len(y)}),
        *[((0.1, 0.9), share) for share in (0.3, 0.55, 1.0)],
    ],
)
def test_the_same_class_counts(weights, strategy):
    X, y = imbalanced(*weights)
    ours = cuprep.SMOTE(sampling_strategy=strategy)
    theirs = over_sampling.SMOTE(sampling_strategy=strategy)
    assert Counter(ours.fit_resample(X, y)[1]) == Counter(theirs.fit_resample(X, y)[1])
    assert list(ours.sampling_strategy_.items()) == list(theirs.sampling_strategy_.items())


def test_in_a_pipeline_only_training_rows_are_resampled():
    X, y = imbalanced(0.9, 0.1)
    steps = cuprep.StandardScaler(), cuprep.SMOTE(random_state=0), cuprep.PCA(4), RidgeClassifier()
    search = GridSearchCV(
        pipeline.make_pipeline(*steps), {"smote__k_neighbors": [1, 3]}, cv=2, error_score="raise"
    )
    assert search.fit(X, y).predict(X).shape == y.shape
    assert search.best_estimator_["pca"].n_samples_ == 2 * (y == 0).sum()


def mammography(folder):
    table = pd.read_csv(folder / "mammography.csv.gz", header=None)
    return table.iloc[:, :6], table[6] == "'1'"


def bank(folder):
    table = pd.read_csv(folder / "bank.csv", sep=";")
    return pd.get_dummies(table.drop(columns="y")), table["y"] == "yes"


def mean_g_mean(sampler, X, y):
    """Over five seeds and the same five folds."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    model = pipeline.Pipeline([("sampler", sampler), ("model", LogisticRegression(max_iter=1000))])
    scorer = make_scorer(metrics.geometric_mean_score)
    scores = []
    for seed in range(5):
        sampler.set_params(random_state=seed)
        scores.append(cross_val_score(model, X, y, cv=folds, scoring=scorer, error_score="raise"))
    return np.mean(scores)


@pytest.mark.parametrize("read", [mammography, bank])
@each_namesake
def test_a_model_learns_as_well_as_after_the_namesake(shared_data, read, name, arguments):
    X, y = read(shared_data)
    X, y = scale(X.to_numpy(float)), y.to_numpy(int)
    ours, theirs = (mean_g_mean(sampler, X, y) for sampler in ours_and_theirs(name, arguments))
    print(f"G-mean {ours:.4f}, imbalanced-learn {theirs:.4f}")
    assert ours >= theirs - 0.01
