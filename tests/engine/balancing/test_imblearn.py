"""Our samplers and `g_mean` in imbalanced-learn's place: in its pipelines, and on real data."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import OneHotEncoder, scale
from threadpoolctl import threadpool_limits

import cuprep

over_sampling = pytest.importorskip("imblearn.over_sampling")
under_sampling = pytest.importorskip("imblearn.under_sampling")
metrics = pytest.importorskip("imblearn.metrics")
combine = pytest.importorskip("imblearn.combine")
ensemble = pytest.importorskip("imblearn.ensemble")
checks = pytest.importorskip("imblearn.utils.estimator_checks")
pipeline = pytest.importorskip("imblearn.pipeline")

OVER, UNDER = "RandomOverSampler", "RandomUnderSampler"
NAMESAKES = [
    ("SMOTE", {}),
    ("BorderlineSMOTE", {"kind": "borderline-1"}),
    ("BorderlineSMOTE", {"kind": "borderline-2"}),
    ("ADASYN", {}),
    (OVER, {}),
    (UNDER, {}),
]


def ours_and_theirs(name, arguments):
    module = over_sampling if hasattr(over_sampling, name) else under_sampling
    return getattr(cuprep, name)(**arguments), getattr(module, name)(**arguments)


def imbalanced(*weights):
    return make_classification(
        203, 6, n_informative=4, n_classes=len(weights), weights=list(weights), random_state=0
    )


def test_in_a_pipeline_only_training_rows_are_resampled():
    X, y = imbalanced(0.9, 0.1)
    steps = cuprep.StandardScaler(), cuprep.SMOTE(random_state=0), cuprep.PCA(4), RidgeClassifier()
    search = GridSearchCV(
        pipeline.make_pipeline(*steps), {"smote__k_neighbors": [1, 3]}, cv=2, error_score="raise"
    )
    assert search.fit(X, y).predict(X).shape == y.shape
    assert search.best_estimator_["pca"].n_samples_ == 2 * (y == 0).sum()


def test_in_a_pipeline_only_training_rows_are_removed():
    values = np.append(np.linspace(0, 2, 39), 50)
    X, y = np.append(values, values + 5)[:, None], np.repeat([0, 1], 40)
    model = pipeline.make_pipeline(
        cuprep.OutlierRemover(), cuprep.StandardScaler(), RidgeClassifier()
    )
    assert len(model.fit(X, y).predict(X)) == 80
    assert model[1].n_samples_seen_ == 78


EVERY = [
    *dict(NAMESAKES),
    "GaussianOverSampler",
    "TomekLinks",
    "EditedNearestNeighbours",
    "SMOTEENN",
    "SMOTETomek",
]


@pytest.mark.parametrize("name", [*EVERY, "OutlierRemover"])
def test_in_balanced_bagging(name):
    X, y = imbalanced(0.8, 0.2)
    sampler = getattr(cuprep, name)()
    model = ensemble.BalancedBaggingClassifier(n_estimators=2, sampler=sampler, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.8
    assert type(model.estimators_[0]["sampler"]) is type(sampler)


def test_balanced_bagging_sets_the_strategy():
    options = {"sampler": cuprep.RandomUnderSampler(), "sampling_strategy": {0: 9, 1: 7}}
    model = ensemble.BalancedBaggingClassifier(n_estimators=1, **options).fit(*imbalanced(0.8, 0.2))
    assert model.estimators_[0]["sampler"].sampling_strategy_ == {0: 9, 1: 7}


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("SMOTEENN", {"enn": cuprep.EditedNearestNeighbours()}),
        ("SMOTETomek", {"tomek": cuprep.TomekLinks()}),
    ],
)
def test_as_the_steps_of_a_combination(name, steps):
    data, steps = imbalanced(0.8, 0.2), steps | {"smote": cuprep.SMOTE(random_state=0)}
    found, expected = (getattr(x, name)(**steps).fit_resample(*data) for x in (combine, cuprep))
    np.testing.assert_equal(found, expected)


def test_a_sampler_may_be_made_before_imbalanced_learn_is_imported():
    program = """
import sys, cuprep
data = [[n] for n in range(20)], [0] * 7 + [1] * 13
smote = cuprep.SMOTE()
smote.fit_resample(*data)
assert "imblearn" not in sys.modules
from imblearn.combine import SMOTEENN
SMOTEENN(smote=smote).fit_resample(*data)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_its_samplers_take_our_search():
    data, search = imbalanced(0.8, 0.2), cuprep.NearestNeighbors(n_neighbors=6)
    found, expected = (over_sampling.SMOTE(k_neighbors=k, random_state=0) for k in (search, 5))
    np.testing.assert_equal(found.fit_resample(*data), expected.fit_resample(*data))


@pytest.mark.parametrize("name", EVERY)
def test_its_checks_of_a_sampler(name):
    sampler = getattr(cuprep, name)()
    sampler.set_params(**dict.fromkeys({"random_state"} & sampler.get_params().keys(), 0))
    known = {"check_samplers_list": "lists come back as arrays"}
    for each, check in checks.estimator_checks_generator(sampler):
        if check.func.__name__ not in known:
            check(each)


def test_the_same_g_mean(rng):
    true, predicted = rng.integers(4, size=(2, 200))
    expected = metrics.geometric_mean_score(true, predicted)
    assert cuprep.g_mean(true, predicted) == pytest.approx(expected)


def read_bank(folder):
    X = pd.read_csv(folder / "bank.csv", sep=";")
    y, numbers = (X.pop("y") == "yes").to_numpy(int), X.select_dtypes("number")
    X[numbers.columns] = scale(numbers)
    return X.astype(dict.fromkeys(X.columns.difference(numbers.columns), "category")), y


def test_the_same_smotenc_attributes(shared_data):
    bank = read_bank(shared_data)
    ours, theirs = cuprep.SMOTENC("auto"), over_sampling.SMOTENC("auto")
    assert ours.fit_resample(*bank)[0].dtypes.equals(theirs.fit_resample(*bank)[0].dtypes)
    assert ours.median_std_ == pytest.approx(theirs.median_std_)
    for name in ("categorical_features_", "continuous_features_", "sampling_strategy_"):
        np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))


def mammography(folder):
    table = pd.read_csv(folder / "mammography.csv.gz", header=None)
    return scale(table.iloc[:, :6]), (table[6] == "'1'").to_numpy(int), "passthrough"


def bank(folder):
    X, y = read_bank(folder)
    return scale(pd.get_dummies(X).to_numpy(float)), y, "passthrough"


BANK_CATEGORIES = [1, 2, 3, 4, 6, 7, 8, 10, 15]


def coded_bank(folder):
    """Its categories are encoded only after sampling."""
    X, y = read_bank(folder)
    X = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    step = OneHotEncoder(sparse_output=False), BANK_CATEGORIES
    return X.to_numpy(float), y, make_column_transformer(step, remainder="passthrough")


def mean_g_mean(sampler, X, y, encoder):
    """Over five seeds and the same five folds.

    The loss has one minimum, so starting from the last seed's fit only shortens the way to it.
    """
    scores = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        classifier = LogisticRegression(solver="newton-cholesky", warm_start=True)
        model = pipeline.make_pipeline(sampler, encoder, classifier)
        for seed in range(5):
            sampler.set_params(random_state=seed)
            predicted = model.fit(X[train], y[train]).predict(X[test])
            scores.append(metrics.geometric_mean_score(y[test], predicted))
    return np.mean(scores)


@pytest.mark.parametrize(
    ("read", "name", "arguments"),
    [
        *[(read, *namesake) for read in (mammography, bank) for namesake in NAMESAKES],
        (coded_bank, "SMOTENC", {"categorical_features": BANK_CATEGORIES}),
    ],
)
def test_a_model_learns_as_well_as_after_the_namesake(shared_data, read, name, arguments):
    data = read(shared_data)
    with threadpool_limits(1, "blas"):  # threads only slow products this small
        ours, theirs = (mean_g_mean(each, *data) for each in ours_and_theirs(name, arguments))
    print(f"G-mean {ours:.4f}, imbalanced-learn {theirs:.4f}")
    assert ours >= theirs - 0.01
