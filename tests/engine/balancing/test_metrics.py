import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import fbeta_score, make_scorer, recall_score
from sklearn.model_selection import cross_val_score

from cuprep import class_balance, f_measure, g_mean
from tests.engine.containers import LIBRARIES, cells, series

AVERAGES = ["micro", "macro", "weighted", None]


def predictions(rng, n_classes, n_rows):
    """Class 0 is never predicted, and class -1 is never true."""
    true = rng.integers(n_classes, size=n_rows)
    predicted = np.where(rng.random(n_rows) < 0.8, true, rng.integers(n_classes, size=n_rows))
    return true, np.where(predicted == 0, -1, predicted)


@pytest.mark.parametrize("n_classes", [3, 400])
@pytest.mark.parametrize("average", AVERAGES)
def test_f_measure_is_fbeta_score(backend, rng, n_classes, average):
    y = predictions(rng, n_classes, 900)
    for beta, zero, labels in [(1, 0, None), (0, np.nan, None), (np.inf, 1, [2, -1, 999])]:
        options = {"beta": beta, "average": average, "zero_division": zero, "labels": labels}
        assert_allclose(f_measure(*y, **options), fbeta_score(*y, **options))


@pytest.mark.parametrize("average", [*AVERAGES, "samples"])
def test_f_measure_of_indicators(backend, rng, average):
    y = rng.integers(2, size=(2, 40, 3))
    options = {"beta": 2, "average": average, "zero_division": 1}
    assert_allclose(f_measure(*y, **options), fbeta_score(*y, **options))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1))
def test_g_mean_is_over_the_true_classes(pairs):
    true, predicted = np.transpose(pairs)
    recalls = [np.mean(predicted[true == label] == label) for label in set(true)]
    assert g_mean(true, predicted) == pytest.approx(np.prod(recalls) ** (1 / len(recalls)))


def test_g_mean_of_many_classes_does_not_underflow(backend):
    true = np.repeat(np.arange(1200), 2)
    assert g_mean(true, np.where(np.arange(2400) % 2, true, -1)) == pytest.approx(0.5)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "labels", [("no", "yes"), (False, True), (2**60, 2**60 + 1), np.array([1, 2], "M8[us]")]
)
def test_labels_of_any_type(backend, library, labels):
    true, predicted = np.take(labels, [0, 0, 0, 0, 1]), np.take(labels, [0, 1, 1, 1, 1])
    assert g_mean(series(library, true), predicted) == 0.5
    assert f_measure(series(library, true), predicted, pos_label=labels[1]) == 0.4
    assert cells(class_balance(series(library, true))["count"]) == [4, 1]


def test_zero_division_warns():
    with pytest.warns(UndefinedMetricWarning):
        assert f_measure([0, 0], [0, 0]) == 0


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        ([0, 1], [0, 1, 1], "2 rows, and y_pred has 3"),
        ([0, 1], [0.2, 0.9], "y_pred is continuous"),
        ([0, None], [0, 1], "y_true has 1 missing"),
        ([0, 1], ["0", "1"], "both as text"),
        ([0, 1], [0, 2], "needs two classes"),
        (["a", "b"], ["a", "b"], "pos_label=1"),
    ],
)
def test_bad_labels(backend, true, predicted, message):
    with pytest.raises(ValueError, match=message):
        f_measure(true, predicted)


def test_as_scorers(rng):
    X = rng.normal(size=(90, 2))
    y = np.where(X[:, 0] + rng.normal(size=90) > 0.5, "yes", "no")

    def scores(metric, **options):
        return cross_val_score(RidgeClassifier(), X, y, scoring=make_scorer(metric, **options))

    options = {"beta": 2, "pos_label": "yes"}
    assert_allclose(scores(f_measure, **options), scores(fbeta_score, **options))
    recalls = [scores(recall_score, pos_label=label) for label in ("no", "yes")]
    assert_allclose(scores(g_mean) ** 2, np.prod(recalls, axis=0))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("labels", [("a", "b"), (1.0, 2.0), (1, 2)])
def test_class_balance_counts_missing_labels_last(backend, library, labels):
    table = class_balance(series(library, [labels[1], None, labels[0], labels[1]]))
    *found, last = cells(table["label"])
    assert found == list(labels)
    assert pd.isna(last)
    assert (cells(table["count"]), cells(table["share"])) == ([1, 2, 1], [0.25, 0.5, 0.25])


def test_unused_categories_are_not_classes():
    y = pd.Series(pd.Categorical(["b", "c"], ["a", "b", "c"]))
    assert f_measure(y, y, average=None).tolist() == [1, 1]


def test_class_balance_of_a_long_column(backend):
    y = np.resize([1.0, 2.0, np.nan, 2.0], 20_001)
    assert class_balance(y)["count"].tolist() == [5001, 10_000, 5000]
