"""`SelectKBest` and `VarianceThreshold`, where their namesakes cannot be the reference."""

import tracemalloc

import dask
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_selection import chi2, f_classif, f_regression, r_regression
from sklearn.utils.estimator_checks import check_estimator

from cuprep import SelectKBest, VarianceThreshold
from tests.engine.distributed.partitioned import partitioned, passes

each_score = pytest.mark.parametrize("score", [f_classif, f_regression, chi2])


def counts(rng):
    y = np.arange(60) // 20
    return rng.poisson(3, (60, 3)) + np.outer(y, [0, 1, 2]), y


@each_score
def test_batches_that_each_see_some_classes_take_one_pass(rng, score):
    X, y = counts(rng)
    with passes() as seen:
        fitted = SelectKBest(score, k=1).fit(partitioned(X), partitioned(y))
    assert len(seen) == 1
    assert_allclose([fitted.scores_, fitted.pvalues_], score(X, y))


def test_any_other_function_is_given_all_rows(rng):
    X, y = counts(rng)
    with dask.config.set(scheduler="synchronous"):
        fitted = SelectKBest(r_regression, k=1).fit(partitioned(X), partitioned(y))
    assert_allclose(fitted.scores_, r_regression(X, y))


@pytest.mark.parametrize("score", [f_classif, f_regression])
def test_large_integers_lose_no_digits(backend, rng, score):
    X, y = counts(rng)
    far = X + 2**60 + 2040
    with dask.config.set(scheduler="synchronous"):
        for given in (far, partitioned(far)):
            assert_allclose(SelectKBest(score, k=1).fit(given, y).scores_, score(X, y)[0], 1e-6)


def test_a_perfect_column_ranks_first_and_a_constant_one_last(backend, rng):
    X, y = counts(rng)
    table = pd.DataFrame({"perfect": y * 0.1 + 0.7, "noisy": X[:, 1], "same": 0.1})
    with pytest.warns(UserWarning, match=r"\['same'\] are constant"):
        by_class = SelectKBest(k=2).fit(table, y)
    by_amount = SelectKBest(f_regression, k=2).fit(table, y)
    assert_allclose(by_class.scores_[::2], [np.inf, np.nan])
    assert by_amount.scores_[0] > 1e12
    assert_allclose(by_amount.pvalues_[::2], [0, 1], atol=1e-99)
    assert by_amount.set_params(k=1).get_feature_names_out().tolist() == ["perfect"]


def test_messages_name_the_cause():
    table = pd.DataFrame({"age": [1, 2, 4], "debt": [1, -1, 0]})
    with pytest.raises(ValueError, match="'debt' has negative"):
        SelectKBest(chi2, k=1).fit(table, [0, 1, 1])
    with pytest.warns(UserWarning, match="use f_regression"):
        SelectKBest(k=1).fit(table, [0.5, 0.5, 1])
    with pytest.raises(ValueError, match="scores_ must have shape"):
        SelectKBest(lambda X, y: np.ones(3), k=1).fit(table)


@pytest.mark.filterwarnings("ignore:Features")
@pytest.mark.parametrize(
    "step", [VarianceThreshold(), *map(SelectKBest, (f_classif, f_regression, chi2))], ids=repr
)
def test_memory_follows_the_stored_cells(rng, step):
    n = 20_000
    X, y = sparse.csr_array((np.ones(n), rng.permutation(n), np.arange(n + 1))), np.arange(n) % 3
    tracemalloc.start()
    result = step.fit_transform(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sparse.issparse(result)
    assert peak < 1000 * n


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("step", [VarianceThreshold(), SelectKBest(k=1)], ids=repr)
def test_check_estimator(step):
    results = check_estimator(step, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
