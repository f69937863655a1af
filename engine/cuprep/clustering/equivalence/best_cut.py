"""Which cut to take, by the F statistic: the variance between classes over that within them."""

import math

import numpy as np

from cuprep.clustering.equivalence.closure import Closure
from cuprep_kernels.runtime.arrays import Array, namespace, spans
from cuprep_kernels.runtime.transfer import to_host
from cuprep_kernels.spanning_tree import BLOCK_CELLS

_AS_GOOD = 1 - 1e-9  # rounding, which differs with row order, must not decide a tie


def best_cut(closure: Closure, rows: Array) -> tuple[int, np.ndarray]:
    """Return the place of the best level, and each level's F: NaN unless it has 2 to √n classes.

    A tie goes to fewer classes. With no such level, it is the last that has several, if any.
    """
    counts, n_rows = closure.counts, len(rows)
    scores = np.full(len(counts), np.nan)
    places = np.flatnonzero((counts >= 2) & (counts <= math.isqrt(n_rows)))
    if not len(places):
        return max(len(counts) - 2, 0), scores
    k = counts[places]
    runs = closure.runs[n_rows - k[0] :]
    blocks = spans(rows.shape[1], 1 + BLOCK_CELLS // n_rows)
    squares = np.sum([_squares(rows[:, block], closure.order, runs) for block in blocks], axis=0)
    within, between = squares.cumsum()[k[0] - k], squares[::-1].cumsum()[k - 2]
    with np.errstate(divide="ignore"):
        scores[places] = (between / (k - 1)) / (within / (n_rows - k))
    return int(places[scores[places] >= scores[places].max() * _AS_GOOD][-1]), scores


def _squares(rows: Array, order: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Return the squares within the classes that these last merges join, then what each adds."""
    xp = namespace(rows)
    edges = np.unique(runs)
    sizes, rows = np.diff(edges), rows[xp.asarray(order)].astype(np.float64)
    labels = xp.asarray(np.arange(len(sizes)).repeat(sizes))
    anchors = rows[xp.asarray(edges[:-1])]
    rows -= anchors[labels]
    sums = np.diff(to_host(xp.cumsum(rows, axis=0)[xp.asarray(edges[1:] - 1)]), axis=0, prepend=0)
    rows -= xp.asarray(sums / sizes[:, None])[labels]

    sums += to_host(anchors) * sizes[:, None]
    totals = np.insert(sums.cumsum(axis=0), 0, 0, axis=0)[np.searchsorted(edges, runs)]
    counts = np.diff(runs, axis=1)
    means = np.diff(totals, axis=1) / counts[:, :, None]
    gains = ((means[:, 0] - means[:, 1]) ** 2).sum(axis=1) / (1 / counts).sum(axis=1)
    return np.append(float((rows * rows).sum()), gains)
