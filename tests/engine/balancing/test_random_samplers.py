from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare
from sklearn.utils.estimator_checks import check_estimator

from cuprep import RandomOverSampler, RandomUnderSampler, config_context
from tests.engine.containers import LIBRARIES, cells, col, frame, series

BOTH = pytest.mark.parametrize("kind", [RandomOverSampler, RandomUnderSampler])


@BOTH
@given(st.lists(st.integers(1, 9), min_size=2, max_size=20))
def test_classes_end_equal_and_rows_keep_their_labels(kind, sizes):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    sampler = kind(random_state=0)
    X, labels = sampler.fit_resample(col(range(len(y)), int), y)
    rows, grows = sampler.sample_indices_, kind is RandomOverSampler
    assert_array_equal(X[:, 0], rows)
    assert_array_equal(labels, y[rows])
    assert np.bincount(labels).tolist() == [(max if grows else min)(sizes)] * len(sizes)
    assert len(set(rows)) == min(len(rows), len(y))


@pytest.mark.parametrize(
    "sampler",
    [RandomOverSampler(), RandomOverSampler(shrinkage=1), RandomUnderSampler(replacement=True)],
    ids=repr,
)
def test_back_ends_draw_the_same_rows(backend, rng, sampler):
    X, y = rng.normal(size=(200, 2)), rng.integers(12, size=200)
    found = sampler.set_params(random_state=3).fit_resample(X, y)[0]
    with config_context(backend="cpu"):
        assert_allclose(found, sampler.fit_resample(X, y)[0])


@BOTH
@pytest.mark.parametrize("library", LIBRARIES)
def test_any_cells_are_copied_as_they_are(backend, kind, library):
    columns = {
        "text": ["a", None, "c", "d", "e"],
        "id": [2**60 + i for i in range(5)],
        "day": np.arange(5).astype("M8[us]"),
        "size": [1.0, np.nan, np.inf, 4.0, None],
    }
    X, sampler = frame(library, columns), kind(random_state=0)
    found, y = sampler.fit_resample(X, series(library, list("xxyyy")))
    assert len(set(Counter(cells(y)).values())) == 1
    for name in columns:
        expected = [repr(cells(X[name])[row]) for row in sampler.sample_indices_]
        assert list(map(repr, cells(found[name]))) == expected


def test_the_index_is_kept_unless_rows_are_added():
    X = pd.DataFrame({"a": [1, 2, 3]}, index=[7, 8, 9])
    y = pd.Series([1, 0, 0], index=X.index)
    for part in RandomOverSampler().fit_resample(X, y):
        assert part.index.tolist() == [0, 1, 2, 3]
    for part in RandomUnderSampler().fit_resample(X, y):
        assert part.index[-1] == 7


def test_every_row_has_the_same_chance():
    X, y = col(range(12), int), [0] * 9 + [1] * 3
    drawn = [RandomUnderSampler(random_state=s).fit_resample(X, y)[0][:3, 0] for s in range(300)]
    assert chisquare(np.bincount(np.concatenate(drawn))).pvalue > 0.001


def test_shrinkage_scales_silvermans_bandwidth(backend, rng):
    X, y = rng.normal(size=(60, 2)) * [1, 50], np.arange(60) % 3
    sampler = RandomOverSampler(
        sampling_strategy={0: 2020, 1: 30}, shrinkage={0: 2, 1: 0}, random_state=0
    )
    noise = sampler.fit_resample(X, y)[0] - X[sampler.sample_indices_]
    assert_allclose(noise[60:2060].std(axis=0), 2 * 60 ** (-1 / 6) * X[::3].std(axis=0), rtol=0.06)
    assert not noise[:60].any()
    assert not noise[2060:].any()


def test_noise_does_not_wrap_integers_around(backend):
    X, y = col([0, 4] + [9] * 300, "u1"), [1, 1] + [0] * 300
    found, _ = RandomOverSampler(shrinkage=3, random_state=0).fit_resample(X, y)
    assert found.dtype == np.uint8
    assert found.max() < 30


@pytest.mark.parametrize(
    ("sampler", "y", "message"),
    [
        (RandomUnderSampler(), [1, 1, 1], "only one class"),
        (RandomUnderSampler(), [0.5, 1, 2], "continuous"),
        (RandomUnderSampler(sampling_strategy="minority"), [0, 0, 1], "must be"),
        (RandomUnderSampler(sampling_strategy=0.1), [0, 0, 1], "10 rows of class 0"),
        (RandomUnderSampler(sampling_strategy={0: -1}), [0, 0, 1], "from 0"),
        (RandomOverSampler(shrinkage={0: 1}), [0, 0, 1], "no factor for class 1"),
        (RandomOverSampler(shrinkage={1: -1}), [0, 0, 1], "at least 0"),
    ],
)
def test_refusals(sampler, y, message):
    with pytest.raises(ValueError, match=message):
        sampler.fit_resample(col([1, 2, 3]), y)
    assert not hasattr(sampler, "sampling_strategy_")


@BOTH
def test_check_estimator(kind):
    results = check_estimator(kind(), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
