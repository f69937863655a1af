"""The narrowest type that holds an array of numbers."""

import numpy as np

from cuprep_kernels import narrowing as bits
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, spans
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.placement import placed
from cuprep_kernels.runtime.pool import fold, for_each

_HEAD = 256  # rows
_GROWTH = 128
_TASK_CELLS = 2**19  # fewer pass before another thread has woken
_INTEGERS = [np.dtype(f"{sign}{width}") for width in (1, 2, 4) for sign in "iu"]
_RANGES = [(dtype, np.iinfo(dtype).min, np.iinfo(dtype).max) for dtype in _INTEGERS]
_HALF, _SINGLE = np.dtype("f2"), np.dtype("f4")
_FOR_FLOATS: dict[np.dtype, int] = {_HALF: bits.FAR_16, _SINGLE: bits.FAR_32}  # what rules each out
_HALF_ROUNDING = 2**-11  # the relative error of one step of arithmetic in float16


def narrowest(values: Array, tolerance: float, *, has_half: bool = True) -> np.dtype:
    """One type for a column or a 2-D array: its own, unless a narrower one will do.

    Floats stay floats, since integers would wrap in arithmetic. float16, whose sums soon stall or
    overflow, needs a tolerance that admits its rounding, even where it holds every cell exactly.
    """
    own = values.dtype
    if own.kind not in "fiu" or own.itemsize == 1:
        return own
    if own.kind == "f":
        cells = values[:, None] if values.ndim == 1 else values
        fitting = _for_floats(cells, tolerance, has_half and tolerance >= _HALF_ROUNDING)
    else:
        low, high = _ends(values)
        fitting = [dtype for dtype, least, most in _RANGES if least <= low and high <= most]
    return fitting[0] if fitting and fitting[0].itemsize < own.itemsize else own


def code_type(n_labels: int) -> np.dtype:
    """The narrowest signed type for the codes of so many labels."""
    return np.min_scalar_type(-max(n_labels, 1))


def converted(values: Array, dtype: np.dtype) -> Array:
    """A copy in the same layout, on the same device."""
    if is_on_gpu(values) or values.size <= _TASK_CELLS:
        return values.astype(dtype)
    out = np.empty_like(values, dtype)
    for_each(lambda rows: np.copyto(out[rows], values[rows], "unsafe"), _pieces(values))
    return out


def _pieces(values: Array) -> list[slice]:
    n_rows = len(values)
    step = n_rows if is_on_gpu(values) else max(_TASK_CELLS * n_rows // values.size, _HEAD)
    return spans(n_rows, step)


def _ends(values: Array) -> tuple[int, int]:
    return fold(
        lambda rows: (int(values[rows].min()), int(values[rows].max())),
        lambda a, b: (min(a[0], b[0]), max(a[1], b[1])),
        _pieces(values),
    )


def _for_floats(cells: Array, tolerance: float, has_half: bool) -> list[np.dtype]:
    if cells.dtype.itemsize > 8:
        with np.errstate(over="ignore"):
            doubles = cells.astype(np.float64)
        is_same = np.array_equal(doubles, cells, equal_nan=True)
        return [*_for_floats(doubles, tolerance, has_half), doubles.dtype] if is_same else []

    width = cells.dtype.itemsize
    left = {x: faults for x, faults in _FOR_FLOATS.items() if x.itemsize < width}
    if not has_half:
        left.pop(_HALF, None)
    found, start = np.zeros(cells.shape[1], np.int64), 0
    while left and start < len(cells):  # in growing stretches, as most types fail early
        stop = max(_GROWTH * start, _HEAD)
        stop = len(cells) if len(cells) <= 16 * stop else stop
        wanted = bits.SINGLE if list(left) == [_SINGLE] else bits.ALL
        with placed(Matrix.of(cells[start:stop])) as X:
            found |= bits.column_traits(X, tolerance, wanted)
        left, start = _without(left, int(np.bitwise_or.reduce(found))), stop
    whole = np.bitwise_or.reduce(found[found & bits.FRACTION == 0])  # these may be identifiers
    rounded = bits.FAR_16 * bool(whole & bits.ROUNDED_16)
    return list(_without(left, rounded | bits.FAR_32 * bool(whole & bits.ROUNDED_32)))


def _without(types: dict[np.dtype, int], traits: int) -> dict[np.dtype, int]:
    return {dtype: faults for dtype, faults in types.items() if not faults & traits}
