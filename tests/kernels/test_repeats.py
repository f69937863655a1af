import numpy as np
import pytest

from cuprep_kernels.repeats import EqualPairs, Keys, as_words, cpu, repeated_rows
from cuprep_kernels.runtime.dispatch import form_module
from cuprep_kernels.runtime.transfer import to_backend, to_host


def found(backend, *blocks):
    later, earlier = repeated_rows(Keys([to_backend(b, backend.name) for b in blocks]))
    previous = np.full(len(blocks[0]), -1)
    previous[to_host(later)] = to_host(earlier)
    return previous.tolist()


def naive(X):
    last, previous = {}, []
    for i, row in enumerate(map(tuple, X.tolist())):
        previous.append(last.get(row, -1))
        last[row] = i
    return previous


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "f2", "f4", "u4", "f8", "i8"])
@pytest.mark.parametrize("order", "CF")
def test_each_row_finds_its_last_equal(backend, rng, dtype, order):
    X = np.array(rng.integers(0, 9, (4200, 4)), dtype, order=order)
    assert found(backend, X) == naive(X)


@pytest.mark.parametrize("dtype", ["i1", "f4", "f8"])
@pytest.mark.parametrize("width", [3, 8, 37])
def test_every_cell_of_a_wide_row_counts(backend, dtype, width):
    X = np.tile(np.eye(width + 1, width, dtype=dtype), (2, 1))
    assert found(backend, X) == naive(X)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_zeros_and_nans_are_equal_and_infinities_are_not(backend, dtype):
    x = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, np.nan], dtype)
    x.view(f"u{x.itemsize}")[-1] += 1
    assert found(backend, x[:, None]) == [-1, 0, -1, 2, -1, -1, 3]


@pytest.mark.parametrize("later", [[2, 3, 4], [2, 4]])
@pytest.mark.parametrize("width", [1, 2, 37])
def test_one_different_cell_is_found(backend, later, width):
    kernels = form_module("repeats", "plain" if backend.is_plain else backend.name)
    pairs = EqualPairs(*(to_backend(np.int32(x), backend.name) for x in (later, [0] * len(later))))
    for last, differs in ((-0.0, False), (1e-40, True)):
        X = np.zeros((5, width), "f4")
        X[-1, -1] = last
        assert kernels.any_differ(as_words(to_backend(X, backend.name)), pairs) == differs


def test_many_tasks_and_buckets(backend, rng, monkeypatch):
    monkeypatch.setattr(cpu, "_TASK_ROWS", 100)
    monkeypatch.setattr(cpu, "_BUCKET_ROWS", 30)
    X = rng.integers(0, 30, (1234, 2))
    assert found(backend, X) == naive(X)


def test_a_shared_hash_is_not_taken_for_equality(backend, rng, monkeypatch):
    kernels = form_module("repeats", "plain" if backend.is_plain else backend.name)
    honest, masks = kernels.hash_rows, iter([3, 2**64 - 1])
    monkeypatch.setattr(kernels, "hash_rows", lambda *a: honest(*a) & np.uint64(next(masks)))
    X = rng.integers(0, 9, (200, 2))
    assert found(backend, X[:, :1], X[:, 1:].astype("f4")) == naive(X)
    assert next(masks, None) is None
