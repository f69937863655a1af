"""The log odds that two records are one, after Fellegi and Sunter."""

import math
from collections.abc import Sequence

import numpy as np

from cuprep.cleaning.linkage.chance import AMONG_DUPLICATES, chance_rates, rates_given
from cuprep.cleaning.linkage.field import CLOSE, DIFFERENT, EQUAL, MISSING, SIMILAR, Cells, Field
from cuprep.cleaning.linkage.texts import Texts
from cuprep_kernels.runtime.arrays import Array

_DUPLICATES = 0.1  # expected of a row, before any column is read
_NAMESAKES = 0.1  # a row has fewer, beyond one duplicate, in a column of text that names it
_RENAMED = 0.02  # the share of duplicates that are different in such a column
_MAX_ANCHORS = 24  # columns on which others may depend


class Weights:
    """What each level of one field says: the log of its rate in duplicates over that by chance."""

    def __init__(self, field: Field) -> None:
        self.field, self.rates = field, chance_rates(field)
        by_level = np.append(np.log(AMONG_DUPLICATES / self.rates), 0)
        if isinstance(field, Texts) and self.rates[EQUAL] * field.n_present < _NAMESAKES:
            by_level[DIFFERENT] = math.log(_RENAMED / self.rates[DIFFERENT])
        self._against = np.float32(by_level[DIFFERENT])
        by_level[EQUAL] = np.inf  # that depends on the value alone
        if isinstance(field, Texts):
            if by_level[CLOSE] < by_level[SIMILAR]:  # the looser likeness must not say more
                near = slice(CLOSE, DIFFERENT)
                by_level[near] = math.log(AMONG_DUPLICATES[near].sum() / self.rates[near].sum())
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
        """For each field: another, and the most it can add to that one, by their two levels."""
        for i, anchor in enumerate(fields[:_MAX_ANCHORS]):
            given = np.zeros((len(fields), MISSING + 1, MISSING + 1))
            for level in (EQUAL, CLOSE):
                given[:, level] = rates_given(anchor, level, fields, rates)
            given[:, EQUAL] = given[:, :SIMILAR].max(axis=1)  # equal values are close ones too
            with np.errstate(divide="ignore"):
                limits = np.log(np.append(AMONG_DUPLICATES, 1) / given).astype(np.float32)
            limits[..., EQUAL] = np.maximum(limits[..., EQUAL], 0)
            for j in np.flatnonzero(given.any(axis=(1, 2))):
                if j != i:
                    self._limits[j].append((i, self._xp.asarray(limits[j])))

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
                weight = xp.where(leads, xp.minimum(weight, limit[levels[i], levels[j]]), weight)
            total += weight
        return total
