import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

import cuprep
from bench.harness import limits, references
from bench.harness.arguments import classes
from bench.harness.contenders import Contender, Work
from bench.harness.subjects import Subject

TIMED_TREES = 10


def labelled(X):
    return X, classes(X)


def tree_gain(x, y):
    """A one-column tree, which stops about where the MDL rule does."""
    least = 2 * np.log2(len(x)) / len(x)
    model = DecisionTreeClassifier(criterion="entropy", min_impurity_decrease=least)
    tree = model.fit(x[:, None], y).tree_
    is_leaf = tree.children_left < 0
    return tree.impurity[0] - tree.impurity[is_leaf] @ tree.n_node_samples[is_leaf] / len(x)


def last_tree_gain(X, y):
    """The last column, which is seldom worth a cut and so is the quickest."""
    return tree_gain(np.asarray(X[X.columns[-1]] if hasattr(X, "columns") else X[:, -1]), y)


TREES = {"scikit-learn trees": Contender(last_tree_gain, lambda X: X.shape[1])}


def gain_reference(X, y):
    """The error is that of the first column."""
    levels = cuprep.EntropyDiscretizer().fit_transform(X[:, :1], y)[:, 0].astype(int)
    expected = mutual_info_score(levels, y) / np.log(2)
    return lambda found: abs(float(found[0]) - expected)


def ranking_reference(X, y):
    """The best-ranked column must be kept, and be about as telling as the second best of all."""
    X, y = X[:: len(X) // 50_000 + 1], y[:: len(X) // 50_000 + 1]
    is_high = np.median(X, axis=0) < X
    strengths = np.abs(is_high[y == 1].mean(axis=0) - is_high[y == 0].mean(axis=0))

    def error(fitted):
        best = fitted.ranking_.argmin()
        return float(
            not fitted.get_support()[best] or strengths[best] < 0.8 * np.sort(strengths)[-2]
        )

    return error


def one_forest(X, y):
    """A single round of the same kind of trees, with no shuffled copies to compare with."""
    return SelectFromModel(ExtraTreesClassifier(TIMED_TREES, n_jobs=-1, random_state=0)).fit(X, y)


INFORMATION_GAIN = Work(
    "information_gain",
    lambda X, y: cuprep.information_gain(X, y),
    gain_reference,
    TREES,
    limits.read,
)
GAIN_SELECTOR = Work(
    "InformationGainSelector",
    lambda X, y: cuprep.InformationGainSelector().fit(X, y),
    ranking_reference,
    TREES,
    limits.read,
)
FOREST_SELECTOR = Work(
    "ForestSelector",
    lambda X, y: cuprep.ForestSelector(random_state=0).fit(X, y),
    ranking_reference,
    {"SelectFromModel, one round": Contender(one_forest, 100 / TIMED_TREES)},
)


def k_of(X):
    return min(10, X.shape[1] // 2)


def with_target(X):
    """A quantity to which each column adds less than the one before."""
    signal = X @ np.geomspace(1, 0.01, X.shape[1], dtype=X.dtype)
    return X, signal / signal.std() + 0.3 * np.random.default_rng(1).normal(size=len(X))


def forward_r2(covariance, k):
    """The R² of forward selection. The target is the last column."""
    left, with_y = covariance.diagonal()[:-1].copy(), covariance[-1, :-1].copy()
    factors, explained = np.zeros((k, len(left))), 0
    for step in range(k):
        j = np.argmax(with_y**2 / left)
        factors[step] = (covariance[j, :-1] - factors[:, j] @ factors) / np.sqrt(left[j])
        gain = with_y[j] / np.sqrt(left[j])
        with_y -= gain * factors[step]
        left -= factors[step] ** 2
        left[j], explained = np.inf, explained + gain**2
    return explained / covariance[-1, -1]


def subset_reference(X, y):
    """The kept columns must explain as much as those of a forward search in float64."""
    covariance = references.mean_and_covariance(np.column_stack([X, y]))[1]
    expected = forward_r2(covariance, k_of(X))

    def error(fitted):
        kept = [*fitted.get_support(indices=True), -1]
        return abs(forward_r2(covariance[np.ix_(kept, kept)], len(kept) - 1) - expected)

    return error


def numpy_forward(X, y):
    return forward_r2(np.cov(np.asarray(X), np.asarray(y), rowvar=False), k_of(X))


SUBSET_SELECTOR = Work(
    "SubsetSelector(10)",
    lambda X, y: cuprep.SubsetSelector(k_of(X)).fit(X, y),
    subset_reference,
    {"NumPy": numpy_forward},
    limits.column_products,
)

SUBJECTS = [
    *(Subject(work.name, work, labelled) for work in (INFORMATION_GAIN, GAIN_SELECTOR)),
    Subject(FOREST_SELECTOR.name, FOREST_SELECTOR, labelled, rows=500, searches=True),
    Subject("SubsetSelector", SUBSET_SELECTOR, with_target),
]
