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


def as_dense(values, table):
    starts, classes, counts = map(to_host, table)
    owners = np.repeat(np.arange(len(values)), np.diff(starts))
    assert (np.diff(owners * 4 + classes) > 0).all()
    dense = np.zeros((len(values), 4), int)
    dense[owners, classes] = counts
    return to_host(values), dense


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
def test_the_best_cut_of_an_interval(backend, rng, impurity, n_classes):
    x = rng.permutation(np.arange(900) // 3).astype(float)
    y = (x / 100 + rng.integers(0, n_classes // 2 + 1, len(x))).astype(np.int32) % n_classes
    criterion = getattr(scores, impurity)(backend.xp, len(x), n_classes)

    def use(_, table):
        totals = tally.class_totals(table, 17, 251, n_classes)
        return totals, tally.class_split(table, 17, 251, criterion)

    [(totals, split)] = tallied(backend, x[:, None], y, use)
    inside, measure = (x >= 17) & (x < 251), getattr(reference, impurity)
    x, y = x[inside], y[inside]
    assert_array_equal(totals, np.bincount(y, minlength=n_classes))
    assert [split.place - 0.5] == reference.tree_cuts(x, y, measure, 2)
    sides = y[x < split.place], y[x >= split.place]
    assert_allclose(split.gain, len(y) * measure(y) - sum(len(s) * measure(s) for s in sides))
