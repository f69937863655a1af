"""Quantiles of a column in which each row counts as often as its weight says."""

import numpy as np

from cuprep_kernels.runtime.arrays import Array, namespace
from cuprep_kernels.runtime.rounding import unflushed
from cuprep_kernels.runtime.together import to_host_together

_N_BUCKETS = 2**16
_SHORT_ROWS = 2**14  # which are sorted sooner than the buckets are set up


def values_around(column: Array, weights: Array, targets: np.ndarray, centre: float) -> np.ndarray:
    """Return the first value whose running weight reaches each target, and the first that passes.

    No weight is 0, and no value is NaN. A long column is counted in buckets that are finest near
    `centre`, and only those that hold a target are sorted.
    """
    xp, column, skipped = namespace(column), unflushed(column), 0.0
    wanted = xp.asarray(targets)
    if len(column) > _SHORT_ROWS:
        buckets = _buckets(column, centre)
        totals, is_kept = xp.bincount(buckets, weights, _N_BUCKETS), xp.zeros(_N_BUCKETS + 1, bool)
        running = totals.cumsum()
        is_kept[xp.searchsorted(running, xp.minimum(wanted, running[-1]), "left")] = True
        is_kept[xp.searchsorted(running, wanted, "right")] = True
        kept = xp.flatnonzero(is_kept.take(buckets))
        column, weights = column[kept], weights[kept]
        skipped = xp.sort(xp.where(is_kept[:-1], 0.0, totals).cumsum()[buckets[kept]])
    order = xp.argsort(column)
    running = weights[order].cumsum() + skipped
    places = (xp.searchsorted(running, wanted, side) for side in ("left", "right"))
    found = to_host_together(*(column[order[xp.minimum(at, len(order) - 1)]] for at in places))
    return np.array(found, np.float64)


def _buckets(column: Array, centre: float) -> Array:
    """Return a number that rises with the value: the leading bits of its distance, as float32."""
    with np.errstate(over="ignore"):
        bits = (column - centre).astype(np.float32, copy=False).view(np.int32) >> 16
    bits ^= (bits >> 15) & (_N_BUCKETS // 2 - 1)
    return bits.astype(np.int64) + _N_BUCKETS // 2
