import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuprep_kernels.indicators import indicators, sparse_to_backend


def case(rng, sizes, n_rows, least):
    codes = np.array([rng.integers(min(least, size), size + 1, n_rows) for size in sizes])
    blocks = [row[:, None] == np.arange(1, n + 1) for row, n in zip(codes, sizes, strict=True)]
    return codes.astype("u1" if max(sizes) < 256 else "i4"), np.hstack(blocks)


@pytest.mark.parametrize("least", [0, 1])
@pytest.mark.parametrize("sizes", [[1], [3, 0, 255, 2], [300, 4], [0, 0]], ids=str)
def test_each_code_sets_its_column(backend, rng, monkeypatch, sizes, least):
    monkeypatch.setattr("cuprep_kernels.indicators.cpu._TASK_CELLS", 500)
    codes, expected = case(rng, sizes, 1301, least)
    for order in "CF":
        dense = backend.get(indicators(backend.put(codes), sizes, "f4", False, order=order))
        assert dense.dtype == np.float32
        assert dense.flags[order]
        assert_array_equal(dense, expected)
    matrix = sparse_to_backend(indicators(backend.put(codes), sizes, "f8", True), "cpu")
    matrix.check_format(full_check=True)
    assert matrix.nnz == expected.sum()
    assert_array_equal(matrix.toarray(), expected)


@pytest.mark.parametrize("dtype", ["?", "f2", "i8", "c16"])
def test_any_dense_type(backend, rng, dtype):
    codes, expected = case(rng, [3, 2], 20, 0)
    dense = backend.get(indicators(backend.put(codes), [3, 2], dtype, False))
    assert_array_equal(dense, expected.astype(dtype), strict=True)


def test_a_dense_result_that_cannot_fit_names_the_widest_column(backend):
    codes = backend.put(np.ones((2, 10**5), np.int32))
    with pytest.raises(MemoryError, match=r"'id' has 1,000,000,000 categories.*800 TB"):
        indicators(codes, [3, 10**9], "f8", False, ["'sex'", "'id'"].__getitem__)


def test_a_sparse_type_that_the_gpu_lacks(virtual_gpu):
    with pytest.raises(ValueError, match="cannot have dtype int32"):
        indicators(virtual_gpu.put(np.ones((1, 3), np.uint8)), [1], "i4", True)
