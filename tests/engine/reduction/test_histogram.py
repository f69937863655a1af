import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cuprep import config_context, histogram
from tests.engine.containers import LIBRARIES, series


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "i8"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"range": (2, 2)},
        {"bins": 1},
        {"bins": 100},
        {"range": (-3.3, 7.1)},
        {"bins": [-np.inf, 0.1, 2, 5]},
    ],
)
def test_uniform_and_given_bins_are_numpys(backend, rng, dtype, options):
    x = (rng.normal(size=3000) * 9).round(1).astype(dtype)
    found = histogram(backend.put(x), **options)
    for ours, theirs in zip(found, np.histogram(x, **options), strict=True):
        assert_array_equal(backend.get(ours), theirs, strict=True)


@given(st.lists(st.integers(-50, 50), min_size=1), st.integers(1, 40), st.sampled_from([0, 2**40]))
def test_any_integers_match_numpy(values, bins, offset):
    x = np.array(values) + offset
    for ours, theirs in zip(histogram(x, bins), np.histogram(x, bins), strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("library", LIBRARIES)
def test_missing_cells_are_skipped(backend, library):
    assert histogram(series(library, [1, None, 2, 4, 9]), 2).counts.tolist() == [3, 1]
    assert histogram(series(library, [np.nan, np.nan]), 2).counts.tolist() == [0, 0]


def test_chunks_change_nothing(backend, rng):
    x = rng.normal(size=(9000, 2))[:, 0]
    with config_context(memory_limit=50_000):
        assert_array_equal(histogram(x).counts, np.histogram(x)[0])


def test_quantile_bins(backend, rng):
    x = rng.lognormal(size=1000)
    counts, edges = histogram(x, 4, "quantile")
    assert counts.tolist() == [250] * 4
    assert_allclose(edges, np.quantile(x, [0, 0.25, 0.5, 0.75, 1]))
    assert histogram(x, 1, "quantile").counts.tolist() == [1000]
    assert histogram([0] * 9 + [1], 4, "quantile").counts.tolist() == [9, 1]
    assert histogram([3, 3], 4, "quantile").counts.tolist() == [2]


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize("start", [np.int64(2**62 + 1), np.int64(-(2**62)), np.uint64(2**63 + 5)])
def test_large_integers_are_exact(backend, start, strategy):
    x = start + np.arange(100, dtype=start.dtype)
    counts, edges = histogram(x, 4, strategy)
    assert counts.tolist() == [25] * 4
    assert (edges - start).tolist() == [0, 25, 50, 75, 99]
    assert histogram(x, x[[1, 3, 10]]).counts.tolist() == [2, 8]
    assert histogram(x, 4, range=(x[10], x[50])).counts.tolist() == [10, 10, 10, 11]


def test_a_far_value_blurs_no_integer_edge(backend):
    x = np.array([0, 2**62 + 1, 2**62 + 9, 2**63 - 1])
    edges = np.array([2**62, 2**62 + 5, 2**62 + 9, 2**63 + 7], np.uint64)
    assert backend.get(histogram(backend.put(x), edges).counts).tolist() == [1, 0, 2]
    gappy = pd.Series([*x, None], dtype="Int64")
    assert histogram(gappy, [-1, 2**62 + 2, 2**62 + 9]).counts.tolist() == [2, 1]


@pytest.mark.parametrize(
    "x", [np.float32([1e8, 1e8 + 8]), [1e300, 1e300], [2**62] * 2, np.float32([-3e38, 3e38])]
)
def test_no_value_is_lost_at_the_limits_of_a_type(backend, x):
    counts, edges = histogram(x)
    assert counts.sum() == 2
    assert len(edges) == len(counts) + 1


@pytest.mark.parametrize(
    ("x", "options", "phrase"),
    [
        (pd.Series([1, np.inf], name="a"), {}, "'a' has infinite"),
        (pd.Series(["x"], name="a"), {}, "'a' holds text"),
        (np.ones((3, 2)), {}, "one column"),
        ([], {}, "empty"),
        ([1], {"bins": 0}, "bins must"),
        ([1], {"bins": [2, 1]}, "bins must"),
        ([1], {"range": (2, 1)}, "range must"),
        ([1], {"bins": [1, 2], "strategy": "quantile"}, "gives the edges"),
        ([1], {"range": (1, 2), "strategy": "quantile"}, "range is for"),
    ],
)
def test_bad_input(x, options, phrase):
    with pytest.raises(ValueError, match=phrase):
        histogram(x, **options)
