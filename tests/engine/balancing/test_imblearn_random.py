"""The random samplers and `g_mean` stand in for imbalanced-learn's."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale

import cuprep

imblearn = pytest.importorskip("imblearn")
OVER, UNDER = "RandomOverSampler", "RandomUnderSampler"
THEIRS = {
    OVER: imblearn.over_sampling.RandomOverSampler,
    UNDER: imblearn.under_sampling.RandomUnderSampler,
}
WORDS = ["auto", "not minority", "not majority", "all"]


@pytest.mark.parametrize("name", THEIRS)
def test_the_same_arguments_and_defaults(name):
    assert getattr(cuprep, name)().get_params() == THEIRS[name]().get_params()


@pytest.mark.parametrize(
    ("name", "sizes", "strategy", "options"),
    [
        *[(OVER, (20, 45, 10, 45), s, {}) for s in (*WORDS, "minority", {2: 77})],
        *[(UNDER, (10, 45, 10, 20), s, {}) for s in (*WORDS, "majority", {1: 7, 3: 0})],
        *[(name, (10, 90), s, {}) for name in THEIRS for s in (0.3, 0.55, 1.0)],
        (UNDER, (10, 90), lambda y: {1: len(y) // 2}, {"replacement": True}),
        (OVER, (10, 90, 5), "auto", {"shrinkage": 0.5}),
    ],
)
def test_the_same_labels_and_attributes(rng, name, sizes, strategy, options):
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = pd.DataFrame(rng.normal(size=(len(y), 2)), columns=["a", "b"])
    ours = getattr(cuprep, name)(sampling_strategy=strategy, **options)
    theirs = THEIRS[name](sampling_strategy=strategy, **options)
    assert Counter(ours.fit_resample(X, y)[1]) == Counter(theirs.fit_resample(X, y)[1])
    assert y[ours.sample_indices_].tolist() == y[theirs.sample_indices_].tolist()
    for attribute in vars(theirs).keys() - {"sample_indices_"}:
        assert np.all(getattr(ours, attribute) == getattr(theirs, attribute)), attribute


def test_the_same_g_mean(rng):
    true, predicted = rng.integers(4, size=(2, 200))
    expected = imblearn.metrics.geometric_mean_score(true, predicted)
    assert cuprep.g_mean(true, predicted) == pytest.approx(expected)


@pytest.mark.parametrize("name", THEIRS)
@pytest.mark.parametrize("file", ["mammography.csv.gz", "bank.csv"])
def test_as_good_a_classifier(shared_data, name, file):
    layout = {"sep": ";"} if file == "bank.csv" else {"header": None}
    table = pd.read_csv(shared_data / file, **layout)
    X = scale(pd.get_dummies(table.iloc[:, :-1]).to_numpy(float))
    y = pd.factorize(table.iloc[:, -1])[0]
    options = {
        "cv": StratifiedKFold(5, shuffle=True, random_state=0),
        "scoring": make_scorer(cuprep.g_mean),
    }

    def score(kind):
        steps = [(kind(random_state=seed), LogisticRegression(max_iter=500)) for seed in range(5)]
        models = [imblearn.pipeline.make_pipeline(*pair) for pair in steps]
        return np.mean([cross_val_score(model, X, y, **options) for model in models])

    assert score(getattr(cuprep, name)) > score(THEIRS[name]) - 0.01
