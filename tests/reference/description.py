"""The statistics of a list of numbers, in exact arithmetic."""

import statistics
from fractions import Fraction

import numpy as np


def summary(values):
    """The counts, measures and picks of values that are all present."""
    n, exact = len(values), sorted(map(Fraction, values))
    if not n:
        return [0, 0], [np.nan] * 6, [0, 0, 0]
    mean = sum(exact) / n
    m2, m3 = (float(sum((x - mean) ** power for x in exact) / n) for power in (2, 3))
    std = (m2 * n / (n - 1)) ** 0.5 if n > 1 else np.nan
    skew = (n * (n - 1)) ** 0.5 / (n - 2) * m3 / m2**1.5 if n > 2 and m2 else np.nan
    quartiles = statistics.quantiles(exact, method="inclusive") if n > 1 else exact * 3
    measures = [float(x) for x in (mean, std, *quartiles, skew)]
    picks = [min(values), max(values), min(statistics.multimode(values))]
    return [n, len(set(values))], measures, picks
