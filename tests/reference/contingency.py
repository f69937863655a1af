"""Joint counts and Pearson's chi-square test, in exact arithmetic. None and NaN are missing."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
from scipy.stats import chi2


def contingency_table(a, b):
    """The counts, and the sorted labels of their rows and columns."""
    pairs = Counter(
        pair
        for pair in zip(a, b, strict=True)
        if all(label is not None and label == label for label in pair)
    )
    rows, columns = sorted({r for r, _ in pairs}), sorted({c for _, c in pairs})
    return np.array([[pairs[r, c] for c in columns] for r in rows]), rows, columns


def chi2_test(counts, correction=False):
    """A dict of `statistic`, `pvalue`, `dof` and `cramers_v`."""
    counts = np.asarray(counts)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)].astype(object)
    dof = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    if dof == 0:
        return {"statistic": 0.0, "pvalue": 1.0, "dof": 0, "cramers_v": math.nan}

    total = counts.sum()
    yates = Fraction(1, 2) if correction and dof == 1 else 0
    statistic = 0
    for (i, j), observed in np.ndenumerate(counts):
        expected = Fraction(counts[i].sum() * counts[:, j].sum(), total)
        statistic += max(abs(observed - expected) - yates, 0) ** 2 / expected
    return {
        "statistic": float(statistic),
        "pvalue": chi2.sf(float(statistic), dof),
        "dof": dof,
        "cramers_v": math.sqrt(statistic / (total * (min(counts.shape) - 1))),
    }
