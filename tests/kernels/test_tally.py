import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuprep_kernels import tally
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.tally import scores
from tests.kernels.inputs import each_float, each_layout, matrix
from tests.reference import cuts as reference


def tallied(backend, X, classes, use, layout="rows"):
    with matrix(backend, X, layout) as numbers:
        return tally.tally_classes(numbers, range(X.shape[1]), backend.put(classes), use)


def as_dense(values, table, columns):
    found = []
    for start, stop in columns.tolist():
        starts, classes, counts = tally.on_host(table, start, stop)
        owners = np.repeat(np.arange(stop - start), np.diff(starts))
        assert (np.diff(owners * 4 + classes) > 0).all()
        dense = np.zeros((stop - start, 4), int)
        dense[owners, classes] = counts
        found.append((to_host(values[start:stop]), dense))
    return found


@each_layout
@each_float
def test_class_counts(backend, rng, layout, dtype):
    X = rng.normal(size=(5000, 4))
    X[:, 1] = X[:, 1].round()  # with zeros of both signs
    X[:, 2] = 1 + rng.integers(0, 300, len(X)) * np.finfo(dtype).eps
    X[rng.random(X.shape) < [0.1, 0.1, 0, 1]] = -np.nan
    X, classes = X.astype(dtype), rng.integers(0, 4, len(X)).astype(np.uint8)
    found = tallied(backend, X, classes, as_dense, layout)
    for x, (values, counts) in zip(X.T, found, strict=True):
        assert_array_equal(values, np.unique(x[x == x]))
        expected = np.zeros_like(counts)
        np.add.at(expected, (np.searchsorted(values, x[x == x]), classes[x == x]), 1)
        assert_array_equal(counts, expected)


@pytest.mark.parametrize("impurity", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [2, 50])
def test_the_best_cut_of_each_interval(backend, rng, impurity, n_classes):
    x = rng.permutation(np.arange(900) // 3).astype(float)
    y = (x / 100 + rng.integers(0, n_classes // 2 + 1, len(x))).astype(np.int32) % n_classes
    criterion, measure = (getattr(each, impurity) for each in (scores, reference))
    intervals = np.array([[17, 251], [0, 130], [280, 300]])

    def use(_, table, columns):
        splits = tally.class_splits(table, intervals, criterion(backend.xp, 900, n_classes), True)
        return list(zip(tally.class_totals(table, intervals, n_classes), *splits, strict=True))

    found = tallied(backend, x[:, None], y, use)
    for (start, stop), (totals, gain, place, counts) in zip(intervals, found, strict=True):
        inside = (x >= start) & (x < stop)
        assert_array_equal(totals, np.bincount(y[inside], minlength=n_classes))
        assert [place - 0.5] == reference.tree_cuts(x[inside], y[inside], measure, 2)
        sides = y[inside & (x < place)], y[inside & (x >= place)]
        assert_array_equal(counts, [np.bincount(side, minlength=n_classes) for side in sides])
        left = sum(len(side) * measure(side) for side in sides)
        assert_allclose(gain, inside.sum() * measure(y[inside]) - left)
