"""`(x - centre) * scale + offset`, column by column. NaN passes through."""

from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cuprep_kernels.affine.split import split_line
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.chunks import map_cells
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.dispatch import op
from cuprep_kernels.runtime.forms import takes_kernels
from cuprep_kernels.runtime.matrix import Matrix


class Ends(NamedTuple):
    """Results in `[low_start, low_stop]` become exactly `low`, and likewise for `high`.

    Narrow stretches undo rounding at the ends of a range, and wide ones clip.
    """

    low: float
    low_start: float
    low_stop: float
    high: float
    high_start: float
    high_stop: float

    def matter_in(self, dtype: np.dtype) -> bool:
        """Return whether any stretch holds more than one number of this type."""
        with np.errstate(over="ignore"):
            stretches = np.array(self).astype(dtype).tolist()
        return len(set(stretches[:3])) > 1 or len(set(stretches[3:])) > 1


@shared
def snapped(y: float, ends: Ends | None) -> float:
    if ends is None:  # settled as the kernel is compiled
        return y
    result = ends.high if (ends.high_start <= y) & (y <= ends.high_stop) else y
    return ends.low if (ends.low_start <= y) & (y <= ends.low_stop) else result


@shared
def or_fill(x: float, fill: float, has_fill: bool) -> float:
    return fill if has_fill & (x != x) else x


@shared
def mapped(x: float, centre: float, scale: float, offset: float, divides: bool | None) -> float:
    if divides is None:  # settled as the kernel is compiled
        return (x - centre) * scale + offset
    return (x - centre) / scale + offset


def _rows(X: Matrix, centre: ArrayLike, scale: ArrayLike, offset: ArrayLike) -> np.ndarray:
    rows = np.empty((3, X.n_columns))
    rows[0], rows[1], rows[2] = centre, scale, offset
    return rows


def coefficients(
    X: Matrix, centre: ArrayLike, scale: ArrayLike = 1.0, offset: ArrayLike = 0.0
) -> Array:
    """Return the centre, scale and offset as the rows of one array on X's back end.

    They are float64: a centre rounded to float32 can be off by much of the column's spread.
    """
    return X.xp.asarray(_rows(X, centre, scale, offset))


def folded(
    X: Matrix, centre: ArrayLike, scale: ArrayLike = 1.0, offset: ArrayLike = 0.0
) -> tuple[Matrix, np.ndarray]:
    """Return the matrix for kernels to read, and host `coefficients` that also do any map of X's.

    A fourth row then has the value for a missing cell.
    """
    base, earlier = X.unmapped()
    if earlier is None:
        return X, _rows(X, centre, scale, offset)
    both = earlier.then(*(np.asarray(part, np.float64) for part in (centre, scale, offset)))
    return base, np.array(both)


def line_for(X: Matrix, line: np.ndarray, dtype: np.dtype) -> Array:
    """Return host coefficients on X's back end, in the form that best maps X to this type."""
    split = _split_for(X, line, dtype)
    return X.xp.asarray(line if split is None else split)


def _split_for(X: Matrix, line: np.ndarray, dtype: np.dtype) -> np.ndarray | None:
    is_single = X.dtype == dtype == np.float32
    return split_line(line) if is_single and X.backend == "cuda" and takes_kernels("cuda") else None


def narrowed(line: Array, dtype: np.dtype) -> Array:
    """Return the coefficients in a tile's own type.

    The offset makes up for the centre's rounding.
    """
    if dtype == line.dtype:
        return line
    narrow = line.astype(dtype)
    narrow[2] = line[2] + (narrow[0] - line[0]) * line[1]
    return narrow


@op
def affine(
    kernels: ModuleType,
    X: Matrix,
    centre: ArrayLike,
    scale: ArrayLike = 1.0,
    offset: ArrayLike = 0.0,
    ends: Ends | None = None,
) -> Array:
    """Return `(X - centre) * scale + offset`. Raises `NotFiniteError` if any result is infinite."""
    X, rows = folded(X, centre, scale, offset)
    line = line_for(X, rows, X.dtype)
    ends = ends if ends and ends.matter_in(X.dtype) else None
    return map_cells(
        lambda chunk, columns, out: kernels.fill(chunk, line[:, columns], out, ends), X
    )


@op
def divide(kernels: ModuleType, X: Matrix, centre: ArrayLike, divisor: ArrayLike) -> Array:
    """Return `(X - centre) / divisor`, which is slower than `affine` and rounds only once."""
    if X.backend == "cuda":  # split coefficients have the digits to multiply instead
        with np.errstate(divide="ignore", over="ignore"):
            inverse = _rows(X, centre, 1 / np.asarray(divisor, np.float64), 0.0)
        if _split_for(X, inverse, X.dtype) is not None:
            return affine(X, *inverse)
    line = coefficients(X, centre, divisor)
    return map_cells(lambda chunk, columns, out: kernels.divide(chunk, line[:, columns], out), X)


@op
def tile(kernels: ModuleType, chunk: Matrix, line: Array, dtype: np.dtype) -> Array:
    """Return one chunk mapped by `coefficients` or `line_for`, unchecked, for a product."""
    out = chunk.xp.empty(chunk.shape, dtype, chunk.order)
    kernels.fill(chunk, line, out, None)
    return out
