"""What the values of two columns say about their being the same, in points of evidence."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from cuprep.integration.schemas.names import PARTLY, UNRELATED
from cuprep.integration.schemas.samples import N_HASHES, ColumnSample

_SAME_ROWS, _ALIKE, _COMMONPLACE, _UNLIKE, _CLASHING = 6.5, 4.0, 2.0, -1.0, -7.0
_VOCABULARY = 8  # fewer shared values may be a scale that many columns use: low, medium, high
_SHORTLIST = 6  # partners of a column, by its values and again by its name
_LEAST_SHARE = 0.1  # of a column's values, for another that holds them to be like it
_FEW_PAIRS = 2**11  # up to here, all are compared


def value_evidence(
    left: list[ColumnSample], right: list[ColumnSample], names: np.ndarray
) -> np.ndarray:
    """Points for each pair. In wide tables, only the likeliest pairs are looked at closely."""
    ours, theirs = (np.array([sample.family for sample in side]) for side in (left, right))
    is_known = np.outer(ours != "unknown", theirs != "unknown")
    is_comparable = (ours[:, None] == theirs) & is_known
    is_mixed = np.logical_or.outer(*([s.is_mixed for s in side] for side in (left, right)))
    points = np.where(is_comparable | is_mixed, _UNLIKE, _CLASHING) * is_known
    if is_comparable.sum() > _FEW_PAIRS:
        apart = cdist(*([s.outline for s in side] for side in (left, right)), "cityblock")
        apart[~is_comparable] = np.inf
        is_comparable &= _shortlisted(apart) | (_shortlisted(-names) & (names > 0))
    is_held = np.zeros(N_HASHES, bool)
    for i in np.flatnonzero(is_comparable.any(axis=1)).tolist():
        is_held[left[i].hashes] = True
        for j in np.flatnonzero(is_comparable[i]).tolist():
            most_shared = int(np.count_nonzero(is_held.take(right[j].hashes)))
            points[i, j] = _points(left[i], right[j], names[i, j], most_shared)
        is_held[left[i].hashes] = False
    return points


def _shortlisted(apart: np.ndarray) -> np.ndarray:
    """The least few of each row and of each column."""
    chosen = np.zeros(apart.shape, bool)
    for axis, size in enumerate(apart.shape):
        least = np.argpartition(apart, min(_SHORTLIST, size) - 1, axis)
        np.put_along_axis(chosen, least.take(range(min(_SHORTLIST, size)), axis), True, axis)
    return chosen


def _ramp(x: float, zero: float, one: float) -> float:
    return min(max((x - zero) / (one - zero), 0), 1)


def _points(a: ColumnSample, b: ColumnSample, names: float, most_shared: int) -> float:
    """Likeness of distribution or overlap, whichever says more. Only overlap outweighs names."""
    size = 1 / (1 / len(a.values) + 1 / len(b.values))
    distance = max(x.distance(y) for x, y in zip(a.distributions, b.distributions, strict=True))
    # Two samples of one source are about 0.87 / sqrt(size) apart, and hardly ever 0.2 or 2.
    is_close = distance * math.sqrt(size) < 0.2 and a.is_varied and b.is_varied
    if is_close and _n_paired(a, b) >= 0.9 * min(len(a.values), len(b.values)):
        return _SAME_ROWS
    fit = min(_ramp((distance - 0.01) * math.sqrt(size), 2.4, 1.6), _ramp(distance, 0.4, 0.2))
    fit *= 1 if a.is_whole == b.is_whole else 0.5
    if not fit and most_shared < _LEAST_SHARE * min(len(a.distinct), len(b.distinct)):
        return _UNLIKE
    power = _ramp(size, 10, 100) if a.family == "text" else _ramp(size, 4, 30)
    is_commonplace = a.is_commonplace or b.is_commonplace
    names_differ = names <= UNRELATED
    least = _VOCABULARY if names_differ else 2 if a.family == "text" else 3
    overlap = _overlap(a, b, 30 if is_commonplace else least, most_shared)
    # Any `id` looks like `order_id`, and any `date` like a `ship_date` of about the same period.
    is_shifted = a.family == "time" and (a.values[0], a.values[-1]) != (b.values[0], b.values[-1])
    is_moot = names_differ or ((is_commonplace or is_shifted) and names == PARTLY)
    likeness = 0 if is_moot else fit * power * (_COMMONPLACE if is_commonplace else _ALIKE)
    return _UNLIKE * (1 - max(fit, overlap)) + max(likeness, _ALIKE * overlap)


def _shared(a: ColumnSample, b: ColumnSample) -> tuple[np.ndarray, np.ndarray]:
    """Where the values that both hold are, among the distinct ones of each."""
    places = b.distinct.searchsorted(a.distinct)
    found = np.flatnonzero(b.distinct.take(places, mode="clip") == a.distinct)
    return found, places[found]


def _n_paired(a: ColumnSample, b: ColumnSample) -> int:
    """Cells of the one column that have an equal cell of their own in the other."""
    ours, theirs = _shared(a, b)
    return int(np.minimum(a.counts[ours], b.counts[theirs]).sum())


def _n_by_chance(a: ColumnSample, b: ColumnSample) -> int:
    """Numbers that the columns would still share if one moved by a step of their common grid."""
    if a.family == "text":
        return 0
    step = np.diff(np.union1d(a.distinct, b.distinct)).min()

    def n_moved(ours: np.ndarray, theirs: np.ndarray) -> int:
        starts = theirs.searchsorted(ours + 0.75 * step)
        return int((theirs.searchsorted(ours + 1.25 * step, "right") - starts).sum())

    return (n_moved(a.distinct, b.distinct) + n_moved(b.distinct, a.distinct)) // 2


def _overlap(a: ColumnSample, b: ColumnSample, least: int, most_shared: int) -> float:
    """From 0 to 1, by how many values of the one column the other holds, beyond chance."""
    few, many = sorted((len(a.distinct), len(b.distinct)))
    if most_shared < max(least, _LEAST_SHARE * few) or not (a.is_scattered and b.is_scattered):
        return 0
    shared = len(_shared(a, b)[0])
    if shared < least:
        return 0
    # A few shared values must be most of both columns. Dozens need only be a fair part of one.
    share = (shared - _n_by_chance(a, b)) / (few if shared >= 10 else math.sqrt(few * many))
    return _ramp(share, _LEAST_SHARE, 0.4) if shared >= 30 else _ramp(share, 0.3, 0.7)
