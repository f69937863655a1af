"""The supervised discretizers, straight from their definitions."""

from collections import Counter
from itertools import pairwise

import numpy as np


def _shares(y):
    return np.unique(y, return_counts=True)[1] / len(y)


def entropy(y):
    return -(_shares(y) * np.log2(_shares(y))).sum()


def gini(y):
    return 1 - (_shares(y) ** 2).sum()


def passes_mdl(y, below, above, gain):
    bits = [len(set(part)) * entropy(part) for part in (y, below, above)]
    return gain > np.log2(len(y) - 1) + np.log2(3.0 ** len(set(y)) - 2) - bits[0] + sum(bits[1:])


def _present(x, y):
    x = np.asarray(x, float)
    return x[x == x], np.asarray(y)[x == x]


def _best_cut(x, y, impurity, accept):
    best = None
    for a, b in pairwise(np.unique(x)):
        below, above = y[x <= a], y[x > a]
        gain = len(y) * impurity(y) - len(below) * impurity(below) - len(above) * impurity(above)
        if gain > (best[0] if best else 0) + 1e-9:
            best = gain, (a + b) / 2, below, above
    return best[:2] if best and accept(y, *best[2:], best[0]) else (0, None)


def tree_cuts(x, y, impurity, max_bins=None, accept=lambda *_: True):
    (x, y), cuts = _present(x, y), []
    while len(cuts) + 1 < (max_bins or np.inf):
        bins = np.digitize(x, cuts)
        found = [_best_cut(x[bins == b], y[bins == b], impurity, accept) for b in np.unique(bins)]
        gain, cut = max(found, key=lambda each: round(each[0], 8), default=(0, None))
        if not gain:
            break
        cuts = sorted([*cuts, cut])
    return cuts


def mdl_cuts(x, y, max_bins=None):
    return tree_cuts(x, y, entropy, max_bins, passes_mdl)


def naive_cuts(x, y):
    x, y = _present(x, y)
    return [(a + b) / 2 for a, b in pairwise(np.unique(x)) if len(set(y[(x == a) | (x == b)])) > 1]


def semi_naive_cuts(x, y):
    x, y = _present(x, y)

    def leaders(value):
        counts = Counter(y[x == value])
        return {label for label, count in counts.items() if count == max(counts.values())}

    return [
        (a + b) / 2
        for a, b in pairwise(np.unique(x))
        if not (leaders(a) <= leaders(b) or leaders(b) <= leaders(a))
    ]
