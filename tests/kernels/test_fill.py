import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuprep import config_context
from cuprep_kernels.fill import fill, fill_by_group, missing_per_row
from cuprep_kernels.runtime.matrix import Matrix, NotFiniteError
from cuprep_kernels.runtime.placement import placed


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(1, 1), (9, 1), (2500, 5), (3, 300)])
@pytest.mark.parametrize("limit", [None, 20_000])
def test_fills_and_counts(backend, rng, order, shape, limit):
    data = np.array(rng.normal(size=shape), np.float32, order=order)
    data[rng.random(shape) < 0.3] = np.nan
    missing, groups = np.isnan(data), rng.integers(0, 3, len(data))
    values = rng.normal(size=(3, shape[1])).astype(np.float32)
    with config_context(memory_limit=limit), placed(Matrix.of(data)) as X:
        assert_array_equal(backend.get(fill(X, values[0])), np.where(missing, values[0], data))
        by_group = fill_by_group(X, values, backend.put(groups))
        assert_array_equal(backend.get(by_group), np.where(missing, values[groups], data))
        assert_array_equal(backend.get(missing_per_row(X)), missing.sum(axis=1))


def test_infinity_is_reported(backend):
    X = Matrix.of(backend.put(np.array([[1, np.inf]], np.float32)))
    with pytest.raises(NotFiniteError):
        fill(X, np.zeros(2))
    with pytest.raises(NotFiniteError):
        fill_by_group(X, np.zeros((1, 2)), backend.put(np.zeros(1, int)))
