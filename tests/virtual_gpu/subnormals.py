"""CuPy compiles its kernels with `-ftz=true`, so they read and write float32 subnormals as zero.

What only moves values keeps them, and so do Thrust's sorts, cuBLAS, cuSOLVER and Numba's kernels.
"""

import numpy as np

KEPT_BY = """
    argsort broadcast_to cholesky column_stack concatenate copy copyto diag diagonal dot eigh
    eigvalsh expand_dims fill fill_diagonal flatten flip hstack inv matmul moveaxis ones_like qr
    ravel repeat reshape solve sort squeeze stack svd swapaxes take take_along_axis tile transpose
    view vstack where zeros_like
""".split()  # noqa: SIM905
KEPT_WITHIN_A_TYPE_BY = ("asarray", "ascontiguousarray", "asfortranarray", "astype")
_NUMPY_VALUE = np.ndarray | np.generic
_LEAST_NORMAL = np.finfo(np.float32).smallest_normal


def _is_float32(value):
    return isinstance(value, _NUMPY_VALUE) and value.dtype.char == "f"


def _find(value):
    """Return where an array or scalar has float32 subnormals, or None if it has none."""
    if not _is_float32(value):
        return None
    found = (np.abs(value) < _LEAST_NORMAL) & (value != 0)
    return found if found.any() else None


def flushed(value):
    """Return the value itself, or a copy with zeros of the same sign for its subnormals."""
    if (found := _find(value)) is None:
        return value
    copy = np.array(value)
    copy[found] *= 0
    return copy if isinstance(value, np.ndarray) else copy[()]


def call(function, arguments, options):
    """Call a NumPy function as CuPy's kernel of the same name would compute it."""
    name = function.__name__
    if name in KEPT_BY:
        return function(*arguments, **options)
    if name in KEPT_WITHIN_A_TYPE_BY:
        result = function(*arguments, **options)
        if result.dtype == arguments[0].dtype:
            return result
        if _find(arguments[0]) is None:
            return flushed(result)
    if any(map(_is_float32, arguments)):
        typed = (each for each in arguments if isinstance(each, _NUMPY_VALUE))
        if isinstance(function, np.ufunc) and all(map(_is_float32, typed)):
            # A Python number takes the type of the array beside it.
            arguments = [np.float32(each) if type(each) is float else each for each in arguments]
        arguments = map(flushed, arguments)
    result = function(*arguments, **options)
    if not isinstance(result, np.ndarray):
        return flushed(result)
    if (found := _find(result)) is not None:
        result[found] *= 0  # in place, as it may be the caller's `out`
    return result
