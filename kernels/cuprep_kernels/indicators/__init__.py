"""Coded columns as zeros and ones: a result column for each category, dense or sparse."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_matrix, issparse

from cuprep_kernels.runtime import gpu
from cuprep_kernels.runtime.arrays import Array, backend_of, is_on_gpu, namespace
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.memory import require_room

Compressed = tuple[Array, Array, Array]  # a CSR matrix's data, indices and starts of rows


@op
def indicators(
    kernels: ModuleType,
    codes: Array,
    sizes: Sequence[int] | np.ndarray,
    dtype: DTypeLike,
    sparse: bool,
    label: Callable[[int], str] = "column {}".format,
    order: Literal["C", "F"] = "C",
) -> Array | csr_matrix:
    """Return a dense array in `order`, or a CSR matrix, on the device of `codes`.

    `codes` is as in `Coded`. Its row `j` gets `sizes[j]` result columns, of which code `c` sets
    number `c - 1`, and code 0 none. `label(j)` names that row in an error.
    """
    xp, dtype, widths = namespace(codes), np.dtype(dtype), np.asarray(sizes, np.int64)
    codes, shape = xp.ascontiguousarray(codes), (codes.shape[1], int(widths.sum()))
    bases = xp.asarray(widths.cumsum() - widths - 1)  # add a code to get its result column
    if sparse:
        index = np.int32 if max(codes.size, *shape) < 2**31 else np.int64
        csr = _csr_on_gpu(dtype, index) if is_on_gpu(codes) else csr_matrix
        matrix = csr(kernels.compressed(codes, bases, dtype, index), shape=shape)
        matrix.has_canonical_format = True
        return matrix
    require_dense_room(shape[0], widths, dtype, backend_of(codes), label)
    plain = dtype if dtype.kind in "fiub" and dtype.itemsize <= 8 else np.dtype(np.uint8)
    out, bits = xp.zeros(shape[0] * shape[1], plain), np.dtype(f"u{plain.itemsize}")
    steps = (shape[1], 1) if order == "C" else (1, shape[0])
    kernels.mark(codes, bases, np.ones(1, plain).view(bits)[0], *steps, out.view(bits))
    return out.reshape(shape, order=order).astype(dtype, copy=False)


def _csr_on_gpu(dtype: np.dtype, index: type) -> type:
    """Return CuPy's CSR matrix, if it takes these types."""
    if dtype.char not in "?fdFD":
        raise ValueError(
            f"a sparse result on the GPU cannot have dtype {dtype}: use bool, float32 or float64"
        )
    if index is not np.int32:
        raise ValueError("a sparse result on the GPU holds under 2**31 entries: pass fewer rows")
    return gpu.current().sparse.csr_matrix


def require_dense_room(
    n_rows: int, sizes: np.ndarray, dtype: np.dtype, backend: str, label: Callable[[int], str]
) -> None:
    """Refuse a dense result that cannot fit, and name the column that is most to blame."""
    widest, width = int(sizes.argmax()), int(sizes.sum())
    try:
        what = f"a dense one-hot result of {n_rows:,} x {width:,}"
        require_room(what, n_rows * width * dtype.itemsize, backend)
    except MemoryError as error:
        raise MemoryError(
            f"{label(widest)} has {sizes[widest]:,} categories: {error}. "
            "Ask for a sparse result, or for fewer categories."
        ) from None


def sparse_to_backend(matrix: Any, backend: str) -> Any:
    """Return a CSR matrix as SciPy's for the CPU, or as CuPy's for the GPU."""
    if issparse(matrix):
        return matrix if backend == "cpu" else gpu.current().sparse.csr_matrix(matrix)
    return csr_matrix(matrix.get()) if backend == "cpu" else matrix
