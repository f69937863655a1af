"""The log odds that two records are one, after Fellegi and Sunter."""

import math
from collections.abc import Sequence

import numpy as np

from cuprep.cleaning.linkage.chance import AMONG_DUPLICATES, chance_rates, rates_given
from cuprep.cleaning.linkage.field import CLOSE, DIFFERENT, EQUAL, SIMILAR, Cells, Field
from cuprep.cleaning.linkage.texts import Texts
from cuprep_kernels.runtime.arrays import Array

_DUPLICATES = 0.1  # expected of a row, before any column is read
_MAX_ANCHORS = 24  # columns on which others may depend


class Weights:
    """What each level of one field says: the log of its rate in duplicates over that by chance."""

    def __init__(self, field: Field) -> None:
        self.field, self.rates = field, chance_rates(field)
        self._against = np.float32(math.log(AMONG_DUPLICATES[DIFFERENT] / self.rates[DIFFERENT]))
        by_level = np.append(np.log(AMONG_DUPLICATES / self.rates), 0)
        by_level[EQUAL] = np.inf  # that depends on the value alone
        if isinstance(field, Texts):
            by_level[CLOSE] = by_level[CLOSE:DIFFERENT].max()
        else:
            by_level[CLOSE] = np.inf
        self._at_most = field.xp.asarray(np.maximum(by_level, self._against).astype(np.float32))

    def of(self, levels: Array, a: Cells, b: Cells) -> Array:
        xp = self.field.xp
        if_equal = xp.maximum(xp.log(np.float32(AMONG_DUPLICATES[EQUAL]) / a[1]), 0)
        if_near = xp.log(np.float32(AMONG_DUPLICATES[CLOSE]) / self.field.chance_of_close(a, b))
        by_value = xp.where(levels == EQUAL, if_equal, xp.maximum(if_near, self._against))
        by_level = self._at_most.take(levels)
        is_by_value = levels <= (SIMILAR if isinstance(self.field, Texts) else CLOSE)
        return xp.where(is_by_value, xp.minimum(by_value, by_level), by_level)


class Evidence:
    """`fields` come with the most distinctive first."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields, self._xp = fields, fields[0].xp
        self._weights = [Weights(field) for field in fields]
        # Equal rows are set aside, so in duplicates the few columns of a narrow table differ more.
        unequal = 1 - AMONG_DUPLICATES[EQUAL] ** len(fields)
        self._prior = math.log(_DUPLICATES / unequal / len(fields[0].codes))
        rates = np.array([weights.rates for weights in self._weights])
        self._limits: list[list[tuple[int, Array]]] = [[] for _ in fields]
        for i, anchor in enumerate(fields[:_MAX_ANCHORS]):
            for j, given in enumerate(rates_given(anchor, fields, rates)):
                if j != i and given.any():
                    with np.errstate(divide="ignore"):
                        limit = np.log(np.append(AMONG_DUPLICATES, 1) / given)
                    limit[EQUAL] = max(limit[EQUAL], 0)
                    self._limits[j].append((i, self._xp.asarray(limit.astype(np.float32))))

    def at_best(self, rows: Array, ahead: Array) -> Array:
        """An upper bound, with no text read, for each row and the rows at `ahead[:, row]`."""
        total = self._xp.full(ahead.shape, self._prior, np.float32)
        for weights in self._weights:
            cells = weights.field.cells(rows)
            a = tuple(part[: ahead.shape[1]] for part in cells)
            b = tuple(part.take(ahead) for part in cells)
            total += weights.of(weights.field.levels(a, b, at_best=True), a, b)
        return total

    def log_odds(self, left: Array, right: Array) -> Array:
        xp = self._xp
        levels, worth = [], []
        for weights in self._weights:
            a, b = weights.field.cells(left), weights.field.cells(right)
            levels.append(weights.field.levels(a, b))
            worth.append(weights.of(levels[-1], a, b))
        total = xp.full(len(left), self._prior)
        for j, limits in enumerate(self._limits):
            weight = worth[j]
            # Of two agreements that go together, the weaker counts only for what it adds.
            for i, limit in limits:
                leads = worth[i] >= worth[j] if i < j else worth[i] > worth[j]
                leads = (levels[i] < levels[j]) | ((levels[i] == levels[j]) & leads)
                is_implied = leads & (levels[i] <= CLOSE)
                weight = xp.where(is_implied, xp.minimum(weight, limit.take(levels[j])), weight)
            total += weight
        return total
