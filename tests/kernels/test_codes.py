"""factorize and contingency."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuprep_kernels.contingency import contingency
from cuprep_kernels.factorize import code_columns, group_rows


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("shape", [(1, 1), (3000, 2), (500, 9)], ids=str)
def test_groups_come_in_order_of_first_appearance(backend, rng, shape, dtype):
    X = rng.integers(-1, 2, shape).astype(dtype)
    seen = {}
    firsts = [seen.setdefault(tuple(row), i) for i, row in enumerate(X.tolist())]
    groups = group_rows(backend.put(X))
    assert_array_equal(backend.get(groups.firsts), list(seen.values()))
    assert_array_equal(backend.get(groups.firsts[groups.codes]), firsts)


@pytest.mark.parametrize(
    ("values", "codes"),
    [([0.0, -0.0, np.nan, -np.nan], [0, 0, 1, 1]), ([2**53, 2**53 + 1, 2**53], [0, 1, 0])],
)
def test_what_counts_as_equal(backend, values, codes):
    assert backend.get(group_rows(backend.put(np.array(values)[:, None])).codes).tolist() == codes


COLUMNS = {
    "small": lambda rng: rng.integers(-5, 5, (900, 3)),
    "window's edge": lambda rng: np.arange(900)[:, None] % [126, 127, 128, 256] * [1, -1, 1, 1],
    "bytes": lambda rng: rng.integers(0, 256, (900, 2)).astype(np.uint8),
    "booleans": lambda rng: rng.random((900, 2)) < 0.5,
    "huge": lambda rng: rng.integers(0, 3, (900, 2)) + np.array([2**62, -(2**63)]),
    "unsigned": lambda rng: np.uint64(2**64 - 1) - rng.integers(0, 3, (900, 1)).astype(np.uint64),
    "floats": lambda rng: rng.choice([np.nan, -0.0, 0.0, 1, 7], (900, 3)) * [1, 0.5, 1e30],
    "late and between": lambda rng: np.r_[rng.choice([0, 2], 9000), 1, 5, 4][:, None],
    "sorted columns": lambda rng: np.asfortranarray(np.arange(9000)[:, None] // [70, 71, 900]),
    "few, some, many": lambda rng: rng.integers(0, [9, 2000, 10**7], (70_000, 3)) * 1000,
    "far ends": lambda rng: np.array([[0, 2**52, 5], [-(2**63), 2**52 + 1, 2**63 - 1]]),
    "almost whole": lambda rng: np.array([[100, 0], [1e-30, -1e-300], [0, np.inf]]),
    "all missing": lambda rng: np.full((900, 1), np.nan, np.float32),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_codes_follow_sorted_labels(backend, rng, kind):
    X = COLUMNS[kind](rng)
    codes, labels = code_columns(backend.put(X))
    for column, found, names in zip(X.T, backend.get(codes), labels, strict=True):
        present = column == column
        assert names.dtype == X.dtype
        assert_array_equal(names, np.unique(column[present]))
        assert_array_equal(found, np.where(present, np.searchsorted(names, column) + 1, 0))


@pytest.mark.parametrize(
    ("size", "dtype"), [(1, "u1"), (2, "i4"), (10, "u1"), (70, "u1"), (300, "i4")]
)
def test_contingency(backend, rng, size, dtype):
    codes = rng.integers(0, size + 1, (3, 20_011)).astype(dtype)
    pairs = np.array([[0, 1], [2, 0]])
    expected = np.zeros((2, size + 1, size + 2), np.int64)
    for table, (i, j) in zip(expected, pairs, strict=True):
        np.add.at(table, (codes[i], codes[j]), 1)
    found = contingency(backend.put(codes), pairs, (size, size + 1))
    assert_array_equal(backend.get(found), expected[:, 1:, 1:])
