import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cuprep_kernels.grouped import Grouping
from cuprep_kernels.summary import lay_out, summarise, summarise_each
from tests.reference.description import summary

COLUMNS = {
    "continuous": lambda rng, n: rng.exponential(size=n),
    "far": lambda rng, n: (12e6 + rng.integers(0, 9, n)).astype(np.float32),
    "few": lambda rng, n: rng.integers(-2, 3, n),
    "large": lambda rng, n: 2**63 - 1 - rng.integers(0, 10**4, n),
}


def check(backend, values, missing, codes):
    grouping = Grouping(backend.put(codes), int(codes.max()) + 1) if codes.any() else None
    layout = lay_out(len(values), grouping, backend.name)
    found = summarise(layout, backend.put(values), backend.put(missing))
    counts, measures, picks = (backend.get(part).T for part in found)
    for group in range(codes.max() + 1):
        expected = summary(values[(codes == group) & ~missing].tolist())
        assert (counts[group].tolist(), picks[group].tolist()) == (expected[0], expected[2])
        assert_allclose(measures[group], expected[1], rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("n_groups", [1, 3, 300])
@pytest.mark.parametrize("kind", COLUMNS)
def test_against_exact_arithmetic(backend, rng, kind, n_groups):
    n = 4200
    codes = (rng.random(n) ** 3 * n_groups).astype(np.int32)
    check(backend, COLUMNS[kind](rng, n), rng.random(n) < 0.2, codes)


@given(st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), st.booleans(), st.integers(0, 2))))
def test_any_integers(backend, rows):
    values, missing, codes = map(np.array, zip((0, False, 0), *rows, strict=True))
    check(backend, values, missing, codes)


@pytest.mark.parametrize("n_values", [1, 5, 60, 400, 10**5])
def test_each_row_is_a_group(backend, rng, n_values):
    rows = rng.integers(n_values, size=(4, 700)) / 8
    rows[rng.random(rows.shape) < np.array([[0], [0.3], [0.99], [1]])] = np.nan
    counts, measures, picks = (backend.get(x).T for x in summarise_each(backend.put(rows.copy())))
    for i, row in enumerate(rows):
        expected = summary(row[row == row].tolist())
        assert (counts[i].tolist(), picks[i].tolist()) == (expected[0], expected[2])
        assert_allclose(measures[i], expected[1], rtol=1e-11, atol=1e-12)
