import numpy as np
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression

import cuprep
from bench.harness.contenders import Contender, Work
from bench.harness.targets import Faster
from tests.reference.subsets import forward


def k_of(X):
    return min(10, X.shape[1] // 2)


def with_target(tables):
    def make(rows, columns):
        X = tables.noise(rows, columns)
        return X, X @ np.geomspace(1, 0.01, columns) + np.random.default_rng(1).normal(size=len(X))

    return make


def reference(X, y):
    expected = forward(np.asarray(X, np.float64), np.asarray(y), k_of(X))
    return lambda fitted: float(fitted.get_support(indices=True).tolist() != expected)


def first_step(X, y):
    SequentialFeatureSelector(LinearRegression(), n_features_to_select=1).fit(
        np.asarray(X)[:, :4], y
    )


def sequential_on_a_share(X, y):
    """Five subsets of four columns, where the whole search scores 455 of about five."""
    model = LinearRegression()
    SequentialFeatureSelector(model, n_features_to_select=4, direction="backward").fit(X[:, :5], y)


def work(peer):
    return Work(
        "SubsetSelector(10)",
        lambda X, y: cuprep.SubsetSelector(k_of(X)).fit(X, y),
        reference,
        peers={"scikit-learn": peer},
    )


def test_forward_selection(compare, tables):
    peer = Contender(sequential_on_a_share, 455 / 5, lambda _: "5 of its 455 subsets")
    compare(work(peer), with_target(tables)(100_000, 50), Faster(100, "scikit-learn"))


def test_forward_selection_widely(sweep, tables):
    """The peer takes only the first step, among at most four columns, which flatters it."""
    peer = Contender(first_step, remark=lambda _: "its first step only")
    sweep(work(peer), with_target(tables), 100_000, 50)
