"""How the kernels rule out most centres.

A float32 filter scores centre c for row x as |c|²/2 - x·c, both taken about the centres' median.
With g = (columns + 8) / 2**24, a score is within g (|x|²/2 + |c|²) of the truth, and each is
lowered by the second term. So no centre is as near as the best scorer b unless its score is within
g (|x|² + 2 |b|²) of b's. Where one is, `squared_distance` decides, with the same bits on both
back ends. The bound holds about any other point too, and for a sum in any order, as in cuBLAS.
"""

from typing import NamedTuple

import numpy as np

from cuprep_kernels.assign import as_columns
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.compiler import shared
from cuprep_kernels.runtime.intrinsics import fused_multiply_add

_WIDEST = 2**18  # columns; the error bound is of the first order
_MOST_CENTRES = 2**24  # that float32 can number
_UNDERFLOW = 2.0**-100


class Filter(NamedTuple):
    """The float32 scores that rule out most centres.

    Rows enter as `(x - middle) * scale`, and the padding is centres that never win.
    """

    middle: Array  # in the table's type
    scale: np.floating
    weights: Array  # float32, a column for each centre
    biases: Array
    margins: Array  # float64: what each centre adds to `score_limit`
    slack: float  # and what a unit of the row's squared length adds


@shared
def score_limit(sieve: Filter, label: int, score: float, squared_length: float) -> float:
    """Return the most that a centre as near as the best scorer can score.

    It may be NaN or infinite.
    """
    return score + sieve.margins[label] + sieve.slack * squared_length


@shared
def squared_distance(row: Array, centre: Array) -> float:
    total = 0.0
    for j in range(len(row)):
        gap = np.float64(row[j]) - centre[j]
        total = fused_multiply_add(gap, gap, total)
    return total


def filter_for(
    centres: np.ndarray, dtype: np.dtype, multiple: int, is_centred: bool = True
) -> Filter:
    """Return the filter for a table of this type, with its centres padded to a multiple."""
    k, width = centres.shape
    middle = (np.sort(centres, axis=0)[k // 2] if is_centred else np.zeros(width)).astype(dtype)
    moved = centres - middle
    reach, most = np.abs(moved).max(), 100 if dtype == np.float32 else 400
    scale = 2.0 ** -min(max(int(np.frexp(reach)[1]), -most), most)
    moved *= scale
    is_sound = width <= _WIDEST and k <= _MOST_CENTRES and reach * scale <= 1
    error = (width + 8) * 2.0**-24 if is_sound else np.inf
    weights, norms = as_columns(-moved, multiple, np.float32), np.square(moved).sum(axis=1)
    biases = np.full(weights.shape[1], np.inf, np.float32)
    biases[:k] = norms * (0.5 - error)
    slack = 1.25 * error  # to spare, for the rounding of |x|² itself
    return Filter(middle, dtype.type(scale), weights, biases, 2 * slack * norms + _UNDERFLOW, slack)
