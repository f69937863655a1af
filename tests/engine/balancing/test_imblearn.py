"""SMOTE stands in for imbalanced-learn's."""

from collections import Counter

import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV

import cuprep

over_sampling = pytest.importorskip("imblearn.over_sampling")
pipeline = pytest.importorskip("imblearn.pipeline")


def imbalanced(*weights):
    return make_classification(
        203, 6, n_informative=4, n_classes=len(weights), weights=list(weights), random_state=0
    )


def test_the_same_arguments_and_defaults():
    assert over_sampling.SMOTE().get_params().items() <= cuprep.SMOTE().get_params().items()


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
