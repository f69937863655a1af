"""Whether a column's labels say something about y, and how far their means can be trusted."""

import math

import numpy as np

from cuprep.algorithms.target_means import Target

_SURE = 4.0  # standard errors
_ROUNDING = 1e-9  # of a sum of squares


def smoothing(target: Target, sums: np.ndarray, amounts: np.ndarray | None = None) -> float:
    """Return the variance of y within labels over that between them, or infinity without evidence.

    That is how many rows the overall mean counts for in a label's best linear estimate. The
    variance between labels is the mean product of two rows that share one, so no row vouches for
    itself. Its error comes from each label's own squares, so nor do a few extreme rows.

    The first and last of the `sums`, for missing cells and for other labels, are no evidence.
    Labels that are `amounts` get no credit for a straight line, which a model can draw by itself.
    """
    parts = target.parts(sums[1:-1])
    if (is_shared := parts[0][:, 0] > 1).sum() < 2:
        return math.inf
    counts, totals, squares = (part[is_shared] for part in parts)
    expected = totals.sum(axis=0) / counts.sum()
    if amounts is not None and (span := np.ptp(amounts[is_shared])):
        x = amounts[is_shared, None] / span
        x -= np.average(x, weights=counts)
        expected = expected + x * (x * totals).sum(axis=0) / (counts * x * x).sum()
    gaps = totals - counts * expected
    spreads = squares - expected * (totals + gaps)
    if (whole := spreads.sum()) <= _ROUNDING * squares.sum():
        return math.inf
    shares, n_others = spreads / whole, counts - 1
    between = (((gaps / math.sqrt(whole)) ** 2 - shares) / n_others).sum()
    error = math.sqrt(2 * ((shares.sum(axis=1, keepdims=True) / n_others) ** 2).sum())
    return max(float(1 / between - 1), 0.0) if between > _SURE * error else math.inf
