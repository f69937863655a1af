"""A user's subclass may override the public methods, as with scikit-learn's estimators."""

import dask
import numpy as np
import pytest
from numpy.testing import assert_allclose

import cuprep
from tests.engine.distributed.partitioned import partitioned
from tests.engine.public_names import PUBLIC

# As in scikit-learn, the `fit_transform` of those that join steps calls only the steps, and
# TargetEncoder's neither `fit` nor `transform`.
TRANSFORMERS = [
    x
    for x in PUBLIC
    if x.make and hasattr(x.make(), "transform") and not x.joins_steps and x.name != "TargetEncoder"
]


def with_methods(estimator, **methods):
    return type("Subclass", (type(estimator),), methods)(**estimator.get_params(deep=False))


def negated(estimator):
    inherited = type(estimator).transform
    return with_methods(estimator, transform=lambda self, X: -1.0 * inherited(self, X))


@pytest.mark.parametrize("entry", TRANSFORMERS, ids=lambda entry: entry.name)
def test_fit_transform_calls_an_overridden_transform(rng, entry):
    X, y = entry.data(rng)
    expected = -1.0 * entry.make().fit(X, y).transform(X)
    assert_allclose(negated(entry.make()).fit_transform(X, y), expected)


@pytest.mark.parametrize("entry", TRANSFORMERS, ids=lambda entry: entry.name)
def test_fit_transform_passes_its_keywords_to_an_overridden_fit(rng, entry):
    (X, y), inherited = entry.data(rng), type(entry.make()).fit
    estimator = with_methods(
        entry.make(), fit=lambda self, X, y, rows: inherited(self, X[rows], y[rows])
    )
    expected = entry.make().fit(X[::-1], y[::-1]).transform(X)
    assert_allclose(estimator.fit_transform(X, y, rows=np.s_[::-1]), expected)


@pytest.mark.parametrize("name", ["StandardScaler", "PCA", "SimpleImputer", "OrdinalEncoder"])
def test_an_overridden_transform_runs_once_on_dask(rng, name):
    X, estimator = rng.integers(9, size=(60, 3)).astype(float), getattr(cuprep, name)()
    with dask.config.set(scheduler="synchronous"):
        found = negated(estimator).fit_transform(partitioned(X)).compute()
    assert_allclose(found, -estimator.fit_transform(X), atol=1e-12)
