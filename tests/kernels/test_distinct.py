"""Draws without replacement, and counts between edges."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from cuprep_kernels.bucketize import count_between
from cuprep_kernels.random import distinct, entrants, uniform, within_groups
from cuprep_kernels.runtime.matrix import Matrix

HOST = np.zeros(1)


@pytest.mark.parametrize("stop", [1, 2, 7, 256, 257, 1024, 3001])
def test_all_places_make_a_permutation(backend, stop):
    found = backend.get(distinct(backend.put(HOST), 5, stop, stop))
    assert_array_equal(np.sort(found), np.arange(stop))
    assert_array_equal(found, distinct(HOST, 5, stop, stop))


@pytest.mark.parametrize("stop", [200, 10**6, 2**62 + 1])
def test_a_sample_can_be_drawn_in_parts(backend, stop):
    part = backend.get(distinct(backend.put(HOST), 9, 60, stop, first=40))
    assert_array_equal(part, distinct(HOST, 9, 100, stop)[40:])
    assert len(set(part)) == 60
    assert 0 <= part.min() < stop // 2 < part.max() < stop


def test_too_many_are_refused():
    with pytest.raises(ValueError, match="6 distinct values of 5"):
        distinct(HOST, 0, 6, 5)
    with pytest.raises(ValueError, match="than a group has"):
        within_groups(HOST, 0, np.array([3]), np.array([2]), False)


def many_samples(n_samples, count, stop):
    found = within_groups(HOST, 1, np.full(n_samples, count), np.full(n_samples, stop), False)
    return found.reshape(n_samples, count) % stop


def test_every_order_of_five_is_as_likely():
    _, counts = np.unique(many_samples(60_000, 5, 5) @ 5 ** np.arange(5), return_counts=True)
    assert len(counts) == 120
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("stop", [257, 300])
@pytest.mark.parametrize("other", [1, 16])  # a neighbour along each side of the grid
def test_pairs_are_uniform_in_the_smallest_networks(stop, other):
    drawn = many_samples(300_000, other + 1, stop)
    first, gap = drawn[:, 0], (drawn[:, other] - drawn[:, 0]) % stop - 1
    for cells in (first, gap, first * (stop - 1) + gap):
        assert stats.chisquare(np.bincount(cells)).pvalue > 0.001


def test_entrants_follow_algorithm_r(backend):
    slots = (uniform(HOST, 3, 70_000) * np.arange(1, 70_001)).astype(int)
    slots[:20] = np.arange(20)
    rows = np.flatnonzero(slots < 20)[5:]
    found = backend.get(entrants(backend.put(HOST), 3, 5, 69_995, 20))
    assert_array_equal(found, [rows, slots[rows]])


@pytest.mark.parametrize("n_edges", [2, 24, 25, 5000])
def test_counts_between_uneven_edges(backend, rng, n_edges):
    edges = np.sort(rng.normal(size=n_edges))
    values = np.concatenate([rng.normal(size=3000), edges, [np.nan]])
    found = backend.get(count_between(Matrix.of(backend.put(values[:, None])), edges))
    assert_array_equal(found, np.diff(np.searchsorted(np.sort(values), edges)))
