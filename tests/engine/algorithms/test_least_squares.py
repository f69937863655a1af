import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuprep.algorithms import least_squares


def naive_fit(X, predictors):
    weights = np.zeros((X.shape[1],) * 2)
    weights[predictors] = np.linalg.lstsq(X[:, predictors], X, rcond=None)[0]
    return weights, ((X - X @ weights) ** 2).sum(axis=0) / (X**2).sum(axis=0)


@pytest.mark.parametrize("panel", [1, 3, 128])
def test_predictors_come_and_go(rng, monkeypatch, panel):
    monkeypatch.setattr(least_squares, "_PANEL", panel)
    X = rng.normal(size=(40, 9)) @ rng.normal(size=(9, 9))
    fit = least_squares.Regression(X.T @ X, np.zeros(9, bool))
    fit.add(0)
    for j in rng.integers(1, 9, 30).tolist():
        if fit.is_predictor[j]:
            foreseen, inflation = fit.unexplained_without(j), fit.inflation[j]
            fit.remove(j)
            assert_allclose(fit.unexplained, foreseen, atol=1e-10)
            assert fit.unexplained[j] == pytest.approx(1 / inflation)
        else:
            assert fit.add(j)
        weights, unexplained = naive_fit(X, np.flatnonzero(fit.is_predictor))
        assert_allclose(fit.unexplained, unexplained, atol=1e-10)
        assert_allclose(fit.coefficients(range(9)), weights, atol=1e-7)
