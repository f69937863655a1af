"""The least and greatest value that each column's cells may have, and not be outliers."""

from statistics import NormalDist

import numpy as np

from cuprep_kernels.moments import Moments
from cuprep_kernels.order import order_statistics
from cuprep_kernels.order.definitions import interpolate, neighbouring_ranks
from cuprep_kernels.runtime.matrix import Matrix

FAR_OUT = 3.0  # Tukey's outer fences, in widths of the range that they surround
_TUKEY = 1.5
_LEAST_SCORE = 3.0
_QUARTILES = np.array([[0.25], [0.75]])
_TAILS = np.array([[10], [20]])  # a tenth and a twentieth of the cells, at each end
_LEAST_TAIL = 3  # cells, so that in a small table a few outliers cannot shield each other
_ROUNDING = 10 * float(np.finfo(np.float64).eps)
_NONE = np.array([[-np.inf], [np.inf]])
_OUTWARDS = np.array([[-1.0], [1.0]])


def has_spread(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return high - low > _ROUNDING * np.maximum(high, -low)


def widened(ends: np.ndarray, widths: float) -> np.ndarray:
    """Ranges, as a row of lower and a row of upper ends, with so many widths added at each end."""
    with np.errstate(over="ignore"):
        return ends + _OUTWARDS * widths * (ends[1] - ends[0])


def around_mean(summary: Moments, is_judged: np.ndarray, threshold: float | None) -> np.ndarray:
    """By default Chauvenet's criterion: normal data would have half a cell outside, in all."""
    if threshold is None:
        n_cells = max(summary.n_values[is_judged].sum(), 1)
        threshold = max(_LEAST_SCORE, -NormalDist().inv_cdf(1 / (4 * n_cells)))
    deviation = np.sqrt(summary.squares / np.maximum(summary.n_values, 1))
    return np.where(is_judged, summary.mean + _OUTWARDS * threshold * deviation, _NONE)


def around_quartiles(
    X: Matrix, summary: Moments, is_judged: np.ndarray, threshold: float | None
) -> np.ndarray:
    """Tukey's fences. By default they also keep clear of the column's bulk, since the quartiles
    of a peaked or skewed column say little about how far its ordinary values reach."""
    last = summary.n_values.astype(np.int64) - 1
    *ranks, weight = neighbouring_ranks(summary.n_values, _QUARTILES, "linear")
    if threshold is None:
        tails = np.maximum(-(-last // _TAILS), _LEAST_TAIL)
        ranks += [np.array([tail, last - tail]) for tail in np.minimum(tails, ranks[1][0])]
    lower, upper, *ranges = np.split(
        order_statistics(X, summary, np.concatenate(ranks)), len(ranks)
    )
    quartiles = interpolate(lower, upper, weight)
    fences = widened(quartiles, threshold or _TUKEY)
    if ranges:
        clear = widened(_bulk(*ranges), 1)
        fences = np.where(_is_beyond(clear, fences), clear, fences)
    return np.where(is_judged & has_spread(*quartiles), fences, _NONE)


def _bulk(central_80: np.ndarray, central_90: np.ndarray) -> np.ndarray:
    """The wider range, except at an end that is itself far out of the narrower one."""
    return np.where(_is_beyond(central_90, widened(central_80, FAR_OUT)), central_80, central_90)


def _is_beyond(ends: np.ndarray, others: np.ndarray) -> np.ndarray:
    return _OUTWARDS * ends > _OUTWARDS * others
