"""The CPU's single pass for a few ranks, and the cases in which it gives way to the buckets."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuprep import config_context
from cuprep_kernels.moments import moments
from cuprep_kernels.order import cpu_brackets, order_statistics
from cuprep_kernels.order.cpu_brackets import by_brackets
from cuprep_kernels.runtime.matrix import Matrix
from tests.kernels.inputs import each_float
from tests.kernels.test_order import awkward_columns

N_ROWS = 70_001
STEP = 63  # between the rows that are sampled

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "frame": lambda X: tuple(column.copy() for column in X.T),
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
}


def takes_one_pass(X, shares=(0.5,), layout="rows"):
    """Checks the two ranks about each share against sorting, whichever route finds them."""
    numbers = Matrix.of(LAYOUTS[layout](X))
    summary = moments(numbers)
    places = np.array(shares)[:, None] * np.maximum(summary.n_values - 1, 0)
    ranks = np.concatenate([np.floor(places), np.ceil(places)]).astype(np.int64)
    expected = np.take_along_axis(np.sort(X, axis=0), ranks, axis=0)
    assert_array_equal(order_statistics(numbers, summary, ranks), expected)
    return by_brackets(numbers, summary, ranks) is not None


@pytest.mark.parametrize("layout", LAYOUTS)
@each_float
def test_medians_of_untied_empty_and_constant_columns(rng, layout, dtype):
    X = awkward_columns(rng, N_ROWS, dtype)[:, [0, 2, 5, 6, 7, 8, 9, 12]]
    X = np.column_stack([X, np.sort(X[:, 0])])
    assert takes_one_pass(X, layout=layout)


@each_float
def test_every_awkward_column_is_exact(rng, dtype):
    routes = {takes_one_pass(x[:, None].copy()) for x in awkward_columns(rng, N_ROWS, dtype).T}
    assert routes == {True, False}


@pytest.mark.parametrize("shares", [(0.25, 0.5, 0.75), (0, 1), (0.001, 0.5, 0.5, 0.999)], ids=str)
@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_several_brackets_over_several_chunks(rng, shares, layout):
    assert takes_one_pass(rng.normal(size=(600_001, 3)).astype(np.float32), shares, layout)


@pytest.mark.parametrize("n_columns", [1, 7, 64, 100])
def test_any_width_of_row(rng, n_columns):
    assert takes_one_pass(rng.random((N_ROWS, n_columns), np.float32))


@pytest.mark.parametrize("shift", [-9, 9])
def test_a_bracket_that_misses(rng, shift):
    X = rng.normal(size=(N_ROWS, 2))
    X[::STEP, 1] += shift
    assert not takes_one_pass(X)


def test_a_bracket_that_overflows(rng):
    X = rng.normal(size=(N_ROWS, 2))
    X[::STEP, 0] *= 1000
    assert not takes_one_pass(X)


def test_a_sample_with_no_values(rng):
    X = rng.normal(size=(N_ROWS, 2))
    X[::STEP, 0] = np.nan
    assert not takes_one_pass(X)


def test_ties_and_want_of_memory_cost_no_pass(rng, monkeypatch):
    monkeypatch.delattr(cpu_brackets, "_collected")
    assert not takes_one_pass(rng.integers(0, 3, (N_ROWS, 2)).astype(float))
    with config_context(memory_limit=200_000):
        assert not takes_one_pass(rng.normal(size=(N_ROWS, 2)))
