"""How likely it is that a column unrelated to the classes would seem to tell as much."""

import math
from typing import NamedTuple

from scipy.special import chdtrc

from cuprep_kernels.runtime.arrays import Array, namespace

CERTAIN = 1e-12  # a p-value that needs no second test
_G_PER_BIT = 2 * math.log(2)


class Significance(NamedTuple):
    """The defaults are for a column that cannot tell anything, such as a constant."""

    pvalue: float = 1.0
    surplus: float = -math.inf  # bits in all rows together, beyond those that chance gives


def of_categories(bits: float, pearson: float, by_level: Array, by_class: Array) -> Significance:
    """Pearson's test, scaled to the exact mean and variance of its statistic under shuffling.

    Unlike the usual degrees of freedom, these hold when a level has only a few rows.
    """
    n = float(by_level.sum())
    margins = [totals[namespace(totals).flatnonzero(totals)] for totals in (by_level, by_class)]
    dof = math.prod(len(totals) - 1 for totals in margins)
    if not dof:
        return Significance()
    surplus = bits - dof / _G_PER_BIT
    if n <= 3:
        return Significance(1.0, surplus)
    even, uneven = 2 * n / (n - 3), n * n / (n - 1)
    for totals in margins:
        size = len(totals)
        skew = (n * float((1 / totals).sum()) - size**2) / (n - 2)
        even *= (size - 1) * (n - size) / (n - 1) - skew
        uneven *= skew
    mean, variance = dof * n / (n - 1), even + uneven
    if variance < 1e-9 * mean:  # every shuffle gives the same statistic
        return Significance(1.0, surplus)
    scale = 2 * mean / variance
    return Significance(float(chdtrc(mean * scale, pearson * scale)), surplus)


def of_cuts(bits: float, n_cuts: int, n_values: int, by_class: Array) -> Significance:
    """The G-test, allowing for the search among the places where each cut could have been.

    Neighbouring places give much the same cut, so they count as about G log(places) tries.
    Small classes inflate G, which Williams' correction (here for even bins) undoes.
    """
    sizes = by_class[by_class > 0]
    if not (dof := n_cuts * (len(sizes) - 1)) or bits <= 0:
        return Significance()
    sparseness = float((1 / sizes).sum() - 1 / sizes.sum())
    g = bits * _G_PER_BIT / (1 + sparseness * n_cuts * (n_cuts + 2) / (6 * dof))
    tries = min(n_values - 1, 1 + g / n_cuts * math.log(n_values))
    tail = float(chdtrc(dof, g))
    pvalue = tail and math.exp(min(math.log(tail) + n_cuts * math.log(tries), 0))
    return Significance(pvalue, bits - dof / _G_PER_BIT)
