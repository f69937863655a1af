"""The covariance accumulator, in both forms of its scatter."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuprep.accumulators import gather
from cuprep.accumulators.covariance import Covariance
from cuprep.data.sources import open_source
from tests.engine.distributed.partitioned import partitioned

each_form = pytest.mark.parametrize("as_root", [False, True])


def sums_of(accumulator, X, weight=None):
    with open_source(X, weight=weight) as source:
        return gather(accumulator, source)


def assert_sums_are_of(sums, X):
    centred = (X - X[0]).astype(np.float64)
    assert sums.n_rows == len(X)
    assert_allclose(sums.moments.origin + sums.moments.mean, X.mean(axis=0), rtol=1e-6)
    assert_allclose(sums.scatter.products, np.cov(centred.T, ddof=0) * len(X), atol=1e-7)


@each_form
@pytest.mark.parametrize("shape", [(40, 3), (6, 9)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_whole_weights_equal_repeated_rows(backend, rng, as_root, shape, dtype):
    X, weights = (rng.normal(size=shape) + 1e3).astype(dtype), np.arange(shape[0]) % 4
    sums = sums_of(Covariance(as_root=as_root), backend.put(X), weights)
    assert sums.scatter.is_root == as_root
    assert_sums_are_of(sums, X.repeat(weights, axis=0))


@each_form
def test_partitions_may_weigh_nothing(rng, as_root):
    X = rng.integers(-50, 50, (200, 4)) + 2**60
    weights = rng.integers(1, 4, 200) * (np.arange(200) >= 120)
    sums = sums_of(Covariance([0, 3], as_root), partitioned(X), weights)
    assert_sums_are_of(sums, X[:, [0, 3]].repeat(weights, axis=0))


@each_form
@pytest.mark.parametrize("was_root", [False, True])
def test_saved_sums_of_either_form_merge(rng, as_root, was_root):
    X, first, second = (
        rng.normal(size=(30, 5)),
        Covariance(None, was_root),
        Covariance(None, as_root),
    )
    earlier = second.load(first.save(sums_of(first, X[:3])))
    merged = second.merge(earlier, sums_of(second, X[3:]))
    assert merged.scatter.values.shape == (5, 5)
    assert merged.scatter.is_root == as_root
    assert_sums_are_of(merged, X)
