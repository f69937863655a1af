"""The least and greatest value that each column's cells may have, and not be outliers."""

from statistics import NormalDist

import numpy as np

from cuprep.cleaning.measures import is_indicator
from cuprep_kernels.bucketize import describe_bins
from cuprep_kernels.moments import Moments, moments
from cuprep_kernels.order import order_statistics, quantiles
from cuprep_kernels.order.definitions import interpolate, neighbouring_ranks
from cuprep_kernels.runtime.matrix import Matrix
from cuprep_kernels.runtime.transfer import dense

_FAR_OUT = 3.0  # Tukey's outer fences, in widths of the range that they surround
_TUKEY = 1.5
_WILD = 10.0  # widths outside the bulk of a peaked column
_ENOUGH = 50  # cells. With fewer, the bulk is less sure, and the fences lie farther from it.
_GLANCE = 512  # rows
_STEPS = 11, 101, 1009  # primes, which are unlikely to keep time with a pattern in the rows
_LEAST_SCORE = 3.0
_QUARTILES = np.array([[0.25], [0.75]])
_TAILS = np.array([[10], [20]])  # a tenth and a twentieth of the cells, at each end
_LEAST_TAIL = 3  # cells, so that in a small table a few outliers cannot shield each other
_ROUNDING = 10 * float(np.finfo(np.float64).eps)
_NONE = np.array([[-np.inf], [np.inf]])
_OUTWARDS = np.array([[-1.0], [1.0]])


def has_spread(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return high - low > _ROUNDING * np.maximum(high, -low)


def widened(ends: np.ndarray, widths: float | np.ndarray) -> np.ndarray:
    """Return ranges (a row of lower ends and one of upper) with `widths` added at each end."""
    with np.errstate(over="ignore"):
        return ends + _OUTWARDS * widths * (ends[1] - ends[0])


def around_mean(
    X: Matrix, summary: Moments, is_judged: np.ndarray, threshold: float | None
) -> np.ndarray:
    """By default Chauvenet's criterion: normal data would have half a cell outside, in all.

    The deviation of a peaked column mostly counts its peak, so by default it has other fences.
    """
    n_cells = max(summary.n_values[is_judged].sum(), 1)
    score = threshold or max(_LEAST_SCORE, -NormalDist().inv_cdf(1 / (4 * n_cells)))
    deviation = np.sqrt(summary.squares / np.maximum(summary.n_values, 1))
    fences = np.where(is_judged, summary.mean + _OUTWARDS * score * deviation, _NONE)
    flags = _is_beyond(np.array([summary.low, summary.high]), fences).any(axis=0)
    flags &= ~is_indicator(summary)  # which is judged only on request, for its rarer value
    if threshold is not None or not flags.any() or not (flags & _may_be_peaked(X)).any():
        return fences
    quartiles = quantiles(X, summary, _QUARTILES)
    is_peaked = flags & ~has_spread(*quartiles)
    return np.where(is_peaked, _around_peak(X, summary, is_peaked, quartiles[0]), fences)


def _may_be_peaked(X: Matrix) -> np.ndarray:
    """Judge from a sample of rows, which spares most long tables the pass for their quartiles."""
    step = max((step for step in _STEPS if step * _GLANCE <= X.n_rows), default=None)
    if step is None:
        return np.ones(X.n_columns, bool)
    sample = X.holding(dense(X.rows(slice(None, None, step))))
    summary = moments(sample)
    return (2 * summary.n_values < _GLANCE) | ~has_spread(*quantiles(sample, summary, [0.4, 0.6]))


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
        clear = widened(_bulk(*ranges), _ENOUGH / summary.n_values.clip(1, _ENOUGH))
        fences = np.where(_is_beyond(clear, fences), clear, fences)
    return _unless_peaked(X, summary, is_judged, quartiles, fences)


def at_quantiles(X: Matrix, summary: Moments, is_judged: np.ndarray, share: float) -> np.ndarray:
    """Return the fences that leave this share of the cells outside at each end."""
    ends = quantiles(X, summary, [share, 1 - share])
    return _unless_peaked(X, summary, is_judged, ends, ends)


def _unless_peaked(
    X: Matrix, summary: Moments, is_judged: np.ndarray, ends: np.ndarray, fences: np.ndarray
) -> np.ndarray:
    """Return the fences, or others where the quantiles that they come from are one value."""
    is_peaked = is_judged & ~has_spread(*ends)
    peaked = _around_peak(X, summary, is_peaked, ends[0])
    return np.where(is_judged & ~is_peaked, fences, peaked)


def _around_peak(
    X: Matrix, summary: Moments, is_peaked: np.ndarray, peaks: np.ndarray
) -> np.ndarray:
    """Return fences for columns whose quartiles are one value, as where most cells are 0.

    They lie far outside the range that takes in the peak and the central 80% of the other cells.
    """
    is_peaked = is_peaked & (summary.n_values > 0)
    if not is_peaked.any():
        return _NONE
    peaks = np.where(is_peaked, peaks, 0.0)
    sides = peaks + _OUTWARDS * np.maximum(_ROUNDING * np.abs(peaks), np.finfo(X.dtype).tiny)
    edges = [np.array([-np.inf, *each, np.inf]) for each in sides.T]
    below, at_peak, above = describe_bins(X, edges).counts.reshape(-1, 3).T
    last = below + above - 1
    tail = np.minimum(np.maximum(-(-last // _TAILS[0]), _LEAST_TAIL), (last + 1) // 2)
    ranks = np.array([tail, last - tail])
    ends = order_statistics(X, summary, ranks + at_peak * (ranks >= below))
    ends = np.where(_OUTWARDS * ends > _OUTWARDS * peaks, ends, peaks)
    return np.where(is_peaked & has_spread(*ends), widened(ends, _WILD), _NONE)


def _bulk(central_80: np.ndarray, central_90: np.ndarray) -> np.ndarray:
    """Return the wider range, except at an end that is itself far out of the narrower one."""
    return np.where(_is_beyond(central_90, widened(central_80, _FAR_OUT)), central_80, central_90)


def _is_beyond(ends: np.ndarray, others: np.ndarray) -> np.ndarray:
    return _OUTWARDS * ends > _OUTWARDS * others
