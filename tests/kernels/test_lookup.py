import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuprep_kernels.lookup import lookup


@pytest.mark.parametrize(("size", "code", "dtype"), [(255, "u1", "f8"), (900, "i4", "i1")])
def test_each_column_has_its_own_table(backend, rng, monkeypatch, size, code, dtype):
    monkeypatch.setattr("cuprep_kernels.runtime.pool._TASK_CELLS", 700)
    tables = [rng.integers(-99, 99, n + 1).astype(dtype) for n in (0, size, 3)]
    codes = np.array([rng.integers(0, len(table), 1001) for table in tables], code)
    expected = np.array([table[row] for table, row in zip(tables, codes, strict=True)])
    assert_array_equal(backend.get(lookup(backend.put(codes), tables)), expected, strict=True)
