"""Accumulators on every source, with any split of the rows and with weights."""

import pickle
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cuprep.accumulators import gather
from cuprep.accumulators.moments import ColumnMoments
from cuprep.accumulators.quantiles import Quantiles
from cuprep.accumulators.value_counts import ValueCounts
from cuprep.base.estimator import Incremental
from cuprep.base.scaler import Scaler
from cuprep.data.sources import open_source
from tests.engine.distributed.partitioned import partitioned


def table(rng, n_rows=60):
    X = rng.integers(5, size=(n_rows, 3)) + np.array([0, 1e9, 0.5])
    X[rng.random(X.shape) < 0.2] = np.nan
    return X


def state_of(accumulator, X, weight=None):
    with open_source(X, weight=weight) as source:
        return accumulator.collect(source)


def assert_moments_of(X, stats):
    assert_array_equal(stats.n_values, (X == X).sum(axis=0))
    assert_array_equal([stats.minimum, stats.maximum], [np.nanmin(X, 0), np.nanmax(X, 0)])
    assert_allclose(stats.mean, np.nanmean(X, axis=0), rtol=1e-14)
    assert_allclose(stats.variance, np.nanvar(X, axis=0), rtol=1e-9)


def assert_counts_of(X, found):
    for x, column in zip(X.T, found.columns, strict=True):
        labels, counts = np.unique(x[x == x], return_counts=True)
        assert_array_equal(column.labels, labels)
        assert_array_equal(column.counts, [(x != x).sum(), *counts])


each_accumulator = pytest.mark.parametrize(
    ("accumulator", "check"),
    [(ColumnMoments(), assert_moments_of), (ValueCounts(), assert_counts_of)],
    ids=["moments", "value counts"],
)


@each_accumulator
@given(cuts=st.sets(st.integers(1, 59), max_size=6))
def test_any_split_merges_to_the_whole(accumulator, check, cuts):
    X = table(np.random.default_rng(0))
    states = [state_of(accumulator, part) for part in np.split(X, sorted(cuts))]
    check(X, accumulator.result(reduce(accumulator.merge, states)))


@each_accumulator
def test_whole_weights_equal_repeated_rows(backend, rng, accumulator, check):
    X, weight = table(rng), rng.integers(4, size=60)
    check(X.repeat(weight, axis=0), state_of(accumulator, backend.put(X), backend.put(weight)))


@each_accumulator
def test_a_dask_source_gives_the_same(rng, accumulator, check):
    X, weight = table(rng), rng.integers(4, size=60)
    check(X, state_of(accumulator, partitioned(X)))
    check(X.repeat(weight, axis=0), state_of(accumulator, partitioned(X), weight))


@pytest.mark.parametrize("weight", [[1, -1], [1, np.nan], [1]])
def test_bad_weights_are_refused(weight):
    with pytest.raises(ValueError, match="sample_weight"):
        state_of(ColumnMoments(), [[1], [2]], weight)


@pytest.mark.parametrize("needs", ["all", "range"])
def test_saved_moments_still_merge(rng, needs):
    X, accumulator = table(rng), ColumnMoments(needs=needs)
    saved = pickle.loads(pickle.dumps(accumulator.save(state_of(accumulator, X[:20]))))
    stats = accumulator.merge(accumulator.load(saved), state_of(accumulator, X[20:]))
    assert_array_equal(stats.range, np.nanmax(X, 0) - np.nanmin(X, 0))
    if needs == "all":
        assert_allclose([stats.mean, stats.variance], [np.nanmean(X, 0), np.nanvar(X, 0)])


@pytest.mark.parametrize("wrap", [np.asarray, partitioned])
def test_quantiles_follow_the_moments(rng, wrap):
    X = table(rng)
    with open_source(wrap(X)) as source:
        found = gather(Quantiles(None, gather(ColumnMoments(), source), [0.3]), source)
    assert_allclose(found[0], np.nanquantile(X, 0.3, axis=0))


def test_a_fit_of_two_rounds_cannot_be_added_to():
    class TwoRounds(Incremental, Scaler):
        def _fit(self, source):
            stats = yield ColumnMoments()
            (self.median_,) = yield Quantiles(None, stats, [0.5])

    fitted = TwoRounds().fit([[1], [3]])
    with pytest.raises(TypeError, match="just one accumulator"):
        fitted.partial_fit([[9]])
    assert fitted.median_.tolist() == [2]
