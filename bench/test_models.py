import numpy as np
from sklearn.tree import DecisionTreeRegressor

import cuprep
from bench.harness.arrays import as_array, to_host
from bench.harness.contenders import Contender, Work
from bench.harness.targets import Faster
from bench.works.imputers import iterative_imputer

NOISE = 0.5


def related(tables, rows, columns):
    """Each column is one common factor plus noise, and a tenth of the cells are missing."""
    X = NOISE * tables.noise(rows, columns) + tables.noise(rows, 1)
    X[tables.codes(rows, columns) == 0] = np.nan
    return X


def best_fill_reference(X):
    """The RMS distance of the first rows' fills from their true conditional means."""
    head = to_host(X[:2000])
    gaps = np.isnan(head)
    best = np.nansum(head, axis=1) / ((~gaps).sum(axis=1) + NOISE**2)
    return lambda found: np.sqrt(
        np.mean((to_host(as_array(found)[:2000]) - best[:, None])[gaps] ** 2)
    )


def on_a_tenth(**options):
    return Contender(lambda X: iterative_imputer(**options)(X[: max(2000, len(X) // 10)]), 10)


def imputer_work(model, peer, tolerance):
    return Work(
        f"ModelImputer, {model}",
        lambda X: cuprep.ModelImputer(model).fit_transform(X),
        best_fill_reference,
        peers={"scikit-learn": peer},
        tolerance=tolerance,
    )


def test_bayes_imputer(compare, tables):
    compare(imputer_work("bayes", on_a_tenth(), 0.3), related(tables, 200_000, 16), Faster(2))


def test_tree_imputer(compare, tables):
    peer = on_a_tenth(estimator=DecisionTreeRegressor(min_samples_leaf=15), max_iter=3)
    compare(imputer_work("tree", peer, 0.35), related(tables, 20_000, 8), Faster(2))
