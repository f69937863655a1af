from dataclasses import replace

from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression

from bench.harness.contenders import Contender
from bench.harness.targets import Faster
from bench.works.selection import SUBSET_SELECTOR, with_target


def sequential_on_a_share(X, y):
    """Five subsets of four columns, where the whole search scores 455 of about five."""
    model = LinearRegression()
    SequentialFeatureSelector(model, n_features_to_select=4, direction="backward").fit(X[:, :5], y)


def test_forward_selection(compare, tables):
    peer = Contender(sequential_on_a_share, 455 / 5, lambda _: "5 of its 455 subsets")
    work = replace(SUBSET_SELECTOR, peers={"scikit-learn": peer})
    compare(work, with_target(tables.noise(100_000, 50)), Faster(100, "scikit-learn"))
