"""Duplicates, outlying rows and smoothing by bins, straight from their definitions."""

import numpy as np


def duplicated(rows, keep="first", window=None):
    keys = [tuple(None if cell != cell else cell for cell in row) for row in rows]
    reach = window or len(keys)
    return [
        (keep != "last" and key in keys[max(0, i - reach) : i])
        or (keep != "first" and key in keys[i + 1 : i + 1 + reach])
        for i, key in enumerate(keys)
    ]


def beyond_fences(X, method, threshold):
    X = np.asarray(X, np.float64)
    if method == "zscore":
        return (np.abs(X - np.nanmean(X, 0)) > threshold * np.nanstd(X, 0)).any(axis=1)
    low, high = np.nanquantile(X, [0.25, 0.75], axis=0)
    margin = np.where(high > low, threshold * (high - low), np.inf)
    return ((low - margin > X) | (high + margin < X)).any(axis=1)


def smoothed(x, cuts, method):
    x = np.asarray(x, np.float64)
    out, bins = x.copy(), np.where(x == x, np.searchsorted(cuts, x, "right"), -1)
    for code in set(bins) - {-1}:
        own = x[bins == code]
        nearer = np.where(own - own.min() <= own.max() - own, own.min(), own.max())
        out[bins == code] = {"mean": own.mean(), "median": np.median(own), "boundary": nearer}[
            method
        ]
    return out
