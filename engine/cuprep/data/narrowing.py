"""The narrowest type that holds an array, and what the adapters share to narrow a frame."""

import operator
from collections.abc import Callable, Sequence, Sized
from typing import TypeVar

import numpy as np

from cuprep.data import cells
from cuprep_kernels import narrowing as bits
from cuprep_kernels.runtime.arrays import Array, is_on_gpu, spans
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.memory import working_bytes
from cuprep_kernels.runtime.placement import placed
from cuprep_kernels.runtime.pool import fold, for_each
from cuprep_kernels.runtime.settings import setting

Series = TypeVar("Series", bound=Sized)

_HEAD = 256  # rows
_FEW_ROWS = 2**14  # the work on shorter columns mostly holds the GIL
_BYTES_A_ROW = 24  # a few copies of a column
_GROWTH = 128
_TASK_CELLS = 2**19  # fewer pass before another thread has woken
_INTEGERS = [np.dtype(f"{sign}{width}") for width in (1, 2, 4) for sign in "iu"]
_RANGES = [(dtype, np.iinfo(dtype).min, np.iinfo(dtype).max) for dtype in _INTEGERS]
_HALF, _SINGLE = np.dtype("f2"), np.dtype("f4")
_FOR_FLOATS: dict[np.dtype, int] = {_HALF: bits.FAR_16, _SINGLE: bits.FAR_32}  # what rules each out
_HALF_ROUNDING = 2**-11  # the relative error of one step of arithmetic in float16


def narrow_each(
    step: Callable[[Series, float], Series], columns: Sequence[Series], tolerance: float
) -> list[Series]:
    """Return `step` of each column. Long ones get a thread each, as far as memory allows."""
    n_rows = len(columns[0])
    if n_rows <= _FEW_ROWS or setting("backend") == "cuda":
        return [step(column, tolerance) for column in columns]
    at_once = max(1, working_bytes("cpu") // (n_rows * _BYTES_A_ROW))
    return fold(lambda column: [step(column, tolerance)], operator.iadd, columns, at_once)


def narrow_array(data: Array, tolerance: float) -> Array:
    """Return a copy in the narrowest type that holds all its columns."""
    if isinstance(data, np.ma.MaskedArray):
        if data.dtype.kind not in "fiu":
            return data.copy()
        return np.ma.MaskedArray(narrow_array(data.filled(0), tolerance), data.mask.copy())
    if data.dtype.kind in "US":
        return data.astype(f"{data.dtype.kind}{max(1, np.strings.str_len(data).max())}")
    if data.dtype.kind == "O":
        values = exact_numbers(data.ravel())
        if values is None or (np.ma.is_masked(values) and values.dtype.kind != "f"):
            return data.copy()
        data = np.ma.filled(values, np.nan).reshape(data.shape)
    return converted(data, narrowest(data, tolerance))


def exact_numbers(objects: np.ndarray) -> np.ndarray | None:
    """Return objects as numbers, masked where missing, if that changes none of them."""
    types = set(map(type, objects[~cells.missing_mask(objects)]))
    is_integer = all(kind is int or issubclass(kind, np.integer) for kind in types)
    is_plain = is_integer or types <= {float, np.float32, np.float64} or types <= {bool, np.bool_}
    if not types or not is_plain or np.timedelta64 in types:
        return None
    try:
        values = cells.numbers_from_cells(objects, "a column")
    except ValueError:  # an integer beyond float64
        return None
    return None if is_integer and values.dtype.kind == "f" else values


def label_ranks(order: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return each label's place once sorted, and a last entry that leaves the code -1 as it is."""
    ranks = np.full(len(order) + 1, -1, dtype)
    ranks[order] = np.arange(len(order))
    return ranks


def narrowest(values: Array, tolerance: float, *, has_half: bool = True) -> np.dtype:
    """One type for a column or a 2-D array: its own, unless a narrower one will do.

    Floats stay floats, since integers would wrap in arithmetic. float16, whose sums soon stall or
    overflow, needs a tolerance that admits its rounding, even where it holds every cell exactly.
    """
    own = values.dtype
    if own.kind not in "fiu" or own.itemsize == 1:
        return own
    if own.kind == "f":
        block = values[:, None] if values.ndim == 1 else values
        fitting = _for_floats(block, tolerance, has_half and tolerance >= _HALF_ROUNDING)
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


def _for_floats(block: Array, tolerance: float, has_half: bool) -> list[np.dtype]:
    if block.dtype.itemsize > 8:
        with np.errstate(over="ignore"):
            doubles = block.astype(np.float64)
        is_same = np.array_equal(doubles, block, equal_nan=True)
        return [*_for_floats(doubles, tolerance, has_half), doubles.dtype] if is_same else []

    width = block.dtype.itemsize
    left = {x: faults for x, faults in _FOR_FLOATS.items() if x.itemsize < width}
    if not has_half:
        left.pop(_HALF, None)
    found, start = np.zeros(block.shape[1], np.int64), 0
    while left and start < len(block):  # in growing stretches, as most types fail early
        stop = max(_GROWTH * start, _HEAD)
        stop = len(block) if len(block) <= 16 * stop else stop
        wanted = bits.SINGLE if list(left) == [_SINGLE] else bits.ALL
        with placed(Matrix.of(block[start:stop])) as X:
            found |= bits.column_traits(X, tolerance, wanted)
        left, start = _without(left, int(np.bitwise_or.reduce(found))), stop
    whole = np.bitwise_or.reduce(found[found & bits.FRACTION == 0])  # these may be identifiers
    rounded = bits.FAR_16 * bool(whole & bits.ROUNDED_16)
    return list(_without(left, rounded | bits.FAR_32 * bool(whole & bits.ROUNDED_32)))


def _without(types: dict[np.dtype, int], traits: int) -> dict[np.dtype, int]:
    return {dtype: faults for dtype, faults in types.items() if not faults & traits}
