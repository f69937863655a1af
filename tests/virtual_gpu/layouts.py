"""CuPy makes its results in C order, where NumPy follows the order of the operands.

The exceptions here are those that the real CuPy shows in `tests/mock_driver/`.
"""

import numpy as np

# These take an `order`, or copy their operand as it lies.
AS_IN_NUMPY = """
    asarray asfortranarray astype copy full full_like nan_to_num ones ones_like reshape zeros
    zeros_like
""".split()  # noqa: SIM905
# cuSOLVER works in Fortran's order. For two functions, that shows only for some matrices.
_IS_FORTRAN = {
    "eigh": lambda matrix: True,
    "inv": lambda matrix: matrix.flags.f_contiguous,
    "qr": lambda matrix: True,
    "solve": lambda matrix: True,
    "svd": lambda matrix: matrix.shape[0] > matrix.shape[1],
}


def arranged(result, name, operands, options):
    """Return the result of a NumPy function, laid out as by CuPy's of the same name."""
    if isinstance(result, tuple):
        return tuple(arranged(part, name, operands, options) for part in result)
    if not isinstance(result, np.ndarray) or name in AS_IN_NUMPY:
        return result
    if name == "diag":
        return result.copy()
    given = (*operands, *options.values())
    if result.ndim < 2 or any(_is_view(result, value) for value in given):
        return result
    if name == "argsort":  # The sorted axis is the innermost.
        axis = options.get("axis", operands[1] if len(operands) > 1 else -1)
        return np.moveaxis(np.ascontiguousarray(np.moveaxis(result, axis, -1)), -1, axis)
    if name in _IS_FORTRAN and operands[0].ndim == 2 and _IS_FORTRAN[name](operands[0]):
        return np.asfortranarray(result)
    return np.ascontiguousarray(result)


def _is_view(result, value):
    if isinstance(value, tuple):
        return any(_is_view(result, part) for part in value)
    return isinstance(value, np.ndarray) and np.may_share_memory(result, value)
