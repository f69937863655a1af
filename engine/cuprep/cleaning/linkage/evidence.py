"""The log odds that two records are one, after Fellegi and Sunter."""

import math
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from cuprep.cleaning.linkage.chance import (
    AMONG_DUPLICATES,
    chance_rates,
    has_many_slips,
    rarity_by_cosine,
    rates_given,
)
from cuprep.cleaning.linkage.field import CLOSE, DIFFERENT, EQUAL, MISSING, SIMILAR, Field
from cuprep.cleaning.linkage.quantities import Quantities
from cuprep.cleaning.linkage.screen import ColumnSketch, Screen
from cuprep.cleaning.linkage.shares import Compared, log_shares
from cuprep.cleaning.linkage.texts import Phrases, Texts
from cuprep.cleaning.linkage.vectors import Vectors
from cuprep_kernels.runtime.arrays import Array
from cuprep_kernels.runtime.transfer import to_host

_NAMESAKES = 0.1  # a row has fewer, beyond one duplicate, in a column of text that names it
_RENAMED = 0.02  # the share of duplicates that are different in such a column
_MAX_ANCHORS = 24  # columns on which others may depend


class Weights:
    """What each level of one field says: the log of its share in duplicates, plus its rarity.

    The rarity is minus the log of its chance in unrelated rows.
    """

    def __init__(self, field: Field, sides: Array | None) -> None:
        xp, holds_codes = field.xp, isinstance(field, Vectors)
        if isinstance(field, Texts) and (holds_codes := field.holds_codes):
            field.allows_typos = not has_many_slips(field)
        self.field, self.rates, self.shares = (
            field,
            chance_rates(field, sides),
            AMONG_DUPLICATES.copy(),
        )
        if isinstance(field, Texts) and self.rates[EQUAL] * field.n_present < _NAMESAKES:
            self.shares[DIFFERENT] = _RENAMED
        if holds_codes:  # it takes one more telling column to outweigh a code than a name
            self.shares[DIFFERENT] /= field.n_present
        by_level = np.append(-np.log(self.rates), 0)
        by_level[EQUAL] = np.inf  # that depends on the value alone
        if isinstance(field, Phrases):
            self._by_cosine = rarity_by_cosine(field, sides)
            by_level[SIMILAR] = -np.inf
        elif not isinstance(field, Texts):
            by_level[CLOSE] = np.inf
        elif np.diff(self.shares / self.rates)[CLOSE] > 0:  # the looser must not say more
            near = slice(CLOSE, DIFFERENT)
            ratio = self.shares[near].sum() / self.rates[near].sum()
            by_level[near] = np.log(ratio / self.shares[near])
        (logs,), (least,) = log_shares(self.shares[None], self.rates[None])
        self._at_most, self._logs, self._least = xp.asarray(np.array([by_level, logs, least], "f4"))
        self._against = float(least[DIFFERENT])
        self._if_equal = -xp.log(field.shares)
        if isinstance(field, Texts) and sides is not None:  # or a typo would win over an equal text
            codes = np.arange(len(field.shares))
            if_near = np.minimum(-np.log(field.chance_of_close(codes, codes)), self._at_most[CLOSE])
            self._if_equal = np.maximum(self._if_equal, if_near)

    def rarity(self, levels: Array, a: Array, b: Array, *, at_best: bool = False) -> Array:
        xp, field = self.field.xp, self.field
        if_near = -xp.log(field.chance_of_close(a, b))
        by_value = xp.where(levels == EQUAL, self._if_equal.take(a), if_near)
        by_level = self._at_most.take(levels)
        if isinstance(field, Phrases):
            cosines, at = np.ones(levels.shape), (levels == CLOSE) | (levels == SIMILAR)
            if not at_best:
                cosines[at] = field.grams.cosines(a[at], b[at])
            by_cosine = np.interp(cosines, *self._by_cosine).astype(np.float32)
            by_value = np.maximum(by_value, np.minimum(if_near, by_cosine))
            by_level[at] = np.maximum(by_level, by_cosine)[at]
        is_by_value = levels <= (SIMILAR if isinstance(field, Texts) else CLOSE)
        return xp.where(is_by_value, xp.minimum(by_value, by_level), by_level)

    def of(self, levels: Array, rarity: Array) -> Array:
        return self.field.xp.maximum(self._logs.take(levels) + rarity, self._least.take(levels))

    def outline(self) -> ColumnSketch | None:
        """For a field whose values agree only by lying close together."""
        field, against = self.field, self._against
        if not isinstance(field, Quantities) or field.has_slips:
            return None
        is_close = np.concatenate([[False], np.diff(field.places) <= 1, [False]])
        if_close = max(math.log(AMONG_DUPLICATES[CLOSE] / field.chance_across(0)), against)
        if_equal = np.maximum(to_host(self._if_equal) + math.log(self.shares[EQUAL]), 0)
        most = np.maximum(
            np.where(is_close[1:] | is_close[:-1], if_close, against),
            np.where(field.counts > 1, if_equal, against)[1:],
        )
        return ColumnSketch.of(field.codes, field.places, most, against)


class MatchScorer:
    """`fields` come with the most distinctive first."""

    def __init__(self, fields: Sequence[Field], sides: Array | None) -> None:
        self.fields, self._xp = fields, fields[0].xp
        self._weights = [Weights(field, sides) for field in fields]
        self.shares = np.array([weights.shares for weights in self._weights])
        self.rates = rates = np.array([weights.rates for weights in self._weights])
        given = rates_given(fields, _MAX_ANCHORS, rates)
        given[:, :, EQUAL] = given[:, :, :SIMILAR].max(axis=2)  # equal values are close ones too
        with np.errstate(divide="ignore"):
            limits = -np.log(given).astype(np.float32)
        depends = given.any(axis=(2, 3)) & (np.eye(len(given), len(fields)) == 0)
        self._limits = [
            (j, i, self._xp.asarray(np.append(np.float32("inf"), limits[i, j])))
            for j, i in np.argwhere(depends.T).tolist()
        ]
        """A field, another, and its greatest rarity given that: no limit, then by both levels."""
        outlines = {weights: weights.outline() for weights in self._weights}
        self._unscreened = [weights for weights, outline in outlines.items() if not outline]
        self._screen = Screen(found) if (found := list(filter(None, outlines.values()))) else None

    def at_best(self, rows: Array, ahead: Array) -> Array:
        """An upper bound, with no text read, for each row and the rows at `ahead[:, row]`."""
        total = self._xp.zeros(ahead.shape, np.float32)
        if self._screen:
            total += self._screen.at_best(rows, ahead)
        for weights in self._unscreened:
            codes = weights.field.at(rows)
            a, b = codes[: ahead.shape[1]], codes.take(ahead)
            levels = weights.field.levels(a, b, at_best=True)
            total += weights.of(levels, weights.rarity(levels, a, b, at_best=True))
        return total

    def compare(self, left: Array, right: Array, least: float) -> Compared:
        """The pairs whose evidence, by the first shares, is at least `least`."""
        xp, shape = self._xp, (len(self.fields), len(left))
        levels, rarity = xp.empty(shape, np.uint8), xp.empty(shape, np.float32)
        worth, total = xp.empty_like(rarity), xp.zeros(len(left))
        for j, weights in enumerate(self._weights):
            a, b = weights.field.at(left), weights.field.at(right)
            levels[j] = weights.field.levels(a, b)
            rarity[j] = weights.rarity(levels[j], a, b)
            worth[j] = weights.of(levels[j], rarity[j])
            total += worth[j]
        kept = xp.flatnonzero(total >= least)
        pairs = Compared(left, right, levels, rarity).take(kept)
        total, worth = total[kept], worth.take(kept, axis=1)
        total -= self._pool_rough(pairs, worth)
        # Of two agreements that go together, the weaker counts only for what it adds.
        for j, limits in groupby(self._limits, itemgetter(0)):
            if 2 * len(live := xp.flatnonzero(total >= least)) <= len(total):
                total, pairs, worth = total[live], pairs.take(live), worth.take(live, axis=1)
            if not len(total):
                break
            levels, rarity, weights = pairs.levels, pairs.rarity[j], self._weights[j]
            most, column = xp.full(len(total), np.inf, np.float32), levels[j] + np.uint8(1)
            for _, i, limit in limits:
                leads = worth[i] >= worth[j] if i < j else worth[i] > worth[j]
                leads = levels[i] < levels[j] + leads
                most = xp.minimum(most, limit.take((levels[i] * (MISSING + 1) + column) * leads))
            excess = xp.maximum(worth[j] - weights.of(levels[j], most), 0)
            rarity[:] = xp.where((excess > 0) | (most < rarity), most, rarity)
            total -= excess
        return pairs.take(xp.flatnonzero(total >= least))

    def _pool_rough(self, pairs: Compared, worth: Array) -> Array:
        """Things of one size or kind are roughly alike in all their figures and phrases.

        So only the best counts. The others' part is taken out, and its total is returned.
        """
        xp, (left, right, levels, rarity) = self._xp, pairs
        is_near, gains = (levels == CLOSE) | (levels == SIMILAR), xp.zeros_like(worth)
        for j in np.flatnonzero(to_host(is_near.any(axis=1))).tolist():
            if isinstance(field := self.fields[j], Quantities):
                is_rough = field.are_rough(levels[j], field.at(left), field.at(right))
                gains[j] = xp.maximum(worth[j], 0) * is_rough
            elif isinstance(field, Phrases):
                gains[j] = xp.maximum(worth[j], 0) * (levels[j] == SIMILAR)
        gains *= xp.arange(len(gains))[:, None] != gains.argmax(axis=0)
        rarity += xp.where(gains == 0, np.float32(0), np.float32("nan"))
        worth -= gains
        return gains.sum(axis=0, dtype=np.float64)
